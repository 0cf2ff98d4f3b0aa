"""What `plan` asks of the API server follows the release, and not the size of the cluster."""

import json

import pytest

from tests import kit
from tests.proxy import Proxy

NODES = [kit.node(f"node-{number:02}") for number in range(40)]
LARGE_NODE = kit.node("node-zz", cpu="64")


@pytest.fixture
def plan(bare_cluster, namespace, kubevitals):
    """Returns the result of a plan, and the queries of the lists that it made, by resource."""
    bare_cluster.apply([*NODES, LARGE_NODE])

    def run(*objects):
        with Proxy(bare_cluster) as proxy:
            manifests = json.dumps(objects)
            result = kubevitals("plan", "-f", "-", "-n", namespace, "--kubeconfig", proxy.kubeconfig, stdin=manifests)
        return result, {name: [e.query for e in proxy.requests if e.plural == name] for name in ("nodes", "pods")}

    return run


def asking(cpu):
    return kit.deployment(resources={"requests": {"cpu": cpu}})


def test_pods_that_fit_the_first_nodes_need_no_list_of_all(plan):
    result, lists = plan(asking("1"))

    assert result.returncode == 0, result.stdout + result.stderr
    assert [each for each in lists["nodes"] if "fieldSelector" not in each] == [{"limit": "30"}]
    on_a_node = [each for each in lists["pods"] if "fieldSelector" in each]
    assert [(e["fieldSelector"], e["resourceVersion"]) for e in on_a_node] == [("spec.nodeName=node-00", "0")]


def test_every_node_is_tried_before_pods_are_said_to_fit_none(plan):
    assert plan(asking("32"))[0].returncode == 0

    result, _ = plan(asking("100"))

    assert result.returncode == 1 and "the largest node that it may use has 64" in " ".join(result.stdout.split())


def test_one_request_brings_the_pods_of_all_the_workloads_and_of_no_other(bare_cluster, namespace, plan):
    apps = [f"app-{number:02}" for number in range(20)]
    bare_cluster.apply([kit.statefulset(app) for app in (*apps, "other")], namespace)

    result, lists = plan(*(kit.statefulset(app, image="localhost/busybox:2") for app in apps))

    assert result.returncode == 0, result.stdout + result.stderr
    by_label = [each.get("labelSelector") for each in lists["pods"] if "fieldSelector" not in each]
    assert by_label == [f"app in ({','.join(apps)})"]
