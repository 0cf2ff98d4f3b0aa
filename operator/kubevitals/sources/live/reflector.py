"""The one list-and-watch loop. Each stream has its own, so one kind's trouble stops no other."""

import asyncio
import logging
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

import msgspec
from msgspec import Raw

from kubevitals.api.backoff import Backoff
from kubevitals.api.client import Client, Status, path_of
from kubevitals.api.errors import ApiError, Refused, Unreachable
from kubevitals.cluster.store import Store
from kubevitals.cluster.tables import State
from kubevitals.kinds.decoding import shallow
from kubevitals.kinds.registry import BUILT_IN_GROUPS
from kubevitals.sources.live.listing import LISTS_AT_ONCE, list_into, reason_of, state_after
from kubevitals.sources.live.scope import ListWatch

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 3
"""A break shorter than this is not called stale. It is shorter than the shortest hold."""
_SILENCE_MARGIN_SECONDS = 5
_STEADY_SECONDS = 5
_CONFIRM_SECONDS = 10
_FROM_THE_FUTURE = "Too large resource version"
_LONGEST_WAIT_FOR_RIGHTS_SECONDS = 300
_CATCH_UP_SECONDS = 0.5
"""A resumed watch is accepted first, and only then brings what was missed, or says that it cannot."""


@dataclass
class Watching:
    """What all the loops of one process share."""

    client: Client
    timeout_seconds: int = 60
    """The server is asked to end each watch within this. One that it does not end has gone silent."""
    restarts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Watches that ended in an error, by group and kind."""
    lists_at_once: int = LISTS_AT_ONCE
    rights_changed: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once and then replaced, when a role or a binding changes."""

    def __post_init__(self) -> None:
        # Built-in kinds have turns of their own, so that custom ones behind a dead webhook cannot hold them up.
        self.lists = {built_in: asyncio.Semaphore(self.lists_at_once) for built_in in (True, False)}

    def note_new_rights(self) -> None:
        self.rights_changed.set()
        self.rights_changed = asyncio.Event()


class _Event(msgspec.Struct):
    type: str
    object: Raw


class _Position(msgspec.Struct, rename="camel"):
    resource_version: str


class _Bookmark(msgspec.Struct):
    metadata: _Position


_EVENT = msgspec.json.Decoder(_Event)


