"""Whether a result's traces and tracks are as true as raw ones, and what recordings gain."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

import napari_hush as hush
from benchmarks import movies
from benchmarks.datasets import image_files
from benchmarks.noise_kinds import seeded
from benchmarks.protocol import Figure, best_times, one_core
from benchmarks.recordings import Stimulated, deforming, long_recording
from benchmarks.scale import run_command
from benchmarks.stack_peers import run_peer
from benchmarks.stack_sets import Stack
from napari_hush.aliases import Array

# For the report only. Develop on other seeds.
SEED = 2400
_VOLUMES = ("cells3d_nuclei", "neubias_golgi_3d", "toxoplasma_dv")


def _by_default(movie: Array) -> Array:
    return hush.denoise(movie, axes="TYX")


def traces(_data: Path) -> Iterator[Figure]:
    for height, together in product((2.5, 4, 8), (True, False)):
        name = f"{height:g} σ, {'together' if together else 'each at its own time'}"
        some = [
            Stimulated.drawn(seeded(SEED, f"{name} {photons}"), height, photons, together=together)
            for photons in (1, 5, 50)
        ]
        kept, leak = 100 * np.mean([one.kept_and_leaked(_by_default(one.noisy)) for one in some], 0)
        yield Figure(f"responses of {name}, kept, %", kept, 85, 110)
        yield Figure("the same, in silent cells, %", leak, -5, 5)
    for peak, step in (40, 0.15), (100, 0.15), (40, 0.4):
        movie = movies.diffusing_spots(peak, step, SEED)
        share, _ = movie.ruler(_by_default(movie.case.noisy))
        yield Figure(f"{movie.name}, over the raw movie's, %", 100 * share, 85, 115)


def long_recordings(_data: Path) -> Iterator[Figure]:
    leads = []
    for photons, jitter in (0.5, 0), (3, 0), (3, 4):
        movie = long_recording(seeded(SEED, f"{photons} {jitter}"), photons, edge=64, jitter=jitter)
        result, error = hush.denoise(movie.noisy, axes="TYX", uncertainty=True)
        name = f"{movie.name}, jitter of up to {jitter} pixels"
        lead = movie.psnr(result) - movie.psnr(movie.best_blur())
        leads += [] if jitter else [lead]
        yield Figure(f"{name}, over the best 3D blur, dB", lead)
        covered = 100 * np.mean(np.abs(result - movie.truth) <= 1.96 * error)
        yield Figure("the same, within 1.96 errors, %", covered, 90, 98)
    yield Figure("the mean lead without jitter, dB", np.mean(leads), 5)


class _Thinned(Stack):
    """Its truth is the other photons, whose noise is known, and is taken off the error."""

    def psnr(self, result: Array) -> float:
        return -10 * np.log10(np.mean((result - self.truth) ** 2) - self.truth.mean() / 4)


def real_repeats(data: Path) -> Iterator[Figure]:
    leads = []
    for seed, path in enumerate(image_files(data / "test/stacks/repeats")):
        counts = tifffile.imread(path).astype(int)
        kept = np.random.default_rng(seed).binomial(counts, 0.2)
        stack = _Thinned(path.stem, "TYX", kept.astype(np.float32), (counts - kept) / 4)
        leads.append(stack.psnr(_by_default(stack.noisy)) - stack.psnr(stack.best_blur()))
    yield Figure("by the unbiased error, over the best 3D blur, dB", np.mean(leads), 1.1)


def four_dimensions(data: Path) -> Iterator[Figure]:
    """On the middle of each volume."""
    leads = []
    for name, speed in product(_VOLUMES, (0.15, 0.6)):
        volume = tifffile.imread(data / f"test/stacks/clean/{name}.tif")
        sizes = zip(volume.shape, (16, 96, 96), strict=True)
        middle = (slice(max(whole - size, 0) // 2, (whole + size) // 2) for whole, size in sizes)
        stack = deforming(volume[*middle], speed, seeded(SEED, name))
        default, *single = (
            stack.psnr(hush.denoise(stack.noisy, axes="TZYX", volume=axes))
            for axes in (None, "T", "Z")
        )
        leads.append(default - max(single))
        yield Figure(f"{name}, {stack.name}, over the better single axis, dB", leads[-1])
    yield Figure("their mean, dB", np.mean(leads), 1)


def recording_cost(_data: Path) -> Iterator[Figure]:
    movie = long_recording(seeded(SEED, "cost"), 3, edge=128).noisy
    _by_default(movie[:20])
    with one_core():
        (seconds,) = best_times([partial(_by_default, movie)], 1)
        theirs = run_peer("V-BM3D", movie, 0).seconds
    yield Figure("seconds per megapixel", seconds / movie.size * 1e6)
    yield Figure("times as fast as V-BM3D", theirs / seconds, 1.5)
    costs, truth = [], long_recording(seeded(SEED, "growth"), 3, frames=2000, edge=64).truth
    with TemporaryDirectory() as folder:
        for repeats in (1, 10):
            path, rng = Path(folder, f"{repeats}.tif"), seeded(SEED, "photons")
            frames = np.concatenate([rng.poisson(truth).astype(np.uint16) for _ in range(repeats)])
            tifffile.imwrite(path, frames, imagej=True, metadata={"axes": "TYX"})
            costs.append(run_command(path, "out.h5", "deep"))
    memory, time = np.divide(*costs[::-1])
    yield Figure("20,000 frames against 2,000, memory", memory, under=1.3)
    yield Figure("20,000 frames against 2,000, time", time, under=11)
