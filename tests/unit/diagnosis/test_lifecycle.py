"""The life of a finding, with the real checks, as the operator sees it."""

import dataclasses
from datetime import timedelta
from functools import partial
from itertools import groupby

import pytest

from kubevitals.checks.catalogue import catalogue
from kubevitals.cluster.tables import State
from kubevitals.kinds.storage import PersistentVolumeClaim
from kubevitals.model.report import Health
from tests import kit
from tests.world import NOW, World, ago, condition, merged, rolled_out, running, unready, unscheduled, waiting

PROBED = {"readinessProbe": {"httpGet": {"port": "http"}}}
WEB = kit.deployment(**PROBED)


def stamp(world):
    return world.now.strftime("%Y-%m-%dT%H:%M:%SZ")


def down_since(since, make):
    """A Deployment that has had no pod available since then."""
    deployment, *rest = rolled_out(WEB, make)
    deployment["status"]["conditions"].append(condition("Available", "False", since=since))
    return [deployment, *rest]


def replace_pod(world, objects, make):
    *controllers, pod = objects
    fresh = make(merged(pod, {"metadata": {"name": "web-rev1-new", "uid": None, "creationTimestamp": None}}))
    world.delete(pod).put(fresh)
    return [*controllers, fresh]


def test_replacing_the_pod_of_a_workload_that_is_down_clears_nothing():
    objects = down_since(ago(minutes=12), partial(unready, since=ago(minutes=12)))
    world = World(objects, kit.service())
    before = {(each.check, each.since) for each in world.findings()}

    replace_pod(world, objects, partial(waiting, reason="ContainerCreating", since=stamp(world)))
    assert world.finding("pod-not-ready").recovering
    objects = replace_pod(world.wait(seconds=3), objects, partial(unready, since=stamp(world)))

    for _ in range(12):
        assert {(each.check, each.since) for each in world.wait(seconds=30).findings()} == before
        assert world.roots == [("pod-not-ready", "web")]


def test_a_scan_too_sees_that_a_workload_with_a_new_pod_has_long_been_down():
    world = World(down_since(ago(minutes=12), partial(unready, since=ago(seconds=20))), kit.service())

    assert world.roots == [("replicas-unavailable", "web")]
    assert world.reports["service-web"].status.health is Health.FAILING
    assert world.wait(minutes=5).wait(minutes=1).roots == [("pod-not-ready", "web")]


def test_a_finding_ends_once_the_new_pod_has_stayed_ready():
    world = World(rolled_out(WEB, unready), kit.service())

    world.put(rolled_out(WEB, partial(running, since=stamp(world))))

    assert world.wait(seconds=29).roots == [("pod-not-ready", "web")]
    assert world.wait(seconds=1).findings() == []


def test_a_finding_ends_at_once_when_its_workload_is_turned_off():
    objects = rolled_out(WEB, unready)
    world = World(objects, kit.service())

    assert world.delete(objects[-1]).put(rolled_out(kit.deployment(replicas=0, **PROBED))).findings() == []


def test_a_mended_selector_clears_at_once():
    world = World(rolled_out(WEB), kit.service(selector={"app": "wbe"}))

    assert world.roots == [("service-selector-mismatch", "web")]
    assert world.put(kit.service()).findings() == []


def test_mending_the_root_makes_no_root_of_the_workload_while_it_starts():
    app = kit.deployment(**kit.uses())
    world = World(rolled_out(app, unscheduled), kit.service(), kit.claim(storage_class="fast-sdd"))
    roots = world.roots

    world.put(merged(kit.claim(), {"status": {"phase": "Bound"}}))
    world.put(rolled_out(app, partial(waiting, reason="ContainerCreating", since=stamp(world))))

    assert (world.wait(seconds=40).roots, world.reports["deployment-web"].status.health) == (roots, Health.FAILING)
    assert [each for each in world.findings() if not each.caused_by] == []
    assert world.put(rolled_out(app, partial(running, since=stamp(world)))).findings() == []


