"""The lab has no metrics server, so here every autoscaler with a live target lacks its metrics."""

from tests import kit
from tests.cases import PASTE, Case
from tests.kit import autoscaler, budget, deployment, statefulset

SMALL = {"requests": {"cpu": "10m"}}
PROXY = kit.container("proxy", ["sleep", "1d"], ports=[], restartPolicy="Always")


def second_autoscaler():
    return {**autoscaler(), "metadata": {"name": "web-by-memory"}}


CASES = [
    Case(
        "autoscaler-of-the-wrong-kind",
        [statefulset("web", replicas=0), autoscaler()],
        cause="autoscaler-inactive",
        says=["kind: StatefulSet"],
        mend=lambda stage: stage.patch("hpa/web", {"spec": {"scaleTargetRef": {"kind": "StatefulSet"}}}),
    ),
    Case(
        "sidecar-without-request",
        [deployment(resources=SMALL, pod={"initContainers": [PROXY]}), autoscaler()],
        cause="autoscaler-inactive",
        says=["proxy", "requests.cpu"],
    ),
    Case(
        "no-metrics-server",
        [deployment(resources=SMALL), autoscaler()],
        cause="autoscaler-inactive",
        says=["metrics-server"],
    ),
    Case(
        "two-autoscalers",
        [deployment(resources=SMALL), autoscaler(), second_autoscaler()],
        cause="autoscaler-inactive",
        says=["web-by-memory"],
    ),
    Case("ok-pinned-autoscaler", [deployment(resources=SMALL), autoscaler(minReplicas=1, maxReplicas=1)]),
    Case("ok-off-for-the-night", [deployment(replicas=0), autoscaler(), budget(minAvailable=1)]),
    Case(
        "budget-for-everything",
        [deployment(), budget(maxUnavailable=1), budget("everything", selector={}, maxUnavailable=1)],
        cause="budget-blocks-eviction",
        says=["everything and web"],
        mend=lambda stage: stage.kubectl("delete", "pdb/everything"),
    ),
    Case(
        "budget-misspelt",
        [deployment(), budget(app="wbe", maxUnavailable=1)],
        cause="budget-selects-nothing",
        says=["app=wbe", "app=web"],
        mend=PASTE,
    ),
    Case("ok-budget-with-no-drain", [deployment(), budget(minAvailable=1)]),
]
