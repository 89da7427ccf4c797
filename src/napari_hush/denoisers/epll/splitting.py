"""Half-quadratic splitting for denoising, where the image step is a weighted mean."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.epll.patches import PatchStep
from napari_hush.denoisers.epll.prior import PATCH
from napari_hush.image.missing import bridged
from napari_hush.kernels.vectors import Vector, elementwise
from napari_hush.noise.random_noise import random_noise
from napari_hush.noise.regions import Regions
from napari_hush.tiling.tile import Tile

#: β of each round, in units of 1 / σ².
FIXED_BETAS = (1.0, 4.0, 8.0, 16.0, 32.0)
#: The extra pixel keeps a patch that was moved inside the tile's edge from counting.
HALO = (PATCH - 1) * len(FIXED_BETAS) + 1
_BETA_REGIONS = 4
_HIGHEST_BETA = 256


@dataclass(frozen=True)
class Splitting:
    """`gain` takes pixels to the prior's units, in which the noise is `sigma`."""

    patch_step: PatchStep
    gain: float
    sigma: float
    betas: tuple[float, ...] = FIXED_BETAS

    def __call__(self, tile: Tile) -> Array:
        return self._result(deque(self._images(tile), maxlen=1)[0], tile)

    def rounds(self, tile: Tile) -> Iterator[Array]:
        """The core after each round."""
        return (self._result(image, tile) for image in self._images(tile))

    def estimated_betas(self, regions: Sequence[Array]) -> tuple[float, ...]:
        """Run the rounds on sample regions, taking each β from the noise that is left in them."""
        holes = [np.isnan(region) for region in regions[:_BETA_REGIONS]]
        noisy = images = [
            bridged(region, hole, PATCH) * np.float32(self.gain)
            for region, hole in zip(regions, holes, strict=False)
        ]
        betas = [1.0]
        for round_ in range(len(FIXED_BETAS) - 1):
            images = [
                self._round(start, Tile.whole(image), betas[-1], round_, 0)
                for start, image in zip(noisy, images, strict=True)
            ]
            known = [np.where(h, np.nan, i) for h, i in zip(holes, images, strict=True)]
            left = random_noise(Regions.of(known)).estimate.noise.sigma
            beta = (self.sigma / left) ** 2 if left else _HIGHEST_BETA
            betas.append(in_steps(np.clip(beta, betas[-1], _HIGHEST_BETA)))
        return tuple(betas)

    def _images(self, tile: Tile) -> Iterator[Array]:
        noisy = image = tile.pixels * np.float32(self.gain)
        for round_, beta in enumerate(self.betas):
            margin = (PATCH - 1) * (len(self.betas) - 1 - round_)
            image = self._round(noisy, tile.holding(image), beta, round_, margin)
            yield image

    def _result(self, image: Array, tile: Tile) -> Array:
        return image[tile.core] / np.float32(self.gain)

    def _round(self, noisy: Array, tile: Tile, beta: float, round_: int, margin: int) -> Array:
        image = self.patch_step(tile, self.sigma**2 / beta, round_, margin)
        _image_step(image, noisy, beta, out=(image,))
        return image


@elementwise
def _image_step(patches: Vector, noisy: Vector, beta: Vector) -> Vector:
    return patches + (noisy - patches) / (1 + beta)


def in_steps(value: float) -> float:
    """Round to a quarter of an octave, so that like channels share their tables."""
    return float(2 ** (np.round(4 * np.log2(value)) / 4))
