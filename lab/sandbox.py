"""The namespaces that a cluster lives in, seen from outside: their lifetime, and the processes in them."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lab.errors import LabError, wait_for
from lab.tools import HOME, ROOT


class Sandbox:
    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}", name):
            raise LabError(f"{name!r} will not do as a cluster's name: use lower-case letters, digits and hyphens.")
        self.name = name
        self.folder = HOME / "running" / name
        self._keeper: subprocess.Popen[str] | None = None

    def create(self, env: Mapping[str, str]) -> None:
        if self.alive:
            raise LabError(f"A cluster named {self.name} is already up.")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True, mode=0o700)
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._keeper = subprocess.Popen(
                [sys.executable, "-m", "lab.keeper", self.folder],
                cwd=ROOT,
                env=env,
                text=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[lock.fileno()],
                start_new_session=True,  # Ctrl-C is for the owner, who then takes the cluster down in order.
            )
        assert self._keeper.stdout
        if (said := self._keeper.stdout.readline()) != "ready\n":
            keeper, self._keeper = self._keeper, None
            raise LabError(f"Cannot create the cluster's namespaces:\n{said}{keeper.communicate()[0]}")

    def detach(self) -> None:
        """Let the sandbox outlive this process."""
        assert self._keeper and self._keeper.stdin
        print("detach", file=self._keeper.stdin, flush=True)

    def destroy(self) -> None:
        if self.alive:
            with suppress(OSError):  # It is already on its way down.
                self._order({})
            wait_for(f"cluster {self.name} to end", lambda: not self.alive)
        if self._keeper:
            self._keeper.communicate()
            self._keeper = None
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def alive(self) -> bool:
        try:
            with (self.folder / "lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def namespace(self, kind: str) -> Path:
        if not self.alive:
            raise LabError(f"No cluster named {self.name} is up.")
        return Path("/proc", (self.folder / "pid").read_text(), "ns", kind)

    def spawn(self, program: str, command: Sequence[str]) -> None:
        started = self.folder / f"{program}.started"
        started.unlink(missing_ok=True)
        self._order({"program": program, "command": list(command)})
        wait_for(f"{program} to start", started.exists, timeout=30)

    def find(self, command: Sequence[str]) -> int | None:
        """The id, as this machine knows it, of the sandbox's process whose command line begins so."""
        namespace = self.namespace("pid_for_children").readlink()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # Processes come and go.
                inside = (process / "ns/pid").readlink() == namespace
                if inside and (process / "cmdline").read_text().split("\0")[: len(command)] == list(command):
                    return int(process.name)
        return None

    def _order(self, order: Mapping[str, object]) -> None:
        with os.fdopen(os.open(self.folder / "orders", os.O_WRONLY | os.O_NONBLOCK), "w") as orders:
            print(json.dumps(order), file=orders)
