"""Hush's quality and speed against their targets: python -m benchmarks.targets DATA [PART...]"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cyclopts
import dask
import numpy as np
import psutil
from skimage.restoration import denoise_nl_means
from threadpoolctl import threadpool_limits

import napari_hush as hush
from benchmarks.protocol import (
    Figure,
    best_times,
    mean_psnr,
    noisy_copies,
    processor,
    psnr,
    seam,
    table,
)
from benchmarks.restoration import restoration
from napari_hush.aliases import Array
from scripts.datasets import evaluation_set, image_files

SIGMA = 25


def _score(images: list[Array], sigma: float, method: str, **options: object) -> float:
    results = (hush.denoise(image, method, **options) for image in noisy_copies(images, sigma))
    return mean_psnr(images, results)


def quality(data: Path) -> Iterator[Figure]:
    targets = {("set12", "nlm"): 28.7, ("bsd68", "epll"): 28.4}
    for name in ("set12", "bsd68"):
        images = evaluation_set(data, name)
        for method in hush.methods():
            score = _score(images, SIGMA, method)
            yield Figure(f"{name}, `{method}`, dB", score, targets.get((name, method)))
    yield Figure(
        "bsd68, `epll` with `stride=1`, dB", _score(images, SIGMA, "epll", stride=1), 28.55
    )


def learned(data: Path) -> Iterator[Figure]:
    flowers = evaluation_set(data, "flowers")
    for sigma, target in [(20, 0), (40, 0.5), (60, 0.5)]:
        plain, ours = (_score(flowers, sigma, method) for method in ("nlm", "learned_nlm"))
        yield Figure(f"flowers at σ {sigma}, `nlm`, dB", plain)
        yield Figure(f"flowers at σ {sigma}, `learned_nlm`, dB", ours)
        yield Figure(f"flowers at σ {sigma}, the gain, dB", ours - plain, target)


def real_noise(data: Path) -> Iterator[Figure]:
    frames, truths = (evaluation_set(data, f"fmd/{part}") for part in ("noisy", "truth"))
    names = image_files(data / "test/fmd/noisy")
    unseen = np.array(["BPAE_B" not in path.name for path in names])
    for method in (None, *hush.methods()):
        results = (hush.denoise(frame, method) if method else frame for frame in frames)
        scores = np.array(list(map(psnr, truths, results)))
        name = f"`{method}`" if method else "noisy"
        yield Figure(f"FMD, {name}, all 48, dB", scores.mean())
        yield Figure(f"FMD, {name}, the 36 without BPAE_B, dB", scores[unseen].mean())


@contextmanager
def _one_core() -> Iterator[None]:
    process = psutil.Process()
    # macOS cannot pin a process, and there the thread limits have to do.
    pin = getattr(process, "cpu_affinity", lambda cores=None: [])
    cores = pin()
    pin(cores[:1])
    try:
        with dask.config.set(scheduler="synchronous", num_workers=1), threadpool_limits(1):
            yield
    finally:
        pin(cores)


def speed(data: Path) -> Iterator[Figure]:
    import bm3d
    import cv2

    cv2.setNumThreads(1)
    profile = bm3d.BM3DProfile()
    profile.num_threads = 1
    (image,) = noisy_copies(evaluation_set(data, "set12")[7:8], SIGMA)
    as_bytes = image.clip(0, 255).round().astype(np.uint8)
    nlm = partial(hush.denoise, image, "nlm", sigma=SIGMA, patch_size=7, search_size=21)
    runs = {
        "`nlm` at 7 and 21": nlm,
        "OpenCV at 7 and 21": lambda: cv2.fastNlMeansDenoising(as_bytes, None, SIGMA, 7, 21),
        "scikit-image at 7 and 21": lambda: denoise_nl_means(
            image, 7, 10, 0.6 * SIGMA, sigma=SIGMA
        ),
        **{f"`{name}`": partial(hush.denoise, image, name) for name in hush.methods()},
    }
    with _one_core():
        seconds = dict(zip(runs, best_times(list(runs.values()), 7), strict=True))
        (seconds["bm3d"],) = best_times([lambda: bm3d.bm3d(image / 255, SIGMA / 255, profile)], 2)
    for name, time in seconds.items():
        yield Figure(f"{name}, seconds per megapixel", time / image.size * 1e6)
    for ours, peer, target in [
        ("`nlm` at 7 and 21", "OpenCV at 7 and 21", 4),
        ("`nlm` at 7 and 21", "scikit-image at 7 and 21", 12),
        ("`epll`", "bm3d", 15),
    ]:
        yield Figure(f"{ours}, times as fast as {peer}", seconds[peer] / seconds[ours], target)


def tiles(data: Path) -> Iterator[Figure]:
    lena = evaluation_set(data, "set12")[7]
    image, large = noisy_copies([lena, np.tile(lena, (4, 4))], SIGMA)

    def on_threads(method: str, threads: int) -> None:
        with dask.config.set(scheduler="threads", num_workers=threads):
            hush.denoise(large, method)

    for method in ("nlm", "epll"):
        whole = hush.denoise(image, method, chunks=len(image))
        worst = max(seam(whole, hush.denoise(image, method, chunks=n), n) for n in (61, 128, 199))
        yield Figure(
            f"`{method}`, seams at chunks of 61, 128, 199, σ RMS", worst / SIGMA, under=0.005
        )
        one, two = best_times([partial(on_threads, method, threads) for threads in (1, 2)], 7)
        yield Figure(f"`{method}`, two threads against one at 2048 × 2048", one / two, 1.6)


PARTS = {part.__name__: part for part in (quality, learned, real_noise, restoration, speed, tiles)}


def main(data: Path, *parts: str) -> None:
    """Run the named parts, or all, and fail if a target is missed."""
    print(f"{processor()}, {psutil.cpu_count()} cores\n")
    met = True
    for name in parts or PARTS:
        figures = list(PARTS[name](data))
        print(table([name, "measured", "target", ""], map(Figure.row, figures)), "\n", flush=True)
        met &= all(figure.met for figure in figures)
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    cyclopts.run(main)
