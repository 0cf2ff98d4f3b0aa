"""What a condition's type means: its polarity, and whether it speaks for the whole resource."""

import enum
from functools import lru_cache

from kubevitals.kinds.conventions.words import LONGEST_PHRASE, any_of, plain


class Role(enum.Enum):
    """The part that a condition plays."""

    READY = enum.auto()  # the summary
    SUMMARY = enum.auto()  # stands in for it: Available, Healthy
    OUTCOME = enum.auto()  # how a run ended: Succeeded
    COMPLETION = enum.auto()  # False until the work is done
    STEP = enum.auto()  # must hold for the spec to take effect: Synced, Accepted
    PART = enum.auto()  # one component works: DatabaseReady
    OPTION = enum.auto()  # often False with nothing wrong: Active, Admitted
    FAULT = enum.auto()  # True is bad: Degraded, Stalled
    PART_FAULT = enum.auto()  # True is bad for one component or one attempt: BackupFailed
    PAUSE = enum.auto()
    ACTIVITY = enum.auto()  # Progressing, Reconciling
    UNKNOWN = enum.auto()


_STEPS = (
    "synced|synchroni[sz]ed|reconciled|accepted|programmed|resolved refs|valid|validated|established|installed|deployed"
    "|applied|configured|provisioned|registered|enforced|connected|released"
)
_WORK = "reconcil\\w+|sync|install|installation|deploy|deployment|release|apply|config|configuration|spec|validation"
_BAD = "failed|failure|failing|errors?|errored|degraded|unhealthy|invalid|stalled"

# The first match decides. Patterns see the type in plain words, less any domain prefix and the kind's own name.
_ROLES = (
    (Role.READY, any_of("^(?:is |resource )?ready$")),
    (
        Role.SUMMARY,
        any_of("^(?:(?:is|cluster|resource|overall) )?(?:ready|available|healthy|health|operational|online)$"),
    ),
    (Role.OUTCOME, any_of("^succeeded$")),
    (Role.COMPLETION, any_of("^(?:completed?|finished|done)$")),
    # "NoErrors" and "NotDegraded" turn a fault around; "UpdateAvailable" is news, not health.
    (Role.OPTION, any_of(f"^(?:no|not) (?:\\w+ )?(?:{_BAD})$")),
    (
        Role.UNKNOWN,
        any_of(r"(?:updates?|upgrades?|version|release) available$|^no|warnings?$|not (?:paused|suspended)"),
    ),
    (Role.PAUSE, any_of("^(?:(?:reconcil\\w+|cluster) )?(?:paused?|suspended|hibernat\\w+|stopped|halted|disabled)$")),
    (
        Role.FAULT,
        any_of(
            f"^(?:(?:{_WORK}|cluster|resource) )?(?:{_BAD})$",
            r"^invalid \w+(?: error)?$|^error occurred$",
            "^(?:terminal|not ready|unavailable|irrecoverable|unrecoverable|rejected|denied|conflicted|misconfigured)$",
        ),
    ),
    (
        Role.PART_FAULT,
        any_of(
            f"(?:{_BAD}|missing|not found|not ready|unavailable|unreachable|unschedulable|exceeded)$",
            "^(?:failed|error|invalid|missing)|^(?:recoverable|fallback)$",
        ),
    ),
    (Role.UNKNOWN, any_of("not")),
    (
        Role.STEP,
        any_of(
            f"^(?:(?:resources?|spec|config|configuration) )?(?:{_STEPS})$",
            f"^(?:(?:last )?async operation|(?:last )?(?:{_WORK})) ?(?:success|successful|succeeded|completed?)?$",
            "^success(?:ful)?$",
        ),
    ),
    (Role.PART, any_of(f"(?:ready|available|healthy|reachable|succeeded|success|successful|ok|{_STEPS})$|^valid")),
    (
        Role.ACTIVITY,
        any_of(
            "^(?:progressing|reconciling|creating|provisioning|initiali[sz]ing|installing|updating|upgrading|deploying)$",
            "^(?:pending|issuing|starting|processing|restarting|deleting|rolling out|scaling(?: up| down)?)$|in progress$",
        ),
    ),
    (
        Role.OPTION,
        any_of(
            "(?:active|running|admitted|initiali[sz]ed|created|scheduled|bound|resolved|found|launched|promoted|verified)$",
            "(?:up to date|updated|completed?|generated|fetched|loaded|issued|authenticated|archiving|passed)$|^able to",
        ),
    ),
)


def role_of(condition_type: str, kind: str) -> Role:
    """The role of a condition type on a kind, for which "WidgetReady" on a Widget is "Ready"."""
    return _role_of(condition_type[:LONGEST_PHRASE], kind)


@lru_cache(maxsize=4096)
def _role_of(condition_type: str, kind: str) -> Role:
    name = plain(condition_type.replace("/", ".").rpartition(".")[2]).removeprefix(f"{plain(kind)} ")
    return next((role for role, pattern in _ROLES if pattern.search(name)), Role.UNKNOWN)
