from tests.cases.batch import CASES
from tests.cases.player import suite

globals().update(suite(CASES))
