"""The cluster as checks read it. Every read is recorded, so no check declares what it depends on."""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from enum import Enum, auto
from functools import wraps
from typing import Any, TypeVar

from kubevitals.cluster.changes import Change
from kubevitals.cluster.evidence import EvidenceRequest
from kubevitals.cluster.indices import (
    Keys,
    LabelIndex,
    by_controller,
    by_controller_if_unwell,
    by_involved,
    by_label_set,
    everything,
)
from kubevitals.cluster.store import Store
from kubevitals.cluster.tables import EVERYWHERE, State, Table
from kubevitals.cluster.tracking import NEVER
from kubevitals.kinds.base import OwnerReference, Record
from kubevitals.kinds.custom import Custom
from kubevitals.kinds.events import Event
from kubevitals.kinds.fields import FieldPath
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.registry import declared_type
from kubevitals.kinds.selectors import Selector

R = TypeVar("R", bound=Record)
A = TypeVar("A", bound=Hashable)
T = TypeVar("T")

SAMPLE_SIZE = 30


class NotCovered(Exception):
    """A check needs a kind that is not known in full. It ends there, and neither raises nor clears anything."""


class Strictness(Enum):
    """How well a kind must be known to be read through `cluster`, `cluster.seen` and `cluster.last_known`."""

    COMPLETE = auto()
    CURRENT = auto()
    LAST_KNOWN = auto()


