"""Decides for `wait` whether objects' current generations have arrived, have failed, or are still on their way."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from msgspec.structs import force_setattr

from kubevitals.checks.api import LONG, SHORT_OF_PODS, latest
from kubevitals.checks.common.selection import services_selecting
from kubevitals.checks.storage._users import pods_using
from kubevitals.cluster.indices import by_name
from kubevitals.cluster.owners import SubjectKey, key_of, pods_of, subject_of
from kubevitals.cluster.reader import Cluster, NotCovered
from kubevitals.diagnosis.answers import diagnose_subjects, record_or_stand_in
from kubevitals.diagnosis.base_health import base_health_of
from kubevitals.diagnosis.effective_policy import namespace_of
from kubevitals.diagnosis.probation import Probation, probation_of
from kubevitals.diagnosis.result import Diagnosis, SubjectDiagnosis
from kubevitals.diagnosis.root_causes import Chain
from kubevitals.diagnosis.serving import serving_state_of
from kubevitals.kinds.base import Record
from kubevitals.kinds.batch import Job
from kubevitals.kinds.conventions import Verdict
from kubevitals.kinds.custom import Custom
from kubevitals.kinds.namespaces import Namespace
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.services import Service
from kubevitals.kinds.storage import PersistentVolumeClaim
from kubevitals.kinds.workloads import (
    REVISION_ANNOTATION,
    DaemonSet,
    Deployment,
    ReplicaSet,
    Replicated,
    StatefulSet,
    revision_of,
)
from kubevitals.model.errors import UserError
from kubevitals.model.report import Health

_FOR_A_FIRST_STATUS = timedelta(seconds=10)
"""Many custom kinds never get a status. A controller that writes one has mostly done so by then."""
_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


@dataclass(frozen=True)
class Progress:
    """How far the rollout of one object has come."""

    record: Record
    health: Health
    summary: str
    failures: Sequence[Chain]
    """Silenced faults are among them. Those of pods that are being replaced are not, nor are they in `suspected`."""
    suspected: Sequence[Chain]
    arrived: bool
    probation: Probation | None = None


@dataclass(frozen=True)
class ReleaseProgress:
    """How far all the objects that are waited for have come."""

    targets: Sequence[Record]
    """The objects that were named."""
    members: Sequence[Progress]
    """Those, what is in those that are Namespaces, the objects of a release, and faulty Services in front of any."""
    diagnosis: Diagnosis

    @property
    def arrived(self) -> bool:
        return all(each.arrived for each in self.members)

    @property
    def failures(self) -> list[Chain]:
        return [chain for each in self.members for chain in each.failures]


def progress_of(
    keys: Sequence[SubjectKey],
    fresh: Callable[[], Cluster],
    now: datetime,
    *,
    implied: Sequence[SubjectKey] = (),
    reveal: bool = False,
) -> ReleaseProgress:
    """Diagnose the awaited objects, and return how far they have come.

    `fresh` gives a view of a store that may be changed. The checks run twice at most. `implied` are the objects of a
    release, which were not named one by one. They need not tell their health.
    """
    cluster = fresh()
    targets = [_by_itself(_existing(key, cluster), cluster) for key in keys]
    namespaces = {each.name for each in targets if isinstance(each, Namespace)}
    records = {key_of(each): each for each in (*targets, *(r for name in namespaces for r in _awaited(name, cluster)))}
    records |= {key: _existing(key, cluster) for key in implied if not _has_ended(key, cluster)}
    with cluster.store.tracker.remembering():
        fronts = {key_of(service): service for each in records.values() for service in _services_of(each, cluster)}
    whole = diagnose_subjects([*records, *fronts], cluster, now, reveal=reveal)
    for key, service in fronts.items():
        if key in whole.subjects and _misses_its_pods(whole.subjects[key]):
            records.setdefault(key, service)
    for key, subject in whole.subjects.items():
        if namespace_of(key) in namespaces and _is_troubled(subject):
            records.setdefault(key, record_or_stand_in(key, cluster))
    subjects = {key: whole.subjects.get(key, SubjectDiagnosis()) for key in records}
    troubled = [key for key in records if _is_troubled(subjects[key])]
    incoming = whole
    if outgoing := [old for key in troubled if not records[key].lags for old in _outgoing(records[key], cluster)]:
        without = fresh()
        for old in outgoing:
            without.store.remove(*key_of(old))
        for key in keys:
            _by_itself(_existing(key, without), without)
        incoming = diagnose_subjects(troubled, without, now, reveal=reveal)
    members = [
        _progress(record, subjects[key], incoming.subjects.get(key, SubjectDiagnosis()), cluster, now)
        for key, record in records.items()
    ]
    lenient = set(implied)
    members = [_as_member(each, cluster, now) if key_of(each.record) in lenient else each for each in members]
    return ReleaseProgress(targets, _without_symptoms_of_excused(members, subjects), whole)


def _existing(key: SubjectKey, cluster: Cluster) -> Record:
    """Return the record, or raise if the object was deleted.

    One that cannot be read gets a stand-in: whoever may read what is in a namespace need not have the right to read the
    Namespace itself.
    """
    kind, namespace, name = key
    if (record := cluster.last_known.get(*key)) is None and cluster.covers(kind, namespace):
        raise UserError(f"{kind.KIND.name} {name} was deleted.")
    return record_or_stand_in(key, cluster) if record is None else record


def _has_ended(key: SubjectKey, cluster: Cluster) -> bool:
    """Whether it is a Job or a pod that is gone, as it may be once it has finished."""
    return key[0] in (Job, Pod) and cluster.last_known.get(*key) is None


def _services_of(record: Record, cluster: Cluster) -> list[Service]:
    """Return the Services that select a workload's template, or that bear its name and so may be meant to."""
    if not isinstance(record, Replicated):
        return []
    named = cluster.last_known.lookup(Service, record.namespace, by_name, record.name)
    return [*named, *services_selecting(record.selectable_labels, record.namespace, cluster.last_known)]


