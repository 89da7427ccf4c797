"""Whether the responses in a movie's regions keep their height, and none is made up."""

from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.quality.peaks import DETECTABLE
from napari_hush.quality.regions.means import Means
from napari_hush.quality.regions.picking import Events, are_highest, pick
from napari_hush.quality.regions.proof import APPEARED, LEAK, LOSS, SHRANK, Fault, loss
from napari_hush.quality.regions.responses import STEPS, Step, raised, raised_for_lasting_noise

#: What picking makes of the variance of an event's height, as simulated on true results.
_PICKING = 1.3
#: In σ: by how much an outline that was drawn around a region's best event flatters that event,
#: as simulated on single flashes.
_OUTLINE_BIAS = 0.5
#: Grainy noise can give a region's trace this many times the variance that its model does.
_MOST_REMOVED, _FEWEST_TO_STILL = 1.7, 16


class _Responses(NamedTuple):
    """Of one length and direction, for each region and frame. Unknown ones are zero."""

    step: Step
    heights: Array
    lost: Array
    errors: Array
    events: Events

    @property
    def evidence(self) -> Array:
        """The scores of all regions' events in each frame."""
        summed: Array = np.sum(self.events.weights * self.heights / self.errors, 0)
        return summed

    @property
    def typical_height(self) -> float:
        weights = self.events.weights
        return float(np.sum(weights * self.heights) / weights.sum()) if weights.any() else 0


def faults(means: Means, are_flattered: Array) -> list[Fault]:
    """`are_flattered` marks the regions that were outlined for their responses in the raw movie."""
    kinds = _kinds(means.plain, means.denoised, means.variance)
    main = max(kinds, key=lambda kind: kind.evidence.sum())
    found = [fault for kind in kinds for fault in _shrunk(kind, _OUTLINE_BIAS * are_flattered)]
    if not found and np.count_nonzero(~are_flattered) > 1:
        # A response that is too weak in each region may show in their mean.
        together = _kinds(*_joint(means.of_rows(~are_flattered)))
        joint = (fault for kind in together for fault in _shrunk(kind, np.zeros(1)))
        found = [fault._replace(rows=fault.rows[:0]) for fault in joint]
    # A leak is measured against the responses, so only steps that suit those can tell its size.
    suited = (kind for kind in kinds if 2 * kind.evidence.sum() > main.evidence.sum())
    found += [fault for kind in suited for fault in _leaked(kind)]
    return found + _made_up(kinds, main.typical_height) + _stilled(means)


def _stilled(means: Means) -> list[Fault]:
    """Activity that is too quick or too constant to hold events, such as an oscillation."""
    frames = np.count_nonzero(means.pixels, 1)
    rows = np.flatnonzero(frames >= _FEWEST_TO_STILL)
    if not len(rows):
        return []
    raw, denoised = means.plain[rows], means.denoised[rows]
    powers = np.nanvar([raw, denoised, raw - denoised], 2) / np.nanmean(means.variance[rows], 1)
    # What even the quietest regions lost is noise, such as stripes.
    shown, left, removed = powers / max(np.quantile(powers[2], 0.25), 1)
    is_proven = (removed > _MOST_REMOVED * (1 + 4 * np.sqrt(2 / frames[rows]))) & (left < shown - 1)
    lost = np.sqrt((removed - 1).clip(0) / (shown - 1).clip(1e-9))
    if not (is_lost := is_proven & (lost > LOSS.most)).any():
        return []
    words = f"only {max(1 - lost[is_lost].mean(), 0):.0%} of the activity is left"
    return [Fault(SHRANK, rows[is_lost], words, float(removed[is_lost].max()))]


def _kinds(raw: Array, denoised: Array, variances: Array) -> list[_Responses]:
    removed = raw - denoised
    variances = raised_for_lasting_noise(raised(variances, raw), removed)
    errors = np.array([step.error(variances) for step in STEPS])
    errors[~(errors > 0)] = np.inf
    heights, lost = (np.nan_to_num([step.of(one) for step in STEPS]) for one in (raw, removed))
    kinds: list[_Responses] = []
    for sign in (1, -1):
        events = pick(sign * heights / errors, errors, variances)
        kinds += map(_Responses, STEPS, sign * heights, sign * lost, errors, events)
    return kinds


