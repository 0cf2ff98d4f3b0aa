"""A pod that turns ready or unready costs little, and nothing that matters is missed for it."""

import dataclasses
from collections import Counter

import pytest

from kubevitals.checks.catalogue import catalogue
from tests import kit
from tests.growth import calls_made
from tests.world import World, ago, merged, rolled_out, running, unready

PINNED = {"pod": {"nodeSelector": {"kubernetes.io/hostname": "node-1"}}}
READS_SETTINGS = {"envFrom": [{"configMapRef": {"name": "settings"}}]}
ENDPOINTS = kit.obj(
    "discovery.k8s.io/v1",
    "EndpointSlice",
    "web-1",
    meta={"labels": {"kubernetes.io/service-name": "web"}},
    endpoints=[{"addresses": ["10.0.0.1"], "conditions": {"ready": True}}],
)


def just_unready(pod):
    pod = unready(pod)
    pod["status"]["conditions"][1]["lastTransitionTime"] = ago(seconds=0)
    return pod


def application(replicas):
    """Return a world whose Deployment has been checked more than once, and the manifests of its objects."""
    objects = rolled_out(kit.deployment(replicas=replicas, **PINNED, **READS_SETTINGS))
    around = [kit.node("node-1"), kit.config_map(), kit.service(target=8080), kit.budget(maxUnavailable=1)]
    world = World(objects, around, ENDPOINTS)
    return world.put(just_unready(objects[-1])).put(objects[-1]), objects


@pytest.fixture
def runs(monkeypatch):
    """Counts how often the rules that ignore readiness are run."""
    counter = Counter()

    def counted(rule):
        def run(*arguments):
            counter[rule.check.name] += 1
            return rule.function(*arguments)

        return dataclasses.replace(rule, function=run) if rule.ignores_readiness else rule

    for check in catalogue().values():
        monkeypatch.setattr(check, "rules", list(map(counted, check.rules)))
    return counter


def test_rules_that_ignore_readiness_do_not_run_again_and_keep_their_findings(runs):
    world, (deployment, *_, pod) = application(3)
    advice = world.findings("memory-limit-missing")
    runs.clear()

    world.put(just_unready(pod), merged(deployment, {"status": {"readyReplicas": 2}}))

    assert world.reports["deployment-web"].status.summary == "2/3 ready"
    assert (runs, world.findings("memory-limit-missing")) == ({}, advice)
    assert advice


def test_any_other_change_reaches_them():
    world, (*_, pod) = application(3)

    world.put(kit.node("node-2"), running(pod, node="node-2"))
    assert world.findings("node-no-longer-matches")
    world.put(pod)
    assert world.findings("node-no-longer-matches") == []

    policy = {"checks": [{"name": "memory-limit-missing", "enabled": False}]}
    world.put(kit.obj("kubevitals.dev/v1alpha1", "HealthPolicy", "quiet", policy))
    assert world.findings("memory-limit-missing") == []


def test_a_pod_of_a_large_workload_takes_no_more_calls_than_one_of_a_small():
    def calls(replicas):
        world, (*_, pod) = application(replicas)
        return calls_made(lambda _: world.put(just_unready(pod)).put(pod), replicas)

    assert calls(500) <= 1.1 * calls(10)
