"""Judges a HealthPolicy: whether it is valid, and which settings it leaves in force."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

import msgspec

from kubevitals.checks.catalogue import catalogue
from kubevitals.model.policy import PolicySpec
from kubevitals.model.text import clipped, nearest, printable

_HOLD = re.compile(r"(?:(\d{1,4})h)?(?:(\d{1,5})m)?(?:(\d{1,7})s)?", re.ASCII)


class Judgement(NamedTuple):
    in_force: PolicySpec
    problem: str
    """Empty if the spec is valid."""


def hold_from(text: str) -> timedelta | None:
    parts = _HOLD.fullmatch(text) if text else None
    if parts is None:
        return None
    hours, minutes, seconds = (int(each or 0) for each in parts.groups())
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)


def judge(spec: object, applied: object) -> Judgement:
    """A spec with any mistake changes nothing: `applied`, the last good one as its status holds it, stays in force."""
    try:
        wanted = msgspec.convert(spec or {}, PolicySpec)
        problem = " ".join(_mistakes(wanted))
    except msgspec.ValidationError as error:
        problem = f"{str(error).replace('$', 'spec')}."
    if not problem:
        return Judgement(wanted, "")
    fallback = judge(applied, None).in_force if applied else PolicySpec()
    return Judgement(fallback, clipped(printable(problem), 1000))


def _mistakes(spec: PolicySpec) -> Iterator[str]:
    for place, setting in enumerate(spec.checks):
        yield from _unknown_check(f"spec.checks[{place}]", setting.name)
        if setting.hold and hold_from(setting.hold) is None:
            yield f'spec.checks[{place}]: "{setting.hold}" is not a hold such as 90s, 5m or 1h30m.'
    for place, silence in enumerate(spec.silences):
        for name in silence.checks:
            yield from _unknown_check(f"spec.silences[{place}]", name)
        if not silence.reason.strip():
            yield f"spec.silences[{place}] needs a reason."
        if not (silence.checks or silence.namespaces or silence.kinds or silence.names or silence.labels):
            yield f'spec.silences[{place}] would silence everything. If that is meant, write namespaces: ["*"].'
    for place, rule in enumerate(spec.custom_kinds):
        if bool(rule.condition) == bool(rule.field) or not rule.healthy:
            yield f"spec.customKinds[{place}] needs healthy values, and either a condition or a field."


def _unknown_check(where: str, name: str) -> Iterator[str]:
    if name not in catalogue():
        near = nearest(name, catalogue())
        yield f'{where}: there is no check "{name}"' + (f'; did you mean "{near}"?' if near else ".")
