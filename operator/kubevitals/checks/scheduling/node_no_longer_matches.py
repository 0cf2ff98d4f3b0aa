"""The node-no-longer-matches check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.scheduling._advice import on_every_node, placed_pods
from kubevitals.checks.scheduling._constraints import names, selects
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.placement import REQUIRED
from kubevitals.model.text import listed


def _chooses_nodes(workload_pods: WorkloadPods) -> bool:
    if not workload_pods.pods or on_every_node(workload_pods):
        return False
    spec = workload_pods.pods[0].spec
    return bool(spec.node_selector) or spec.affinity.node_affinity.required is not None


@check(
    "node-no-longer-matches",
    on=WorkloadPods,
    when=_chooses_nodes,
    severity=ADVICE,
    fields=["nodeAffinity"],
    ignores_readiness=True,
)
def node_no_longer_matches(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """A pod runs on a node that no longer meets its nodeSelector or required nodeAffinity.

    Both are `IgnoredDuringExecution`: the pod stays when the node's labels change, and the change shows only when
    the pod is next replaced.
    """
    if strayed := [(pod, node) for pod, node in placed_pods(workload_pods, cluster) if not selects(pod.spec, node)]:
        pod, node = strayed[0]
        lost = [
            f"{key}={value}" for key, value in pod.spec.node_selector.items() if node.metadata.labels.get(key) != value
        ]
        rule = f"nodeSelector {listed(lost)}" if lost else f"nodeAffinity {pod.spec.affinity.node_affinity.required}"
        yield Finding(
            f"Runs on a node that no longer meets {rule}",
            f"Pods run on {names(node for _, node in strayed)}, where {rule} no longer holds. "
            "Their replacements cannot go there.",
            remedy="Restore the node's label, or make sure that another node matches before the next rollout.",
            field=workload_pods.path("nodeSelector" if lost else f"affinity.nodeAffinity.{REQUIRED}"),
        )
