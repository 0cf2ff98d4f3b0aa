"""What the words in a reason, a phase or a message mean, whichever operator wrote them."""

import enum
import re
from functools import lru_cache

LONGEST_PHRASE = 200  # bounds the work for one field, and the memory of the caches


class Tone(enum.Enum):
    """The sense of a phrase."""

    FATAL = enum.auto()  # an error that no retry will cure
    ERROR = enum.auto()
    ABSENT = enum.auto()  # something needed is not there, which is normal for a while
    UNREADY = enum.auto()  # not working, with no cause given
    DOUBT = enum.auto()
    OFF = enum.auto()  # stopped on purpose
    MOOT = enum.auto()  # idle, unused or not applicable
    BUSY = enum.auto()
    DONE = enum.auto()
    GOOD = enum.auto()
    NEUTRAL = enum.auto()


ERRORS = frozenset({Tone.FATAL, Tone.ERROR})
CAUSES = ERRORS | {Tone.ABSENT}


def any_of(*alternatives: str) -> re.Pattern[str]:
    """Match whole words of a phrase in `plain` form."""
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b")


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_TROUBLE = r"(?:errors?|fail\w+|problems?|issues?|warnings?|conflict\w*|degraded|stalled|blocked|missing|expired)"
_DENIED_TROUBLE = any_of(rf"(?:no|not|non|without|zero|0) (?:\w+ )?{_TROUBLE}", rf"{_TROUBLE} (?:0|resolved|cleared)")

# The first match decides: "UpgradeFailed" is an error before it is an upgrade, "NotReady" unready before it is ready.
_TONES = (
    (Tone.BUSY, any_of("fail(?:ing|ed)? over$", "failover(?: in progress)?$", "not (?:yet|reconciled|started)")),
    (
        Tone.DOUBT,
        any_of(
            r"partial(?:ly)? (?:fail\w+|error)|with (?:errors?|warnings?)",
            r"dependenc\w+ not (?:ready|met)|(?:user|manual) (?:action|intervention)$",
        ),
    ),
    (
        Tone.FATAL,
        any_of("invalid|not valid|unrecoverable|irrecoverable|fatal|terminal|stalled|misconfigur\\w+|malformed"),
    ),
    (
        Tone.ERROR,
        any_of(
            r"fail|fails|failed|failing|failures?|err|errors?|errored|exception|panic|crash\w*|oom\w*|back ?off",
            r"denied|forbidden|unauthori[sz]ed|unauthenticated|rejected|refused|not (?:allowed|permitted|authori[sz]ed)",
            r"broken|faulted|faulty|fault|corrupt\w*|critical|red|dead|lost|stuck|unreachable|unschedulable|unsuccessful",
            r"timeout|timed ?out|exceeded|exhausted|insufficient|unsupported|not supported|incompatible|mismatch\w*",
            r"conflict\w*|already (?:claimed|in use)|duplicate\w*|unable|cannot|can not|could not|bad|unresolv\w+",
        ),
    ),
    (
        Tone.OFF,
        any_of(
            r"paused?|pausing|suspend\w*|suspension|hibernat\w+|stopped|stopping|halted|shut ?down|shutoff|power(?:ed)? ?off",
            r"disabled|deactivated|unmanaged|cancell?ed|cancell?ing|sleeping|asleep|scaled (?:down|to (?:zero|0))",
            r"zero replicas|maintenance|retired|archived|on hold|^off$",
        ),
    ),
    (
        Tone.MOOT,
        any_of(
            r"not (?:required|needed|applicable|enabled|requested|used|in use|configured|specified|managed|active|set)",
            r"idle|inactive|unused|standby|skipped|ignored|superseded|overridden|no traffic|detached|dry run|nothing to",
            r"no (?:changes?|updates?|work)|not (?:the )?leader",
        ),
    ),
    (Tone.BUSY, any_of("wait|waiting|awaiting|pending|in ?progress|queued")),
    (Tone.ABSENT, any_of(r"missing|not ?found|(?:does )?not exists?|no such|no matching|no \w+ found|expired|revoked")),
    (
        Tone.UNREADY,
        any_of(
            r"not (?:\w+ )?(?:ready|available|healthy|running|synced|connected|accepted|ok|working|reachable)|notready",
            r"no (?:\w+ )?(?:ready|available)|unready|unavailable|unhealthy|degraded|disconnected|offline|^down$",
        ),
    ),
    (Tone.DOUBT, any_of("warn|warnings?|yellow|amber|blocked|aborted|inconclusive|orphaned|out of sync|impaired")),
    (Tone.GOOD, any_of("healthy|^running$|^serving$|^listening$|^watching$|^streaming$|^replicating$")),
    (
        Tone.BUSY,
        any_of(
            r"(?!(?:running|binding|setting|mapping|routing|nothing|existing|matching|missing)\b)\w{3,}ing|setting up",
            r"^new$|init|initial|startup|bootstrap|submitted|requested|scheduled|started|scale (?:up|down)|roll ?out$",
        ),
    ),
    (Tone.NEUTRAL, any_of("not|no|unknown")),
    (Tone.DONE, any_of("succeeded|completed?|finished|done")),
    (
        Tone.GOOD,
        any_of(
            "ready|running|available|active|ok|green|online|up|bound|valid|success|successful|successfully|stable|normal",
            "deployed|installed|provisioned|established|connected|synced|synchronized|reconciled|applied|accepted|created",
            "attached|operational|current|enabled|good|passed|as expected|at latest known",
        ),
    ),
)

# Messages quote names and settings ("timeout of 5m", "error-pages", "Failed: 0"), so only whole complaints count.
_COMPLAINT = re.compile(
    r"(?<![\w./-])(?:failed (?:to|with|for)|(?:failed|error|exception):(?! 0)|errors? (?:while|when|occurred|\w+ing)"
    r"|unable to|cannot|could not|couldn't|forbidden|denied|unauthorized|refused|not found|does not exist|no such"
    r"|invalid|timed out|exceeded|crashloopbackoff|imagepullbackoff|errimagepull|unschedulable)(?![\w/-])"
    r"|^(?:error|failed)\b(?![-:])|(?<!\d )\bfailed\.?$"
)


def plain(text: str) -> str:
    """Spell "NotReady", "NOT_READY" and "not-ready" alike, as "not ready"."""
    return " ".join(_WORD.findall(text[:LONGEST_PHRASE])).lower()


def tone_of(text: str) -> Tone:
    """The sense of a reason, a state word or a short sentence."""
    return _tone_of(text[:LONGEST_PHRASE])


@lru_cache(maxsize=2048)
def _tone_of(text: str) -> Tone:
    phrase = _DENIED_TROUBLE.sub("ok", plain(text))
    return next((tone for tone, pattern in _TONES if pattern.search(phrase)), Tone.NEUTRAL)


def complains(message: str) -> bool:
    """Whether free text tells of an error."""
    return _COMPLAINT.search(message[:1000].lower()) is not None


def text_of(value: object) -> str:
    """A field that should be text, or nothing if it is not."""
    return value if isinstance(value, str) else ""


def truth_of(value: object) -> bool | None:
    """A boolean, however it is spelled."""
    if isinstance(value, bool):
        return value
    return {"true": True, "false": False}.get(value.lower()) if isinstance(value, str) else None
