"""How wide a PSF is."""

import numpy as np

from napari_hush.aliases import Array, Index


def widths(psf: Array, place: Index | None = None) -> tuple[float, float, float]:
    """In voxels along Z, Y and X, the full widths at half maximum through the brightest one.

    With a `place`, they are those of the spot that peaks there.
    """
    z, y, x = place or (int(at) for at in np.unravel_index(psf.argmax(), psf.shape))
    return _width(psf[:, y, x], z), _width(psf[z, :, x], y), _width(psf[z, y], x)


def _width(line: Array, peak: int) -> float:
    return _reach(line[peak:]) + _reach(line[peak::-1]) if len(line) > 1 else 0.0


def _reach(side: Array) -> float:
    """Where a line first falls to half of its first value. Beyond its end there is no light."""
    values = np.append(side.astype(float), 0)
    if (half := values[0] / 2) <= 0:
        return 0.0
    below = int((values <= half).argmax())
    return float(below - (half - values[below]) / (values[below - 1] - values[below]))
