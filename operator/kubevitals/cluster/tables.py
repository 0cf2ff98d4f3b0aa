"""The records of one kind, and how far they can be trusted."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

from kubevitals.cluster.indices import (
    Index,
    Keys,
    LabelIndex,
    by_controller,
    by_label_set,
    name_order,
    order_in_a_namespace,
)
from kubevitals.cluster.tracking import Readers
from kubevitals.kinds.base import Record

EVERYWHERE = ""
"""The scope of a cluster-wide list, and the namespace of a cluster-scoped object."""


class State(StrEnum):
    SYNCING = "syncing"
    SYNCED = "synced"
    STALE = "stale"
    FORBIDDEN = "forbidden"
    ABSENT = "absent"
    """Not served, not asked for, or not in the files."""
    PARTIAL = "partial"
    """The files hold some of the objects. Those are diagnosed, but one that is not there may still exist."""


class Coverage(NamedTuple):
    state: State
    reason: str = ""


_NOT_LISTED = Coverage(State.ABSENT)


class NamespaceStore:
    """The records of one kind in one namespace."""

    __slots__ = ("indices", "readers", "records")

    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.indices: dict[Keys, Index] = {}
        self.readers = Readers()


class Table:
    def __init__(self, record_type: type[Record]) -> None:
        self.record_type = record_type
        self.namespaces: dict[str, NamespaceStore] = {}
        self.indices: dict[Keys, Index] = {}
        """The indices that span all namespaces."""
        self.coverage: dict[str, Coverage] = {}
        """By namespace, or `EVERYWHERE`."""
        self.coverage_readers = Readers()
        self.complete = False
        """Whether the kind is synced in every namespace. That is the usual case, so reads test it first."""
        self._once_synced: set[str] = set()
        self._unsynced: set[str] = set()
        self._latest: Record | None = None

    def __iter__(self) -> Iterator[Record]:
        return chain.from_iterable(scoped.records.values() for scoped in self.namespaces.values())

    def coverage_in(self, namespace: str) -> Coverage:
        return self.coverage.get(namespace) or self.coverage.get(EVERYWHERE, _NOT_LISTED)

    def outdated_in(self, namespace: str) -> bool:
        """Whether the records were current once, and can no longer be kept so."""
        scope = namespace if namespace in self.coverage else EVERYWHERE
        return scope in self._once_synced and self.coverage[scope].state is not State.SYNCED

    def cover(self, scope: str, coverage: Coverage) -> None:
        before = self.coverage_in(scope).state
        self.coverage[scope] = coverage
        if coverage.state is State.SYNCED:
            self._once_synced.add(scope)
        elif coverage.state is State.ABSENT:
            self._once_synced.discard(scope)
        (self._unsynced.discard if coverage.state is State.SYNCED else self._unsynced.add)(scope)
        self.complete = EVERYWHERE in self.coverage and not self._unsynced
        if before is coverage.state:
            return
        self.coverage_readers.notify_all()
        for index in self.indices.values():
            index.notify_all()
        for scoped in self.namespaces.values() if scope == EVERYWHERE else [self.namespaces.get(scope)]:
            if scoped is not None:
                scoped.readers.notify_all()
                for index in scoped.indices.values():
                    index.notify_all()

    def in_namespace(self, namespace: str) -> NamespaceStore:
        scoped = self.namespaces.get(namespace)
        if scoped is None:
            scoped = self.namespaces[namespace] = NamespaceStore()
        return scoped

    def get(self, namespace: str, name: str) -> Record | None:
        scoped = self.namespaces.get(namespace)
        return scoped.records.get(name) if scoped else None

    def index(self, keys: Keys, namespace: str | None) -> Index:
        """Return the index of one namespace or, for None, of all. It is built on first use."""
        scoped = None if namespace is None else self.in_namespace(namespace)
        indices = self.indices if scoped is None else scoped.indices
        index = indices.get(keys)
        if index is None:
            records, order = (self, name_order) if scoped is None else (scoped.records.values(), order_in_a_namespace)
            index = indices[keys] = (LabelIndex if keys is by_label_set else Index)(keys, records, order)
        return index

    def replace(self, old: Record | None, new: Record | None) -> None:
        either = new or old
        assert either is not None
        meta = either.metadata
        scoped = self.in_namespace(meta.namespace)
        if new is None:
            del scoped.records[meta.name]
        else:
            if (like := old or self._sibling(scoped, new)) is not None:
                new.share_with(like)
            scoped.records[meta.name] = self._latest = new
        if scoped.readers or scoped.indices or self.indices:
            readiness_only = old is not None and new is not None and new.same_but_for_readiness(old)
            scoped.readers.notify(meta.name, readiness_only)
            for index in (*scoped.indices.values(), *self.indices.values()):
                index.replace(old, new, readiness_only)

    def discard_if_unused(self, namespace: str) -> bool:
        """Drop the store of a deleted namespace. Return False if it still has records or readers."""
        scoped = self.namespaces.get(namespace)
        if scoped is None:
            return True
        if scoped.records or scoped.readers or any(index.in_use for index in scoped.indices.values()):
            return False
        del self.namespaces[namespace]
        return True

    def _sibling(self, scoped: NamespaceStore, record: Record) -> Record | None:
        """Return a record that is likely to have equal parts. In a list, the pods of one template come together."""
        if scoped.indices and (controller := record.metadata.controller):
            index = scoped.indices.get(by_controller)
            if siblings := index and index.buckets.get(controller.uid):
                return siblings[0]
        return self._latest
