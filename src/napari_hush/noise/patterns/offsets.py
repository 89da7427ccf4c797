"""The offset of each column, estimated from the quiet places above and below a pixel.

Columns are averaged in short blocks, and the blocks are split into bands of spatial frequency
across the columns. In each band, the offset is what the blocks of a column agree on. It is shrunk
as far as they disagree, so the coarse bands are only corrected where the specimen is flat.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import inner_loop, kernel

#: Blocks must fit between cells, or a row of those would pass for a stripe.
BLOCK = 6
#: The share of white offsets' variance in each band, finest first.
BAND_SHARES = np.array([0.375, 0.0859, 0.0381, 0.0185, 0.0092])
#: Over how many columns to either side a block's disagreement is averaged, in each band.
_RADII = (5, 8, 12, 12, 12, 12)
#: The coarser the band, the more blocks an object spans, and the less their agreement says.
_LIKENESS = (2, 2, 2, 3, 3, 2)
#: A value of this many times the expected variance belongs to the specimen.
_OUTLIER = 12


class Variances(NamedTuple):
    """The bounds of the offsets' variance in each band.

    An entry beyond the bands stands for all that is coarser, which is otherwise left alone.
    """

    least: Array
    most: Array
    #: Whether the offsets may be those of odd and even columns, which leave only the finest band.
    may_alternate: bool


def band_shares_of_wave(frequency: float) -> Array:
    """The share of a wave's variance in each band."""
    passed = np.cos(np.pi * frequency * 2.0 ** np.arange(len(BAND_SHARES))) ** 2
    shares: Array = np.diff(np.cumprod(passed), prepend=1) ** 2
    return shares


def column_offsets(plane: Array, first_row: int, expected: Variances, blocks_around: int) -> Array:
    """The offset at every pixel of a plane, whose missing pixels are NaN."""
    start = first_row % BLOCK
    blocks, known = _block_means(plane, start)
    least, most = expected.least.astype(float32), expected.most.astype(float32)
    bands = _bands(blocks, known)[: len(most)]
    excesses = [_excess(band, known, most[n], _RADII[n]) for n, band in enumerate(bands)]
    offsets = np.zeros_like(blocks)
    # A real line or edge also has a part in the bands beside the one that gives it away.
    strays, presence = excesses[1] / 2, np.ones_like(blocks)
    for n, band in enumerate(bands):
        strays = strays / 2 + excesses[n]
        mean, error, power = _agreed(band, known, strays, most[n], _RADII[n], blocks_around)
        if n == 1 and expected.may_alternate:
            presence = np.minimum(power / least[n], 1)
        error *= _LIKENESS[n]
        prior = (power - error).clip(least[n], most[n]) * presence
        offsets += mean * prior / (prior + error)
    return _between_blocks(offsets, start, len(plane))


def _bands(blocks: Array, known: Array) -> list[Array]:
    """Octaves across the columns, finest first, and then what is left."""
    bands = []
    for n in range(len(BAND_SHARES)):
        smooth = _smoothed(blocks, known, 2**n)
        bands.append(blocks - smooth)
        blocks = smooth
    return [*bands, blocks]


