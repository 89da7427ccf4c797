"""Install Hush outside the checkout and use it there: python3 scripts/launch.py tox -e release"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
BIN = "Scripts" if sys.platform == "win32" else "bin"


def check(source: str, python: str, binding: str, folder: Path, *, tensorflow: bool) -> None:
    def run(*command: object) -> None:
        subprocess.run([str(word) for word in command], cwd=folder, check=True)

    print(
        f"Python {python}, {binding}, {'with' if tensorflow else 'no'} TensorFlow, {source}",
        flush=True,
    )
    folder.mkdir()
    (folder / "excluded.txt").write_text("" if tensorflow else "tensorflow\n")
    programs = folder / "venv" / BIN
    run("uv", "venv", "--quiet", "--python", python, "venv")
    packages = [source, f"napari[{binding}]", "pytest", "pytest-qt", "hypothesis"]
    run(
        "uv",
        "pip",
        "install",
        "--quiet",
        "--python",
        "venv",
        "--excludes",
        "excluded.txt",
        *packages,
    )
    # All that the tests use, but not the package's source.
    for name in "tests", "benchmarks", "scripts", "docs":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    run(programs / "hush", "demo", "--output", "demo.png")
    # The everyday tests drive the panels on PyQt6.
    panels = ["tests/widgets", "-k", "not two_hundred"] if binding == "pyside6" else []
    tests = ["tests/installed.py", *panels]
    run(programs / "python", "-m", "pytest", "--quiet", *tests)


def main() -> None:
    with TemporaryDirectory() as name:
        work = Path(name)
        subprocess.run(["uv", "build", "--quiet", "--out-dir", work, ROOT], check=True)
        (wheel,) = work.glob("*.whl")
        check(str(wheel), "3.11", "pyqt6", work / "wheel", tensorflow=True)
        check(f"git+{ROOT.as_uri()}", "3.13", "pyside6", work / "git", tensorflow=False)


if __name__ == "__main__":
    main()
