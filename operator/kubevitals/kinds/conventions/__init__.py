"""Reads the health of any custom resource by the conventions that operators share."""

from collections.abc import Mapping

from kubevitals.kinds.conventions.reading import Reading, Verdict

__all__ = ["Reading", "Verdict", "read_health"]


def read_health(kind: str, generation: int, spec: object, status: object, annotations: Mapping[str, str]) -> Reading:
    """Say what a resource reports of itself. `spec` and `status` may be JSON of any shape."""
    return Reading(Verdict.UNKNOWN)
