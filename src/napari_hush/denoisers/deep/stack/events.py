"""Giving events their height back, and keeping them out of the planes beside them.

A least-squares denoiser shrinks what only one plane shows, and lends it to the next. So where a
plane differs from its neighbours, and what was removed still has that shape, that is put right.
"""

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.stack.runs import Runs
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.kernels.vectors import Vector, elementwise, maximum, minimum, where
from napari_hush.noise.poisson_gaussian import PoissonGaussian

_RISE_WINDOW, _GHOST_WINDOW = 10, 5
REACH = _RISE_WINDOW + 1
#: In σ, how far a plane must lie above its neighbours for a rise, and below one for a ghost.
_LEAST_RISE, _LEAST_GHOST = 0.5, 0.7
#: The squared significances at which a shape, and what was removed of it, count by half.
_HALF_SHAPE, _HALF_REMOVED = 5, 0.3
#: A shape as plain as this is hardly shrunk, and a fit to it would mostly bring noise back.
_HALF_PLAIN = 120
#: A rise is blurred and its fit is damped, so the fit falls short by about this factor.
_SHORTFALL = 1.6


def with_events(own: Array, result: Array, runs: Runs, noise: PoissonGaussian) -> Array:
    deviation, sides = noise.deviation(result), list(zip(*runs, strict=True))
    means_of_three = (
        triangle_mean(_side(*means[:2], *counts[:2], result), 1) for means, counts in sides
    )
    nearest = (triangle_mean(means[0], 1) for means, _ in sides)
    smooth = triangle_mean(result, 1)
    rise, ghost, *products = _shapes(own, result, smooth, deviation, *means_of_three, *nearest)
    windows = 3 * [_RISE_WINDOW] + 2 * [_GHOST_WINDOW]
    means = map(triangle_mean, products, windows)
    background = triangle_mean(result, _RISE_WINDOW)
    mended: Array = _mended(result, background, deviation, rise, ghost, *means, noise.grain_area)
    return mended


@elementwise
def _side(
    nearest: Vector, further: Vector, of_nearest: Vector, of_further: Vector, result: Vector
) -> Vector:
    """The mean of the three planes on one side, from two runs and their counts."""
    total = of_nearest + of_further
    mean = (nearest * of_nearest + further * of_further) / maximum(total, 1e-3)
    return where(total > 0, mean, result)


@elementwise
def _shapes(
    own: Vector,
    result: Vector,
    smooth: Vector,
    deviation: Vector,
    three_before: Vector,
    three_after: Vector,
    before: Vector,
    after: Vector,
) -> tuple[Vector, Vector, Vector, Vector, Vector, Vector, Vector]:
    """In σ, the shapes of rises and of ghosts. Then the products whose means `_mended` takes."""
    scale = 1 / deviation
    removed = ((own - result) * scale).clip(-5, 5)
    rise = maximum((result - minimum(three_before, three_after)) * scale - _LEAST_RISE, 0)
    fall = maximum((maximum(three_before, three_after) - result) * scale - _LEAST_RISE, 0)
    ghost = maximum((maximum(before, after) - smooth) * scale - _LEAST_GHOST, 0)
    return rise, ghost, rise * rise, fall * fall, rise * removed, ghost * ghost, ghost * removed


@elementwise
def _mended(
    result: Vector,
    background: Vector,
    deviation: Vector,
    rise: Vector,
    ghost: Vector,
    rising: Vector,
    falling: Vector,
    rise_removed: Vector,
    ghostly: Vector,
    ghost_removed: Vector,
    grain_area: Vector,
) -> Vector:
    # An event only rises. Where there are falls as well, the specimen moves.
    weight = _SHORTFALL * rising / (rising + falling + 1e-9)
    lost = weight * rise * _fitted(rising, rise_removed, _RISE_WINDOW, grain_area)
    lent = minimum(ghost * _fitted(ghostly, ghost_removed, _GHOST_WINDOW, grain_area), 0)
    # Only what stands above its surroundings is taken away, or a noisy pixel would dig a hole.
    bump = maximum(result - background, 0)
    return result + maximum((lost + lent) * deviation, -bump)


def _fitted(energy: Vector, removed: Vector, window: int, grain_area: Vector) -> Vector:
    """The share of a shape that a local least-squares fit finds in what was removed."""
    energy += 1e-6
    share = removed / energy
    significance = energy / (grain_area * float(triangle_taps(window).max()) ** 2)
    evidence = share * share * significance
    faintness, plainness = _HALF_SHAPE / significance, significance / _HALF_PLAIN
    share *= evidence / (evidence + _HALF_REMOVED)
    return share / ((1 + faintness * faintness) * (1 + plainness * plainness))
