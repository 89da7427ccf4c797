"""Other programs' denoisers for stacks, on one thread and told the true noise."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from joblib import Memory

from napari_hush.aliases import Array

_VBM3D = Path(__file__).with_name("vbm3d.py")
_kept_between_runs = Memory("build/cache", verbose=0).cache


class Timed(NamedTuple):
    result: Array
    #: The processor's time, which other work on the machine hardly changes.
    seconds: float


@_kept_between_runs
def _bm4d(stable: Array) -> tuple[Array, float]:
    import bm4d

    profile = bm4d.BM4DProfile()
    profile.num_threads = 1
    start = time.process_time()
    return bm4d.bm4d(stable, 1, profile), time.process_time() - start


@_kept_between_runs
def _vbm3d(stable: Array) -> tuple[Array, float]:
    # The best of seven settings on the test stacks. The plugin needs more than the true σ.
    strength, radius = "1.8", "1"
    python = os.environ.get("VAPOURSYNTH_PYTHON", sys.executable)
    with TemporaryDirectory() as folder:
        noisy, result = Path(folder, "noisy.npy"), Path(folder, "result.npz")
        np.save(noisy, stable)
        if subprocess.call([python, "-P", _VBM3D, noisy, result, strength, radius]):
            raise SystemExit(
                "V-BM3D failed. Set VAPOURSYNTH_PYTHON to a Python that has numpy, "
                "vapoursynth==79 and vapoursynth-bm3dcpu."
            )
        with np.load(result) as found:
            return found["result"], float(found["seconds"])


PEERS = {"`bm4d`": _bm4d, "V-BM3D": _vbm3d}


def run_peer(name: str, photons: Array, read_noise: float) -> Timed:
    """Between the generalised Anscombe transform and its asymptotically unbiased inverse."""
    stable = 2 * np.sqrt(np.maximum(photons + 3 / 8 + read_noise**2, 0))
    result, seconds = PEERS[name](stable)
    return Timed((result / 2) ** 2 - 1 / 8 - read_noise**2, seconds)
