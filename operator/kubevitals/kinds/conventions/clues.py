"""Each field of a status gives a clue. This weighs them into the one that decides."""

import enum
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from kubevitals.kinds.conventions.reading import Verdict


class Says(enum.IntEnum):
    """What one field claims, from the claim that is heard first to the one heard last."""

    PAUSED = enum.auto()  # a field whose only job is to say so
    BROKEN = enum.auto()  # the whole resource fails, with a cause
    STOPPED = enum.auto()  # a state or reason that means off; a fault may have stopped it
    UNREADY = enum.auto()  # the whole resource does not work, and no cause is given
    PART_BROKEN = enum.auto()
    PART_UNREADY = enum.auto()
    SUSPECT = enum.auto()
    BUSY = enum.auto()
    FINISHED = enum.auto()
    READY = enum.auto()  # the resource's own summary, which outranks the details
    WELL = enum.auto()  # a good state word, which says less: "Running" is not "Ready"
    UNDECIDED = enum.auto()
    PART_WELL = enum.auto()


class Clue(msgspec.Struct, gc=False):
    """One field's claim, with the evidence to show if it decides."""

    says: Says
    signal: str
    field: str
    reason: str = ""
    message: str = ""
    changed: str = ""  # a timestamp, parsed only when it matters
    conclusive: bool = False

    @property
    def since(self) -> float | None:
        try:
            moment = datetime.fromisoformat(self.changed)
        except ValueError:
            return None
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        return seconds if seconds > 0 else None  # some controllers write a zero time for "never"


_AT_FACE_VALUE = {
    Says.PAUSED: Verdict.PAUSED,
    Says.BROKEN: Verdict.FAILING,
    Says.STOPPED: Verdict.PAUSED,
    Says.UNREADY: Verdict.FAILING,
    Says.PART_BROKEN: Verdict.FAILING,
    Says.PART_UNREADY: Verdict.FAILING,
    Says.SUSPECT: Verdict.DOUBTFUL,
    Says.BUSY: Verdict.PROGRESSING,
    Says.FINISHED: Verdict.HEALTHY,
    Says.READY: Verdict.HEALTHY,
    Says.WELL: Verdict.HEALTHY,
    Says.UNDECIDED: Verdict.PROGRESSING,
    Says.PART_WELL: Verdict.HEALTHY,
}
_SILENCED_BY = {
    Says.UNREADY: {Says.BUSY, Says.FINISHED},
    Says.PART_UNREADY: {Says.BUSY, Says.FINISHED, Says.READY, Says.WELL, Says.UNDECIDED},
}
_DOUBTED_BY = {
    Says.UNREADY: {Says.READY},
    Says.PART_BROKEN: {Says.FINISHED, Says.READY, Says.WELL},
}


def weigh(clues: Sequence[Clue]) -> tuple[Verdict, Clue] | None:
    """The verdict, and the clue that decides it."""
    claims = {clue.says for clue in clues}
    for clue in sorted(clues, key=lambda clue: (clue.says, not clue.conclusive)):
        if not claims.isdisjoint(_SILENCED_BY.get(clue.says, ())):
            continue
        if not claims.isdisjoint(_DOUBTED_BY.get(clue.says, ())):
            return Verdict.DOUBTFUL, clue
        return _AT_FACE_VALUE[clue.says], clue
    return None
