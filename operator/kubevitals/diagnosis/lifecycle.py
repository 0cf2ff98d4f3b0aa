"""The life of a finding: pending, then firing, then resolved.

`advance` moves a finding on from three things: its last state, what its check has just said, and the time. It is pure.

A finding starts once. Objects' timestamps move when a pod is replaced or someone writes to an object, so the first
`since` is kept, and only real progress lets a pending finding's hold begin again.

It ends on evidence. A check that cannot tell changes nothing. If a check no longer finds a fault of a workload's pods
while the workload is still short of them, the fault may only have lost the pod that showed it. So the finding is *lost*
but goes on, until a new pod has proved itself, another fault has taken over, or `LONG` has passed.

What comes and goes would never outlast its hold in one spell. So a finding that marks itself as a relapse is
remembered after it is resolved, and fires once its spells add up to the hold within a window of five holds. It is
then *intermittent*, and is resolved only by a calm that is longer than its usual pauses.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from kubevitals.checks.api import CONCLUSIVE, LONG, ONLY_AS_A_SYMPTOM, PATIENT, Check, later
from kubevitals.cluster.owners import SubjectKey
from kubevitals.cluster.tracking import NEVER
from kubevitals.diagnosis.effective_policy import ActiveSilence
from kubevitals.model.report import Reference, ReportedFinding

ALWAYS = datetime.min.replace(tzinfo=UTC)

_HOLDS_IN_A_WINDOW = 5
_MOST_OF_A_HOLD = 0.75
"""What one past spell can count for, so that a moment's blip after an outage raises nothing."""
_MOST_SPELLS = 100
_CLOCK_SLACK = timedelta(seconds=5)
_MEMORY_OF_A_SYMPTOM = PATIENT

Identity = tuple[str, Reference, str, int]
"""The check, the object, the field, and a number that tells apart findings that agree in those."""
Suspect = tuple[SubjectKey, tuple[str, ...]]
"""A subject, and the checks of which a finding there would be the cause."""


class Phase(Enum):
    PENDING = auto()
    FIRING = auto()
    RESOLVED = auto()


class Shared(msgspec.Struct, frozen=True, gc=False):
    """A `SharedCause` as it would be reported."""

    key: SubjectKey
    subject: Reference
    finding: ReportedFinding
    silence: ActiveSilence | None
    proven: bool = False


class Found(msgspec.Struct, frozen=True, gc=False):
    """What a check found. It holds no record, so it is cheap to keep and to compare."""

    check: Check
    subject: SubjectKey
    finding: ReportedFinding
    hold: timedelta = timedelta()
    began: datetime | None = None
    """When the state began, if the objects tell."""
    written: datetime | None = None
    """The object's last write, which dates a state that was there at start-up and has no time of its own."""
    progressed: datetime | None = None
    relapse: bool = False
    suspects: tuple[Suspect, ...] = ()
    shared: Shared | None = None
    silence: ActiveSilence | None = None


class NotFound(NamedTuple):
    """The check ran and did not find it. The fields say how the subject stands."""

    off: bool = False
    """The subject is off on purpose or being deleted, or the check has been turned off."""
    short: bool = False
    """It has unready pods, or fewer than it wants."""
    became_ready: Iterable[datetime] = ()
    """When each of its ready pods did."""
    superseded: bool = False
    """Another finding fires that explains why it is short."""
    was_root: bool = True


class CouldNotTell:
    """The check raised an exception, or needs a kind that is not covered."""


Outcome = Found | NotFound | CouldNotTell


class TrackedFinding(msgspec.Struct, frozen=True, gc=False):
    found: Found
    """What the check said when it last found it."""
    phase: Phase
    since: datetime | None
    fires_at: datetime
    number: int = 0
    settles_at: datetime = ALWAYS
    settled: bool = True
    """It has lasted for long enough to be shown as the symptom of a finding that fires."""
    lost_at: datetime | None = None
    """When the check stopped finding it."""
    blind: bool = False
    """The check cannot tell at present."""
    spells: tuple[tuple[datetime, datetime], ...] = ()
    """The start and end of its recent relapses."""
    calm: timedelta = timedelta()
    """How long it must stay away to be resolved. Only an intermittent finding has one."""
    wake: datetime = NEVER
    """When time alone would next move it on."""

    @property
    def check(self) -> Check:
        return self.found.check

    @property
    def finding(self) -> ReportedFinding:
        return self.found.finding

    @property
    def identity(self) -> Identity:
        finding = self.found.finding
        return finding.check, finding.object, finding.field, self.number

    @property
    def firing(self) -> bool:
        return self.phase is Phase.FIRING

    @property
    def current(self) -> bool:
        """Whether it fires, or is pending and still found."""
        return self.firing or (self.phase is Phase.PENDING and self.lost_at is None)

    @property
    def is_incident(self) -> bool:
        return self.found.shared is not None and self.found.shared.finding is self.found.finding

    @property
    def recovering(self) -> bool:
        return self.firing and self.lost_at is not None and not self.calm

    @property
    def reported(self) -> ReportedFinding:
        since = self.since and self.since.replace(microsecond=0)
        return replace(self.finding, since=since, recovering=self.recovering, intermittent=bool(self.calm))


