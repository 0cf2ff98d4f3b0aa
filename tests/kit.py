"""Manifest builders. With no arguments each makes a healthy object, and they fit together by their default names.

In the workload builders, `spec` adds to the workload's spec, `pod` to the pod's, `labels` and `annotations` to the
pod's metadata, and any other keyword to the container.
"""

from datetime import UTC, datetime

from lab.images import BUSYBOX
from lab.programs import REGISTRY

RBAC = "rbac.authorization.k8s.io"
IMAGE = BUSYBOX
IMAGE_NOT_FOUND = f"{REGISTRY}/shop/web:1.9.O"
IMAGE_DENIED = f"{REGISTRY}/denied/web:1"
IMAGE_RATE_LIMITED = f"{REGISTRY}/rate-limited/web:1"
IMAGE_UNREACHABLE = "unreachable.invalid/web:1"
SERVE = ("httpd", "-f", "-p", "8080")


def obj(api_version, kind, name, spec=None, meta=None, **top):
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(meta or {})}, **top}
    return body if spec is None else {**body, "spec": spec}


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(kind, status, reason, message="", **more):
    return {"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": now(), **more}


def namespace(name, **meta):
    return obj("v1", "Namespace", name, meta=meta)


def config_map(name="settings", meta=None, **data):
    return obj("v1", "ConfigMap", name, meta=meta, data=data)


# Workloads


def sh(script):
    return ["sh", "-c", script]


def container(name="app", command=SERVE, **fields):
    ports = [{"name": "http", "containerPort": 8080}]
    return {"name": name, "image": IMAGE, "command": list(command), "ports": ports, **fields}


def host_port(number):
    return [{"name": "http", "containerPort": 8080, "hostPort": number}]


def key_of(kind, name, key, **more):
    return [{"name": "VALUE", "valueFrom": {f"{kind}KeyRef": {"name": name, "key": key, **more}}}]


def template(app, labels=None, annotations=None, pod=None, **fields):
    return {
        "metadata": {"labels": {"app": app, **(labels or {})}, "annotations": annotations or {}},
        "spec": {"terminationGracePeriodSeconds": 1, "containers": [container(**fields)], **(pod or {})},
    }


def _workload(kind, app, spec, **fields):
    base = {"selector": {"matchLabels": {"app": app}}, "template": template(app, **fields)}
    return obj("apps/v1", kind, app, base | spec)


def _replicas(count):
    """None leaves the field to an autoscaler."""
    return {} if count is None else {"replicas": count}


def deployment(app="web", replicas=1, spec=None, **fields):
    return _workload("Deployment", app, _replicas(replicas) | (spec or {}), **fields)


def statefulset(app="db", replicas=1, spec=None, **fields):
    return _workload("StatefulSet", app, _replicas(replicas) | (spec or {}), **fields)


def daemonset(app="agent", spec=None, **fields):
    return _workload("DaemonSet", app, spec or {}, **fields)


def pod(name="web", **fields):
    made = template(name, **fields)
    return obj("v1", "Pod", name, made["spec"], made["metadata"])


def _job_spec(app, spec=None, pod=None, command=("true",), **fields):
    pod = {"restartPolicy": "Never", **(pod or {})}
    return {"template": template(app, pod=pod, command=command, **fields), **(spec or {})}


def job(app="migrate", **fields):
    return obj("batch/v1", "Job", app, _job_spec(app, **fields))


def cronjob(app="backup", cron=None, **fields):
    """`cron` adds to the CronJob's spec, and `spec` to its Jobs'."""
    spec = {"schedule": "* * * * *", "jobTemplate": {"spec": _job_spec(app, **fields)}, **(cron or {})}
    return obj("batch/v1", "CronJob", app, spec)


def budget(name="web", app="web", **spec):
    return obj("policy/v1", "PodDisruptionBudget", name, {"selector": {"matchLabels": {"app": app}}, **spec})


