"""What a check is written with: `@check`, `Finding`, `Cause`, `SharedCause` and the standard holds."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from kubevitals.cluster.reader import Cluster
from kubevitals.cluster.tracking import NEVER
from kubevitals.kinds.base import Record
from kubevitals.model.report import Evidence, Severity

CRITICAL, WARNING, ADVICE = Severity.CRITICAL, Severity.WARNING, Severity.ADVICE

AT_ONCE = timedelta()
CONCLUSIVE = timedelta(seconds=5)
"""It will not heal by itself. The hold only lets the other objects of one `kubectl apply` arrive."""
BRIEF = timedelta(minutes=1)
PATIENT = timedelta(minutes=5)
LONG = timedelta(minutes=10)
ONLY_AS_A_SYMPTOM = timedelta.max
"""The finding never fires by itself, only along with one of its suspects."""
PROOF = timedelta(seconds=30)
"""The usual `keep_firing_for` of a fault that can let up for a moment."""

SHORT_OF_PODS, ROLLOUT_STOPPED, REPEATS_ITS_CAUSE = 1, 2, -1
"""The values of a check's `headline`."""


class Cause:
    """Names a suspect: if `record`'s subject has a finding of one of `checks`, the finding at hand is its symptom.

    With no check named, it means any check that `stops_pods`. Name a suspect only where the objects prove the
    dependency. It costs nothing if the suspect turns out to be well.
    """

    __slots__ = ("checks", "record")

    def __init__(self, record: Record, *checks: str) -> None:
        self.record = record
        self.checks = checks


@dataclass(frozen=True, slots=True)
class SharedCause:
    """Something that can break many subjects in the same way, such as a registry, a zone or a quota.

    Where the root causes of two or more subjects name the same `record`, by one check or in one summary, they are one
    incident. That is reported on `record`, in these words, with them as its symptoms. The words must be true of every
    subject that could name it, so they mention none: the engine adds which are affected.
    """

    record: Record
    """An API object, which need not exist, or one of the kinds in `kinds/outside.py`."""
    summary: str
    message: str
    remedy: str = ""
    field: str = ""
    """The path of the field of `record` that is at fault."""
    proven: bool = False
    """The record is known to be at fault, so one subject that names it is enough."""
    evidence: Sequence[Evidence] = ()


@dataclass(slots=True)
class Finding:
    """Yield it as soon as the state exists: the engine holds it back until `since` plus the hold.

    Its words must stay the same while the state does (no ages, no restart counters), and be true at any age: a
    symptom is shown as soon as its root cause is.
    """

    summary: str
    """A few words for the SUMMARY column, with no full stop."""
    message: str
    """The fact, with names and numbers."""
    remedy: str = ""
    """What to do. A command, built with `kubectl()`, comes last, after a colon."""
    field: str = ""
    """The path of the field at fault, such as `spec.template.spec.containers[app].image`."""
    since: datetime | None = None
    """When the state began, by the objects' own timestamps. Without it: when the operator first saw the state, or
    else the object's last write. While the finding lasts, a later `since` does not begin its hold again."""
    severity: Severity | None = None
    hold: timedelta | None = None
    causes: Sequence[Cause] = ()
    """In order of preference."""
    about: Record | None = None
    """The object at fault, if it is not the subject but a pod or controller that rolls up into it."""
    counterparts: Sequence[tuple[Record, str]] = ()
    """Fields of other objects whose change could equally have brought this about, such as a template's labels."""
    shared: SharedCause | None = None
    evidence: Sequence[Evidence] = ()
    progressed: datetime | None = None
    """When the work that it waits for last moved on. Up to that time, a later `since` does begin a pending finding's
    hold again. A pod of the subject that becomes ready or succeeds always counts."""
    relapse: bool = False
    """The very same thing had been well, such as a pod that was ready. If that keeps happening, the times add up."""
    elsewhere: bool = False
    """The cause is outside the workload's template, as a full disk is, so a rollback would not mend it."""


Function = Callable[[Any, Cluster], Iterable[Finding]]
Target = type | tuple[type, ...]


