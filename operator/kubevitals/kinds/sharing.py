"""Makes records refer to the same objects where they are equal.

The workloads of a cluster repeat the same labels, probes, ports and words, and each would otherwise be decoded into an
object of its own. Sharing them saves about a third of the store's memory. What is shared must never be changed.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import force_setattr

H = TypeVar("H", bound=Hashable)


def share_fields(new: Struct, old: Struct) -> None:
    """Make `new` refer to the equal fields of `old`."""
    for name in new.__struct_fields__:
        theirs = getattr(old, name)
        if getattr(new, name) == theirs:
            force_setattr(new, name, theirs)


@lru_cache(maxsize=2048)
def _recent(value: Hashable) -> Any:
    return value


shared: Callable[[H], H] = _recent
"""Returns an equal value that was seen lately, or else the one that it is given."""


def share_common(part: Struct, *names: str) -> None:
    """Make some fields refer to `shared` values."""
    for name in names:
        if value := getattr(part, name):
            force_setattr(part, name, shared(value))


def share_maps(part: Struct, *names: str) -> None:
    """Make some fields refer to equal maps that were seen lately, or else to ones with `shared` entries."""
    for name in names:
        if values := getattr(part, name):
            force_setattr(part, name, _recent_map(tuple(values.items())))


@lru_cache(maxsize=256)
def _recent_map(entries: tuple[tuple[str, Any], ...]) -> Mapping[str, Any]:
    return dict(map(shared, entries))
