"""Finds the name that was likely meant, for a name that no object has."""

from kubevitals.checks.common.selection.differences import compare_values
from kubevitals.cluster.indices import by_name
from kubevitals.cluster.reader import Cluster, derived
from kubevitals.kinds.base import Record
from kubevitals.model.text import nearest


@derived
def _names(cluster: Cluster, where: tuple[type[Record], str | None]) -> list[str]:
    return [each.name for each in cluster.seen.all(*where) if not each.deleting]


def similar_name(kind: type[Record], namespace: str | None, name: str, cluster: Cluster) -> str | None:
    return nearest(name, _names(cluster, (kind, namespace)))


def namespaces_with(kind: type[Record], name: str, cluster: Cluster) -> list[str]:
    """Return the namespaces that have an object of exactly that name."""
    return [each.namespace for each in cluster.seen.lookup(kind, None, by_name, name)]


def is_slip(name: str, similar: str) -> bool:
    """Whether a similar name differs by a typo. With a further word or another number, it may be another object."""
    difference = compare_values(name, similar)
    return difference is not None and difference.slip
