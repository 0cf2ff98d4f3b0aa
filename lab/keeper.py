"""Runs a cluster's first process in new namespaces, and clears up after it however it ends.

The keeper inherits the lock on the cluster's folder, so a free lock means that nothing of the cluster is left.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from lab import cgroups


def main(folder: Path) -> None:
    groups = cgroups.groups_for(f"kubevitals-lab-{folder.name}")
    unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    try:
        with subprocess.Popen([*unshare, sys.executable, "-m", "lab.init", folder, *groups]) as sandbox:
            (folder / "pid").write_text(str(sandbox.pid))
    finally:
        cgroups.remove(groups)
        shutil.rmtree(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
