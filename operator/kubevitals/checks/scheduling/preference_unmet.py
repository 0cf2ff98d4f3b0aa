"""The preference-unmet check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.scheduling._advice import on_every_node, placed_pods
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.placement import PREFERRED
from kubevitals.model.text import listed


def _has_preferences(workload_pods: WorkloadPods) -> bool:
    if not workload_pods.pods or on_every_node(workload_pods):
        return False
    affinity = workload_pods.pods[0].spec.affinity
    return bool(affinity.node_affinity.preferred or affinity.pod_anti_affinity.preferred)


@check(
    "preference-unmet",
    on=WorkloadPods,
    when=_has_preferences,
    severity=ADVICE,
    fields=["preferredDuringScheduling"],
    ignores_readiness=True,
)
def preference_unmet(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """No pod is on a node that it prefers, or replicas that prefer to be apart are all in one place.

    A `preferredDuringScheduling` rule is one score among many. Nothing says when it loses, even if it names a label
    that no node has, and nothing moves the pods later. Quiet if some of the pods got their wish.
    """
    placed = placed_pods(workload_pods, cluster)
    if not placed:
        return
    first = workload_pods.pods[0]
    wishes = [each.preference for each in first.spec.affinity.node_affinity.preferred]
    if wishes and not any(wish.matches(node.name, node.metadata.labels) for wish in wishes for _, node in placed):
        yield Finding(
            f"No pod is on a preferred node ({listed(wishes, joiner='or')})",
            f"The pods prefer nodes with {listed(wishes, joiner='or')}, and none runs on one.",
            remedy="See that such nodes exist and have room. If it matters, make the rule required.",
            field=workload_pods.path(f"affinity.nodeAffinity.{PREFERRED}"),
        )
        return
    for each in first.spec.affinity.pod_anti_affinity.preferred:
        key, selector = each.pod_affinity_term.topology_key, each.pod_affinity_term.label_selector
        domains = {node.metadata.labels.get(key) for _, node in placed}
        together = len(placed) > 1 and len(domains) == 1 and None not in domains
        if together and selector is not None and selector.matches(first.metadata.labels):
            yield Finding(
                f"All pods share one {key}, though they prefer not to",
                f"The pods prefer to be apart, yet all are in {key}={domains.pop()} and would be lost together.",
                remedy="See that other nodes have room, then restart the pods. If it matters, make the rule required.",
                field=workload_pods.path(f"affinity.podAntiAffinity.{PREFERRED}"),
            )
            return
