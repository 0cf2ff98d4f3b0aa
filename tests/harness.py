"""Drives kubevitals from outside, as a user does: its command line, the operator's process, the API."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pykube
import requests
from prometheus_client.parser import text_string_to_metric_families

from lab import LabError
from lab.tools import ROOT
from tests import kit

KUBEVITALS = Path(sys.executable).with_name("kubevitals")
HOME_NAMESPACE = "kubevitals-system"


def eventually(probe, timeout=60, interval=0.25):
    """Return the first true value of `probe()`. A failed assertion, look-up or request in it counts as "not yet".

    The timeout only ends a test that has failed; it is no claim about speed.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            value = probe()
            assert value, f"still {value!r} after {timeout} s"
            return value
        except (AssertionError, LookupError, LabError, pykube.ObjectDoesNotExist, requests.ConnectionError):
            if time.monotonic() > deadline:
                raise
        time.sleep(interval)


def run_kubevitals(*arguments, cluster=None, stdin="", env=None, timeout=120):
    """Run the command line to its end, as the user `kubevitals` of `cluster` if there is one."""
    command = [KUBEVITALS, *map(str, arguments)]
    options = {"input": stdin, "capture_output": True, "text": True, "timeout": timeout}
    if cluster is None:
        return subprocess.run(command, env=os.environ | (env or {}), **options)
    with cluster.network():
        return subprocess.run(command, env=product_env(cluster) | (env or {}), **options)


def timeless(report):
    """What a report says, without what depends on having seen it happen, and without advice."""
    status = {key: value for key, value in report["status"].items() if key not in ("since", "conditions")}
    status["findings"] = [
        {key: value for key, value in each.items() if key not in ("since", "changedBy", "commands")}
        for each in status.get("findings", [])
        if each["severity"] != "advice"
    ]
    status["suspected"] = [(each["check"], each["message"]) for each in status.get("suspected", [])]
    return report["spec"], report["metadata"]["labels"], status


def converges(cluster, timeout=90, logs=False):
    """Wait until the stored reports say just what a fresh scan does. `logs` says whether the operator reads them."""

    def by_place(reports):
        places = {(each["metadata"]["namespace"], each["metadata"]["name"]): timeless(each) for each in reports}
        return {place: content for place, content in places.items() if place != (HOME_NAMESPACE, "cluster")}

    def same():
        scan = run_kubevitals("scan", "-A", *([] if logs else ["--no-logs"]), "-o", "json", cluster=cluster)
        assert scan.returncode in (0, 1), scan.stderr
        stored = by_place(cluster.get("healthreports", "-A")["items"])
        fresh = by_place(json.loads(scan.stdout)["items"])
        pairs = {place: (stored.get(place), fresh.get(place)) for place in stored | fresh}
        assert stored == fresh, {place: pair for place, pair in pairs.items() if pair[0] != pair[1]}
        return True

    eventually(same, timeout, interval=1)


def product_env(cluster, kubeconfig=None):
    return cluster.env | {"KUBECONFIG": str(kubeconfig or cluster.kubeconfig_for("kubevitals"))}


def client(cluster, kubeconfig=None):
    """A pykube-ng client that reaches its cluster from any thread and network."""
    api = pykube.HTTPClient(pykube.KubeConfig.from_file(kubeconfig or cluster.kubeconfig), timeout=30)
    send = api.session.send

    def send_inside(request, **options):
        with cluster.network():
            return send(request, **options)

    api.session.send = send_inside
    api.session.trust_env = False
    return api


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def install_crds(cluster):
    """Give the cluster what the operator expects: its CRDs and its home namespace."""
    cluster.apply_files(ROOT / "crds")
    cluster.apply([kit.namespace(HOME_NAMESPACE)])


