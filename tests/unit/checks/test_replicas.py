from functools import partial

from tests import kit
from tests.world import World, ago, rolled_out, unready


def test_replicas_unavailable_fires_when_pods_stay_unready():
    world = World(rolled_out(kit.deployment(replicas=2), pods=1))

    finding = world.finding("replicas-unavailable")
    assert (finding.severity, finding.message) == ("warning", "1 of 2 pods is ready.")


def test_replicas_unavailable_is_quiet_while_pods_start():
    world = World(rolled_out(kit.deployment(), partial(unready, since=ago(seconds=20))))

    assert world.findings() == []
    assert world.reports["deployment-web"].status.health == "Progressing"
