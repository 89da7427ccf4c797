"""A small time-lapse of 16 cells, of which every second one responds to three stimuli."""

import numpy as np

_Y, _X = np.mgrid[:56, :56]
CENTRES = np.mgrid[7:56:14, 7:56:14].reshape(2, -1).T
CELLS = sum(n * (np.hypot(_Y - y, _X - x) <= 4) for n, (y, x) in enumerate(CENTRES, 1))
FIRING, SILENT = set(range(1, 17, 2)), set(range(2, 17, 2))
_SINCE = np.arange(72)[:, None] - [14, 34, 54]
COURSE = 12 * ((_SINCE >= 0) * np.exp(-_SINCE.clip(0) / 4)).sum(1)[:, None, None]


def movie(kept=1.0, leak=0.0):
    """`kept` is a share, or one for each pixel."""
    gains = np.isin(CELLS, list(FIRING)) * kept + np.isin(CELLS, list(SILENT)) * leak
    return 4 + 8.0 * (CELLS > 0) + COURSE * gains


TRUTH = movie()
NOISY = np.random.default_rng(0).poisson(TRUTH).astype(np.float32)
#: Only cell 5 has lost anything.
ONE_SHRUNK = movie(np.where(CELLS == 5, 0.4, 1))


def named(regions, finding):
    return {region.label for region in regions if region.finding == finding}
