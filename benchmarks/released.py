"""What version 0.3.0 made of images. It erased specimens, so its results test the check."""

import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.blur_lead import Case
from napari_hush.aliases import Array

_COMMIT = "d724632"
_PROGRAM = """
import pickle, sys, napari_hush as hush
images = pickle.load(sys.stdin.buffer)
pickle.dump([hush.denoise(image, axes=axes) for image, axes in images], sys.stdout.buffer)
"""


def released_results(cases: Sequence[Case]) -> list[Array]:
    """It needs the project's git history."""
    with TemporaryDirectory() as folder:
        archive = Path(folder, "source.tar")
        export = ["git", "archive", "--output", archive, f"{_COMMIT}:src"]
        subprocess.run(export, cwd=Path(__file__).parents[1], check=True)
        shutil.unpack_archive(archive, folder)
        run = subprocess.run(
            [sys.executable, "-c", _PROGRAM],
            input=pickle.dumps([(case.noisy, case.axes) for case in cases]),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": folder},
            check=True,
        )
    return pickle.loads(run.stdout)
