"""The Events of the last hour, which is as long as the API server keeps them."""

from collections.abc import Iterator

from benchmarks.synthetic.app import Fault
from benchmarks.synthetic.objects import HOUR, Json, Mint, reference, stamp

_REFUSED = 'Readiness probe failed: Get "http://{podIP}:8080/ready": dial tcp {podIP}:8080: connect: connection refused'


def event(mint: Mint, about: Json, kind: str, reason: str, message: str, first: float, repeats: int = 1) -> Json:
    """An Event that repeats is still going on."""
    last = first if repeats == 1 else mint.ago(1, 60)
    source = {"Scheduled": "default-scheduler", "FailedScheduling": "default-scheduler"}.get(reason, "kubelet")
    if about["kind"] != "Pod":
        source = f"{about['kind'].lower()}-controller"
    involved = reference(about)
    if source == "kubelet":
        involved["fieldPath"] = "spec.containers{app}"
    return mint.object(
        "v1/Event",
        {"namespace": involved["namespace"], "name": f"{involved['name']}.{mint.hex(16)}"},
        first,
        source,
        last,
        involvedObject=involved,
        type=kind,
        reason=reason,
        message=message,
        count=repeats,
        firstTimestamp=stamp(first),
        lastTimestamp=stamp(last),
        source={"component": source},
        reportingComponent=source,
    )


def past_probe_failure(mint: Mint, pod: Json, time: float) -> Json:
    """A warning about a pod that is ready now: harmless, and common."""
    return event(mint, pod, "Warning", "Unhealthy", _REFUSED.format_map(pod["status"]), time)


def pod_events(mint: Mint, pod: Json, started: float, fault: Fault | None) -> Iterator[Json]:
    if complaint := _complaint(pod, fault):
        yield event(mint, pod, "Warning", *complaint, started, repeats=mint.random.randint(20, 200))
    elif mint.now - started < HOUR:
        where = "{namespace}/{name}".format_map(pod["metadata"])
        image = pod["spec"]["containers"][0]["image"]
        for reason, message in (
            ("Scheduled", f"Successfully assigned {where} to {pod['spec']['nodeName']}"),
            ("Pulled", f'Container image "{image}" already present on machine'),
            ("Created", "Created container: app"),
            ("Started", "Started container app"),
        ):
            yield event(mint, pod, "Normal", reason, message, started)
        if "readinessProbe" in pod["spec"]["containers"][0] and mint.chance(0.3):
            yield past_probe_failure(mint, pod, started + 4)


def _complaint(pod: Json, fault: Fault | None) -> tuple[str, str] | None:
    match fault:
        case Fault.CRASH | Fault.MEMORY:
            return "BackOff", f"Back-off restarting failed container app in pod {pod['metadata']['name']}"
        case Fault.IMAGE | Fault.REFERENCE if waiting := pod["status"]["containerStatuses"][0]["state"].get("waiting"):
            return "Failed", f"Error: {waiting['message']}"
        case Fault.READINESS:
            return "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503"
        case Fault.UNSCHEDULABLE | Fault.CLAIM:
            return "FailedScheduling", pod["status"]["conditions"][0]["message"]
    return None
