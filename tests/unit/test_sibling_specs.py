"""The pods of one template share one decoded spec, and no other pods do."""

import json
import weakref

import pytest

from kubevitals.kinds.decoding import decode
from kubevitals.kinds.placement import PREFERRED, REQUIRED
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.workloads import Deployment, ReplicaSet

FROM_THE_SERVER = {"separators": (",", ":")}
FROM_KUBECTL = {"indent": 4, "sort_keys": True}
TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"


def pod(node="node-1", token="kube-api-access-x7k2p", image="web:1", config="settings", form=FROM_THE_SERVER, **more):
    spec = {
        "volumes": [{"name": "config", "configMap": {"name": config}}, {"name": token, "projected": {}}],
        "containers": [{"name": "app", "image": image, "volumeMounts": [{"name": token, "mountPath": "/var/run"}]}],
        **more.get("before", {}),
        **({"nodeName": node} if node else {}),
        "priority": 0,
        **more.get("after", {}),
    }
    return decode(Pod, json.dumps({"metadata": {"name": "web"}, "spec": spec}, **form).encode())


@pytest.mark.parametrize("form", [FROM_THE_SERVER, FROM_KUBECTL])
def test_pods_that_differ_in_their_node_and_token_share_a_spec(form):
    first, second = pod(form=form), pod("ip-10-0-1-17.ec2.internal", "kube-api-access-b9qzt", form=form)

    assert second.spec is first.spec
    assert (first.node, second.node) == ("node-1", "ip-10-0-1-17.ec2.internal")
    assert [volume.name for volume in second.spec.volumes] == ["config"]


@pytest.mark.parametrize(
    "other",
    [
        {"image": "web:2"},
        {"config": "kube-api-access-b9qzt"},
        {"token": "a-volume-of-like-size"},
        {"after": {"priorityClassName": "high"}},
        {"after": {"priority": 7}},
    ],
)
def test_any_other_difference_is_kept(other):
    assert pod().spec != pod(**other).spec


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("nodes", [("", ""), ("a", "a"), ("a", "b")])
def test_a_label_that_is_called_node_name_is_not_the_node(place, nodes):
    pods = [
        pod(node, **{place: {"nodeSelector": {"nodeName": label}}}) for node, label in zip(nodes, "ab", strict=True)
    ]

    assert [each.node for each in pods] == list(nodes)
    assert [each.spec.node_selector for each in pods] == [{"nodeName": "a"}, {"nodeName": "b"}]


def pinned_to(node, when=REQUIRED):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    wish = {"nodeSelectorTerms": [term]} if when == REQUIRED else [{"preference": term}]
    return {"affinity": {"nodeAffinity": {when: wish}}}


def test_the_running_pods_of_a_daemon_set_share_a_spec():
    first, second = (pod(node, after=pinned_to(node)) for node in ("node-1", "node-22"))

    assert second.spec is first.spec
    assert (first.node, second.node) == ("node-1", "node-22")
    assert pod("node-3", form=FROM_KUBECTL, after=pinned_to("node-3")).spec == first.spec


@pytest.mark.parametrize("node", ["", "another-node"])
@pytest.mark.parametrize("form", [FROM_THE_SERVER, FROM_KUBECTL])
def test_a_pod_that_is_not_on_the_node_it_is_pinned_to_keeps_its_affinity(node, form):
    pods = [pod(on, form=form, after=pinned_to(wanted)) for on, wanted in (("a", "a"), (node, "a"), (node, "b"))]

    required = [str(each.spec.affinity.node_affinity.required) for each in pods]
    assert required == ["None", "metadata.name=a", "metadata.name=b"]


def test_a_pod_that_only_prefers_its_node_keeps_that_preference():
    pods = [pod(node, after=pinned_to(node, PREFERRED)) for node in "ab"]

    preferred = [str(each.spec.affinity.node_affinity.preferred[0].preference) for each in pods]
    assert preferred == ["metadata.name=a", "metadata.name=b"]


def with_spec(kind, spec):
    spec = spec if kind is Pod else {"template": {"spec": spec}}
    return decode(kind, json.dumps({"metadata": {"name": "web"}, "spec": spec}, **FROM_THE_SERVER).encode())


@pytest.mark.parametrize("mounts", [[], [{"name": "data", "mountPath": "/data"}]])
def test_a_pod_shares_the_containers_of_its_template(mounts):
    token = {"name": "kube-api-access-x7k2p", "readOnly": True, "mountPath": TOKEN_PATH}
    container = {"name": "app", "image": "web:1"}
    deployment = with_spec(Deployment, {"containers": [container | ({"volumeMounts": mounts} if mounts else {})]})

    made = with_spec(Pod, {"containers": [container | {"volumeMounts": [*mounts, token]}]})

    assert made.spec.containers[0] is deployment.template.spec.containers[0]


def test_a_spec_and_its_containers_are_let_go_with_their_last_pod():
    last = pod(image="let-go:1")
    parts = weakref.ref(last.spec), weakref.ref(last.spec.containers[0])

    del last

    assert [part() for part in parts] == [None, None]


@pytest.mark.parametrize(
    ("kind", "spec"), [(Pod, "spec"), (Deployment, "spec.template.spec"), (ReplicaSet, "spec.template.spec")]
)
@pytest.mark.parametrize(
    ("written", "path"),
    [
        ({"containers": [{"name": "app"}, {"image": 7}]}, "containers[1].image"),
        ({"initContainers": [{"env": [{"name": 7}]}]}, "initContainers[0].env[0].name"),
        ({"dnsPolicy": 7}, "dnsPolicy"),
    ],
)
def test_an_unreadable_spec_is_named_by_its_whole_path(kind, spec, written, path):
    assert with_spec(kind, written).unreadable == f"Expected `str`, got `int` - at `$.{spec}.{path}`"
