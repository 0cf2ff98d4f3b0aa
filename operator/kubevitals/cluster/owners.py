"""Follows owner references: up from a pod to the subject that reports on it, and down again to its pods."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import cast

from kubevitals.cluster.indices import name_order
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.base import ObjectMeta, Record
from kubevitals.kinds.batch import CronJob, Job
from kubevitals.kinds.custom import Custom
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.podspec import PodSpec
from kubevitals.kinds.registry import presumed_type
from kubevitals.kinds.workloads import Deployment, ReplicaSet, Workload

SubjectKey = tuple[type[Record], str, str]
"""The record type, namespace and name."""

UNSEEN = "its kind is not covered"
"""The value of `unreadable` in a stand-in: a record made from an owner reference, for an owner that cannot be read."""

MEMBERS = (Pod, ReplicaSet, Job)
"""The kinds that can roll up into another subject."""

_LONGEST_CHAIN = 8
"""Owner references can form a cycle, or a chain of any length, so only this many are followed."""
_is_kind = re.compile(r"[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?").fullmatch
"""The API server takes any text for an owner's kind."""


def key_of(record: Record) -> SubjectKey:
    return type(record), record.metadata.namespace, record.metadata.name


@cache
def _may_roll_into(member: type[Record], kind: type[Record]) -> bool:
    if issubclass(member, Pod):
        return issubclass(kind, Workload | Custom) and kind not in (Deployment, CronJob)
    if issubclass(member, ReplicaSet):
        return issubclass(kind, Deployment | Custom)
    if issubclass(member, Job):
        return kind is CronJob
    return issubclass(member, Custom) and issubclass(kind, Custom)


def _parent(record: Record, cluster: Cluster) -> Record | None:
    reference = record.metadata.controller
    if reference is None or not _is_kind(reference.kind):
        return None
    named = reference.api_version, reference.kind
    kind = cluster.type_named(*named) or presumed_type(*named)
    if not (kind.KIND.namespaced and _may_roll_into(type(record), kind)):
        return None
    owner = cluster.last_known.owner(record.namespace, reference)
    if owner is None and not isinstance(record, Custom) and not cluster.covers(kind, record.namespace):
        meta = ObjectMeta(reference.name, record.namespace, reference.uid, created=record.metadata.created)
        return kind(metadata=meta, unreadable=UNSEEN)
    return owner


def subject_of(record: Record, cluster: Cluster) -> Record:
    """Return the top-most controller of a pod, a ReplicaSet or a CronJob's Job. Any other object is its own subject.

    The climb ends at a built-in workload, which has a report of its own even if a custom resource made it. Where a
    controller's kind is not covered, a stand-in takes its place, so that its pods are still one subject.
    """
    if isinstance(record, MEMBERS):
        for _ in range(_LONGEST_CHAIN):
            parent = _parent(record, cluster)
            if parent is None:
                break
            record = parent
    elif record.unreadable == UNSEEN:
        # A stand-in that was made before its kind was discovered hands over to one of the discovered type.
        kind = cluster.type_named(record.KIND.api_version, record.KIND.name)
        if kind is not None and kind is not type(record):
            return kind(metadata=record.metadata, unreadable=UNSEEN)
    return record


def dependents_of(owner: Record, cluster: Cluster) -> Sequence[Record]:
    """Return the objects that roll up directly into `owner`. Any pods come first."""
    seen = cluster.seen
    if isinstance(owner, Deployment):
        return seen.owned(ReplicaSet, owner)
    if isinstance(owner, CronJob):
        return seen.owned(Job, owner)
    if isinstance(owner, Workload):
        return seen.owned(Pod, owner)
    if isinstance(owner, Custom) and owner.namespace:
        customs = [each for each in seen.owned_customs(owner) if each.namespace == owner.namespace]
        return [*seen.owned(Pod, owner), *seen.owned(ReplicaSet, owner), *customs]
    return ()


@dataclass(slots=True)
class WorkloadPods:
    """A subject with the pods that roll up into it: a workload, a custom resource with pods, or a pod by itself."""

    subject: Record
    controllers: list[Workload] = field(default_factory=list)
    """The ReplicaSets or Jobs between the subject and its pods."""
    pods: list[Pod] = field(default_factory=list)
    """The pods that have not finished and are not being deleted."""
    unready: list[Pod] = field(default_factory=list)
    """Those of `pods` that are not ready."""
    troubled: list[Pod] = field(default_factory=list)
    """Those of `pods` that are not ready, or have restarted at some time."""
    finished: list[Pod] = field(default_factory=list)
    leaving: list[Record] = field(default_factory=list)
    """Pods and controllers that are being deleted."""

    @property
    def spec(self) -> PodSpec | None:
        """The spec that the subject's author wrote: a template's, or a lone pod's own."""
        if isinstance(self.subject, Workload) and not self.subject.unreadable:
            return self.subject.template.spec
        return self.subject.spec if isinstance(self.subject, Pod) else None

    @property
    def ready(self) -> int:
        return len(self.pods) - len(self.unready)

    def path(self, below_spec: str) -> str:
        """Return the path in the subject of a field of the pod spec, or "" if the subject has no known template."""
        if isinstance(self.subject, Workload):
            return f"{self.subject.TEMPLATE_PATH}.spec.{below_spec}"
        return f"spec.{below_spec}" if isinstance(self.subject, Pod) else ""

    def _add_dependents(self, owner: Record, cluster: Cluster, depth: int) -> None:
        members = dependents_of(owner, cluster)
        if members and isinstance(members[-1], Pod):
            self._add_pods(cast("Sequence[Pod]", members), cluster.seen.unwell_pods(owner))
        else:
            for member in members:
                self._add(member, cluster, depth)

    def _add_pods(self, pods: Sequence[Pod], unwell: Sequence[Pod]) -> None:
        """Add pods. Nearly all are well, and there can be thousands, so only the others are looked at."""
        left_out = set()
        for pod in unwell:
            if pod.deleting:
                self.leaving.append(pod)
            elif pod.finished and not pod.ready:
                self.finished.append(pod)
            elif not pod.unreadable:
                self.troubled.append(pod)
                self.unready += [] if pod.ready else [pod]
                continue
            left_out.add(id(pod))
        self.pods += [pod for pod in pods if id(pod) not in left_out] if left_out else pods

    def _add(self, member: Record, cluster: Cluster, depth: int) -> None:
        if isinstance(member, Pod):
            self._add_pods([member], [] if member.well else [member])
            return
        if member.deleting and not isinstance(member, Custom):
            self.leaving.append(member)
        elif isinstance(member, Workload):
            self.controllers.append(member)
        if depth < _LONGEST_CHAIN:
            self._add_dependents(member, cluster, depth + 1)


def pods_of(subject: Record, cluster: Cluster) -> WorkloadPods:
    """Return the known pods of a subject. Only a check that claims pods are absent needs `cluster.covers(Pod, …)`."""
    workload_pods = WorkloadPods(subject)
    if isinstance(subject, Pod):
        workload_pods._add(subject, cluster, 0)
    elif not (isinstance(subject, Custom) and _parent(subject, cluster)):
        workload_pods._add_dependents(subject, cluster, 1)
    if len(workload_pods.controllers) > 1:
        workload_pods.unready.sort(key=name_order)
        workload_pods.troubled.sort(key=name_order)
    return workload_pods
