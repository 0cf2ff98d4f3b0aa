"""A pod's spec, as pods and templates hold it. Of env values, commands and arguments, only addresses are kept."""

from collections.abc import Iterator
from weakref import WeakValueDictionary

from msgspec import Raw, field
from msgspec.json import Decoder
from msgspec.structs import force_setattr

from kubevitals.kinds.addresses import Address, in_container
from kubevitals.kinds.base import EMPTY, Labels, Part, trimmed_annotations
from kubevitals.kinds.decoding import decode_at
from kubevitals.kinds.heap import Heap, heap_in
from kubevitals.kinds.placement import Affinity, SpreadConstraint, Toleration
from kubevitals.kinds.quantity import Quantity, Resources
from kubevitals.kinds.sharing import share_common, share_maps, shared

TOKEN_VOLUME = "kube-api-access-"
"""How the random name of the service account token's volume begins."""

_Scalar = str | int | float | bool | None
"""A manifest may leave a number or a boolean unquoted."""


class Named(Part):
    name: str = ""


class KeyItem(Part):
    key: str = ""


class SourceRef(Part):
    """A reference to a ConfigMap or Secret: to all of it, to one `key`, or to some `items`."""

    name: str = ""
    key: str = ""
    items: tuple[KeyItem, ...] = ()
    optional: bool = False


class SecretVolume(SourceRef):
    name: str = field(default="", name="secretName")


class FieldRef(Part):
    field_path: str = ""


class ValueSource(Part):
    config_map_key_ref: SourceRef | None = None
    secret_key_ref: SourceRef | None = None
    field_ref: FieldRef | None = None


class EnvVar(Part):
    name: str = ""
    value_from: ValueSource | None = None


class _WrittenEnvVar(EnvVar):
    value: _Scalar = None


_NO_ITEMS = Raw(b"[]")
_VARIABLES = Decoder(tuple[_WrittenEnvVar, ...] | None)
_WORDS = Decoder(tuple[_Scalar, ...] | None)


class EnvSource(Part):
    prefix: str = ""
    config_map_ref: SourceRef | None = None
    secret_ref: SourceRef | None = None


class ContainerPort(Part):
    name: str = ""
    container_port: int = 0
    host_port: int = 0
    protocol: str = "TCP"


class ProbeTarget(Part):
    path: str = ""
    port: int | str = 0
    scheme: str = "HTTP"


class ProbeCommand(Part):
    command: tuple[str, ...] = ()
    """Its arguments may hold a password."""


class Probe(Part):
    exec: ProbeCommand | None = None
    http_get: ProbeTarget | None = None
    tcp_socket: ProbeTarget | None = None
    grpc: ProbeTarget | None = None
    initial_delay_seconds: int = 0
    period_seconds: int = 10
    timeout_seconds: int = 1
    failure_threshold: int = 3

    @property
    def allowance_seconds(self) -> int:
        """How long a container may fail this probe from its start."""
        return self.initial_delay_seconds + self.period_seconds * self.failure_threshold


class Requirements(Part):
    requests: Resources = EMPTY
    limits: Resources = EMPTY


class Capabilities(Part):
    drop: tuple[str, ...] = ()


class SecurityContext(Part):
    run_as_non_root: bool | None = None
    run_as_user: int | None = None
    run_as_group: int | None = None
    read_only_root_filesystem: bool | None = None
    capabilities: Capabilities | None = None
    fs_group: int | None = None
    fs_group_change_policy: str = ""


class VolumeMount(Part):
    name: str = ""
    mount_path: str = ""
    sub_path: str = ""
    read_only: bool = False


