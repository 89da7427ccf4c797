"""Whether a result has the noisy image's units and place. Each test gives a reason, or nothing."""

import numpy as np

from napari_hush.kernels.means import triangle_mean
from napari_hush.quality.bands import TINY, are_live, blocks
from napari_hush.quality.evidence import Evidence, joined

_BLOCK = 16
#: The least changes that count: a share of the contrast, and an offset in σ.
_LEAST_GAIN, _LEAST_OFFSET = 0.05, 0.3
#: A gain shows if the blocks' means spread by this many times their noise.
_LEAST_CONTRAST = 5
#: One gain and one offset must account for this share of the change.
_EXPLAINED = 0.85
#: In pixels, and in standard errors.
_LEAST_SHIFT, _SURE = 0.4, 6


def rescaled(evidence: Evidence) -> str:
    """The means of blocks, which no filter should change, are fitted by a line."""
    before, after = (
        joined(
            blocks(getattr(slab, name), _BLOCK)[are_live(slab.live, _BLOCK)].mean((1, 2))
            for slab in evidence.slabs
        )
        for name in ("plain", "result")
    )
    if len(before) < 4:
        return ""
    change, centred = after - before, before - before.mean()
    needed = _EXPLAINED * np.mean(change**2)
    # Where the means differ by little more than their noise, smoothing would pass for a gain.
    if centred.var() > _LEAST_CONTRAST**2 * evidence.noise.line.grain_area / _BLOCK**2:
        slope = change @ centred / (centred @ centred)
        if abs(slope) > _LEAST_GAIN and change.mean() ** 2 + slope**2 * centred.var() > needed:
            return f"the result's contrast is {1 + slope:.2f} times the noisy image's"
    if change.mean() ** 2 < max(_LEAST_OFFSET**2, needed):
        return ""
    way = "brighter" if change.mean() > 0 else "darker"
    amount = abs(change.mean()) * evidence.noise.line.typical
    return f"the result is {way} than the noisy image by {amount:.3g} grey levels"


def shifted(evidence: Evidence) -> str:
    """What a shift takes from an image follows the image's slope."""
    normal, along, power, count = np.zeros((2, 2)), np.zeros(2), 0.0, 0
    for slab in evidence.slabs:
        if min(slab.live.shape[1:]) > 2:
            # The slope of the mean of both keeps the fit right up to a few pixels.
            halfway = triangle_mean(slab.plain + slab.result, 3) / 2
            slopes = np.array(np.gradient(halfway, axis=(1, 2)), float).reshape(2, -1)
            removed = (triangle_mean(slab.residual, 3) * slab.live).astype(float).ravel()
            slopes *= slab.live.ravel()
            normal += slopes @ slopes.T
            along += slopes @ removed
            power, count = power + removed @ removed, count + int(slab.live.sum())
    # Along bars, a shift cannot be told.
    steadied = normal + np.eye(2) * (0.02 * np.trace(normal) + TINY)
    shift = np.linalg.solve(steadied, along)
    # About 30 pixels share each smoothed value.
    if np.hypot(*shift) < _LEAST_SHIFT or shift @ along * count / 30 < _SURE**2 * power:
        return ""
    down, across = shift
    return f"the result is shifted by about {down:+.1f} pixels along Y and {across:+.1f} along X"
