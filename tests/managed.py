"""An object with managedFields, kept roughly as the API server keeps them, for tests that use `World.witness`.

Whether the real server does so is for e2e/test_ownership.py to show.
"""

import json

from tests.world import LONG_AGO, merged, stored

_ATOMIC = {"selector"}
_WITHOUT_GENERATION = {"ConfigMap", "Node", "Service"}


def leaves(value, path=()):
    """Each field with its value, by FieldsV1 keys. A list of named items is keyed, and any other is atomic."""
    if isinstance(value, dict) and value and not (path and path[-1][2:] in _ATOMIC):
        for key, child in value.items():
            yield from leaves(child, (*path, f"f:{key}"))
    elif isinstance(value, list) and value and all(isinstance(item, dict) and "name" in item for item in value):
        for item in value:
            step = "k:" + json.dumps({"name": item["name"]}, separators=(",", ":"))
            yield (*path, step, "."), None
            yield from leaves(item, (*path, step))
    else:
        yield path, value


def field_set(paths):
    tree = {}
    for path in sorted(paths):
        node = tree
        for key in path:
            node = node.setdefault(key, {})
    return tree


def _fields(manifest):
    meta = {key: value for key, value in manifest["metadata"].items() if key in ("labels", "annotations")}
    body = {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind", "metadata")}
    return dict(leaves(body | ({"metadata": meta} if meta else {})))


class Managed:
    """`manifest` is the current version. `write` makes the next and returns it."""

    def __init__(self, manifest, manager="deployer", operation="Apply", time=LONG_AGO):
        self._object = stored(manifest)
        if manifest["kind"] in _WITHOUT_GENERATION:
            del self._object["metadata"]["generation"]
        writer = manager, operation, ""
        self._owned = {writer: {path for path in _fields(self._object) if path[0] != "f:status"}}
        self._times = {writer: time}

    @property
    def manifest(self):
        entries = []
        for writer, paths in self._owned.items():
            entry = dict(zip(("manager", "operation", "subresource"), writer, strict=True))
            entry |= {"time": self._times.get(writer), "fieldsType": "FieldsV1", "fieldsV1": field_set(paths)}
            entries += [{key: value for key, value in entry.items() if value}] if paths else []
        generation = self._object["metadata"].get("generation", 0)
        return merged(self._object, {"metadata": {"managedFields": entries, "generation": generation}})

    def write(self, manager, changes, operation="Update", subresource="", time=LONG_AGO):
        """Lay `changes` over the object, as a merge patch does. An Apply also shares the fields that it agrees with."""
        before, self._object = _fields(self._object), merged(self._object, changes)
        after = _fields(self._object)
        changed = {path for path, value in after.items() if value != {} and before.get(path, ...) != value}
        removed = before.keys() - after.keys()
        for paths in self._owned.values():
            paths -= changed | removed
        writer = manager, operation, subresource
        shared = {path for path, _ in leaves(changes)} & after.keys() if operation == "Apply" else set()
        self._owned.setdefault(writer, set()).update(changed | shared)
        if changed and subresource != "scale":
            self._times[writer] = time
        meta = self._object["metadata"]
        if "generation" in meta and any(path[0] not in ("f:metadata", "f:status") for path in changed | removed):
            meta["generation"] += 1
        return self.manifest
