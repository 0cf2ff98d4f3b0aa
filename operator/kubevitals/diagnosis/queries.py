"""A view that notes what the checks ask for, so that just that can be fetched."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from kubevitals.cluster.indices import Keys, by_controller, by_involved, by_node, everything
from kubevitals.cluster.reader import SAMPLE_SIZE, Cluster, R, Strictness
from kubevitals.cluster.store import Store
from kubevitals.cluster.tables import EVERYWHERE, State
from kubevitals.diagnosis.dependents import unscheduled
from kubevitals.kinds.base import Labels, Record
from kubevitals.kinds.batch import Job
from kubevitals.kinds.custom import Custom
from kubevitals.kinds.selectors import Selector
from kubevitals.kinds.workloads import TEMPLATE_HASH, Replicated

NODE_FIELD = "spec.nodeName"
_JOB_LABEL = "controller-uid"


class Query(NamedTuple):
    """Objects of one kind that a single request can fetch. It may bring more than was asked for, but never less."""

    kind: type[Record]
    namespace: str = EVERYWHERE
    name: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    fields: tuple[tuple[str, str], ...] = ()
    any_of: frozenset[tuple[str, str]] = frozenset()
    """Labels with one key, of which an object must have one."""
    sample: bool = False
    """Only the objects of the list's first page."""

    @property
    def whole(self) -> "Query":
        return Query(self.kind, self.namespace)

    @property
    def breadth(self) -> int:
        """How much the query fetches: 0 for some objects, 1 for a namespace, 2 for the cluster."""
        return 0 if self != self.whole else 1 if self.namespace else 2

    def was_merged_for(self, other: "Query") -> bool:
        """Whether its `any_of` takes in all that a query by labels asks for."""
        labels = set(other.labels)
        return self.whole == other.whole and labels.issuperset(self.labels) and not labels.isdisjoint(self.any_of)


class RecordingReader(Cluster):
    """Answers from the store as if it were complete. That is so once all of `queries` is in it."""

    def __init__(self, store: Store, queries: set[Query], strictness: Strictness = Strictness.COMPLETE) -> None:
        super().__init__(store, strictness)
        self.queries = queries
        if strictness is Strictness.COMPLETE:
            self.seen = RecordingReader(store, queries, Strictness.CURRENT)
        if strictness is not Strictness.LAST_KNOWN:
            self.last_known = RecordingReader(store, queries, Strictness.LAST_KNOWN)

    def state(self, kind: type[Record], namespace: str | None = None) -> State:
        """Return a kind's coverage.

        One that could not be read in all namespaces counts as synced in one, so that it is tried there.
        """
        coverage = self.store.table(kind).coverage
        if namespace and kind.KIND.namespaced and coverage and namespace not in coverage:
            return State.SYNCED
        return super().state(kind, namespace)

    def get(self, kind: type[R], namespace: str, name: str) -> R | None:
        if name:
            self._note(kind, namespace, name=name)
        return super().get(kind, namespace, name)

    def sample(self, kind: type[R]) -> Sequence[R]:
        self.queries.add(Query(kind, sample=True))
        return super().lookup(kind, None, everything, None)[:SAMPLE_SIZE]

    def lookup(self, kind: type[R], namespace: str | None, keys: Keys, key: Hashable) -> Sequence[R]:
        if keys is by_node or keys is unscheduled:
            self._note(kind, namespace, fields=((NODE_FIELD, str(key)),))
        elif keys is by_involved and isinstance(key, tuple):
            self._note(kind, namespace, fields=(("involvedObject.name", key[1]),))
        else:
            self._note(kind, namespace)
        return super().lookup(kind, namespace, keys, key)

    def selected(self, kind: type[R], namespace: str | None, selector: Selector) -> Sequence[R]:
        by_own_labels = kind.selectable_labels is Record.selectable_labels
        self._note(kind, namespace, labels=selector.match_labels if by_own_labels else None)
        return super().selected(kind, namespace, selector)

    def owned(self, kind: type[R], owner: Record) -> Sequence[R]:
        self._note(kind, owner.namespace, labels=_labels_of_dependents(owner))
        return super().lookup(kind, owner.namespace or None, by_controller, owner.metadata.uid)

    def owned_customs(self, owner: Record) -> Sequence[Custom]:
        """Ask only for the custom kinds of the owner's vendor, since a cluster can have hundreds of others."""
        for kind in list(self.store.tables):
            if issubclass(kind, Custom) and _vendor(kind) == _vendor(type(owner)):
                self._note(kind, owner.namespace)
        return super().owned_customs(owner)

    def _note(
        self,
        kind: type[Record],
        namespace: str | None,
        name: str = "",
        labels: Labels | None = None,
        fields: tuple[tuple[str, str], ...] = (),
    ) -> None:
        within = namespace if namespace and kind.KIND.namespaced else EVERYWHERE
        self.queries.add(Query(kind, within, name, tuple(sorted((labels or {}).items())), fields))


def _vendor(kind: type[Record]) -> list[str]:
    return kind.KIND.group.split(".")[-2:]


def _labels_of_dependents(owner: Record) -> Labels:
    """Return the labels by which to fetch an owner's dependents.

    The pod-template-hash is left out, so that one request serves all the ReplicaSets of a Deployment.
    """
    if isinstance(owner, Replicated):
        return {key: value for key, value in owner.spec.selector.match_labels.items() if key != TEMPLATE_HASH}
    if isinstance(owner, Job):
        return {key: value for key, value in owner.selectable_labels.items() if key.endswith(_JOB_LABEL)}
    return {}
