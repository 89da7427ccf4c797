"""Running recipes on a region of one image, for the preview and the comparison."""

import time
from dataclasses import dataclass

from napari_hush.aliases import Array, Progress, Window
from napari_hush.image.image import Image
from napari_hush.noise.image_stats import ImageStats
from napari_hush.quality.check import Comparison, Verdict
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.job import Job
from napari_hush.tiling.scheduling import compute

#: The groups of planes whose measurements are kept.
_MEMORY = 8


@dataclass(frozen=True)
class RegionResult:
    pixels: Array
    #: With what was derived for the planes of the region.
    recipe: Recipe
    seconds: float


class RegionRunner:
    """The image is measured once, and as a whole, so a region has the pixels of a full run."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self._measured = ImageStats.using_neighbours(image, memory=_MEMORY)
        self._latest_stats = ImageStats(image, memory=_MEMORY)
        self._latest: tuple[Recipe, Job] | None = None

    def noisy(self, window: Window, progress: Progress) -> Array:
        return compute(self.image.data[window], progress)

    def run(self, recipe: Recipe, window: Window, progress: Progress) -> RegionResult:
        if self._latest is None or self._latest[0] != recipe:
            self._latest = recipe, Job(self.image, recipe, self._latest_stats)
        job = self._latest[1]
        self._latest_stats = job.stats
        record = job.record(progress, window)
        start = time.perf_counter()
        pixels = compute(job.tiles(within=window), progress)
        return RegionResult(pixels, record, time.perf_counter() - start)

    def run_warm(self, recipe: Recipe, window: Window, progress: Progress) -> RegionResult:
        """Its time leaves out compiling and loading."""
        self.run(recipe, _corner(window, self.image.axes), progress)
        return self.run(recipe, window, progress)

    def verdict(self, pixels: Array, window: Window, progress: Progress) -> Verdict:
        return Comparison(self._measured, pixels, window).verdict(progress)


def _corner(window: Window, axes: str) -> Window:
    pairs = zip(window, axes, strict=True)
    return tuple(
        slice(part.start, part.start + 1) if name in "YX" else part for part, name in pairs
    )
