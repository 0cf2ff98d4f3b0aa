import pytest

from tests.cases.deletion import CASES, COMMON
from tests.cases.player import suite
from tests.cases.rollouts import MUTE_NODE
from tests.harness import kept_alive

globals().update(suite(CASES, [*COMMON, MUTE_NODE]))


@pytest.fixture(scope="module", autouse=True)
def node_reports(cluster):
    with kept_alive(cluster, "mute"):
        yield
