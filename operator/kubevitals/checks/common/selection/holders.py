"""Finds the objects that select a pod, by an index on their selectors."""

from collections.abc import Hashable
from typing import Any, TypeVar

from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.base import Labels, Record
from kubevitals.kinds.services import Service

R = TypeVar("R", bound=Record)


def _by_match_labels(holder: Any) -> tuple[Hashable, ...]:
    selector = holder.pod_selector
    return () if selector is None or holder.deleting else (tuple(sorted(selector.match_labels.items())),)


def _shapes(cluster: Cluster, where: tuple[Any, str]) -> list[tuple[str, ...]]:
    """Return the distinct sets of keys in the selectors of a kind. However many objects there are, these are few."""
    selectors = (each.pod_selector for each in cluster.all(*where))
    return sorted({tuple(sorted(each.match_labels)) for each in selectors if each is not None})


def selecting(kind: type[R], labels: Labels, namespace: str, cluster: Cluster) -> list[R]:
    """Return the objects whose `pod_selector`, a `Selector` or None, matches a pod with these labels."""
    found: list[Any] = []
    for keys in cluster.remembered(_shapes, (kind, namespace), ignores_readiness=True):
        if all(key in labels for key in keys):
            found += cluster.lookup(kind, namespace, _by_match_labels, tuple([(key, labels[key]) for key in keys]))
    return [each for each in found if each.pod_selector.matches(labels)]


def services_selecting(labels: Labels, namespace: str, cluster: Cluster) -> list[Service]:
    """Return the known Services that select a pod with these labels."""
    return selecting(Service, labels, namespace, cluster.seen)
