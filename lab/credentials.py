"""A cluster's keys, users and kubeconfig files."""

import base64
import json
import secrets
from pathlib import Path

from lab.errors import run
from lab.programs import NODE_ADDRESS, SERVICE_ADDRESS

# Each writer has a name of its own, so that the audit log tells them apart. `guest` has only what RBAC grants it.
ADMINS = ["admin", "kubevitals", "kube-controller-manager", "kube-scheduler", "kubelet"]
USERS = {**dict.fromkeys(ADMINS, "system:masters"), "guest": "guests"}


def create(folder: Path) -> None:
    run("openssl", "genrsa", "-out", folder / "sa.key", "2048")
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=lab", "-days", "365"),
        *("-keyout", folder / "tls.key", "-out", folder / "tls.crt"),
        *("-addext", f"subjectAltName=IP:127.0.0.1,IP:{NODE_ADDRESS},IP:{SERVICE_ADDRESS}"),
        *("-addext", "keyUsage=critical,digitalSignature,keyEncipherment,keyCertSign"),
    )
    tokens = {user: secrets.token_hex(16) for user in USERS}
    (folder / "tokens.csv").write_text("".join(f"{tokens[user]},{user},{user},{USERS[user]}\n" for user in USERS))
    for user, token in tokens.items():
        write_kubeconfig(folder, user, token)


def write_kubeconfig(folder: Path, user: str, token: str, server: str = "https://127.0.0.1") -> Path:
    authority = base64.b64encode((folder / "tls.crt").read_bytes()).decode()
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": {"server": server, "certificate-authority-data": authority}}],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
        "current-context": "lab",
    }
    path = folder / f"{user}.kubeconfig"
    path.write_text(json.dumps(config, indent=2))
    return path
