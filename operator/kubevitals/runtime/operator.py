"""Connects the parts of the operator: the watches, the engine, the writer and the metrics."""

import asyncio
import gc
import logging
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from kubevitals.api.client import Client
from kubevitals.api.discovery import Served
from kubevitals.cluster.reader import Cluster
from kubevitals.cluster.store import Store
from kubevitals.cluster.tables import State
from kubevitals.diagnosis.engine import Engine
from kubevitals.diagnosis.loop import DiagnosisLoop
from kubevitals.diagnosis.result import SubjectDiagnosis
from kubevitals.diagnosis.runner import AdviceLevel
from kubevitals.kinds.base import Record
from kubevitals.model.report import Reference, Report
from kubevitals.model.text import counted
from kubevitals.outputs.event_recorder import EventRecorder
from kubevitals.outputs.history.recorder import IncidentRecorder
from kubevitals.outputs.history.stored import StoredIncident
from kubevitals.outputs.metrics import Metrics
from kubevitals.outputs.overview import overview_of
from kubevitals.outputs.stored import StoredReport
from kubevitals.outputs.tally import Tally
from kubevitals.outputs.writer import ReportWriter
from kubevitals.runtime.election import Election
from kubevitals.runtime.settings import Settings
from kubevitals.sources.live.evidence import OperatorEvidence
from kubevitals.sources.live.fetches import fetches
from kubevitals.sources.live.reflector import Reflector, Watching
from kubevitals.sources.live.scope import ListWatch
from kubevitals.sources.live.watch_manager import WatchManager

logger = logging.getLogger(__name__)

_HEARTBEAT = timedelta(minutes=1)
_SECONDS_BETWEEN_OVERVIEWS = 2
_STUCK_SECONDS = 120
_SECONDS_FOR_FIRST_EVIDENCE = 10
_COLLECT_OFTEN = (2000, 10, 10)


