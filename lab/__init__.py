"""Real Kubernetes clusters with no route out, for the tests, the benchmarks and the demo. See docs/lab.md."""

from lab.cluster import Lab
from lab.errors import LabError
from lab.network import outside
from lab.programs import Mode
from lab.tools import install, why_unsupported

__all__ = ["Lab", "LabError", "Mode", "install", "outside", "why_unsupported"]
