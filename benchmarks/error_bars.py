"""Whether deep's standard errors hold, and what they cost.

FMD's truth is not exact: it is the mean of 50 frames, rounded to 8 bits, and scaled here to each
frame's brightness. So FMD is scored a second time, allowing for that.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import napari_hush as hush
from benchmarks.blur_lead import Case
from benchmarks.datasets import evaluation_set
from benchmarks.noise_kinds import KINDS, cases
from benchmarks.protocol import SIGMA, Figure, best_times, noisy_copies, one_core
from benchmarks.stack_sets import clean_stacks, photographed
from napari_hush.aliases import Array

_COVERED = (90, 98)
_SEED = 1500


def _tenths(values: Array) -> tuple[Array, Array]:
    """The lowest tenth, and the highest."""
    low, high = np.quantile(values, [0.1, 0.9])
    return values <= low, values >= high


def coverage(case: Case, truth_frames: int = 0) -> tuple[float, float, float]:
    """In %, all pixels within 1.96 errors, and those of the brightest tenth.

    Third is the real error where the bars are in their longest tenth, over that in their shortest.
    A truth that is the rounded mean of so many frames has an error too, which is then allowed for.
    """
    found = hush.denoise(case.noisy, axes=case.axes, uncertainty=True)
    result, error, truth = (one[..., case.scored] for one in (*found, case.truth))
    if truth_frames:
        sigmas = hush.estimate_noise(case.noisy).map(case.noisy)[case.scored]
        error = np.sqrt(error**2 + sigmas**2 / truth_frames + 1 / 12)
    misses = np.abs(result - truth)
    covered = misses <= 1.96 * error
    short, long = (np.sqrt(np.mean(misses[tenth] ** 2)) for tenth in _tenths(error))
    return 100 * covered.mean(), 100 * covered[_tenths(truth)[1]].mean(), long / short


def _figures(name: str, some: Iterable[Case], truth_frames: int = 0) -> Iterator[Figure]:
    covered, brightest, contrast = np.array([coverage(case, truth_frames) for case in some]).T
    yield Figure(f"{name}, within 1.96 errors, %", covered.mean(), *_COVERED)
    yield Figure(f"{name}, of the brightest tenth, %", brightest.mean(), *_COVERED)
    yield Figure(f"{name}, real error under long bars over short ones", np.median(contrast), 1.5)


def error_bars(data: Path) -> Iterator[Figure]:
    for name in ("set12", "bsd68"):
        images = evaluation_set(data, name)
        yield from _figures(name, map(Case, images, noisy_copies(images, SIGMA)))
    frames, truths = (evaluation_set(data, f"fmd/{part}") for part in ("noisy", "truth"))
    # The frames flicker, which is no error of the result.
    lit = [truth * frame.mean() / truth.mean() for truth, frame in zip(truths, frames, strict=True)]
    yield from _figures("FMD", map(Case, lit, frames))
    yield from _figures("FMD, with its truth's own error", map(Case, lit, frames), truth_frames=50)
    for axes in ("ZYX", "TYX"):
        stacks = clean_stacks(data, axes)
        yield from _figures(f"clean {axes[0]}", (Case(s.truth, s.noisy, axes) for s in stacks))
    yield from _figures("all kinds", (c for kind in KINDS for c in cases(data, kind, 3, _SEED)))


def error_cost(data: Path) -> Iterator[Figure]:
    clean = np.tile(evaluation_set(data, "set12")[7], (2, 2))
    plane, stack = (
        photographed(one, 0)[0] for one in (clean[None], np.stack([clean[:384, :384]] * 8))
    )
    for name, image, axes in (("a plane", plane[0], "YX"), ("a stack", stack, "TYX")):
        runs = [partial(hush.denoise, image, axes=axes, uncertainty=on) for on in (False, True)]
        with one_core():
            without, with_errors = best_times(runs, 4)
        yield Figure(f"{name}, time with errors over without", with_errors / without, under=1.2)
