"""Reports as a List of HealthReports, for programs."""

import json
import re
from collections.abc import Sequence

import msgspec

from kubevitals.model.report import Report
from kubevitals.outputs.manifests import manifest_of

_BEYOND_ASCII = re.compile("[^\x00-\x7e]+")


def _encoded(reports: Sequence[Report]) -> bytes:
    return msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": [manifest_of(each) for each in reports]})


def as_json(reports: Sequence[Report]) -> str:
    """In ASCII, which no locale garbles and no terminal obeys."""
    text = msgspec.json.format(_encoded(reports)).decode()
    return _BEYOND_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text) + "\n"


def as_yaml(reports: Sequence[Report]) -> str:
    import yaml

    return yaml.dump(msgspec.json.decode(_encoded(reports)), Dumper=yaml.CSafeDumper, sort_keys=False, width=120)
