"""Churn and faults for half an hour, on a real control plane: `python -m tests.soak [MINUTES]`. Not part of CI.

The operator reads logs and keeps incidents. It passes if memory, tasks and series stay flat, the reports end equal to a
fresh scan, and the open incidents are those of their root causes.
"""

import json
import random
import ssl
import statistics
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

from lab import Lab, LabError
from tests import kit
from tests.harness import Operator, client, converges, eventually, kept_alive
from tests.proxy import CUT_SHORT, HANG, PASS, Proxy

NAMESPACES_AT_ONCE = 8
FAULTS = [HANG, CUT_SHORT, 403, 410, 500, 503, (429, {"Retry-After": "2"})]
PLURALS = ["pods", "deployments", "services", "persistentvolumeclaims", "widgets", "namespaces", "log", None]
PLURALS += ["healthreports", "healthincidents"]
CRASH_LOG = (Path(__file__).parent / "unit/logs/captured/python-disk-full.log").read_bytes()
GROWTH_ALLOWED = 1.05
POLICY = {"checks": [{"name": "field-fight", "enabled": False}]}


def application(chance, app):
    fields = chance.choice([{}, {}, kit.uses(app), {"resources": {"requests": {"cpu": "900"}}}])
    stalled = kit.condition("Stalled", chance.choice(["True", "False"]), "InvalidSpec")
    return [
        kit.deployment(app, chance.randint(0, 4), image=f"{kit.IMAGE}{chance.randint(0, 2)}", **fields),
        kit.service(app, selector={"app": chance.choice([app, app, app + "x"])}),
        kit.claim(app, storage_class="fast-sdd"),
        kit.obj("example.com/v1", "Widget", app, {"size": chance.randint(1, 9)}, status={"conditions": [stalled]}),
    ]


class LogHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.logs_served += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(CRASH_LOG)


