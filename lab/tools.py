"""Fetches the programs that a cluster is made of. They are unpacked under LAB_HOME, so no service is installed."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab.errors import LabError, run

ROOT = Path(__file__).resolve().parent.parent
HOME = Path(os.environ.get("LAB_HOME") or "/var/tmp/kubevitals-lab").resolve()
CONDA = HOME / "programs/conda"
DEBIAN = HOME / "programs/debian"
SEARCH_PATH = os.pathsep.join(map(str, [CONDA / "bin", DEBIAN / "usr/bin", DEBIAN / "usr/sbin", DEBIAN / "bin"]))

CONDA_PACKAGES = [
    "etcd",
    "kubernetes-client=1.34",
    "kubernetes-helm=3",
    "kubernetes-node=1.34",
    "kubernetes-server=1.34",
]
UNPACKED_PACKAGES = ["busybox-static", "containerd", "containernetworking-plugins", "prometheus", "runc"]
SYSTEM_PACKAGES = ["iproute2", "iptables", "libseccomp2", "openssl"]


def why_unsupported() -> str | None:
    """Say why no cluster can run on this machine, if none can."""
    if sys.platform != "linux":
        return "a lab cluster needs Linux"
    if os.geteuid() != 0:
        return "a lab cluster needs root"
    if not shutil.which("apt-get"):
        return "a lab cluster needs Debian's packages (apt-get)"
    try:
        run("unshare", "--net", "--mount", "--pid", "--cgroup", "--fork", "--mount-proc", "true")
    except LabError:
        return "a lab cluster needs to create namespaces, which an unprivileged container may not"
    return None


def install() -> None:
    """Fetch whatever is missing. Quick when nothing is, and safe to call from several processes at once."""
    if reason := why_unsupported():
        raise LabError(f"Not on this machine: {reason}.")
    HOME.mkdir(parents=True, exist_ok=True)
    if HOME.stat().st_uid != 0:
        raise LabError(f"{HOME} belongs to another user, and root would run programs from it. Set LAB_HOME.")
    with (HOME / "programs.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        install_system_packages(SYSTEM_PACKAGES)
        for prefix, packages, fetch in (CONDA, CONDA_PACKAGES, _fetch_conda), (DEBIAN, UNPACKED_PACKAGES, _fetch_debs):
            stamp, wanted = prefix / "installed", " ".join(packages)
            if not stamp.exists() or stamp.read_text() != wanted:
                print(f"Fetching {wanted}", file=sys.stderr)
                prefix.mkdir(parents=True, exist_ok=True)
                fetch()
                stamp.write_text(wanted)


def install_system_packages(packages: list[str]) -> None:
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    states = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    if missing := [package for package in packages if f"{package} installed" not in states]:
        print(f"Installing {' '.join(missing)}", file=sys.stderr)
        run("apt-get", "update")
        unattended = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        run("apt-get", "install", "--yes", "--no-install-recommends", *missing, env=unattended)


def _fetch_conda() -> None:
    # In a process of its own, so that rattler's threads never live in a test run.
    run(sys.executable, "-m", "lab.tools", cwd=ROOT)


def _fetch_debs() -> None:
    run("apt-get", "update")
    with tempfile.TemporaryDirectory() as downloads:
        run("apt-get", "download", *UNPACKED_PACKAGES, cwd=downloads)
        for package in Path(downloads).glob("*.deb"):
            run("dpkg-deb", "--extract", package, DEBIAN)


async def _solve_and_link() -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=HOME / "cache/repodata")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], CONDA_PACKAGES, gateway=gateway, virtual_packages=machine)
    await rattler.install(records, CONDA, cache_dir=HOME / "cache/packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(_solve_and_link())
