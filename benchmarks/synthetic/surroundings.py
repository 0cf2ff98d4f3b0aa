"""What workloads take for granted: namespaces, classes and the custom kinds."""

from collections.abc import Iterator

from benchmarks.synthetic import custom
from benchmarks.synthetic.nodes import CSI_DRIVER
from benchmarks.synthetic.objects import CONTROLLERS, DAY, Json, Mint
from benchmarks.synthetic.storage import STORAGE_CLASS
from benchmarks.synthetic.traffic import INGRESS_CLASS

_AGE = 120 * DAY


def cluster_wide(mint: Mint) -> Iterator[Json]:
    created = mint.now - _AGE
    provisioning = {"provisioner": CSI_DRIVER, "reclaimPolicy": "Delete", "volumeBindingMode": "WaitForFirstConsumer"}
    yield mint.object("storage.k8s.io/v1/StorageClass", {"name": STORAGE_CLASS}, created, "helm", None, **provisioning)
    spec = {"controller": "k8s.io/ingress-nginx"}
    yield mint.object("networking.k8s.io/v1/IngressClass", {"name": INGRESS_CLASS}, created, "helm", spec=spec)
    yield custom.definition(mint, custom.DATABASE)
    yield custom.definition(mint, custom.CERTIFICATE)
    yield from namespace(mint, "kube-node-lease")


def namespace(mint: Mint, name: str) -> Iterator[Json]:
    created = mint.now - _AGE
    metadata = {"name": name, "labels": {"kubernetes.io/metadata.name": name}}
    obj = mint.object("v1/Namespace", metadata, created, "kubectl-create")
    yield {**obj, "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}}
    yield mint.object("v1/ServiceAccount", {"namespace": name, "name": "default"}, created, CONTROLLERS)
    metadata = {"namespace": name, "name": "kube-root-ca.crt"}
    yield mint.object("v1/ConfigMap", metadata, created, CONTROLLERS, data={"ca.crt": mint.hex(1_100)})


def network_policy(mint: Mint, namespace: str) -> Json:
    spec = {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": [{"namespaceSelector": {}}]}]}
    metadata = {"namespace": namespace, "name": "from-the-cluster", "generation": 1}
    return mint.object("networking.k8s.io/v1/NetworkPolicy", metadata, mint.now - _AGE, "helm", spec=spec)


def large_config_map(mint: Mint, namespace: str, number: int) -> Json:
    """100 kB, as a dashboard is."""
    metadata = {"namespace": namespace, "name": f"dashboard-{number:05}"}
    data = {f"panel-{n}.json": mint.hex(10_000) for n in range(10)}
    return mint.object("v1/ConfigMap", metadata, mint.now - 10 * DAY, "helm", data=data)
