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
from napari_hush.noise.regions import block_means
from napari_hush.training.any_noise import AnyNoise

_ONE_IN = 8
_HELD_OUT_FILES = {
    "neubias_nuclei_3d",
    "plantseg_nuclei_small",
    "plantseg_ovules",
    "autophagosomes",
}
_MOST_PLANES = 4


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


def more_micrographs(data: Path, *, validation: bool) -> list[Array]:
    """A few planes of each file in train/more. Those that its list calls noisy are binned."""
    with (data / "more.csv").open(encoding="utf-8") as listing:
        noisy = {Path(row["file"]).name for row in csv.DictReader(listing) if "NOISY" in str(row)}
    planes = []
    for path in image_files(data / "train/more"):
        if (path.stem in _HELD_OUT_FILES) == validation:
            stack = tifffile.imread(path).astype(np.float32)
            stack = stack.reshape(-1, *stack.shape[-2:])
            stack = block_means(stack, 2, 2) if path.name in noisy else stack
            planes += list(stack if len(stack) <= _MOST_PLANES else stack[[0, len(stack) // 2]])
    return planes


def any_noise(data: Path, *, validation: bool) -> AnyNoise:
    photos, flowers, micrographs = (
        at_model_contrast(split(data, name, validation=validation))
        for name in ("photos", "flowers", "microscopy")
    )
    # These are few, but show kinds of specimen that the others lack.
    more = 2 * at_model_contrast(more_micrographs(data, validation=validation))
    return AnyNoise(5 * photos + flowers, micrographs + more)


def clean_volumes(data: Path, *, validation: bool) -> list[Array]:
    """One side of the training volumes, each channel by itself, from 0 to about 1."""
    volumes = []
    for path in image_files(data / "train/stacks/clean"):
        if (path.stem in _HELD_OUT_FILES) == validation:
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
