import pytest

from tests.cases.player import suite
from tests.cases.scheduling import CASES, COMMON, LIVE_NODES
from tests.harness import kept_alive

globals().update(suite(CASES, COMMON))


@pytest.fixture(scope="module", autouse=True)
def nodes_report(cluster):
    with kept_alive(cluster, *LIVE_NODES):
        yield
