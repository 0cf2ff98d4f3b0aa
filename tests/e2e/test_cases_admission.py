from tests.cases.admission import CASES
from tests.cases.player import suite

globals().update(suite(CASES))
