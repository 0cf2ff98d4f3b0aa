"""Disruption budgets that hold up a drain."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime

from kubevitals.checks.api import ADVICE, AT_ONCE, PATIENT, WARNING, Cause, Finding, check, earliest, latest
from kubevitals.checks.common.obstacles import not_serving
from kubevitals.checks.common.patches import patching
from kubevitals.checks.common.selection import pods_selected, workloads_selected
from kubevitals.checks.scaling._overlaps import budgets_covering, overlap
from kubevitals.cluster.owners import subject_of
from kubevitals.cluster.reader import Cluster, derived
from kubevitals.kinds.nodes import Node
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.scaling import HorizontalPodAutoscaler, PodDisruptionBudget, by_target
from kubevitals.kinds.selectors import Selector
from kubevitals.kinds.workloads import Deployment, Replicated, StatefulSet
from kubevitals.model.text import counted, listed


@check(
    "budget-blocks-eviction",
    on=PodDisruptionBudget,
    severity=WARNING,
    hold=PATIENT,
    fields=["minAvailable", "maxUnavailable"],
    manifests=True,
)
def budget_blocks_eviction(budget: PodDisruptionBudget, cluster: Cluster) -> Iterator[Finding]:
    """A PodDisruptionBudget holds up the drain of a cordoned node, or two budgets cover one pod.

    The API server refuses to evict a pod that has more than one budget, however generous they are. If a budget allows
    nothing because its pods are broken, their fault is the root cause.

    A budget that by design allows no disruption, such as `minAvailable: 1` for one replica, is advice until a node of
    its pods is cordoned. In manifests that goes by the workloads' replicas, or by their autoscalers' minimum. Known
    limit: a cordon looks the same whether or not a drain follows.
    """
    if budget.spec.selector is None:
        return
    if not budget.applied:
        workloads = workloads_selected(budget.spec.selector, budget.namespace, cluster)
        if shared := overlap(budget, [e for e in workloads if isinstance(e, Replicated) and not e.idle], cluster):
            yield shared
        expected = _replicas_planned(budget.spec.selector, budget.namespace, cluster)
        if 0 < expected <= _healthy_needed(budget, expected):
            yield _never_allows(budget, expected)
        return
    status = budget.status
    if status.disruptions_allowed or status.observed_generation < budget.metadata.generation:
        return
    cordoned = _cordoned_nodes(cluster, None)
    if not (cordoned or _allows_none_by_design(budget)):
        return
    selected = pods_selected(budget.spec.selector, budget.namespace, cluster)
    if not (pods := _started(selected)):
        return
    held = [pod for pod in pods if pod.node in cordoned and _is_held(pod, budget)]
    if held := [pod for pod in held if len(budgets_covering(pod, cluster)) == 1]:
        yield _drain_held_up(budget, held, selected, earliest(cordoned[pod.node] for pod in held), cluster)
    elif _allows_none_by_design(budget):
        yield _never_allows(budget, status.expected_pods)


@budget_blocks_eviction.also(on=PodDisruptionBudget, ignores_readiness=True)
def pods_have_one_budget(budget: PodDisruptionBudget, cluster: Cluster) -> Iterator[Finding]:
    if budget.applied and budget.spec.selector is not None:
        pods = _started(pods_selected(budget.spec.selector, budget.namespace, cluster))
        if shared := overlap(budget, pods, cluster):
            yield shared


def _started(pods: Sequence[Pod]) -> list[Pod]:
    """A pod that has not started is evicted whatever its budgets say."""
    return [pod for pod in pods if pod.status.phase != "Pending"]


def _never_allows(budget: PodDisruptionBudget, expected: int) -> Finding:
    return Finding(
        "Allows no disruption, so it will block a drain",
        f"With {_rule(budget)} and {counted(expected, 'pod')}, no pod can ever be evicted.",
        remedy="Run more replicas or set maxUnavailable: 1, unless every drain is meant to wait for a person.",
        field=_field(budget),
        severity=ADVICE,
        hold=AT_ONCE,
    )


def _replicas_planned(selector: Selector, namespace: str, cluster: Cluster) -> int:
    """Return the fewest pods that the selected manifests will have."""
    total = 0
    for each in workloads_selected(selector, namespace, cluster):
        if isinstance(each, Deployment | StatefulSet) and not each.idle:
            scalers = cluster.seen.lookup(HorizontalPodAutoscaler, namespace, by_target, (each.KIND.name, each.name))
            total += scalers[0].spec.min_replicas if scalers else each.desired
    return total


def _healthy_needed(budget: PodDisruptionBudget, expected: int) -> int:
    """Return how many pods the budget needs healthy. Kubernetes rounds both percentages up."""
    spec = budget.spec
    written = spec.min_available if spec.max_unavailable is None else spec.max_unavailable
    if isinstance(written, str) and (percent := written.removesuffix("%")).isdecimal():
        written = math.ceil(expected * int(percent) / 100)
    if not isinstance(written, int):
        return 0
    return written if spec.max_unavailable is None else expected - written


@derived
def _cordoned_nodes(cluster: Cluster, _: None) -> dict[str, datetime | None]:
    """Return the names of the cordoned nodes, each with the time at which it was cordoned."""
    return {
        node.name: earliest(each.time_added for each in node.spec.taints if each.passing) or node.last_written
        for node in cluster.seen.lookup(Node, None, _by_cordon, True)
    }


def _by_cordon(node: Node) -> tuple[bool]:
    return (node.withdrawn,)


def _is_held(pod: Pod, budget: PodDisruptionBudget) -> bool:
    """Whether a budget that allows no disruption keeps this pod from being evicted in a drain."""
    status = budget.status
    if pod.tied_to_node:
        return False
    if pod.ready:
        return True
    always = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    return not (always or status.current_healthy >= status.desired_healthy > 0)


def _allows_none_by_design(budget: PodDisruptionBudget) -> bool:
    return 0 < budget.status.expected_pods <= budget.status.desired_healthy


def _field(budget: PodDisruptionBudget) -> str:
    return "spec.minAvailable" if budget.spec.max_unavailable is None else "spec.maxUnavailable"


def _rule(budget: PodDisruptionBudget) -> str:
    spec = budget.spec
    return (
        f"minAvailable {spec.min_available}"
        if spec.max_unavailable is None
        else f"maxUnavailable {spec.max_unavailable}"
    )


def _drain_held_up(
    budget: PodDisruptionBudget,
    held: Sequence[Pod],
    selected: Sequence[Pod],
    cordoned: datetime | None,
    cluster: Cluster,
) -> Finding:
    status = budget.status
    allowed = status.condition("DisruptionAllowed")
    nodes = listed(pod.node for pod in held)
    why = f"{_rule(budget)} needs {counted(status.desired_healthy, 'healthy pod')}, "
    why += f"and it has {status.current_healthy} of {status.expected_pods}"
    causes: list[Cause] = []
    if _allows_none_by_design(budget) and (owner := budget.metadata.controller):
        remedy = f"{owner.kind} {owner.name} made this budget to guard its pods. Have it move them, as by a switchover."
    elif _allows_none_by_design(budget):
        remedy = "Add a replica or, if" if isinstance(budget.spec.min_available, int) else "If"
        remedy += " its only pod" if status.expected_pods == 1 else " one pod"
        remedy += " may be down for a while: "
        remedy += patching(budget, "spec", {"minAvailable": None, "maxUnavailable": 1})
    elif not status.expected_pods or (allowed and allowed.reason == "SyncFailed"):
        why = f"{_rule(budget)} cannot be worked out for pods whose controller has no scale"
        remedy = "Give minAvailable as a whole number."
    else:
        remedy = "Get the other pods ready; the drain then goes on by itself."
        owners = {pod.metadata.controller or pod.name: pod for pod in [*held, *selected]}
        causes = [cause for pod in owners.values() for cause in not_serving(subject_of(pod, cluster))]
    return Finding(
        f"Holds up the drain of {nodes}",
        f"It allows no disruption, so {listed(pod.name for pod in held)} cannot be evicted from cordoned node "
        f"{nodes}: {why}.",
        remedy=remedy,
        field=_field(budget),
        since=latest([cordoned, allowed.last_transition_time if allowed else budget.metadata.created]),
        causes=causes,
    )
