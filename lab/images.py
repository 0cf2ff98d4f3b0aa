"""Builds container images from a static busybox, since a cluster can reach no registry."""

import hashlib
import io
import json
import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path

from lab.errors import run
from lab.tools import SEARCH_PATH

BUSYBOX = "localhost/busybox:1"
PAUSE = "localhost/pause:1"
PAUSE_COMMAND = ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]


def write_archive(path: Path, tags: Sequence[str], command: Sequence[str]) -> None:
    """Write one image in the format of `docker save`."""
    layer = _root_filesystem()
    config = {
        "architecture": run("dpkg", "--print-architecture").strip(),
        "os": "linux",
        "config": {"Cmd": list(command), "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": list(tags), "Layers": ["layer.tar"]}]
    with tarfile.open(path, "w") as archive:
        _add(archive, "layer.tar", layer)
        _add(archive, "config.json", json.dumps(config).encode())
        _add(archive, "manifest.json", json.dumps(manifest).encode())


def _root_filesystem() -> bytes:
    busybox = Path(str(shutil.which("busybox", path=SEARCH_PATH)))
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        _add(layer, "bin", type=tarfile.DIRTYPE)
        _add(layer, "tmp", type=tarfile.DIRTYPE, mode=0o1777)
        _add(layer, "bin/busybox", busybox.read_bytes())
        for applet in run(busybox, "--list").split():
            if applet != "busybox":
                _add(layer, f"bin/{applet}", type=tarfile.SYMTYPE, linkname="busybox")
    return buffer.getvalue()


def _add(archive: tarfile.TarFile, name: str, data: bytes = b"", **attributes: object) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(data), 0o755
    for key, value in attributes.items():
        setattr(entry, key, value)
    archive.addfile(entry, io.BytesIO(data))
