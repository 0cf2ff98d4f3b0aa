"""Keeps a store current: one reflector for each list and watch, started and stopped as kinds come and go."""

import asyncio
import logging
from contextlib import suppress

from kubevitals.api.backoff import Backoff
from kubevitals.api.discovery import Served, discover
from kubevitals.api.errors import ApiError
from kubevitals.cluster.store import Store
from kubevitals.cluster.tables import EVERYWHERE, State
from kubevitals.kinds.base import Record
from kubevitals.kinds.custom import CustomResourceDefinition
from kubevitals.kinds.events import Event
from kubevitals.kinds.policies import HealthPolicy
from kubevitals.kinds.registry import BUILT_IN_GROUPS
from kubevitals.sources.live.listing import forget
from kubevitals.sources.live.reflector import Reflector, Watching
from kubevitals.sources.live.scope import ListWatch, Scope

logger = logging.getLogger(__name__)

_ANNOUNCE_KINDS = ("CustomResourceDefinition", "APIService", "HealthPolicy")
_RBAC = "rbac.authorization.k8s.io"
_LOOKS_AFTER_A_CHANGE = (0.3, 2.0)
"""Seconds. Discovery lags a little behind a definition, so it is asked twice."""
_SECONDS_FOR_A_FAILING_KIND = 30
_SECONDS_BETWEEN_LOOKS = 60
"""Finds new kinds even with no right to watch definitions."""


def _target_of(list_watch: ListWatch) -> tuple[str, ...]:
    """Return what a watch follows. That stays the same when a custom kind moves to another version."""
    return list_watch.kind.group, list_watch.kind.name, list_watch.kind.field_selector, list_watch.namespace


class WatchManager:
    def __init__(self, watching: Watching, store: Store, scope: Scope) -> None:
        self._watching = watching
        self._store = store
        self._scope = scope
        self._tasks: dict[ListWatch, asyncio.Task[None]] = {}
        self._started = False
        self._patient = True
        self._kinds_changed = asyncio.Event()
        self._coverage_changed = asyncio.Event()
        store.listeners.append(self._record_changed)
        store.coverage_listeners.append(self._coverage_changed.set)

    @property
    def complete(self) -> bool:
        """Whether every kind has been listed or refused. One that fails is waited for only if it is built in."""
        # Kinds are listed in order, so the last is the likeliest to be awaited.
        return self._started and not any(map(self._awaited, reversed(self._tasks)))

    async def until_complete(self) -> None:
        while not self.complete:
            await self._next_coverage_change()

    async def until_covered(self, record_type: type[Record]) -> None:
        while self._store.table(record_type).coverage_in(EVERYWHERE).state is not State.SYNCED:
            await self._next_coverage_change()

    async def run(self, served: Served) -> None:
        for note in self._scope.idle_pattern_notes(served):
            logger.warning(note)
        asyncio.get_running_loop().call_later(_SECONDS_FOR_A_FAILING_KIND, self._lose_patience)
        async with asyncio.TaskGroup() as group:
            self._reconcile(group, self._scope.declared_list_watches(served), served)
            for needed in CustomResourceDefinition, HealthPolicy:
                while self._store.table(needed).coverage_in(EVERYWHERE).state is State.SYNCING:
                    await self._next_coverage_change()
            self._kinds_changed.clear()
            self._follow(group, served)
            self._started = True
            self._coverage_changed.set()
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._kinds_changed.wait(), _SECONDS_BETWEEN_LOOKS)
                pauses = _LOOKS_AFTER_A_CHANGE if self._kinds_changed.is_set() else (0,)
                self._kinds_changed.clear()
                for pause in pauses:
                    await asyncio.sleep(pause)
                    self._follow(group, await self._discover())

    def _awaited(self, list_watch: ListWatch) -> bool:
        state = self._store.table(list_watch.record_type).coverage_in(list_watch.namespace).state
        needed = list_watch.kind.group in BUILT_IN_GROUPS and list_watch.record_type is not Event
        return state is State.SYNCING or (state is State.STALE and needed and self._patient)

    def _lose_patience(self) -> None:
        self._patient = False
        self._coverage_changed.set()

    async def _next_coverage_change(self) -> None:
        self._coverage_changed.clear()
        await self._coverage_changed.wait()

    def _record_changed(self, old: Record | None, new: Record | None) -> None:
        record = new or old
        if record is not None and record.KIND.name in _ANNOUNCE_KINDS:
            self._kinds_changed.set()
        elif record is not None and record.KIND.group == _RBAC:
            self._watching.note_new_rights()

    async def _discover(self) -> Served:
        backoff = Backoff()
        while True:
            try:
                return await discover(self._watching.client)
            except ApiError as error:
                logger.debug("Discovery failed: %s", error)
                await asyncio.sleep(backoff.next(error.retry_after))

    def _follow(self, group: asyncio.TaskGroup, served: Served) -> None:
        list_watches = self._scope.declared_list_watches(served) + self._scope.custom_list_watches(served, self._store)
        self._reconcile(group, list_watches, served)

    def _reconcile(self, group: asyncio.TaskGroup, list_watches: list[ListWatch], served: Served) -> None:
        wanted = {_target_of(list_watch): list_watch for list_watch in list_watches}
        for list_watch in list(self._tasks):
            successor = wanted.get(_target_of(list_watch))
            if successor == list_watch or (successor is None and self._may_return(list_watch, served)):
                continue
            self._tasks.pop(list_watch).cancel()
            if successor is None or successor.record_type is not list_watch.record_type:
                forget(self._store, list_watch)
        for list_watch in wanted.values():
            if list_watch not in self._tasks:
                # The server fills a custom kind's cache only when it is first asked, and refuses until then.
                cached = list_watch.kind.group in BUILT_IN_GROUPS
                reflector = Reflector(self._watching, self._store, list_watch, from_cache=cached)
                self._tasks[list_watch] = group.create_task(reflector.run(), name=f"watch of {list_watch}")

    def _may_return(self, list_watch: ListWatch, served: Served) -> bool:
        """Whether discovery leaves a kind out only for now, as it does while an API server starts."""
        kind = list_watch.kind
        definition = self._store.table(CustomResourceDefinition).get(EVERYWHERE, f"{kind.plural}.{kind.group}")
        defined = isinstance(definition, CustomResourceDefinition) and any(
            each.served for each in definition.spec.versions
        )
        return defined or kind.group in served.silent_groups or kind.group in BUILT_IN_GROUPS
