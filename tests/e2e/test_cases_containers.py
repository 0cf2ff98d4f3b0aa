from tests.cases.containers import CASES
from tests.cases.player import suite

globals().update(suite(CASES))
