"""HealthPolicies."""

from typing import Any, ClassVar

from kubevitals.kinds.base import BareMeta, Kind, Part, Record
from kubevitals.model.report import GROUP, VERSION


class Applied(Part):
    applied: Any = None


class HealthPolicy(Record):
    """Its parts stay plain JSON, so that a mistake in them is explained and not merely unreadable."""

    KIND: ClassVar[Kind] = Kind(GROUP, VERSION, "HealthPolicy", "healthpolicies", namespaced=False, diagnosed=False)

    metadata: BareMeta = BareMeta()
    spec: Any = None
    status: Applied = Applied()
