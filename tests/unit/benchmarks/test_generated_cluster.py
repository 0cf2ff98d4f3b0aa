import json
from collections import Counter

import pytest
import yaml

from benchmarks import accuracy
from benchmarks.dump import write_dump
from benchmarks.resources import Resource
from benchmarks.synthetic.app import Fault
from benchmarks.synthetic.cluster import SyntheticCluster, workload_of
from benchmarks.synthetic.pod_status import is_ready
from benchmarks.synthetic.shapes import Shape

NOW = 1_800_000_000


def generate(pods, seed=1, **shape):
    cluster = SyntheticCluster(Shape(**shape), pods, NOW, seed)
    return cluster, list(cluster.objects())


def test_the_seed_fixes_the_cluster():
    assert generate(50)[1] == generate(50)[1] != generate(50, seed=2)[1]


def test_an_ordinary_cluster_has_ten_pods_a_workload_and_one_in_fifty_broken():
    cluster, objects = generate(2_000)

    assert Counter(obj["kind"] for obj in objects)["Pod"] == pytest.approx(2_000, abs=2)
    assert cluster.workloads == pytest.approx(200, rel=0.15)
    assert len(cluster.broken) == pytest.approx(cluster.workloads / 50, abs=1)


def test_no_two_objects_share_a_key_and_every_owner_exists():
    _, objects = generate(500, broken_share=0.5, further_crds=3, large_config_maps=2, storm_events=20)
    metadata = [obj["metadata"] for obj in objects]

    keys = {Resource.of(o).key(o["metadata"].get("namespace", ""), o["metadata"]["name"]) for o in objects}
    assert len(keys) == len(objects)
    assert {owner["uid"] for m in metadata for owner in m.get("ownerReferences", ())} <= {m["uid"] for m in metadata}


def test_only_broken_workloads_have_unwell_pods():
    cluster, objects = generate(500, broken_share=0.5)
    pods = [obj for obj in objects if obj["kind"] == "Pod"]

    unwell = {
        workload_of(p["metadata"]["name"]) for p in pods if not is_ready(p) and p["status"]["phase"] != "Succeeded"
    }
    assert {app.fault for app in cluster.broken} == set(Fault)
    assert unwell == {app.name for app in cluster.broken if app.fault not in (Fault.SELECTOR, Fault.CONDITION)}


def test_json_and_yaml_dumps_hold_the_same_list(tmp_path):
    for name in "dump.json", "dump.yaml":
        write_dump(SyntheticCluster(Shape(), 10, NOW), tmp_path / name)
    as_json = json.loads((tmp_path / "dump.json").read_text())

    assert len(as_json["items"]) == len(generate(10)[1])
    assert yaml.load((tmp_path / "dump.yaml").read_text(), yaml.CSafeLoader) == as_json


def test_a_wrong_root_cause_is_both_a_miss_and_a_false_alarm():
    cluster, _ = generate(200)
    [crashing] = cluster.broken
    finding = {"check": "replicas-unavailable", "severity": "critical", "object": {"name": crashing.name}}
    report = {"spec": {"subject": {"kind": "Deployment"}}, "status": {"findings": [finding]}}

    row = accuracy.compare(cluster, [report])

    assert (row["Found"], row["Missed"], row["Not planted"]) == ("0", "1 container-crashing", "1 replicas-unavailable")
