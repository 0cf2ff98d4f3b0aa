"""Cuts a list that the API server sent as protobuf into the values that it would keep in etcd."""

from collections.abc import Iterator
from typing import NamedTuple

MEDIA_TYPE = "application/vnd.kubernetes.protobuf"

_MAGIC = b"k8s\0"
_LENGTH_DELIMITED = 2


class Stored(NamedTuple):
    namespace: str
    name: str
    value: bytes


def stored_items(response: bytes, api_version: str, kind: str) -> Iterator[Stored]:
    """Field numbers are those of `runtime.Unknown`, of any list, and of `ObjectMeta`."""
    type_meta = _field(1, _field(1, api_version.encode()) + _field(2, kind.encode()))
    listed = _first(memoryview(response)[len(_MAGIC) :], 2)
    for item in _values(listed, 2):
        metadata = _first(item, 1)
        namespace, name = (str(_first(metadata, number), "utf-8") for number in (3, 1))
        yield Stored(namespace, name, _MAGIC + type_meta + _field(2, bytes(item)))


def _first(message: memoryview, number: int) -> memoryview:
    return next(_values(message, number))


def _values(message: memoryview, number: int) -> Iterator[memoryview]:
    """The length-delimited fields with this number. Kubernetes' other fields are all varints."""
    position = 0
    while position < len(message):
        tag, position = _read_varint(message, position)
        size, position = _read_varint(message, position)
        if tag & 7 == _LENGTH_DELIMITED:
            if tag >> 3 == number:
                yield message[position : position + size]
            position += size


def _read_varint(message: memoryview, position: int) -> tuple[int, int]:
    value = shift = 0
    while message[position] & 0x80:
        value |= (message[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
    return value | message[position] << shift, position + 1


def _field(number: int, value: bytes) -> bytes:
    head, size = bytearray([number << 3 | _LENGTH_DELIMITED]), len(value)
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + value
