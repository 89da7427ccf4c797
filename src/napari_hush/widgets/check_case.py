"""One result and its noisy image, as the Check panel judges them."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_hush.aliases import Array, Progress, Window
from napari_hush.errors import HushError
from napari_hush.layers.lineage import is_result
from napari_hush.layers.origin import made_by
from napari_hush.layers.regions import outlines_of
from napari_hush.layers.snapshot import Snapshot
from napari_hush.layers.viewport import window_of
from napari_hush.noise.line import Estimate
from napari_hush.quality.check import Comparison, Verdict
from napari_hush.quality.faint import FaintCurve
from napari_hush.quality.tracing import Tracing
from napari_hush.report.entries import Entry, rows_of
from napari_hush.run.assessment import assess
from napari_hush.run.checking import Inspection, misfit_of, rerunnable
from napari_hush.run.reblurring import as_seen
from napari_hush.tiling.scheduling import compute

MOST_CURVES = 4


class CheckOutcome(NamedTuple):
    verdict: Verdict
    maps: Array
    estimates: list[Estimate]
    curves: dict[str, FaintCurve]
    tracing: Tracing
    #: As the check read them.
    axes: str


class Case:
    """Only the main thread may make one. Its methods are safe on any."""

    def __init__(self, result: ImageLayer, noisy: ImageLayer | None, regions: Layer | None) -> None:
        if noisy is None and is_result(result):
            raise HushError(
                f"Open the image that {result.name!r} came from, and choose it under Noisy."
            )
        if noisy is None or noisy == result:
            raise HushError(
                "Denoise first, then choose the result and the layer that it came from."
            )
        self.layer, self.noisy_layer, self.result = result, noisy, Snapshot.of(result)
        image = self.result.image
        same_axes = image.data.ndim == len(noisy.data.shape) and made_by(result)
        self._noisy = Snapshot.of(noisy, image.axes if same_axes else None).image
        #: The part of the noisy image that the result covers.
        self._within = window_of(result, noisy)
        self._recipe = rerunnable(image.recipe)
        covered = replace(self._noisy, data=image.data)
        is_placeable = regions is not None and image.data.ndim == self._noisy.data.ndim
        self._outlines = outlines_of(regions, result, covered) if is_placeable else None

    def judge(self, shown: Window | None, progress: Progress) -> CheckOutcome:
        """With maps of the part of the result that is `shown`."""
        mapped = _nested(shown, self._within)
        inspection = Inspection(self._noisy, self._recipe, None, progress, self._outlines)
        stats = inspection.stats
        result, within = self.result.image.data, self._within
        seen = as_seen(self._noisy, result, self._recipe, progress)
        comparison = Comparison(
            stats, seen, within, self._outlines, is_reblurred=seen is not result
        )
        verdict = comparison.verdict(progress)
        maps = Comparison(stats, seen[shown or ...], mapped).maps()
        channels = (one for group in stats.image.groups(mapped) for one in stats.group(group))
        estimates = [one.estimate for one in islice(channels, MOST_CURVES)]
        curves = inspection.named_curves(within)
        maps = compute(maps, progress)
        return CheckOutcome(verdict, maps, estimates, curves, comparison.tracing, stats.image.axes)

    def report_entry(self, progress: Progress) -> Entry:
        noisy, recipe, within = self._noisy, self._recipe, self._within
        covered = noisy if within is None else replace(noisy, data=noisy.data[within])
        return Entry(
            self.result.name,
            rows=rows_of(assess(covered, self.result.image.data, recipe, progress, self._outlines)),
            misfit=misfit_of(noisy, recipe, progress, within),
            methods=recipe.methods_sentence() if recipe else "",
        )


def _nested(inner: Window | None, outer: Window | None) -> Window | None:
    """A window of a window, as one of the whole."""
    if inner is None or outer is None:
        return inner or outer
    return tuple(
        slice(o.start + i.start, o.start + i.stop) for i, o in zip(inner, outer, strict=True)
    )
