"""The real Dockerfile and the shipped manifests, on a real node. The tests are one story, in order.

They print what they measure; none passes or fails on it.
"""

import json
import os
import signal
import time
from pathlib import Path

import pytest

import kubevitals
from lab import dockerfile, outside
from tests.e2e.faulty import break_claim, remove_claim
from tests.e2e.installing import account, helm_install, helm_uninstall, refused_writes
from tests.e2e.prometheus import prometheus_scraping
from tests.harness import HOME_NAMESPACE, eventually
from tools.chart import MANIFESTS

pytestmark = pytest.mark.image

AT_HOME = f"--namespace={HOME_NAMESPACE}"


@pytest.fixture(scope="module")
def cluster(start_cluster, tmp_path_factory):
    archive = tmp_path_factory.mktemp("image") / "kubevitals.tar"
    with outside():
        dockerfile.build(f"localhost/kubevitals:{kubevitals.__version__}", archive)
    print(f"The image takes {archive.stat().st_size >> 20} MiB, not compressed")
    cluster = start_cluster()
    cluster.load(archive)
    archive.unlink()
    cluster.kubectl("apply", "-k", MANIFESTS)
    return cluster


def until_rolled_out(cluster):
    cluster.kubectl("rollout", "status", "deployment/kubevitals", AT_HOME, "--timeout=300s")
    eventually(lambda: len(pods(cluster)) == 2 and holder(cluster))


def pods(cluster):
    return {each["metadata"]["name"]: each for each in cluster.get("pods", AT_HOME)["items"]}


def holder(cluster):
    return cluster.get("lease/kubevitals", AT_HOME)["spec"]["holderIdentity"]


def leader(cluster):
    return pods(cluster)[holder(cluster).partition("_")[0]]


def process_of(pod):
    """The container's first process, in this machine's /proc."""
    container = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if container in (process / "cgroup").read_text():
                return process
        except OSError:  # Processes come and go.
            continue
    raise LookupError(container)


def report(cluster, namespace, name):
    return cluster.get("healthreport", name, f"--namespace={namespace}")


def test_the_pods_report_a_fault_as_their_own_account_on_a_read_only_root(cluster, namespace):
    until_rolled_out(cluster)

    name = break_claim(cluster, namespace)

    eventually(lambda: report(cluster, namespace, name)["status"]["cause"] == "claim-pending")
    assert any(namespace in event["requestURI"] for event in cluster.writes(account()))
    assert refused_writes(cluster, account()) == []
    assert "gaps" not in report(cluster, HOME_NAMESPACE, "cluster")["status"]["cluster"]
    own = eventually(lambda: report(cluster, HOME_NAMESPACE, "deployment-kubevitals"))["status"]
    assert (own["health"], own.get("findings")) == ("Healthy", None)
    for name, pod in pods(cluster).items():
        process = process_of(pod)
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        assert status["Uid"].split()[0] == "65532"
        assert os.statvfs(process / "root").f_flag & os.ST_RDONLY
        assert list((process / "root/opt/kubevitals/lib").glob("*/site-packages/kubevitals/__pycache__/cli.*.pyc"))
        assert {json.loads(line)["level"] for line in cluster.kubectl("logs", name, AT_HOME).splitlines()} == {"INFO"}
        print(f"{name} holds {int(status['VmRSS'].split()[0]) >> 10} MiB")


def test_prometheus_scrapes_both_pods(cluster, namespace, tmp_path):
    break_claim(cluster, namespace)
    addresses = [f"{pod['status']['podIP']}:8080" for pod in pods(cluster).values()]

    with prometheus_scraping(cluster, addresses, tmp_path) as prometheus:
        causes = eventually(lambda: prometheus.panel("Root causes, oldest first", "Age", "check", namespace=namespace))
        assert list(causes) == [("claim-pending",)]
        assert prometheus.panel("Replicas") == {(): 2}


def delete(cluster, pod):
    cluster.kubectl("delete", "pod", pod["metadata"]["name"], AT_HOME, "--wait=false")


def kill(cluster, pod):
    os.kill(int(process_of(pod).name), signal.SIGKILL)


@pytest.mark.parametrize("end", [delete, kill])
def test_ending_the_leader_loses_nothing(cluster, namespace, end):
    until_rolled_out(cluster)
    lasting, passing = break_claim(cluster, namespace, "lasting"), break_claim(cluster, namespace, "passing")
    eventually(lambda: report(cluster, namespace, passing))
    before = eventually(lambda: report(cluster, namespace, lasting))
    pod, earlier = leader(cluster), holder(cluster)

    began = time.monotonic()
    end(cluster, pod)
    remove_claim(cluster, namespace, "passing")
    new = break_claim(cluster, namespace, "new")
    eventually(lambda: holder(cluster) not in ("", earlier))
    print(f"{end.__name__}: another replica led after {time.monotonic() - began:.1f} s")

    def names():
        return {each["metadata"]["name"] for each in cluster.get("healthreports", f"--namespace={namespace}")["items"]}

    eventually(lambda: names() == {lasting, new})
    assert report(cluster, namespace, lasting) == before


def test_helm_takes_the_plain_installs_place_and_then_leaves_nothing_that_blocks_deletion(cluster, namespace):
    cluster.kubectl("delete", "-k", MANIFESTS, "--timeout=120s")
    name = break_claim(cluster, namespace)

    helm_install(cluster, "--create-namespace", "--wait")
    before = eventually(lambda: report(cluster, namespace, name))
    first_pods = set(pods(cluster))

    helm_install(cluster, "--set=extraArgs={--write-rate=10}", "--wait")
    until_rolled_out(cluster)
    assert not first_pods & set(pods(cluster))
    assert report(cluster, namespace, name) == before

    helm_uninstall(cluster)
    cluster.kubectl("delete", "namespace", HOME_NAMESPACE, namespace, "--timeout=120s")