def _misses_its_pods(service: SubjectDiagnosis) -> bool:
    """Whether a Service's own spec is at fault, as opposed to its waiting for pods or for an address."""
    return any(len(chain) == 1 and chain[0].check.manifests for chain in (*_faults(service), *service.suspected))


def _as_member(progress: Progress, cluster: Cluster, now: datetime) -> Progress:
    """Let an object of a release pass if it has no fault and nothing to wait for, though it reports no health."""
    record = progress.record
    if progress.arrived or progress.failures or progress.suspected or record.lags or record.deleting:
        return progress
    if isinstance(record, PersistentVolumeClaim):
        return replace(progress, arrived=not pods_using(record, cluster.last_known))
    if isinstance(record, Custom) and progress.health is Health.UNKNOWN:
        return replace(progress, arrived=now - (record.last_written or now) >= _FOR_A_FIRST_STATUS)
    if isinstance(record, Service):
        # Monitoring charts put Services there for the control plane, whose pods a managed cluster does not show.
        return replace(progress, arrived=not record.selects or record.namespace == "kube-system")
    return progress


def _awaited(namespace: str, cluster: Cluster) -> Iterator[Record]:
    """Yield what has to arrive in a namespace. Its other objects only have to be free of faults."""
    for kind in cluster.kinds():
        if kind.KIND.namespaced and issubclass(kind, Replicated | Job | Pod | Custom):
            for each in cluster.last_known.all(kind, namespace):
                if not each.deleting and _is_awaited(each) and subject_of(each, cluster) is each:
                    yield each


def _is_awaited(record: Record) -> bool:
    if isinstance(record, Custom):
        return record.lags or record.health.verdict in (Verdict.PROGRESSING, Verdict.FAILING)
    return not (isinstance(record, Job) and record.at_rest) and not (isinstance(record, Pod) and record.finished)


def _faults(subject: SubjectDiagnosis) -> list[Chain]:
    return subject.faults + subject.silenced


def _is_troubled(subject: SubjectDiagnosis) -> bool:
    return bool(subject.suspected or _faults(subject))


