"""What this process has seen of each root cause, from when it fired until its incident is written.

Every replica keeps this, so an incident that opens and closes while no one can write is still recorded afterwards.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

import msgspec
from msgspec.structs import replace

from kubevitals.model.incident import (
    MOST_IN_ALL,
    REOPENED_WITHIN,
    ROOM_FOR_AFFECTED,
    IncidentSpec,
    IncidentState,
    IncidentStatus,
)
from kubevitals.model.report import RANK, Reference, ReportedFinding, RootCause, fitting_in
from kubevitals.model.text import duration
from kubevitals.outputs.tally import Tally

_LONGEST_NAME = 253
_MOST_NAMED = 30
_WORTH_WRITING_FOR = timedelta(hours=6)
"""How long an episode that has ended waits for its chance to be written."""


@dataclass(eq=False)
class Episode:
    namespace: str
    name: str
    """The name of its incident, unless it continues one that is stored. Every replica arrives at the same."""
    spec: IncidentSpec
    status: IncidentStatus
    logged: IncidentState | None = None
    writes: int = 0
    not_before: float = 0
    """On the monotonic clock."""


class Episodes:
    def __init__(self, tally: Tally) -> None:
        self.latest: dict[RootCause, Episode] = {}
        self.unwritten: dict[Episode, None] = {}
        self._tally = tally

    def update(self, roots: Iterable[RootCause], now: datetime) -> None:
        """Take in how these root causes stand now."""
        now = now.replace(microsecond=0)
        for root in roots:
            episode = self.latest.get(root)
            if root in self._tally.roots:
                self._fires(root, episode, now)
            elif episode and not episode.status.ended:
                episode.status = ended(episode.status, now)
                self.unwritten[episode] = None

    def forget_old(self, now: datetime) -> None:
        def over_for(episode: Episode, span: timedelta) -> bool:
            return episode.status.ended is not None and episode.status.ended + span < now

        self.latest = {root: each for root, each in self.latest.items() if not over_for(each, REOPENED_WITHIN)}
        closed = [each for each in self.unwritten if each.status.ended]
        for episode in {*closed[:-MOST_IN_ALL], *(each for each in closed if over_for(each, _WORTH_WRITING_FOR))}:
            del self.unwritten[episode]

    def _fires(self, root: RootCause, episode: Episode | None, now: datetime) -> None:
        report, finding = self._tally.roots[root]
        count, own = self._tally.count_of(root), report.subject
        others = (each for each in self._tally.affected[root] if each != own and own.namespace in ("", each.namespace))
        seen = IncidentStatus(
            state=IncidentState.OPEN,
            cause=root.check,
            summary=finding.summary,
            severity=count.severity,
            started=finding.since or now,
            finding=replace(finding, recovering=False),
            affected=count.subjects,
            affected_subjects=_named(replace(each, uid="") for each in islice(others, _MOST_NAMED)),
        )
        if episode is None or not continues(seen, episode.status):
            digest = hashlib.sha256(msgspec.json.encode((root, seen.started))).hexdigest()[:5]
            name = f"{report.name[: _LONGEST_NAME - len(digest) - 1].rstrip('.-')}-{digest}"
            episode = self.latest[root] = Episode(report.namespace, name, IncidentSpec(own), seen)
        elif (status := merged(episode.status, seen)) != episode.status:
            episode.namespace, episode.status = report.namespace, status
        else:
            return
        self.unwritten[episode] = None


def continues(later: IncidentStatus, earlier: IncidentStatus) -> bool:
    """Whether the two are one incident: they overlap, or one came back quickly."""
    ends = ((later.started, earlier.ended), (earlier.started, later.ended))
    return all(end is None or start - end <= REOPENED_WITHIN for start, end in ends)


def merged(earlier: IncidentStatus, later: IncidentStatus) -> IncidentStatus:
    """Return one incident from two accounts of it. The later says how it stands, and nothing that it broke is lost."""
    finding = later.finding if _detail(later.finding) > _detail(earlier.finding) else earlier.finding
    status = replace(
        later,
        started=min(earlier.started, later.started),
        finding=finding,
        summary=finding.summary,
        severity=min(earlier.severity, later.severity, key=RANK.__getitem__),
        affected=max(earlier.affected, later.affected),
        affected_subjects=_named((*earlier.affected_subjects, *later.affected_subjects)),
        recurrences=max(earlier.recurrences + bool(earlier.ended and not later.ended), later.recurrences),
    )
    return ended(status, later.ended) if later.ended else status


def ended(status: IncidentStatus, moment: datetime) -> IncidentStatus:
    return replace(status, state=IncidentState.RESOLVED, ended=moment, lasted=duration(moment - status.started))


def _detail(finding: ReportedFinding) -> tuple[int, bool]:
    """Return how much a finding knows.

    An incident keeps its first finding unless a later one knows more, since attempts at a fix blur who broke it.
    """
    return len(finding.evidence), finding.changed_by is not None


def _named(subjects: Iterable[Reference]) -> tuple[Reference, ...]:
    return fitting_in(ROOM_FOR_AFFECTED, list(dict.fromkeys(subjects))[:_MOST_NAMED])