class Container(Part, gc=True, weakref=True):
    name: str = ""
    image: str = ""
    image_pull_policy: str = ""
    restart_policy: str = ""
    ports: tuple[ContainerPort, ...] = ()
    env: tuple[EnvVar, ...] = field(default=(), name="-env")
    """In a stored record, only the variables that have a `valueFrom` or could override one of `envFrom`."""
    env_from: tuple[EnvSource, ...] = ()
    volume_mounts: tuple[VolumeMount, ...] = ()
    """Without the service account token's."""
    resources: Requirements = Requirements()
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None
    security_context: SecurityContext = SecurityContext()
    addresses: tuple[Address, ...] = field(default=(), name="-addresses")
    literals: str = field(default="", name="-literals")
    """The names of the variables that have no `valueFrom`. One string, with spaces, takes the least memory."""
    heap: Heap | None = field(default=None, name="-heap")
    expands_program: bool = field(default=False, name="-expandsProgram")
    """Its command or arguments have a `$(NAME)`, so the program that the runtime names may be a variable's value."""

    # These hold private values, and are emptied on decoding.
    raw_env: Raw = field(default=_NO_ITEMS, name="env")
    raw_command: Raw = field(default=_NO_ITEMS, name="command")
    raw_args: Raw = field(default=_NO_ITEMS, name="args")

    def __post_init__(self) -> None:
        if self.raw_env is not _NO_ITEMS or self.raw_command is not _NO_ITEMS or self.raw_args is not _NO_ITEMS:
            written = bytes(self.raw_env), bytes(self.raw_command), bytes(self.raw_args)
            env, addresses, literals, heap = _without_values(*written, bool(self.env_from))
            force_setattr(self, "literals", literals)
            force_setattr(self, "heap", heap)
            force_setattr(self, "expands_program", b"$(" in written[1] or b"$(" in written[2])
            force_setattr(self, "env", env)
            force_setattr(self, "addresses", addresses)
            force_setattr(self, "raw_env", _NO_ITEMS)
            force_setattr(self, "raw_command", _NO_ITEMS)
            force_setattr(self, "raw_args", _NO_ITEMS)
        if self.volume_mounts:
            mounts = [mount for mount in self.volume_mounts if not mount.name.startswith(TOKEN_VOLUME)]
            force_setattr(self, "volume_mounts", tuple(mounts))

    def share_common_parts(self) -> None:
        share_common(self, "name", "image_pull_policy", "ports", "volume_mounts", "security_context")
        share_common(self, "liveness_probe", "readiness_probe", "startup_probe")
        share_maps(self.resources, "requests", "limits")
        force_setattr(self, "env", tuple(map(shared, self.env)))


def _without_values(
    env: bytes, command: bytes, args: bytes, overrides: bool
) -> tuple[tuple[EnvVar, ...], tuple[Address, ...], str, Heap | None]:
    """Return what is kept of these: the variables, the addresses, the names of the literals, and the heap."""
    variables = decode_at(_VARIABLES, env, "env") or ()
    kept = [EnvVar(each.name, each.value_from) for each in variables if overrides or each.value_from]
    literals = [(each.name, str(each.value)) for each in variables if each.value]
    words = decode_at(_WORDS, command, "command"), decode_at(_WORDS, args, "args")
    lines = [" ".join(map(str, each or ())) for each in words]
    names = " ".join([each.name for each in variables if not each.value_from])
    return tuple(kept), in_container(literals, *lines), names, heap_in([*literals, ("", " ".join(lines))])


_CONTAINER = Decoder(Container)
_containers_in_use: WeakValueDictionary[int, Container] = WeakValueDictionary()


def _containers(written: tuple[Raw, ...], path: str) -> tuple[Container, ...]:
    """Decode containers, but reuse any that a record holds already, as a pod's template and its siblings do."""
    containers = []
    for position, json in enumerate(map(bytes, written)):
        container = _containers_in_use.get(digest := hash(json))
        if container is None:
            container = _containers_in_use[digest] = decode_at(_CONTAINER, json, f"{path}[{position}]")
            container.share_common_parts()
        containers.append(container)
    return tuple(containers)


class ClaimRef(Part):
    claim_name: str = ""
    read_only: bool = False


class DownwardItem(Part):
    field_ref: FieldRef | None = None


class Downward(Part):
    items: tuple[DownwardItem, ...] = ()


class Projection(Part):
    config_map: SourceRef | None = None
    secret: SourceRef | None = None
    downward_api: Downward | None = field(default=None, name="downwardAPI")


class Projected(Part):
    sources: tuple[Projection, ...] = ()


class ImageVolume(Part):
    reference: str = ""


class EmptyDir(Part):
    size_limit: Quantity = ""


