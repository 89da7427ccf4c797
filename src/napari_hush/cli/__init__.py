"""The hush command. A subcommand's code is only loaded when it is named."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

import cyclopts

from napari_hush.cli.head_start import helpers_wanted
from napari_hush.errors import HushError
from napari_hush.processes import OBJECTS_BETWEEN_COLLECTIONS, started_ahead

#: What a shell reports for a program that Ctrl-C stopped.
_INTERRUPTED = 130
_COMMANDS = {
    "denoise": ("images:denoise", "Denoise files, folders or Zarr stores, of any size."),
    "deconvolve": ("images:deconvolve", "Undo the microscope's blur, in 3D or in planes."),
    "restore": ("images:restore", "Undo a blur, or fill in missing pixels."),
    "check": (
        "check:check",
        "Judge a result without a reference. The exit code tells the verdict.",
    ),
    "add-noise": ("images:add_noise", "Add seeded noise, to test a method."),
    "psnr": ("images:psnr", "Score images against a clean reference."),
    "train": ("train:train", "Fit a model to your own images."),
    "demo": ("demo:demo", "Open napari on a noisy sample."),
}

app = cyclopts.App(
    name="hush",
    help="Denoising that you can measure on. Start with: hush denoise cells.tif -o clean.tif",
    default_parameter=cyclopts.Parameter(negative_iterable=()),
    result_action="return_value",
)
for _name, (_place, _summary) in _COMMANDS.items():
    app.command(f"{__name__}.{_place}", name=_name, help=_summary)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name may hold bytes that are no text, and a pipe's encoding may lack σ.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python's garbage collector is slow over the libraries' many objects, which all stay.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        with started_ahead(helpers_wanted(sys.argv[1:] if arguments is None else arguments)):
            app(arguments)
    except (HushError, OSError) as error:
        sys.exit(f"hush: {error}")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
