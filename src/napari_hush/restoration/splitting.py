"""Half-quadratic splitting for y = Hx + n, where H blurs, drops pixels, or both.

A patch step denoises the estimate with EPLL, and an image step makes it agree with y again. The
noise that the patch step assumes falls by the same factor in each round. The scene just outside the
frame is solved for, and not taken to be mirrored or periodic, so the borders do not ring.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.epll.patches import PatchStep
from napari_hush.denoisers.epll.prior import PATCH
from napari_hush.denoisers.epll.splitting import in_steps
from napari_hush.image.missing import bridged
from napari_hush.restoration.blur import Blur
from napari_hush.restoration.holes import DEEPEST, check_holes
from napari_hush.tiling.tile import Tile

#: Nothing is quite free of noise, and undoing a blur would amplify the rest without bound.
LEAST_SIGMA = 0.2


class Round(NamedTuple):
    #: The noise that the patch step removes, which is 1 / β.
    variance: float
    #: How much the image step trusts the patches, against the data: β / λ.
    tie: float


def schedule(sigma: float, *, blurred: bool, fills: bool) -> tuple[Round, ...]:
    """Rounds from coarse to fine, in the prior's units. None of them divides by σ."""
    first, last = (64, 2.5 + 0.15 * sigma) if blurred else (max(32, 1.3 * sigma), 2)
    sigma = max(sigma, LEAST_SIGMA * blurred)
    # On training photographs, four rounds fewer lose 0.07 dB in holes, and four more gain 0.05.
    levels = map(in_steps, np.geomspace(first, last, 28 if fills else 12))
    return tuple(Round(level**2, 0.4 * (sigma / level) ** 2) for level in levels)


@dataclass(frozen=True)
class Restoration:
    """`gain` takes pixels to the prior's units. Unknown pixels are NaN."""

    patch_step: PatchStep
    gain: float
    rounds: tuple[Round, ...]
    blur: Blur | None
    fills: bool

    def __call__(self, tile: Tile) -> Array:
        missing = np.isnan(tile.pixels)
        if self.fills:
            check_holes(missing, tile.core)
        observed = bridged(tile.pixels, missing, DEEPEST) * np.float32(self.gain)
        scene = tile.holding(observed)
        image_step: Callable[[Array, float], Array] = partial(_blend, observed, missing)
        if self.blur is not None:
            scene = _extended(scene, self.blur.psf)
            image_step = self.blur.image_step(observed, ~missing)
        image = scene.pixels
        for index, (variance, tie) in enumerate(self.rounds):
            margin = (PATCH - 1) * (len(self.rounds) - 1 - index)
            # A blur ties all pixels together, so none can be skipped.
            margin = margin if self.blur is None else max(image.shape)
            image = image_step(self.patch_step(scene.holding(image), variance, index, margin), tie)
        return image[scene.core] / np.float32(self.gain)


def _blend(observed: Array, missing: Array, patches: Array, tie: float) -> Array:
    """The image step when H only drops pixels."""
    return np.where(missing, patches, observed + (patches - observed) * np.float32(tie / (1 + tie)))


def _extended(tile: Tile, psf: Array) -> Tile:
    """The tile with a first guess at what lies within the PSF's reach around it."""
    radii = [length // 2 for length in psf.shape]
    return Tile(
        np.pad(tile.pixels, [(radius, radius) for radius in radii], "edge"),
        tuple(start - radius for start, radius in zip(tile.origin, radii, strict=True)),
        tuple(slice(p.start + r, p.stop + r) for p, r in zip(tile.core, radii, strict=True)),
    )
