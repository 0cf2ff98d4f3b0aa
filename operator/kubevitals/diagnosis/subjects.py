"""Decides which objects are checked. An object that no check would look at costs neither time nor memory."""

from collections.abc import Iterator

from kubevitals.cluster.owners import (
    MEMBERS,
    UNSEEN,
    SubjectKey,
    WorkloadPods,
    dependents_of,
    key_of,
    pods_of,
    subject_of,
)
from kubevitals.cluster.reader import Cluster, NotCovered
from kubevitals.cluster.tables import State
from kubevitals.diagnosis.runner import Run, Runner
from kubevitals.kinds.base import Record
from kubevitals.kinds.custom import Custom
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.workloads import Workload

_ALWAYS_CHECKED = (Pod, Workload)
_MAY_HAVE_PODS = (Pod, Workload, Custom)
_OUT_OF_SIGHT = (State.SYNCING, State.STALE, State.FORBIDDEN)
_BATCH = 1000


class Subjects:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._cluster = runner.cluster
        self._unrecorded = Cluster(runner.cluster.store)
        """Resolves owners without recording the reads, so that doing so fetches nothing."""
        self._arrivals: list[Record] = []
        self._orphans: list[Record] = []
        """Records whose owner has changed, so that they may belong to another subject now."""
        self._stand_ins: dict[SubjectKey, Record] = {}
        """For controllers whose kind is not covered."""

    @property
    def waiting(self) -> bool:
        return bool(self._arrivals or self._orphans)

    def look_at_all(self) -> None:
        self._arrivals = [record for table in self._cluster.store.tables.values() for record in table]

    def record_changed(self, old: Record | None, new: Record | None) -> None:
        if old is not None and (new is None or new.metadata.uid != old.metadata.uid):
            self._orphans += dependents_of(old, self._unrecorded.last_known)
        elif isinstance(new, MEMBERS) and old is not None and new.metadata.controller == old.metadata.controller:
            return
        if new is not None:
            self._arrivals.append(new)

    def take_some(self) -> Iterator[SubjectKey]:
        """Yield the subjects of a batch of the records that have arrived."""
        while self._orphans:
            yield self._key_of(subject_of(self._orphans.pop(), self._unrecorded))
        batch = self._arrivals[-_BATCH:]
        del self._arrivals[-_BATCH:]
        handled = None
        reread = self._runner.policy.reread
        for record in batch:
            if isinstance(record, _ALWAYS_CHECKED):
                controller = record.metadata.controller
                if controller is None or controller is not handled:
                    subject = subject_of(record, self._unrecorded)
                    handled = None if subject is record else controller
                    yield self._key_of(subject)
            elif record.KIND.diagnosed and (self._runner.concerns(reread(record)) or _may_pass_pods_up(record)):
                yield key_of(record)

    def out_of_sight(self, key: SubjectKey) -> bool:
        """Whether the subject's own kind is not current, so that nothing may be raised or cleared for it."""
        kind, namespace, _ = key
        if self._cluster.store.table(kind).complete:
            return False
        state = self._cluster.state(kind, namespace)
        if self._cluster.last_known.get(*key) is not None:
            return not self._cluster.is_current(*key)
        return state in _OUT_OF_SIGHT and key not in self._stand_ins

    def run_checks(self, key: SubjectKey, *, in_any_case: bool, again: bool) -> Run | None:
        """Return None if the object is gone, is no subject or, unless `in_any_case`, has nothing to look at."""
        record = self._record(key)
        run = None if record is None else self._run_checks(self._runner.policy.reread(record), in_any_case, again)
        if run is None:
            self._stand_ins.pop(key, None)
        return run

    def _key_of(self, subject: Record) -> SubjectKey:
        key = key_of(subject)
        if subject.unreadable == UNSEEN:
            self._stand_ins[key] = subject
        return key

    def _record(self, key: SubjectKey) -> Record | None:
        record = self._cluster.last_known.get(*key)
        if not (self._cluster.store.table(key[0]).complete or self._cluster.is_current(*key)):
            return self._stand_ins.get(key)
        if (stand_in := self._stand_ins.pop(key, None)) is not None:
            self._orphans += dependents_of(stand_in, self._cluster.last_known)
        return record

    def _run_checks(self, record: Record, in_any_case: bool, again: bool) -> Run | None:
        cluster, runner = self._cluster, self._runner
        if subject_of(record, cluster) is not record:
            self._orphans.append(record)
            return None
        if _may_pass_pods_up(record):
            self._arrivals += [each for each in dependents_of(record, cluster.last_known) if isinstance(each, MEMBERS)]
        try:
            pods = self._pods_of(record)
        except NotCovered:
            return runner.run(record, None, pods_covered=False)
        if pods is None and record.unreadable == UNSEEN:
            return None
        if pods or in_any_case or runner.concerns(record) or _may_pass_pods_up(record):
            covered = pods is None or cluster.store.table(Pod).complete or not self._pods_hidden(record)
            return runner.run(record, pods, pods_covered=covered, again=again)
        return None

    def _pods_hidden(self, record: Record) -> bool:
        return self._cluster.state(Pod, record.namespace) in _OUT_OF_SIGHT

    def _pods_of(self, record: Record) -> WorkloadPods | None:
        if not isinstance(record, _MAY_HAVE_PODS):
            return None
        pods = pods_of(record, self._cluster)
        has_members = pods.pods or pods.finished or pods.leaving or pods.controllers
        return pods if has_members or not (isinstance(record, Custom) or record.unreadable == UNSEEN) else None


def _may_pass_pods_up(record: Record) -> bool:
    """Whether it is a custom resource that another one controls, so that its pods belong to the top-most."""
    return isinstance(record, Custom) and record.metadata.controller is not None