class Operator:
    def __init__(self, client: Client, served: Served, settings: Settings) -> None:
        self.settings = settings
        self.ready = False
        """Every kind has been listed, and the first diagnosis is complete."""
        self._served = served
        self._watching = Watching(client, settings.watch_timeout)
        self.store = Store(client.now)
        self.watch_manager = WatchManager(self._watching, self.store, settings.scope)
        self.engine = Engine(Cluster(self.store), home=settings.home, advice=AdviceLevel.BRIEF)
        self.loop = DiagnosisLoop(self.engine)
        self.evidence = OperatorEvidence(client, fetches(logs=settings.logs), self.store.evidence, self.loop.wake)
        self.tally = Tally()
        self.writer = ReportWriter(client, settings.write_rate, self._can_see)
        self.event_recorder = EventRecorder(client, self._exists)
        self.incidents = IncidentRecorder(client, self.tally)
        self.election = Election(client, settings.home)
        self.metrics = Metrics(
            self.store,
            self.loop,
            self.tally,
            self.writer,
            self._watching.restarts,
            self.engine.runner.errors,
            settings.owner_labels,
            leading=self.election.leading.is_set,
            speaking=lambda: self.election.last_known_holder or self.election.vacant,
        )
        self._overview_due = asyncio.Event()
        self.engine.listeners.append(self._diagnosis_changed)
        self.store.coverage_listeners.append(self._coverage_changed)
        self.incidents.stored.coverage_listeners.append(self._overview_due.set)
        self.writer.listeners.append(self.event_recorder.report_written)
        self.loop.listeners.append(self._settled)
        self._coverage_is_new = False
        self._behind = self.engine.behind

    @property
    def alive(self) -> bool:
        """Whether the loops turn. The API server being down is no reason to restart."""
        return not self.ready or time.monotonic() - self.loop.turned_at < _STUCK_SECONDS

    async def run(self) -> None:
        """Run all the parts for ever. If one raises, all of them end and so does this."""
        # Nearly all that start-up builds lasts, so the collector would walk it again and again for nothing.
        gc.disable()
        async with asyncio.TaskGroup() as group:
            group.create_task(self.watch_manager.run(self._served))
            for store, kind in (self.writer.stored, StoredReport), (self.incidents.stored, StoredIncident):
                for list_watch in self._own_list_watches(kind):
                    group.create_task(Reflector(self._watching, store, list_watch).run())
            await self.watch_manager.until_complete()
            await self._resume()
            group.create_task(self.evidence.run())
            await self._first_diagnosis()
            gc.freeze()
            # From here on the cycles come from broken connections, and each holds buffers.
            gc.set_threshold(*_COLLECT_OFTEN)
            gc.enable()
            self.ready = True
            self.writer.reconsider()
            logger.info("Watching: %s so far", counted(len(self.tally.root_causes()), "root cause"))
            group.create_task(self.loop.run())
            group.create_task(self._keep_overview())
            group.create_task(self.election.run(self._lead))

    async def _first_diagnosis(self) -> None:
        """Wait a little for evidence, so that a restart does not take the causes out of the stored reports."""
        await self.loop.settle()
        if not self.evidence.idle.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self.evidence.idle.wait(), _SECONDS_FOR_FIRST_EVIDENCE)
            await self.loop.settle()

    async def _resume(self) -> None:
        """Give the engine the stored reports, which are the only memory of when each finding began, and of fights."""
        table = self.writer.stored.table(StoredReport)
        changed = asyncio.Event()
        self.writer.stored.coverage_listeners.append(changed.set)
        while any(coverage.state is State.SYNCING for coverage in table.coverage.values()):
            await changed.wait()
            changed.clear()
        reports = (each for each in table if isinstance(each, StoredReport))
        self.engine.resume((each.subject, each.status) for each in reports if each.subject and each.status)

    def _diagnosis_changed(self, old: SubjectDiagnosis, new: SubjectDiagnosis) -> None:
        self.tally.diagnosis_changed(old, new)
        if old.report != new.report:
            self.incidents.diagnosis_changed(old, new)
            self.writer.report_changed(old.report, new.report)
        self._overview_due.set()

    async def _lead(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self.writer.run())
            group.create_task(self.event_recorder.run())
            group.create_task(self.incidents.run())

    def _exists(self, subject: Reference) -> bool:
        kind = self.store.type_named(subject.api_version, subject.kind)
        record = kind and self.store.table(kind).get(subject.namespace, subject.name)
        return record is not None and record.metadata.uid == subject.uid and not record.deleting

    def _own_list_watches(self, kind: type[Record]) -> list[ListWatch]:
        scope, home = self.settings.scope, self.settings.home
        namespaces = tuple(dict.fromkeys((*scope.namespaces, home))) if scope.namespaces else ()
        excluded = tuple(name for name in scope.excluded if name != home)
        return replace(scope, namespaces=namespaces, excluded=excluded).list_watches_of(kind, kind.KIND)

    def _can_see(self, subject: Reference) -> bool:
        kind = self.store.type_named(subject.api_version, subject.kind)
        state = self.store.table(kind).coverage_in(subject.namespace).state if kind else State.ABSENT
        diagnosed = self.ready and not self._coverage_is_new and subject.namespace not in self._behind
        return diagnosed and state in (State.SYNCED, State.ABSENT)

    def _coverage_changed(self) -> None:
        self._coverage_is_new = True
        self._overview_due.set()

    def _settled(self, delay: float | None) -> None:
        self.evidence.take_requests()
        self.incidents.diagnosis_settled()
        if delay is not None:
            self.metrics.delay.observe(delay)
        if self._coverage_is_new or self._behind != self.engine.behind:
            self._coverage_is_new, self._behind = False, self.engine.behind
            self.writer.reconsider()

    async def _keep_overview(self) -> None:
        overview: Report | None = None
        heartbeat = datetime.min.replace(tzinfo=UTC)
        while True:
            self._overview_due.clear()
            if (now := self.store.clock()) >= heartbeat + _HEARTBEAT:
                heartbeat = now.replace(microsecond=0)
                self.writer.reconsider()
            earlier = overview
            overview = overview_of(
                self.tally, [*self.store.gaps(), *self.incidents.gaps()], self.settings.home, heartbeat
            )
            self.writer.report_changed(earlier, overview)
            await asyncio.sleep(_SECONDS_BETWEEN_OVERVIEWS)
            with suppress(TimeoutError):
                seconds = (heartbeat + _HEARTBEAT - self.store.clock()).total_seconds()
                await asyncio.wait_for(self._overview_due.wait(), seconds)