class Volume(Part):
    name: str = ""
    persistent_volume_claim: ClaimRef | None = None
    ephemeral: Part | None = None
    empty_dir: EmptyDir | None = None
    host_path: Part | None = None
    image: ImageVolume | None = None
    config_map: SourceRef | None = None
    secret: SecretVolume | None = None
    projected: Projected | None = None
    downward_api: Downward | None = field(default=None, name="downwardAPI")


class ReadinessGate(Part):
    condition_type: str = ""


class PodResourceClaim(Part):
    name: str = ""
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class DnsConfig(Part):
    nameservers: tuple[str, ...] = ()
    searches: tuple[str, ...] = ()
    options: tuple[Named, ...] = ()

    @property
    def parts(self) -> list[str]:
        """The parts of it that can decide whether a name resolves."""
        ndots = any(each.name == "ndots" for each in self.options)
        given = {"nameservers": bool(self.nameservers), "searches": bool(self.searches), "ndots": ndots}
        return [name for name, present in given.items() if present]


class PodSpec(Part, gc=True, weakref=True):
    containers: tuple[Container, ...] = field(default=(), name="-containers")
    init_containers: tuple[Container, ...] = field(default=(), name="-initContainers")
    volumes: tuple[Volume, ...] = ()
    node_name: str = ""
    """Set on templates only. A pod's node is `Pod.node`, so that pods on different nodes share one spec."""
    node_selector: Labels = EMPTY
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    scheduling_gates: tuple[Named, ...] = ()
    readiness_gates: tuple[ReadinessGate, ...] = ()
    resource_claims: tuple[PodResourceClaim, ...] = ()
    scheduler_name: str = "default-scheduler"
    priority_class_name: str = ""
    priority: int = 0
    runtime_class_name: str = ""
    service_account_name: str = ""
    automount_service_account_token: bool | None = None
    image_pull_secrets: tuple[Named, ...] = ()
    restart_policy: str = "Always"
    termination_grace_period_seconds: int = 30
    host_network: bool = False
    dns_policy: str = "ClusterFirst"
    dns_config: DnsConfig | None = None
    enable_service_links: bool = True
    security_context: SecurityContext = SecurityContext()
    resources: Requirements = Requirements()
    overhead: Resources = EMPTY

    raw_containers: tuple[Raw, ...] = field(default=(), name="containers")
    raw_init_containers: tuple[Raw, ...] = field(default=(), name="initContainers")

    def __post_init__(self) -> None:
        if self.raw_containers:
            force_setattr(self, "containers", _containers(self.raw_containers, "containers"))
            force_setattr(self, "raw_containers", ())
        if self.raw_init_containers:
            force_setattr(self, "init_containers", _containers(self.raw_init_containers, "initContainers"))
            force_setattr(self, "raw_init_containers", ())

    @property
    def running_containers(self) -> tuple[Container, ...]:
        """The containers that run for the pod's whole life: ordinary ones and native sidecars."""
        if not self.init_containers:
            return self.containers
        return (*self.containers, *(each for each in self.init_containers if each.restart_policy == "Always"))

    @property
    def named_claims(self) -> list[str]:
        return [claim.claim_name for volume in self.volumes if (claim := volume.persistent_volume_claim)]

    def containers_with_paths(self) -> Iterator[tuple[str, Container]]:
        """Yield every container, init ones first, with its path below the spec: `containers[app]`."""
        for container in self.init_containers:
            yield f"initContainers[{container.name}]", container
        for container in self.containers:
            yield f"containers[{container.name}]", container

    def share_common_parts(self) -> None:
        share_common(self, "tolerations", "scheduler_name", "restart_policy", "dns_policy", "security_context")
        share_maps(self, "node_selector")
        force_setattr(self, "volumes", tuple(map(shared, self.volumes)))


class TemplateMeta(Part):
    labels: Labels = EMPTY
    annotations: Labels = EMPTY

    def __post_init__(self) -> None:
        if self.annotations:
            force_setattr(self, "annotations", trimmed_annotations(self.annotations)[0])


class PodTemplate(Part):
    metadata: TemplateMeta = TemplateMeta()
    spec: PodSpec = PodSpec()
