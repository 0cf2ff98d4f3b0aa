"""The operator once it has caught up: idle, scraped, restarted, and made to list again."""

import time
from statistics import median

from benchmarks.bench import Bench
from benchmarks.measures.start import record_peak
from benchmarks.tables import counts, megabytes, milliseconds, seconds

_IDLE_SECONDS = 75  # Long enough for a heartbeat, and for every watch to be renewed.
_SCRAPES = 11


def idle(bench: Bench) -> None:
    operator = bench.settled_operator()
    audit, before = bench.server.audit(), operator.process.cpu
    time.sleep(_IDLE_SECONDS)
    operator.check_alive()
    share = (operator.process.cpu - before) / _IDLE_SECONDS
    row = {"Share of a core": f"{share:.2%}", "Requests": str(len(audit.requests())), "Writes": counts(audit.writes())}
    bench.record(f"Idle for {_IDLE_SECONDS} s", row)


def metrics(bench: Bench) -> None:
    operator = bench.settled_operator()
    times = []
    for _ in range(_SCRAPES):
        asked = time.monotonic()
        text = operator.scrape()
        times.append(time.monotonic() - asked)
    row = {
        "Median": milliseconds(median(times)),
        "Slowest": milliseconds(max(times)),
        "Series": f"{sum(not line.startswith('#') for line in text.splitlines()):,}",
        "Size": megabytes(len(text)),
    }
    bench.record("Scraping /metrics", row)


def restart(bench: Bench) -> None:
    bench.settled_operator()
    audit = bench.server.audit()
    cost = bench.start_operator().until_written()
    time.sleep(3)  # A write that is under way is no longer pending.
    writes = audit.writes()
    row = {"Time": seconds(cost.seconds), "CPU": seconds(cost.cpu), "Reports rewritten": str(writes.pop("report", 0))}
    bench.record("Restart with nothing changed", row | {"Other writes": counts(writes)})


def relist(bench: Bench) -> None:
    """An API server that restarts after etcd has moved on answers every watch with 410."""
    operator, server = bench.settled_operator(), bench.server
    synced, steady = operator.metric("kubevitals_kind_synced"), operator.process.resident_mib
    operator.process.forget_peak()
    operator.slowest_probe = 0
    server.lab.stop("kube-apiserver")
    audit = server.audit()
    server.etcd.put(bench.cluster.healthy_pods[:1])
    server.start_api_server()

    def listed_again() -> bool:
        operator.ready()
        verbs = [r["verb"] for r in audit.requests() if r.get("objectRef", {}).get("resource") == "pods"]
        watching = "list" in verbs and verbs[-1] == "watch"
        return watching and operator.metric("kubevitals_kind_synced") >= synced

    operator.until("list again", listed_again)
    operator.until_written()
    record_peak(bench, operator, "a re-list", steady)
