"""Fetches only what a diagnosis reads: diagnose, fetch what was asked for, and repeat until nothing is missing."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from kubevitals.api.client import Client, path_of
from kubevitals.api.errors import ApiError
from kubevitals.cluster.picture import Picture
from kubevitals.cluster.tables import EVERYWHERE, Coverage, State
from kubevitals.cluster.view import Cluster
from kubevitals.diagnosis.needs import Asking, Need
from kubevitals.kinds.base import Kind, Part, Record
from kubevitals.sources.live.reflector import Reflector, Watching
from kubevitals.sources.live.scope import Stream
from kubevitals.sources.live.snapshot import list_all

T = TypeVar("T")

MOST_ACROSS_NAMESPACES = 3000
"""A kind with more objects than this is not listed in all namespaces for the sake of a few subjects."""
_MOST_BY_NAME = 50
_MOST_BY_SELECTOR = 12
"""Past these, one list of the kind is cheaper than further requests."""
_REQUESTS_AT_ONCE = 16
_ESCAPES = str.maketrans({mark: "\\" + mark for mark in "\\,="})


@dataclass(frozen=True, kw_only=True)
class _Slice(Stream):
    need: Need

    @property
    def query(self) -> dict[str, str | int]:
        need = self.need
        fields = [("metadata.name", need.name)] if need.name else need.fields
        terms = [self.kind.field_selector, *(f"{key}={value.translate(_ESCAPES)}" for key, value in fields)]
        selectors = {
            "fieldSelector": ",".join(filter(None, terms)),
            "labelSelector": ",".join(f"{key}={value}" for key, value in need.labels),
        }
        return {name: selector for name, selector in selectors.items() if selector}


class _Remainder(Part):
    remaining_item_count: int = 0


class _FirstPage(Part):
    metadata: _Remainder = _Remainder()


class Inquiry:
    """Each need is kept in a picture of its own, since they overlap and a list replaces all that it finds there."""

    def __init__(self, client: Client, kinds: dict[type[Record], Kind]) -> None:
        self.client = client
        self.kinds = kinds
        """Those that may be read, as the server has them."""
        self._parts: dict[Need, Picture] = {}
        self._requests = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    async def answer(self, question: Callable[[Callable[[], Cluster]], T]) -> T:
        """What `question` gives once it reads nothing that has not been fetched. It is handed a maker of views."""
        asked: set[Need] = set()
        while True:
            result = question(lambda: Asking(self.picture(), asked))
            if not (missing := self._missing(asked)):
                return result
            asked.clear()
            await self.fetch(missing)

    async def fetch(self, needs: Iterable[Need]) -> None:
        new = [need for need in dict.fromkeys(needs) if need.kind in self.kinds and need not in self._parts]
        await asyncio.gather(*map(self._fetch, new))

    def coverage_of(self, need: Need) -> Coverage:
        return self._parts[need].table(need.kind).coverage_in(need.namespace)

    def picture(self) -> Picture:
        """All that has been fetched. A kind counts as covered wherever no request for it has failed."""
        picture = Picture()
        coverages = {(kind, EVERYWHERE): Coverage(State.SYNCED) for kind in self.kinds}
        for need, part in self._parts.items():
            for record in part.table(need.kind):
                picture.put(record)
            if (coverage := self.coverage_of(need)).state is not State.SYNCED:
                coverages[need.kind, need.namespace] = coverage
        for (kind, scope), coverage in coverages.items():
            picture.cover(kind, coverage.state, scope, coverage.reason)
        return picture

    async def _fill(self, part: Picture, stream: Stream) -> None:
        await list_all(self.client, part, [stream])

    async def _fetch(self, need: Need) -> None:
        part = self._parts[need] = Picture()
        stream = _Slice(need.kind, self.kinds[need.kind], need.namespace, need=need)
        async with self._requests:
            if need.breadth == 2 and stream.kind.namespaced and await self._too_many(stream):
                stream.cover(part, State.ABSENT, "too many in all namespaces, which only scan -A reads")
            else:
                await self._fill(part, stream)

    async def _too_many(self, stream: Stream) -> bool:
        try:
            body = await self.client.get(path_of(stream.kind), {"limit": 1}, stream.accept("PartialObjectMetadataList"))
            return msgspec.json.decode(body, type=_FirstPage).metadata.remaining_item_count >= MOST_ACROSS_NAMESPACES
        except (ApiError, msgspec.DecodeError):
            return False  # The list itself will fail, and say why.

    def _missing(self, asked: set[Need]) -> list[Need]:
        """Only the narrowest: a check that finds nothing searches widely, and it may have no cause to next time."""
        new = [need for need in asked if need.kind in self.kinds and not self._has(need)]
        counts = Counter((need.whole, bool(need.name)) for need in (*self._parts, *new) if not need.breadth)

        def worth_asking(need: Need) -> Need:
            most = _MOST_BY_NAME if need.name else _MOST_BY_SELECTOR
            return need.whole if counts[need.whole, bool(need.name)] > most else need

        wanted = {worth_asking(need) for need in new} - self._parts.keys()
        narrowest = min((need.breadth for need in wanted), default=0)
        return [need for need in wanted if need.breadth == narrowest]

    def _has(self, need: Need) -> bool:
        wider = (each for each in (need.whole, Need(need.kind)) if each in self._parts)
        return need in self._parts or any(self.coverage_of(each).state is State.SYNCED for each in wider)


class WatchedInquiry(Inquiry):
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

    async def _fill(self, part: Picture, stream: Stream) -> None:
        reflector, known = Reflector(self._watching, part, stream), asyncio.Event()
        part.listeners.append(lambda old, new: self.changed.set())
        part.coverage_listeners += (self.changed.set, known.set)
        self._watches.append(self._tasks.create_task(reflector.run()))
        await known.wait()
