from tests.cases.player import suite
from tests.cases.reconciliation import CASES, COMMON

globals().update(suite(CASES, COMMON))
