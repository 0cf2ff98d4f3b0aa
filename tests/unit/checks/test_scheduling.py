from decimal import Decimal
from functools import partial

import msgspec
import pytest

from kubevitals.checks.common.pods import node_of
from kubevitals.checks.scheduling import _neighbours, _node_traits
from kubevitals.kinds.demands import requests_of
from kubevitals.kinds.podspec import PodSpec
from tests import kit
from tests.cases.scheduling import HOST, REQUIRED, WEB, ZONE, asking, pod_rule, requiring, spread
from tests.world import World, ago, condition, event, merged, owned_by, rolled_out, running, stored, unscheduled

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NODE = kit.node("node-1", "zone-a", labels={"disk": "ssd"})
TAINTED = kit.node("node-2", taint="dedicated")


def pending(workload=None, message="0/1 nodes are available.", **fields):
    return rolled_out(workload or kit.deployment(**fields), partial(unscheduled, message=message))


def with_taint(node, key):
    return merged(node, {"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}})


def lost(name):
    node = kit.node(name, conditions=[condition("Ready", "Unknown", "NodeStatusUnknown", since=ago(minutes=9))])
    return with_taint(node, "node.kubernetes.io/unreachable")


def cpu(quantity):
    return {"requests": {"cpu": quantity}}


def said(*objects):
    return World(*objects).finding("pod-unschedulable").message


@pytest.mark.parametrize(("cores", "hinted"), [("500", True), ("8", False), ("5000", False)])
def test_cores_that_would_fit_as_millicores_are_pointed_out(cores, hinted):
    remedy = World(NODE, pending(resources=cpu(cores))).finding("pod-unschedulable").remedy

    assert (f"is {cores}m." in remedy) is hinted


def test_requests_add_up_as_in_the_scheduler():
    spec = {
        "initContainers": [
            {"name": "early", "resources": cpu("1")},
            {"name": "proxy", "restartPolicy": "Always", "resources": cpu("300m")},
            {"name": "late", "resources": cpu("900m")},
        ],
        "containers": [{"name": "app", "resources": {"requests": {"cpu": "200m"}, "limits": {"memory": "1Ki"}}}],
        "overhead": {"cpu": "50m"},
    }

    def requested(spec):
        return requests_of(msgspec.json.decode(msgspec.json.encode(spec), type=PodSpec))

    assert requested(spec) == {"cpu": Decimal("1.25"), "memory": 1024}
    assert requested(spec | {"resources": cpu("3")})["cpu"] == Decimal("3.05")


def test_pod_unschedulable_fires_with_the_most_that_is_free():
    world = World(NODE, running(kit.pod("hog", resources=cpu("1234m"))), pending(resources=cpu("1")))

    finding = world.finding("pod-unschedulable")
    assert "requests 1 cpu; the most that is free on a node that it may use is about 760m, of 2" in finding.message
    assert finding.field == "spec.template.spec.containers[app].resources.requests[cpu]"
    assert world.roots == [("pod-unschedulable", "web")]


def test_a_small_pod_elsewhere_neither_changes_the_words_nor_filters_the_nodes_again(monkeypatch):
    world = World(NODE, running(kit.pod("hog", resources=cpu("1234m"))), pending(resources=cpu("1")))
    before = world.finding("pod-unschedulable")
    monkeypatch.setattr(_node_traits.Taints, "admits", None)

    world.put(running(kit.pod("small", resources=cpu("1m"))))

    assert world.finding("pod-unschedulable") == before


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"resources": asking("memory", "500G")}, "requests 500G memory; the largest node that it may use has 8Gi"),
        ({"resources": asking("nvidia.com/gpu", "1")}, "nvidia.com/gpu, and no node that it may use has any"),
        ({"pod": {"resources": cpu("3")}}, "requests 3 cpu"),
        ({"pod": {"nodeSelector": {"disk": "nvme"}}}, "wants disk=nvme; the nodes have disk=ssd"),
        ({"pod": {"nodeSelector": {"disktype": "ssd"}}}, "no label disktype, but have disk=ssd"),
        ({"pod": {"affinity": {"nodeAffinity": {REQUIRED: requiring(ZONE, "zone-c")}}}}, f"{ZONE}=zone-a and"),
        ({"pod": {"nodeSelector": {ZONE: "zone-b"}}}, "does not tolerate: dedicated:NoSchedule"),
        (
            {"pod": {"nodeSelector": {ZONE: "zone-b"}, "tolerations": [{"key": "dedicated", "value": "db"}]}},
            "Its toleration is for dedicated=db.",
        ),
        ({"pod": spread("rack")}, "the nodes have no label rack"),
        ({"pod": pod_rule("podAffinity", {"matchLabels": {"app": "wbe"}})}, "no such pod runs; some have app=web"),
    ],
)
def test_the_deciding_constraint_is_named(fields, words):
    assert words in said(NODE, TAINTED, pending(**fields))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            {"ports": kit.host_port(80)},
            "hostPort 80 is taken on every node that the pod may use (node-1), by Pod first",
        ),
        ({"pod": pod_rule("podAntiAffinity")}, f"forbids a pod with app=web in the same {HOST}"),
        ({"pod": spread()}, "nodeTaintsPolicy is Ignore"),
        ({"pod": spread(minDomains=3, nodeTaintsPolicy="Honor")}, "minDomains is 3 but the nodes span only node-1"),
    ],
)
def test_a_pod_that_is_there_already_decides(fields, words):
    first = running(kit.pod("first", labels={"app": "web"}, **fields))

    assert words in said(NODE, TAINTED, first, pending(**fields))


