"""Fetches only what a diagnosis reads: diagnose, fetch what was asked for, and repeat until nothing is missing."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from kubevitals.api.client import Client, path_of
from kubevitals.api.errors import ApiError
from kubevitals.cluster.reader import SAMPLE_SIZE, Cluster
from kubevitals.cluster.store import Store
from kubevitals.cluster.tables import EVERYWHERE, Coverage, State
from kubevitals.diagnosis.custom_kinds import decoding_rule, rules_in
from kubevitals.diagnosis.queries import NODE_FIELD, Query, RecordingReader
from kubevitals.kinds.base import Kind, Part, Record
from kubevitals.kinds.custom import Custom
from kubevitals.kinds.policies import HealthPolicy
from kubevitals.model.policy import CustomKindRule
from kubevitals.sources.live.reflector import Reflector, Watching
from kubevitals.sources.live.scope import ListWatch
from kubevitals.sources.live.snapshot import list_all

T = TypeVar("T")

MOST_ACROSS_NAMESPACES = 3000
"""A kind with more objects than this is not listed in all namespaces for the sake of a few subjects."""
_MOST_BY_NAME = 50
_MOST_BY_SELECTOR = 12
"""Past these, one list of the kind is cheaper than further requests."""
_MOST_IN_ONE_SELECTOR = 100
_REQUESTS_AT_ONCE = 16
_POLICIES = Query(HealthPolicy)
_ESCAPES = str.maketrans({mark: "\\" + mark for mark in "\\,="})


@dataclass(frozen=True, kw_only=True)
class _Slice(ListWatch):
    query: Query

    @property
    def parameters(self) -> dict[str, str | int]:
        query = self.query
        fields = [("metadata.name", query.name)] if query.name else query.fields
        terms = [self.kind.field_selector, *(f"{key}={value.translate(_ESCAPES)}" for key, value in fields)]
        labels = [f"{key}={value}" for key, value in query.labels]
        if query.any_of:
            keys, values = zip(*sorted(query.any_of), strict=True)
            labels.append(f"{keys[0]} in ({','.join(values)})")
        selectors = {"fieldSelector": ",".join(filter(None, terms)), "labelSelector": ",".join(labels)}
        return {name: selector for name, selector in selectors.items() if selector}

    @property
    def sample_size(self) -> int:
        return SAMPLE_SIZE if self.query.sample else 0

    @property
    def first_page(self) -> dict[str, str | int]:
        # The watch cache has an index of pods by node. From etcd, the server would read every pod in the cluster.
        return {"resourceVersion": "0"} if dict(self.query.fields).get(NODE_FIELD) else {}


def _merged(queries: Iterable[Query]) -> list[Query]:
    """Make one query of those that select by the same label keys, as the workloads of one release do.

    The server reads all of a namespace's objects for each selector. The key with the most values tells them apart best.
    """
    groups = defaultdict(list)
    for query in queries:
        groups[query.whole, tuple(key for key, _ in query.labels)].append(query)
    merged = []
    for (whole, keys), alike in groups.items():
        if keys and 1 < len(alike) <= _MOST_IN_ONE_SELECTOR:
            by_key = [frozenset(labels) for labels in zip(*(each.labels for each in alike), strict=True)]
            common = tuple(label for labels in by_key if len(labels) == 1 for label in labels)
            merged.append(whole._replace(labels=common, any_of=max(by_key, key=len)))
        else:
            merged += alike
    return merged


class _Remainder(Part):
    remaining_item_count: int = 0


class _FirstPage(Part):
    metadata: _Remainder = _Remainder()


class OnDemandFetcher:
    """Fetches each query into a store of its own, since queries overlap and a list replaces a store's records."""

    def __init__(self, client: Client, kinds: dict[type[Record], Kind]) -> None:
        self.client = client
        self.kinds = kinds
        """Those that may be read, as the server has them."""
        self._parts: dict[Query, Store] = {}
        self._requests = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    async def answer(self, question: Callable[[Callable[[], Cluster]], T]) -> T:
        """Fetch what `question` reads until nothing is missing, and return its result.

        It is passed a function that makes a reader.
        """
        asked: set[Query] = set()
        while True:
            result = question(lambda: RecordingReader(self.store(), asked))
            if not (missing := self._missing(asked)):
                return result
            asked.clear()
            await self.fetch(missing)

    async def fetch(self, queries: Iterable[Query]) -> None:
        wanted = [query for query in dict.fromkeys(queries) if query.kind in self.kinds]
        if any(issubclass(query.kind, Custom) for query in wanted):
            await self.fetch([_POLICIES])  # Their rules apply as custom resources are decoded.
        await asyncio.gather(*(self._fetch(query) for query in wanted if query not in self._parts))

    def coverage_of(self, query: Query) -> Coverage:
        return self._parts[query].table(query.kind).coverage_in(query.namespace)

    def store(self) -> Store:
        """Return a store of all that has been fetched.

        A kind counts as covered wherever no request for it has failed.
        """
        store = Store()
        coverages = {(kind, EVERYWHERE): Coverage(State.SYNCED) for kind in self.kinds}
        for query, part in self._parts.items():
            for record in part.table(query.kind):
                store.put(record)
            if (coverage := self.coverage_of(query)).state is not State.SYNCED:
                coverages[query.kind, query.namespace] = coverage
        for (kind, scope), coverage in coverages.items():
            store.cover(kind, coverage.state, scope, coverage.reason)
        return store

    async def _fill(self, part: Store, list_watch: ListWatch) -> None:
        await list_all(self.client, part, [list_watch])

    async def _fetch(self, query: Query) -> None:
        part = self._parts[query] = Store(self.client.now)
        list_watch = _Slice(
            query.kind, self.kinds[query.kind], query.namespace, rule=self._rule_for(query.kind), query=query
        )
        async with self._requests:
            if query.breadth == 2 and list_watch.kind.namespaced and await self._too_many(list_watch):
                list_watch.cover(part, State.ABSENT, "too many in all namespaces, which only scan -A reads")
            else:
                await self._fill(part, list_watch)

    def _rule_for(self, kind: type[Record]) -> CustomKindRule | None:
        policies = self._parts.get(_POLICIES) if issubclass(kind, Custom) else None
        return decoding_rule(rules_in(policies.table(HealthPolicy)), kind) if policies else None

    async def _too_many(self, list_watch: ListWatch) -> bool:
        try:
            body = await self.client.get(
                path_of(list_watch.kind), {"limit": 1}, list_watch.accept("PartialObjectMetadataList")
            )
            return msgspec.json.decode(body, type=_FirstPage).metadata.remaining_item_count >= MOST_ACROSS_NAMESPACES
        except (ApiError, msgspec.DecodeError):
            return False  # The list itself will fail, and say why.

    def _missing(self, asked: set[Query]) -> list[Query]:
        """Return the narrowest of the queries that have not been fetched.

        A check that finds nothing searches widely, and may not need to once those are in.
        """
        new = _merged([query for query in asked if query.kind in self.kinds and not self._has(query)])
        counts = Counter((query.whole, bool(query.name)) for query in (*self._parts, *new) if not query.breadth)

        def worth_asking(query: Query) -> Query:
            most = _MOST_BY_NAME if query.name else _MOST_BY_SELECTOR
            return query.whole if counts[query.whole, bool(query.name)] > most else query

        wanted = {worth_asking(query) for query in new} - self._parts.keys()
        narrowest = min((query.breadth for query in wanted), default=0)
        return [query for query in wanted if query.breadth == narrowest]

    def _has(self, query: Query) -> bool:
        wider = (each for each in (query.whole, Query(query.kind)) if each in self._parts)
        return (
            query in self._parts
            or any(self.coverage_of(each).state is State.SYNCED for each in wider)
            or any(each.was_merged_for(query) for each in self._parts if each.any_of)
        )


class WatchingFetcher(OnDemandFetcher):
    """Keeps all that it has fetched current, for as long as `tasks` runs."""

    def __init__(self, client: Client, kinds: dict[type[Record], Kind], tasks: asyncio.TaskGroup) -> None:
        super().__init__(client, kinds)
        self.changed = asyncio.Event()
        self._watching = Watching(client, lists_at_once=_REQUESTS_AT_ONCE)
        self._tasks = tasks
        self._watches: list[asyncio.Task[None]] = []

    @property
    def outage(self) -> str:
        """Why some of what was fetched is not current, if that is so."""
        coverages = map(self.coverage_of, self._parts)
        return next((each.reason for each in coverages if each.state is State.STALE), "")

    def stop(self) -> None:
        for watch in self._watches:
            watch.cancel()

    async def _fill(self, part: Store, list_watch: ListWatch) -> None:
        reflector, known = Reflector(self._watching, part, list_watch), asyncio.Event()
        part.listeners.append(lambda old, new: self.changed.set())
        part.coverage_listeners += (self.changed.set, known.set)
        self._watches.append(self._tasks.create_task(reflector.run()))
        await known.wait()
