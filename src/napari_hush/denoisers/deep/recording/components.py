"""The shapes whose brightness the raw frames prove to change: principal components of each block.

Frames come in σ, less their mean. Shapes are searched for, and smoothed, in the cosine transform.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.linalg import toeplitz
from scipy.ndimage import gaussian_filter1d

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.recording import blocks, flashes
from napari_hush.denoisers.deep.recording.blocks import EDGE, PIXELS
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: What needs more than this in one block moves, and is the network's business.
MOST = 12
#: Fewer frames give noisy maps.
ENOUGH_FOR_MAPS = 64
#: Shapes are made of this many of the coarsest cosines.
_KEPT = 144
_STEPS = np.indices((EDGE, EDGE)).reshape(2, -1)
_ORDER = np.argsort(np.hypot(*_STEPS), kind="stable")[:_KEPT]
_FREQUENCIES = _STEPS[:, _ORDER].T / (2 * EDGE)
_COSINES = dct(np.eye(EDGE), norm="ortho", axis=0)
_BASIS = np.kron(_COSINES, _COSINES)[_ORDER].astype(np.float32)
_SQUARED_FREQUENCIES = np.square(_FREQUENCIES).sum(1)
#: Real noise may give this many times the power that drawn noise does.
_BEYOND_DRAWN = 1.1
#: By how many standard deviations a component must beat noise. The bar falls as more of the blocks
#: have a likely one, since few are then false (as in Benjamini and Hochberg's procedure).
_STRICT, _LENIENT, _LIKELY, _LIVELY = 4.5, 1.5, 2.5, (0.02, 0.08)
#: Weights by which a cosine's power is judged from those of similar frequencies.
_NEAR = np.exp(-np.square((_FREQUENCIES[:, None] - _FREQUENCIES) / 0.06).sum(-1))
_NEAR = (_NEAR / _NEAR.sum(0)).astype(np.float32)
#: The cosines that make up a cell's outline, and its sum. A refit does not shrink them.
_COARSE, _BROAD = (
    np.exp(-((_SQUARED_FREQUENCIES / highest**2) ** 2), dtype=np.float32)
    for highest in (0.13, 0.09)
)
#: Over the noise's, the power that counts as none: in similar cosines, and in all the coarse ones.
_EMPTY, _EMPTY_REFIT = 1.2, 1.3
#: They keep solutions small where maps or courses are nearly alike, or a course is nearly empty.
_RIDGE, _PRIOR = 0.02, 4
_ROTATIONS = 8
#: Of a map's peak, the height from which a pixel counts for most of its light.
_RIM = 0.05
#: So many cosines make up a cell or a blob.
_COARSEST = 22
_BLOBS = _BASIS[:_COARSEST] @ flashes.BLOBS.T
_BLOBS /= np.linalg.norm(_BLOBS, axis=0) * _BEYOND_DRAWN**0.5


class _Scale(NamedTuple):
    """A search favours what is this wide, in pixels, and lasts for so many frames."""

    width: float
    duration: float
    cosines: int


#: Each searches what those before it have left: for fine shapes, and for dim cells.
_SCALES = _Scale(1, 0.9, 64), _Scale(2.2, 3, _COARSEST)


class Components(NamedTuple):
    """Along the blocks' rows and columns and their components. Those that one lacks are zero.

    Every block lacks the last, which leaves room for a course from elsewhere.
    """

    #: Along pixels too, with a norm of 1. A frame's product with a dual is that map's brightness.
    maps: Array
    duals: Array
    #: The σ of that product's noise, and the power of a map's own noise in all frames together.
    deviations: Array
    map_noise: Array

    def refitted(self, residuals: Array, courses: Array, noise: PoissonGaussian) -> Array:
        """What to add to the maps, so that they take up what still goes with their courses.

        Denoised courses have lost a little, and only some of a cell's blocks may have proven it.
        """
        sizes = np.linalg.norm(courses, axis=-1, keepdims=True) + np.float32(1e-6)
        units = courses / sizes
        sums = np.stack([one @ blocks.cut(residuals, row) for row, one in enumerate(units)])
        prior = (_RIDGE + _PRIOR / sizes**2) * np.eye(courses.shape[2], dtype=np.float32)
        inverse = np.linalg.inv(units @ units.mT + prior)
        loadings = inverse @ sums @ _BASIS.T
        errors = np.sqrt(np.einsum("...ii->...i", inverse))[..., None] * _noise_spectrum(noise)
        scores = loadings / errors
        is_proven = (1 - _EMPTY_REFIT / (np.square(scores) @ _COARSE / _COARSE.sum() + 1e-9)).clip(
            0
        )
        gains = is_proven[..., None] * np.maximum(_gains(scores), _COARSE)
        if courses.shape[-1] >= ENOUGH_FOR_MAPS:
            # Sums are put right even without a proof, which then costs little noise.
            gains = np.maximum(gains, _BROAD * (self.deviations > 0)[..., None])
        added: Array = loadings * gains @ _BASIS / sizes
        return added

    def courses_in(self, frames: Array) -> Array:
        """With frames as the last axis."""
        return _weighed(frames, self.duals)

    def light_in(self, frames: Array) -> Array:
        """Likewise, but the dim rim of a map counts about as much as its peak."""
        sizes = np.abs(self.maps)
        outlines = self.maps / (sizes + _RIM * sizes.max(-1, keepdims=True) + np.float32(1e-9))
        sums = (outlines * self.maps).sum(-1, keepdims=True) + np.float32(1e-9)
        return _weighed(frames, outlines / sums * np.linalg.norm(self.maps, axis=-1, keepdims=True))


def _weighed(frames: Array, weights: Array) -> Array:
    return np.stack([one @ blocks.cut(frames, row).mT for row, one in enumerate(weights)])


def components_of(frames: Array, noise: PoissonGaussian, skewness: Array) -> Components:
    """`skewness` is that of one pixel's noise, at each place."""
    rows, columns = blocks.grid(frames.shape)
    spectrum = _noise_spectrum(noise)
    whitening = np.ascontiguousarray(_BASIS.T / spectrum)
    skewness = blocks.means(skewness[None])[..., 0]
    found = [_candidates(blocks.cut(frames, n) @ whitening, skewness[n]) for n in range(rows)]
    loadings, scores = (np.concatenate(parts) for parts in zip(*found, strict=True))
    least = np.interp(np.mean(scores[:, 0] > _LIKELY), _LIVELY, (_STRICT, _LENIENT))
    counts = np.count_nonzero(scores > least, axis=1)
    most = int(counts.max()) + 1
    maps, duals = np.zeros((2, len(counts), most, PIXELS), np.float32)
    map_noise = np.zeros((len(counts), most), np.float32)
    for count in set(counts.tolist()) - {0}:
        at = np.flatnonzero(counts == count), slice(count)
        maps[at], map_noise[at] = _maps(loadings[at], spectrum)
        overlaps = maps[at] @ maps[at].swapaxes(1, 2)
        overlaps += _RIDGE * (np.eye(count, dtype=np.float32) - overlaps)
        duals[at] = np.linalg.solve(overlaps, maps[at])
    deviations = np.linalg.norm(duals @ _BASIS.T * spectrum, axis=-1)
    parts = maps, duals, deviations, map_noise
    return Components(*(one.reshape(rows, columns, *one.shape[1:]) for one in parts))