def test_a_running_pods_anti_affinity_keeps_others_away():
    loner = running(kit.pod("loner", pod=pod_rule("podAntiAffinity")))

    assert "has a pod of Pod loner" in said(NODE, loner, pending())


def test_a_node_can_be_full_of_pods():
    assert "limit of pods (at most 1)" in said(kit.node("node-1", pods="1"), running(kit.pod("other")), pending())


def test_a_volume_that_is_not_yet_bound_decides_too():
    local = kit.storage_class("local", "kubernetes.io/no-provisioner", volumeBindingMode="WaitForFirstConsumer")
    volume = kit.volume("local", nodeAffinity={"required": requiring(HOST, "node-9")})

    world = World(NODE, local, volume, kit.claim(storage_class="local"), pending(**kit.uses()))

    assert world.roots == [("pod-unschedulable", "web")]
    assert f"{HOST}=node-9, by the nodeAffinity of PersistentVolume local" in world.finding("pod-unschedulable").message


def test_a_class_can_allow_no_zone_that_has_a_node():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["zone-c"]}]}]
    zonal = kit.storage_class("zonal", volumeBindingMode="WaitForFirstConsumer", allowedTopologies=allowed)

    assert "zone-c, by the allowedTopologies" in said(
        NODE, zonal, kit.claim(storage_class="zonal"), pending(**kit.uses())
    )


def test_a_pending_claim_is_the_root_unless_the_pod_would_not_fit_anyway():
    claim = kit.claim(storage_class="absent")

    assert World(NODE, claim, pending(**kit.uses())).roots == [("claim-pending", "data")]
    both = World(NODE, claim, pending(resources=cpu("64"), **kit.uses()))
    assert both.roots == [("claim-pending", "data"), ("pod-unschedulable", "web")]


def test_a_lost_node_is_the_root_only_if_the_pod_would_fit_it():
    hog = running(kit.pod("hog", resources=cpu("2")))

    assert World(NODE, lost("node-3"), hog, pending(resources=cpu("1"))).roots == [("node-not-ready", "node-3")]
    assert ("pod-unschedulable", "web") in World(NODE, lost("node-3"), pending(resources=cpu("64"))).roots


def test_a_cordon_is_named_with_its_remedy():
    cordoned = merged(with_taint(NODE, "node.kubernetes.io/unschedulable"), {"spec": {"unschedulable": True}})

    assert World(cordoned, pending()).finding("pod-unschedulable").remedy.endswith(": kubectl uncordon node-1")


def test_without_nodes_the_scheduler_is_quoted():
    told = "0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available."

    world = World(pending(message=told), without=("Node",))

    assert world.finding("pod-unschedulable").message.endswith("says: Insufficient cpu.")


def test_pod_unschedulable_is_quiet_while_an_autoscaler_may_add_a_node():
    objects = rolled_out(kit.deployment(resources=cpu("64")), partial(unscheduled, since=ago(seconds=20)))
    world = World(NODE, objects)
    assert world.findings() == []

    assert world.put(event(objects[-1], "TriggeredScaleUp", kind="Normal")).wait(minutes=7).findings() == []
    assert world.wait(minutes=4).roots == [("pod-unschedulable", "web")]


