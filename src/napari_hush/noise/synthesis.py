"""Seeded noise that is a function of the seed and of each pixel's place and value alone."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy
from numpy.typing import DTypeLike
from scipy.ndimage import correlate1d

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.errors import HushError
from napari_hush.image.arrays import result_type
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.image.no_data import NoData
from napari_hush.noise.poisson_gaussian import HIGHEST_CORRELATION
from napari_hush.parameters import SEED, Options, Parameter, check_all
from napari_hush.tiling.graph import map_tiles
from napari_hush.tiling.scheduling import read_now
from napari_hush.tiling.tile import Tile, in_plane
from napari_hush.tiling.work import Plans, TileWork

#: What a noisy copy of a layer gets after its name.
LABEL = "noisy"
#: Tiles and cells have their own random streams, so these two are part of what a seed means.
_TILE = 512
_CELL = 64
_Range = tuple[float, float]

PARAMETERS = (
    Parameter(
        "sigma",
        "Gaussian noise",
        "The standard deviation of noise that is the same everywhere, like a camera's read noise, "
        "in the image's own units.",
        float,
        default=0.0,
    ),
    Parameter(
        "gain",
        "Shot noise gain",
        "Grey levels per photon. It adds Poisson noise, which grows with brightness; 0 adds none.",
        float,
        default=0.0,
    ),
    Parameter(
        "correlation",
        "Correlation",
        "How alike the Gaussian noise of neighbouring pixels is: 0 is fine grain, 0.9 is blotchy.",
        float,
        default=0.0,
        high=HIGHEST_CORRELATION,
        advanced=True,
    ),
    Parameter(
        "salt_pepper",
        "Salt and pepper",
        "The share of pixels that turn black or white, like dead and hot pixels.",
        float,
        default=0.0,
        high=1,
        advanced=True,
    ),
    Parameter(
        "clip",
        "Clip",
        "Keep values within the range of the image's type, or of a float image's own values, as a "
        "detector would. This shifts the mean of dark and bright areas.",
        bool,
        default=False,
        advanced=True,
    ),
    SEED,
)


def require_some_noise(options: Options) -> None:
    if not any(options.get(name) for name in ("sigma", "gain", "salt_pepper")):
        raise HushError("Nothing to add. Set the Gaussian sigma, a gain or salt and pepper.")


@dataclass(frozen=True)
class Synthesis:
    sigma: float
    gain: float
    correlation: float
    salt_pepper: float
    clip: bool
    seed: int

    def apply(self, image: Image, dtype: np.dtype[Any]) -> AnyArray:
        if self.correlation and not self.sigma:
            raise HushError("correlation shapes the Gaussian noise, so give a sigma as well.")
        noisy = partial(self._noisy_tile, image.samples, image.no_data, dtype)
        work = TileWork(image, in_plane(0), Plans(partial(self._ranges, image)), noisy)
        return map_tiles(image, lambda: work, dtype, chunks=_TILE)

    def _ranges(self, image: Image, group: Index) -> tuple[_Range, _Range]:
        """The limits to clip to, and the values of pepper and salt."""
        source = image.data.dtype
        limits = extremes = (-np.inf, np.inf)
        if source.kind != "f":
            limits = extremes = (np.iinfo(source).min, np.iinfo(source).max)
        # Wider types rarely fill their range, so salt and pepper take the image's own.
        if (self.salt_pepper and source.itemsize > 1) or (self.clip and source.kind == "f"):
            everything = [slice(None)] * len(image.axes_in_group)
            planes = image.data[image.window_in_group(group, everything)]
            extremes = _own_range(image.no_data.as_nan(planes))
        if source.kind == "f":
            limits = extremes
        return limits, extremes

    def _noisy_tile(
        self,
        samples: int,
        no_data: NoData,
        dtype: np.dtype[Any],
        ranges: tuple[_Range, _Range],
        tile: Tile,
    ) -> Array:
        limits, extremes = ranges
        result = no_data.as_nan(tile.pixels).astype(np.float64, order="C")
        for sample in range(samples):
            plane = result[..., sample]
            known = is_known(plane)
            noisy = np.where(known, plane, 0)
            rng = self._stream(0, sample, *tile.plane, *tile.origin, 0)
            if self.gain:
                noisy = self.gain * rng.poisson(noisy.clip(0) / self.gain) + noisy.clip(max=0)
            if self.sigma:
                noisy += self.sigma * self._gaussian(sample, tile)
            if self.salt_pepper:
                draw = rng.random(plane.shape) / self.salt_pepper
                noisy = np.where(draw < 1, np.where(draw < 0.5, *extremes), noisy)
            np.copyto(plane, noisy.clip(*limits) if self.clip else noisy, where=known)
        return no_data.put_back(result, tile.pixels, dtype)

    def _gaussian(self, sample: int, tile: Tile) -> Array:
        """Unit noise. Neighbouring tiles draw the same cells, so a correlation has no seam."""
        plane, shape = tile.plane, tile.core_shape
        extra = len(self._taps) - 1
        rows, columns = (
            range(start // _CELL, math.ceil((start + length + extra) / _CELL))
            for start, length in zip(tile.origin, shape, strict=True)
        )
        field = np.block(
            [
                [self._stream(1, sample, *plane, y, x).normal(size=(_CELL, _CELL)) for x in columns]
                for y in rows
            ]
        )
        if extra:
            field = correlate1d(correlate1d(field, self._taps, axis=0), self._taps, axis=1)
        return field[extra // 2 :, extra // 2 :][: shape[0], : shape[1]]

    def _stream(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    @cached_property
    def _taps(self) -> Array:
        """The Gaussian filter of unit power that gives neighbours the asked correlation."""
        if self.correlation < 1e-6:
            return np.ones(1)

        def taps(width: float) -> Array:
            bell = np.exp(-0.5 * (np.arange(-10, 11) / width) ** 2)
            unit: Array = bell / np.linalg.norm(bell)
            return unit

        return taps(
            scipy.optimize.brentq(lambda w: taps(w)[1:] @ taps(w)[:-1] - self.correlation, 0.15, 3)
        )


def _own_range(planes: AnyArray) -> _Range:
    known = is_known(planes)
    low, high = read_now(
        np.where(known, planes, np.inf).min(), np.where(known, planes, -np.inf).max()
    )
    return float(low), float(high)


def with_noise(image: Image, options: Options, dtype: DTypeLike | None = None) -> AnyArray:
    """A lazy copy of an image with the noise that these `PARAMETERS` describe."""
    synthesis = Synthesis(**check_all(PARAMETERS, options, "add_noise"))
    # Unclipped noise does not fit into 8 bits.
    stays_rgb = image.rgb and synthesis.clip
    return synthesis.apply(image, result_type(image.data.dtype, rgb=stays_rgb, asked=dtype))
