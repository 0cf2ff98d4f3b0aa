"""Runs the checks on one subject, and says what each found and which could not tell."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import compress
from typing import Any

from msgspec.structs import replace

from kubevitals.checks.api import (
    ADVICE,
    CONCLUSIVE,
    ONLY_AS_A_SYMPTOM,
    Check,
    Finding,
    Rule,
    SharedCause,
    later,
    latest,
)
from kubevitals.checks.catalogue import catalogue
from kubevitals.cluster.owners import UNSEEN, SubjectKey, WorkloadPods, key_of, pods_of, subject_of
from kubevitals.cluster.reader import Cluster, NotCovered
from kubevitals.diagnosis.attribution import changed_by
from kubevitals.diagnosis.changes.revisions import Revisions
from kubevitals.diagnosis.changes.what_changed import Explained, what_changed
from kubevitals.diagnosis.effective_policy import ActiveSilence, EffectivePolicy
from kubevitals.diagnosis.lifecycle import Found, Shared
from kubevitals.diagnosis.remedies import lasting_remedy
from kubevitals.kinds.base import Record
from kubevitals.kinds.batch import CronJob, Job
from kubevitals.kinds.namespaces import Namespace
from kubevitals.kinds.scaling import PodDisruptionBudget
from kubevitals.kinds.workloads import Replicated, Workload
from kubevitals.model.masking import shown
from kubevitals.model.report import Evidence, ReportedFinding, Severity

logger = logging.getLogger(__name__)

_LONGEST_REMEDY = 3000
_MOST_EVIDENCE = 8
_WHAT_CHANGED = "what-changed"
"""What its exceptions are counted under, beside those of the checks."""

RuleGroup = tuple[Callable[[Any], object] | None, list[Rule]]
"""A `when`, and the rules that share it."""
_Said = tuple[list[tuple[Check, Finding]], set[Check], list[Check]]
"""A run's `yielded`, `uncovered` and `failed`."""
_COUNT_READY_PODS = (Replicated, PodDisruptionBudget)


class AdviceLevel(Enum):
    NONE = auto()
    BRIEF = auto()
    """A few words, and only for the subjects that always have a report."""
    FULL = auto()


def always_reported(record: Record) -> bool:
    return isinstance(record, Workload) and record.ALWAYS_REPORTED and record.unreadable != UNSEEN


@dataclass(slots=True)
class Run:
    """One pass of the checks over one subject."""

    record: Record
    pods: WorkloadPods | None
    namespace: Namespace | None
    leaving: bool
    """The subject or its namespace is being deleted."""
    yielded: list[tuple[Check, Finding]] = field(default_factory=list)
    """What the checks said, before it is worded for a report."""
    found: list[Found] = field(default_factory=list)
    advice: list[ReportedFinding] = field(default_factory=list)
    """Advice that has no hold, and so needs no tracking."""
    uncovered: set[Check] = field(default_factory=set)
    failed: list[Check] = field(default_factory=list)