def advance(last: TrackedFinding | None, outcome: Outcome, now: datetime, *, watching: bool) -> TrackedFinding | None:
    """Return the finding's next state, or None once there is nothing to remember of it.

    `watching` says that a state which appears has just begun, as opposed to being found at start-up or in a scan.
    """
    if isinstance(outcome, Found):
        if last is None or last.finding.is_fault != outcome.finding.is_fault:
            return _begin(outcome, (), now, watching)
        if last.phase is Phase.RESOLVED:
            return _begin(outcome, last.spells, now, watching)
        return _go_on(last, outcome, now)
    if last is None:
        return None
    if isinstance(outcome, NotFound):
        return _lose(last, outcome, now)
    return None if last.phase is Phase.RESOLVED else replace(last, blind=True, wake=NEVER)


def _begin(
    found: Found, spells: tuple[tuple[datetime, datetime], ...], now: datetime, watching: bool
) -> TrackedFinding:
    since = found.began or (now if watching else found.written)
    if since is None:
        endless = found.hold == ONLY_AS_A_SYMPTOM
        return _timed(TrackedFinding(found, Phase.PENDING, None, NEVER if endless else ALWAYS), now)
    # Objects of different kinds arrive in no fixed order, so even an old timestamp waits a moment for the rest.
    settles_at = later(max(since, now) if watching else since, min(found.hold, CONCLUSIVE))
    spells = tuple(spell for spell in spells if found.relapse and now - spell[1] < _window(found))
    pending = TrackedFinding(found, Phase.PENDING, since, NEVER, settles_at=ALWAYS if spells else settles_at)
    return _timed(replace(pending, spells=spells), now)


def _go_on(last: TrackedFinding, found: Found, now: datetime) -> TrackedFinding:
    tracked = replace(last, found=found, lost_at=None, blind=False, wake=NEVER)
    if last.firing:
        if last.lost_at and found.relapse:
            return replace(tracked, calm=_calm_for(found, max(last.calm / 2, now - last.lost_at)))
        return tracked
    if last.since and found.began:
        progressed = None if found.relapse and last.found.relapse else found.progressed
        tracked = replace(tracked, since=min(found.began, max(last.since, progressed or last.since)))
    return _timed(tracked, now)


def _timed(pending: TrackedFinding, now: datetime) -> TrackedFinding:
    """Work out when a pending finding that is found fires, and fire it if that time has come."""
    found, spells, fires_at = pending.found, pending.spells, pending.fires_at
    if pending.since:
        served = sum((min(end - start, found.hold * _MOST_OF_A_HOLD) for start, end in spells), timedelta())
        fires_at = max(later(pending.since, max(found.hold - served, timedelta())), pending.settles_at)
    if now < fires_at:
        settled = now >= pending.settles_at
        return replace(pending, fires_at=fires_at, settled=settled, wake=fires_at if settled else pending.settles_at)
    firing = replace(pending, phase=Phase.FIRING, fires_at=fires_at, settled=True, wake=NEVER)
    if not (spells and pending.since):
        return firing
    starts = [start for start, _ in spells[1:]] + [pending.since]
    longest_pause = max(start - end for start, (_, end) in zip(starts, spells, strict=True))
    return replace(firing, since=spells[0][0], spells=(), calm=_calm_for(found, longest_pause))


def _lose(last: TrackedFinding, outcome: NotFound, now: datetime) -> TrackedFinding | None:
    if outcome.off or not last.finding.is_fault:
        return None
    lost_at = last.lost_at or now
    tracked = replace(last, lost_at=lost_at, blind=False)
    if last.firing and not outcome.was_root:
        # A symptom must not outlive its cause as a root of its own. It keeps its start, in case it is found again.
        tracked = replace(tracked, phase=Phase.PENDING)
    if last.phase is not Phase.RESOLVED:
        if now < (ends_at := _end_of(tracked, lost_at, outcome)):
            return replace(tracked, wake=ends_at)
        spell = ((last.since, lost_at),) if last.found.relapse and last.since else ()
        tracked = replace(
            tracked, phase=Phase.RESOLVED, spells=(*last.spells, *spell)[-_MOST_SPELLS:], calm=timedelta()
        )
    memory = _window(last.found) if tracked.spells else _MEMORY_OF_A_SYMPTOM if last.found.suspects else timedelta()
    return replace(tracked, wake=later(lost_at, memory)) if now < later(lost_at, memory) else None


def _end_of(tracked: TrackedFinding, lost_at: datetime, outcome: NotFound) -> datetime:
    """Return when a lost finding is resolved, if nothing changes."""
    well_since = lost_at
    if (tracked.firing or outcome.short) and (tracked.check.stops_pods or tracked.check.headline > 0):
        became_ready, recently = list(outcome.became_ready), lost_at - _CLOCK_SLACK
        if fresh := [each for each in became_ready if each >= recently]:
            well_since = min(fresh)
        elif outcome.short:
            return lost_at if outcome.superseded else lost_at + LONG
        elif became_ready:
            well_since = max(became_ready)
    if not tracked.firing:
        return lost_at
    proof = tracked.check.keep_firing_for
    return max(min(later(well_since, proof), lost_at + LONG) if proof else lost_at, later(lost_at, tracked.calm))


def _window(found: Found) -> timedelta:
    return min(found.hold, timedelta(days=1)) * _HOLDS_IN_A_WINDOW


def _calm_for(found: Found, pause: timedelta) -> timedelta:
    return min(_window(found), max(found.hold, 2 * pause))
