"""Reads one list of conditions."""

from collections.abc import Mapping
from typing import Any

from kubevitals.kinds.conventions.clues import Clue, Says
from kubevitals.kinds.conventions.generations import is_outdated
from kubevitals.kinds.conventions.roles import Role, role_of
from kubevitals.kinds.conventions.words import CAUSES, ERRORS, Tone, complains, text_of, tone_of, truth_of

Condition = Mapping[str, Any]

_WHOLE = frozenset({Role.READY, Role.SUMMARY, Role.OUTCOME})
_NEGATIVE = frozenset({Role.FAULT, Role.PART_FAULT})
_WHEN_TRUE = {
    Role.READY: Says.READY,
    Role.SUMMARY: Says.WELL,
    Role.OUTCOME: Says.FINISHED,
    Role.COMPLETION: Says.FINISHED,
    Role.STEP: Says.PART_WELL,
    Role.PART: Says.PART_WELL,
    Role.PAUSE: Says.PAUSED,
}


def conditions_of(holder: Mapping[str, Any]) -> dict[str, Condition]:
    """Conditions by type. Some operators key them by type already; some append a history, of which the newest counts."""
    listed = holder.get("conditions")
    if isinstance(listed, dict):
        return {name: condition for name, condition in listed.items() if isinstance(condition, dict)}
    newest: dict[str, Condition] = {}
    for condition in listed if isinstance(listed, list) else ():
        if not isinstance(condition, dict) or not (name := text_of(condition.get("type"))):
            continue
        if name not in newest or _changed(condition) >= _changed(newest[name]):
            newest[name] = condition
    return newest


def condition_clues(
    conditions: Mapping[str, Condition], path: str, kind: str, generation: int, *, status_outdated: bool
) -> list[Clue]:
    """What each condition claims. One about an older generation claims no more than that a verdict is due."""
    clues = []
    recovered = _recovery_time(conditions, kind)
    for name, condition in conditions.items():
        role = role_of(name, kind)
        value = condition.get("status", True if role in _NEGATIVE else None)  # some list an error only while it holds
        reason, message = text_of(condition.get("reason")), text_of(condition.get("message"))
        says = _claim(role, value, reason, message, text_of(condition.get("severity")).lower())
        if says is None:
            continue
        if says <= Says.SUSPECT:
            if is_outdated(condition, generation, otherwise=status_outdated):
                says = Says.UNDECIDED
            elif role in _NEGATIVE and "" < _changed(condition) < recovered:
                continue
        conclusive = says is Says.BROKEN and _is_final(name, role, reason)
        signal = f"{name}={value if isinstance(value, str | bool) else 'Unknown'}"
        clues.append(Clue(says, signal, f"{path}.conditions[{name}]", reason, message, _changed(condition), conclusive))
    return clues


def _claim(role: Role, value: object, reason: str, message: str, severity: str) -> Says | None:
    holds = truth_of(value)
    if role is Role.ACTIVITY:
        return _activity(holds, tone_of(reason))
    if role in _NEGATIVE:
        return _fault(role, tone_of(reason), message, severity) if holds else None
    if holds:
        return _WHEN_TRUE.get(role)
    if role is Role.PAUSE:
        return None
    if holds is None:
        return _undecided(text_of(value), tone_of(reason)) if role in _WHOLE or role is Role.STEP else None
    if role in _WHOLE:
        return _whole_unmet(role, tone_of(reason), message, severity)
    return _part_unmet(role, tone_of(reason), message, severity)


def _activity(active: bool | None, tone: Tone) -> Says | None:
    if tone in ERRORS:  # a missed deadline, or a retry after an error
        return Says.PART_BROKEN if active else Says.BROKEN
    # Deployments and their imitators stay Progressing after a rollout, with a contented reason.
    return Says.BUSY if active and tone not in (Tone.GOOD, Tone.DONE) else None


def _fault(role: Role, tone: Tone, message: str, severity: str) -> Says | None:
    if severity == "info" or tone is Tone.MOOT:
        return None
    if tone is Tone.OFF:
        return Says.STOPPED if role is Role.FAULT else None
    if tone is Tone.BUSY and not complains(message):
        return Says.BUSY
    if severity == "warning":
        return Says.SUSPECT
    return Says.BROKEN if role is Role.FAULT else Says.PART_BROKEN


def _undecided(value: str, tone: Tone) -> Says:
    """The status is Unknown, or a word such as Degraded."""
    if tone in ERRORS or tone_of(value) in ERRORS:
        return Says.PART_BROKEN
    if tone_of(value) is Tone.UNREADY:
        return Says.UNREADY
    return Says.STOPPED if tone is Tone.OFF else Says.UNDECIDED


def _whole_unmet(role: Role, tone: Tone, message: str, severity: str) -> Says:
    if tone is Tone.OFF:
        return Says.STOPPED
    if severity == "info":
        return Says.BUSY
    if tone in CAUSES or severity == "error":
        return Says.BROKEN
    if tone is Tone.DOUBT:
        return Says.SUSPECT
    if complains(message):
        return Says.BROKEN
    if tone is Tone.BUSY:
        return Says.BUSY
    if tone is Tone.MOOT:
        return Says.STOPPED
    if tone is Tone.DONE:
        return Says.FINISHED
    if tone is Tone.NEUTRAL and (told := {Tone.OFF: Says.STOPPED, Tone.BUSY: Says.BUSY}.get(_opening_tone(message))):
        return told
    return Says.BROKEN if role is Role.OUTCOME and tone is not Tone.NEUTRAL else Says.UNREADY


def _opening_tone(message: str) -> Tone:
    """With no telling reason, a message that opens "Waiting for" or "Cluster is stopped" stands in for one."""
    words = message.split(maxsplit=4)[:4]
    if tone_of(" ".join(words)) is Tone.OFF:
        return Tone.OFF
    return tone_of(words[0]) if words else Tone.NEUTRAL


def _part_unmet(role: Role, tone: Tone, message: str, severity: str) -> Says | None:
    if role is Role.UNKNOWN or severity == "info" or tone is Tone.MOOT:
        return None
    if tone is Tone.OFF:
        return Says.STOPPED if role is Role.STEP else None
    if role in (Role.OPTION, Role.COMPLETION):
        return Says.PART_BROKEN if tone in ERRORS else None
    if role is Role.STEP and (tone in CAUSES or complains(message)):
        return Says.BROKEN
    if tone in ERRORS or severity == "error" or (tone is not Tone.ABSENT and complains(message)):
        return Says.PART_BROKEN
    if tone is Tone.BUSY:
        return Says.UNDECIDED
    if tone in (Tone.GOOD, Tone.DONE):
        return None
    return Says.UNREADY if role is Role.STEP else Says.PART_UNREADY


def _recovery_time(conditions: Mapping[str, Condition], kind: str) -> str:
    """When the resource became ready. Operators that keep a history never clear the faults from before then."""
    times = (
        _changed(condition)
        for name, condition in conditions.items()
        if role_of(name, kind) in (Role.READY, Role.OUTCOME) and truth_of(condition.get("status"))
    )
    return max(times, default="")


def _is_final(name: str, role: Role, reason: str) -> bool:
    gave_up = role is Role.FAULT and (name == "Failed" or tone_of(name) is Tone.FATAL)
    return gave_up or role is Role.OUTCOME or reason == "Failed" or tone_of(reason) is Tone.FATAL


def _changed(condition: Condition) -> str:
    return text_of(condition.get("lastTransitionTime") or condition.get("lastUpdateTime"))
