"""What the kubelet or the scheduler says of a pod, healthy or with a fault."""

from benchmarks.synthetic.app import Fault
from benchmarks.synthetic.nodes import Node
from benchmarks.synthetic.objects import Json, Mint, condition, stamp

_NEVER_STARTS = (Fault.IMAGE, Fault.REFERENCE)


def is_ready(pod: Json) -> bool:
    return any(c["type"] == "Ready" and c["status"] == "True" for c in pod["status"]["conditions"])


def unscheduled(fault: Fault | None, nodes: int, since: float) -> Json:
    why = "pod has unbound immediate PersistentVolumeClaims" if fault is Fault.CLAIM else f"{nodes} Insufficient cpu"
    message = f"0/{nodes} nodes are available: {why}. preemption: 0/{nodes} nodes are available."
    refusal = _condition("PodScheduled", False, since, "Unschedulable", message)
    return {"phase": "Pending", "conditions": [refusal], "qosClass": "Burstable"}


def scheduled(mint: Mint, pod: Json, node: Node, started: float, fault: Fault | None) -> Json:
    """A pod that is not restarted has run to its end."""
    spec, address = pod["spec"], mint.pod_address()
    containers = [_running(mint, container, started + 3) for container in spec["containers"]]
    if spec["restartPolicy"] == "Never":
        containers[0] |= _exited(containers[0], 1 if fault else 0, started + 3)
        phase, unready = ("Failed", ("PodFailed", "")) if fault else ("Succeeded", ("PodCompleted", ""))
    else:
        if fault:
            containers[0] |= {"ready": False, **_faulty(mint, pod, containers[0], fault)}
        phase = "Pending" if fault in _NEVER_STARTS else "Running"
        unready = ("ContainersNotReady", "containers with unready status: [app]") if fault else ("", "")
    ready = containers[0]["ready"]
    status = {
        "phase": phase,
        "observedGeneration": 1,
        "conditions": [
            _condition("PodReadyToStartContainers", phase in ("Pending", "Running"), started + 1),
            _condition("Initialized", True, started + 2),
            _condition("Ready", ready, started + 12, *unready),
            _condition("ContainersReady", ready, started + 12, *unready),
            _condition("PodScheduled", True, started),
        ],
        "hostIP": node.address,
        "hostIPs": [{"ip": node.address}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": stamp(started),
        "containerStatuses": containers,
        "qosClass": "Burstable",
    }
    if "initContainers" in spec:
        ran = [_running(mint, container, started) for container in spec["initContainers"]]
        status["initContainerStatuses"] = [each | _exited(each, 0, started) | {"ready": True} for each in ran]
    return status


def _condition(kind: str, holds: bool, since: float, reason: str = "", message: str = "") -> Json:
    return {**condition(kind, holds, since, reason, message), "lastProbeTime": None, "observedGeneration": 1}


def _running(mint: Mint, container: Json, since: float) -> Json:
    return {
        "name": container["name"],
        "state": {"running": {"startedAt": stamp(since)}},
        "lastState": {},
        "ready": True,
        "started": True,
        "restartCount": 0,
        "image": container["image"],
        "imageID": f"{container['image'].rpartition(':')[0]}@sha256:{mint.hex(64)}",
        "containerID": f"containerd://{mint.hex(64)}",
        "allocatedResources": container["resources"]["requests"],
        "resources": container["resources"],
        "volumeMounts": container["volumeMounts"],
    }


def _termination(status: Json, code: int, started: float) -> Json:
    reason = {0: "Completed", 137: "OOMKilled"}.get(code, "Error")
    times = {"startedAt": stamp(started), "finishedAt": stamp(started + 2)}
    return {"terminated": {"exitCode": code, "reason": reason, "containerID": status["containerID"], **times}}


def _exited(status: Json, code: int, started: float) -> Json:
    return {"state": _termination(status, code, started), "ready": False, "started": False}


def _waiting(reason: str, message: str) -> Json:
    return {"state": {"waiting": {"reason": reason, "message": message}}, "started": False}


def _faulty(mint: Mint, pod: Json, status: Json, fault: Fault) -> Json:
    """How the main container's status differs from a running one's."""
    if fault in (Fault.CRASH, Fault.MEMORY):
        where = "{name}_{namespace}({uid})".format_map(pod["metadata"])
        return {
            **_waiting("CrashLoopBackOff", f"back-off 5m0s restarting failed container=app pod={where}"),
            "lastState": _termination(status, 137 if fault is Fault.MEMORY else 1, mint.ago(10, 90)),
            "restartCount": mint.random.randint(20, 40),
        }
    if fault not in _NEVER_STARTS:
        return {}
    del status["containerID"]
    if fault is Fault.IMAGE:
        return {**_waiting("ImagePullBackOff", _pull_failure(status["image"])), "imageID": ""}
    missing = pod["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"]
    return {**_waiting("CreateContainerConfigError", f'configmap "{missing}" not found'), "imageID": ""}


def _pull_failure(image: str) -> str:
    return (
        f'Back-off pulling image "{image}": ErrImagePull: rpc error: code = NotFound desc = failed to pull and '
        f'unpack image "{image}": failed to resolve reference "{image}": {image}: not found'
    )
