"""Clean stacks and time-lapses, in photons."""

import numpy as np
from scipy.ndimage import gaussian_filter, label

from tests.images import rms


def photographed(clean, seed=0):
    return np.random.default_rng(seed).poisson(clean).astype(np.float32)


def scene(size=96, seed=0):
    """Fine detail, of which one noisy plane shows only a part."""
    field = gaussian_filter(np.random.default_rng(seed).normal(size=(size, size)), 1.5)
    return 8 + 10 * (field / field.std()).clip(0)


def still(planes, size=96):
    return np.repeat(scene(size)[None], planes, 0)


def volume(planes=16, size=64):
    field = gaussian_filter(np.random.default_rng(1).normal(size=(planes, size, size)), (2, 2, 2))
    return 5 + 20 / (1 + np.exp(-4 * field / field.std()))


def shaken(shifts, size=96):
    wide = scene(size + 64)
    return np.stack([wide[32 + y : 32 + y + size, 32 + x : 32 + x + size] for y, x in shifts])


def stains(count, seed, size=128):
    """The same cells, each with its own amount of each stain."""
    rng = np.random.default_rng(seed)
    cells, number = label(gaussian_filter(rng.normal(size=(size, size)), 4) > 0.02)
    amounts = rng.uniform(0.5, 1, (count, number + 1)) * (np.arange(number + 1) > 0)
    return 3 + 30 * gaussian_filter(amounts[:, cells], (0, 1, 1))


def events(radius, rise, decay):
    """A movie of discs that each light up once, and each one's mask and first frame."""
    rng, (rows, columns) = np.random.default_rng(2), np.ogrid[:128, :128]
    clean, discs = np.ones((24, 128, 128)), []
    for y, x in 14 + 20 * np.array(list(np.ndindex(6, 6))):
        mask, start = np.hypot(rows - y, columns - x) <= radius, int(rng.integers(6, 20))
        since = np.arange(len(clean)) - start
        trace = (since >= 0) * np.exp(-np.abs(since) / decay)
        clean[:, mask] = 3 * (1 + (rise - 1) * trace)[:, None]
        discs.append((mask, start))
    return clean, discs


def lead_db(clean, result, other):
    return 20 * np.log10(rms(other - clean) / rms(result - clean))


def best_3d_blur(clean, noisy):
    widths = [(across, within, within) for across in (0, 1, 2, 4) for within in (0, 0.5, 1, 1.5)]
    return min((gaussian_filter(noisy, one) for one in widths), key=lambda b: rms(b - clean))
