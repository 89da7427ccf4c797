"""The commands that work on image files."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import cyclopts
import numpy as np

from napari_hush import batch, deconvolution
from napari_hush.batch import operations
from napari_hush.batch.inputs import expand
from napari_hush.cli.cluster import running_on
from napari_hush.cli.display import progress_bars
from napari_hush.cli.options import with_options
from napari_hush.deconvolution import DECONVOLVE
from napari_hush.denoisers import methods
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.io import samples, values
from napari_hush.io.reading import read_image
from napari_hush.noise import synthesis
from napari_hush.quality import metrics
from napari_hush.recipes.choice import choose_recipe
from napari_hush.restoration import MASK, PSF, RESTORE, check_settings
from napari_hush.tiling.grid import CHUNKS

#: Text, since a Path would drop the slash that marks a folder.
OutputOption = Annotated[str, cyclopts.Parameter(name=["--output", "-o"])]
ResultType = Literal["same", "float32"] | None
Format = Annotated[
    Literal["tif", "zarr", "h5", "png", "mrc"] | None, cyclopts.Parameter(name="--format")
]
Method = Annotated[
    str | None,
    cyclopts.Parameter(
        help=f"One of {', '.join(methods())}. The default is deep, or the recipe's."
    ),
]


@with_options({name: (*method.parameters, CHUNKS) for name, method in methods().items()})
def denoise(
    inputs: list[Path],
    /,
    *,
    output: OutputOption,
    method: Method = None,
    recipe: Path | None = None,
    stack: str | None = None,
    scene: str | None = None,
    axes: str | None = None,
    dtype: ResultType = None,
    color: bool | None = None,
    volume: bool | None = None,
    along: str | None = None,
    remove_doubtful: bool | None = None,
    uncertainty: bool = False,
    report: Path | None = None,
    kind: Format = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    **options: Any,
) -> None:
    """Denoise files, folders or Zarr stores. After an interruption, the same command goes on.

    Parameters
    ----------
    inputs
        Image files, Zarr stores, folders of them, or patterns such as 'plate/**/*.tif'.
    output
        A .tif, .zarr, .h5, .png, .mrc or .mrcs name, or a folder that gets a result for each image,
        in subfolders that mirror those of the inputs.
    recipe
        A recipe file, or an earlier result, whose settings are used. Other options override it.
    stack
        Z or T. The files of each folder are then the planes of one stack, in the order of the
        numbers in their names. With T, each file may hold many frames of one recording.
    scene
        Of each file's scenes or HDF5 datasets, only the one of this name, or this number from 0.
    axes
        A letter of TCZYXS for each axis, in place of the file's own.
    dtype
        'same' rounds the result to the input's type. The default is float32, except that float64
        and 8-bit RGB stay as they are.
    color
        Treat RGB as a photograph, not as three channels.
    volume
        Whether to use neighbouring planes. deep decides from the data, unless --volume insists or
        --no-volume keeps it plane by plane. nlm, gaussian, median and bilateral use them only with
        --volume.
    along
        The axes along which to use neighbours: T, Z, or with deep TZ.
    remove_doubtful
        Also remove the grain, stripes, ripple and lone pixels that cannot be told from the
        specimen. By default they stay.
    uncertainty
        Also write each pixel's standard error, as clean_error.tif beside clean.tif. Only for deep.
    report
        An .html page to write, with each file's noise, verdict, faint limit and pictures. A .csv
        file is written beside it.
    kind
        The format of results in a folder. The default is zarr for a Zarr store, h5 for an HDF5
        file, and otherwise tif. A microscope's own file gives an OME-TIFF.
    overwrite
        Replace results that were made from other inputs or settings. An input is never replaced.
    scheduler
        The address of a dask.distributed scheduler, or 'processes' for a cluster on this machine.
    workers
        How many cores to use, by default all, or how many of the scheduler's workers to wait for.
    """
    chunks = options.pop("chunks", None)
    options |= {"axes": axes, "dtype": dtype, "color": color, "volume": along or volume}
    options["remove_doubtful"] = remove_doubtful
    chosen = choose_recipe(method, recipe, options)
    operation = operations.following(chosen, chunks, _recipe_files(recipe), uncertainty=uncertainty)
    with running_on(scheduler, workers):
        _run(inputs, output, operation, stack, scene, kind, overwrite, report)


@with_options({"restore": [p for p in (*RESTORE.parameters, CHUNKS) if p not in (PSF, MASK)]})
def restore(
    inputs: list[Path],
    /,
    *,
    output: OutputOption,
    psf: Path | None = None,
    mask: Path | None = None,
    recipe: Path | None = None,
    stack: str | None = None,
    scene: str | None = None,
    axes: str | None = None,
    dtype: ResultType = None,
    kind: Format = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    **options: Any,
) -> None:
    """Undo a blur, fill in missing pixels, or both. The other options are as for denoise.

    Parameters
    ----------
    psf
        An image of the blur, in place of --width.
    mask
        An image that is zero where pixels are to be filled in. It has the shape of one plane or of
        the whole input. A recipe does not store the mask.
    """
    chunks = options.pop("chunks", None)
    files = {"psf": psf, "mask": mask}
    images = {name: read_image(path) for name, path in files.items() if path}
    if not axes:
        # Those of an XZ scan are turned as the scan is.
        images = {name: image.as_worked_on() for name, image in images.items()}
    options |= {name: image.masked.data for name, image in images.items()}
    options |= {"axes": axes, "dtype": dtype}
    chosen = choose_recipe(RESTORE.name, recipe, options)
    check_settings(chosen.settings)
    paths = [*filter(None, files.values()), *(p for one in images.values() for p in one.paths)]
    operation = operations.following(chosen, chunks, [*paths, *_recipe_files(recipe)])
    with running_on(scheduler, workers):
        _run(inputs, output, operation, stack, scene, kind, overwrite)


@with_options({"deconvolve": [p for p in (*DECONVOLVE.parameters, CHUNKS) if p.name != "psf"]})
def deconvolve(
    inputs: list[Path],
    /,
    *,
    output: OutputOption,
    psf: list[Path] | None = None,
    recipe: Path | None = None,
    stack: str | None = None,
    scene: str | None = None,
    axes: str | None = None,
    dtype: ResultType = None,
    remove_doubtful: bool | None = None,
    report: Path | None = None,
    kind: Format = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    **options: Any,
) -> None:
    """Undo the microscope's blur, with the optics that each file states or that you give.

    The other options are as for denoise.

    Parameters
    ----------
    psf
        An image of a PSF or of beads, in place of the optics. Repeat it for each channel, as you
        can --wavelength.
    """
    chunks, images = options.pop("chunks", None), [read_image(path) for path in psf or ()]
    options |= {"psf": images or None, "axes": axes, "dtype": dtype}
    chosen = choose_recipe(DECONVOLVE.name, recipe, options | {"remove_doubtful": remove_doubtful})
    deconvolution.check_settings(chosen.settings)
    paths = [*(psf or ()), *(path for one in images for path in one.paths), *_recipe_files(recipe)]
    with running_on(scheduler, workers):
        operation = operations.following(chosen, chunks, paths)
        _run(inputs, output, operation, stack, scene, kind, overwrite, report)


@with_options({"add-noise": synthesis.PARAMETERS})
def add_noise(
    inputs: list[Path],
    /,
    *,
    output: OutputOption,
    stack: str | None = None,
    scene: str | None = None,
    axes: str | None = None,
    dtype: ResultType = None,
    kind: Format = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Add seeded noise. Inputs, the output and their options are as for denoise."""
    _run(
        inputs, output, operations.adding_noise(options, axes, dtype), stack, scene, kind, overwrite
    )


