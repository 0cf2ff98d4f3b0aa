"""The Services that a workload names in its variables, arguments, commands and ConfigMaps.

`addresses_of` works out a container's addresses as the kubelet would its environment. `dependencies_of` keeps those
that name a Service, and `near_misses_of` those that are a typo of one. The host of any other address is a private
value: compare it with a log, if need be, but show only its `source`.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from rapidfuzz import process
from rapidfuzz.distance import OSA

from kubevitals.cluster.indices import by_name
from kubevitals.cluster.owners import SubjectKey, key_of
from kubevitals.cluster.reader import Cluster, derived
from kubevitals.kinds.addresses import REFERENCE, Address, is_dialled, stem_of
from kubevitals.kinds.batch import CronJob
from kubevitals.kinds.configmaps import ConfigMap
from kubevitals.kinds.podspec import Container, PodSpec, SourceRef
from kubevitals.kinds.services import Service
from kubevitals.kinds.workloads import DaemonSet, Deployment, StatefulSet, Workload

_PUBLIC_DOMAINS = frozenset({"com", "org", "net", "io", "edu", "gov", "co", "de", "uk", "local", "internal"})
_SHORTEST_WITH_A_TYPO = 5
_CLIENT_KINDS: tuple[type[Workload], ...] = (Deployment, StatefulSet, DaemonSet, CronJob)


class Source(Struct, frozen=True, gc=False):
    """Where a container gets an address from. As text it holds names alone: `variable DB_URL`."""

    container: str
    path: str
    """The field below the pod's spec: `containers[app].env[DB_URL]`."""
    variable: str = ""
    flag: str = ""
    config_map: ConfigMap | None = None
    key: str = ""

    @property
    def is_file(self) -> bool:
        return self.config_map is not None and not self.variable

    def __str__(self) -> str:
        key = f"key {self.key} of {self.config_map}" if self.config_map else ""
        if self.variable:
            return f"variable {self.variable} ({key})" if key else f"variable {self.variable}"
        if self.flag:
            return f"argument {self.flag}"
        return key or ("its command" if self.path.endswith(".command") else "an argument")


class Target(Struct, frozen=True, gc=False):
    """An address that a container is given, with `$(VARIABLE)` filled in."""

    host: str
    port: int
    """0 if it is not known."""
    source: Source
    certain: bool
    """See `Address.certain`."""
    port_source: Source | None = None
    """The variable that gives the port, if that is another."""
    implied_port: bool = False
    """The URL has no port, so this is its scheme's."""
    other_ports: frozenset[int] = frozenset()
    """All that the container is given in variables that hold a port alone."""


class Dependency(NamedTuple):
    """An address and the Service that it names or, for a near miss, was meant to name."""

    service: Service
    target: Target

    @property
    def source(self) -> Source:
        return self.target.source


def addresses_of(spec: PodSpec, namespace: str, cluster: Cluster, container: str = "") -> list[Target]:
    """Return the addresses that the pod's containers are given, or the one container that is named."""
    found: list[Target] = []
    for path, each in spec.containers_with_paths():
        if container in ("", each.name) and (given := _given(each, path, spec, namespace, cluster.seen)):
            found += _completed(given, each, namespace)
    return found


def dependencies_of(spec: PodSpec, namespace: str, cluster: Cluster, container: str = "") -> list[Dependency]:
    """Return the addresses that name a known Service, each with that Service."""
    targets = addresses_of(spec, namespace, cluster, container)
    return [Dependency(service, each) for each in targets if (service := service_named(each.host, namespace, cluster))]


def near_misses_of(spec: PodSpec, namespace: str, cluster: Cluster, container: str = "") -> list[Dependency]:
    """Return the addresses that name no Service but are a typo of one, each with the Service that was meant."""
    targets = addresses_of(spec, namespace, cluster, container)
    return [Dependency(service, each) for each in targets if (service := service_meant(each, namespace, cluster))]


def service_names(host: str, namespace: str) -> list[tuple[str, str]]:
    """Return the namespaces and names of the Services that a host could stand for, in the order that DNS tries."""
    if "." not in host:
        return [(namespace, host)]
    labels = host.split(".")
    if "svc" in labels[2:4]:
        end = labels.index("svc", 2)
        return [(labels[end - 1], labels[end - 2])]
    if len(labels) > 3 or labels[-1] in _PUBLIC_DOMAINS:
        return []
    # Of two labels, the first is a pod of a headless Service, or else a Service of another namespace.
    return [(labels[-1], labels[-2]), *([(namespace, labels[1])] if len(labels) == 2 else [])]


