"""The loop behind `wait`: judge the object after each change, until there is a verdict or the time is up."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from kubevitals.cluster.subjects import SubjectKey
from kubevitals.cluster.tracking import NEVER
from kubevitals.commands.connection import Connection
from kubevitals.commands.targets import Named
from kubevitals.diagnosis.gate import Progress, progress_of
from kubevitals.model.errors import Trouble
from kubevitals.outputs.terminal.wait import Commentary
from kubevitals.sources.live.inquiry import WatchedInquiry
from kubevitals.sources.live.scope import Scope

_CONFIRMATION = timedelta(seconds=1)
"""Each kind has its own watch, so for a moment the objects can disagree. A failure has to outlast that."""
_GATHER_SECONDS = 0.2
_LONGEST_SLEEP_SECONDS = 1.0


async def follow(connection: Connection, scope: Scope, named: Named, timeout: timedelta, steady: timedelta) -> bool:
    """Whether the object's current generation became healthy."""
    deadline = datetime.now(UTC) + timeout if timeout else NEVER
    try:
        async with asyncio.TaskGroup() as tasks:
            inquiry = WatchedInquiry(connection.client, connection.readable(scope), tasks)
            arrived = await _until_verdict(inquiry, await connection.find(named, inquiry), deadline, steady)
            inquiry.stop()
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
    return arrived


async def _until_verdict(inquiry: WatchedInquiry, key: SubjectKey, deadline: datetime, steady: timedelta) -> bool:
    commentary = Commentary(datetime.now(UTC))
    state, since = None, datetime.now(UTC)
    while True:
        inquiry.changed.clear()
        progress = await inquiry.answer(lambda fresh: progress_of(key, fresh, datetime.now(UTC)))
        now = datetime.now(UTC)
        if progress is None:
            raise Trouble(f"{key[0].KIND.name} {key[2]} was deleted.")
        if (current := None if inquiry.outage else _state_of(progress)) != state:
            state, since = current, now
        if state is None:
            if now >= deadline:
                raise Trouble(f"The time is up, and the cluster cannot be read: {inquiry.outage}.")
            commentary.say(f"Cannot read the cluster: {inquiry.outage}", now)
        elif progress.arrived and now - since >= steady:
            commentary.arrived(progress)
            return True
        elif progress.failures and (now - since >= _CONFIRMATION or now >= deadline):
            commentary.failed(progress, now)
            return False
        elif now >= deadline:
            commentary.timed_out(progress, now)
            return False
        else:
            commentary.under_way(progress, now)
        await asyncio.sleep(_GATHER_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(inquiry.changed.wait(), _LONGEST_SLEEP_SECONDS - _GATHER_SECONDS)


def _state_of(progress: Progress) -> tuple[int, bool, bool]:
    return progress.account.record.metadata.generation, progress.arrived, bool(progress.failures)
