"""Decodes the spec of the pods of one template once.

The JSON of their specs differs in two names only: the node's, and the random one of the service account token's volume.
So a spec is first looked up by a digest of its JSON without those, which is several times quicker than decoding it.
"""

import re
from weakref import WeakValueDictionary

from msgspec.json import Decoder
from msgspec.structs import force_setattr

from kubevitals.kinds.decoding import decode_at
from kubevitals.kinds.placement import NodeSelector, NodeSelectorTerm
from kubevitals.kinds.podspec import TOKEN_VOLUME, PodSpec
from kubevitals.kinds.selectors import Requirement

_SPEC = Decoder(PodSpec)
_TOKEN_PREFIX = TOKEN_VOLUME.encode()
_find_token = re.compile(rb"%b\w{5}" % _TOKEN_PREFIX).search
_NODE_KEY = b'"nodeName":'
_match_node = re.compile(rb' ?"([\w.-]+)"').match

# As the API server writes them. A spec in any other form decodes to the same, but shares less of the work.
_PIN = b'{"key":"metadata.name","operator":"In","values":["%b"]}'
_TOKEN_MOUNT = b'{"name":"%b","readOnly":true,"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount"}'

_in_use: WeakValueDictionary[int, PodSpec] = WeakValueDictionary()


def decode_pod_spec(json: bytes) -> tuple[PodSpec, str]:
    """Return a pod's spec without its node and its token's volume, and the name of that node."""
    token = found[0] if (found := _find_token(json)) else _TOKEN_PREFIX
    head, _, tail = json.replace(token, _TOKEN_PREFIX).rpartition(_NODE_KEY)
    node = b""
    if found := _match_node(tail):
        node, tail = found[1], tail[found.end() :].replace(_PIN % found[1], _PIN)
    digest = hash((head, tail))
    if (spec := _in_use.get(digest)) is not None:
        return spec, node.decode()

    spec = decode_at(_SPEC, _without_mounts_of(token, json), "spec")
    node_name, pinned = spec.node_name, _is_pinned(spec)
    # The names could have been found in other places: a selector can have a label that is called nodeName.
    token_is_right = token == _TOKEN_PREFIX or token.decode() in [each.name for each in spec.volumes]
    node_is_right = node.decode() == node_name and _NODE_KEY not in head and tail.count(_PIN) == pinned
    if token_is_right and node_is_right:
        _in_use[digest] = spec
    force_setattr(spec, "node_name", "")
    force_setattr(spec, "volumes", tuple([each for each in spec.volumes if not each.name.startswith(TOKEN_VOLUME)]))
    if pinned:
        force_setattr(spec.affinity.node_affinity, "required", None)
    return spec, node_name


def _without_mounts_of(token: bytes, json: bytes) -> bytes:
    """Make the JSON of the containers that of their template's, so that the two share them."""
    mount = _TOKEN_MOUNT % token
    return json.replace(b"," + mount, b"").replace(b',"volumeMounts":[%b]' % mount, b"")


def _is_pinned(spec: PodSpec) -> bool:
    """Whether its required node affinity only names the node that it is on, as that of a DaemonSet's pod does."""
    required = spec.affinity.node_affinity.required
    return required is not None and required == NodeSelector(
        (NodeSelectorTerm(match_fields=(Requirement("metadata.name", "In", (spec.node_name,)),)),)
    )
