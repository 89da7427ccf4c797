"""How every benchmark adds noise, scores and times."""

import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

import napari_hush as hush
from napari_hush.aliases import Array


def noisy_copies(images: Sequence[Array], sigma: float, *, clip: bool = False) -> list[Array]:
    copies = [hush.add_noise(image, sigma, seed=seed) for seed, image in enumerate(images)]
    return [copy.clip(0, 255) for copy in copies] if clip else copies


def psnr(clean: Array, result: Array) -> float:
    return hush.psnr(clean, np.clip(result, 0, 255), data_range=255)


def mean_psnr(cleans: Sequence[Array], results: Iterable[Array]) -> float:
    return float(np.mean([psnr(*pair) for pair in zip(cleans, results, strict=True)]))


def best_times(runs: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """The shortest time of each. They take turns, so that a busy moment hits all alike."""
    times = np.empty((repeats, len(runs)))
    for repeat, index in np.ndindex(times.shape):
        start = time.perf_counter()
        runs[index]()
        times[repeat, index] = time.perf_counter() - start
    return list(times.min(0))


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([line(header), line(["---"] * len(header)), *map(line, rows)])
