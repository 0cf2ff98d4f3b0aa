"""A finished diagnosis, and the part of it that was asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from kubevitals.diagnosis.engine import Engine
from kubevitals.diagnosis.focus import is_within
from kubevitals.model.report import Report


@dataclass
class Scanned:
    engine: Engine
    now: datetime
    namespace: str | None
    """None for all."""
    notes: Sequence[str] = ()

    def reports(self, *, inside: bool = True) -> list[Report]:
        pairs = self.engine.reports.items()
        chosen = (each for key, each in pairs if inside == (not self.namespace or is_within(key, self.namespace)))
        return sorted(chosen, key=lambda each: (each.namespace, each.name))