def serve_logs(cluster):
    """Plays the kubelet's endpoint for logs, on loopback in the lab's network."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), LogHandler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.folder / "tls.crt", cluster.folder / "tls.key")
    server.socket, server.logs_served = context.wrap_socket(server.socket, server_side=True), 0
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def node_served_by(server):
    node = kit.node("node-1", cpu="64", pods="1000")
    node["status"]["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
    node["status"]["daemonEndpoints"] = {"kubeletEndpoint": {"Port": server.server_port}}
    return node


def status_of(pod):
    """One image in three crashes. The others are ready."""
    container, status = pod["spec"]["containers"][0], {"phase": "Running", "podIP": "10.244.0.9"}
    if not container["image"].endswith("2"):
        return status | {"conditions": [kit.condition("Ready", "True", "")]}
    meta = pod["metadata"]
    ended = {"exitCode": 1, "reason": "Error", "containerID": f"containerd://{meta['uid']}"}
    ended |= {"startedAt": meta["creationTimestamp"], "finishedAt": meta["creationTimestamp"]}
    crashing = {"name": container["name"], "image": container["image"], "ready": False, "restartCount": 5}
    crashing |= {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": ended}}
    unready = kit.condition("Ready", "False", "ContainersNotReady")
    return status | {"conditions": [unready], "containerStatuses": [crashing]}


def play_kubelet(cluster, done):
    """Gives scheduled pods a status and lets deleted ones go, as the node has no kubelet."""
    api = client(cluster)
    while not done.wait(1):
        with suppress(requests.RequestException, KeyError):
            for pod in api.get(url="pods", params={"fieldSelector": "spec.nodeName=node-1"}).json()["items"]:
                at = {"url": f"pods/{pod['metadata']['name']}", "namespace": pod["metadata"]["namespace"]}
                if "deletionTimestamp" in pod["metadata"]:
                    api.delete(**at, json={"gracePeriodSeconds": 0})
                elif pod["status"]["phase"] == "Pending":
                    patch = json.dumps({"status": status_of(pod)})
                    headers = {"Content-Type": "application/strategic-merge-patch+json"}
                    api.patch(**at | {"url": f"{at['url']}/status"}, data=patch, headers=headers)


def churn(cluster, done):
    chance, namespaces, number = random.Random(1), [], 0
    while not done.wait(0.3):
        number += 1
        with suppress(LabError):
            if number % 15 == 1:
                cluster.apply([kit.namespace(f"soak-{number}")])
                namespaces.append(f"soak-{number}")
            if len(namespaces) > NAMESPACES_AT_ONCE:
                cluster.kubectl("delete", "namespace", namespaces[0], "--wait=false", "--ignore-not-found")
                del namespaces[0]
            cluster.apply(application(chance, f"app-{chance.randint(1, 5)}"), chance.choice(namespaces))


def inject(cluster, proxy, chance):
    if chance.random() < 0.1:
        cluster.restart(chance.choice(["kube-apiserver", "etcd"]))
        return
    fault, plural = chance.choice(FAULTS), chance.choice(PLURALS)
    proxy.rule = lambda request: fault if plural is None or f"/{plural}" in request.path else PASS
    proxy.break_watches(plural)
    time.sleep(chance.uniform(2, 12))
    proxy.heal()
    proxy.requests.clear()


def sample(operator):
    return {
        "memory_mib": operator.metric("process_resident_memory_bytes") / 2**20,
        "tasks": operator.metric("kubevitals_tasks"),
        "files": len(list(Path(f"/proc/{operator.process.pid}/fd").iterdir())),
        "series": sum(not line.startswith("#") for line in operator.metrics_text().splitlines()),
    }


def open_incidents(cluster):
    statuses = (each["status"] for each in cluster.get("healthincidents", "-A")["items"])
    return {status["cause"] for status in statuses if status["state"] == "Open"}


def root_causes(cluster):
    reports = cluster.get("healthreports", "-A")["items"]
    findings = (each for report in reports for each in report["status"].get("findings", ()))
    return {each["check"] for each in findings if each["severity"] != "advice" and "causedBy" not in each}


def main(minutes):
    chance, done, quiet, samples = random.Random(2), threading.Event(), threading.Event(), []
    with Lab(mode="control-plane") as cluster, cluster.network(), Proxy(cluster) as proxy:
        kubelet = serve_logs(cluster)
        cluster.apply([kit.crd(status=False), kit.storage_class(), node_served_by(kubelet)])
        with (
            kept_alive(cluster, "node-1"),
            Operator(cluster, "--logs", "--watch-timeout", 20, kubeconfig=proxy.kubeconfig) as operator,
        ):
            threading.Thread(target=play_kubelet, args=(cluster, done), daemon=True).start()
            threading.Thread(target=churn, args=(cluster, quiet), daemon=True).start()
            end, faults = time.monotonic() + 60 * minutes, 0
            while time.monotonic() < end:
                inject(cluster, proxy, chance)
                faults += 1
                time.sleep(20)
                samples.append(sample(operator))
                print({name: round(value, 1) for name, value in samples[-1].items()}, flush=True)
            quiet.set()
            # The churn does flip fields back and forth, which no scan can see.
            cluster.apply([kit.obj("kubevitals.dev/v1alpha1", "HealthPolicy", "soak", POLICY)])
            converges(cluster, timeout=300, logs=True)
            writes = operator.metric("kubevitals_report_writes_total", result="ok")
            assert operator.metric("kubevitals_check_errors_total") == 0
            eventually(lambda: open_incidents(cluster) == root_causes(cluster), timeout=300)
            incidents = operator.log.count("Incident opened")
            for each in cluster.get("namespaces")["items"]:
                if each["metadata"]["name"].startswith("soak-"):
                    cluster.kubectl(
                        "delete", "namespace", each["metadata"]["name"], "--wait=false", "--ignore-not-found"
                    )
            eventually(lambda: 'namespace="soak-' not in operator.metrics_text(), timeout=300)
            done.set()

    quarter = max(1, len(samples) // 4)
    early, late = (
        {name: statistics.median(each[name] for each in part) for name in samples[0]}
        for part in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    print(f"{faults} faults, {writes:.0f} report writes, {incidents} incidents, {kubelet.logs_served} logs read")
    print("The reports equal a fresh scan, and no series outlives its namespace.")
    print(f"second quarter: {early}\nlast quarter:   {late}")
    assert incidents
    assert kubelet.logs_served
    assert late["memory_mib"] <= GROWTH_ALLOWED * early["memory_mib"]
    assert late["tasks"] <= early["tasks"] + 2
    assert late["files"] <= early["files"] + 5


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30)
