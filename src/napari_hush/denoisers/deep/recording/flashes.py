"""Blobs that change from one frame to the next, as in voltage imaging or blinking.

Principal components miss them, since they search among all shapes, and count quiet frames too.
"""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.search import without_skew
from napari_hush.denoisers.deep.recording.blocks import EDGE, PIXELS

#: By the width of a blob, the distance in pixels between the places where it is tried.
_WIDTHS = {1.6: 2.4, 2.8: 3}
#: The logarithm of the likelihood ratio that noise exceeds in about one block of 200.
_BY_CHANCE = 4


def _blobs(width: float, step: float) -> Array:
    distances = np.arange(EDGE) - np.arange(1.5, EDGE - 1, step)[:, None]
    profiles = np.exp(-0.5 * (distances / width) ** 2)
    blobs: Array = np.einsum("ay,bx->abyx", profiles, profiles).reshape(-1, PIXELS)
    return blobs


#: Along blobs and a block's pixels.
BLOBS = np.concatenate([_blobs(*one) for one in _WIDTHS.items()], dtype=np.float32)
BLOBS /= np.linalg.norm(BLOBS, axis=1, keepdims=True)
_SKEWS = (BLOBS**3).sum(1)


def flashing(scores: Array, skewness: Array) -> tuple[Array, Array]:
    """For each block, the course of its likeliest flashing blob, and whether that is proven.

    Scores are in σ, along blocks, frames and `BLOBS`. `skewness` is that of each block's pixels.
    """
    length, blocks = scores.shape[1], np.arange(len(scores))
    normal = np.minimum(scores, without_skew(scores.clip(0), skewness[:, None, None] * _SKEWS))
    squares = np.minimum(normal**2, 100)
    # What is tested: the share of the frames that flash, and their variance over the noise's.
    once, often, always = (1 / length, 25), (0.08, 16), (0.99, 1 + 6 / length**0.5)
    shares, powers = np.array([once, often, always], np.float32).T[..., None]
    ratios = np.hstack(
        [np.log(1 - s + _odds(squares, s, p)).sum(1) for s, p in zip(shares, powers, strict=True)]
    )
    kind, blob = np.divmod(ratios.argmax(1), len(BLOBS))
    odds = _odds(squares[blocks, :, blob], shares[kind], powers[kind])
    courses = scores[blocks, :, blob] * odds / (1 - shares[kind] + odds)
    return courses - courses.mean(1, keepdims=True), ratios.max(1) > _BY_CHANCE


def _odds(squares: Array, share: Array, power: Array) -> Array:
    """The chance of a flash times its likelihood, over the likelihood of noise."""
    odds: Array = share / np.sqrt(power) * np.exp(squares * ((1 - 1 / power) / 2))
    return odds
