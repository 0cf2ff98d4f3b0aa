"""Writes objects straight into a lab's etcd.

Through the API, 150,000 pods would take most of an hour, and their ages and managedFields could not be set.
The API server reads JSON from etcd as well as protobuf, and serves either in the same way.
"""

import asyncio
from collections.abc import Iterable, Iterator

import aetcd  # type: ignore[import-untyped]
import msgspec

from benchmarks.resources import Resource
from benchmarks.synthetic.objects import Json

# etcd keeps its last 5,000 transactions in memory, so large ones would cost gigabytes.
_TRANSACTION_BYTES = 100_000
_TRANSACTION_OPERATIONS = 128
_WRITERS = 16


def _as_json(obj: Json) -> tuple[bytes, bytes]:
    key = Resource.of(obj).key(obj["metadata"].get("namespace", ""), obj["metadata"]["name"])
    return key, msgspec.json.encode(obj)


class Etcd:
    """Make it on the lab's network, and only on one lab in a process: gRPC's threads stay where they began."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner()
        options = {"grpc.enable_http_proxy": 0, "grpc.max_receive_message_length": -1}
        self._client = aetcd.Client("127.0.0.1", options=options)

    def close(self) -> None:
        self._runner.run(self._client.close())
        self._runner.close()

    def put(self, objects: Iterable[Json]) -> None:
        self.put_values(map(_as_json, objects))

    def put_values(self, values: Iterable[tuple[bytes, bytes]]) -> None:
        transactions = self._transactions(values)

        async def write_some() -> None:
            for operations in transactions:
                await self._client.transaction(compare=[], success=operations, failure=[])

        async def write_all() -> None:
            await asyncio.gather(*(write_some() for _ in range(_WRITERS)))

        self._runner.run(write_all())

    def delete(self, prefix: str) -> None:
        self._runner.run(self._client.delete_prefix(prefix.encode()))

    def values(self, prefix: str) -> list[bytes]:
        return [found.value for found in self._runner.run(self._client.get_prefix(prefix.encode()))]

    def _transactions(self, values: Iterable[tuple[bytes, bytes]]) -> Iterator[list[object]]:
        operations: dict[bytes, object] = {}
        size = 0
        for key, value in values:
            if size >= _TRANSACTION_BYTES or len(operations) == _TRANSACTION_OPERATIONS or key in operations:
                yield list(operations.values())
                operations, size = {}, 0
            operations[key] = self._client.transactions.put(key, value)
            size += len(value)
        if operations:
            yield list(operations.values())
