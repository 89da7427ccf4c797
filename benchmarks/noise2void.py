"""Hush's default beside Noise2Void, which is trained on the very images that it denoises.

Set CAREAMICS_PYTHON to a Python that has CAREamics 0.3.5. These are short trainings on one core,
and N2V would gain from the far longer ones that a GPU allows.
"""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

import napari_hush as hush
from benchmarks.adapting import fmd_fields
from benchmarks.protocol import Figure, mean_psnr, one_core
from napari_hush.aliases import Array

_CACHE = Path("build/cache")
#: For each kind of scan in test/repeats, and for FMD, the steps of its training.
_STEPS = {"confocal_gaasp": 900, "photons_hazelnut_z": 900, "fmd": 1800}


def _n2v(name: str, planes: Array) -> tuple[Array, Array]:
    """Its results, and its seconds for training and for denoising. They are kept for later runs."""
    source, target = (_CACHE / f"n2v-{name}{suffix}" for suffix in (".npy", ".npz"))
    if not target.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        np.save(source, planes.astype(np.float32))
        program = os.environ["CAREAMICS_PYTHON"], Path(__file__).with_name("careamics_n2v.py")
        subprocess.run([*program, source, target, str(_STEPS[name])], check=True)
    with np.load(target) as found:
        return found["results"], found["seconds"]


def _compared(name: str, stacks: Array, score: Callable[[Array], float]) -> Iterator[Figure]:
    planes = stacks.reshape(-1, *stacks.shape[-2:])
    with one_core():
        peer, (training, denoising) = _n2v(name, planes)
        hush.denoise(planes[0])
        start = time.perf_counter()
        own = np.stack([hush.denoise(plane) for plane in planes])
        seconds = time.perf_counter() - start
    yield Figure(f"{name}: N2V, dB", score(peer))
    yield Figure(f"{name}: Hush plane by plane, dB", score(own))
    yield Figure(f"{name}: N2V's minutes of training", training / 60)
    yield Figure(f"{name}: N2V's seconds of denoising", denoising)
    yield Figure(f"{name}: Hush's seconds", seconds)


def _gain_by_other_scans(stacks: Array, results: Array) -> float:
    """Over the noisy scans. The error is that against the other scans' mean, less its noise."""
    count, over = stacks.shape[1], (1, 2, 3)
    others = (stacks.sum(1, keepdims=True) - stacks) / (count - 1)
    noise = stacks.var(1, ddof=1, keepdims=True).mean(over)
    errors = np.square(results.reshape(stacks.shape) - others).mean(over) - noise / (count - 1)
    return float(np.mean(10 * np.log10(noise / errors)))


def noise2void(data: Path) -> Iterator[Figure]:
    noisy, truths = (np.stack(one) for one in zip(*fmd_fields(data), strict=True))
    yield from _compared("fmd", noisy, partial(mean_psnr, list(np.concatenate(truths))))
    for name in list(_STEPS)[:-1]:
        files = sorted((data / "test/repeats").glob(f"{name}*.tif"))
        stacks = np.stack([tifffile.imread(path) for path in files]).astype(float)
        yield from _compared(name, stacks, partial(_gain_by_other_scans, stacks))
