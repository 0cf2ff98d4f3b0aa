"""The kopf operator: start-up, login and clean-up."""

import asyncio
from contextlib import suppress
from typing import Any

import kopf

from kubevitals.api.client import Client, session_for
from kubevitals.model.report import GROUP
from kubevitals.runtime.operator import Operator

registry = kopf.OperatorRegistry()


@kopf.on.startup(registry=registry)
async def start(settings: kopf.OperatorSettings, memo: Any, **_: Any) -> None:
    settings.posting.enabled = False
    # kopf removes its finalizer from objects that it sees. The default name is that of every other kopf operator.
    settings.persistence.finalizer = f"{GROUP}/unused"
    settings.scanning.disabled = True
    memo.engine = asyncio.create_task(memo.operator.run(), name="engine")
    memo.engine.add_done_callback(lambda task: memo.stop.set())


@kopf.on.login(registry=registry)
async def log_in(memo: Any, **_: Any) -> kopf.AiohttpSession:
    login = memo.client.login
    return kopf.AiohttpSession(aiohttp_session=session_for(login), server=login.server)


@kopf.on.cleanup(registry=registry)
async def stop(memo: Any, **_: Any) -> None:
    memo.engine.cancel()
    await asyncio.wait([memo.engine])


async def run_under_kopf(operator: Operator, client: Client) -> None:
    """Until a signal comes. If the engine crashes, this raises its exception: a dead engine must not look alive."""
    memo = kopf.Memo(operator=operator, client=client, stop=asyncio.Event())
    await kopf.operator(registry=registry, memo=memo, standalone=True, clusterwide=True, stop_flag=memo.stop)
    with suppress(asyncio.CancelledError):
        memo.engine.result()
