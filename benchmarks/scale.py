"""Memory and time as the image grows."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import psutil
import skimage.data
import tifffile

import napari_hush as hush
from benchmarks.protocol import Figure
from napari_hush.aliases import AnyArray, Array, Index

_CHUNK = 512
_TILE = 10 * hush.add_noise(skimage.data.cell()[:_CHUNK, :_CHUNK], 5, gain=2) + 500


def virtual_slide(side: int, reads: list[Index] | None = None) -> AnyArray:
    def read(block_id: Index = ()) -> Array:
        if reads is not None:
            reads.append(block_id)
        height, width = (min(_CHUNK, side - _CHUNK * index) for index in block_id)
        return _TILE[:height, :width].astype(np.uint16)

    chunks = da.core.normalize_chunks(_CHUNK, (side, side))
    return da.map_blocks(read, chunks=chunks, meta=np.empty((0, 0), np.uint16))


def run_command(source: Path, name: str, method: str) -> tuple[float, float]:
    """Its peak memory in GiB, and its seconds."""
    program = "from napari_hush.cli import main; main()"
    with TemporaryDirectory(dir=source.parent) as folder:
        arguments = ["denoise", source, "-o", Path(folder, name), "--method", method]
        start, peak = time.perf_counter(), 0
        with psutil.Popen(
            [sys.executable, "-c", program, *arguments], stdout=subprocess.DEVNULL
        ) as run:
            while run.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, run.memory_info().rss)
                time.sleep(0.02)
        if run.returncode:
            raise SystemExit("The command failed.")
        return peak / 2**30, time.perf_counter() - start


def scale(_data: Path) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        small, large, tiff = (Path(folder, name) for name in ("40.zarr", "400.zarr", "400.tif"))
        for path, side in ((small, 6325), (large, 20_000)):
            virtual_slide(side).to_zarr(path)
        virtual_slide(20_000).store(tifffile.memmap(tiff, shape=(20_000,) * 2, dtype=np.uint16))
        _, less, more = (run_command(path, "out.ome.zarr", "nlm") for path in (small, small, large))
        yield Figure("`nlm`, 40 megapixels, GiB", less[0], under=1.5)
        yield Figure("`nlm`, 400 megapixels, GiB", more[0], under=1.5)
        yield Figure("`nlm`, 400 against 40 megapixels, memory", more[0] / less[0], under=1.3)
        yield Figure("`nlm`, 400 megapixels, s", more[1])
        yield Figure("`nlm`, 400 against 40 megapixels, time", more[1] / less[1], under=11)
        yield Figure(
            "`nlm`, TIFF to TIFF, 400 megapixels, GiB",
            run_command(tiff, "out.tif", "nlm")[0],
            under=1.5,
        )
        memory, seconds = run_command(large, "out.ome.zarr", "deep")
        yield Figure("`deep`, 400 megapixels, GiB", memory, under=2.5)
        yield Figure("`deep`, 400 megapixels, s", seconds)

    reads: list[Index] = []
    slide = virtual_slide(100_000, reads)
    start = time.perf_counter()
    result = hush.denoise(slide)
    yield Figure("a lazy result for 100,000 × 100,000, s", time.perf_counter() - start, under=2)
    result[50_000:50_512, 50_000:50_512].compute()
    yield Figure(
        f"chunks of {slide.npartitions:,} read for one view and the noise", len(reads), under=100
    )
