"""The little that is kept of a custom resource's status."""

import enum

import msgspec


class Verdict(enum.Enum):
    """What a resource says of itself."""

    HEALTHY = "Healthy"
    PROGRESSING = "Progressing"
    FAILING = "Failing"
    DOUBTFUL = "Doubtful"  # looks bad but may not be, or is a finished run that failed: advice
    PAUSED = "Paused"  # suspended, hibernated or stopped on purpose
    UNKNOWN = "Unknown"  # says nothing that the conventions can read


class Reading(msgspec.Struct, frozen=True, gc=False):
    """A verdict with its evidence. Only bad news has a message and a time, so heartbeats compare equal."""

    verdict: Verdict
    signal: str = ""  # what decided, for people: "Ready=False" or "phase=Failed"
    field: str = ""  # "status.conditions[Ready]" or "status.phase"
    reason: str = ""
    message: str = ""
    since: float | None = None  # epoch seconds of the deciding condition's last transition
    conclusive: bool = False  # the controller has given up, so waiting will not help
    observed_generation: int | None = None  # -1 means that the controller has never seen the object
