"""One channel's verdict, from the first test that it fails."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.image.missing import is_known
from napari_hush.noise.traits import ChannelNoise
from napari_hush.quality import floor, leftovers, motion, neighbours, objects, placement, referee
from napari_hush.quality.completeness import Gaps
from napari_hush.quality.evidence import Evidence
from napari_hush.quality.refit import Refit
from napari_hush.quality.slabs import Slab

NOISE_REMAINS, LOOKS_RIGHT, DETAIL_REMOVED = "noise remains", "looks right", "detail was removed"
#: Of an image without noise, this share of the pixels may change by this share of its range.
_MOST_CHANGED, _ROUNDING = 0.005, 1e-4


class Verdict(NamedTuple):
    word: str
    reason: str

    @property
    def sentence(self) -> str:
        return f"{self.word.capitalize()}: {self.reason}."


SOUND = Verdict(LOOKS_RIGHT, "the noise went, and nothing that stands out of it went with it")


def judge(
    pairs: list[tuple[str, Array, Array]],
    noise: ChannelNoise,
    gaps: Gaps,
    untrue: str,
    channels: int,
    *,
    is_reblurred: bool = False,
) -> Verdict:
    """`pairs` are slabs of both images with their axis. `channels` are judged in all.

    `untrue` is the reason that the channel's regions or its dark frames give, if any. A result
    that `is_reblurred` was deconvolved, and is given as the camera would have seen it.
    """
    if gaps.lost:
        return of_loss(gaps)
    if is_reblurred and not noise.line.typical:
        return Verdict(LOOKS_RIGHT, "the image has no noise to judge the result by")
    if not noise.line.typical:
        return _without_noise(pairs)
    if gaps.unchanged:
        return Verdict(NOISE_REMAINS, f"the result is the noisy image in {_part(gaps.unchanged)}")
    noise = floor.at_least_the_floor(noise, [planes[0] for _, planes, _ in pairs])
    slabs = [slab for pair in pairs if (slab := Slab.of(*pair, noise)).live.any()]
    if not slabs:
        return Verdict(DETAIL_REMOVED, untrue) if untrue else SOUND
    evidence = Evidence(slabs, noise)
    findings = _refit(evidence, untrue) if is_reblurred else _findings(evidence, untrue, channels)
    return next((Verdict(word, reason) for word, reason in findings if reason), SOUND)


def of_loss(gaps: Gaps) -> Verdict:
    return Verdict(DETAIL_REMOVED, f"the result is missing or blank in {_part(gaps.lost)}")


def _refit(evidence: Evidence, untrue: str) -> Iterator[tuple[str, str]]:
    refit = Refit.of(evidence)
    yield DETAIL_REMOVED, refit.unexplained() or untrue
    yield NOISE_REMAINS, refit.fitted_noise()
    yield LOOKS_RIGHT, "blurred again, the result explains the image"


def _findings(evidence: Evidence, untrue: str, channels: int) -> Iterator[tuple[str, str]]:
    """A cause comes before what would follow from it."""
    for test in (placement.rescaled, placement.shifted, floor.beyond_the_floor):
        yield DETAIL_REMOVED, test(evidence)
    yield DETAIL_REMOVED, untrue
    for test in (leftovers.grain, leftovers.patterns, leftovers.defects):
        yield NOISE_REMAINS, test(evidence)
    yield DETAIL_REMOVED, motion.slowed(evidence)
    found = objects.find_objects(evidence)
    for objects_test in (objects.faded, objects.erased, objects.invented):
        yield DETAIL_REMOVED, objects_test(found)
    yield DETAIL_REMOVED, neighbours.repeats(evidence)
    if not referee.is_worse_than_a_blur(evidence, channels):
        return
    if evidence.shares.lost_more_than_left:
        yield DETAIL_REMOVED, "more went than noise explains, and a well-set blur would do better"
    else:
        yield NOISE_REMAINS, "so much grain or mottle is left that a well-set blur would do better"


def _without_noise(pairs: list[tuple[str, Array, Array]]) -> Verdict:
    changed = count = 0
    for _, noisy, result in pairs:
        known = is_known(noisy) & is_known(result)
        before, after = noisy[known].astype(float), result[known].astype(float)
        if len(before):
            allowed = _ROUNDING * np.ptp(before) + 1e-6 * np.abs(before)
            changed += int(np.sum(np.abs(after - before) > allowed))
            count += len(before)
    if changed > _MOST_CHANGED * count:
        reason = f"the image has no noise, yet it was changed in {_part(changed / count)}"
        return Verdict(DETAIL_REMOVED, reason)
    return Verdict(LOOKS_RIGHT, "the image has no noise, and was left as it is")


def _part(share: float) -> str:
    return f"{share:.1%} of the pixels" if share >= 0.001 else "some of the pixels"
