"""Writes the files that are generated from the code. A test fails when one differs."""

from pathlib import Path

from kubevitals.outputs.definitions import definitions
from tools.check_docs import check_docs

ROOT = Path(__file__).resolve().parent.parent


def generated() -> dict[Path, str]:
    files = {ROOT / "crds" / name: text for name, text in definitions().items()}
    return files | {ROOT / "docs/checks.md": check_docs()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
