"""Schedules the diagnosis, so that a change redoes only what it affects.

There are four tracked computations, and the queue of each is emptied before the next is begun:

1. A subject's *assessment* runs its checks and moves its findings on.
2. Its *membership* says which of its root causes name a shared cause.
3. A shared cause's *incidents* follow from its members.
4. A subject's *report* reads the assessments of its suspects, so a root cause reaches the reports of its symptoms
   without their checks running again.

A *round* of that ends when every queue is empty. So that no namespace can hold up the others, one that has used up its
time in a round is *put off*: the rest of its work, its reports included, waits for the next round. To the others it is
then as if its changes had yet to arrive, except that whatever they read of it is brought up to date first.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import cast

from msgspec.structs import replace

from kubevitals.cluster.owners import SubjectKey
from kubevitals.cluster.reader import Cluster
from kubevitals.cluster.tracking import Queue
from kubevitals.diagnosis.assessment import Assessment, assessment_of
from kubevitals.diagnosis.effective_policy import effective_policy_of, namespace_of
from kubevitals.diagnosis.incidents import Incidents, Members
from kubevitals.diagnosis.reporting import Reporter
from kubevitals.diagnosis.restoring import Stored, restored
from kubevitals.diagnosis.result import Diagnosis, SubjectDiagnosis
from kubevitals.diagnosis.runner import AdviceLevel, Runner
from kubevitals.diagnosis.subjects import Subjects
from kubevitals.kinds.base import Record
from kubevitals.kinds.policies import HealthPolicy
from kubevitals.model.home import DEFAULT_HOME

Listener = Callable[[SubjectDiagnosis, SubjectDiagnosis], None]
"""Told of each change to a subject's diagnosis: the old one, and the new."""

_NOTHING = SubjectDiagnosis()
_SECONDS_FOR_A_NAMESPACE = 0.25
"""In one round."""


