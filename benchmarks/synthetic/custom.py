"""Custom kinds, and resources of them that report their health by conditions."""

from benchmarks.synthetic.app import App, Fault
from benchmarks.synthetic.objects import DAY, Json, Mint, condition, set_status

DATABASE = "data.example.com/v1/Database"
CERTIFICATE = "certs.example.com/v1/Certificate"


def definition(mint: Mint, api_kind: str) -> Json:
    """An established CRD, with a schema of some 10 kB."""
    group, version, kind = api_kind.split("/")
    names = {"kind": kind, "listKind": f"{kind}List", "plural": f"{kind.lower()}s", "singular": kind.lower()}
    words = "Sets one aspect of the resource. The operator chooses a value when this is left out. " * 3
    settings = {f"setting{n}": {"type": "string", "description": words} for n in range(32)}
    parts = {
        "spec": {"type": "object", "properties": settings},
        "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    }
    schema = {"openAPIV3Schema": {"type": "object", "properties": parts}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}]
    spec = {"group": group, "names": names, "scope": "Namespaced", "versions": versions}
    created = mint.now - 100 * DAY
    metadata = {"name": f"{names['plural']}.{group}", "generation": 1}
    obj = mint.object("apiextensions.k8s.io/v1/CustomResourceDefinition", metadata, created, "helm", spec=spec)
    conditions = [
        condition("NamesAccepted", True, created, "NoConflicts", "no conflicts found"),
        condition("Established", True, created, "InitialNamesAccepted", "the initial names have been accepted"),
    ]
    status = {"acceptedNames": names, "conditions": conditions, "storedVersions": [version]}
    return set_status(obj, status, created, "kube-apiserver")


def resource(mint: Mint, app: App, api_kind: str) -> Json:
    generation = mint.random.randint(1, 9)
    spec = {f"setting{n}": mint.hex(24) for n in range(mint.random.randint(4, 16))}
    obj = mint.object(api_kind, app.metadata(generation=generation), app.created, app.deployer, app.released, spec=spec)
    if app.fault is Fault.CONDITION:
        ready = condition("Ready", False, app.released, "ReconcileFailed", "cannot reach the backup bucket: 403")
    else:
        ready = condition("Ready", True, app.released, "Reconciled", "The resource is up to date.")
    status = {"observedGeneration": generation, "conditions": [{**ready, "observedGeneration": generation}]}
    return set_status(obj, status, app.released + 20, f"{obj['kind'].lower()}-operator")
