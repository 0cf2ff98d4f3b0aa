"""The pods of one template share one decoded spec, and no other pods do."""

import json

import pytest

from kubevitals.kinds.decoding import decode
from kubevitals.kinds.pods import Pod

FROM_THE_SERVER = {"separators": (",", ":")}
FROM_KUBECTL = {"indent": 4, "sort_keys": True}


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


def test_an_unreadable_spec_is_named_by_its_whole_path():
    assert pod(image=7).unreadable == "Expected `str`, got `int` - at `$.spec.containers[0].image`"