@with_options({"psnr": [metrics.DATA_RANGE]})
def psnr(reference: Path, images: list[Path], /, **options: Any) -> None:
    """Print each image's PSNR against a reference, with the peak that was used."""
    truth = read_image(reference)
    failures = []
    for path in (path for given in images for path in expand(given)):
        try:
            found = metrics.compared(*_aligned(truth, read_image(path)), **options)
            print(f"{path}: {found.psnr:.2f} dB (peak {found.peak:g})")
        except HushError as error:
            failures.append(str(error) if str(path) in str(error) else f"{path}: {error}")
    if failures:
        raise HushError("\n".join(failures))


def _recipe_files(recipe: Path | None) -> list[Path]:
    return [recipe.expanduser()] if recipe else []


def _aligned(truth: Image, image: Image) -> tuple[Image, Image]:
    """Formats order their axes differently, and some drop those of length one."""
    truth, image = values.measured(truth), values.measured(image)
    if truth.axes != image.axes:
        truth, image = samples.as_stored(truth), samples.as_stored(image)
    first, second = (
        [
            name
            for name, length in zip(one.axes.replace("S", "C"), one.data.shape, strict=True)
            if length > 1
        ]
        for one in (truth, image)
    )
    if truth.axes != image.axes and sorted(first) == sorted(second):
        truth, image = (one.samples_as_channels("TCZYX") for one in (truth, image))
    return _squeezed(truth, "reference"), _squeezed(image, "image")


def _squeezed(image: Image, role: str) -> Image:
    return Image.of(np.atleast_2d(image.data.squeeze()), role=role).declaring(image.no_data)


def _run(
    inputs: list[Path],
    output: str,
    operation: batch.Operation,
    stack: str | None,
    scene: str | None,
    kind: str | None,
    overwrite: bool,
    report: Path | None = None,
) -> None:
    for remark in operation.remarks:
        print(remark, file=sys.stderr)
    summary, start = batch.Summary(), time.perf_counter()
    with progress_bars() as bars:
        files, tiles = bars.add_task("All files", visible=False), bars.add_task("", total=None)

        def show(done: int, total: int) -> None:
            share = done / total if total else 0
            if (name := Path(summary.current).name) != bars.tasks[tiles].description:
                bars.reset(tiles, description=name)
            bars.update(
                files,
                completed=summary.done + share,
                total=summary.total,
                visible=summary.total > 1,
            )
            if total:
                bars.update(tiles, completed=done, total=total)

        try:
            batch.run(
                inputs,
                output,
                operation,
                summary,
                show,
                stack=stack,
                scene=scene,
                kind=kind,
                overwrite=overwrite,
                report=report,
                on_written=lambda path: print(f"Wrote {path}", flush=True),
            )
        except KeyboardInterrupt:
            print(f"Interrupted. The same command goes on from here. {summary}", file=sys.stderr)
            raise
    outcome = f"Finished in {time.perf_counter() - start:.1f} s: {summary}"
    if summary.bugs:
        print(outcome, file=sys.stderr)
        raise summary.bugs[0]
    if summary.failures:
        raise HushError(outcome)
    print(outcome)