class Engine:
    def __init__(
        self,
        cluster: Cluster,
        *,
        home: str = DEFAULT_HOME,
        advice: AdviceLevel = AdviceLevel.NONE,
        reveal: bool = False,
        only: Callable[[SubjectKey], bool] | None = None,
    ) -> None:
        """Set up the queues. With `only`, other subjects are checked just if they are pinned or suspected."""
        self.cluster = cluster
        self.store = cluster.store
        self.runner = Runner(cluster, advice=advice, reveal=reveal)
        self.watching = False
        """Whether a state that appears has just begun, as opposed to being found at start-up."""
        self.listeners: list[Listener] = []
        self.behind: frozenset[str] = frozenset()
        """The namespaces that the last round left work in."""
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._put_off: set[str] = set()
        self._tracker = self.store.tracker
        self._only = only
        self._subjects = Subjects(self.runner)
        self._incidents = Incidents(self._tracker)
        self._reporter = Reporter(
            cluster, self._assessment_of, self._incidents, home, advice=advice is AdviceLevel.FULL
        )
        self._results: dict[SubjectKey, SubjectDiagnosis] = {}
        self._restored: dict[SubjectKey, Assessment] = {}
        self._pinned: set[SubjectKey] = set()
        self._policies_changed = True
        self._to_assess = Queue()
        self._to_join = Queue()
        self._to_group = Queue()
        self._to_report = Queue()
        self._queues = self._tracker.queue, self._to_assess, self._to_join, self._to_group, self._to_report
        self._begun = False

    @property
    def settled(self) -> bool:
        return not (self._policies_changed or self._subjects.waiting or any(self._queues))

    def settle(self, now: datetime, seconds: float | None = None) -> bool:
        """Bring the reports up to date, or work at it for at most about `seconds`. Return whether a round has ended.

        Namespaces are put off only with `seconds`, and never in the first diagnosis, which has to be complete.
        """
        if not self._begun:
            self._begun = True
            self._subjects.look_at_all()
            self.store.listeners.append(self._record_changed)
        self._tracker.advance(now)
        self._tracker.verified = set() if self._put_off else None
        if self._policies_changed:
            self._follow_policies()
        deadline = None if seconds is None else time.monotonic() + seconds
        in_turns = self.watching and deadline is not None
        while deadline is None or time.monotonic() < deadline:
            if self._subjects.waiting:
                for key in filter(self._only, self._subjects.take_some()):
                    self._keep(self._assess, key, self._to_assess)
            elif not self._run_next(in_turns=in_turns):
                self._end_round()
                return True
        return False

    def pin(self, key: SubjectKey) -> None:
        """Check a subject, and give it a report even while it is well."""
        self._pinned.add(key)
        self._keep(self._assess, key, self._to_assess)
        self._keep(self._report, key, self._to_report)

    def resume(self, reports: Iterable[Stored]) -> None:
        """Take up the findings of an earlier process. Call this before the first `settle`."""
        for key, assessment, shown in restored(reports, self.store):
            self._restored[key], self._results[key] = assessment, SubjectDiagnosis(shown=shown)
            self._incidents.resumed |= {(key, each.check.name): each for each in assessment.findings if each.firing}
            self._keep(self._assess, key, self._to_assess)
            self._keep(self._report, key, self._to_report)

    def diagnosis(self) -> Diagnosis:
        records = (record for table in self.store.tables.values() for record in table)
        return Diagnosis(
            self._tracker.now,
            dict(self._results),
            tuple(self.store.gaps()),
            self.runner.policy.problems,
            {record.reference: record.unreadable for record in records if record.unreadable},
            tuple(self.runner.errors),
        )

    def _keep(self, function: Callable[[SubjectKey], object], key: SubjectKey, queue: Queue) -> None:
        self._tracker.keep(function, key, queue, key[1])

    def _run_next(self, *, in_turns: bool) -> bool:
        """Run the first computation that is not put off. Return False if there is none."""
        for queue in self._queues:
            if queue and (taken := queue.take(but=self._put_off)):
                break
        else:
            return False
        namespace, cell = taken
        if cell.dirty:
            began = time.monotonic()
            self._tracker.refresh(cell)
            self._spent[namespace] += time.monotonic() - began
            if in_turns and self._spent[namespace] > _SECONDS_FOR_A_NAMESPACE:
                self._put_off.add(namespace)
                self._tracker.verified = set()
        return True

    def _end_round(self) -> None:
        self.behind = frozenset(namespace for queue in self._queues for namespace in queue)
        self._spent.clear()
        self._put_off.clear()
        self._incidents.resumed.clear()

    def _follow_policies(self) -> None:
        self._policies_changed = False
        policy = effective_policy_of(self.cluster.last_known.all(HealthPolicy))
        if policy != self.runner.policy:
            self._tracker.invalidate_all(self._assess)
            self._subjects.look_at_all()
        self.runner.follow(policy)
        self._reporter.disabled = policy.disabled

    def _record_changed(self, old: Record | None, new: Record | None) -> None:
        self._policies_changed |= isinstance(new or old, HealthPolicy)
        self._subjects.record_changed(old, new)

    def _assessment_of(self, key: SubjectKey) -> Assessment | None:
        return cast("Assessment | None", self._tracker.value(self._assess, key))

    def _assess(self, key: SubjectKey) -> Assessment | None:
        previous = self._restored.pop(key, None) or cast("Assessment | None", self._tracker.previous())
        if self._subjects.out_of_sight(key):
            return previous and previous.unseen_at(self.cluster.now)
        pinned = key in self._pinned
        in_any_case = pinned or bool(previous and previous.findings)
        run = self._subjects.run_checks(key, in_any_case=in_any_case, again=self.watching)
        if run is None:
            if not pinned:
                self._tracker.release()
            return None
        roots = self._reporter.roots_among(self._results.get(key, _NOTHING))
        assessment = assessment_of(run, self.runner, previous, roots, watching=self.watching)
        if assessment.always_reported or assessment.findings or assessment.advice:
            self._keep(self._report, key, self._to_report)
        if any(each.found.shared for each in assessment.findings):
            self._keep(self._join, key, self._to_join)
        return assessment

    def _join(self, key: SubjectKey) -> Members:
        assessment = self._assessment_of(key)
        members = self._reporter.members_among(assessment)
        for shared in self._incidents.join(key, self._tracker.previous() or (), members):
            self._keep(self._incidents.open_on, shared, self._to_group)
            self._keep(self._report, shared, self._to_report)
            self._tracker.invalidate(self._report, shared)
        if not (assessment and any(each.found.shared for each in assessment.findings)):
            self._tracker.release()
        return members

    def _report(self, key: SubjectKey) -> None:
        assessment, pinned = self._assessment_of(key), key in self._pinned
        old = self._results.get(key, _NOTHING)
        new = self._reporter.diagnose(key, assessment, old, pinned=pinned)
        for chain in new.chains if self._put_off else ():
            # Whether its root is part of an incident is not known until the root's namespace has caught up.
            if chain[-1].found.shared and (namespace := chain[-1].found.subject[1]) in self._put_off:
                self._tracker.repeat_after(namespace)
                return
        # One object serves the engine and the outputs for as long as the report stays the same.
        new = replace(new, report=old.report) if new.report == old.report else new
        if new == _NOTHING:
            self._results.pop(key, None)
            if not (pinned or key in self._incidents or (assessment and assessment.findings)):
                self._tracker.release()
        else:
            self._results[key] = new
        if new != old:
            for listener in self.listeners:
                listener(old, new)


def diagnose(
    cluster: Cluster, now: datetime, namespace: str | None = None, *, advice: bool = False, reveal: bool = False
) -> Diagnosis:
    """Check everything once, or else what is in a namespace and whatever that suspects."""
    only = (lambda key: namespace_of(key) == namespace) if namespace else None
    engine = Engine(cluster, advice=AdviceLevel.FULL if advice else AdviceLevel.NONE, reveal=reveal, only=only)
    engine.settle(now)
    return engine.diagnosis()
