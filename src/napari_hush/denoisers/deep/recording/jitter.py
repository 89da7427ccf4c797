"""By how many whole pixels each frame of a recording has drifted or jumped."""

import numpy as np
from scipy.fft import irfft2, rfft2

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: In pixels along each axis, from the recording's mean place.
LARGEST_SHIFT = 16
_WINDOW, _SAMPLED, _ROUNDS, _AT_ONCE = 128, 96, 3, 64
#: A recording moves if this share of its frames prefer another place by so many standard errors.
#: Chance gives that to one frame in 300, since there are a thousand places.
_MOVING, _SIGNIFICANCE = 0.05, 4.5


def shifts_of(frames: Array, noise: PoissonGaussian) -> Array:
    """For each frame, the row and column in the common picture of its first pixel, from 0 up."""
    still = np.zeros((len(frames), 2), int)
    top, left = (max(length - _WINDOW, 0) // 2 for length in frames.shape[1:])
    windows = frames[:, top : top + _WINDOW, left : left + _WINDOW]
    if (most := min(min(windows.shape[1:]) // 5, LARGEST_SHIFT)) < 3:
        return still
    sample = _detail(windows[:: -(-len(frames) // _SAMPLED)], noise)
    shifts, scores = _matched(sample, sample.mean(0), most)
    if np.mean(scores > _SIGNIFICANCE * noise.grain_area**0.5) < _MOVING:
        return still
    for _ in range(_ROUNDS):
        shifts -= np.median(shifts, 0).astype(int)
        pairs = zip(sample, shifts, strict=True)
        template = np.mean([np.roll(one, by, (0, 1)) for one, by in pairs], 0)
        shifts, _ = _matched(sample, template, most)
    parts = np.split(windows, range(_AT_ONCE, len(frames), _AT_ONCE))
    found = np.concatenate([_matched(_detail(part, noise), template, most)[0] for part in parts])
    from_zero: Array = found - found.min(0)
    return from_zero


def _detail(frames: Array, noise: PoissonGaussian) -> Array:
    """In σ, without the slow shading. It is 0 where pixels are missing."""
    is_known = ~np.isnan(frames)
    stable = np.where(is_known, noise.stabilised(np.nan_to_num(frames)), np.float32(0))
    shading = triangle_mean(stable, 12) / (triangle_mean(is_known, 12) + np.float32(1e-6))
    detail: Array = (stable - shading) * is_known
    return detail


def _matched(frames: Array, template: Array, most: int) -> tuple[Array, Array]:
    """Each frame's likeliest shift, and by how many standard errors that beats staying."""
    shape, template = template.shape, triangle_mean(template, 1)
    inner = np.pad(np.ones(np.subtract(shape, 2 * most), np.float32), most)
    steps = np.arange(-most, most + 1)

    def under(planes: Array, moved: Array) -> Array:
        """For each shift, the sum of products within `inner`."""
        sums = irfft2(rfft2(planes * inner).conj() * rfft2(moved), shape)
        found: Array = sums[..., steps[:, None], steps].reshape(*planes.shape[:-2], -1)
        return found

    energies, staying = under(inner, template**2), len(steps) ** 2 // 2
    misfits = energies - 2 * under(frames, template)
    best = misfits.argmin(1)
    distances = energies + energies[staying] - 2 * under(template, template)
    errors = 2 * np.sqrt(distances[best].clip(1e-6))
    shifts = steps[np.column_stack(np.divmod(best, len(steps)))]
    return shifts, (misfits[:, staying] - misfits.min(1)) / errors