def test_pod_unschedulable_is_quiet_behind_a_scheduling_gate():
    assert World(NODE, kit.pod(pod={"schedulingGates": [{"name": "queue"}]})).findings() == []


def test_a_cronjob_that_replaces_its_waiting_runs_is_judged_by_all_of_them():
    cronjob = kit.cronjob(cron={"concurrencyPolicy": "Replace"})
    run = owned_by(kit.job("backup-200"), cronjob)
    pod = owned_by(unscheduled(kit.pod("backup-200-x", resources=cpu("64")), since=ago(seconds=20)), run)
    earlier = event(kit.pod("backup-190-y"), "FailedScheduling", since=ago(minutes=10))

    assert World(NODE, cronjob, run, pod).findings("pod-unschedulable") == []
    assert "requests 64 cpu" in said(NODE, cronjob, run, pod, earlier)


def failed(owner, name, reason, message, born, at):
    status = {"phase": "Failed", "reason": reason, "message": message}
    status["conditions"] = [condition("Ready", "False", "PodFailed", since=ago(minutes=at))]
    pod = merged(kit.pod(name), {"metadata": {"creationTimestamp": ago(minutes=born)}, "status": status})
    return owned_by(merged(pod, {"spec": {"nodeName": "node-1"}}), owner)


def test_pods_that_a_kubelet_keeps_turning_away_are_found_until_one_starts():
    workload = kit.deployment(pod={"nodeName": "node-1"})
    objects = rolled_out(workload, pods=0)
    told = "Pod was rejected: Node didn't have enough resource: cpu, requested: 4000, used: 120, capacity: 2000"
    world = World(NODE, objects, [failed(objects[1], f"web-{n}", "OutOfcpu", told, 5, 5) for n in range(3)])
    assert "requested: 4000, capacity: 2000" in world.finding("pod-unschedulable").message

    assert world.put(rolled_out(workload, partial(running, since=ago(minutes=1)))).findings() == []


def preempted(name, minutes):
    return event(kit.pod(name), "Preempted", "Preempted by pod 1 on node node-1", "Normal", ago(minutes=minutes))


def test_pod_preempted_fires_on_the_third_round_and_ends_after_ten_quiet_minutes():
    world = World(NODE, rolled_out(kit.deployment()), [preempted(f"web-rev1-{n}x", n) for n in (9, 5, 1)])
    assert "It has no priorityClassName" in world.finding("pod-preempted").message

    assert world.wait(minutes=10).findings() == []


def test_pod_preempted_fires_for_a_chain_of_evictions():
    objects = rolled_out(kit.deployment())
    told = 'Usage of EmptyDir volume "cache" exceeds the limit "1Mi". '
    evicted = [failed(objects[1], f"web-{n}", "Evicted", told, n + 1, n) for n in (3, 2, 1)]

    assert 'volume "cache" exceeds the limit "1Mi"' in World(NODE, objects, evicted).finding("pod-preempted").message


def test_a_preemption_is_the_root_for_the_replacement_that_finds_no_room():
    replacement = rolled_out(kit.deployment(resources=cpu("1")), partial(unscheduled, since=ago(minutes=20)))

    world = World(NODE, running(kit.pod("vip", resources=cpu("2"))), replacement, preempted("web-rev1-x", 20))

    assert world.roots == [("pod-preempted", "web")]
    assert "requests 1 cpu" in world.finding("pod-preempted").message


def test_pod_preempted_is_quiet_for_one_round_that_was_made_good():
    objects = rolled_out(kit.deployment(replicas=3))
    evicted = [
        failed(objects[1], f"web-{n}", "Evicted", "The node was low on resource: memory.", 60, n) for n in (3, 2, 1)
    ]

    assert World(NODE, objects, evicted).findings() == []
    assert World(NODE, objects, [preempted(f"web-rev1-{n}x", n) for n in range(3)]).findings() == []


def test_pod_preempted_is_quiet_for_a_workload_with_a_longer_name():
    others = [preempted(f"web-api-{n}", n) for n in (9, 5, 1)]

    assert World(NODE, rolled_out(kit.deployment()), others).findings() == []


