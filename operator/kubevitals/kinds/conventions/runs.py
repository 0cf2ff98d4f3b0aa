"""Tells a one-shot run from a resource that is meant to keep working. A failed run stays failed, and pages nobody."""

from collections.abc import Mapping

from kubevitals.kinds.conventions.clues import Clue
from kubevitals.kinds.conventions.words import any_of, plain

_RUN_KIND = any_of(
    "(?:run|job|workflow|build|backup|restore|snapshot|migration|request|order|challenge|operation|execution)$",
    "(?:test|scan|experiment|trial|upload|download|promotion|install plan)$",
)
_STANDING_KIND = any_of("cron|scheduled|scaled|periodic|recurring|session")
_END_TIMES = (
    "completionTime",
    "completionTimestamp",
    "completedAt",
    "finishedAt",
    "finishTime",
    "endTime",
    "terminationTime",
)


def is_finished_run(kind: str, status: Mapping[str, object], failure: Clue) -> bool:
    """Whether the failure is the end of a run."""
    name = plain(kind)
    if _STANDING_KIND.search(name):
        return False
    if failure.signal == "Succeeded=False" or any(status.get(key) for key in _END_TIMES):
        return True
    still_retried = failure.signal in ("Ready=False", "Synced=False") and not failure.conclusive
    return _RUN_KIND.search(name) is not None and not still_retried