def autoscaler(target="web", **spec):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    spec = {"scaleTargetRef": reference, "maxReplicas": 4, **spec}
    return obj("autoscaling/v2", "HorizontalPodAutoscaler", target, spec)


def quota(name="team-quota", **hard):
    """Underscores stand for dots: `quota(requests_cpu="1")`."""
    return obj("v1", "ResourceQuota", name, {"hard": {key.replace("_", "."): value for key, value in hard.items()}})


# Traffic


def service(name="web", target="http", **spec):
    ports = [{"name": "http", "port": 80, "targetPort": target}]
    return obj("v1", "Service", name, {"selector": {"app": name}, "ports": ports, **spec})


def ingress_class(name="nginx", controller="k8s.io/ingress-nginx"):
    return obj("networking.k8s.io/v1", "IngressClass", name, {"controller": controller})


def ingress(backend="web", port=None, path="/", path_type="Prefix", annotations=None, name="shop", **spec):
    target = {"service": {"name": backend, "port": port or {"number": 80}}}
    paths = [{"path": path, "pathType": path_type, "backend": target}]
    spec = {"ingressClassName": "nginx", "rules": [{"host": "shop.example.com", "http": {"paths": paths}}], **spec}
    return obj("networking.k8s.io/v1", "Ingress", name, spec, {"annotations": annotations or {}})


def network_policy(name, selector, **spec):
    return obj("networking.k8s.io/v1", "NetworkPolicy", name, {"podSelector": {"matchLabels": selector}, **spec})


# Storage


def storage_class(name="fast-ssd", provisioner="ebs.csi.aws.com", **fields):
    return obj("storage.k8s.io/v1", "StorageClass", name, provisioner=provisioner, **fields)


def claim(name="data", storage_class=None, **spec):
    base = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    named = {} if storage_class is None else {"storageClassName": storage_class}
    return obj("v1", "PersistentVolumeClaim", name, base | named | spec)


def volume(name, **spec):
    """A volume that the node can mount, whose class has the same name."""
    base = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": name}
    source = {"hostPath": {"path": f"/run/volumes/{name}", "type": "DirectoryOrCreate"}}
    return obj("v1", "PersistentVolume", name, base | source | spec)


def mounts(source, pod=None):
    """Keywords for a workload builder that mount one volume source at /data."""
    return {
        "pod": {"volumes": [{"name": "data", **source}], **(pod or {})},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }


def uses(claim_name="data", pod=None):
    """`deployment(**uses("data"))` mounts that claim."""
    return mounts({"persistentVolumeClaim": {"claimName": claim_name}}, pod)


# Custom kinds and nodes


def crd(kind="Widget", group="example.com", status=True, scope="Namespaced", version="v1", plural=None, **names):
    """A stand-in for any custom kind: it has no schema. `status` gives it the status subresource."""
    plural = plural or f"{kind.lower()}s"
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"status": {}} if status else {},
    }
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural, **names}, "versions": [served]}
    # The API server demands this annotation in the groups that Kubernetes reserves.
    reserved = group.endswith((".k8s.io", ".kubernetes.io"))
    meta = {"annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"}} if reserved else {}
    return obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec, meta)


def node(name, zone="zone-b", taint=None, conditions=(), labels=None, **size):
    """A Ready Node with no kubelet; `harness.kept_alive` keeps it so. Pods placed on it never start."""
    well_known = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": zone}
    size = {"cpu": "2", "memory": "8Gi", "pods": "110", **size}
    by_type = {each["type"]: each for each in [condition("Ready", "True", "KubeletReady"), *conditions]}
    status = {"capacity": size, "allocatable": size, "conditions": list(by_type.values())}
    spec = {"taints": [{"key": taint, "effect": "NoSchedule"}]} if taint else {}
    return obj("v1", "Node", name, spec, {"labels": well_known | (labels or {})}, status=status)


def node_lease(name):
    renewed = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": renewed}
    return obj("coordination.k8s.io/v1", "Lease", name, spec)
