from tests.cases.player import suite
from tests.cases.rollouts import CASES

globals().update(suite(CASES, timeout=45))
