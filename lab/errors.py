"""The lab's one exception, and the two ways in which it arises: a command fails, or a wait runs out."""

import shlex
import subprocess
import time
from collections.abc import Callable
from typing import Any


class LabError(Exception):
    """Something went wrong, and the message is fit to show without a traceback."""


def run(*command: object, **options: Any) -> str:
    """Return the command's output; a failure carries what it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise LabError(f"`{shlex.join(words)}` exited with {done.returncode}: {(done.stderr or done.stdout).strip()}")
    return str(done.stdout)


def wait_for(what: str, condition: Callable[[], object], timeout: float = 120) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"Waited {timeout:g} s for {what}.")
        time.sleep(0.2)
