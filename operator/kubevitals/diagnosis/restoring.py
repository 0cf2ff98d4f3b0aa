"""Takes up the fights that an earlier process reported, since no object shows them."""

from collections.abc import Iterable

from kubevitals.checks.ownership.fights import writers_agree
from kubevitals.cluster.fights import resumed
from kubevitals.cluster.picture import Picture
from kubevitals.kinds.registry import known_type
from kubevitals.model.report import Fight, Reference, ReportedFinding


def resume_fights(picture: Picture, subject: Reference, findings: Iterable[ReportedFinding]) -> None:
    """`findings`: from the subject's stored report. What this process has seen itself prevails."""
    kind = known_type(subject.api_version, subject.kind)
    record = picture.table(kind).get(subject.namespace, subject.name) if kind else None
    if record is None or record.metadata.uid != subject.uid or record.metadata.contests:
        return
    now = picture.clock()
    contests = [
        resumed(fight, each.since or now, now)
        for each in findings
        if each.check == writers_agree.name
        and each.changed_by
        and (fight := each.changed_by.fight)
        and _is_whole(fight)
    ]
    if contests:
        picture.contest(record, tuple(contests))


def _is_whole(fight: Fight) -> bool:
    """Anyone with the right can edit a report."""
    return bool(fight.fields and fight.writers) and fight.within_seconds > 0
