"""All that is known of one subject by itself: how it stands, and each of its findings at its present stage of life."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace

from kubevitals.checks.api import ADVICE
from kubevitals.diagnosis.base_health import BaseHealth, base_health_of
from kubevitals.diagnosis.lifecycle import CouldNotTell, Found, Identity, NotFound, Outcome, TrackedFinding, advance
from kubevitals.diagnosis.runner import Run, Runner, always_reported
from kubevitals.kinds.workloads import Replicated, Workload
from kubevitals.model.report import Reference, ReportedFinding


class Assessment(msgspec.Struct, frozen=True, gc=False):
    subject: Reference
    base_health: BaseHealth
    generation: int = 0
    findings: tuple[TrackedFinding, ...] = ()
    advice: tuple[ReportedFinding, ...] = ()
    always_reported: bool = False
    failed_checks: tuple[str, ...] = ()
    namespace_closed: bool = False
    """Its namespace refuses new objects, so its report cannot live beside it."""

    def unseen_at(self, now: datetime) -> "Assessment":
        """Return the assessment as it must stay while the subject itself cannot be read."""
        kept = (advance(each, CouldNotTell(), now, watching=False) for each in self.findings)
        return replace(self, findings=tuple(filter(None, kept)))


def assessment_of(
    run: Run, runner: Runner, previous: Assessment | None, roots: Collection[Identity], *, watching: bool
) -> Assessment:
    """Move each finding on by what its check said in `run`. `roots` are those that were last shown as root causes."""
    record = run.record
    subject = replace(record.reference, uid=record.metadata.uid)
    earlier = previous.findings if previous and previous.subject.uid == subject.uid else ()
    findings = tuple(_advanced(run, runner, earlier, roots, watching)) if earlier or run.found else ()
    for each in findings:
        runner.cluster.passed(each.wake)
    return Assessment(
        subject,
        base_health_of(record, leaving=run.leaving),
        record.metadata.generation,
        findings,
        tuple(run.advice),
        always_reported(record),
        tuple(dict.fromkeys(check.name for check in run.failed)),
        run.namespace is not None and run.namespace.deleting,
    )


def _advanced(
    run: Run, runner: Runner, earlier: Sequence[TrackedFinding], roots: Collection[Identity], watching: bool
) -> Iterator[TrackedFinding]:
    now = runner.cluster.now
    pairs, missing = _paired(run.found, earlier)
    taken = {each.identity for each in earlier}
    superseded = False
    for found, last in pairs:
        if tracked := advance(last, found, now, watching=watching):
            tracked = replace(tracked, number=last.number if last else 0)
            while last is None and tracked.identity in taken:
                tracked = replace(tracked, number=tracked.number + 1)
            taken.add(tracked.identity)
            superseded |= tracked.firing and tracked.check.stops_pods and tracked.finding.is_fault
            yield tracked
    for last in missing:
        outcome = _outcome_without(last, run, runner, superseded=superseded, was_root=last.identity in roots)
        if tracked := advance(last, outcome, now, watching=watching):
            yield replace(tracked, found=replace(tracked.found, silence=runner.silence_of(last.check, run)))


def _paired(
    found: Sequence[Found], earlier: Sequence[TrackedFinding]
) -> tuple[list[tuple[Found, TrackedFinding | None]], list[TrackedFinding]]:
    """Give each finding the earlier one that it continues, and list the earlier ones that are left over.

    Where several agree in check, object and field, as two missing keys of one volume do, the summary tells them apart.
    """
    left = list(earlier)
    matches: list[TrackedFinding | None] = [None] * len(found)
    for by_summary in (True, False):
        for index, each in enumerate(found):
            finding = each.finding
            for last in left if matches[index] is None else ():
                same = last.identity[:3] == (finding.check, finding.object, finding.field)
                if same and (not by_summary or last.finding.summary == finding.summary):
                    matches[index] = last
                    left.remove(last)
                    break
    return list(zip(found, matches, strict=True)), left


def _outcome_without(last: TrackedFinding, run: Run, runner: Runner, *, superseded: bool, was_root: bool) -> Outcome:
    record, check, policy = run.record, last.check, runner.policy
    turned_off = check.name in policy.disabled or policy.severities.get(check.name) is ADVICE
    only_advice = any((each.check, each.object, each.field) == last.identity[:3] for each in run.advice)
    if turned_off or only_advice or (run.leaving and not check.deletion):
        return NotFound(off=True)
    if check in run.uncovered or check in run.failed or (record.unreadable and run.pods is None):
        return CouldNotTell()
    pods = run.pods.pods if run.pods else ()
    lacks_pods = isinstance(record, Replicated) and (record.rolling or record.status.ready_replicas < record.desired)
    return NotFound(
        off=isinstance(record, Workload) and record.at_rest,
        short=lacks_pods or bool(run.pods and run.pods.unready),
        became_ready=(since for pod in pods if pod.ready and (since := pod.readiness_changed or pod.metadata.created)),
        superseded=superseded,
        was_root=was_root,
    )
