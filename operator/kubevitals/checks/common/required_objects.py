"""The objects that a pod's spec names, in all the ways there are to name them."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from kubevitals.kinds.accounts import ServiceAccount
from kubevitals.kinds.base import Record
from kubevitals.kinds.configmaps import ConfigMap
from kubevitals.kinds.nodes import PriorityClass
from kubevitals.kinds.podspec import Container, PodSpec, SourceRef, Volume
from kubevitals.kinds.secrets import Secret
from kubevitals.kinds.storage import PersistentVolumeClaim


class RequiredObject(Struct, frozen=True, gc=False):
    kind: type[Record]
    name: str
    path: str
    """Of the reference, below the pod's spec."""
    keys: tuple[str, ...] = ()
    optional: bool = False
    volume: str = ""
    name_field: str = ".name"
    prefix: str = ""
    """What `envFrom` puts before each key."""

    @property
    def name_path(self) -> str:
        return self.path + self.name_field

    @property
    def key_path(self) -> str:
        return f"{self.path}.items" if self.volume else f"{self.path}.key"


def required_objects_of(spec: PodSpec) -> Iterator[RequiredObject]:
    # A controller makes the default account, a moment after the namespace.
    if spec.service_account_name not in ("", "default"):
        yield RequiredObject(ServiceAccount, spec.service_account_name, "serviceAccountName", name_field="")
    if spec.priority_class_name:
        yield RequiredObject(PriorityClass, spec.priority_class_name, "priorityClassName", name_field="")
    mounted = set()
    for path, container in spec.containers_with_paths():
        mounted.update([mount.name for mount in container.volume_mounts])
        yield from environment_of(container, path)
    for volume in spec.volumes:
        if claim := volume.persistent_volume_claim:
            path = f"volumes[{volume.name}].persistentVolumeClaim"
            yield RequiredObject(
                PersistentVolumeClaim, claim.claim_name, path, volume=volume.name, name_field=".claimName"
            )
        elif volume.name in mounted:  # The kubelet passes over a volume that no container mounts.
            yield from _files_of(volume)


def environment_of(container: Container, path: str) -> Iterator[RequiredObject]:
    for index, source in enumerate(container.env_from):
        if source.config_map_ref:
            required = _required(ConfigMap, source.config_map_ref, f"{path}.envFrom[{index}].configMapRef")
            yield replace(required, prefix=source.prefix)
        if source.secret_ref:
            yield _required(Secret, source.secret_ref, f"{path}.envFrom[{index}].secretRef")
    for variable in container.env:
        if value := variable.value_from:
            if value.config_map_key_ref:
                yield _required(
                    ConfigMap, value.config_map_key_ref, f"{path}.env[{variable.name}].valueFrom.configMapKeyRef"
                )
            if value.secret_key_ref:
                yield _required(Secret, value.secret_key_ref, f"{path}.env[{variable.name}].valueFrom.secretKeyRef")


def _files_of(volume: Volume) -> Iterator[RequiredObject]:
    name, path = volume.name, f"volumes[{volume.name}]"
    if volume.config_map:
        yield _required(ConfigMap, volume.config_map, f"{path}.configMap", name)
    if volume.secret:
        yield _required(Secret, volume.secret, f"{path}.secret", name, ".secretName")
    for index, source in enumerate(volume.projected.sources if volume.projected else ()):
        if source.config_map:
            yield _required(ConfigMap, source.config_map, f"{path}.projected.sources[{index}].configMap", name)
        if source.secret:
            yield _required(Secret, source.secret, f"{path}.projected.sources[{index}].secret", name)


def _required(
    kind: type[Record], source: SourceRef, path: str, volume: str = "", name_field: str = ".name"
) -> RequiredObject:
    keys = (source.key,) if source.key else tuple([item.key for item in source.items])
    return RequiredObject(kind, source.name, path, keys, source.optional, volume, name_field)
