"""Whether the regions of an image without frames keep their light above their surroundings."""

import numpy as np

from napari_hush.quality.peaks import DETECTABLE, selection_bias
from napari_hush.quality.regions.means import Means
from napari_hush.quality.regions.proof import APPEARED, LEAK, Fault, loss


def faults(regions: Means, surroundings: Means) -> list[Fault]:
    raw, errors = regions.plain[:, 0], np.sqrt(regions.variance[:, 0])
    around = dict(zip(-surroundings.labels, surroundings.plain[:, 0], strict=True))
    # A cell that others enclose has no surroundings of its own.
    usual = np.median(list(around.values())) if around else raw.min()
    light = raw - [around.get(label, usual) for label in regions.labels]
    scores, gained = np.abs(light) / errors, regions.denoised[:, 0] - raw
    shown = np.flatnonzero(scores >= DETECTABLE)
    bias = selection_bias(scores[shown], DETECTABLE) / max(len(shown), 1)
    lost = -np.sign(light[shown]) * gained[shown] / errors[shown]
    found = loss(lost - bias, scores[shown] - bias, np.ones(len(shown)), shown, "the light")
    typical = np.median(np.abs(light[shown])) if len(shown) else np.array(0)
    is_proven = LEAK.is_exceeded(np.abs(gained), typical, errors, 2 * len(raw))
    rows = np.flatnonzero(is_proven & (2 * np.abs(light) < np.abs(gained)))
    if len(rows):
        words = "light appears that the noisy image does not show"
        found.append(Fault(APPEARED, rows, words, np.max(np.abs(gained[rows]) / errors[rows])))
    return found
