import subprocess
import sys

from lab.tools import ROOT


def test_a_cold_start_is_measured_beside_the_scheduler():
    command = [sys.executable, "-m", "benchmarks", "--size=200", "--measure=start", "--runs=1"]

    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    assert "| 200 pods | kube-scheduler |" in done.stdout
    assert "| 200 pods | kubevitals |" in done.stdout
    assert "### Root causes found" in done.stdout
