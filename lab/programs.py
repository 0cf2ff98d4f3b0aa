"""The command line and configuration of each program in a cluster."""

import json
import sys
from enum import StrEnum
from pathlib import Path

from lab.tools import DEBIAN

NODE = "node-1"
NODE_ADDRESS = "10.200.0.1"
SERVICE_ADDRESS = "10.96.0.1"
REGISTRY = "registry.test"
REGISTRY_PORT = 5000

# The defaults spare a large cluster's API server; here they would only make tests wait.
QUICK_CLIENT = ["--kube-api-qps=200", "--kube-api-burst=400"]


class Mode(StrEnum):
    BARE = "bare"
    """etcd and the API server."""
    CONTROL_PLANE = "control-plane"
    """With the controller manager and the scheduler."""
    FULL = "full"
    """With a node that runs containers."""


def configure(folder: Path, mode: Mode, audit: bool) -> dict[str, list[str]]:
    """Write the configuration files, and return each program's command in the order of starting."""
    commands = {"etcd": _etcd(folder), "kube-apiserver": _api_server(folder) + (_audit(folder) if audit else [])}
    if mode != Mode.BARE:
        commands["kube-controller-manager"] = _controller_manager(folder)
        commands["kube-scheduler"] = _controller("kube-scheduler", folder)
    if mode == Mode.FULL:
        commands["registry"] = [sys.executable, "-m", "lab.registry"]
        commands["containerd"] = _containerd(folder)
        commands["kubelet"] = _kubelet(folder)
    return commands


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def _etcd(folder: Path) -> list[str]:
    return ["etcd", f"--data-dir={folder}/state/etcd", "--quota-backend-bytes=8000000000"]


def _api_server(folder: Path) -> list[str]:
    return [
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        "--secure-port=443",
        f"--advertise-address={NODE_ADDRESS}",
        f"--tls-cert-file={folder}/tls.crt",
        f"--tls-private-key-file={folder}/tls.key",
        f"--service-account-key-file={folder}/sa.key",
        f"--service-account-signing-key-file={folder}/sa.key",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-cluster-ip-range=10.96.0.0/16",
        f"--token-auth-file={folder}/tokens.csv",
        "--authorization-mode=RBAC",
        "--allow-privileged",
        "--kubelet-preferred-address-types=InternalIP",
    ]


def _audit(folder: Path) -> list[str]:
    policy = {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]}],
    }
    return [
        f"--audit-policy-file={_write(folder / 'audit-policy.json', json.dumps(policy))}",
        f"--audit-log-path={folder}/audit.jsonl",
        "--audit-log-maxsize=10000",
    ]


def _controller(program: str, folder: Path) -> list[str]:
    kubeconfig = folder / f"{program}.kubeconfig"
    return [program, f"--kubeconfig={kubeconfig}", "--leader-elect=false", "--secure-port=0", *QUICK_CLIENT]


def _controller_manager(folder: Path) -> list[str]:
    return [
        *_controller("kube-controller-manager", folder),
        f"--service-account-private-key-file={folder}/sa.key",
        f"--root-ca-file={folder}/tls.crt",
        f"--flex-volume-plugin-dir={folder}/state/volume-plugins",
        "--node-monitor-period=2s",
        "--node-monitor-grace-period=20s",
        "--horizontal-pod-autoscaler-sync-period=3s",
        "--pvclaimbinder-sync-period=3s",
    ]


def _containerd(folder: Path) -> list[str]:
    addresses = {"type": "host-local", "ranges": [[{"subnet": "10.244.0.0/22"}]], "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": "cni0", "isGateway": True, "ipam": addresses}
    _write(folder / "cni/10-lab.conflist", json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]}))
    registry = f"http://127.0.0.1:{REGISTRY_PORT}"
    _write(folder / f"registries/{REGISTRY}/hosts.toml", f'server = "{registry}"\n[host."{registry}"]\n')
    config = f"""
        version = 2
        root = "{folder}/state/containerd"
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "localhost/pause:1"
        restrict_oom_score_adj = true
        disable_apparmor = true
        disable_hugetlb_controller = true
        [plugins."io.containerd.grpc.v1.cri".cni]
        bin_dir = "{DEBIAN}/usr/lib/cni"
        conf_dir = "{folder}/cni"
        [plugins."io.containerd.grpc.v1.cri".registry]
        config_path = "{folder}/registries"
    """
    return ["containerd", f"--config={_write(folder / 'containerd.toml', config)}"]


def _kubelet(folder: Path) -> list[str]:
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "1Mi"},
        "maxPods": 250,
        "clusterDNS": ["10.96.0.10"],
        "resolvConf": "",
        "makeIPTablesUtilChains": False,
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "volumePluginDir": f"{folder}/state/volume-plugins",
        # Renewed every quarter of this, which keeps well within the node monitor's grace period.
        "nodeLeaseDurationSeconds": 16,
        "registryPullQPS": 0,
    }
    return [
        "kubelet",
        f"--config={_write(folder / 'kubelet.json', json.dumps(config))}",
        f"--kubeconfig={folder}/kubelet.kubeconfig",
        f"--hostname-override={NODE}",
        f"--node-ip={NODE_ADDRESS}",
        "--node-labels=topology.kubernetes.io/zone=zone-a,disk=ssd",
    ]