class Runner:
    def __init__(self, cluster: Cluster, *, advice: AdviceLevel, reveal: bool) -> None:
        self.cluster = cluster
        self.advice = advice
        self.errors: Counter[str] = Counter()
        """How often each check has raised an exception."""
        self.policy = EffectivePolicy()
        self._reveal = reveal
        self._checks = catalogue()
        self._groups: dict[tuple[type, bool, bool | None], list[RuleGroup]] = {}
        self._tracker = cluster.store.tracker

    def follow(self, policy: EffectivePolicy) -> None:
        self.policy = policy
        self._groups.clear()
        self._tracker.invalidate_all(self._said_ignoring_readiness)

    def concerns(self, record: Record) -> bool:
        """Whether any check has something to look at."""
        for when, _ in self._groups_for(type(record), self.advice is AdviceLevel.FULL):
            try:
                if when is None or when(record):
                    return True
            except Exception:
                return True
        return False

    def run(self, record: Record, pods: WorkloadPods | None, *, pods_covered: bool, again: bool = False) -> Run:
        """Run the checks. If the subject is checked `again`, it is worth remembering what readiness cannot change."""
        run = self._new_run(record, pods)
        if again and isinstance(record, _COUNT_READY_PODS) and pods_covered and not record.unreadable:
            said = self._tracker.value(self._said_ignoring_readiness, key_of(record), ignores_readiness=True)
            run.yielded, run.uncovered, run.failed = (each.copy() for each in said)
        else:
            self._apply_all(run, ignoring_readiness=True)
        self._apply_all(run, ignoring_readiness=False)
        if not pods_covered:
            groups = self._groups_for(WorkloadPods, self._is_advised(record))
            run.uncovered.update(rule.check for _, rules in groups for rule in rules)
        if run.yielded:
            self._take_all(run)
        return run

    def silence_of(self, check: Check, run: Run, about: Record | None = None) -> ActiveSilence | None:
        own = about if about is not None and about.namespace == run.record.namespace else None
        return self.policy.silence_of(check.name, run.record, (run.record, own, run.namespace), self.cluster)

    def _new_run(self, record: Record, pods: WorkloadPods | None) -> Run:
        name = record.metadata.namespace
        namespace = self.cluster.last_known.get(Namespace, "", name) if name else None
        return Run(record, pods, namespace, record.deleting or (namespace is not None and namespace.deleting))

    def _said_ignoring_readiness(self, key: SubjectKey) -> _Said:
        if (record := self.cluster.last_known.get(*key)) is None:
            return [], set(), []
        run = self._new_run(record, pods_of(record, self.cluster) if isinstance(record, Workload) else None)
        self._apply_all(run, ignoring_readiness=True)
        return run.yielded, run.uncovered, run.failed

    def _is_advised(self, record: Record) -> bool:
        return self.advice is AdviceLevel.FULL or (self.advice is AdviceLevel.BRIEF and always_reported(record))

    def _apply_all(self, run: Run, *, ignoring_readiness: bool) -> None:
        record, advised = run.record, self._is_advised(run.record)
        if record.unreadable != UNSEEN:
            self._apply(self._groups_for(type(record), advised, ignoring_readiness), record, run)
        if run.pods is not None:
            self._apply(self._groups_for(WorkloadPods, advised, ignoring_readiness), run.pods, run)

    def _groups_for(self, target: type, advised: bool, ignoring_readiness: bool | None = None) -> list[RuleGroup]:
        """Return the rules for a kind of subject: those that ignore readiness, the others or, by default, all."""
        groups = self._groups.get((target, advised, ignoring_readiness))
        if groups is None:
            by_test: dict[Callable[[Any], object] | None, list[Rule]] = {}
            for check in self._checks.values():
                severity = self.policy.severities.get(check.name, check.severity)
                if check.name in self.policy.disabled or (severity is ADVICE and not advised):
                    continue
                for rule in check.rules:
                    if issubclass(target, rule.on) and ignoring_readiness in (None, rule.ignores_readiness):
                        by_test.setdefault(rule.when, []).append(rule)
            groups = self._groups[target, advised, ignoring_readiness] = list(by_test.items())
        return groups

    def _apply(self, groups: Iterable[RuleGroup], target: object, run: Run) -> None:
        only_deletion, manifest = run.leaving or run.record.unreadable not in ("", UNSEEN), run.record.metadata.proposed
        for when, rules in groups:
            try:
                if when is not None and not when(target):
                    continue
            except Exception:
                for rule in rules:
                    self._fail(rule.check, run)
                continue
            for rule in rules:
                check = rule.check
                if (only_deletion and not check.deletion) or (manifest and not check.manifests):
                    continue
                try:
                    for finding in rule.function(target, self.cluster):
                        run.yielded.append((check, finding))
                except NotCovered:
                    run.uncovered.add(check)
                except Exception:
                    self._fail(check, run)

    def _fail(self, check: Check, run: Run) -> None:
        self._count_error(check.name, run)
        run.failed.append(check)

    def _count_error(self, name: str, run: Run) -> None:
        if not self.errors[name]:
            logger.exception("Check %s failed on %s; its later failures are only counted", name, run.record)
        self.errors[name] += 1

    def _take_all(self, run: Run) -> None:
        """Word each finding, with what changed if it says why a workload fails."""
        traceable = [self._is_traceable(check, finding, run) for check, finding in run.yielded]
        causes = [finding for check, finding in compress(run.yielded, traceable) if not check.headline]
        revisions = None
        for (check, finding), trace in zip(run.yielded, traceable, strict=True):
            explained = Explained(finding)
            if trace and run.pods and isinstance(run.record, Workload):
                try:
                    revisions = revisions or Revisions(run.record, run.pods, self.cluster)
                    if self._is_due(check, finding) or revisions.plainly_fail:
                        symptom = bool(causes and check.headline)
                        finding.elsewhere |= symptom and all(each.elsewhere for each in causes)
                        explained = what_changed(finding, revisions, self.cluster, reveal=self._reveal, symptom=symptom)
                except NotCovered:
                    pass
                except Exception:
                    self._count_error(_WHAT_CHANGED, run)
            try:
                self._take(check, explained, run)
            except NotCovered:
                run.uncovered.add(check)
            except Exception:
                self._fail(check, run)

    def _is_traceable(self, check: Check, finding: Finding, run: Run) -> bool:
        """Whether it is about the pods of the present template, or about a run that has ended in failure."""
        record, about = run.record, finding.about or run.record
        if (
            not record.applied
            or record.unreadable
            or self._severity_of(check, finding) is ADVICE
            or check.about_old_pods
        ):
            return False
        if isinstance(record, CronJob | Job) and run.pods and not check.stops_pods:
            jobs = (each for each in (about, *run.pods.controllers) if isinstance(each, Job) and each.outcome)
            return any(job.finished_at == finding.since and not job.status.completion_time for job in jobs)
        return check.stops_pods or check.headline > 0

    def _is_due(self, check: Check, finding: Finding) -> bool:
        """Whether it fires, or is about to. What is pending in every healthy rollout must fetch nothing."""
        hold = self._hold_of(check, finding)
        return finding.since is not None and self.cluster.passed(
            later(finding.since, max(hold - CONCLUSIVE, timedelta()))
        )

    def _severity_of(self, check: Check, finding: Finding) -> Severity:
        return self.policy.severities.get(check.name) or finding.severity or check.severity

    def _hold_of(self, check: Check, finding: Finding) -> timedelta:
        hold = check.hold if finding.hold is None else finding.hold
        return hold if hold == ONLY_AS_A_SYMPTOM else self.policy.holds.get(check.name, hold)

    def _take(self, check: Check, explained: Explained, run: Run) -> None:
        finding = explained.finding
        severity = self._severity_of(check, finding)
        if severity is ADVICE and self.advice is AdviceLevel.NONE:
            return
        about = finding.about or run.record
        silence = self.silence_of(check, run, about)
        reported = self._reported(check, severity, explained, about, run.record)
        hold = self._hold_of(check, finding)
        if not run.record.applied and hold != ONLY_AS_A_SYMPTOM:
            hold = timedelta()
        if severity is ADVICE and not hold:
            run.advice += [] if silence else [reported]
            return
        suspects = dict.fromkeys((key_of(subject_of(c.record, self.cluster)), c.checks) for c in finding.causes)
        run.found.append(
            Found(
                check,
                key_of(run.record),
                reported,
                hold,
                began=finding.since if run.record.applied else None,
                written=about.last_written if run.record.applied else None,
                progressed=latest([finding.progressed, _last_success(run.pods)]) if finding.since else None,
                relapse=finding.relapse,
                suspects=tuple(suspects),
                shared=self._shared(check, severity, finding.shared) if finding.shared else None,
                silence=silence,
            )
        )

    def _reported(
        self, check: Check, severity: Severity, explained: Explained, about: Record, subject: Record
    ) -> ReportedFinding:
        """Return the finding as it is reported. Every word of a finding passes through here, and is masked."""
        finding = explained.finding
        summary = shown(finding.summary)
        brief = ReportedFinding(check.name, severity, about.reference, summary, shown(finding.field))
        if severity is ADVICE and self.advice is AdviceLevel.BRIEF:
            return brief
        evidence = [
            Evidence(each.source, shown(each.text), shown(each.quote) if self._reveal else "")
            for each in finding.evidence[:_MOST_EVIDENCE]
        ]
        remedy = lasting_remedy(finding, about, subject, self.cluster, skips_revisions=explained.skips_revisions)
        return replace(
            brief,
            summary=summary,
            message=shown(finding.message),
            changed_by=explained.changed_by if explained.traced else changed_by(finding, about, self.cluster),
            remedy=shown(remedy, _LONGEST_REMEDY),
            evidence=tuple(evidence),
        )

    def _shared(self, check: Check, severity: Severity, cause: SharedCause) -> Shared:
        record = cause.record
        words = Finding(cause.summary, cause.message, cause.remedy, cause.field, evidence=cause.evidence)
        return Shared(
            key_of(record),
            replace(record.reference, uid=record.metadata.uid),
            self._reported(check, severity, Explained(words), record, record),
            self.policy.silence_of(check.name, record, [record], self.cluster),
            cause.proven,
        )


def _last_success(pods: WorkloadPods | None) -> datetime | None:
    """Return when a pod last became ready or succeeded. One that restarts is ready again and again, to no avail."""
    if pods is None:
        return None
    ready = [pod.readiness_changed or pod.metadata.created for pod in pods.pods if pod.well]
    return latest(ready + [pod.unready_since for pod in pods.finished if pod.status.phase == "Succeeded"])
