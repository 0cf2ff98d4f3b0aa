import os

import pytest
from hypothesis import HealthCheck, settings

# Set on import, before any test module loads a client: nothing here can reach the caller's own cluster.
os.environ["KUBECONFIG"] = "/nonexistent/kubeconfig"
for variable in "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER":
    os.environ.pop(variable, None)

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

pytest.register_assert_rewrite("tests.harness")


@pytest.fixture
def kubevitals():
    """Runs the command line with no cluster to reach."""
    from tests.harness import run_kubevitals

    return run_kubevitals
