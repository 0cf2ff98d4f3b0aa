"""Roles and their bindings."""

from typing import ClassVar

from msgspec.structs import force_setattr

from kubevitals.kinds.base import Kind, Part, Record

_GROUP = "rbac.authorization.k8s.io"
_STOCK_PREFIXES = ("system:", "kubeadm:", "eks:", "gce:", "gke:", "gke-", "aks-")
_STOCK_LABELS = (
    "kubernetes.io/bootstrapping",
    "kubernetes.io/cluster-service",
    "addonmanager.kubernetes.io/mode",
    "eks.amazonaws.com/component",
    "kubernetes.azure.com/managedby",
)


def is_stock(record: Record) -> bool:
    """Whether a role or binding comes with Kubernetes or with a managed cluster, and so is not the user's to change."""
    return record.name.startswith(_STOCK_PREFIXES) or any(key in record.metadata.labels for key in _STOCK_LABELS)


class PolicyRule(Part):
    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()

    @property
    def wildcards(self) -> list[str]:
        lists = {"apiGroups": self.api_groups, "resources": self.resources, "verbs": self.verbs}
        return [name for name, values in lists.items() if "*" in values]


class AnyRole(Record):
    rules: tuple[PolicyRule, ...] | None = None
    """Only those with a wildcard. The API server sends null for a role with no rules."""
    aggregation_rule: Part | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "rules", tuple([rule for rule in self.rules or () if rule.wildcards]))


class Role(AnyRole):
    KIND: ClassVar[Kind] = Kind(_GROUP, "v1", "Role", "roles")


class ClusterRole(AnyRole):
    KIND: ClassVar[Kind] = Kind(_GROUP, "v1", "ClusterRole", "clusterroles", namespaced=False)


class RoleRef(Part):
    kind: str = ""
    name: str = ""


class Grantee(Part):
    kind: str = ""
    name: str = ""
    namespace: str = ""


class AnyBinding(Record):
    role_ref: RoleRef = RoleRef()
    subjects: tuple[Grantee, ...] = ()


class RoleBinding(AnyBinding):
    KIND: ClassVar[Kind] = Kind(_GROUP, "v1", "RoleBinding", "rolebindings")


class ClusterRoleBinding(AnyBinding):
    KIND: ClassVar[Kind] = Kind(_GROUP, "v1", "ClusterRoleBinding", "clusterrolebindings", namespaced=False)
