from tests import kit
from tests.cases import Case

CASES = [
    Case(
        "pods-never-ready",
        [kit.deployment(readinessProbe={"tcpSocket": {"port": 9}})],
        cause="replicas-unavailable",
        mend=lambda stage: stage.apply(kit.deployment()),
    ),
    Case("ok-rolled-out", [kit.deployment()], then=lambda stage: stage.rolled_out("deploy/web")),
]
