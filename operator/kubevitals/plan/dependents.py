"""Finds the objects that are not changed themselves, but that a change can break or mend."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kubevitals.checks.common.consumers import entrances_to
from kubevitals.checks.common.required_objects import required_objects_of
from kubevitals.checks.common.selection import selecting
from kubevitals.cluster.dependencies import addresses_of, service_names
from kubevitals.cluster.indices import by_name
from kubevitals.cluster.owners import SubjectKey, key_of
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.accounts import ServiceAccount
from kubevitals.kinds.base import Record
from kubevitals.kinds.batch import CronJob
from kubevitals.kinds.configmaps import ConfigMap
from kubevitals.kinds.gateways import Gateway, GRPCRoute, HTTPRoute, ReferenceGrant
from kubevitals.kinds.ingresses import Ingress, IngressClass
from kubevitals.kinds.namespaces import Namespace
from kubevitals.kinds.network_policies import NetworkPolicy
from kubevitals.kinds.nodes import PriorityClass
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.quotas import LimitRange, ResourceQuota
from kubevitals.kinds.roles import ClusterRole, ClusterRoleBinding, Role, RoleBinding
from kubevitals.kinds.scaling import HorizontalPodAutoscaler, PodDisruptionBudget, by_target
from kubevitals.kinds.secrets import Secret
from kubevitals.kinds.services import Service
from kubevitals.kinds.storage import PersistentVolumeClaim, StorageClass
from kubevitals.kinds.workloads import DaemonSet, Deployment, StatefulSet, Workload
from kubevitals.plan.changes import Change
from kubevitals.plan.result import Action

WORKLOADS: tuple[type[Workload], ...] = (Deployment, StatefulSet, DaemonSet, CronJob)
_USED_BY_PODS = (ConfigMap, PersistentVolumeClaim, PriorityClass, Secret, ServiceAccount)
_USERS: dict[type[Record], tuple[type[Record], ...]] = {
    ClusterRole: (ClusterRoleBinding, RoleBinding),
    Gateway: (HTTPRoute, GRPCRoute),
    Ingress: (Ingress,),
    IngressClass: (Ingress,),
    PodDisruptionBudget: (PodDisruptionBudget,),
    ReferenceGrant: (HTTPRoute, GRPCRoute),
    Role: (RoleBinding,),
    StorageClass: (PersistentVolumeClaim,),
}


class _All(NamedTuple):
    """Every object of a kind, in one namespace or in all. Many changes can name the same ones."""

    kind: type[Record]
    namespace: str | None


def dependents_of(changes: Sequence[Change], cluster: Cluster) -> dict[SubjectKey, Change]:
    """Return each dependent, with the change that bears on it most directly."""
    found: dict[SubjectKey, Change] = {}
    taken: set[_All] = set()

    def add(dependents: Iterable[Record | _All], change: Change) -> None:
        for each in dependents:
            if not isinstance(each, _All):
                found.setdefault(key_of(each), change)
            elif each not in taken:
                taken.add(each)
                add(cluster.seen.all(*each), change)

    with cluster.store.tracker.remembering():
        for change in sorted(changes, key=lambda each: each.action is not Action.DELETE):
            for record in filter(None, (change.old, change.new)):
                add(_directly_on(record, change, cluster.seen), change)
        for change in changes:
            add(_loosely_on(change, cluster.seen), change)
    return found


def readmitted_by(changes: Sequence[Change], cluster: Cluster) -> dict[SubjectKey, Change]:
    """Return the workloads whose next pods will meet other rules, or be more."""
    found: dict[SubjectKey, Change] = {}
    for change in changes:
        record = change.record
        if isinstance(record, ResourceQuota | LimitRange) and change.touches("spec"):
            found |= dict.fromkeys(map(key_of, _workloads(record.namespace, cluster.seen)), change)
        elif isinstance(record, Namespace) and change.touches("metadata.labels"):
            found |= dict.fromkeys(map(key_of, _workloads(record.name, cluster.seen)), change)
        elif isinstance(record, HorizontalPodAutoscaler) and change.touches("spec.minReplicas"):
            target = record.spec.scale_target_ref
            for kind in (each for each in WORKLOADS if each.KIND.name == target.kind):
                scaled = cluster.seen.lookup(kind, record.namespace, by_name, target.name)
                found |= {key_of(each): change for each in scaled if not each.deleting}
    return found


def _workloads(namespace: str | None, cluster: Cluster) -> Iterator[Workload]:
    for kind in WORKLOADS:
        yield from (each for each in cluster.all(kind, namespace) if not each.deleting)


def _by_required_object(workload: Workload) -> Iterator[tuple[type[Record], str]]:
    return ((each.kind, each.name) for each in required_objects_of(workload.template.spec))


def _directly_on(record: Record, change: Change, cluster: Cluster) -> Iterator[Record | _All]:
    namespace = record.namespace
    if isinstance(record, Workload | Pod):
        for holder in (Service, PodDisruptionBudget, NetworkPolicy):
            yield from selecting(holder, record.selectable_labels, namespace, cluster)
        yield from cluster.lookup(HorizontalPodAutoscaler, namespace, by_target, (record.KIND.name, record.name))
    elif isinstance(record, Service) and change.touches("spec"):
        yield from entrances_to(record, cluster)
        # Only a port that goes can break a client, so only then are other namespaces searched.
        loses_ports = record is change.old and not _ports(record) <= _ports(change.new)
        yield from cluster.remembered(_clients, namespace).get((namespace, record.name), ())
        yield from cluster.remembered(_clients, None).get((namespace, record.name), ()) if loses_ports else ()
    elif isinstance(record, _USED_BY_PODS) and (namespace or change.action is Action.DELETE):
        for kind in WORKLOADS:
            yield from cluster.lookup(kind, namespace or None, _by_required_object, (type(record), record.name))
    elif isinstance(record, HorizontalPodAutoscaler):
        yield from cluster.lookup(HorizontalPodAutoscaler, namespace, by_target, by_target(record)[0])
        yield _All(PodDisruptionBudget, namespace)


def _loosely_on(change: Change, cluster: Cluster) -> Iterator[Record | _All]:
    """Yield the objects that are too few to be worth telling apart."""
    record = change.record
    if isinstance(record, Workload) and change.touches(f"{record.TEMPLATE_PATH}.metadata"):
        yield _All(NetworkPolicy, record.namespace)
        for holder in (Deployment, StatefulSet, DaemonSet):
            yield from selecting(holder, record.selectable_labels, record.namespace, cluster)
    far = not record.namespace or isinstance(record, Gateway | ReferenceGrant)
    if change.action is Action.DELETE or not far or (change.action is Action.UPDATE and record.namespace):
        for kind in _USERS.get(type(record), ()):
            yield _All(kind, None if far else record.namespace)


def _ports(service: Record | None) -> set[int]:
    return {each.port for each in service.spec.ports} if isinstance(service, Service) else set()


def _clients(cluster: Cluster, namespace: str | None) -> dict[tuple[str, str], list[Workload]]:
    """Return the workloads of a namespace, or of all, by the Services that they name. A Service need not exist."""
    found: dict[tuple[str, str], list[Workload]] = {}
    # To follow the ConfigMaps of the whole cluster would be to fetch them all.
    known = cluster if namespace else Cluster(cluster.store).seen
    for workload in _workloads(namespace, cluster):
        for target in addresses_of(workload.template.spec, workload.namespace, known):
            for place in service_names(target.host, workload.namespace):
                found.setdefault(place, []).append(workload)
    return found