def service_named(host: str, namespace: str, cluster: Cluster) -> Service | None:
    """Return the known Service that a host names, as seen from a pod in the namespace."""
    for place in service_names(host, namespace):
        service = cluster.seen.get(Service, *place)
        if service and (service.headless or host.partition(".")[0] == service.name):
            return service
    return None


def service_meant(target: Target, namespace: str, cluster: Cluster) -> Service | None:
    """Return the Service of whose name or namespace the address is a typo, if it names none as it stands."""
    places = service_names(target.host, namespace) if target.certain else []
    if not places:
        return None
    where, name = places[0]
    names = _service_names(cluster.seen, where)
    similar = _similar_name(name, names)
    if not (similar or ".svc" in target.host) or not cluster.covers(Service, where):
        return None
    if any(cluster.seen.get(Service, *place) for place in places):
        return None
    candidates = [cluster.seen.get(Service, where, similar)] if similar else []
    if not names:
        candidates += (e for e in cluster.seen.lookup(Service, None, by_name, name) if is_typo(where, e.namespace))
    for service in filter(None, candidates):
        if not target.port or not service.spec.ports or service.port(target.port):
            return service
    return None


def is_typo(written: str, name: str) -> bool:
    """Whether the names differ by one typo, and are not just two of a series."""
    if max(len(written), len(name)) < _SHORTEST_WITH_A_TYPO or OSA.distance(written, name, score_cutoff=1) != 1:
        return False
    ours, theirs = re.findall("[a-z]+", written), re.findall("[a-z]+", name)
    if len(ours) != len(theirs):
        return "".join(ours) == "".join(theirs)
    differing = next(((one, other) for one, other in zip(ours, theirs, strict=True) if one != other), None)
    # As in db-ro and db-rw, or shard-a and shard-b. Longer words that differ in their first letter are other words.
    if differing is None or max(map(len, differing)) < 4:
        return False
    one, other = differing
    return bool(one[0] == other[0] or one[:2] == other[1::-1])


def clients_of(service: Service, cluster: Cluster) -> list[Workload]:
    """Return the workloads that are on and name the Service: of its namespace or, failing that, of the others."""
    seen, place = cluster.seen, (service.namespace, service.name)
    maps = seen.lookup(ConfigMap, service.namespace, _config_map_by_service, place)
    keys: list[Hashable] = [place, *(each.name for each in maps)]
    for namespace, wanted in ((service.namespace, keys), (None, keys[:1])):
        lookups = (seen.lookup(kind, namespace, _workload_by_service, key) for kind in _CLIENT_KINDS for key in wanted)
        candidates = {id(each): each for found in lookups for each in found if not (each.idle or each.deleting)}
        if clients := [each for each in candidates.values() if _names(each, service, cluster)]:
            return clients
    return []


def _names(workload: Workload, service: Service, cluster: Cluster) -> bool:
    return (service.namespace, service.name) in _places_named(cluster, key_of(workload))


@derived
def _places_named(cluster: Cluster, key: SubjectKey) -> frozenset[tuple[str, str]]:
    workload, namespace = cluster.seen.get(*key), key[1]
    targets = addresses_of(workload.template.spec, namespace, cluster) if isinstance(workload, Workload) else []
    # A mounted file may list much that the program never uses.
    hosts = (each.host for each in targets if each.certain and not each.source.is_file)
    return frozenset(place for host in hosts for place in service_names(host, namespace))


def _places(addresses: Iterable[Address], namespace: str) -> list[Hashable]:
    hosts = (REFERENCE.sub(namespace, each.host) if "$" in each.host else each.host for each in addresses)
    return [place for host in hosts if host for place in service_names(host, namespace)]


def _config_map_by_service(config_map: ConfigMap) -> list[Hashable]:
    return _places(config_map.addresses, config_map.namespace)


def _workload_by_service(workload: Workload) -> Iterator[Hashable]:
    """Index by the Services that it may name, and by the names of the ConfigMaps that it reads as environment."""
    for _, container in workload.template.spec.containers_with_paths():
        yield from _places(container.addresses, workload.namespace)
        yield from (each.config_map_ref.name for each in container.env_from if each.config_map_ref)
        sources = (each.value_from for each in container.env if each.value_from)
        yield from (each.config_map_key_ref.name for each in sources if each.config_map_key_ref)


