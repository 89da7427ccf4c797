"""Time against peers, threads and start-up."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.restoration import denoise_nl_means

import napari_hush as hush
from benchmarks import peers as others
from benchmarks.datasets import evaluation_set
from benchmarks.peers import FAST_BM3D, ISPC_NLM
from benchmarks.protocol import SIGMA, Figure, best_times, noisy_copies, one_core
from napari_hush.aliases import Array
from napari_hush.kernels.vectors import has_avx512

_WIDE, _WIDE_TOLD = "`nlm` at 7 and 21", "`nlm` at 7 and 21, given σ"
_FRAMES = "`deep` on frames of 64 × 64"
_OURS: dict[str, Callable[[Array], Array]] = {
    _WIDE: partial(hush.denoise, method="nlm", patch_size=7, search_size=21),
    _WIDE_TOLD: partial(hush.denoise, method="nlm", sigma=SIGMA, patch_size=7, search_size=21),
    **{f"`{name}`": partial(hush.denoise, method=name) for name in hush.methods()},
}


def _megapixel(data: Path) -> Array:
    """Four of Set12's larger images as one of 1024 × 1024."""
    a, b, c, d = evaluation_set(data, "set12")[7:11]
    (image,) = noisy_copies([np.block([[a, b], [c, d]])], SIGMA)
    return image


def _ratios(seconds: dict[str, float], *targets: tuple[str, str, float]) -> Iterator[Figure]:
    for ours, peer, target in targets:
        yield Figure(f"{ours}, times as fast as {peer}", seconds[peer] / seconds[ours], target)


def fast_peers(data: Path) -> Iterator[Figure]:
    """Hush's times include its noise estimate, unless it is given σ."""
    image = _megapixel(data)
    frames = np.concatenate(np.hsplit(image, 16)).reshape(-1, 64, 64)
    runs = {name: partial(run, image) for name, run in _OURS.items()}
    runs |= {name: partial(others.PEERS[name], image, SIGMA) for name in (FAST_BM3D, ISPC_NLM)}
    runs[_FRAMES] = partial(hush.denoise, frames, axes="TYX", volume=False)
    with one_core():
        seconds = dict(zip(runs, best_times(list(runs.values()), 9), strict=True))
    for name, time in seconds.items():
        yield Figure(f"{name}, milliseconds per megapixel", time / image.size * 1e9)
    deep, epll, nlm = (2, 3, 6) if has_avx512() else (1.4, 2.5, 4.5)
    yield from _ratios(
        seconds,
        ("`deep`", FAST_BM3D, deep),
        ("`epll`", FAST_BM3D, epll),
        (_WIDE, ISPC_NLM, nlm),
        (_WIDE_TOLD, ISPC_NLM, nlm),
    )
    yield Figure(f"{_FRAMES} against one plane", seconds[_FRAMES] / seconds["`deep`"], under=1.2)


def other_calls(data: Path) -> Iterator[Figure]:
    """Each call's time for a pixel, over that of `deep` on a large plane."""
    image = _megapixel(data)
    result, recipe = hush.denoise(image), hush.make_recipe(image)
    blurred = hush.add_noise(gaussian_filter(result, 1.6), 2)
    channels = np.concatenate(np.hsplit(image, 32)).reshape(-1, 32, 32)[:200]
    calls: dict[str, tuple[Callable[[Array], object], Array, float | None]] = {
        "one image of 256 × 256": (hush.denoise, image[:256, :256], 1.4),
        "200 channels of 32 × 32": (partial(hush.denoise, axes="CYX"), channels, 6),
        "`check`": (lambda noisy: hush.check(noisy, result), image, 1.2),
        "`check` with a recipe": (
            lambda noisy: hush.check(noisy, result, recipe=recipe),
            image,
            None,
        ),
        "`restore` with a Gaussian blur": (partial(hush.restore, width=1.6), blurred, 6),
    }
    runs = [partial(hush.denoise, image), *(partial(call, one) for call, one, _ in calls.values())]
    with one_core():
        large, *seconds = best_times(runs, 5)
    for (name, (_, pixels, target)), time in zip(calls.items(), seconds, strict=True):
        yield Figure(f"{name}, ms", 1000 * time)
        yield Figure("the same, for a pixel", time / large * image.size / pixels.size, under=target)


def peers(data: Path) -> Iterator[Figure]:
    (image,) = noisy_copies(evaluation_set(data, "set12")[7:8], SIGMA)
    runs = {name: partial(_OURS[name], image) for name in (_WIDE_TOLD, "`epll`", "`deep`")}
    runs |= {name: partial(others.PEERS[name], image, SIGMA) for name in ("OpenCV", "scikit-image")}
    with one_core():
        seconds = dict(zip(runs, best_times(list(runs.values()), 11), strict=True))
        (seconds["bm3d"],) = best_times([partial(others.PEERS["bm3d"], image, SIGMA)], 2)
    yield from _ratios(
        seconds,
        (_WIDE_TOLD, "OpenCV", 6),
        (_WIDE_TOLD, "scikit-image", 20),
        ("`epll`", "bm3d", 30),
        ("`deep`", "bm3d", 30),
    )


def threads(data: Path) -> Iterator[Figure]:
    (image,) = noisy_copies([np.tile(evaluation_set(data, "set12")[7], (4, 4))], SIGMA)

    def run(name: str, count: int) -> None:
        with dask.config.set(scheduler="threads", num_workers=count):
            _OURS[name](image)

    for name in (_WIDE, "`epll`", "`deep`"):
        one, two = best_times([partial(run, name, count) for count in (1, 2)], 5)
        yield Figure(f"{name}, two threads against one at 2048 × 2048", one / two, 1.8)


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


def first_call(data: Path) -> Iterator[Figure]:
    """What a fresh process spends on compiling, as its time with an empty cache over a full one."""
    for name, call in {
        "`deep`": "hush.denoise(image)",
        "`deep` on a stack": "stack = hush.add_noise(numpy.stack([image] * 4), 25)\n"
        "hush.denoise(stack, axes='TYX')",
        "`epll`": "hush.denoise(image, 'epll')",
        "`nlm`": "hush.denoise(image, 'nlm')",
    }.items():
        with TemporaryDirectory() as folder:
            np.save(Path(folder, "image.npy"), _megapixel(data)[:512, :512])
            program = f"import numpy, napari_hush as hush; image = numpy.load('image.npy'); {call}"
            run = partial(
                subprocess.run,
                [sys.executable, "-c", program],
                check=True,
                cwd=folder,
                env=os.environ | {"NUMBA_CACHE_DIR": folder},
            )
            empty, full = best_times([run, run], 1)
        yield Figure(f"{name}, compiling on the first call ever, s", empty - full, under=6)
