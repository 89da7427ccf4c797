"""The commands that work on image files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import cyclopts
from rich.console import Console
from rich.progress import Progress as ProgressDisplay

from napari_hush import api, metrics
from napari_hush.aliases import Progress
from napari_hush.arrays import as_image
from napari_hush.cli.options import with_options
from napari_hush.denoisers import DEFAULT_METHOD, methods
from napari_hush.io import tiff
from napari_hush.io.files import read_image, write_like
from napari_hush.noise import synthesis
from napari_hush.source import Source
from napari_hush.tiling import CHUNKS

Output = Annotated[Path, cyclopts.Parameter(name=["--output", "-o"])]
ResultType = Literal["same", "float32"] | None


@with_options({name: (*method.parameters, CHUNKS) for name, method in methods().items()})
def denoise(
    inputs: list[Path],
    /,
    *,
    output: Output,
    method: str = DEFAULT_METHOD,
    axes: str | None = None,
    dtype: ResultType = None,
    color: bool = False,
    volume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Denoise TIFF, PNG or JPEG files.

    Parameters
    ----------
    output
        A TIFF file, or a folder that gets one for each input.
    axes
        A letter of TCZYXS for each axis, in place of the file's own.
    color
        Treat RGB as a photograph, not as three channels.
    volume
        Use neighbouring planes along Z too.
    """
    options |= {"dtype": dtype, "color": color, "volume": volume}
    _convert(api.denoise, inputs, output, axes, overwrite, {"method": method, **options})


@with_options({"add-noise": synthesis.PARAMETERS})
def add_noise(
    inputs: list[Path],
    /,
    *,
    output: Output,
    axes: str | None = None,
    dtype: ResultType = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Add seeded noise to files. The output is a TIFF file, or a folder for several inputs."""
    synthesis.require_some_noise(options)
    _convert(api.add_noise, inputs, output, axes, overwrite, {"dtype": dtype, **options})


@with_options({"psnr": [metrics.DATA_RANGE]})
def psnr(reference: Path, images: list[Path], /, **options: Any) -> None:
    """Print each image's PSNR against a reference, with the peak that was used."""
    truth = as_image(read_image(reference).data, "reference")
    for path in images:
        found = metrics.difference(truth, as_image(read_image(path).data), **options)
        print(f"{path}: {found.psnr:.2f} dB (peak {found.peak:g})")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    with ProgressDisplay(
        console=console, transient=True, disable=not console.is_terminal
    ) as display:
        task = display.add_task(title, total=None)
        yield lambda done, total: display.update(task, completed=done, total=total)


def _convert(
    function: Callable[..., Any],
    inputs: list[Path],
    output: Path,
    axes: str | None,
    overwrite: bool,
    options: dict[str, Any],
) -> None:
    for number, (path, target) in enumerate(_pair(inputs, output, overwrite), 1):
        file = read_image(path)
        source = Source.from_file(file, axes)
        with progress_bar(f"File {number} of {len(inputs)}") as progress:
            result = function(source, progress=progress, **options)
        write_like(file, result, source.stack.input_axes, target)
        print(f"Wrote {target}")


def _pair(inputs: list[Path], output: Path, overwrite: bool) -> list[tuple[Path, Path]]:
    """Each input with its target, all checked before any work starts."""
    for path in inputs:
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name its files; a Zarr store needs Python.")
        if not path.exists():
            raise ValueError(f"There is no file {path}.")
    if output.is_dir() or not output.suffix:
        targets = [output / f"{path.stem}.tif" for path in inputs]
    elif output.suffix.lower() in tiff.SUFFIXES:
        targets = [output] * len(inputs)
    else:
        raise ValueError(f"Results are TIFFs, but the output is {output.name}. End it in .tif.")
    for target in targets:
        if sum(str(other).casefold() == str(target).casefold() for other in targets) > 1:
            raise ValueError(
                f"Several inputs would be written to {target}. Give a folder as the output, "
                "and the inputs different names."
            )
        if target.exists() and any(map(target.samefile, inputs)):
            raise ValueError(
                f"{target} is an input, which is never replaced. Choose another output."
            )
        if target.exists() and not overwrite:
            raise ValueError(f"{target} exists. Choose another name, or pass --overwrite.")
    return list(zip(inputs, targets, strict=True))
