"""Reads the health of any custom resource by the conventions that operators share."""

from kubevitals.kinds.conventions.health import read_health
from kubevitals.kinds.conventions.reading import Reading, Verdict

__all__ = ["Reading", "Verdict", "read_health"]
