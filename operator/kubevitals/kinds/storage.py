"""Claims, volumes and their classes."""

from datetime import datetime
from typing import ClassVar, Self

from kubevitals.kinds.base import EMPTY, Conditioned, Kind, Labels, Part, Record
from kubevitals.kinds.placement import NodeSelector, TopologyTerm
from kubevitals.kinds.podspec import Requirements
from kubevitals.kinds.quantity import Quantity, Resources
from kubevitals.kinds.selectors import Selector
from kubevitals.kinds.sharing import share_fields

_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_DEFAULT_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
_MIGRATED_TO_CSI = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/azure-file": "file.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/portworx-volume": "pxd.portworx.com",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
}


class DataSource(Part):
    kind: str = ""
    name: str = ""
    namespace: str = ""


class ClaimSpec(Part):
    access_modes: tuple[str, ...] = ()
    storage_class_name: str | None = None
    volume_name: str = ""
    volume_mode: str = "Filesystem"
    selector: Selector = Selector()
    resources: Requirements = Requirements()
    data_source: DataSource | None = None
    data_source_ref: DataSource | None = None


class ClaimStatus(Conditioned):
    phase: str = "Pending"
    capacity: Resources = EMPTY
    allocated_resource_statuses: Labels = EMPTY


class PersistentVolumeClaim(Record):
    KIND: ClassVar[Kind] = Kind("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", short_names=("pvc",))

    spec: ClaimSpec = ClaimSpec()
    status: ClaimStatus = ClaimStatus()

    @property
    def class_name(self) -> str | None:
        """The claim's class: None for the default, and empty for no class. The old annotation overrides the field."""
        return self.metadata.annotations.get(_CLASS_ANNOTATION, self.spec.storage_class_name)

    @property
    def size(self) -> Quantity:
        return self.spec.resources.requests.get("storage", 0)

    @property
    def source(self) -> DataSource | None:
        return self.spec.data_source_ref or self.spec.data_source

    @property
    def node_selected(self) -> bool:
        """Whether the scheduler has placed a pod of it, which is what WaitForFirstConsumer waits for."""
        return "volume.kubernetes.io/selected-node" in self.metadata.annotations

    def share_with(self, other: Self) -> None:
        Record.share_with(self, other)
        share_fields(self.spec, other.spec)
        share_fields(self.status, other.status)


class VolumeAffinity(Part):
    required: NodeSelector | None = None


class Claimant(Part):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class PersistentVolumeSpec(Part):
    access_modes: tuple[str, ...] = ()
    capacity: Resources = EMPTY
    claim_ref: Claimant | None = None
    node_affinity: VolumeAffinity = VolumeAffinity()
    persistent_volume_reclaim_policy: str = "Retain"
    storage_class_name: str = ""
    volume_mode: str = "Filesystem"


class PersistentVolumeStatus(Part):
    phase: str = "Pending"
    message: str = ""
    last_phase_transition_time: datetime | None = None


class PersistentVolume(Record):
    KIND: ClassVar[Kind] = Kind(
        "", "v1", "PersistentVolume", "persistentvolumes", namespaced=False, short_names=("pv",)
    )

    spec: PersistentVolumeSpec = PersistentVolumeSpec()
    status: PersistentVolumeStatus = PersistentVolumeStatus()

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.get(_CLASS_ANNOTATION, self.spec.storage_class_name)

    @property
    def size(self) -> Quantity:
        return self.spec.capacity.get("storage", 0)

    def share_with(self, other: Self) -> None:
        Record.share_with(self, other)
        share_fields(self.spec, other.spec)
        share_fields(self.status, other.status)


class StorageClass(Record):
    KIND: ClassVar[Kind] = Kind(
        "storage.k8s.io", "v1", "StorageClass", "storageclasses", namespaced=False, short_names=("sc",)
    )

    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allow_volume_expansion: bool = False
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    @property
    def default(self) -> bool:
        return any(self.metadata.annotations.get(key) == "true" for key in _DEFAULT_ANNOTATIONS)

    @property
    def driver(self) -> str:
        """What makes its volumes: the provisioner or, for an in-tree name, the CSI driver that has taken over."""
        return _MIGRATED_TO_CSI.get(self.provisioner, self.provisioner)

    @property
    def provisions(self) -> bool:
        return self.provisioner != "kubernetes.io/no-provisioner"

    @property
    def waits_for_pod(self) -> bool:
        return self.volume_binding_mode == "WaitForFirstConsumer"
