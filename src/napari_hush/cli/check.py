"""The check command."""

import sys
from pathlib import Path

from napari_hush.aliases import no_progress
from napari_hush.cli.display import progress_bars
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.io import error_files
from napari_hush.io.note import MISFIT
from napari_hush.io.reading import read_image, read_note, read_source_of
from napari_hush.io.spreadsheet import write_csv
from napari_hush.quality.regions.traces import require_replaceable, table
from napari_hush.quality.verdict import DETAIL_REMOVED, LOOKS_RIGHT, NOISE_REMAINS
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.steps import derived_of, steps_of
from napari_hush.recipes.text import methods_sentence
from napari_hush.report.checking import (
    assess_composite,
    assess_stored,
    composite_methods,
    is_composite,
)
from napari_hush.report.entries import Entry, legible, rows_of
from napari_hush.report.files import ReportFiles
from napari_hush.run.assessment import ChannelAssessment

#: 1 and 2 stand for input and for a command that cannot be used.
EXIT_CODES = {LOOKS_RIGHT: 0, NOISE_REMAINS: 3, DETAIL_REMOVED: 4}


def check(
    noisy: Path,
    result: Path,
    /,
    *,
    axes: str | None = None,
    result_axes: str | None = None,
    labels: Path | None = None,
    traces: Path | None = None,
    report: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Judge any program's result against the noisy image that it came from.

    The exit code is 0 if it looks right, 3 if noise remains, and 4 if detail was removed, in the
    worst channel. It is 1 or 2 if the files or the command cannot be used.

    Parameters
    ----------
    noisy
        The image before denoising.
    result
        The denoised image, in any format and order of axes.
    axes
        A letter of TCZYXS for each axis of the noisy image, in place of the file's own.
    result_axes
        The same for the result, if neither names nor lengths tell how its axes match.
    labels
        An image of numbered regions, whose raw and denoised traces or light are compared. Without
        it, the check finds the regions of a time-lapse itself.
    traces
        A .csv file to write, with each region's raw and denoised mean in each frame.
    report
        An .html page to write, with pictures. A .csv file is written beside it.
    overwrite
        Replace earlier traces, or a report of other results. No other file is replaced.
    """
    noisy, result = noisy.expanduser(), result.expanduser()
    files = ReportFiles(report, result, overwrite=overwrite) if report else None
    if traces := traces and traces.expanduser():
        require_replaceable(traces, overwrite=overwrite)
        if files and files.table.resolve() == traces.resolve():
            raise HushError(f"{traces} is the name of the report's own table. Choose another.")
    regions = read_image(labels.expanduser()).data if labels else None
    before, after = read_source_of(result, noisy), read_image(result)
    for path in (noisy, result):
        error_files.refuse_errors(path)
    before = before.as_worked_on(axes or _axes_as_denoised(before, after))
    recipe, misfit = _recipe(after), read_note(result).get(MISFIT, "")
    with progress_bars() as bars:
        bars.add_task("Checking", total=None)
        if is_composite(after := after.checked(result_axes)):
            found = assess_composite(before, after, no_progress, regions)
        else:
            found = assess_stored(before, after, recipe, no_progress, regions)
    for channel in found:
        print(legible(_lines(channel)))
    for remark in filter(None, [misfit, *(recipe.remarks() if recipe else ())]):
        print(legible(remark))
    if not (after.recipe or is_composite(after)):
        print("No faint limit was measured, since the result holds no recipe of Hush's to rerun.")
    if traces:
        traced = [region for channel in found for region in channel.regions]
        write_csv(traces, table(traced))
        print(f"Wrote {traces}" if traced else f"Wrote {traces}, but no region was found.")
    if files:
        files.write([Entry(noisy.name, result.name, rows_of(found), misfit, _methods(after))])
        print(f"Wrote {files.page} and {files.table}")
    if code := max(EXIT_CODES[channel.verdict] for channel in found):
        sys.exit(code)


def _axes_as_denoised(noisy: Image, result: Image) -> str | None:
    """The user may have named them then, and the result remembers."""
    if not result.recipe:
        return None
    derived = derived_of(steps_of(result.recipe)[-1])
    return derived.axes if derived.shape == list(noisy.shape) else None


def _recipe(result: Image) -> Recipe | None:
    """The verdict needs none, so a recipe that cannot be rerun costs only the faint limit."""
    try:
        return Recipe.from_dict(result.recipe) if result.recipe else None
    except HushError as error:
        print(f"No faint limit can be measured: {error}", file=sys.stderr)
        return None


def _methods(result: Image) -> str:
    if is_composite(result):
        return composite_methods(result)
    return methods_sentence(steps_of(result.recipe)) if result.recipe else ""


def _lines(found: ChannelAssessment) -> str:
    lines = [found.sentence, found.faint_sentence, f"Noise: {found.noise}."]
    if found.saturated:
        lines.append(f"Saturated: {100 * found.saturated:.3g}% of the pixels.")
    head = f"Channel {found.channel}: " if found.channel else ""
    return head + "\n  ".join(filter(None, lines))
