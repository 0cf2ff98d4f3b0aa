"""The command that takes one item out of a list in an object's metadata."""

import json

from kubevitals.kinds.base import Record
from kubevitals.model.text import kubectl


def removing(record: Record, item: str, expected: str, key: str = "") -> str:
    """`item` is such as `finalizers/0`. The patch fails unless that, or its `key`, is still what is `expected`."""
    path = f"/metadata/{item}"
    test = {"op": "test", "path": f"{path}/{key}" if key else path, "value": expected}
    patch = json.dumps([test, {"op": "remove", "path": path}], separators=(",", ":"))
    return kubectl(record.namespace, "patch", record.target, "--type=json", "-p", patch)
