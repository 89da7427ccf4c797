"""Ten times the size costs at most eleven times as much, whichever way an image grows.

A TIFF of over 128 MiB is first written as a store, so that a run can resume. The larger movie takes
that step and the smaller does not, which is why TIFF to TIFF seems to grow faster.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
import zarr

import napari_hush as hush
from benchmarks.protocol import Figure
from napari_hush.aliases import Array
from napari_hush.cli import main

_REPEATS = 3


def _frames(count: int, edge: int = 64) -> Array:
    return np.random.default_rng(0).poisson(100, (count, edge, edge)).astype(np.uint16)


def _movie(folder: Path, count: int) -> Path:
    tifffile.imwrite(folder / "in.tif", _frames(count), imagej=True, metadata={"axes": "TYX"})
    return folder / "in.tif"


def _traces(folder: Path, count: int, names: str | None = "tyx") -> Path:
    path, chunks = folder / "in.zarr", (count, 16, 16)
    zarr.create_array(path, data=_frames(count), chunks=chunks, dimension_names=names and [*names])
    return path


def _plate(folder: Path, count: int) -> Path:
    plate = zarr.open_group(folder / "in.zarr")
    for well in range(count):
        plate.require_group(f"A/{well}")
        hush.save(_frames(1)[0], folder / f"in.zarr/A/{well}/0.zarr")
        (folder / f"in.zarr/A/{well}/0.zarr").rename(folder / f"in.zarr/A/{well}/0")
    return folder / "in.zarr"


def _ome_set(folder: Path, count: int) -> Path:
    images = "".join(
        f'<Image ID="Image:{n}"><Pixels ID="Pixels:{n}" DimensionOrder="XYZCT" Type="uint16" '
        'SizeX="64" SizeY="64" SizeZ="1" SizeC="1" SizeT="1"><TiffData IFD="0" PlaneCount="1">'
        f'<UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData></Pixels></Image>'
        for n in range(count)
    )
    (folder / "in").mkdir()
    for n in range(count):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{n}">{images}</OME>'
        )
        tifffile.imwrite(
            folder / f"in/{n}.ome.tif", _frames(1)[0], description=xml, metadata=None, ome=False
        )
    return folder / "in"


#: How to make the input, its smaller size, and the output's name.
_CASES: dict[str, tuple[Callable[[Path, int], Path], int, str]] = {
    "frames of 64 × 64, TIFF to TIFF": (_movie, 2000, "out.tif"),
    "frames of 64 × 64, TIFF to OME-Zarr": (_movie, 2000, "out.zarr"),
    "frames of a Zarr that is chunked along time": (_traces, 2000, "out.zarr"),
    "the same with unnamed axes": (lambda at, n: _traces(at, n, None), 200, "out.zarr"),
    "images of a Zarr plate": (_plate, 20, "out"),
    "files of an OME-TIFF set": (_ome_set, 20, "out"),
}


def _seconds(source: Path, name: str) -> float:
    with TemporaryDirectory(dir=source.parent) as folder, redirect_stdout(StringIO()):
        start = time.perf_counter()
        main(["denoise", str(source), "-o", str(Path(folder, name)), "--method", "nlm"])
        return time.perf_counter() - start


def growth(_data: Path) -> Iterator[Figure]:
    for title, (make, count, name) in _CASES.items():
        with TemporaryDirectory() as first, TemporaryDirectory() as second:
            sources = make(Path(first), count), make(Path(second), 10 * count)
            times = [[_seconds(source, name) for source in sources] for _ in range(_REPEATS)]
        less, more = np.min(times, axis=0)
        yield Figure(f"{10 * count:,} {title}, s", more)
        yield Figure(f"the same against {count:,}, time", more / less, under=11)
