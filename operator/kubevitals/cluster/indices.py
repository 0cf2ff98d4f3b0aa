"""Indices over records. Each is built when a check first asks, and kept current from then on."""

import bisect
import logging
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Any

from kubevitals.cluster.tracking import Readers, Tracker
from kubevitals.kinds.base import Record
from kubevitals.kinds.events import Event
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.selectors import Selector

logger = logging.getLogger(__name__)

Keys = Callable[[Any], Iterable[Hashable]]
"""A module-level function that gives the keys under which a record is found."""

name_order = attrgetter("metadata.name", "metadata.namespace", "metadata.uid")
_ANY_LABEL = ()


def everything(record: Record) -> tuple[None]:
    return (None,)


def by_controller(record: Record) -> tuple[str, ...]:
    controller = record.metadata.controller
    return (controller.uid,) if controller else ()


def by_involved(event: Event) -> tuple[tuple[str, str]]:
    return ((event.involved_object.kind, event.involved_object.name),)


def by_node(pod: Pod) -> tuple[str, ...]:
    return (pod.node,) if pod.node and not pod.finished else ()


def by_label_set(record: Record) -> tuple[Hashable]:
    return (tuple(record.selectable_labels.items()),)


class Index:
    """Records by key. A bucket is in name order, so no result depends on the order in which objects arrived."""

    __slots__ = ("buckets", "keys", "readers")

    def __init__(self, keys: Keys, records: Iterable[Record] = ()) -> None:
        self.keys = keys
        self.buckets: dict[Hashable, list[Record]] = {}
        self.readers = Readers()
        find, keys_of = self.buckets.get, self._keys_of
        for record in records:
            for key in keys_of(record):
                (find(key) or self._open(key)).append(record)
        for bucket in self.buckets.values():
            if len(bucket) > 1:
                bucket.sort(key=name_order)

    def replace(self, old: Record | None, new: Record | None) -> None:
        before = self._keys_of(old) if old is not None else ()
        if new is not None:
            for key in self._keys_of(new):
                bisect.insort_right(self.buckets.get(key) or self._open(key), new, key=name_order)
                self.readers.notify(key)
        for key in before:
            bucket = self.buckets[key]
            del bucket[bisect.bisect_left(bucket, name_order(old), key=name_order)]
            if not bucket:
                self._close(key)
            self.readers.notify(key)

    @property
    def in_use(self) -> bool:
        return bool(self.readers)

    def notify_all(self) -> None:
        self.readers.notify_all()

    def _keys_of(self, record: Record) -> Iterable[Hashable]:
        try:
            keys = tuple(self.keys(record))
        except Exception:
            logger.exception("Cannot index %s by %s", record, self.keys.__name__)
            return ()
        return keys if len(keys) < 2 else set(keys)

    def _open(self, key: Any) -> list[Record]:
        bucket = self.buckets[key] = []
        return bucket

    def _close(self, key: Any) -> None:
        del self.buckets[key]


class LabelIndex(Index):
    """Answers selectors. Records with equal labels share a bucket, so the work follows templates and not pods."""

    __slots__ = ("label_readers", "sets_with")

    def __init__(self, records: Iterable[Record]) -> None:
        self.sets_with: dict[tuple[str, str], list[Hashable]] = {}
        self.label_readers = Readers()
        super().__init__(by_label_set, records)

    def select(self, selector: Selector, tracker: Tracker) -> list[Record]:
        labels: Iterable[tuple[str, str]] = selector.match_labels.items()
        candidates: Iterable[Hashable]
        if labels:
            rarest = min(labels, key=lambda label: len(self.sets_with.get(label, ())))
            tracker.read(self.label_readers, rarest)
            candidates = self.sets_with.get(rarest, ())
        else:
            tracker.read(self.label_readers, _ANY_LABEL)
            candidates = self.buckets
        found = []
        for label_set in candidates:
            bucket = self.buckets[label_set]
            if selector.matches(bucket[0].selectable_labels):
                tracker.read(self.readers, label_set)
                found.append(bucket)
        return found[0] if len(found) == 1 else sorted([each for bucket in found for each in bucket], key=name_order)

    @property
    def in_use(self) -> bool:
        return bool(self.readers or self.label_readers)

    def notify_all(self) -> None:
        super().notify_all()
        self.label_readers.notify_all()

    def _open(self, key: Any) -> list[Record]:
        for label in key:
            self.sets_with.setdefault(label, []).append(key)
        if self.label_readers:
            for label in (*key, _ANY_LABEL):
                self.label_readers.notify(label)
        return super()._open(key)

    def _close(self, key: Any) -> None:
        super()._close(key)
        for label in key:
            self.sets_with[label].remove(key)
            if not self.sets_with[label]:
                del self.sets_with[label]
