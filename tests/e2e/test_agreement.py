"""Selector matching and quantity parsing agree with the real API server, on generated cases."""

import random
from itertools import product

import msgspec

from kubevitals.kinds.quantity import amount
from kubevitals.kinds.selectors import Selector
from tests import kit

KEYS = ["app", "tier", "example.com/track"]
VALUES = ["web", "Web", "7", ""]


def test_selectors_match_what_the_server_selects(bare_cluster, namespace, user):
    labelled = {
        f"map-{number}": {key: value for key, value in zip(KEYS, values, strict=True) if value is not None}
        for number, values in enumerate(product([*VALUES, None], repeat=len(KEYS)))
    }
    bare_cluster.apply([kit.config_map(name, {"labels": labels}) for name, labels in labelled.items()], namespace)
    chance = random.Random(1)

    for _ in range(200):
        expressions = [
            {
                "key": chance.choice(KEYS),
                "operator": operator,
                "values": chance.sample(VALUES[:3], 2) if "In" in operator else [],
            }
            for operator in chance.choices(["In", "NotIn", "Exists", "DoesNotExist"], k=chance.randint(0, 2))
        ]
        labels = {key: chance.choice(VALUES) for key in chance.sample(KEYS, chance.randint(0, 2))}
        selector = msgspec.convert({"matchLabels": labels, "matchExpressions": expressions}, Selector)

        answer = user.get(url="configmaps", namespace=namespace, params={"labelSelector": str(selector)}).json()

        selected = {each["metadata"]["name"] for each in answer["items"]}
        assert selected == {name for name, labels in labelled.items() if selector.matches(labels)}, selector


def test_quantities_mean_what_the_server_takes_them_for(bare_cluster, namespace, user):
    chance = random.Random(1)
    numbers = ["0", "1", "15", "007", "0.5", ".25", "1.", "1.0005", "123.456789", "0.0000000001", "+3"]
    suffixes = ["", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e3", "E2", "e-4", "K", "mi", "GB", "e"]

    for text in chance.sample(["".join(each) for each in product(numbers, suffixes)], 150):
        metric = {"type": "External", "external": {"metric": {"name": "x"}, "target": {"type": "Value", "value": text}}}
        scaler = kit.autoscaler(metrics=[metric])
        answer = user.post(
            version="autoscaling/v2", url="horizontalpodautoscalers?dryRun=All", namespace=namespace, json=scaler
        )
        try:
            ours = amount(text)
        except ValueError:
            assert answer.status_code == 400, text
            continue
        if ours == 0:
            assert "must be positive" in answer.text, text
        else:
            assert ours == amount(answer.json()["spec"]["metrics"][0]["external"]["target"]["value"]), text
