"""Claims and the volumes bound to them."""

from collections.abc import Iterator

from benchmarks.synthetic.app import App, Fault
from benchmarks.synthetic.events import event
from benchmarks.synthetic.nodes import CSI_DRIVER, ZONE
from benchmarks.synthetic.objects import CONTROLLERS, Json, Mint, reference, set_status

STORAGE_CLASS = "fast-ssd"

_SIZE = {"storage": "20Gi"}
_MODES = {"accessModes": ["ReadWriteOnce"], "volumeMode": "Filesystem"}


def claim_spec(app: App) -> Json:
    class_name = "fast-sdd" if app.fault is Fault.CLAIM else STORAGE_CLASS
    return {**_MODES, "storageClassName": class_name, "resources": {"requests": _SIZE}}


def claim(mint: Mint, app: App, name: str, zone: str) -> Iterator[Json]:
    uid, spec = mint.uid(), claim_spec(app)
    metadata = app.metadata(name, uid=uid, labels=app.selector, finalizers=["kubernetes.io/pvc-protection"])
    if app.fault is Fault.CLAIM:
        obj = mint.object("v1/PersistentVolumeClaim", metadata, app.released, CONTROLLERS, spec=spec)
        yield {**obj, "status": {"phase": "Pending"}}
        message = f'storageclass.storage.k8s.io "{spec["storageClassName"]}" not found'
        yield event(mint, obj, "Warning", "ProvisioningFailed", message, app.released, repeats=90)
        return
    metadata["annotations"] = {
        "pv.kubernetes.io/bind-completed": "yes",
        "pv.kubernetes.io/bound-by-controller": "yes",
        "volume.kubernetes.io/storage-provisioner": CSI_DRIVER,
    }
    spec["volumeName"] = f"pvc-{uid}"
    obj = mint.object("v1/PersistentVolumeClaim", metadata, app.created, CONTROLLERS, spec=spec)
    yield set_status(obj, {"phase": "Bound", "accessModes": _MODES["accessModes"], "capacity": _SIZE}, app.created + 5)
    yield _volume(mint, app, obj, zone)


def _volume(mint: Mint, app: App, bound_to: Json, zone: str) -> Json:
    in_zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
    spec = {
        **_MODES,
        "capacity": _SIZE,
        "claimRef": reference(bound_to),
        "csi": {"driver": CSI_DRIVER, "fsType": "ext4", "volumeHandle": f"vol-{mint.hex(17)}"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [in_zone]}},
        "persistentVolumeReclaimPolicy": "Delete",
        "storageClassName": STORAGE_CLASS,
    }
    metadata = {
        "name": bound_to["spec"]["volumeName"],
        "annotations": {"pv.kubernetes.io/provisioned-by": CSI_DRIVER},
        "finalizers": ["kubernetes.io/pv-protection"],
    }
    obj = mint.object("v1/PersistentVolume", metadata, app.created + 4, "csi-provisioner", spec=spec)
    return set_status(obj, {"phase": "Bound"}, app.created + 5)
