"""Trying settings on a region of one image, for the preview and the comparison."""

import time
from dataclasses import dataclass

from napari_hush.aliases import Array, Progress, Window
from napari_hush.image.axes import Stack
from napari_hush.noise.image_stats import ImageStats
from napari_hush.quality import metrics
from napari_hush.quality.check import Comparison, Verdict
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.job import Denoising
from napari_hush.run.result import Source
from napari_hush.tiling.scheduling import compute

#: The groups of planes whose measurements are kept.
_MEMORY = 8


@dataclass(frozen=True)
class Trial:
    pixels: Array
    #: With what was derived for the planes of the region.
    recipe: Recipe
    seconds: float


@dataclass(frozen=True)
class Score:
    psnr: float
    ssim: float
    peak: float


class Trials:
    """The image is measured once, and as a whole, so a trial has the pixels of a full run."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.measured = self._surveyor = ImageStats(source.stack, memory=_MEMORY)

    def noisy(self, window: Window, progress: Progress) -> Array:
        return compute(self.source.data[window], progress)

    def run(self, recipe: Recipe, window: Window, progress: Progress) -> Trial:
        work = Denoising(self.source, recipe, self._surveyor)
        self._surveyor = work.surveyor
        record = work.record_within(window, progress)
        start = time.perf_counter()
        pixels = compute(work.tiles(within=window), progress)
        return Trial(pixels, record, time.perf_counter() - start)

    def run_warm(self, recipe: Recipe, window: Window, progress: Progress) -> Trial:
        """Its time leaves out compiling and loading."""
        self.run(recipe, _corner(window, self.source.stack.input_axes), progress)
        return self.run(recipe, window, progress)

    def verdict(self, pixels: Array, window: Window, progress: Progress) -> Verdict:
        return Comparison(self.measured, pixels, window).verdict(progress)


def score(reference: Array, pixels: Array, axes: str) -> Score:
    overall = metrics.difference(reference, pixels)
    ssim = metrics.similarity(Stack.of(reference, axes), Stack.of(pixels, axes), overall)
    return Score(overall.psnr, ssim, overall.peak)


def _corner(window: Window, axes: str) -> Window:
    pairs = zip(window, axes, strict=True)
    return tuple(
        slice(part.start, part.start + 1) if name in "YX" else part for part, name in pairs
    )
