"""Reports as a List of HealthReports, for programs."""

import re
from collections.abc import Sequence

import msgspec

from kubevitals.model.report import Report
from kubevitals.outputs.manifests import manifest_of

_LEFT_AS_IS_BY_JSON = re.compile("[\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def _encoded(reports: Sequence[Report]) -> bytes:
    return msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": [manifest_of(each) for each in reports]})


def as_json(reports: Sequence[Report]) -> str:
    text = msgspec.json.format(_encoded(reports)).decode()
    return _LEFT_AS_IS_BY_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def as_yaml(reports: Sequence[Report]) -> str:
    import yaml

    return yaml.dump(msgspec.json.decode(_encoded(reports)), Dumper=yaml.CSafeDumper, sort_keys=False, width=120)
