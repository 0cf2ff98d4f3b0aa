"""CPU and memory of a process, as the kernel counts them."""

import os
import re
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import Self

from benchmarks.errors import BenchmarkError


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    peak_mib: float

    @classmethod
    def median(cls, costs: Sequence[Self]) -> Self:
        return cls(median(c.seconds for c in costs), median(c.cpu for c in costs), median(c.peak_mib for c in costs))


class Process:
    def __init__(self, pid: int) -> None:
        self._proc = Path("/proc", str(pid))

    @property
    def cpu(self) -> float:
        """Seconds in user and kernel mode, with those of children that have ended."""
        after_name = (self._proc / "stat").read_text().rpartition(")")[2].split()
        return sum(map(int, after_name[11:15])) / os.sysconf("SC_CLK_TCK")

    @property
    def peak_mib(self) -> float:
        return self._memory("VmHWM")

    @property
    def resident_mib(self) -> float:
        return self._memory("VmRSS")

    def forget_peak(self) -> None:
        (self._proc / "clear_refs").write_text("5")

    def _memory(self, field: str) -> float:
        if found := re.search(rf"{field}:\s+(\d+) kB", (self._proc / "status").read_text()):
            return int(found[1]) / 1024
        raise BenchmarkError(f"Process {self._proc.name} has ended.")


def run_to_end(
    command: Sequence[str],
    env: Mapping[str, str] | None = None,
    *,
    exits: Collection[int] = (0,),
    out: Path | None = None,
) -> Cost:
    """The peak is polled, because what `wait4` reports includes the memory of the process that forked."""
    with TemporaryFile("w+") as errors, (out or Path(os.devnull)).open("w") as output:
        began, peak = time.monotonic(), 0.0
        with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=errors) as child:
            process = Process(child.pid)
            while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                with suppress(BenchmarkError):
                    peak = process.peak_mib
                time.sleep(0.01)
            cost = Cost(time.monotonic() - began, process.cpu, peak)
        errors.seek(0)
        said = errors.read()
    # A Python program that crashes exits with 1, which is also what `scan` says of findings.
    if child.returncode not in exits or "Traceback" in said:
        raise BenchmarkError(f"`{' '.join(command)}` exited with {child.returncode}: {said[-600:].strip()}")
    return cost