def _noise_spectrum(noise: PoissonGaussian) -> Array:
    """The σ in each cosine."""
    down, across = (
        np.diag(_COSINES @ toeplitz(one) @ _COSINES.T).clip(0.02)
        for one in noise.correlations(EDGE)
    )
    spectrum: Array = np.sqrt(np.outer(down, across).ravel()[_ORDER], dtype=np.float32)
    return spectrum


def _candidates(cosines: Array, skewness: Array) -> tuple[Array, Array]:
    """For each block, how the cosines go with its best courses, and how far those beat noise."""
    found: list[tuple[Array, Array]] = []
    left = cosines
    for scale in _SCALES:
        found.append(_beyond_chance(left, scale))
        left = _without_shapes_of(found[-1][0], left[..., :_COARSEST])
    found.append(_flashing(left, skewness))
    courses, scores = (np.concatenate(one, -1) for one in zip(*found, strict=True))
    best = np.argsort(-scores, 1, kind="stable")[:, :MOST]
    courses, _ = np.linalg.qr(np.take_along_axis(courses, best[:, None], 2))
    return courses.mT @ cosines, np.take_along_axis(scores, best, 1)


def _without_shapes_of(courses: Array, cosines: Array) -> Array:
    shapes = courses.mT @ cosines
    overlaps = shapes @ shapes.mT + np.eye(shapes.shape[1], dtype=np.float32)
    left: Array = cosines - cosines @ shapes.mT @ np.linalg.solve(overlaps, shapes)
    return left


