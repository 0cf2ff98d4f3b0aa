"""Decodes the spec of the pods of one template once.

In a list such pods come one after another, and the JSON of their specs differs in two names only: the node's, and the
random one of the service account token's volume. So a spec is first compared with the last one that was decoded, with
those two filled in, which is several times quicker than decoding it.
"""

import re
from typing import NamedTuple

from msgspec import ValidationError
from msgspec.json import Decoder
from msgspec.structs import force_setattr

from kubevitals.kinds.podspec import TOKEN_VOLUME, PodSpec
from kubevitals.kinds.sharing import shared

_SPEC = Decoder(PodSpec)
_NODE_KEY = b'"nodeName":"'
_are_names = re.compile(rb"(?:%b\w{5})? [\w.-]+" % TOKEN_VOLUME.encode()).fullmatch


class _Decoded(NamedTuple):
    spec: PodSpec
    head: list[bytes]
    """The JSON up to the node's name, split at each mention of the token's volume."""
    token: slice
    """Where the first mention is."""
    tail: bytes
    """The JSON after the node's name."""


class SiblingSpecs:
    def __init__(self) -> None:
        self._last: _Decoded | None = None

    def decode(self, json: bytes) -> tuple[PodSpec, str]:
        """Return a pod's spec without its node and its token's volume, and the name of that node."""
        if (last := self._last) and json.endswith(last.tail):
            token = json[last.token]
            head = token.join(last.head)
            node = json[len(head) : -len(last.tail)]
            if json.startswith(head) and _are_names(token + b" " + node):
                return last.spec, node.decode()
        return self._decode_anew(json)

    def _decode_anew(self, json: bytes) -> tuple[PodSpec, str]:
        try:
            spec = _SPEC.decode(json)
        except ValidationError as error:
            raise ValueError(str(error).replace("`$", "`$.spec")) from error
        node, token, others = spec.node_name, b"", []
        for volume in spec.volumes:
            if volume.name.startswith(TOKEN_VOLUME):
                token = volume.name.encode()
            else:
                others.append(shared(volume))
        force_setattr(spec, "node_name", "")
        force_setattr(spec, "volumes", tuple(others))
        before, _, after = json.rpartition(_NODE_KEY)
        # A selector can have a label that is called nodeName.
        if node and after.startswith(f'{node}"'.encode()) and b"nodeName" not in before:
            head = (before + _NODE_KEY).split(token) if token else [before + _NODE_KEY]
            self._last = _Decoded(spec, head, slice(len(head[0]), len(head[0]) + len(token)), after[len(node) :])
        return spec, node
