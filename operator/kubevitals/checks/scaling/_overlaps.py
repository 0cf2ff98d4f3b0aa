"""Pods that more than one disruption budget covers."""

from collections.abc import Sequence

from kubevitals.checks.api import BRIEF, Finding, latest
from kubevitals.checks.common.selection import selecting
from kubevitals.cluster.owners import subject_of
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.base import Record
from kubevitals.kinds.scaling import PodDisruptionBudget
from kubevitals.model.text import kubectl, listed


def budgets_covering(pod: Record, cluster: Cluster) -> list[PodDisruptionBudget]:
    """Return the budgets that select a pod, or the pods of a workload's template."""
    return selecting(PodDisruptionBudget, pod.selectable_labels, pod.namespace, cluster.seen)


def _breadth(budget: PodDisruptionBudget) -> tuple[int, int, str]:
    """Return a sort key that puts the widest budget first.

    That is likeliest to be the mistake, and one finding on it serves for all that it overlaps.
    """
    selector = budget.spec.selector
    terms = len(selector.match_labels) + len(selector.match_expressions) if selector else 0
    return terms, -budget.status.expected_pods, budget.name


def overlap(budget: PodDisruptionBudget, pods: Sequence[Record], cluster: Cluster) -> Finding | None:
    """Return a finding for the pods that have several budgets, of which `budget` is the widest."""
    shared: list[Record] = []
    rivals: dict[str, PodDisruptionBudget] = {}
    distinct = {id(pod.selectable_labels): pod for pod in pods}.values()  # The pods of one template share theirs.
    for pod in {frozenset(pod.selectable_labels.items()): pod for pod in distinct}.values():
        covering = budgets_covering(pod, cluster)
        if len(covering) > 1 and min(covering, key=_breadth).name == budget.name:
            shared.append(pod)
            rivals |= {each.name: each for each in covering if each.name != budget.name}
    if not shared:
        return None
    names = listed([budget.name, *sorted(rivals)], 4)
    owners = listed(sorted(str(subject_of(pod, cluster)) for pod in shared))
    return Finding(
        f"Budgets {names} cover the same pods",
        f"Budgets {names} cover the same pods, of {owners}. A pod with more than one PodDisruptionBudget cannot be "
        "evicted at all, so every drain of its node will hang.",
        remedy="Narrow the selectors until each pod has one budget, or delete the one that is not needed. Compare "
        f"them: {kubectl(budget.namespace, 'get', 'pdb', budget.name, *sorted(rivals)[:3], '-o', 'yaml')}",
        field="spec.selector",
        since=latest(each.last_written for each in (budget, *rivals.values())),
        hold=BRIEF,
        counterparts=[(each, "spec.selector") for each in list(rivals.values())[:3]],
    )
