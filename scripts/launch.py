"""Set up what a command needs inside this clone, then run it. It needs nothing but Python.

python3 scripts/launch.py hush demo
python3 scripts/launch.py tox
python3 scripts/launch.py tox -e readers
python3 scripts/launch.py python -m benchmarks.targets DATA
"""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = "Scripts" if os.name == "nt" else "bin"
TOOLS = ROOT / ".tools"
ENVIRONMENT = ROOT / ".venv"

XCB = "icccm4 image0 keysyms1 randr0 render-util0 xinerama0 xinput0 xfixes0 shape0 cursor0"
QT_PACKAGES = [
    *("libgl1", "libegl1", "libgl1-mesa-dri", "libglx-mesa0", "libxkbcommon-x11-0"),
    *("libdbus-1-3", "libfontconfig1", "libglib2.0-bin", "fonts-dejavu-core"),
    *(f"libxcb-{name}" for name in XCB.split()),
]
#: The tests of `tox -e readers` compile a small program against ImageJ.
IMAGEJ_PACKAGES = ["libij-java", "default-jdk-headless"]


def run(*command: object) -> None:
    if status := subprocess.call([str(word) for word in command]):
        sys.exit(status)


def find_uv() -> str:
    search = os.pathsep.join([str(TOOLS / BIN), os.environ.get("PATH", "")])
    if not shutil.which("uv", path=search):
        venv.create(TOOLS, with_pip=True)
        run(TOOLS / BIN / "python", "-m", "pip", "install", "--quiet", "uv")
    return str(shutil.which("uv", path=search))


def install(*requirements: object) -> None:
    uv = find_uv()
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        run(uv, "venv", "--quiet", "--python", sys.executable, ENVIRONMENT)
    run(uv, "pip", "install", "--python", ENVIRONMENT, *requirements)


def newest_python() -> str:
    """Of the finished releases that are installed. pyenv keeps most of its own off the PATH."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    folders = [*map(str, pyenv.glob("versions/*/bin")), os.environ.get("PATH", "")]
    listed = subprocess.check_output(
        [find_uv(), "python", "list", "--quiet", "--only-installed", "--output-format", "json"],
        env=os.environ | {"PATH": os.pathsep.join(folders)},
    )
    usable = (
        one["path"]
        for one in json.loads(listed)
        if (one["implementation"], one["variant"]) == ("cpython", "default")
        and one["version"].replace(".", "").isdigit()
    )
    # uv lists the newest first.
    return next(usable, sys.executable)


def lacking(packages: list[str]) -> list[str]:
    """Which of these Debian packages are not installed. Other systems are taken to have them."""
    if not shutil.which("dpkg-query"):
        return []
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    listed = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return [package for package in packages if f"{package} installed" not in listed]


def advice(packages: list[str]) -> str:
    line = f"sudo apt-get update && sudo apt-get install -y {' '.join(packages)}"
    return f"System packages are missing. Install them with:\n{line}"


def install_system_packages(packages: list[str]) -> None:
    if not packages:
        return
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if as_root and not (shutil.which("sudo") and subprocess.call([*as_root, "true"]) == 0):
        sys.exit(advice(packages))
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.call([*apt, "update"])
    if subprocess.call([*apt, "install", "-y", "--no-install-recommends", *packages]):
        sys.exit(advice(packages))


def main(program: str = "hush", *arguments: str) -> None:
    if program == "tox":
        packages = ["xvfb", "xauth", *QT_PACKAGES]
        if any("readers" in word for word in arguments):
            packages += IMAGEJ_PACKAGES
        install_system_packages(lacking(packages))
        install("tox", "tox-uv")
        os.environ.setdefault("HUSH_NEWEST_PYTHON", newest_python())
        screen = ["xvfb-run", "-a", "-s", "-screen 0 1600x1200x24"]
        tox = [ENVIRONMENT / BIN / "tox", "-c", ROOT / "tox.ini", *arguments]
        run(*(screen if shutil.which("xvfb-run") else []), *tox)
        return
    if os.environ.get("DISPLAY") and (packages := lacking(QT_PACKAGES)):
        print(advice(packages), file=sys.stderr)
    peers = any(word.startswith("benchmarks.") for word in arguments)
    group = ["--group", f"{ROOT / 'pyproject.toml'}:benchmarks"] if peers else []
    install("--editable", f"{ROOT}[qt]", *group)
    run(ENVIRONMENT / BIN / program, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