class Cluster:
    """The view of the store through which checks read.

    Reads raise `NotCovered` unless the kind is listed and current, so "missing" always means missing. `cluster.seen`
    has the same methods, and finds nothing where a kind is not covered: use it for what only adds detail. It still
    refuses records that have gone stale, which only `cluster.last_known` gives.

    Results are in name order, and are not to be changed. A namespace of None means all of them.
    """

    def __init__(self, store: Store, strictness: Strictness = Strictness.COMPLETE) -> None:
        self.store = store
        self._tracker = store.tracker
        self._strictness = strictness
        self._bound: dict[Callable[..., Any], Callable[[Any], Any]] = {}
        self.seen: Cluster = Cluster(store, Strictness.CURRENT) if strictness is Strictness.COMPLETE else self
        self.last_known: Cluster = (
            self if strictness is Strictness.LAST_KNOWN else Cluster(store, Strictness.LAST_KNOWN)
        )

    @property
    def now(self) -> datetime:
        """The time, for arithmetic only. Decide with `passed`, or the check does not run again when it is due."""
        return self._tracker.now

    def passed(self, moment: datetime) -> bool:
        """Whether `moment` has come. If it has not, the check runs again when it does."""
        return self._tracker.passed(moment)

    def state(self, kind: type[Record], namespace: str | None = None) -> State:
        table = self.store.table(kind)
        self._tracker.read(table.coverage_readers, None)
        return table.coverage_in(namespace or EVERYWHERE).state

    def covers(self, kind: type[Record], namespace: str | None = None) -> bool:
        return self.state(kind, namespace) is State.SYNCED

    def is_current(self, kind: type[Record], namespace: str, name: str) -> bool:
        """Whether one object is known as it now is: its kind is covered, or is partial and includes it."""
        state = self.state(kind, namespace)
        return state is State.SYNCED or (state is State.PARTIAL and bool(self.store.table(kind).get(namespace, name)))

    def kinds(self, named: str | None = None) -> list[type[Record]]:
        """Return the kinds that are listed somewhere: all, or those whose name in lower case is `named`."""
        self._tracker.read(self.store.kind_readers, named)
        listed = [
            each
            for each, table in self.store.tables.items()
            if named in (None, each.KIND.name.lower())
            and any(coverage.state is not State.ABSENT for coverage in table.coverage.values())
        ]
        return sorted(listed, key=lambda each: (each.KIND.group, each.KIND.name, each.__name__))

    def type_named(self, api_version: str, kind: str) -> type[Record] | None:
        """Return the record type of a built-in or custom kind, in whichever version, if the kind is known."""
        if declared := declared_type(api_version, kind):
            return declared
        self._tracker.read(self.store.kind_readers, kind.lower())
        return self.store.type_named(api_version, kind)

    def get(self, kind: type[R], namespace: str, name: str) -> R | None:
        """Return one object. The namespace is ignored for a cluster-scoped kind."""
        if not kind.KIND.namespaced:
            namespace = EVERYWHERE
        scoped = self._table(kind, namespace, name).in_namespace(namespace)
        self._tracker.read(scoped.readers, name)
        return scoped.records.get(name)  # type: ignore[return-value]

    def all(self, kind: type[R], namespace: str | None = None) -> Sequence[R]:
        """Return every object of a kind. A change to any of them repeats the check, so prefer a narrower read."""
        return self.lookup(kind, namespace, everything, None)

    def sample(self, kind: type[R]) -> Sequence[R]:
        """Return a few objects of a kind. Where an example settles a question, a command then need not fetch all."""
        return self.all(kind)[:SAMPLE_SIZE]

    def lookup(self, kind: type[R], namespace: str | None, keys: Keys, key: Hashable) -> Sequence[R]:
        """Return the objects for which the module-level function `keys` gives `key`, from an index."""
        index = self._table(kind, namespace).index(keys, namespace)
        self._tracker.read(index.readers, key)
        return index.buckets.get(key, ())  # type: ignore[return-value]

    def selected(self, kind: type[R], namespace: str | None, selector: Selector) -> Sequence[R]:
        """Return the objects that a selector matches; for a workload kind, those whose pod template it matches."""
        index = self._table(kind, namespace).index(by_label_set, namespace)
        assert isinstance(index, LabelIndex)
        return index.select(selector, self._tracker)  # type: ignore[return-value]

    def owned(self, kind: type[R], owner: Record) -> Sequence[R]:
        """Return the objects of a kind whose controller is `owner`."""
        return self.lookup(kind, owner.metadata.namespace or None, by_controller, owner.metadata.uid)

    def unwell_pods(self, owner: Record) -> Sequence[Pod]:
        """Return those of `owned(Pod, owner)` that are not `well`. Call that first: this notes no read."""
        index = self.store.table(Pod).index(by_controller_if_unwell, owner.metadata.namespace or None)
        return index.buckets.get(owner.metadata.uid, ())  # type: ignore[return-value]

    def owned_customs(self, owner: Record) -> Sequence[Custom]:
        """Return the known custom resources, of any kind, whose controller is `owner`."""
        index = self.store.owned_customs
        self._tracker.read(index.readers, owner.metadata.uid)
        return index.buckets.get(owner.metadata.uid, ())  # type: ignore[return-value]

    def owner(self, namespace: str, reference: OwnerReference) -> Record | None:
        """Return the object that an owner reference in `namespace` names, if it still has that UID."""
        kind = self.type_named(reference.api_version, reference.kind)
        if kind is None:
            if self._strictness is Strictness.COMPLETE:
                raise NotCovered(reference.kind)
            return None
        found = self.get(kind, namespace, reference.name)
        return found if found is not None and found.metadata.uid == reference.uid else None

    def events(self, record: Record, *reasons: str) -> list[Event]:
        """Return the known Events about this object that have one of the reasons, newest first."""
        about = record.KIND.name, record.name
        events = self.last_known.lookup(Event, record.namespace or "default", by_involved, about)
        wanted = [e for e in events if e.reason in reasons and e.involved_object.uid in ("", record.metadata.uid)]
        return sorted(wanted, key=lambda event: event.last_seen or NEVER, reverse=True)

    def last_change(self, record: Record, path: str) -> tuple[FieldPath, Change] | None:
        """Return the last change that the operator saw at or below `path`, or of an atomic list or map above it."""
        # The history of an object changes only along with its record.
        self._tracker.read(self.store.table(type(record)).in_namespace(record.namespace).readers, record.name)
        return self.store.history.last_change(record, path)

    def changed_at(self, record: Record, path: str) -> datetime | None:
        """Return the time of `last_change`. It is None if the operator saw none, and always in a scan."""
        last = self.last_change(record, path)
        return last[1].time if last else None

    def evidence(self, request: EvidenceRequest[T], *, ask: bool = True) -> T | None:
        """Return the answer to a request, or None while there is none. The check runs again when one comes.

        Without `ask`, nothing is fetched, and it gets only what its series has shown already.
        """
        return self.store.evidence.read(request, self._tracker, ask=ask)

    def remembered(self, function: Callable[["Cluster", A], T], argument: A, ignores_readiness: bool = False) -> T:
        """Return the cached result of a function, as `derived` does. For `ignores_readiness`, see `@check`."""
        bound = self._bound.get(function)
        if bound is None:
            bound = self._bound[function] = lambda each: function(self, each)
        return self._tracker.value(bound, argument, ignores_readiness)  # type: ignore[no-any-return]

    def _table(self, kind: type[Record], namespace: str | None, name: str = "") -> Table:
        table = self.store.tables.get(kind) or self.store.table(kind)
        if table.complete or self._strictness is Strictness.LAST_KNOWN or self.covers(kind, namespace):
            return table
        if name and self.is_current(kind, namespace or EVERYWHERE, name):
            return table
        if self._strictness is Strictness.COMPLETE or table.outdated_in(namespace or EVERYWHERE):
            raise NotCovered(kind.KIND.name)
        return table


def derived(function: Callable[[Cluster, A], T]) -> Callable[[Cluster, A], T]:
    """Compute `function(cluster, argument)` once for all the checks that ask, and again when what it read changes.

    Those checks run again only if the result then differs. Use it to put a small summary (what is requested on a
    node) between a check and many busy objects. The argument must be hashable.
    """

    @wraps(function)
    def through_cache(cluster: Cluster, argument: A) -> T:
        return cluster.remembered(function, argument)

    return through_cache