def advice(check, workload):
    return World(NODE, rolled_out(workload), advice=True).findings(check)


def preferring(value):
    wish = {"weight": 1, "preference": requiring("disk", value)["nodeSelectorTerms"][0]}
    return {"affinity": {"nodeAffinity": {PREFERRED: [wish]}}}


def test_node_no_longer_matches_fires_once_the_label_has_changed():
    (finding,) = advice("node-no-longer-matches", kit.deployment(pod={"nodeSelector": {"disk": "nvme"}}))

    assert "node-1, where nodeSelector disk=nvme no longer holds" in finding.message


def test_node_no_longer_matches_is_quiet_while_it_matches():
    assert advice("node-no-longer-matches", kit.deployment(pod={"nodeSelector": {"disk": "ssd"}})) == []


def test_preference_unmet_fires_when_no_pod_got_its_wish():
    wish = {"weight": 1, "podAffinityTerm": {"labelSelector": WEB, "topologyKey": HOST}}
    apart = kit.deployment(replicas=2, pod={"affinity": {"podAntiAffinity": {PREFERRED: [wish]}}})

    assert "disk=nvme" in advice("preference-unmet", kit.deployment(pod=preferring("nvme")))[0].message
    assert f"all are in {HOST}=node-1" in advice("preference-unmet", apart)[0].message


def test_preference_unmet_is_quiet_on_a_preferred_node():
    assert advice("preference-unmet", kit.deployment(pod=preferring("ssd"))) == []


def test_tolerates_everything_fires_for_a_toleration_with_no_key():
    assert advice("tolerates-everything", kit.deployment(pod={"tolerations": [{"operator": "Exists"}]}))


def test_tolerates_everything_is_quiet_for_a_daemonset_and_for_a_named_taint():
    assert advice("tolerates-everything", kit.daemonset(pod={"tolerations": [{"operator": "Exists"}]})) == []
    assert (
        advice("tolerates-everything", kit.deployment(pod={"tolerations": [{"key": "a", "operator": "Exists"}]})) == []
    )


def test_the_selector_that_leads_to_tainted_nodes_is_the_field_at_fault():
    world = World(NODE, TAINTED, pending(pod={"nodeSelector": {ZONE: "zone-b"}}))

    assert world.finding("pod-unschedulable").field == "spec.template.spec.nodeSelector"


def test_the_scheduler_is_quoted_in_the_same_words_as_nodes_come_and_go():
    few = "0/3 nodes are available: 1 node(s) had untolerated taint {gpu: }, 2 node(s) exceed max volume count."
    many = "0/9 nodes are available: 2 node(s) exceed max volume count, 7 node(s) had untolerated taint {gpu: }."

    assert said(NODE, pending(message=few)) == said(NODE, pending(message=many))
    assert "says: node(s) exceed max volume count; node(s) had" in said(NODE, pending(message=few))


def cordoned(node):
    return merged(with_taint(node, "node.kubernetes.io/unschedulable"), {"spec": {"unschedulable": True}})


CONTROL_PLANE = cordoned(kit.node("cp", labels={"node-role.kubernetes.io/control-plane": ""}))


def test_a_control_plane_that_is_kept_cordoned_is_not_offered():
    finding = World(CONTROL_PLANE, TAINTED, pending()).finding("pod-unschedulable")

    assert "dedicated:NoSchedule" in finding.remedy
    assert "uncordon" not in finding.remedy


@pytest.mark.parametrize(
    "objects",
    [
        pending(),
        [NODE, pending(pod={"nodeSelector": {HOST: "cp"}})],
        [
            NODE,
            kit.volume("local", nodeAffinity={"required": requiring(HOST, "cp")}),
            kit.claim(storage_class="local", volumeName="local") | {"status": {"phase": "Bound"}},
            pending(**kit.uses()),
        ],
    ],
    ids=["the only node", "selected", "has the volume"],
)
def test_the_cordon_of_a_control_plane_decides_for_a_pod_that_can_run_nowhere_else(objects):
    assert World(CONTROL_PLANE, objects).finding("pod-unschedulable").remedy.endswith("uncordon cp")


