"""From pods to the Services that select them, and from a Service to its endpoints."""

from collections import Counter
from collections.abc import Hashable, Sequence

from kubevitals.checks.api import Cause
from kubevitals.checks.selection.matching import pods_selected
from kubevitals.cluster.view import Cluster, derived
from kubevitals.kinds.base import Labels
from kubevitals.kinds.services import EndpointSlice, Service


def _by_selector(service: Service) -> tuple[Hashable, ...]:
    return (tuple(sorted(service.spec.selector.items())),) if service.selects and not service.deleting else ()


def _by_service(endpoints: EndpointSlice) -> tuple[str]:
    return (endpoints.service,)


@derived
def _selector_shapes(cluster: Cluster, namespace: str) -> list[tuple[str, ...]]:
    """The sets of keys that Services select by. However many Services there are, these are few."""
    return sorted({tuple(sorted(each.spec.selector)) for each in cluster.all(Service, namespace) if each.selects})


def services_selecting(labels: Labels, namespace: str, cluster: Cluster) -> list[Service]:
    """The known Services that select a pod with these labels."""
    found: list[Service] = []
    for keys in _selector_shapes(cluster.seen, namespace):
        if all(key in labels for key in keys):
            found += cluster.seen.lookup(Service, namespace, _by_selector, tuple([(key, labels[key]) for key in keys]))
    return found


def slices_of(service: Service, cluster: Cluster) -> Sequence[EndpointSlice]:
    return cluster.lookup(EndpointSlice, service.metadata.namespace, _by_service, service.metadata.name)


def ready_endpoints(service: Service, cluster: Cluster) -> int:
    """By its EndpointSlices or, where none is known, by the pods that it selects. An ExternalName Service has none."""
    slices = slices_of(service, cluster.seen if service.selects else cluster)
    if len(slices) == 1:
        return slices[0].ready
    if not slices and service.selects:
        pods = pods_selected(service.selector, service.namespace, cluster)
        return sum(pod.ready or service.spec.publish_not_ready_addresses for pod in pods)
    by_family: Counter[str] = Counter()
    for each in slices:
        by_family[each.address_type] += each.ready
    return max(by_family.values(), default=0)


def service_faults(service: Service) -> list[Cause]:
    """For something that depends on a Service: whatever keeps that from answering, down to its workloads."""
    return [Cause(service, "service-selector-mismatch", "service-no-endpoints", "service-port-mismatch")]
