"""Faults and their healthy twins, played on a real cluster. One module a topic, each with a list `CASES`.

The expected answers are model-labelled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

PASTE = "paste the command that the remedy ends with"


@dataclass
class Case:
    """One namespace, named after the case, and what must be said of it. With no `cause` it must raise nothing."""

    name: str
    objects: Sequence[dict]
    cause: str | Sequence[str] = ()
    """The check of its one root cause; or several, for as many independent faults."""
    says: Sequence[str] = ()
    """Words that the root finding must contain."""
    then: Callable | None = None
    """Runs once the objects are applied, with a `Stage`. The steps of all cases run side by side."""
    mend: Callable | str | None = None
    """`PASTE`, or steps that do what the remedy says. After it, the case must raise nothing."""
    labels: dict = field(default_factory=dict)
    """Of the namespace."""
    real_time: bool = False
    """Judge it by the real clock. Other cases are judged as if every hold had run out with nothing changing."""

    @property
    def causes(self):
        return sorted([self.cause] if isinstance(self.cause, str) else self.cause)
