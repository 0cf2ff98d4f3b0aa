"""Services."""

from typing import ClassVar

from msgspec import field

from kubevitals.kinds.base import EMPTY, Kind, Labels, Part, Record


class ServicePort(Part):
    name: str = ""
    port: int = 0
    target_port: int | str = 0
    protocol: str = "TCP"


class ServiceSpec(Part):
    type: str = "ClusterIP"
    selector: Labels = EMPTY
    ports: tuple[ServicePort, ...] = ()
    cluster_ip: str = field(default="", name="clusterIP")


class Service(Record):
    KIND: ClassVar[Kind] = Kind("", "v1", "Service", "services", short_names=("svc",))

    spec: ServiceSpec = ServiceSpec()
