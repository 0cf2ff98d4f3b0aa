from tests.cases.load_and_drain import CASES, COMMON
from tests.cases.player import suite

globals().update(suite(CASES, COMMON))
