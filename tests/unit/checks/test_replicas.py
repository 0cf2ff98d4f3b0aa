from functools import partial

from tests import kit
from tests.world import NOW, World, ago, condition, merged, rolled_out, unready, unscheduled


def test_replicas_unavailable_fires_when_pods_stay_unready():
    world = World(rolled_out(kit.deployment(replicas=2), pods=1))

    finding = world.finding("replicas-unavailable")
    assert (finding.severity, finding.message) == ("warning", "It has 1 of 2 pods ready.")


def test_replicas_unavailable_is_quiet_while_pods_start():
    world = World(rolled_out(kit.deployment(), partial(unready, since=ago(seconds=20))))

    assert world.findings() == []
    assert world.reports["deployment-web"].status.health == "Progressing"


def test_replicas_unavailable_is_quiet_at_zero_and_with_no_eligible_node():
    world = World(rolled_out(kit.deployment(replicas=0)), rolled_out(kit.daemonset(spec={"replicas": 0})))

    assert world.findings() == []
    assert {each.status.health for each in world.reports.values()} == {"Idle"}


def test_replicas_unavailable_is_quiet_for_a_daemon_on_a_node_that_has_left():
    gone = kit.node("node-1", taint="ToBeDeletedByClusterAutoscaler", conditions=[condition("Ready", "Unknown")])

    assert World(gone, rolled_out(kit.daemonset(), unready)).findings("replicas-unavailable") == []


def test_replicas_behind_a_scheduling_gate_are_only_advice():
    gated = kit.deployment(pod={"schedulingGates": [{"name": "example.com/queue"}]})

    world = World(rolled_out(gated, unscheduled), advice=True)

    assert world.findings() == []
    assert "example.com/queue" in world.finding("replicas-unavailable").message


def test_a_pod_that_vanishes_starts_the_clock_afresh():
    deployment, _, pod = objects = rolled_out(kit.deployment())
    world = World(objects)

    world.delete(pod).put(merged(deployment, {"status": {"readyReplicas": 0}})).wait(minutes=9)
    assert world.findings() == []

    assert world.wait(minutes=2).finding("replicas-unavailable").since == NOW


def test_a_statefulset_may_wait_out_a_long_grace_period():
    statefulset, pod = rolled_out(kit.statefulset(), unready)
    world = World(statefulset, merged(pod, {"metadata": {"deletionTimestamp": ago(minutes=-30)}}))

    assert world.findings() == []
    assert world.wait(minutes=32).wait(minutes=4).roots == [("pod-stuck-terminating", "db-0")]


def test_without_pods_to_see_a_pending_claim_of_the_template_is_the_root():
    workload = rolled_out(kit.deployment(**kit.uses()), unscheduled)
    claim = merged(kit.claim(storage_class="absent"), {"status": {"phase": "Pending"}})

    assert World(workload, claim, without=["Pod"]).roots == [("claim-pending", "data")]
