"""Indices over records. Each is built when a check first asks, and kept current from then on."""

import bisect
import logging
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, TypeVar

from kubevitals.cluster.tracking import Readers, Tracker
from kubevitals.kinds.base import Record
from kubevitals.kinds.events import Event
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.selectors import Selector
from kubevitals.kinds.sharing import shared

logger = logging.getLogger(__name__)

Keys = Callable[[Any], Iterable[Hashable]]
"""A module-level function that gives the keys under which a record is found."""
K = TypeVar("K", bound=Keys)
Order = Callable[[Any], Any]

name_order = attrgetter("metadata.name", "metadata.namespace", "metadata.uid")
order_in_a_namespace = attrgetter("metadata.name")
_ANY_LABEL = ()
_DECIDING_PARTS: dict[Keys, Callable[[Any], object]] = {}


def decided_by(*attributes: str) -> Callable[[K], K]:
    """Say that a key function reads only these attributes.

    The pods of one template share most of theirs, so the index is then built with one call for them all.
    """

    def declare(keys: K) -> K:
        _DECIDING_PARTS[keys] = attrgetter(*attributes)
        return keys

    return declare


def everything(record: Record) -> tuple[None]:
    return (None,)


@decided_by("metadata.controller")
def by_controller(record: Record) -> tuple[str, ...]:
    controller = record.metadata.controller
    return (controller.uid,) if controller else ()


@decided_by("well", "metadata.controller")
def by_controller_if_unwell(pod: Pod) -> tuple[str, ...]:
    return () if pod.well else by_controller(pod)


def by_name(record: Record) -> tuple[str]:
    return (record.name,)


def by_involved(event: Event) -> tuple[tuple[str, str]]:
    return ((event.involved_object.kind, event.involved_object.name),)


def by_node(pod: Pod) -> tuple[str, ...]:
    return (pod.node,) if pod.node and not pod.finished else ()


@decided_by("selectable_labels")
def by_label_set(record: Record) -> tuple[Hashable]:
    return (tuple(map(shared, sorted(record.selectable_labels.items()))),)


class Index:
    """Records by key. A bucket is in name order, so no result depends on the order in which objects arrived."""

    __slots__ = ("buckets", "keys", "order", "readers")

    def __init__(self, keys: Keys, records: Iterable[Record] = (), order: Order = name_order) -> None:
        self.keys = keys
        self.order = order
        self.buckets: dict[Hashable, list[Record]] = {}
        self.readers = Readers()
        for found, run in self._runs(records):
            for key in found:
                (self.buckets.get(key) or self._open(key)).extend(run)
        for bucket in self.buckets.values():
            if len(bucket) > 1:
                bucket.sort(key=order)

    def replace(self, old: Record | None, new: Record | None, readiness_only: bool = False) -> None:
        before = self._keys_of(old) if old is not None else ()
        after = self._keys_of(new) if new is not None else ()
        order = self.order
        if new is not None and before == after and (not before or order(old) == order(new)):
            for key in after:
                bucket = self.buckets[key]
                bucket[bisect.bisect_left(bucket, order(new), key=order)] = new
                self.readers.notify(key, readiness_only)
            return
        if new is not None:
            for key in after:
                bisect.insort_right(self.buckets.get(key) or self._open(key), new, key=order)
                self.readers.notify(key)
        for key in before:
            bucket = self.buckets[key]
            del bucket[bisect.bisect_left(bucket, order(old), key=order)]
            if not bucket:
                self._close(key)
            self.readers.notify(key)

    @property
    def in_use(self) -> bool:
        return bool(self.readers)

    def notify_all(self) -> None:
        self.readers.notify_all()

    def _runs(self, records: Iterable[Record]) -> Iterator[tuple[Iterable[Hashable], Sequence[Record]]]:
        """Yield keys, with the neighbouring records that are known to have just those."""
        if (part := _DECIDING_PARTS.get(self.keys)) is None:
            return ((self._keys_of(record), (record,)) for record in records)
        runs = (list(run) for _, run in groupby(records, part))
        return ((self._keys_of(run[0]), run) for run in runs)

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

    def __init__(self, keys: Keys, records: Iterable[Record], order: Order) -> None:
        self.sets_with: dict[tuple[str, str], list[Hashable]] = {}
        self.label_readers = Readers()
        super().__init__(keys, records, order)

    def select(self, selector: Selector, tracker: Tracker) -> list[Record]:
        rarest: Hashable = _ANY_LABEL
        candidates: Collection[Hashable] = self.buckets
        for label in selector.match_labels.items():
            having = self.sets_with.get(label, ())
            if rarest is _ANY_LABEL or len(having) < len(candidates):
                rarest, candidates = label, having
        tracker.read(self.label_readers, rarest)
        found = []
        for label_set in candidates:
            bucket = self.buckets[label_set]
            if selector.matches(bucket[0].selectable_labels):
                tracker.read(self.readers, label_set)
                found.append(bucket)
        return found[0] if len(found) == 1 else sorted(chain.from_iterable(found), key=self.order)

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