@derived
def _service_names(cluster: Cluster, namespace: str) -> list[str]:
    return [each.name for each in cluster.all(Service, namespace) if not each.deleting]


def _similar_name(name: str, names: list[str]) -> str:
    if process.extractOne(name, names, scorer=OSA.distance, score_cutoff=1) is None:
        return ""
    close = process.extract(name, names, scorer=OSA.distance, score_cutoff=1)
    return next((other for other, _, _ in close if is_typo(name, other)), "")


_Given = list[tuple[Address, Source]]


def _given(container: Container, path: str, spec: PodSpec, namespace: str, cluster: Cluster) -> _Given:
    given = _from_config_maps(container, path, namespace, cluster)
    for each in container.addresses:
        if each.origin == "env":
            given.append((each, Source(container.name, f"{path}.env[{each.name}]", each.name)))
        else:
            given.append((each, Source(container.name, f"{path}.{each.origin}", flag=each.name)))
    for volume in spec.volumes if container.volume_mounts else ():
        projected = volume.projected.sources if volume.projected else ()
        for reference in (volume.config_map, *[each.config_map for each in projected]):
            config_map = _config_map(reference, namespace, cluster)
            if reference and config_map and any(each.name == volume.name for each in container.volume_mounts):
                keys = {item.key for item in reference.items}
                given += [
                    (each, Source(container.name, f"volumes[{volume.name}]", config_map=config_map, key=each.name))
                    for each in config_map.addresses
                    if not keys or each.name in keys
                ]
    return given


def _config_map(reference: SourceRef | None, namespace: str, cluster: Cluster) -> ConfigMap | None:
    """Return the ConfigMap if it holds any address."""
    config_map = cluster.get(ConfigMap, namespace, reference.name) if reference else None
    return config_map if config_map and config_map.addresses else None


def _from_config_maps(container: Container, path: str, namespace: str, cluster: Cluster) -> _Given:
    """Return the addresses that a container gets from ConfigMaps.

    A later `envFrom` overrides an earlier one, and `env` overrides them all.
    """
    given: _Given = []
    for source in container.env_from:
        reference = source.config_map_ref
        if reference is None or (config_map := cluster.get(ConfigMap, namespace, reference.name)) is None:
            continue
        if given:
            overriding = {source.prefix + key for key in config_map.data}
            given = [each for each in given if each[1].variable not in overriding]
        given += [
            (each, Source(container.name, f"{path}.envFrom", source.prefix + each.name, "", config_map, each.name))
            for each in config_map.addresses
        ]
    if given:
        overriding = {variable.name for variable in container.env}
        given = [each for each in given if each[1].variable not in overriding]
    for variable in container.env:
        reference = variable.value_from.config_map_key_ref if variable.value_from else None
        if reference and is_dialled(variable.name) and (config_map := _config_map(reference, namespace, cluster)):
            origin = Source(
                container.name, f"{path}.env[{variable.name}]", variable.name, "", config_map, reference.key
            )
            given += [(each, origin) for each in config_map.addresses if each.name == reference.key]
    return given


def _completed(given: _Given, container: Container, namespace: str) -> Iterator[Target]:
    """Fill in references to variables, and give each HOST variable the port of its PORT variable."""
    values = {
        variable.name: namespace
        for variable in container.env
        if variable.value_from and (field := variable.value_from.field_ref) and field.field_path == "metadata.namespace"
    }
    ports: dict[str, tuple[int, Source]] = {}
    for address, source in given:
        if source.variable and not address.host:
            values[source.variable] = str(address.port)
            ports[stem_of(source.variable)] = int(address.port), source
        elif source.variable and not (address.port or address.default_port):
            values[source.variable] = address.host
    other_ports = frozenset(port for port, _ in ports.values())

    def filled(text: str) -> str:
        return REFERENCE.sub(lambda found: values.get(found[1], found[0]), text)

    for address, source in given:
        host = address.host
        if "$" in host:
            # A pod's own name before its headless Service's is as good as any other.
            host = re.sub(r"^[^.]*\$[^.]*(?=\.[^$]+$)", "pod", filled(host))
        if not host or "$" in host:
            continue
        port, port_source, implied = address.port, None, False
        if isinstance(port, str):
            port = int(written) if (written := filled(port)).isdecimal() else 0
        if not address.port:
            stem = stem_of(source.variable) if ports else ""
            if stem and stem in ports:
                port, port_source = ports[stem]
            elif address.default_port:
                port, implied = address.default_port, True
        yield Target(host, port, source, address.certain, port_source, implied, other_ports)
