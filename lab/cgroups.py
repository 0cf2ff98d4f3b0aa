"""Gives a cluster control groups of its own, so that its containers never mix with the machine's or another's."""

import os
from contextlib import suppress
from pathlib import Path

from lab.errors import run, wait_for

MOUNT = Path("/sys/fs/cgroup")


def _unified() -> bool:
    return (MOUNT / "cgroup.controllers").exists()


def _hierarchies() -> dict[str, str]:
    """The cgroup v1 hierarchies by their controllers, each with the group that this process is in."""
    entries = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {names: group for _, names, group in entries if names and _mount_point(names).is_mount()}


def _mount_point(controllers: str) -> Path:
    return (MOUNT / controllers.removeprefix("name=")).resolve()


def groups_for(name: str) -> list[Path]:
    if _unified():
        # Under v2 a group that holds processes cannot hand controllers down, so the caller's own will not do.
        return [MOUNT / name]
    return [_mount_point(controllers) / group.lstrip("/") / name for controllers, group in _hierarchies().items()]


def join(groups: list[Path]) -> None:
    for group in groups:
        group.mkdir(exist_ok=True)
        for setting in "cpuset.cpus", "cpuset.mems":
            if not _unified() and (group / setting).exists():
                (group / setting).write_text((group.parent / setting).read_text())
        (group / "cgroup.procs").write_text(str(os.getpid()))


def remount() -> None:
    """Show a new cgroup namespace its own groups as the root, which is where the kubelet and runc look."""
    if not _unified():
        for controllers in _hierarchies():
            run("umount", _mount_point(controllers))
            run("mount", "-t", "cgroup", "-o", controllers, "cgroup", _mount_point(controllers))
        if (MOUNT / "unified").is_mount():
            run("umount", MOUNT / "unified")  # Or runc would leave groups of its own in the machine's.
        return
    run("umount", MOUNT)
    run("mount", "-t", "cgroup2", "cgroup2", MOUNT)
    join([MOUNT / "init"])
    available = (MOUNT / "cgroup.controllers").read_text().split()
    (MOUNT / "cgroup.subtree_control").write_text(" ".join(f"+{controller}" for controller in available))


def remove(groups: list[Path]) -> None:
    def removed() -> bool:
        for group in groups:
            for folder, _, _ in os.walk(group, topdown=False):
                with suppress(OSError):  # Busy until its last process has been reaped.
                    Path(folder).rmdir()
        return not any(group.exists() for group in groups)

    wait_for("the cluster's control groups to empty", removed, timeout=30)
