"""The light that was removed from dim filaments.

A filament may bend in any way, so its shape is the faint ridge that the network has left of it.
"""

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.denoisers.deep.objects.gates import gate
from napari_hush.kernels.aligned import aligned_empty
from napari_hush.kernels.means import triangle_mean
from napari_hush.kernels.vectors import (
    Integer,
    Lanes,
    Memory,
    Vector,
    across,
    elementwise,
    evens_and_odds,
    loop,
    maximum,
    vector_kernel,
)
from napari_hush.networks.squares import doubled
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: A ridge is the difference of means within these radii, beyond a floor in σ.
_NARROW, _WIDE, _FLOOR = 2, 9, 0.01
#: It is fitted within this radius, in squares of 2 × 2 pixels.
_WINDOW = 6
REACH = _WIDE + 1 + 2 * _WINDOW + 1
#: The pixels that a window is worth, and how much of a filament's height its ridge has.
_AREA, _RESPONSE = 294, 0.7
#: Gates on the significance of the noisy filament, and on that of its ridge alone. A ridge that
#: is plain to see has lost nothing.
_SURE, _DIM = (5.3, 6.3), (2.8, 1.4)
#: Gates on how far the slopes share one direction, and on the power of troughs over that of
#: ridges. They leave out spots, and edges, stripes and texture.
_STRAIGHT, _ALONE = (0.58, 0.76), (0.4, 0.25)
#: The power of the noise's grain area by which a filament's significance is lowered.
_MOTTLE = 0.25
#: In σ. It keeps a hot pixel from passing for lost light.
_LIMIT = 5


def lost_light(
    result: Array, removed: Array, deviation: Array, noise: PoissonGaussian, corner: Index
) -> Array:
    """What to add to the result. `corner` ties the squares to the whole image."""
    (planes, height, width), top, left = result.shape, corner[0] % 2, corner[1] % 2
    rows, columns = (top + height + 1) // 2, (left + width + 1) // 2
    # Whole squares with a margin of 1, where the planes' edges are repeated.
    padded = np.empty((2, planes, 2 * rows + 2, 2 * columns + 2), np.float32)
    inside = np.s_[..., top + 1 : top + 1 + height, left + 1 : left + 1 + width]
    smoothed = (triangle_mean(result, radius) for radius in (_NARROW, _WIDE))
    relief, _ = _in_sigma(*smoothed, removed, deviation, out=tuple(padded[inside]))
    _repeat_ends(padded, inside[2])
    _repeat_ends(padded.swapaxes(-1, -2), inside[1])
    products = aligned_empty(6, planes, rows, columns)
    _products(*padded, products)
    products, grain = triangle_mean(products, _WINDOW), noise.grain_area
    shares = _fit(*products, _AREA / grain, grain**_MOTTLE, out=(products[0],))
    shares = doubled(shares)[:, top : top + height, left : left + width]
    light: Array = _light(relief, shares, deviation, out=(relief,))
    return light


def _repeat_ends(rows: Array, inside: slice) -> None:
    rows[..., : inside.start] = rows[..., inside.start, None]
    rows[..., inside.stop :] = rows[..., inside.stop - 1, None]


@elementwise
def _in_sigma(
    smooth: Vector, smoother: Vector, removed: Vector, deviation: Vector
) -> tuple[Vector, Vector]:
    """The relief, and what was removed."""
    # Beside padding, where there is next to no noise, more would overflow.
    relief = ((smooth - smoother) / deviation).clip(-1e4, 1e4)
    return relief, (removed / deviation).clip(-_LIMIT, _LIMIT)


@vector_kernel
def _products(relief: Memory, removed: Memory, means: Memory) -> None:
    """For each square, the first arguments of `_fit`. The planes have a margin of 1."""
    _, planes, height, width = means.shape
    for plane in loop(0, planes):
        for y in loop(0, height):
            for squares in across(width):
                halves = [
                    [_at(relief, removed, plane, 2 * y + row + 1, x + 1) for row in (0, 1)]
                    for x in squares.doubled()
                ]
                for n in range(6):
                    evens, odds = evens_and_odds(*(top[n] + bottom[n] for top, bottom in halves))
                    means.row(n, plane, y)[squares] = (evens + odds) * 0.25


def _at(relief: Memory, removed: Memory, plane: Integer, y: Integer, x: Lanes) -> list[Vector]:
    above, here, below = (relief.row(plane, y + step) for step in (-1, 0, 1))
    ridge, trough = maximum(here[x] - _FLOOR, 0), maximum(-here[x] - _FLOOR, 0)
    down, sideways = below[x] - above[x], here[x + 1] - here[x + -1]
    matched = ridge * removed.row(plane, y)[x]
    return [
        ridge * ridge,
        trough * trough,
        matched,
        down * down,
        sideways * sideways,
        down * sideways,
    ]


@elementwise
def _fit(
    ridges: Vector,
    troughs: Vector,
    matched: Vector,
    down: Vector,
    sideways: Vector,
    both: Vector,
    independent_pixels: Vector,
    mottle: Vector,
) -> Vector:
    """The share of the ridge to add."""
    ridges += 1e-6
    lost, shown = matched / ridges, (ridges * independent_pixels).sqrt()
    one_way = ((down - sideways) * (down - sideways) + 4 * both * both).sqrt()
    straightness = one_way / (down + sideways + 1e-9)
    # The mottle that is left of correlated noise has ridges that are higher than it predicts.
    significance = shown * (1 / _RESPONSE + lost) / mottle
    trust = gate(significance, *_SURE) * gate(shown, *_DIM)
    trust *= gate(straightness, *_STRAIGHT) * gate(troughs / ridges, *_ALONE)
    return trust * lost


@elementwise
def _light(relief: Vector, share: Vector, deviation: Vector) -> Vector:
    return share * maximum(relief - _FLOOR, 0) * deviation
