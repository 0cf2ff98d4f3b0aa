"""`scan -f` on saved clusters of two sizes, to show how its cost grows. Needs no server."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from benchmarks import accuracy
from benchmarks.dump import write_dump
from benchmarks.measures.commands import cost_cells
from benchmarks.process import Cost, run_to_end
from benchmarks.programs import KUBEVITALS
from benchmarks.synthetic.cluster import SyntheticCluster
from benchmarks.synthetic.shapes import SHAPES, ShapeName
from benchmarks.tables import Tables, megabytes, ratio

_NEXT_TO_NOTHING = 10


class _Scan(NamedTuple):
    size: int
    cost: Cost
    found: dict[str, str]


def dumps(tables: Tables, runs: int) -> None:
    """As kubectl indents them, these come to 200 MB of JSON and 50 MB of YAML."""
    _growth(tables, runs, "JSON", ShapeName.ORDINARY, 4_400)
    _growth(tables, runs, "YAML", ShapeName.ORDINARY, 2_700)


def namespace(tables: Tables, runs: int) -> None:
    """5,000 pods and 1,000 Services in one namespace."""
    _growth(tables, runs, "JSON", ShapeName.SERVICES, 5_000)


def _growth(tables: Tables, runs: int, form: str, shape: ShapeName, pods: int) -> None:
    """Growth is counted from a tiny file's figures, or the interpreter's start would hide a quadratic cost."""
    floor, small, large = (_scan(form, shape, size, runs) for size in (_NEXT_TO_NOTHING, pods // 4, pods))
    growth = {
        "Input grew": ratio(large.size - floor.size, small.size - floor.size),
        "CPU grew": ratio(large.cost.cpu - floor.cost.cpu, small.cost.cpu - floor.cost.cpu),
        "Peak grew": ratio(large.cost.peak_mib - floor.cost.peak_mib, small.cost.peak_mib - floor.cost.peak_mib),
    }
    for size, scan, more in (_NEXT_TO_NOTHING, floor, {}), (pods // 4, small, {}), (pods, large, growth):
        row = {"Cluster": shape.label(size), "File": f"{megabytes(scan.size)} of {form}"}
        tables.add("Scanning a file", row | cost_cells(scan.cost) | more)
    tables.add(accuracy.TITLE, {"Cluster": shape.label(pods), "By": f"scan -f ({form})", **large.found})


def _scan(form: str, shape: ShapeName, pods: int, runs: int) -> _Scan:
    cluster = SyntheticCluster(SHAPES[shape], pods, time.time())
    with TemporaryDirectory() as folder:
        dump, out = Path(folder, f"dump.{form.lower()}"), Path(folder, "reports.json")
        write_dump(cluster, dump)
        command = [KUBEVITALS, "scan", "-A", "-f", str(dump), "-o", "json"]
        cost = Cost.median([run_to_end(command, exits=(0, 1), out=out) for _ in range(runs)])
        reports = msgspec.json.decode(out.read_bytes())["items"]
        return _Scan(dump.stat().st_size, cost, accuracy.compare(cluster, reports))