@pytest.mark.parametrize(
    "node",
    [
        cordoned(lost("node-3")),
        merged(with_taint(NODE, "ToBeDeletedByClusterAutoscaler"), {"spec": {"unschedulable": True}}),
    ],
    ids=["down", "being removed"],
)
def test_no_cordon_is_to_be_lifted_where_that_would_not_help(node):
    assert "uncordon" not in World(node, pending()).finding("pod-unschedulable").remedy


@pytest.mark.parametrize(
    "key",
    [
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node.cluster.x-k8s.io/uninitialized",
        "karpenter.sh/unregistered",
        "node.cilium.io/agent-not-ready",
        "ebs.csi.aws.com/agent-not-ready",
        "cni.istio.io/not-ready",
        "startup-taint.cluster-autoscaler.kubernetes.io/gpu",
        "readiness.k8s.io/network",
    ],
)
def test_a_startup_taint_is_the_fault_of_whatever_should_remove_it(key):
    finding = World(with_taint(NODE, key), pending()).finding("pod-unschedulable")

    assert f"still have the startup taint {key}" in finding.message
    assert "tolerations" not in finding.remedy + finding.field


@pytest.mark.parametrize(
    "key",
    [
        "node.kubernetes.io/disk-pressure",
        "node.cloudprovider.kubernetes.io/shutdown",
        "karpenter.sh/disrupted",
        "NodeWithImpairedVolumes",
        "status-taint.cluster-autoscaler.kubernetes.io/unwell",
        "node-role.kubernetes.io/control-plane",
    ],
)
def test_no_toleration_is_advised_for_a_nodes_state_or_the_control_plane(key):
    finding = World(with_taint(NODE, key), pending()).finding("pod-unschedulable")

    assert key in finding.message
    assert "tolerations" not in finding.remedy


def test_a_lost_node_is_the_root_for_a_pod_that_must_spread_to_it_unless_it_is_reserved():
    others = [NODE, running(kit.pod("first", labels={"app": "web"})), pending(pod=spread(ZONE))]
    reserved = lost("node-3")
    reserved["spec"]["taints"].append({"key": "dedicated", "effect": "NoSchedule"})

    assert World(others, lost("node-3")).roots == [("node-not-ready", "node-3")]
    assert ("pod-unschedulable", "web") in World(others, reserved).roots


def waiting_for(seconds, **fields):
    return rolled_out(kit.deployment(**fields), partial(unscheduled, since=ago(seconds=seconds)))


@pytest.mark.parametrize(
    "fields",
    [{"resources": cpu("64")}, {"resources": asking("nvidia.com/gpu", "1")}, {"pod": {"nodeSelector": {"a": "b"}}}],
)
def test_a_pod_that_no_node_could_ever_hold_is_a_fault_after_a_minute(fields):
    world = World(NODE, waiting_for(50, **fields))
    assert world.findings() == []

    assert world.wait(seconds=20).roots == [("pod-unschedulable", "web")]


def node_pool(name, ready="True", labels=None, **spec):
    template = {"metadata": {"labels": labels or {}}, "spec": spec}
    status = {"conditions": [condition("Ready", ready, "Ready" if ready == "True" else "UnhealthyDependents")]}
    return kit.obj("karpenter.sh/v1", "NodePool", name, {"template": template}, status=status)


@pytest.mark.parametrize(
    ("others", "without"),
    [
        ([node_pool("general")], ()),
        ([kit.config_map("cluster-autoscaler-status", {"namespace": "kube-system"})], ()),
        ([with_taint(kit.node("new"), "karpenter.sh/unregistered")], ()),
        ([], ("Event",)),
    ],
    ids=["karpenter", "cluster autoscaler", "a node is joining", "events cannot be read"],
)
def test_pod_unschedulable_is_quiet_for_five_minutes_where_a_node_may_yet_come(others, without):
    world = World(NODE, others, waiting_for(200, resources=cpu("64")), without=without)
    assert world.findings() == []

    assert world.wait(minutes=2).roots == [("pod-unschedulable", "web")]


def test_pod_unschedulable_is_quiet_for_five_minutes_while_other_pods_may_make_room():
    assert (
        World(NODE, running(kit.pod("hog", resources=cpu("2"))), waiting_for(200, resources=cpu("1"))).findings() == []
    )


