"""The token-unneeded check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.common.lifetime import has_ended
from kubevitals.cluster.reader import Cluster, derived
from kubevitals.kinds.accounts import ServiceAccount
from kubevitals.kinds.roles import AnyBinding, ClusterRoleBinding, RoleBinding, is_stock
from kubevitals.kinds.workloads import Workload

_ALL_ACCOUNTS = "system:serviceaccounts"
_BINDINGS = (RoleBinding, ClusterRoleBinding)


def _by_grantee(binding: AnyBinding) -> Iterator[str]:
    """Yield the grantees as the API server names them. What every account gets from a stock binding does not count."""
    for each in binding.subjects:
        if each.kind == "ServiceAccount":
            yield f"system:serviceaccount:{each.namespace or binding.namespace}:{each.name}"
        elif each.name.startswith("system:serviceaccount") and not is_stock(binding):
            yield each.name


def _is_bound(grantee: str, cluster: Cluster) -> bool:
    return any(cluster.lookup(kind, None, _by_grantee, grantee) for kind in _BINDINGS)


@derived
def _all_may_have_a_role(cluster: Cluster, namespace: str) -> bool:
    """Whether a role is bound to all the accounts of a namespace, or the bindings are not known."""
    known = all(cluster.covers(kind) for kind in _BINDINGS)
    return not known or _is_bound(f"{_ALL_ACCOUNTS}:{namespace}", cluster) or _is_bound(_ALL_ACCOUNTS, cluster)


def _may_mount_token(workload: Workload) -> bool:
    return workload.template.spec.automount_service_account_token is not False and not has_ended(workload)


@check(
    "token-unneeded",
    on=Workload,
    when=_may_mount_token,
    severity=ADVICE,
    fields=["automountServiceAccountToken"],
    ignores_readiness=True,
)
def token_unneeded(workload: Workload, cluster: Cluster) -> Iterator[Finding]:
    """Pods mount the token of a ServiceAccount that is bound to no role.

    Every pod gets a token unless it or its ServiceAccount opts out, and the pod's setting wins. With no role the token
    is of more use to an intruder than to the application. Known limit: it may still serve to log in elsewhere, as
    with Vault.
    """
    spec, namespace = workload.template.spec, workload.namespace
    name = spec.service_account_name or "default"
    if _all_may_have_a_role(cluster, namespace) or _is_bound(f"system:serviceaccount:{namespace}:{name}", cluster):
        return
    account = cluster.get(ServiceAccount, namespace, name)
    if account is not None and (
        spec.automount_service_account_token or account.automount_service_account_token is not False
    ):
        yield Finding(
            f"Mounts the token of ServiceAccount {name}, which has no role",
            f"Its pods mount the API token of ServiceAccount {name}, which is bound to no role.",
            remedy="Set automountServiceAccountToken: false, unless the token is used to log in to something else.",
            field=f"{workload.TEMPLATE_PATH}.spec.automountServiceAccountToken",
        )
