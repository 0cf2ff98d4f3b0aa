from tests.cases.player import suite
from tests.cases.traffic import CASES, COMMON

globals().update(suite(CASES, COMMON))
