"""Secrets: their names alone, and only if the user opts in."""

from typing import ClassVar

from kubevitals.kinds.base import BareMeta, Kind, Record

TLS = "kubernetes.io/tls"
_HELM_RELEASE = "helm.sh/release.v1"


class Secret(Record):
    KIND: ClassVar[Kind] = Kind(
        "", "v1", "Secret", "secrets", metadata_only=True, field_selector=f"type!={_HELM_RELEASE}", opt_in=True
    )

    metadata: BareMeta = BareMeta()
    type: str = ""
    """Known from a file only. Metadata does not hold it, so for a live cluster look for the name in `TlsSecret`."""

    @property
    def wanted(self) -> bool:
        return self.type != _HELM_RELEASE


class TlsSecret(Record):
    """The Secrets that the API server says are of the TLS type."""

    KIND: ClassVar[Kind] = Kind(
        "", "v1", "Secret", "secrets", metadata_only=True, field_selector=f"type={TLS}", opt_in=True, diagnosed=False
    )

    metadata: BareMeta = BareMeta()
