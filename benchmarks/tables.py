"""Collects rows as they are measured, and prints them as Markdown."""

import sys


class Tables:
    def __init__(self) -> None:
        self._rows: dict[str, list[dict[str, str]]] = {}

    def add(self, title: str, row: dict[str, str]) -> None:
        """The row also goes to standard error at once, since a whole run takes minutes."""
        self._rows.setdefault(title, []).append(row)
        print(f"  {title}: " + "; ".join(f"{name} {cell}" for name, cell in row.items()), file=sys.stderr)

    def markdown(self) -> str:
        return "\n".join(_table(title, rows) for title, rows in self._rows.items())


def _table(title: str, rows: list[dict[str, str]]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, ["---"] * len(columns), *([row.get(name, "") for name in columns] for row in rows)]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value < 10 else f"{value:,.1f} s"


def milliseconds(value: float) -> str:
    return f"{value * 1000:,.0f} ms"


def mib(value: float) -> str:
    return f"{value:,.0f} MiB"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.2f} MB" if size < 1e6 else f"{size / 1e6:,.1f} MB"


def ratio(value: float, base: float) -> str:
    return f"{value / base:.2f}\N{MULTIPLICATION SIGN}" if base > 0 else "n/a"


def counts(counted: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in sorted(counted.items())) or "none"
