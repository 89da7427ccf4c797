"""Time against peers, threads and start-up."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import dask
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.restoration import denoise_nl_means

import napari_hush as hush
from benchmarks import peers as others
from benchmarks.protocol import SIGMA, Figure, best_times, noisy_copies, one_core
from napari_hush.aliases import Array
from scripts.datasets import evaluation_set

_WIDE = "`nlm` at 7 and 21"
_OURS: dict[str, Callable[[Array], Array]] = {
    _WIDE: partial(hush.denoise, method="nlm", sigma=SIGMA, patch_size=7, search_size=21),
    **{f"`{name}`": partial(hush.denoise, method=name) for name in hush.methods()},
}


def peers(data: Path) -> Iterator[Figure]:
    (image,) = noisy_copies(evaluation_set(data, "set12")[7:8], SIGMA)
    runs = {name: partial(run, image) for name, run in _OURS.items()}
    runs |= {name: partial(others.PEERS[name], image, SIGMA) for name in ("OpenCV", "scikit-image")}
    with one_core():
        seconds = dict(zip(runs, best_times(list(runs.values()), 11), strict=True))
        (seconds["bm3d"],) = best_times([partial(others.PEERS["bm3d"], image, SIGMA)], 2)
    for name, time in seconds.items():
        yield Figure(f"{name}, seconds per megapixel", time / image.size * 1e6)
    for ours, peer, target in [
        (_WIDE, "OpenCV", 6),
        (_WIDE, "scikit-image", 20),
        ("`epll`", "bm3d", 30),
        ("`deep`", "bm3d", 30),
    ]:
        yield Figure(f"{ours}, times as fast as {peer}", seconds[peer] / seconds[ours], target)


def threads(data: Path) -> Iterator[Figure]:
    (image,) = noisy_copies([np.tile(evaluation_set(data, "set12")[7], (6, 6))], SIGMA)

    def run(name: str, count: int) -> None:
        with dask.config.set(scheduler="threads", num_workers=count):
            _OURS[name](image)

    for name in (_WIDE, "`epll`", "`deep`"):
        one, two = best_times([partial(run, name, count) for count in (1, 2)], 5)
        yield Figure(f"{name}, two threads against one at 3072 × 3072", one / two, 1.7)


def volume(_data: Path) -> Iterator[Figure]:
    """Drawn cells with sharp rims, as finely sampled along Z as within the plane."""
    rng = np.random.default_rng(0)
    blobs, grain = (gaussian_filter(rng.normal(size=(48, 128, 128)), width) for width in (6, 2))
    clean = gaussian_filter((blobs > 0) * (120 + 20 * grain / grain.std()), 1).astype(np.float32)
    noisy = hush.add_noise(clean, SIGMA)
    flat, solid = (hush.denoise(noisy, "nlm", axes="ZYX", volume=on) for on in (False, True))
    yield Figure(
        "3D `nlm` over plane by plane, dB", hush.psnr(clean, solid) - hush.psnr(clean, flat), 1
    )
    windows = {"sigma": SIGMA, "patch_size": 3, "search_size": 9}
    runs = [
        partial(hush.denoise, noisy, "nlm", axes="ZYX", volume=True, **windows),
        partial(denoise_nl_means, noisy, 3, 4, 0.6 * SIGMA, sigma=SIGMA),
    ]
    with one_core():
        ours, theirs = best_times(runs, 3)
    yield Figure("3D `nlm` at 3 and 9, times as fast as scikit-image", theirs / ours, 8)


def start(_data: Path) -> Iterator[Figure]:
    """Whole processes, of which the first fills the caches."""
    discover = "from npe2 import PluginManifest as M; M.from_distribution('{}')"
    programs = {
        "Python": "pass",
        "import": "import napari_hush",
        "npe2": discover.format("napari"),
        "discovery": f"{discover.format('napari')}; {discover.format('napari-hush')}",
        "help": "from napari_hush.cli import main; main(['--help'])",
        "result": "import numpy, napari_hush as hush\n"
        "hush.denoise(numpy.random.default_rng(0).normal(size=(512, 512)), 'nlm')",
    }
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    runs = [partial(run, [sys.executable, "-c", program]) for program in programs.values()]
    seconds = dict(zip(programs, best_times(runs, 7), strict=True))
    yield Figure(
        "added by `import napari_hush`, s", seconds["import"] - seconds["Python"], under=0.1
    )
    yield Figure("added by discovery, s", seconds["discovery"] - seconds["npe2"], under=0.1)
    yield Figure("`hush --help`, s", seconds["help"], under=0.5)
    yield Figure("a fresh process's first `nlm` result, s", seconds["result"], under=2)
