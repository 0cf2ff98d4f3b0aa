"""What one write did to an object: which fields it changed, and who made it.

managedFields say which fields there are and who owns them, but hold no values. Those come from digests of the version
before or, for the first write that is seen, from the two records.
"""

from array import array
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from kubevitals.kinds.base import ManagedEntry, Record
from kubevitals.kinds.fields import ABSENT, FieldPath, Form, is_actor, paths_of, value_at
from kubevitals.model.report import Writer

_MOST_DIGESTS = 256
_CANONICAL = msgspec.json.Encoder(order="sorted")


class Change(NamedTuple):
    seen: datetime
    """By the operator's clock."""
    time: datetime
    """By the API server's, where the write left its time."""
    writer: Writer | None
    """None for a removal that left no trace of who made it."""
    loser: Writer | None
    """The owner that the field was taken from."""
    removed: bool
    digest: int | None
    """Of the new value, if the watch shows values."""


class _Owned(NamedTuple):
    path: FieldPath
    owners: list[ManagedEntry]


def writer_of(entry: ManagedEntry) -> Writer:
    return Writer(entry.manager, entry.operation, entry.subresource)


def _ownership(record: Record) -> dict[str, _Owned]:
    """The values and list items that have an owner. A kind with no status subresource has its status among them."""
    owned: dict[str, _Owned] = {}
    for entry in record.metadata.managed:
        for path in paths_of(entry):
            if (path.whole or path.steps[-1].form is Form.KEYED) and path.steps[0].name != "status":
                if (known := owned.get(path.text)) is None:
                    owned[path.text] = _Owned(path, [entry])
                else:
                    known.owners.append(entry)
    return owned


class Write:
    """The step from one version of an object to the next."""

    def __init__(self, old: Record, new: Record, raw: Raw, earlier: "array[int]", now: datetime) -> None:
        self._old, self._new, self._now = old, new, now
        self._body: Any = msgspec.json.decode(raw)
        self._after = _ownership(new)
        self._before = self._after if old.metadata.managed == new.metadata.managed else _ownership(old)
        self._earlier: Mapping[int, int] = dict(zip(earlier[::2], earlier[1::2], strict=True))
        self._digests = {
            text: hash(_CANONICAL.encode(value))
            for text, (path, _) in self._after.items()
            if path.whole and (value := value_at(self._body, path.steps)) is not ABSENT
        }
        times = {(writer_of(entry), entry.time) for entry in old.metadata.managed}
        self._stamped = [
            each for each in new.metadata.managed if each.time and (writer_of(each), each.time) not in times
        ]

    @property
    def digests(self) -> "array[int]":
        """What the next write is compared with: each path's hash and its value's, in a fraction of a dict's memory."""
        kept = list(self._digests.items())[:_MOST_DIGESTS]
        return array("q", [number for text, digest in kept for number in (hash(text), digest)])

    def changes(self) -> Iterator[tuple[FieldPath, Change]]:
        """A list item that comes or goes is one change, and not one for each of its fields."""
        before, after = self._before, self._after
        generation = self._new.metadata.generation
        metadata_alone = generation > 0 and generation == self._old.metadata.generation
        items: tuple[str, ...] = ()
        for text, (path, _) in (before | after).items():
            if (metadata_alone and path.steps[0].name != "metadata") or text.startswith(items):
                continue
            change = self._setting(path) if text in after else self._removal(path)
            if change is None or (path.whole and self._has_owned_parts(text)):
                continue
            if path.steps[-1].form is Form.KEYED:
                items += (text,)
            yield path._replace(whole=True), change

    def _differs(self, path: FieldPath) -> bool:
        text = path.text
        if not path.whole:
            return text not in self._before and value_at(self._old, path.steps) is ABSENT
        if text in self._digests and (earlier := self._earlier.get(hash(text))) is not None:
            return earlier != self._digests[text]
        was, now = value_at(self._old, path.steps), value_at(self._new, path.steps)
        if was != now:
            return True
        if now != "" and isinstance(now, str | int | Mapping):
            return False
        # The records do not hold all of the value. But a field changes hands only when it is given another one.
        return text not in self._before or bool(self._gainers(text) and self._losers(text))

    def _has_owned_parts(self, text: str) -> bool:
        """An empty map that one manager applied looks atomic, though another may fill it."""
        below = (f"{text}.", f"{text}[")
        return any(other.startswith(below) for owned in (self._before, self._after) for other in owned)

    def _gainers(self, text: str) -> list[ManagedEntry]:
        return _only_in(self._after, self._before, text)

    def _losers(self, text: str) -> list[ManagedEntry]:
        return _only_in(self._before, self._after, text)

    def _setting(self, path: FieldPath) -> Change | None:
        if not self._differs(path):
            return None
        owners = self._gainers(path.text) or self._after[path.text].owners
        entry = next((each for each in owners if each in self._stamped), owners[0])
        if not is_actor(entry):
            return None
        loser = next((writer_of(each) for each in self._losers(path.text) if is_actor(each)), None)
        return Change(self._now, self._time_of(entry), writer_of(entry), loser, False, self._digests.get(path.text))

    def _removal(self, path: FieldPath) -> Change | None:
        if value_at(self._body, path.steps) is not ABSENT:
            return None
        # A removal leaves no entry. Its author shows only if the same write changed something else as well.
        entry = self._stamped[0] if len(self._stamped) == 1 and is_actor(self._stamped[0]) else None
        loser = writer_of(self._before[path.text].owners[0])
        return Change(self._now, self._time_of(entry), writer_of(entry) if entry else None, loser, True, None)

    def _time_of(self, entry: ManagedEntry | None) -> datetime:
        if entry is not None and entry.time and entry in self._stamped and entry.subresource != "scale":
            return entry.time
        return self._now.replace(microsecond=0)


def _only_in(these: Mapping[str, _Owned], those: Mapping[str, _Owned], text: str) -> list[ManagedEntry]:
    if text not in these:
        return []
    others = {writer_of(each) for each in those[text].owners} if text in those else set()
    return [each for each in these[text].owners if writer_of(each) not in others]
