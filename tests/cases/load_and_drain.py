"""Cases that change the whole cluster: a metrics API is served, and the only node is cordoned.

A custom resource stands in for metrics-server, so the real autoscaler acts on the load that a case declares.
"""

from tests import kit
from tests.cases import PASTE, Case
from tests.cases.scaling import SMALL
from tests.kit import autoscaler, budget, deployment

COMMON = [kit.crd("PodMetrics", "metrics.k8s.io", status=False, version="v1beta1", plural="pods")]


def placed(app="web", **fields):
    """It starts on the node whether or not that has been cordoned yet."""
    return deployment(app, pod={"nodeName": "node-1"}, **fields)


def under_load(cpu):
    def steps(stage):
        stage.rolled_out("deploy/web")
        usage = {"timestamp": kit.now(), "window": "0s", "containers": [{"name": "app", "usage": {"cpu": cpu}}]}
        for pod in stage.get("pods")["items"]:
            meta = {"labels": pod["metadata"]["labels"]}
            stage.apply(kit.obj("metrics.k8s.io/v1beta1", "PodMetrics", pod["metadata"]["name"], meta=meta, **usage))

    return steps


def add_the_request(stage):
    stage.apply(placed(resources=SMALL))
    under_load("5m")(stage)


def cordon(stage):
    stage.kubectl("cordon", "node-1")


CASES = [
    Case(
        "autoscaler-at-its-maximum",
        [placed(replicas=2, resources=SMALL), autoscaler(maxReplicas=2)],
        then=under_load("15m"),
        cause="autoscaler-capped",
        says=["maxReplicas (2)"],
        mend=lambda stage: stage.patch("hpa/web", {"spec": {"maxReplicas": 6}}),
    ),
    Case(
        "container-without-request",
        [placed(), autoscaler()],
        then=under_load("5m"),
        cause="autoscaler-inactive",
        says=["requests.cpu"],
        mend=add_the_request,
    ),
    Case("ok-autoscaler-with-room", [placed(resources=SMALL), autoscaler()], then=under_load("5m")),
    Case(
        "budget-holds-a-drain",
        [placed(), budget(minAvailable=1)],
        then=cordon,
        cause="budget-blocks-eviction",
        says=["node-1", "minAvailable 1"],
        mend=PASTE,
    ),
    Case(
        "broken-pods-hold-a-drain",
        [placed(replicas=2, readinessProbe={"tcpSocket": {"port": 9}}), budget(maxUnavailable=1)],
        then=cordon,
        cause="pod-not-ready",
    ),
    Case("ok-budget-lets-one-go", [placed(replicas=2), budget(maxUnavailable=1)], then=cordon),
]
