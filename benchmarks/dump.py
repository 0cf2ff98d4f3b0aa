"""Writes a generated cluster as `kubectl get -o json` or `-o yaml` would, to scan or profile with no server."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import typer
import yaml

from benchmarks.synthetic.cluster import SyntheticCluster
from benchmarks.synthetic.objects import Json
from benchmarks.synthetic.shapes import SHAPES, ShapeName


def write_dump(cluster: SyntheticCluster, path: Path, *, compact: bool = False) -> None:
    """The suffix of `path` chooses the format."""
    items = _encoded(cluster.objects())
    with path.open("wb") as file:
        file.writelines(_json_list(items, compact) if path.suffix == ".json" else _yaml_list(items))


def _encoded(objects: Iterable[Json]) -> Iterator[bytes]:
    for version, obj in enumerate(objects, start=1):
        metadata = {**obj["metadata"], "resourceVersion": str(version)}
        yield msgspec.json.encode({**obj, "metadata": metadata}, order="sorted")


def _json_list(items: Iterable[bytes], compact: bool) -> Iterator[bytes]:
    yield b'{\n    "apiVersion": "v1",\n    "items": ['
    for number, item in enumerate(items):
        text = b"\n" + (item if compact else msgspec.json.format(item, indent=4))
        yield (b"," if number else b"") + text.replace(b"\n", b"\n        ")
    yield b'\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n'


def _yaml_list(items: Iterable[bytes]) -> Iterator[bytes]:
    yield b"apiVersion: v1\nitems:\n"
    for item in items:
        # Decoding gives each part its own copy. Shared parts would be written as aliases, which kubectl never writes.
        yield yaml.dump([msgspec.json.decode(item)], Dumper=yaml.CSafeDumper, encoding="utf-8")
    yield b'kind: List\nmetadata:\n  resourceVersion: ""\n'


def main(
    out: Annotated[Path, typer.Argument(help="A .json or .yaml file.")],
    pods: Annotated[int, typer.Option(min=10)] = 2_000,
    shape: ShapeName = ShapeName.ORDINARY,
    seed: int = 1,
    compact: Annotated[bool, typer.Option(help="JSON without indentation, as the API server sends it.")] = False,
) -> None:
    """Write a generated cluster to a file, and print the root causes that it holds."""
    if out.suffix not in (".json", ".yaml"):
        raise typer.BadParameter("the name must end in .json or .yaml", param_hint="OUT")
    cluster = SyntheticCluster(SHAPES[shape], pods, time.time(), seed)
    write_dump(cluster, out, compact=compact)
    for app in cluster.broken:
        print(app.fault, app.namespace, app.name)


if __name__ == "__main__":
    typer.run(main)
