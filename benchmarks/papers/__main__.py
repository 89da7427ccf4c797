"""Rerun the experiments, and rewrite the tables and figures of docs/papers.md."""

import re
from pathlib import Path

import cyclopts

from benchmarks.papers import liu, zhang

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/papers.md"
#: The page gives only the conclusions of these tables.
_NOT_ON_THE_PAGE = ("liu-clipping", "liu-aggregation", "zhang-rounds", "zhang-beta")


def main(data: Path, work: Path = ROOT / "build/papers") -> None:
    """Run both papers' experiments.

    Parameters
    ----------
    work
        Keeps the models that were trained, for the next run, the pictures of test images, and the
        tables that the page does not show.
    """
    work.mkdir(parents=True, exist_ok=True)
    for tables in (liu.tables(data, work), zhang.tables(data, work, PAGE.parent / "figures")):
        for name, table in tables:
            print(f"{name}\n{table}\n", flush=True)
            if name in _NOT_ON_THE_PAGE:
                (work / f"{name}.md").write_text(table + "\n", encoding="utf-8")
            else:
                _replace(name, table)


def _replace(name: str, table: str) -> None:
    page, count = re.subn(
        f"(?s)(<!-- {name} -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{table}\n\n{found[2]}",
        PAGE.read_text(encoding="utf-8"),
    )
    if count != 1:
        raise SystemExit(f"{PAGE.name} has no place for the table {name}.")
    PAGE.write_text(page, encoding="utf-8")


cyclopts.run(main)
