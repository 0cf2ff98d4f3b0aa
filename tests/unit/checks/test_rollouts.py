from functools import partial

import pytest

from tests import kit
from tests.cases.rollouts import ONE_TO_A_NODE, selecting
from tests.world import (
    World,
    ago,
    condition,
    event,
    merged,
    owned_by,
    rolled_out,
    running,
    unready,
    unscheduled,
    waiting,
)

NODE = kit.node("node-1")
DEADLINE = condition("Progressing", "False", "ProgressDeadlineExceeded")
MOVING = condition("Progressing", "True", "ReplicaSetUpdated")
PULL_FAILS = partial(waiting, reason="ImagePullBackOff", message="not found")


def surging(manifest, make, progress=MOVING):
    """A Deployment whose old pods are ready, and one pod of a second revision, to which `make` gives its status."""
    deployment, old_set, *old_pods = rolled_out(manifest)
    revision = {"pod-template-hash": "rev2"}
    meta = {"name": "web-rev2", "uid": None, "labels": revision}
    meta["annotations"] = {"deployment.kubernetes.io/revision": "2"}
    new_set = owned_by(merged(old_set, {"metadata": meta}), deployment)
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-rev2-0", "labels": revision}}
    new_pod = owned_by(make(merged(manifest["spec"]["template"], pod)), new_set)
    status = {"replicas": len(old_pods) + 1, "updatedReplicas": 1, "conditions": [progress]}
    return [merged(deployment, {"status": status}), old_set, new_set, *old_pods, new_pod]


def updated(manifest, make=running, was=None, **status):
    """A StatefulSet at a second revision, whose pods are all of the first: `was`, if that differs."""
    statefulset, *pods = rolled_out(was or manifest, make)
    status = {"updateRevision": "db-rev2", "updatedReplicas": 0, **status}
    return [merged(statefulset, {"spec": manifest["spec"], "status": status}), *pods]


def bound(*modes):
    return merged(kit.claim(accessModes=list(modes), volumeName="disk"), {"status": {"phase": "Bound"}})


def on_second_node(pod):
    return merged(pod, {"spec": {"nodeName": "node-2"}, "status": {"phase": "Pending"}})


# rollout-stalled


def test_rollout_stalled_fires_while_the_old_pods_still_serve():
    finding = World(surging(kit.deployment(), unready, DEADLINE)).finding("rollout-stalled")

    assert "600 s of progressDeadlineSeconds" in finding.message
    assert finding.remedy.endswith("kubectl -n shop rollout undo deployment/web")


def test_a_stalled_rollout_is_a_symptom_of_its_new_pod():
    assert World(surging(kit.deployment(), PULL_FAILS, DEADLINE)).roots == [("image-pull-failing", "web")]


def test_rollout_stalled_is_quiet_within_a_startup_probes_allowance():
    slow = kit.deployment(startupProbe={"tcpSocket": {"port": 1}, "periodSeconds": 60, "failureThreshold": 30})
    world = World(surging(slow, partial(unready, since=ago(minutes=15)), DEADLINE))

    assert world.findings("rollout-stalled") == []
    assert world.wait(minutes=16).wait(seconds=5).findings("rollout-stalled")


def test_rollout_stalled_fires_for_a_statefulset_that_stands_still():
    world = World(updated(kit.statefulset(replicas=2)))

    assert "0 of 2 pods on the new revision" in world.finding("rollout-stalled").message


def test_rollout_stalled_is_quiet_while_a_statefulset_still_moves():
    world = World(updated(kit.statefulset(replicas=2), partial(running, since=ago(minutes=4))))

    assert world.findings() == []


@pytest.mark.parametrize("strategy", [{"type": "OnDelete"}, {"rollingUpdate": {"partition": 2}}])
def test_rollout_stalled_is_quiet_when_old_pods_are_meant_to_stay(strategy):
    assert World(updated(kit.statefulset(replicas=2, spec={"updateStrategy": strategy}))).findings() == []


# rollout-deadlock


@pytest.mark.parametrize(
    ("manifest", "says"),
    [
        (kit.deployment(ports=kit.host_port(8443)), "hostPort 8443"),
        (kit.deployment(pod=ONE_TO_A_NODE), "anti-affinity"),
        (kit.deployment(**kit.uses()), "ReadWriteOncePod"),
    ],
)
def test_rollout_deadlock_fires_when_the_old_pod_holds_the_place(manifest, says):
    world = World(NODE, bound("ReadWriteOncePod"), kit.volume("disk"), surging(manifest, unscheduled, DEADLINE))

    assert world.roots == [("rollout-deadlock", "web")]
    assert says in world.finding("rollout-deadlock").message