@contextmanager
def kept_alive(cluster, *nodes):
    """Renew the Leases of Nodes that have no kubelet. About 20 s after the block, the cluster finds them lost."""
    done = threading.Event()

    def renew():
        cluster.apply([kit.node_lease(name) for name in nodes], "kube-node-lease", manager="kubelet")

    def keep_renewing():
        while not done.wait(4):
            with suppress(LabError):  # A test may have stopped the API server.
                renew()

    renew()
    keeper = threading.Thread(target=keep_renewing, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        done.set()
        keeper.join()


@contextmanager
def watched_reports(cluster):
    """Gives a function that returns every version of every HealthReport so far."""
    log = Path(tempfile.mkdtemp(dir=cluster.folder), "reports")
    watch = cluster.popen("kubectl", "get", "--raw", "/apis/kubevitals.dev/v1alpha1/healthreports?watch=1", log=log)

    def versions():
        assert watch.poll() is None, "the watch has ended"
        return [json.loads(line)["object"] for line in log.read_text().split("\n")[:-1]]

    try:
        yield versions
    finally:
        watch.kill()
        watch.wait()


class Operator:
    """`kubevitals run` in a process of its own. As a context manager: installed, started and ready, then stopped."""

    def __init__(self, cluster, *arguments, kubeconfig=None, env=None, program=KUBEVITALS):
        self.cluster = cluster
        self.process = None
        with cluster.network():
            self.metrics_port, self.probe_port = free_ports(2)
        ports = ["--metrics-port", self.metrics_port, "--probe-port", self.probe_port]
        self._command = [program, "run", "--home-namespace", HOME_NAMESPACE, *ports, *arguments]
        self._env = product_env(cluster, kubeconfig) | (env or {})
        self._log = Path(tempfile.mkdtemp(prefix="operator-", dir=cluster.folder), "log")
        self._api = client(cluster)

    def __enter__(self):
        install_crds(self.cluster)
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        print(self.log)  # pytest shows it if the test failed.

    def start(self, wait=True):
        self.process = self.cluster.popen(*self._command, log=self._log, env=self._env)
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self):
        def ready():
            if self.process.poll() is not None:
                raise RuntimeError(f"The operator exited with {self.process.returncode}:\n{self.log}")
            assert self.probe("/readyz") == 200, self.log
            return True

        eventually(ready, timeout=90)

    def stop(self):
        """Stop it as the kubelet would, and return its exit code."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def restart(self):
        self.stop()
        self.start()

    @property
    def log(self):
        return self._log.read_text()

    def probe(self, path):
        """The status code of a probe, or None while nothing listens."""
        try:
            return self._get(self.probe_port, path).status_code
        except requests.ConnectionError:
            return None

    def metrics_text(self):
        return self._get(self.metrics_port, "/metrics").text

    def metrics(self, name, /, **labels):
        """The samples of one metric that have these labels; each has `.labels` and `.value`."""
        samples = (each for family in text_string_to_metric_families(self.metrics_text()) for each in family.samples)
        return [each for each in samples if each.name == name and labels.items() <= each.labels.items()]

    def metric(self, name, /, **labels):
        """The sum of those samples: 0 if there is none."""
        return sum(sample.value for sample in self.metrics(name, **labels))

    def reports(self, namespace):
        """The HealthReports of a namespace, by name."""
        response = self._api.get(version="kubevitals.dev/v1alpha1", namespace=namespace, url="healthreports")
        response.raise_for_status()
        return {report["metadata"]["name"]: report for report in response.json()["items"]}

    def report(self, namespace, name, timeout=60, **status):
        """Wait for a report whose status has these values: `report(ns, "service-web", health="Failing")`."""

        def matching():
            report = self.reports(namespace)[name]
            assert {key: report["status"].get(key) for key in status} == status, report["status"]
            return report

        return eventually(matching, timeout)

    def no_report(self, namespace, name, timeout=60):
        eventually(lambda: name not in self.reports(namespace), timeout)

    def overview(self):
        """The status of the report named `cluster`."""
        return self.reports(HOME_NAMESPACE)["cluster"]["status"]

    def gaps(self):
        return {(gap["kind"], gap["state"]) for gap in self.overview()["cluster"].get("gaps", [])}

    def _get(self, port, path):
        with self.cluster.network(), requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://127.0.0.1:{port}{path}", timeout=30)