@dataclass(frozen=True, slots=True)
class Rule:
    """One function of a check, for some kinds of subject."""

    check: "Check"
    function: Function
    on: Target
    when: Callable[[Any], object] | None
    ignores_readiness: bool


@dataclass(eq=False)
class Check:
    name: str
    topic: str
    explanation: str
    severity: Severity
    hold: timedelta
    fields: tuple[str, ...]
    stops_pods: bool
    ends_cycles: bool
    deletion: bool
    manifests: bool
    keep_firing_for: timedelta
    headline: int
    about_old_pods: bool
    about_lag: bool
    about_fights: bool
    rules: list[Rule] = field(default_factory=list)

    def also(
        self, *, on: Target, when: Callable[[Any], object] | None = None, ignores_readiness: bool = False
    ) -> Callable[[Function], Function]:
        """Add a function to this check, for another kind of subject."""

        def add(function: Function) -> Function:
            self.rules.append(Rule(self, function, on, when, ignores_readiness))
            return function

        return add


REGISTERED: dict[str, Check] = {}


def check(
    name: str,
    *,
    on: Target,
    severity: Severity,
    hold: timedelta = AT_ONCE,
    fields: Sequence[str] = (),
    when: Callable[[Any], object] | None = None,
    ignores_readiness: bool = False,
    stops_pods: bool = False,
    ends_cycles: bool = False,
    deletion: bool = False,
    manifests: bool = False,
    keep_firing_for: timedelta = AT_ONCE,
    headline: int = 0,
    about_old_pods: bool = False,
    about_lag: bool = False,
    about_fights: bool = False,
) -> Callable[[Function], Check]:
    """Register a check. Its docstring is its page in the docs and in `explain`, so write it for users.

    on:          record types (base classes too), or `WorkloadPods` for a subject together with its pods.
    severity:    the default; a finding can say otherwise. So too for `hold`.
    fields:      the manifest fields for which `explain` lists this check.
    when:        a quick test of the subject alone. An object that passes no check's test costs no time and no memory,
                 so a check on a plentiful kind needs one. Checks that share the function share the call.
    ignores_readiness: neither it nor its `when` reads the conditions or the readiness of a pod, or a workload's or a
                 budget's conditions and counts of ready pods. It does not run again when only those change.
    stops_pods:  it can be why a workload's pods are missing or unready. See `Cause`.
    ends_cycles: where findings cause each other in a circle, this one is the root.
    deletion:    it runs on objects that are being deleted, which get no other check.
    manifests:   it needs no status, and so runs on manifests that were never applied.
    keep_firing_for: how long the subject must stay well before the finding is resolved.
    headline:    above 0, it is a workload's general symptom, and the highest leads the summary. Below 0, it only
                 repeats a cause in the same subject, and leads none.
    about_old_pods: it can keep the pods of an earlier release from making way, so `wait` minds it on those too.
    about_lag:   it says that a change has not been seen, so `wait` minds it even while the status is out of date.
    about_fights: it reports a fight over a field, which only the stored report remembers across a restart.
    """

    def register(function: Function) -> Check:
        if name in REGISTERED:
            raise ValueError(f"Two checks are named {name}")
        made = REGISTERED[name] = Check(
            name=name,
            topic=function.__module__.removeprefix("kubevitals.checks.").split(".")[0],
            explanation=inspect.getdoc(function) or "",
            severity=severity,
            hold=hold,
            fields=tuple(fields),
            stops_pods=stops_pods,
            ends_cycles=ends_cycles,
            deletion=deletion,
            manifests=manifests,
            keep_firing_for=keep_firing_for,
            headline=headline,
            about_old_pods=about_old_pods,
            about_lag=about_lag,
            about_fights=about_fights,
        )
        made.also(on=on, when=when, ignores_readiness=ignores_readiness)(function)
        return made

    return register


def later(moment: datetime, span: timedelta) -> datetime:
    """Add without overflow, since a status can hold any time and a hold can be endless."""
    return moment + span if span < NEVER - moment else NEVER


def earliest(moments: Iterable[datetime | None]) -> datetime | None:
    return min(filter(None, moments), default=None)


def latest(moments: Iterable[datetime | None]) -> datetime | None:
    return max(filter(None, moments), default=None)
