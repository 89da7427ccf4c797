"""Noisy and clean blocks for learned NLM, drawn afresh for each epoch."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_hush.aliases import Array
from napari_hush.denoisers.learned_nlm.inputs import BlockInputs, margin
from napari_hush.denoisers.learned_nlm.network import BLOCK, PIXELS, Features
from napari_hush.noise.contrast import MODEL_CONTRAST

#: Each crop has its own noise level, orientation and polarity.
_CROP = 80
_BLOCKS_PER_CROP = 400
_CROPS_PER_CHUNK = 160
#: The noise levels, in grey levels, and how much of the training lies below each.
_SIGMAS = (1.5, 10, 30, 100)
_SHARES = (0, 0.2, 0.55, 1)


class TrainingBlocks(NamedTuple):
    inputs: Array
    noisy: Array
    sigmas: Array
    clean: Array


def draw_blocks(
    planes: Sequence[Array], per_plane: int, features: Features, rng: np.random.Generator
) -> Iterator[TrainingBlocks]:
    """About `per_plane` blocks from each plane of contrast 255, in shuffled chunks."""
    crops = math.ceil(per_plane / _BLOCKS_PER_CROP)
    order = iter(rng.permutation(len(planes) * crops) // crops)
    while chunk := list(islice(order, _CROPS_PER_CHUNK)):
        drawn = [_from_crop(planes[index], per_plane // crops, features, rng) for index in chunk]
        parts = [np.concatenate(part) for part in zip(*drawn, strict=True)]
        shuffled = rng.permutation(len(parts[0]))
        yield TrainingBlocks(*(part[shuffled] for part in parts))


def _from_crop(
    plane: Array, count: int, features: Features, rng: np.random.Generator
) -> TrainingBlocks:
    reach = margin(features)
    edge = _CROP + 2 * reach
    top, left = (rng.integers(max(length - edge, 0) + 1) for length in plane.shape)
    clean = np.rot90(plane[top : top + edge, left : left + edge], int(rng.integers(4)))
    clean = clean[:: rng.choice([-1, 1])]
    clean = np.pad(clean, [(0, edge - length) for length in clean.shape], "symmetric")
    if rng.random() < 0.5:
        # Seeing both polarities keeps the network from shifting the mean.
        clean = MODEL_CONTRAST - clean
    sigma = np.float32(np.exp(np.interp(rng.random(), _SHARES, np.log(_SIGMAS))))
    # Real images have dim areas with less noise than was measured.
    actual = sigma * np.float32(rng.uniform(0.3, 1) if rng.random() < 0.05 else 1)
    noisy = clean + actual * rng.standard_normal(clean.shape, np.float32)
    rows, columns = rng.integers(_CROP - BLOCK + 1, size=(2, count))
    inputs, _ = BlockInputs(features, noisy / sigma).at(rows, columns)
    noisy, clean = (
        sliding_window_view(image, (BLOCK, BLOCK))[rows + reach, columns + reach].reshape(
            -1, PIXELS
        )
        for image in (noisy, clean)
    )
    return TrainingBlocks(inputs, noisy, np.full((count, 1), sigma), clean)
