"""Builds the project's Dockerfile with no registry and no daemon, on a base made of Debian's packages."""

import os
import tempfile
from pathlib import Path

from lab.errors import run
from lab.tools import HOME, ROOT, install_system_packages

BASE = "localhost/debian-python:1"
_BASE_FILES = HOME / "image-base"


def build(tag: str, archive: Path) -> None:
    """Write the image to an archive that `Lab.load` takes."""
    install_system_packages(["buildah", "debootstrap"])
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        buildah = ["buildah", "--storage-driver=vfs", f"--root={scratch}/storage", f"--runroot={scratch}/run"]
        container = run(*buildah, "from", "scratch").strip()
        run(*buildah, "add", container, _base_files(), "/")
        run(*buildah, "commit", "--rm", container, BASE)
        options = ["--isolation=chroot", "--pull-never", f"--build-arg=BASE={BASE}", *_index_secrets(Path(scratch))]
        run(*buildah, "build", *options, f"--tag={tag}", ROOT)
        run(*buildah, "push", tag, f"docker-archive:{archive}:{tag}")


def _base_files() -> Path:
    """Debian with Python. It takes minutes to make, so it is kept."""
    if not _BASE_FILES.exists():
        sources = run("apt-get", "indextargets", "--format=$(CODENAME) $(REPO_URI)", "Identifier: Packages")
        release, mirror = min(line.split() for line in sources.splitlines())  # Before its -security and -updates.
        with tempfile.TemporaryDirectory(dir=HOME) as scratch:
            root = Path(scratch, "root")
            packages = "--include=ca-certificates,python3,python3-venv"
            run("unshare", "--mount", "debootstrap", "--variant=minbase", packages, release, root, mirror)
            run("chroot", root, "apt-get", "clean")
            root.rename(_BASE_FILES)
    return _BASE_FILES


def _index_secrets(folder: Path) -> list[str]:
    """Hand the caller's package index and CA to the build, as a user with a private index would."""
    settings, secrets = ["[global]"], [f"--secret=id=pip.conf,src={folder}/pip.conf"]
    if index := os.environ.get("PIP_INDEX_URL"):
        settings.append(f"index-url = {index}")
    if authority := os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE"):
        settings.append("cert = /run/secrets/ca.crt")
        secrets.append(f"--secret=id=ca.crt,src={authority}")
    (folder / "pip.conf").write_text("\n".join(settings))
    return secrets