class Reflector:
    def __init__(self, watching: Watching, store: Store, list_watch: ListWatch, *, from_cache: bool = False) -> None:
        """With `from_cache`, the first list may come from the server's watch cache, as the watch after it does.

        Any later list follows trouble, in which the cache may have fallen behind, and so is read from etcd.
        """
        self._from_cache = from_cache
        self._watching = watching
        self._store = store
        self._list_watch = list_watch
        self._version = ""
        self._interrupted = False
        self._state = State.SYNCING
        self._state_since = time.monotonic()
        self._backoff = Backoff()
        self._going_stale: asyncio.TimerHandle | None = None
        list_watch.cover(store, State.SYNCING)

    async def run(self) -> None:
        try:
            while True:
                rights_changed = self._watching.rights_changed
                try:
                    await self._list_and_watch()
                except ApiError as error:
                    self._note(error)
                    await asyncio.sleep(self._backoff.next(error.retry_after))
                    if self._state is State.FORBIDDEN:
                        await self._wait_for_rights(rights_changed)
        finally:
            self._cancel_going_stale()

    async def _wait_for_rights(self, rights_changed: asyncio.Event) -> None:
        """Wait before trying a forbidden kind again.

        Hundreds can be forbidden for good, so the wait grows with the refusal's age.
        """
        lasted = time.monotonic() - self._state_since
        with suppress(TimeoutError):
            await asyncio.wait_for(rights_changed.wait(), min(lasted / 4, _LONGEST_WAIT_FOR_RIGHTS_SECONDS))

    async def _list_and_watch(self) -> None:
        resuming = bool(self._version)
        if not resuming:
            async with self._watching.lists[self._list_watch.kind.group in BUILT_IN_GROUPS]:
                cached, self._from_cache = self._from_cache, False
                self._version = await list_into(self._store, self._watching.client, self._list_watch, from_cache=cached)
        elif self._interrupted:
            await self._confirm_version()
        longest = self._watching.timeout_seconds
        seconds, began = random.randint(longest * 2 // 3, longest), time.monotonic()
        self._interrupted, version = True, self._version
        try:
            await self._watch(seconds, _CATCH_UP_SECONDS if resuming else 0)
        finally:
            if (lasted := time.monotonic() - began) > min(seconds, _STEADY_SECONDS):
                self._backoff.reset()
        # A busy server drops a watch that it cannot feed quickly enough. That is no fault while each gets further.
        if lasted <= _CATCH_UP_SECONDS and self._version == version:
            raise Unreachable("The watch ends as soon as it begins")
        self._interrupted = lasted < seconds

    async def _confirm_version(self) -> None:
        """Test the resourceVersion with a list.

        After etcd is restored, the version lies ahead of the server's. A watch then waits for it in silence, but a list
        fails.
        """
        list_watch = self._list_watch
        parameters: dict[str, str | int] = {
            "limit": 1,
            "resourceVersion": self._version,
            "resourceVersionMatch": "NotOlderThan",
        }
        path = path_of(list_watch.kind, list_watch.namespace)
        await self._watching.client.get_once(
            path, parameters, list_watch.accept("PartialObjectMetadataList"), _CONFIRM_SECONDS
        )

    async def _watch(self, seconds: int, seconds_until_current: float) -> None:
        list_watch = self._list_watch
        parameters: dict[str, str | int] = {
            **list_watch.parameters,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": seconds,
        }
        path, accept = path_of(list_watch.kind, list_watch.namespace), list_watch.accept("PartialObjectMetadata")
        async with self._watching.client.stream(path, parameters, accept, seconds + _SILENCE_MARGIN_SECONDS) as lines:
            current = asyncio.get_running_loop().call_later(seconds_until_current, self._become, State.SYNCED)
            try:
                async for line in lines:
                    try:
                        self._take(_EVENT.decode(line))
                    except RecursionError:
                        self._take(_EVENT.decode(shallow(line)))
            except msgspec.DecodeError as error:
                self._version = ""
                raise Unreachable(f"The watch sent something that is not an event: {error}") from error
            finally:
                current.cancel()

    def _take(self, event: _Event) -> None:
        if event.type == "ERROR":
            status = msgspec.json.decode(event.object, type=Status)
            raise Refused(status.code, status.message)
        if event.type == "BOOKMARK":
            self._version = msgspec.json.decode(event.object, type=_Bookmark).metadata.resource_version
            return
        record = self._list_watch.decode(event.object)
        self._version = record.metadata.resource_version
        if event.type == "DELETED":
            self._store.remove(type(record), record.namespace, record.name)
        else:
            self._store.witness(record, event.object)

    def _note(self, error: ApiError) -> None:
        kind = self._list_watch.kind
        if self._state is State.SYNCED:
            self._watching.restarts[kind.group, kind.name] += 1
        if isinstance(error, Refused) and (error.code == HTTPStatus.GONE or _FROM_THE_FUTURE in str(error)):
            self._version = ""
        state, reason = state_after(error), reason_of(error)
        if state is State.FORBIDDEN or self._state in (State.STALE, State.FORBIDDEN):
            self._become(state, reason)
        elif self._going_stale is None:
            self._going_stale = asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._become, state, reason)

    def _become(self, state: State, reason: str = "") -> None:
        self._cancel_going_stale()
        if state is not self._state:
            if state is not State.SYNCED:
                logger.warning("Not covering %s (%s): %s", self._list_watch, state, reason)
            elif self._state is not State.SYNCING:
                logger.info("Covering %s again", self._list_watch)
            self._state, self._state_since = state, time.monotonic()
            self._list_watch.cover(self._store, state, reason)

    def _cancel_going_stale(self) -> None:
        if self._going_stale is not None:
            self._going_stale.cancel()
            self._going_stale = None