def _flashing(cosines: Array, skewness: Array) -> tuple[Array, Array]:
    """As `_beyond_chance` gives them. A flashing blob has its own test, so it just passes."""
    courses, is_proven = flashes.flashing(cosines @ _BLOBS, skewness)
    courses *= is_proven[:, None] / (np.linalg.norm(courses, axis=1, keepdims=True) + 1e-9)
    return courses[..., None], np.float32(_STRICT + 1) * is_proven[:, None]


def _beyond_chance(cosines: Array, scale: _Scale) -> tuple[Array, Array]:
    """The strongest courses with their scores. Those that noise may well give are zero."""
    powers, courses = _strongest(cosines, scale)
    mean, deviation = _chance(cosines.shape[1], scale)
    scores = (powers / _BEYOND_DRAWN - mean) / deviation
    return courses * (scores > _LENIENT)[:, None], scores


def _strongest(cosines: Array, scale: _Scale) -> tuple[Array, Array]:
    """Powers from the highest down, and along a last axis their courses, with a norm of 1."""
    blur = np.exp(-2 * (np.pi * scale.width) ** 2 * _SQUARED_FREQUENCIES[: scale.cosines])
    seen = cosines[..., : scale.cosines] * blur.astype(np.float32)
    seen = gaussian_filter1d(seen, scale.duration, 1, mode="constant", truncate=2.5)
    # The shorter side gives the smaller problem.
    is_short = seen.shape[1] < scale.cosines
    wide = seen if is_short else seen.mT
    powers, vectors = (one[..., : -MOST - 1 : -1] for one in np.linalg.eigh(wide @ wide.mT))
    return powers, vectors if is_short else seen @ vectors / np.sqrt(powers.clip(1e-6))[:, None]


@lru_cache(maxsize=16)
def _chance(length: int, scale: _Scale) -> tuple[float, float]:
    """The mean and the standard deviation of the highest power in pure noise."""
    noise = np.random.default_rng(0).standard_normal((32, length, scale.cosines), np.float32)
    highest = np.array([_strongest((one - one.mean(0))[None], scale)[0][0, 0] for one in noise])
    return float(highest.mean()), float(highest.std())


def _maps(loadings: Array, spectrum: Array) -> tuple[Array, Array]:
    """From cosines whose noise is 1: clean maps with a norm of 1, and the power of their noise."""
    loadings = _separating(loadings * _gains(loadings) * spectrum @ _BASIS) @ loadings
    gains = _gains(loadings) * spectrum
    maps = loadings * gains @ _BASIS
    noise = np.square(gains).sum(-1)
    return maps / (np.linalg.norm(maps, axis=-1, keepdims=True) + np.float32(1e-9)), noise


def _gains(loadings: Array) -> Array:
    """A Wiener filter's."""
    gains: Array = (1 - _EMPTY / (np.square(loadings) @ _NEAR + np.float32(1e-9))).clip(0)
    return gains


def _separating(maps: Array) -> Array:
    """The rotation (quartimax) after which each map covers few pixels, and so is about one cell."""
    maps = maps / (np.abs(maps).max((1, 2), keepdims=True) + np.float32(1e-9))
    rotation = np.eye(maps.shape[1], dtype=np.float32)
    for _ in range(_ROTATIONS * (maps.shape[1] > 1)):
        turned = rotation @ maps
        left, _, right = np.linalg.svd((turned * turned * turned) @ maps.mT)
        rotation = left @ right
    return rotation
