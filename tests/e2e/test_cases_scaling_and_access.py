from tests.cases import access, scaling
from tests.cases.player import suite

globals().update(suite([*scaling.CASES, *access.CASES]))
