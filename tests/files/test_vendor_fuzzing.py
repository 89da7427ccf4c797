"""Damage to a microscope's file never crashes, hangs or fills the memory."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory.")
def test_damaged_files_are_read_or_refused(tmp_path):
    command = [sys.executable, "-m", "tests.vendor_fuzzing", "40", tmp_path]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, ""), run.stderr
