"""The lab keeps the promises on which the other end-to-end tests rest."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pykube
import pytest

from lab import Lab, LabError, outside
from lab.network import CURRENT
from lab.tools import ROOT
from tests import kit
from tests.harness import client, eventually, kept_alive


def test_a_container_runs_and_its_service_gets_an_endpoint(cluster, namespace, user):
    cluster.apply([kit.deployment(), kit.service()], namespace)

    eventually(lambda: pykube.Deployment.objects(user, namespace).get(name="web").obj["status"]["readyReplicas"])
    eventually(lambda: cluster.get("endpointslices", "-n", namespace)["items"][0]["endpoints"])


def test_a_memory_limit_kills(cluster, namespace):
    greedy = kit.pod(command=kit.sh("sleep 1; tail /dev/zero"), resources={"limits": {"memory": "24Mi"}})
    cluster.apply([greedy], namespace)

    def last_exit():
        return cluster.get("pod/web", "-n", namespace)["status"]["containerStatuses"][0]["lastState"]["terminated"]

    eventually(lambda: last_exit()["reason"] == "OOMKilled")


def test_a_pull_fails_for_the_reason_in_the_images_name(cluster, namespace):
    reasons = {
        kit.IMAGE_NOT_FOUND: "not found",
        kit.IMAGE_DENIED: "403 Forbidden",
        kit.IMAGE_RATE_LIMITED: "429 Too Many Requests",
        kit.IMAGE_UNREACHABLE: "dial tcp",
    }
    cluster.apply([kit.pod(f"pod-{number}", image=image) for number, image in enumerate(reasons)], namespace)

    def each_says_why():
        for pod in cluster.get("pods", "-n", namespace)["items"]:
            status = pod["status"]["containerStatuses"][0]
            assert reasons[status["image"]] in status["state"]["waiting"]["message"]
        return True

    eventually(each_says_why)


def test_no_interface_leads_out(cluster):
    links = json.loads(cluster.run("ip", "-json", "-details", "link"))
    routes = json.loads(cluster.run("ip", "-json", "route"))

    assert {link.get("master") for link in links if link["ifname"] not in ("lo", "node0", "cni0")} <= {"cni0", None}
    assert {route["dev"] for route in routes} <= {"node0", "cni0"}
    assert not [link for link in links if link.get("master") == "node0"]


def test_a_test_can_step_outside_and_back(cluster):
    inside = CURRENT.readlink()
    with outside():
        assert CURRENT.readlink() != inside
    assert CURRENT.readlink() == inside == Path(f"/proc/{cluster.pid('etcd')}/ns/net").readlink()


def test_a_node_without_a_kubelet_is_ready_until_its_lease_lapses(own_cluster):
    lab = own_cluster("control-plane")

    def readiness(name):
        return next(each for each in lab.get("node", name)["status"]["conditions"] if each["type"] == "Ready")["status"]

    with kept_alive(lab, "kept"):
        lab.apply([kit.node("kept"), kit.node("lost")])
        eventually(lambda: readiness("lost") == "Unknown")
        assert readiness("kept") == "True"


def test_the_audit_log_tells_writers_apart_and_leaves_out_reads(bare_cluster, namespace):
    product = client(bare_cluster, bare_cluster.kubeconfig_for("kubevitals"))
    pykube.ConfigMap(product, kit.config_map(meta={"namespace": namespace})).create()
    pykube.ConfigMap.objects(product, namespace).get(name="settings")

    writes = eventually(lambda: bare_cluster.writes("kubevitals"))
    assert [(write["verb"], write["objectRef"]["resource"]) for write in writes] == [("create", "configmaps")]


def test_other_identities_have_only_what_rbac_grants(bare_cluster, namespace):
    account = bare_cluster.kubeconfig_for_service_account(namespace, "default")
    for kubeconfig in account, bare_cluster.kubeconfig_for("guest"):
        with pytest.raises(LabError, match="Forbidden"):
            bare_cluster.kubectl("get", "pods", f"--kubeconfig={kubeconfig}")


def test_a_stand_in_kind_is_served_once_applied(bare_cluster):
    group = "gateway.networking.k8s.io"
    bare_cluster.apply([kit.crd("GatewayClass", group, scope="Cluster", plural="gatewayclasses")])
    bare_cluster.apply([kit.obj(f"{group}/v1", "GatewayClass", "edge", {"anything": 1})])

    assert bare_cluster.get("gatewayclass/edge")["spec"] == {"anything": 1}


def test_objects_survive_a_crash_of_etcd_and_the_api_server(bare_cluster, namespace):
    bare_cluster.stop("kube-apiserver")
    with pytest.raises(LabError, match="refused"):
        bare_cluster.get("namespace", namespace)

    bare_cluster.restart("etcd")
    bare_cluster.start("kube-apiserver")

    assert bare_cluster.get("namespace", namespace)["status"]["phase"] == "Active"


def test_a_program_that_cannot_start_is_quoted_and_nothing_is_left():
    lab = Lab(mode="bare", flags={"kube-apiserver": ["--no-such-flag"]})
    with pytest.raises(LabError, match="unknown flag: --no-such-flag"):
        lab.up()
    assert not lab.folder.exists()


def test_a_cluster_ends_with_the_process_that_started_it():
    lab = Lab()
    script = f"import lab; lab.Lab({lab.name!r}, 'bare').up(); print('up', flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as owner:
        assert owner.stdout.readline() == b"up\n"
        api_server = Path(f"/proc/{lab.pid('kube-apiserver')}")
        owner.send_signal(signal.SIGKILL)

    eventually(lambda: not api_server.exists() and not lab.folder.exists())


@pytest.mark.parametrize("name", ["", "..", "a/b"])
def test_a_name_cannot_point_at_another_folder(name):
    with pytest.raises(LabError, match="will not do"):
        Lab(name)
