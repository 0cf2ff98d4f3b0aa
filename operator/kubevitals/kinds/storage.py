"""Claims, volumes and their classes."""

from typing import ClassVar

from kubevitals.kinds.base import EMPTY, Conditioned, Kind, Part, Record
from kubevitals.kinds.placement import NodeSelector
from kubevitals.kinds.podspec import Requirements
from kubevitals.kinds.quantity import Resources


class ClaimSpec(Part):
    access_modes: tuple[str, ...] = ()
    storage_class_name: str | None = None
    volume_name: str = ""
    resources: Requirements = Requirements()


class ClaimStatus(Conditioned):
    phase: str = "Pending"
    capacity: Resources = EMPTY


class Claim(Record):
    KIND: ClassVar[Kind] = Kind("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", short_names=("pvc",))

    spec: ClaimSpec = ClaimSpec()
    status: ClaimStatus = ClaimStatus()


class VolumeAffinity(Part):
    required: NodeSelector | None = None


class PersistentVolumeSpec(Part):
    node_affinity: VolumeAffinity = VolumeAffinity()


class PersistentVolume(Record):
    KIND: ClassVar[Kind] = Kind(
        "", "v1", "PersistentVolume", "persistentvolumes", namespaced=False, short_names=("pv",)
    )

    spec: PersistentVolumeSpec = PersistentVolumeSpec()


class StorageClass(Record):
    KIND: ClassVar[Kind] = Kind(
        "storage.k8s.io", "v1", "StorageClass", "storageclasses", namespaced=False, short_names=("sc",)
    )

    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
