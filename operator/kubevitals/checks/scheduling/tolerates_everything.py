"""The tolerates-everything check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.common.lifetime import has_ended
from kubevitals.checks.scheduling._advice import on_every_node
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster


def _tolerates_all(workload_pods: WorkloadPods) -> bool:
    spec = workload_pods.spec
    if spec is None or not spec.tolerations or on_every_node(workload_pods) or has_ended(workload_pods.subject):
        return False
    return any(each.operator == "Exists" and not each.key and not each.effect for each in spec.tolerations)


@check(
    "tolerates-everything",
    on=WorkloadPods,
    when=_tolerates_all,
    severity=ADVICE,
    fields=["tolerations"],
    manifests=True,
    ignores_readiness=True,
)
def tolerates_everything(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """A toleration with `operator: Exists` and neither key nor effect tolerates every taint.

    The pods can be placed on control-plane and cordoned nodes, and are never moved off a node that is lost. Quiet
    for DaemonSets and static pods, where that is the point, and for pods and Jobs that have finished.
    """
    yield Finding(
        "Tolerates every taint",
        "A toleration with no key matches every taint, so the pods can land on cordoned nodes and stay on lost ones.",
        remedy="Give the toleration the key of the taint that it is meant for.",
        field=workload_pods.path("tolerations"),
    )
