from tests import kit
from tests.cases import Case
from tests.kit import RBAC


def role(name="reader", kind="Role", meta=None, **rule):
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], **rule}]
    return kit.obj(f"{RBAC}/v1", kind, name, meta=meta, rules=rules)


def binding(to="reader", of="Role", name="app", kind="RoleBinding", meta=None, subject=None):
    subjects = [subject or {"kind": "ServiceAccount", "name": "default"}]
    reference = {"apiGroup": RBAC, "kind": of, "name": to}
    return kit.obj(f"{RBAC}/v1", kind, name, meta=meta, roleRef=reference, subjects=subjects)


def bind_again(stage):
    stage.kubectl("delete", "rolebinding/app")
    stage.apply(binding("view", of="ClusterRole"))


CASES = [
    Case("role-misspelt", [role(), binding("raeder")], cause="role-missing", says=["raeder", "reader"]),
    Case(
        "role-of-the-wrong-kind", [binding("view")], cause="role-missing", says=["kind: ClusterRole"], mend=bind_again
    ),
    Case(
        "cluster-role-absent",
        [binding("auditor", "ClusterRole", "audit", "ClusterRoleBinding", subject={"kind": "Group", "name": "audit"})],
        cause="role-missing",
        says=["auditor"],
        mend=lambda stage: stage.apply(role("auditor", "ClusterRole")),
    ),
    Case("ok-bound-to-a-cluster-role", [binding("view", of="ClusterRole")]),
    Case("ok-stock-binding", [binding("system:absent", name="system:absent")]),
]
