"""The public images behind the shipped models and the benchmarks."""

import csv
import zlib
from pathlib import Path

import numpy as np
import tifffile
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2gray
from skimage.io import imread

from napari_hush.aliases import Array
from napari_hush.noise.contrast import MODEL_CONTRAST, contrast

_ONE_IN = 8
_HELD_OUT_VOLUMES = {"neubias_nuclei_3d", "plantseg_nuclei_small"}


def read_grey(path: Path) -> Array:
    image = imread(path)
    grey: Array = rgb2gray(image[..., :3]) * 255 if image.ndim == 3 else image
    return grey.astype(np.float32)


def image_files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.iterdir() if path.suffix in {".png", ".jpg", ".tif"})
    if not files:
        raise SystemExit(f"There are no images in {folder}.")
    return files


def evaluation_set(data: Path, name: str) -> list[Array]:
    return [read_grey(path) for path in image_files(data / "test" / name)]


def split(data: Path, name: str, *, validation: bool) -> list[Array]:
    """One side of a training folder. Micrographs of one field of view stay together."""
    folder = data / "train" / name
    groups = {}
    if name == "microscopy":
        with (folder / "manifest.csv").open(encoding="utf-8") as manifest:
            groups = {row["file"]: row["group"] for row in csv.DictReader(manifest)}
    return [
        read_grey(path)
        for path in image_files(folder)
        if (zlib.crc32(groups.get(path.name, path.name).encode()) % _ONE_IN == 0) == validation
    ]


def clean_volumes(data: Path, *, validation: bool) -> list[Array]:
    """One side of the training volumes, each channel by itself, from 0 to about 1."""
    volumes = []
    for path in image_files(data / "train/stacks/clean"):
        if (path.stem in _HELD_OUT_VOLUMES) == validation:
            stack = tifffile.imread(path).astype(np.float32)
            for volume in stack.swapaxes(0, 1) if stack.ndim == 4 else [stack]:
                low, high = np.percentile(volume, [0.1, 99.9])
                volumes.append(((volume - low) / (high - low)).clip(0))
    return volumes


def drawn_specimens(count: int, seed: int, size: int = 256) -> list[Array]:
    """Spots and filaments, which the public micrographs lack."""
    rng = np.random.default_rng(seed)
    planes = []
    for _ in range(count):
        plane = np.zeros((size, size), np.float32)
        spots = rng.integers(size, size=(2, rng.integers(20, 400)))
        plane[*spots] = rng.uniform(1, 6, spots.shape[1])
        for _ in range(rng.integers(25)):
            heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.01, 4 * size).cumsum()
            path = np.stack([np.sin(heading), np.cos(heading)]).cumsum(1) / 4
            points = (path + rng.uniform(0, size, (2, 1))).astype(int) % size
            np.add.at(plane, tuple(points), rng.uniform(0.05, 0.4))
        planes.append(gaussian_filter(plane, rng.uniform(0.6, 2.2)))
    return planes


def at_model_contrast(planes: list[Array]) -> list[Array]:
    return [
        (plane - plane.min()) * (MODEL_CONTRAST / contrast([plane], specks=0)) for plane in planes
    ]
