"""The kopf operator: start-up, login, clean-up, and the status of HealthPolicies."""

import asyncio
import itertools
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import aiohttp
import kopf

from kubevitals.api.client import Client, session_for
from kubevitals.kinds.policies import HealthPolicy
from kubevitals.model.report import GROUP
from kubevitals.runtime.operator import Operator
from kubevitals.runtime.policy_status import status_patch

registry = kopf.OperatorRegistry()

_RETRY_SECONDS = 5


@kopf.on.startup(registry=registry)
async def start(settings: kopf.OperatorSettings, memo: Any, **_: Any) -> None:
    settings.posting.enabled = False
    # kopf removes its finalizer from objects that it sees. The default name is that of every other kopf operator.
    settings.persistence.finalizer = f"{GROUP}/unused"
    # Scanning would decode every CRD in the cluster in full.
    settings.scanning.disabled = True
    settings.networking.error_backoffs = itertools.repeat(_RETRY_SECONDS)
    settings.watching.server_timeout = memo.operator.settings.watch_timeout
    settings.watching.client_timeout = memo.operator.settings.watch_timeout + _RETRY_SECONDS
    settings.watching.reconnect_backoff = 1
    memo.engine = asyncio.create_task(memo.operator.run(), name="engine")
    memo.engine.add_done_callback(lambda task: memo.stop.set())


@kopf.on.login(registry=registry)
async def log_in(memo: Any, **_: Any) -> kopf.AiohttpSession:
    """kopf looks for its kinds once. So it gets credentials only when HealthPolicies are there to be read."""
    if memo.get("logged_in"):
        await asyncio.sleep(_RETRY_SECONDS)
    await memo.operator.feed.until_covered(HealthPolicy)
    memo.logged_in = True
    login = memo.client.login
    return kopf.AiohttpSession(aiohttp_session=session_for(login, _outlast_absence), server=login.server)


async def _outlast_absence(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """kopf ends the process if its kind's CRD is removed, but it retries a broken connection."""
    response = await send(request)
    if response.status == HTTPStatus.NOT_FOUND and request.method == "GET":
        response.release()
        raise aiohttp.ClientConnectionError("HealthPolicies are not served at present")
    return response


@kopf.on.event(GROUP, HealthPolicy.KIND.version, HealthPolicy.KIND.plural, registry=registry)
async def reconcile_policy(event: kopf.RawEvent, patch: kopf.Patch, memo: Any, **_: Any) -> None:
    """An event handler, because kopf's others would put annotations and a finalizer on the policy."""
    if event["type"] != "DELETED" and (changes := status_patch(event["object"])):
        await memo.operator.election.leading.wait()
        patch.status.update(changes)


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