def test_pod_unschedulable_is_quiet_while_karpenter_makes_a_node():
    objects = waiting_for(360, resources=cpu("64"))
    nominated = event(objects[-1], "Nominated", "Pod should schedule on: nodeclaim/big-x1", "Normal", ago(minutes=6))

    assert World(NODE, objects, nominated).findings() == []


@pytest.mark.parametrize(
    ("reason", "told", "words", "fix"),
    [
        (
            "NotTriggerScaleUp",
            "pod didn't trigger scale-up: 2 max node group size reached",
            ": max node group",
            "raise",
        ),
        ("NotTriggerScaleUp", "pod didn't trigger scale-up: 1 in backoff after failed scale-up", "backoff", "log"),
        (
            "FailedScaleUp",
            "Node scale up in zones z associated with this pod failed: GCE quota exceeded.",
            "GCE",
            "quota",
        ),
        (
            "FailedScheduling",
            "Failed to schedule pod, all available instance types exceed limits for nodepool (NodePool=big)",
            "Karpenter adds no node: all available",
            "spec.limits",
        ),
    ],
)
def test_an_autoscaler_that_adds_no_node_is_heard(reason, told, words, fix):
    objects = pending(resources=cpu("64"))
    refusal = event(objects[-1], reason, told, "Normal" if reason == "NotTriggerScaleUp" else "Warning")

    finding = World(NODE, objects, refusal).finding("pod-unschedulable")

    assert words in finding.message
    assert fix in finding.remedy.partition("Otherwise")[0]


def in_zone(zone):
    return [{"key": ZONE, "operator": "In", "values": [zone]}]


@pytest.mark.parametrize(
    ("selector", "pool", "serves"),
    [
        ({"karpenter.sh/nodepool": "batch"}, {}, True),
        ({"karpenter.sh/nodepool": "other"}, {}, False),
        ({"team": "ml"}, {"labels": {"team": "ml"}}, True),
        ({"team": "lm"}, {"labels": {"team": "ml"}}, False),
        ({"team": "ml"}, {}, False),
        ({"team": "ml"}, {"labels": {"team": "ml"}, "taints": [{"key": "ml", "effect": "NoSchedule"}]}, False),
        ({"kubernetes.io/arch": "arm64"}, {}, True),
        ({ZONE: "zone-c"}, {"requirements": in_zone("zone-c")}, True),
        ({ZONE: "zone-c"}, {"requirements": in_zone("zone-d")}, False),
    ],
)
def test_a_failing_node_pool_is_the_root_only_for_pods_that_it_could_serve(selector, pool, serves):
    world = World(NODE, node_pool("batch", "False", **pool), pending(pod={"nodeSelector": selector}))

    assert world.finding("pod-unschedulable").root.object.name == ("batch" if serves else "web")


def test_a_scheduler_that_refuses_only_in_an_event_is_quoted():
    pod = kit.pod(pod={"schedulerName": "fargate-scheduler"})
    told = "Pod not supported on Fargate: fields not supported: HostNetwork"

    finding = World(NODE, pod, event(pod, "FailedScheduling", told)).finding("pod-unschedulable")

    assert finding.message.endswith(f"The scheduler says: {told}.")
    assert "Start that scheduler" not in World(NODE, pod).finding("pod-unschedulable").remedy


def test_a_missing_resource_claim_template_is_named_with_or_without_its_event():
    pod = kit.pod(pod={"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one"}]})
    told = 'PodResourceClaim gpu: resource claim template "one": resourceclaimtemplate.resource.k8s.io "one" not found'

    assert '"one", which does not exist' in said(NODE, pod, event(pod, "FailedResourceClaimCreation", told))
    assert 'it needs ResourceClaimTemplate "one"' in said(NODE, pod)


@pytest.mark.parametrize("generation", [0, 2])
def test_pod_unschedulable_is_quiet_just_after_a_gate_is_lifted(generation):
    *owners, pod = pending(resources=cpu("64"))
    pod = merged(pod, {"metadata": {"generation": generation}})

    world = World(NODE, owners, pod, event(pod, "FailedScheduling", since=ago(seconds=12)))

    assert world.findings("pod-unschedulable") == []
    assert world.wait(seconds=10).wait(seconds=50).findings("pod-unschedulable")