def _progress(
    record: Record, subject: SubjectDiagnosis, incoming: SubjectDiagnosis, cluster: Cluster, now: datetime
) -> Progress:
    """Return how far one object has come.

    `incoming` is the subject's diagnosis without the pods that are being replaced.
    """
    try:
        pods = pods_of(record, cluster).pods
    except NotCovered:
        pods = []
    remaining = {chain[-1].check for chain in _faults(incoming)}
    failures = [chain for chain in _faults(subject) if chain[-1].check in remaining or chain[-1].check.about_old_pods]
    suspected = list(incoming.suspected)
    if record.lags:
        failures, suspected = [chain for chain in _faults(subject) if chain[0].check.about_lag], []
    attempt = latest([record.last_written, *(pod.metadata.created for pod in pods)])
    if attempt and now - attempt < LONG:
        failures = [chain for chain in failures if not _predates(chain, attempt)]
    unsettled = len(failures) < len(_faults(subject))
    if all(pod.ready for pod in pods) and any(pod.restarted for pod in pods):
        # The checks call a restart loop over only after minutes. Here the probation decides.
        failures = [chain for chain in failures if not _is_restart_loop(chain, record)]
        suspected = [chain for chain in suspected if not _is_restart_loop(chain, record)]
    state = serving_state_of(record, cluster) or base_health_of(record, leaving=record.deleting)
    well = state.health in (Health.HEALTHY, Health.IDLE) and not (unsettled or failures or suspected)
    checked = subject.report is None or subject.report.status.health is not Health.UNKNOWN
    arrived = well and checked and not _unfinished(record) and not (isinstance(record, Replicated) and _any_down(pods))
    return Progress(record, state.health, state.summary, failures, suspected, arrived, probation_of(pods))


def _any_down(pods: Sequence[Pod]) -> bool:
    """Whether a container of any pod is not running. A workload's counts show that only a moment later."""
    return any(not status.state.running for pod in pods for status in pod.status.container_statuses)


def _predates(chain: Chain, attempt: datetime) -> bool:
    """Whether the fault only says that the workload is down or stalled, as it was before the present attempt."""
    root = chain[-1]
    return root.check.headline == SHORT_OF_PODS or (root.check.headline > 0 and (root.since or attempt) <= attempt)


def _is_restart_loop(chain: Chain, record: Record) -> bool:
    root = chain[-1]
    return root.found.subject == key_of(record) and root.check.stops_pods and bool(root.check.keep_firing_for)


def _without_symptoms_of_excused(
    members: list[Progress], subjects: dict[SubjectKey, SubjectDiagnosis]
) -> list[Progress]:
    """Drop the failures whose root cause does not count against its own subject.

    So a Service does not fail on account of a fault for which its Deployment does not.
    """
    counted = {chain[-1].identity for each in members for chain in each.failures if len(chain) == 1}
    excused = {chain[-1].identity for each in subjects.values() for chain in _faults(each) if len(chain) == 1} - counted
    return [
        replace(each, failures=[chain for chain in each.failures if chain[-1].identity not in excused])
        for each in members
    ]


def _by_itself(record: Record, cluster: Cluster) -> Record:
    """Remove the owners of an awaited pod, Job or ReplicaSet, so that it is judged without its controller."""
    if isinstance(record, Pod | Job | ReplicaSet) and record.metadata.controller:
        record, meta = copy.copy(record), copy.copy(record.metadata)
        force_setattr(meta, "controller", None)
        force_setattr(meta, "owners", ())
        force_setattr(record, "metadata", meta)
        cluster.store.put(record)
    return record


def _unfinished(record: Record) -> bool:
    if isinstance(record, Job):
        return record.outcome is None or record.outcome.type != "Complete"
    if record.lags or not isinstance(record, Replicated):
        return record.lags
    status = record.status
    return record.rolling or status.updated_replicas < record.to_update or status.replicas > record.desired


def _outgoing(record: Record, cluster: Cluster) -> list[Record]:
    """Return the pods that the current generation is replacing, and old ReplicaSets that fail to make more."""
    try:
        workload_pods = pods_of(record, cluster)
    except NotCovered:
        return []
    if isinstance(record, Deployment) and not record.spec.paused:
        revision = record.metadata.annotations.get(REVISION_ANNOTATION)
        old = [
            each for each in workload_pods.controllers if each.metadata.annotations.get(REVISION_ANNOTATION) != revision
        ]
        refused = [each for each in old if isinstance(each, ReplicaSet) and each.status.condition("ReplicaFailure")]
        return [*refused, *(pod for each in old for pod in cluster.last_known.owned(Pod, each))]
    if isinstance(record, StatefulSet) and record.spec.update_strategy.type != "OnDelete":
        first, kept = record.spec.ordinals.start, record.spec.update_strategy.rolling_update.partition
        staying = {f"{record.name}-{first + place}" for place in range(min(kept, record.desired))}
        return [
            p for p in workload_pods.pods if revision_of(p) != record.status.update_revision and p.name not in staying
        ]
    if isinstance(record, DaemonSet) and record.spec.update_strategy.type != "OnDelete" and record.rolling:
        generation = record.metadata.annotations.get(_TEMPLATE_GENERATION)
        return [pod for pod in workload_pods.pods if pod.metadata.labels.get("pod-template-generation") != generation]
    return []