def test_rollout_deadlock_fires_for_a_volume_attached_to_another_node():
    *objects, pod = surging(kit.deployment(**kit.uses()), on_second_node)
    refusal = event(pod, "FailedAttachVolume", "Multi-Attach error")
    world = World(NODE, kit.node("node-2"), bound("ReadWriteOnce"), kit.volume("disk"), objects, pod, refusal)

    assert world.roots == [("rollout-deadlock", "web")]
    assert '"type":"Recreate"' in world.finding("rollout-deadlock").remedy


def test_rollout_deadlock_is_quiet_for_a_shared_volume():
    world = World(bound("ReadWriteMany"), surging(kit.deployment(**kit.uses()), on_second_node))

    assert world.findings("rollout-deadlock") == []


def test_rollout_deadlock_is_quiet_when_an_old_pod_may_go():
    manifest = kit.deployment(replicas=4, ports=kit.host_port(8443))

    assert World(NODE, surging(manifest, unscheduled)).findings("rollout-deadlock") == []


def test_a_pod_that_would_not_fit_anyway_is_no_deadlock():
    manifest = kit.deployment(ports=kit.host_port(8443), pod={"nodeSelector": {"disk": "nvme"}})

    assert World(NODE, surging(manifest, unscheduled)).roots == [("pod-unschedulable", "web")]


# statefulset-wedged

BROKEN = kit.statefulset(image=kit.IMAGE_NOT_FOUND)


def test_statefulset_wedged_fires_as_the_root_of_the_old_pods_fault():
    world = World(updated(kit.statefulset(), PULL_FAILS, was=BROKEN))

    assert world.roots == [("statefulset-wedged", "db")]
    assert world.finding("statefulset-wedged").remedy.endswith("kubectl -n shop delete pod db-0")


def test_a_statefulset_never_looks_well_between_its_fault_and_the_wedge():
    world = World(updated(BROKEN, PULL_FAILS))

    assert world.put(updated(kit.statefulset(), PULL_FAILS, was=BROKEN)).roots == [("statefulset-wedged", "db")]


def test_statefulset_wedged_is_quiet_when_the_new_template_has_the_same_fault():
    assert World(updated(BROKEN, PULL_FAILS)).roots == [("image-pull-failing", "db")]


def test_statefulset_wedged_is_quiet_while_the_old_pod_may_still_start():
    assert World(updated(kit.statefulset(), partial(unready, since=ago(minutes=1)))).findings() == []


def test_statefulset_wedged_is_quiet_below_the_partition():
    held_back = kit.statefulset(spec={"updateStrategy": {"rollingUpdate": {"partition": 1}}})

    assert World(updated(held_back, PULL_FAILS, was=BROKEN)).findings("statefulset-wedged") == []


# selector-overlap and rollback-impossible


def test_selector_overlap_fires_once_for_workloads_with_one_selector():
    twins = [selecting(make(name), app="web") for make, name in [(kit.deployment, "a"), (kit.daemonset, "b")]]

    world = World(map(rolled_out, twins))

    assert world.roots == [("selector-overlap", "b")]
    assert "Deployment a" in world.finding("selector-overlap").message


def test_selector_overlap_fires_on_the_broader_selector_in_manifests():
    world = World(kit.deployment(), selecting(kit.deployment("x"), app="web", track="canary"), applied=False)

    assert world.roots == [("selector-overlap", "web")]


def test_selector_overlap_is_quiet_for_a_job_and_for_a_twin_at_zero():
    idle_twin = selecting(kit.deployment("blue", replicas=0), app="web")
    world = World(rolled_out(kit.deployment()), rolled_out(idle_twin), kit.job(labels={"app": "web"}))

    assert world.findings("selector-overlap") == []


def test_rollback_impossible_fires_as_advice():
    world = World(rolled_out(kit.deployment(spec={"revisionHistoryLimit": 0})))

    assert world.finding("rollback-impossible").severity == "advice"


def test_rollback_impossible_is_quiet_by_default():
    assert World(rolled_out(kit.deployment())).findings("rollback-impossible") == []
