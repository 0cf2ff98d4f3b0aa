"""The small parsers and wording helpers."""

import shlex
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubevitals.diagnosis.policies import judge
from kubevitals.kinds.base import Record
from kubevitals.kinds.decoding import decode
from kubevitals.kinds.quantity import amount, spelt
from kubevitals.kinds.registry import declared_types
from kubevitals.model.text import kubectl, listed, nearest, printable

KEYS = [
    "metadata",
    "spec",
    "status",
    "name",
    "labels",
    "annotations",
    "conditions",
    "template",
    "managedFields",
    "checks",
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)
OBJECTS = st.dictionaries(st.sampled_from(KEYS), JSON, max_size=4)


@pytest.mark.parametrize(
    ("text", "value"),
    [("250m", "0.25"), ("1.5Ki", "1536"), ("2e3", "2000"), ("1E", "1e18"), (0.5, "0.5"), ("1G", "1e9")],
)
def test_quantities(text, value):
    assert amount(text) == Decimal(value)


def test_amounts_are_spelt_as_in_manifests():
    assert [spelt("cpu", amount("1500m")), spelt("cpu", amount(2)), spelt("memory", amount("1.5Gi"))] == [
        "1500m",
        "2",
        "1536Mi",
    ]


@given(st.text("0123456789.+-eEKMGimnu ", max_size=12))
def test_any_text_is_a_quantity_or_a_value_error(text):
    try:
        assert amount(text).is_finite()
    except ValueError as error:
        assert "not a quantity" in str(error)


@given(st.sampled_from(declared_types()), st.fixed_dictionaries({"metadata": OBJECTS, "spec": JSON, "status": JSON}))
def test_any_object_decodes_to_a_record(record_type, value):
    assert isinstance(decode(record_type, msgspec.json.encode(value)).name, str)


def test_a_malformed_entry_of_managed_fields_is_passed_over():
    entries = ["junk", {"manager": "odd", "time": "yesterday"}, {"manager": "helm"}]

    record = decode(Record, msgspec.json.encode({"metadata": {"name": "a", "managedFields": entries}}))

    assert (record.unreadable, [each.manager for each in record.metadata.managed]) == ("", ["helm"])


@given(JSON, JSON)
def test_any_policy_is_judged(spec, applied):
    assert isinstance(judge(spec, applied).problem, str)


@given(st.text())
def test_no_control_character_survives(text):
    assert not any(ord(each) < 32 or 127 <= ord(each) < 160 for each in printable(text))


@given(st.text(st.characters(exclude_characters="\0")), st.text(min_size=1))
def test_a_suggested_command_stays_one_command_whatever_the_names(name, namespace):
    assert shlex.split(kubectl(namespace, "describe", name)) == ["kubectl", "-n", namespace, "describe", name]


def test_near_names():
    names = ["fast-ssd", "standard", "web", "web-v2"]

    assert [nearest(each, names) for each in ("fast-sdd", "Standard", "wbe", "db", "gold")] == [
        "fast-ssd",
        "standard",
        "web",
        None,
        None,
    ]


def test_lists_read_as_english():
    assert [listed("a"), listed("aab"), listed("abcde")] == ["a", "a and b", "a, b, c and 2 more"]