def _block_means(plane: Array, start: int) -> tuple[Array, Array]:
    """The means and the share of known pixels, with an empty block at either end."""
    height, width = plane.shape
    padded = np.full(((start + height - 1) // BLOCK + 3, BLOCK, width), np.nan, float32)
    padded.reshape(-1, width)[BLOCK + start :][:height] = plane
    missing = np.isnan(padded)
    padded[missing] = 0
    counts = BLOCK - missing.sum(axis=1, dtype=np.uint8).astype(float32)
    return padded.sum(axis=1) / np.maximum(counts, 1), counts / BLOCK


def _smoothed(blocks: Array, known: Array, step: int) -> Array:
    """Weights of 1, 2, 1 on columns that are `step` apart."""
    terms = np.stack([known * blocks, known])
    sums = 2 * terms
    sums[..., :-step] += terms[..., step:]
    sums[..., step:] += terms[..., :-step]
    smooth: Array = sums[0] / (sums[1] + float32(1e-20))
    return smooth


@kernel
def _excess(band: Array, known: Array, most: float32, radius: int) -> Array:
    """The power that is too much for offsets and noise, and so belongs to a real line or edge."""
    count, width = band.shape
    excess = np.empty_like(band)
    squares, noise = np.empty(width, np.float32), np.empty(width, np.float32)
    coverage = np.empty(width, np.float32)
    for j in range(count):
        # What differs from the blocks both above and below is no straight line.
        above, below = max(j - 1, 0), min(j + 1, count - 1)
        for x in range(width):
            up, down = band[j, x] - band[above, x], band[j, x] - band[below, x]
            squares[x] = known[j, x] * min(up * up, down * down)
        _box(squares, radius, noise)
        _box(known[j], radius, coverage)
        for x in range(width):
            usual = most + noise[x] / max(coverage[x], float32(1e-3))
            beyond = max(band[j, x] * band[j, x] - float32(_OUTLIER) * usual, float32(0))
            excess[j, x] = known[j, x] * beyond
    return excess


@kernel
def _agreed(
    band: Array, known: Array, strays: Array, most: float32, radius: int, span: int
) -> tuple[Array, Array, Array]:
    """For each block, the offset that those within `span` agree on.

    With it come the variance of its error if the blocks were independent, and the power of the
    offsets beside it.
    """
    count, width = band.shape
    means, errors, powers = np.zeros_like(band), np.empty_like(band), np.empty_like(band)
    squares, scatter = np.empty(width, np.float32), np.empty(width, np.float32)
    sums, total = np.empty(width, np.float32), np.empty(width, np.float32)
    penalty, per_pixel = np.empty_like(band), np.empty_like(band)
    for j in range(count):
        _box(known[j], radius, total)
        _box(strays[j], radius, sums)
        for x in range(width):
            per_pixel[j, x] = float32(1) / max(total[x], float32(1e-3))
            penalty[j, x] = float32(30) * sums[x] * per_pixel[j, x] + most * float32(1e-3)

    for node in range(count):
        mean = means[node]
        # Starting from zero favours the blocks that hold least, such as those beyond a line's end.
        for _ in range(3):
            sums[:] = 0
            total[:] = float32(1e-6) / most
            for j in range(max(node - span, 0), min(node + span + 1, count)):
                for x in range(width):
                    squares[x] = known[j, x] * (band[j, x] - mean[x]) * (band[j, x] - mean[x])
                _box(squares, radius, scatter)
                for x in range(width):
                    variance = scatter[x] * per_pixel[j, x] + penalty[j, x]
                    weight = known[j, x] / (variance + squares[x] / float32(6))
                    sums[x] += weight * band[j, x]
                    total[x] += weight
            for x in range(width):
                mean[x] = sums[x] / total[x]
        for x in range(width):
            errors[node, x] = float32(1) / total[x]
            squares[x] = mean[x] * mean[x] / float32(2 * radius + 1)
        _box(squares, radius, powers[node])
    return means, errors, powers


@inner_loop
def _box(values: Array, radius: int, sums: Array) -> None:
    width = len(values)
    for x in range(uint64(width)):
        sums[x] = values[x]
    for shift in range(1, radius + 1):
        for x in range(uint64(max(width - shift, 0))):
            sums[x] += values[x + uint64(shift)]
        for x in range(uint64(max(width - shift, 0))):
            sums[x + uint64(shift)] += values[x]


def _between_blocks(offsets: Array, start: int, height: int) -> Array:
    """Interpolate between the blocks' centres."""
    parts = ((np.arange(BLOCK) + 0.5) / BLOCK).astype(float32)
    rows: Array = parts[:, None] * np.diff(offsets, axis=0)[:, None]
    rows += offsets[:-1, None]
    return rows.reshape(-1, offsets.shape[1])[start + BLOCK // 2 :][:height]
