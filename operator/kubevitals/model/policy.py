"""The HealthPolicy resource. Its CRD schema is generated from these types and their descriptions."""

from typing import Annotated

import msgspec
from msgspec import Meta

from kubevitals.model.report import GROUP, ReportCondition, Severity, Time, Value

IGNORE_ANNOTATION = f"{GROUP}/ignore"


class CheckSetting(Value, forbid_unknown_fields=True):
    name: Annotated[str, Meta(description="The check. `kubevitals explain` lists them.")]
    enabled: Annotated[bool | None, Meta(description="False turns the check off.")] = None
    severity: Annotated[Severity | None, Meta(description="The severity of all its findings.")] = None
    hold: Annotated[str, Meta(description="How long a state must last to be reported, such as 90s or 1h30m.")] = ""


class Silence(Value, forbid_unknown_fields=True):
    """A finding is silenced if it matches every part that is given."""

    reason: Annotated[str, Meta(description="Why, for whoever reads this next.")]
    until: Annotated[Time | None, Meta(description="When the silence ends.")] = None
    checks: Annotated[tuple[str, ...], Meta(description="Names of checks.")] = ()
    namespaces: Annotated[tuple[str, ...], Meta(description="The subject's namespace; * matches any text.")] = ()
    kinds: Annotated[tuple[str, ...], Meta(description="The subject's kind, such as Deployment.")] = ()
    names: Annotated[tuple[str, ...], Meta(description="The subject's name; * matches any text.")] = ()
    labels: Annotated[dict[str, str], Meta(description="Labels that the subject must all have.")] = msgspec.field(
        default_factory=dict
    )


class CustomKindRule(Value, forbid_unknown_fields=True):
    """How to read the health of a kind that follows no convention. Give `condition` or `field`."""

    group: Annotated[str, Meta(description="The kind's API group.")]
    kind: Annotated[str, Meta(description="The kind.")]
    healthy: Annotated[tuple[str, ...], Meta(description='The values that mean healthy, such as "True" or Running.')]
    condition: Annotated[str, Meta(description="The type of the condition whose status decides.")] = ""
    field: Annotated[str, Meta(description="The field directly under status whose word decides, such as phase.")] = ""
    progressing: Annotated[tuple[str, ...], Meta(description="Values that mean neither healthy nor failing.")] = ()


class PolicySpec(Value, forbid_unknown_fields=True):
    checks: Annotated[tuple[CheckSetting, ...], Meta(description="Changes to checks, for the whole cluster.")] = ()
    silences: Annotated[tuple[Silence, ...], Meta(description="Findings to count but not report.")] = ()
    custom_kinds: Annotated[tuple[CustomKindRule, ...], Meta(description="What healthy means for a custom kind.")] = ()


class PolicyStatus(Value):
    observed_generation: Annotated[int, Meta(description="The generation that this status is about.")] = 0
    conditions: Annotated[
        tuple[ReportCondition, ...], Meta(description="Ready is False, and says why, while the spec is not valid.")
    ] = ()
    applied: Annotated[PolicySpec | None, Meta(description="The last valid spec: the one in force.")] = None