def webhook():
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}]
    hook = {"name": "gate.example.com", "rules": rules, "failurePolicy": "Fail"}
    hook["clientConfig"] = {"service": {"namespace": "shop", "name": "web", "port": 80}}
    return kit.obj("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "gate", webhooks=[hook])


def test_a_suspect_that_is_still_pending_withdraws_nothing_and_takes_over_when_it_fires():
    world = World(rolled_out(kit.deployment(replicas=0, **PROBED)), kit.service(), webhook())
    assert world.roots == [("webhook-unavailable", "gate")]

    world.put(rolled_out(WEB, partial(unready, since=stamp(world))))

    for _ in range(9):
        assert world.wait(seconds=30).roots == [("webhook-unavailable", "gate")]
    assert world.wait(seconds=30).roots == [("pod-not-ready", "web")]


def test_pressure_on_the_node_of_a_failing_workload_withdraws_nothing():
    world = World(rolled_out(WEB, unready), kit.service(), kit.node("node-1"))
    before = {each.check for each in world.findings()}
    pressed = [condition("Ready", "True"), condition("DiskPressure", "True", since=stamp(world))]

    world.put(kit.node("node-1", conditions=pressed))

    for _ in range(6):
        assert {each.check for each in world.wait(seconds=20).findings()} >= before


def broken_ingress(written):
    return merged(kit.ingress(), {"metadata": {"managedFields": [{"manager": "helm", "time": written}]}})


@pytest.mark.parametrize("age", [10, 600])
def test_writes_do_not_begin_a_hold_again_even_after_a_restart(age):
    world = World(broken_ingress(ago(seconds=age)), kit.ingress_class()).restart()

    for step in range(6):
        world.wait(seconds=30).put(broken_ingress(stamp(world)))
        if step or age > 60:
            assert world.finding("backend-missing").since == NOW - timedelta(seconds=age)


def flap(up, down, minutes=17):
    """Returns the roots at every second second, and how often the reports changed after the first ten minutes."""
    world = World(rolled_out(WEB), kit.service())
    roots, changes = [], []
    world.engine.listeners.append(lambda old, new: old.report != new.report and changes.append(world.now))
    while world.now < NOW + timedelta(minutes=minutes):
        for seconds, make in (down, unready), (up, running):
            objects = rolled_out(WEB, make)
            objects[-1]["status"]["conditions"][1]["lastTransitionTime"] = stamp(world)
            world.put(objects)
            roots += [world.wait(seconds=2).roots for _ in range(seconds // 2)]
    return world, [each for each, _ in groupby(roots)], [each for each in changes if each > NOW + timedelta(minutes=10)]


@pytest.mark.parametrize(("up", "down"), [(6, 100), (10, 150), (20, 20), (60, 60)])
def test_a_pod_that_comes_and_goes_is_one_steady_finding(up, down):
    world, roots, late_changes = flap(up, down)

    assert roots == [[], [("pod-not-ready", "web")]]
    assert world.finding("pod-not-ready").intermittent
    assert late_changes == []
    assert world.restart().roots == [("pod-not-ready", "web")]
    assert world.wait(minutes=5).wait(minutes=1).findings() == []


def test_a_rare_blip_is_no_fault():
    assert flap(up=240, down=10, minutes=30)[1] == [[]]


def test_new_pods_that_keep_starting_and_becoming_ready_are_no_fault():
    world = World(rolled_out(kit.deployment(replicas=1, **PROBED)))
    starts = {}
    for replicas in range(2, 20):
        starts[f"web-rev1-{replicas - 1}"] = stamp(world)

        def starting(pod, newest=f"web-rev1-{replicas - 1}"):
            name = pod["metadata"]["name"]
            return unready(pod, starts[name]) if name == newest else running(pod, since=stamp(world))

        world.put(rolled_out(kit.deployment(replicas=replicas, **PROBED), starting)).wait(seconds=90)
        assert world.findings() == []


def test_a_check_that_raises_keeps_its_finding(monkeypatch):
    world = World(rolled_out(WEB), kit.service(selector={"app": "wbe"}))
    before = world.findings()
    check = catalogue()["service-selector-mismatch"]
    monkeypatch.setattr(check, "rules", [dataclasses.replace(rule, function=lambda *_: 1 / 0) for rule in check.rules])
    world.engine.runner.follow(world.engine.runner.policy)

    with pytest.raises(AssertionError, match="a check raised"):
        world.put(kit.service(selector={"app": "wbe"}, sessionAffinity="ClientIP", clusterIP="None"))

    assert world.findings() == before


def test_two_missing_keys_of_one_volume_are_two_findings_with_lives_of_their_own():
    volume = {"name": "settings", "configMap": {"name": "settings", "items": [{"key": "alpha"}, {"key": "omega"}]}}
    app = kit.deployment(pod={"volumes": [volume]}, volumeMounts=[{"name": "settings", "mountPath": "/etc/app"}])
    world = World(rolled_out(app), kit.config_map(alpha="1", omega="2"))

    world.put(kit.config_map(alpha="1")).wait(minutes=5)
    world.put(kit.config_map(other="1"))
    assert ["omega" in each.summary for each in world.findings()] == [True]

    starts = {"omega" in each.summary: each.since for each in world.wait(minutes=5).findings()}
    assert starts == {True: NOW, False: NOW + timedelta(minutes=5)}
    assert world.put(kit.config_map(omega="2")).finding("reference-missing").since == starts[False]


def test_a_stored_root_on_a_forbidden_kind_stays_and_its_symptom_still_ends_with_its_subject():
    objects = rolled_out(kit.deployment(**kit.uses()), unscheduled)
    world = World(objects, kit.claim(storage_class="fast-sdd"))
    roots = world.roots

    world.store.cover(PersistentVolumeClaim, State.FORBIDDEN)
    assert world.restart().wait(minutes=20).roots == roots

    assert list(world.delete(objects).reports) == ["persistentvolumeclaim-data"]


def test_a_pending_finding_is_suspected_with_the_time_at_which_it_fires():
    world = World(rolled_out(WEB, partial(unready, since=ago(minutes=1))), kit.service())

    status = world.reports["deployment-web"].status
    assert (status.health, world.findings()) == (Health.PROGRESSING, [])
    assert (status.suspected[0].check, status.suspected[0].fires_at) == ("pod-not-ready", NOW + timedelta(minutes=4))
    assert list(world.reports) == ["deployment-web"]


def test_what_is_only_ever_a_symptom_has_no_time_at_which_it_fires():
    world = World(rolled_out(WEB, pods=0), kit.service(), now=NOW - timedelta(minutes=119))

    subjects = world.engine.diagnosis().subjects.values()
    assert max(chain[-1].fires_at for each in subjects for chain in each.suspected) < NOW
