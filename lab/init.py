"""The first process of a cluster's namespaces. When it ends, the kernel ends every other.

Standard input is a pipe from the cluster's owner. It closes however the owner ends, and takes the cluster with it
unless the owner has written to it first. The `orders` pipe carries one JSON line for each program to start; an
empty one ends the cluster.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from lab import cgroups
from lab.errors import run
from lab.programs import NODE_ADDRESS, SERVICE_ADDRESS

CLONE_NEWCGROUP = 0x02000000
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


def follow_owner() -> None:
    if not os.read(0, 1):
        os._exit(0)


def make_cgroups(groups: list[Path]) -> None:
    cgroups.join(groups)
    # os.unshare needs Python 3.12.
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWCGROUP):
        raise OSError(ctypes.get_errno(), "Cannot create a cgroup namespace")
    cgroups.remount()


def make_network() -> None:
    """The default route leads to a bridge with no ports: programs that want one have it, and nothing gets out."""
    for step in (
        "link set lo up",
        "link add node0 type bridge",
        f"addr add {NODE_ADDRESS}/24 dev node0",
        "link set node0 up",
        "route add default dev node0",
        # Pods reach the API server at its Service's address without kube-proxy.
        f"addr add {SERVICE_ADDRESS}/32 dev lo",
    ):
        run("ip", *step.split())


def make_mounts(state: Path) -> None:
    def cover(target: Path, text: str) -> None:
        if target.exists():
            (state / target.name).write_text(text)
            run("mount", "--bind", state / target.name, target)

    for folder in state, *map(Path, ["/run", "/var/log", "/var/lib/cni", "/var/lib/kubelet"]):
        folder.mkdir(parents=True, exist_ok=True)
        run("mount", "-t", "tmpfs", "tmpfs", folder)
    # With no name server a look-up fails at once.
    cover(Path("/etc/resolv.conf"), "")
    # The kubelet would set these for the whole machine; it is shown the values that it wants instead.
    for setting, value in KUBELET_SYSCTLS.items():
        cover(Path("/proc/sys", setting), f"{value}\n")
    run("mount", "--make-rshared", "/")


def reap(*_: object) -> None:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass


def main(folder: Path, groups: list[Path]) -> None:
    threading.Thread(target=follow_owner, daemon=True).start()
    make_cgroups(groups)
    make_network()
    make_mounts(folder / "state")
    signal.signal(signal.SIGCHLD, reap)
    os.mkfifo(folder / "orders", 0o600)
    # Open for writing too, or the pipe would end with its first writer.
    with os.fdopen(os.open(folder / "orders", os.O_RDWR)) as orders:
        print("ready", flush=True)
        while order := json.loads(orders.readline()):
            with (folder / f"{order['program']}.log").open("a") as log:
                subprocess.Popen(order["command"], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            (folder / f"{order['program']}.started").touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(group) for group in sys.argv[2:]])
