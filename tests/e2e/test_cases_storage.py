import pytest

from tests.cases.player import suite
from tests.cases.storage import CASES, COMMON
from tests.harness import kept_alive

globals().update(suite(CASES, COMMON))


@pytest.fixture(scope="module", autouse=True)
def second_node(cluster):
    with kept_alive(cluster, "node-2"):
        yield