def _joint(means: Means) -> tuple[Array, Array, Array]:
    """The mean trace of all regions. Each is taken about its own level, since they come and go."""
    counts = np.count_nonzero(means.pixels, 0, keepdims=True)
    counts = np.where(counts > 0, counts, np.nan)
    level = np.nanmean(means.plain, 1, keepdims=True)
    raw, denoised = (np.nansum(one - level, 0) / counts for one in (means.plain, means.denoised))
    return raw, denoised, np.nansum(means.variance, 0) / counts**2


def _shrunk(kind: _Responses, outline_bias: Array) -> list[Fault]:
    weights, bias = kind.events
    counts = weights.sum(1)
    rows = np.flatnonzero(counts)
    bias = bias + outline_bias * counts.clip(0, 1)
    due, lost = (np.sum(weights * one / kind.errors, 1) - bias for one in (kind.heights, kind.lost))
    errors = np.sqrt(_PICKING * counts)
    return loss(lost[rows], due[rows], errors[rows], rows, "the responses' height")


def _leaked(kind: _Responses) -> list[Fault]:
    """What silent regions show at the moments when the others respond."""
    height, evidence = kind.typical_height, kind.evidence
    # So far apart, two responses share no frame.
    onsets = are_highest(evidence, kind.step.span) & (evidence >= DETECTABLE)
    weights = evidence[onsets] * np.isfinite(kind.errors[:, onsets])
    rows = np.flatnonzero(weights.any(1))
    weights = weights[rows] / weights[rows].sum(1, keepdims=True)
    raw, lost, errors = (
        np.nan_to_num(one[rows][:, onsets], posinf=0) * weights
        for one in (kind.heights, kind.lost, kind.errors)
    )
    raw, gained, errors = raw.sum(1), -lost.sum(1), np.sqrt(np.sum(errors**2, 1))
    # Silence fades out between a quarter and half of the height. Stein's lemma gives its bias.
    silence = np.clip(2 - 4 * np.abs(raw) / height, 0, 1) * (errors < height / 2)
    slope = -4 * np.sign(raw) / height * ((silence > 0) & (silence < 1))
    amounts = silence * gained + slope * errors**2
    errors = errors * np.hypot(silence, slope * errors)
    # A weak response that was lost is not one that appeared.
    sign = np.sign(amounts.sum())
    silent = np.flatnonzero(silence > 0)
    if sign * np.sum(silence * (2 * raw + gained)) <= 0:
        return []
    amounts, due, errors = sign * amounts[silent], height * silence[silent], errors[silent]
    together, alone = LEAK.exceeded_by(amounts, due, errors)
    if not (together or alone.any()):
        return []
    counted = alone | together
    share = amounts[counted].sum() / due[counted].sum()
    words = f"{share:.0%} of the others' responses appears where the noisy movie is silent"
    certainty = amounts[counted].sum() / np.sqrt(np.sum(errors[counted] ** 2))
    return [Fault(APPEARED, rows[silent[alone]], words, certainty)]


def _made_up(kinds: list[_Responses], height: float) -> list[Fault]:
    """Single responses of the result, of which the noisy movie shows less than a third."""
    tests = len(kinds) * kinds[0].heights.size
    certainty = np.zeros(len(kinds[0].heights))
    for kind in kinds:
        is_proven = LEAK.is_exceeded(-kind.lost, np.array(height), kind.errors, tests)
        is_unfounded = is_proven & (2 * np.abs(kind.heights) < -kind.lost)
        certainty = np.maximum(certainty, np.max(is_unfounded * -kind.lost / kind.errors, 1))
    words = "responses appear that the noisy movie does not show"
    rows = np.flatnonzero(certainty)
    return [Fault(APPEARED, rows, words, certainty.max())] if len(rows) else []
