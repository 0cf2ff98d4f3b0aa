"""Workloads whose selectors reach each other's pods."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from operator import attrgetter

from msgspec import Struct

from kubevitals.checks.api import ADVICE, AT_ONCE, BRIEF, WARNING, Finding, check
from kubevitals.cluster.reader import Cluster, derived
from kubevitals.cluster.tracking import NEVER
from kubevitals.kinds.base import Labels
from kubevitals.kinds.scaling import HorizontalPodAutoscaler, by_target
from kubevitals.kinds.selectors import Selector
from kubevitals.kinds.workloads import DaemonSet, Deployment, ReplicaSet, Replicated, ReplicationController, StatefulSet
from kubevitals.model.text import kubectl, listed

_COMMON: tuple[type[Replicated], ...] = (Deployment, StatefulSet, DaemonSet)
_RARE: tuple[type[Replicated], ...] = (ReplicaSet, ReplicationController)
_MOST_NAMED = 3


class _Matched(Struct, frozen=True, gc=False):
    """What matters here of a workload. It stays the same while the workload's status changes."""

    recency: tuple[datetime, str, str]
    kind: type[Replicated]
    name: str
    labels: Labels
    selector: Selector

    def __str__(self) -> str:
        return f"{self.kind.KIND.name} {self.name}"


def _by_independence(workload: Replicated) -> tuple[bool, ...]:
    return () if workload.metadata.controller else (True,)


def _recency(workload: Replicated) -> tuple[datetime, str, str]:
    return workload.metadata.created or NEVER, workload.name, workload.KIND.name


@derived
def _bare_controllers(cluster: Cluster, namespace: str) -> list[Replicated]:
    """Return the ReplicaSets and ReplicationControllers with no controller. They are too few to index by label."""
    return [each for kind in _RARE for each in cluster.seen.lookup(kind, namespace, _by_independence, True)]


def _matching(cluster: Cluster, query: tuple[str, tuple[tuple[str, str], ...]]) -> list[_Matched]:
    """Return the running workloads whose pods have these labels, oldest first."""
    namespace, selector = query[0], Selector(dict(query[1]))
    matched = [each for kind in _COMMON for each in cluster.seen.selected(kind, namespace, selector)]
    matched += (each for each in _bare_controllers(cluster, namespace) if selector.matches(each.selectable_labels))
    running = [
        _Matched(_recency(each), type(each), each.name, each.selectable_labels, each.spec.selector)
        for each in matched
        if not each.idle and not each.deleting
    ]
    return sorted(running, key=attrgetter("recency"))


@check(
    "selector-overlap",
    on=Replicated,
    severity=WARNING,
    hold=BRIEF,
    fields=["selector"],
    manifests=True,
    ignores_readiness=True,
)
def selector_overlap(workload: Replicated, cluster: Cluster) -> Iterator[Finding]:
    """A workload's selector also matches the pods of another workload.

    Controllers leave each other's pods alone, and many charts run like this, so it is mostly advice: `kubectl logs`
    and `exec` may pick the other's pods. It is a warning if an autoscaler goes by that selector, since it then counts
    the other's pods too, or stops working. A selector cannot be changed, so the workload has to be made anew.

    If each matches the other, the advice is on the newer. Quiet if either is scaled to zero or being deleted, for Jobs,
    and for a StatefulSet with no autoscaler, which takes only the pods that bear its name.
    """
    selector, namespace = workload.spec.selector, workload.namespace
    if selector.empty or workload.idle or (workload.metadata.controller and isinstance(workload, _RARE)):
        return
    labels = tuple(sorted(selector.match_labels.items()))
    matched = cluster.remembered(_matching, (namespace, labels), ignores_readiness=True)
    own = _recency(workload)
    if all(each.recency == own for each in matched):
        return
    autoscaler = _misled_autoscaler(workload, cluster)
    if autoscaler is None and isinstance(workload, StatefulSet):
        return
    others = (each for each in matched if each.recency != own and selector.matches(each.labels))
    if autoscaler is None:
        others = (e for e in others if e.recency < own or not e.selector.matches(workload.selectable_labels))
    if not (named := list(islice(others, _MOST_NAMED + 1))):
        return
    names = listed([*named[:_MOST_NAMED], *["others"] * (len(named) > _MOST_NAMED)], _MOST_NAMED + 1)
    harm = f" So {autoscaler} counts those pods as its own." if autoscaler else ""
    records = (cluster.seen.get(each.kind, namespace, each.name) for each in named[:_MOST_NAMED] if autoscaler)
    yield Finding(
        f"Its selector also matches the pods of {named[0]}",
        f"The selector {selector} of {workload} also matches the pods of {names}.{harm}",
        remedy=f"A selector is immutable, so recreate {workload} with a label of its own in its selector and its "
        "template. Deleting it stops its pods, so start the new one first, under another name. These are the pods "
        f"that it matches now: {kubectl(namespace, 'get', 'pods', '-l', str(selector))}",
        field="spec.selector",
        severity=None if autoscaler else ADVICE,
        hold=None if autoscaler else AT_ONCE,
        counterparts=[(each, "spec.template.metadata.labels") for each in records if each],
    )


def _misled_autoscaler(workload: Replicated, cluster: Cluster) -> HorizontalPodAutoscaler | None:
    """Return an autoscaler that measures the selected pods, or that says that it has given up over them."""
    target = workload.KIND.name, workload.name
    for autoscaler in cluster.seen.lookup(HorizontalPodAutoscaler, workload.namespace, by_target, target):
        spec = autoscaler.spec
        measures_pods = any(each.resource or each.container_resource for each in spec.metrics)
        ambiguous = any(each.reason == "AmbiguousSelector" for each in autoscaler.status.conditions)
        if ambiguous or (measures_pods and spec.min_replicas < spec.max_replicas):
            return autoscaler
    return None
