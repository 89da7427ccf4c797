"""What should have gone and is still in a result. Each test gives a reason, or nothing."""

import numpy as np

from napari_hush.kernels.means import box_mean
from napari_hush.quality.bands import FINE, TINY
from napari_hush.quality.evidence import Evidence, joined

#: The largest shares of their strength that patterns and fine grain may keep.
_MOST_PATTERN, _MOST_GRAIN = 0.5, 0.65
#: In σ: a pattern weaker than this does no harm.
_FAINTEST_PATTERN = 0.15
#: Where noise is a smaller share of the fine detail, even an ideal filter leaves nearly all of it.
_LEAST_NOISE = 0.3
#: The share of the fine bands' mean power from which their corner shows a white spectrum.
_WHITE = 0.8
_FEWEST_DEFECTS = 10
_PLAINEST = 0.25
_MOSAIC = 0.4


def grain(evidence: Evidence) -> str:
    """The finest detail of the plainest places is noise, unless the specimen fills the field."""
    blocks = evidence.small_blocks
    if not len(blocks):
        return ""
    middles = blocks.bands.middles
    # A colour mosaic's own pattern lies in the finest bands.
    is_fine = (middles > FINE) & (middles < (_MOSAIC if evidence.noise.traits.mosaic else 1))
    is_plain = blocks.busyness(blocks.variance)[:, -1] < _PLAINEST
    passed = blocks.in_bands(blocks.result * blocks.plain) @ is_fine
    power, bands = blocks.power @ is_fine, blocks.bands
    noise = blocks.variance * (bands.densities(evidence.noise.line) * bands.sizes @ is_fine)
    corner = bands.middles.argmax()
    # Whatever a model says, a white spectrum is noise. One in doubt has its floor already.
    floor = blocks.power[:, corner] / bands.sizes[corner] * (bands.sizes @ is_fine)
    if np.median((floor / power)[is_plain]) > _WHITE and not evidence.noise.doubts:
        noise = power
    kept, of_noise = (np.median((one / power)[is_plain]) for one in (passed, noise))
    if of_noise < _LEAST_NOISE or 1 - kept > (1 - _MOST_GRAIN) * min(of_noise, 1):
        return ""
    return f"{min(kept, 1):.0%} of the fine grain is still there, even in the plainest places"


def patterns(evidence: Evidence) -> str:
    slabs, found = evidence.slabs, evidence.noise.traits.patterns
    power = sum(np.sum(slab.pattern**2, dtype=float) for slab in slabs)
    if power <= _FAINTEST_PATTERN**2 * sum(slab.live.sum() for slab in slabs):
        return ""
    kept = -sum(np.sum(slab.residual * slab.pattern, dtype=float) for slab in slabs) / power
    if kept < _MOST_PATTERN:
        return ""
    what = "ripple" if found.ripple > max(found.row_stripes, found.column_stripes) else "stripes"
    return f"{min(kept, 1):.0%} of the {what} is still there"


def defects(evidence: Evidence) -> str:
    """A blur spreads a hot pixel out, so its light is sought in the pixels around it too."""
    slabs = [slab for slab in evidence.slabs if slab.defects.any()]
    before = joined(box_mean(slab.defects, 2)[slab.defects != 0] for slab in slabs)
    after = joined(-box_mean(slab.residual, 2)[slab.defects != 0] for slab in slabs)
    kept = after @ before / (before @ before + TINY)
    if len(before) < _FEWEST_DEFECTS or kept < _MOST_PATTERN:
        return ""
    return f"hot or dead pixels keep {min(kept, 1):.0%} of their strength"
