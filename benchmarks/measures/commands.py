"""The commands, on a live cluster."""

import msgspec

from benchmarks import accuracy
from benchmarks.bench import Bench
from benchmarks.errors import BenchmarkError
from benchmarks.process import Cost, run_to_end
from benchmarks.programs import KUBEVITALS
from benchmarks.server import PRODUCT_USER
from benchmarks.tables import mib, ratio, seconds


def scan(bench: Bench) -> None:
    env, out = bench.server.lab.env, bench.server.scratch / "scan.json"
    own, kubectl = [], []
    for _ in range(bench.runs):
        own.append(run_to_end([KUBEVITALS, "scan", "-A", "-o", "json"], env, exits=(0, 1), out=out))
        kubectl.append(run_to_end(["kubectl", "get", "pods", "-A", "-o", "json"], env))
    base = Cost.median(kubectl)
    for name, cost in ("kubectl get pods -A -o json", base), ("kubevitals scan -A -o json", Cost.median(own)):
        row = {"Command": f"`{name}`", **cost_cells(cost), "Speed": ratio(base.seconds, cost.seconds)}
        bench.record("Scanning the whole cluster", row)
    reports = msgspec.json.decode(out.read_bytes())["items"]
    bench.record(accuracy.TITLE, {"By": "scan", **accuracy.compare(bench.cluster, reports)})


def one_object(bench: Bench) -> None:
    """`why` is asked of a crashing Deployment, the others of a healthy one."""
    bench.stop_programs()
    cluster, lab = bench.cluster, bench.server.lab
    if not (cluster.broken and cluster.healthy_deployments):
        raise BenchmarkError("This shape has no Deployment to ask about.")
    broken, healthy = cluster.broken[0], cluster.healthy_deployments[0]["metadata"]
    env = lab.env | {"KUBECONFIG": str(lab.kubeconfig_for(PRODUCT_USER))}
    for verb, namespace, name, exits in (
        ("why", broken.namespace, broken.name, (0, 1)),
        ("wait", healthy["namespace"], healthy["name"], (0,)),
        ("owners", healthy["namespace"], healthy["name"], (0,)),
    ):
        audit, command = bench.server.audit(), [KUBEVITALS, verb, f"deploy/{name}", "-n", namespace]
        cost = Cost.median([run_to_end(command, env, exits=exits) for _ in range(bench.runs)])
        requests = f"{len(audit.requests()) / bench.runs:.0f}"
        bench.record("Asking about one Deployment", {"Command": f"`{verb}`", **cost_cells(cost), "Requests": requests})


def cost_cells(cost: Cost) -> dict[str, str]:
    return {"Time": seconds(cost.seconds), "CPU": seconds(cost.cpu), "Peak": mib(cost.peak_mib)}
