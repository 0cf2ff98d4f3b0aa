"""One listing of a cluster, for a command that answers once."""

import asyncio
from collections.abc import Iterable

from kubevitals.api.backoff import Backoff
from kubevitals.api.client import Client
from kubevitals.api.errors import ApiError
from kubevitals.cluster.picture import Picture
from kubevitals.cluster.tables import State
from kubevitals.sources.live.listing import LISTS_AT_ONCE, list_into, reason_of, state_after
from kubevitals.sources.live.scope import Stream

_TRIES = 3


async def list_all(client: Client, picture: Picture, streams: Iterable[Stream]) -> None:
    """A kind that cannot be listed becomes a gap in the picture's coverage."""
    limit = asyncio.Semaphore(LISTS_AT_ONCE)

    async def list_one(stream: Stream) -> None:
        backoff = Backoff()
        for tries_left in reversed(range(_TRIES)):
            try:
                async with limit:
                    await list_into(picture, client, stream)
            except ApiError as error:
                stream.cover(picture, state_after(error), reason_of(error))
                if not tries_left or state_after(error) is State.FORBIDDEN:
                    return
                await asyncio.sleep(backoff.next(error.retry_after))
            else:
                stream.cover(picture, State.SYNCED)
                return

    await asyncio.gather(*map(list_one, streams))
