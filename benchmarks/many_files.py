"""Whole commands on a folder: two workers against one, and what a report adds."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import skimage.data
import tifffile

from benchmarks.protocol import Figure, best_times

_SIDE = 256


def many_files(_data: Path, count: int = 300, repeats: int = 3) -> Iterator[Figure]:
    """Whole commands are timed, so starting the processes counts."""
    with TemporaryDirectory() as folder:
        images = Path(folder, "images")
        _write_images(images, count)
        for method in ("deep", "nlm"):
            runs = [partial(_command, images, method, workers) for workers in (1, 2)]
            one, two = best_times(runs, repeats)
            name = f"`{method}`, {count} files of {_SIDE} × {_SIDE}"
            yield Figure(f"{name}, one worker, s", one)
            yield Figure(f"{name}, two workers against one", one / two, 1.8)


def report_cost(_data: Path) -> Iterator[Figure]:
    for count, side in (100, _SIDE), (8, 8 * _SIDE):
        with TemporaryDirectory() as folder:
            _write_images(images := Path(folder, "images"), count, side)
            plain = partial(_command, images, "deep", 1)
            reported = partial(plain, "--report", images.with_name("results") / "report.html")
            without, with_report = best_times([plain, reported], 2)
        name = f"{count} files of {side} × {side}: the report's time over the denoising's"
        yield Figure(name, with_report / without - 1, under=2)


def _write_images(folder: Path, count: int, side: int = _SIDE) -> None:
    """Parts of a micrograph, with a camera's noise."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    cell = np.pad(skimage.data.cell(), (0, side - _SIDE), "symmetric")
    for number in range(count):
        top, left = rng.integers(np.subtract(cell.shape, side))
        photons = rng.poisson(cell[top : top + side, left : left + side] / 4)
        pixels = rng.normal(100 + 2 * photons, 3).round().astype(np.uint16)
        tifffile.imwrite(folder / f"{number}.tif", pixels)


def _command(images: Path, method: str, workers: int, *more: str | Path) -> None:
    results = images.with_name("results")
    program = "from napari_hush.cli import main; main()"
    arguments = ["denoise", images, "-o", results, "--method", method, "--workers", str(workers)]
    subprocess.run(
        [sys.executable, "-c", program, *arguments, *more], check=True, stdout=subprocess.DEVNULL
    )
    shutil.rmtree(results)