def test_a_filler_that_waits_for_room_is_advice_but_one_that_selects_no_node_is_a_fault():
    def filler(told, **pod):
        waiting = unscheduled(
            kit.pod(resources=cpu("1"), pod={"priority": -10, **pod}), f"0/1 nodes are available: {told}"
        )
        return World(NODE, running(kit.pod("hog", resources=cpu("2"))), waiting, advice=True)

    assert filler("1 Insufficient cpu.").finding("pod-unschedulable").severity == "advice"
    assert filler("1 node(s) didn't match Pod's node affinity/selector.", nodeSelector={"a": "b"}).findings()


def test_a_deployment_of_fillers_that_wait_for_room_is_no_fault():
    filler = kit.deployment(resources=cpu("1"), pod={"priority": -10})
    waiting = rolled_out(filler, partial(unscheduled, message="0/1 nodes are available: 1 Insufficient cpu."))

    assert World(NODE, running(kit.pod("hog", resources=cpu("2"))), waiting).findings() == []


def test_pod_preempted_is_quiet_for_a_filler_that_gave_way():
    filler = kit.deployment(resources=cpu("1"), pod={"priority": -10})
    replacement = rolled_out(filler, partial(unscheduled, since=ago(minutes=20)))

    assert World(NODE, replacement, preempted("web-rev1-x", 20)).findings("pod-preempted") == []


def test_an_eviction_is_not_called_a_preemption():
    objects = rolled_out(kit.deployment())
    told = "The node was low on resource: memory."

    world = World(NODE, objects, [failed(objects[1], f"web-{n}", "Evicted", told, n + 1, n) for n in (3, 2, 1)])

    assert world.reports["deployment-web"].status.summary == "Pods keep being evicted"


def test_tolerates_everything_is_quiet_for_what_has_finished():
    lenient = {"tolerations": [{"operator": "Exists"}]}
    pod = kit.pod(pod=lenient) | {"status": {"phase": "Succeeded"}}
    job = kit.job(pod=lenient) | {"status": {"conditions": [condition("Complete", "True")]}}

    world = World(NODE, pod, job, advice=True)

    assert world.findings("tolerates-everything") == world.findings("token-unneeded") == []


def test_the_schedulers_words_are_masked():
    assert "hunter2" not in said(NODE, pending(message="extender https://me:hunter2@scheduler.example failed"))


@pytest.mark.parametrize("time", ["9999-12-31T23:59:59Z", "0001-01-01T00:00:01Z"])
def test_a_time_at_the_end_of_the_calendar_makes_no_check_raise(time):
    objects = rolled_out(kit.deployment(resources=cpu("64")), partial(unscheduled, since=time))
    losses = [event(kit.pod(f"web-rev1-{n}x"), "Preempted", kind="Normal", since=time) for n in range(3)]
    nodes = [kit.node(f"n{n}", conditions=[condition("Ready", "Unknown", since=time)]) for n in range(2)]

    world = World(NODE, objects, losses, [stored(each, created=time) for each in nodes])

    assert world.reports["deployment-web"].status.health != "Unknown"


def test_the_work_for_pods_that_shun_each_other_grows_with_their_number_and_not_its_square(monkeypatch):
    def steps(size):
        counted = []
        admits = _neighbours.Apart.admits
        apart = pod_rule("podAntiAffinity", {"matchLabels": {"tier": "db"}})
        pods = [kit.pod(f"db-{n}", labels={"tier": "db", "id": str(n)}, pod=apart) for n in range(2 * size)]
        placed = [[kit.node(f"n{n}"), running(pod, f"n{n}")] for n, pod in enumerate(pods[:size])]
        with monkeypatch.context() as patch:
            patch.setattr(_neighbours.Apart, "admits", lambda *arguments: counted.append(1) or admits(*arguments))
            patch.setattr(_neighbours, "node_of", lambda *arguments: counted.append(1) or node_of(*arguments))
            assert len(World(placed, map(unscheduled, pods[size:])).findings("pod-unschedulable")) == size
        return len(counted)

    assert steps(100) <= 11 * steps(10)


def test_pods_that_differ_only_in_a_label_that_another_pod_shuns_get_their_own_answers():
    loner = running(kit.pod("loner", pod=pod_rule("podAntiAffinity")))

    world = World(NODE, loner, pending(), pending(kit.deployment("cart")))

    assert {each.object.name: "Pod loner" in each.message for each in world.findings("pod-unschedulable")} == {
        "web": True,
        "cart": False,
    }
