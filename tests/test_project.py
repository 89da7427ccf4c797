import os
import shutil
import subprocess
import sys
from pathlib import Path

from npe2 import PluginManifest

import napari_hush as hush
from scripts.write_reference import MARKER, PAGE, reference


def test_the_reference_page_is_current():
    page = PAGE.read_text(encoding="utf-8")
    assert page == reference(page)


def test_the_reference_keeps_only_what_stands_above_its_marker():
    page = reference(f"By hand.\n{MARKER}Out of date.\n")
    assert page.startswith(f"By hand.\n{MARKER}")
    assert "Out of date." not in page


def test_every_method_is_in_the_plugins_menu():
    widgets = PluginManifest.from_distribution("napari-hush").contributions.widgets
    entries = {widget.command: widget.display_name for widget in widgets}
    for method in hush.methods().values():
        assert entries[f"napari-hush.{method.name}"] == method.title


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(hush.__file__).parent, tmp_path / "napari_hush", ignore=ignored)
    # A file in each cache folder's place stops even a user who may write anywhere.
    for package in copy.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    blocked = dict.fromkeys(
        ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(copy / "__pycache__")
    )
    program = (
        "import numpy, napari_hush.kernels.means as boxes\n"
        "print(boxes.__file__, boxes.box_mean(9 * numpy.eye(3), 1)[1, 1].round())"
    )
    said = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | blocked, text=True
    )
    assert said.split() == [str(copy / "kernels/means.py"), "3.0"]


def test_importing_the_package_loads_no_library():
    program = "import sys, napari_hush; print(*sys.modules)"
    assert (
        "numpy" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()
    )
