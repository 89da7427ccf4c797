"""The train command."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from napari_hush import training
from napari_hush.cli.display import progress_bars
from napari_hush.cli.images import OutputOption
from napari_hush.cli.options import with_options
from napari_hush.training.output import ModelOutput
from napari_hush.training.report import Report
from napari_hush.training.trainers import TRAINERS


@with_options({n: (*t.parameters, *training.IMAGE_PARAMETERS) for n, t in TRAINERS.items()})
def train(
    images: list[Path],
    /,
    *,
    output: OutputOption,
    method: str | None = None,
    repeats: bool = False,
    targets: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    axes: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Fit a model to your images, for denoise --model. Ctrl-C cancels and writes nothing.

    Unfit images are left out. Progress is in dB against the built-in model on held-out images. If
    the training cannot beat it, the file holds the built-in weights.

    Parameters
    ----------
    images
        Image files, or folders of them. They are clean, unless you give --repeats or --targets.
    output
        The .hush file to write.
    method
        epll, learned_nlm or deep. The default is deep with --repeats or --targets, or else epll.
    repeats
        Each image is a noisy stack that shows one scene several times.
    targets
        Files or folders with a brighter exposure of each image, by the same name or in order.
    """
    target = ModelOutput.checked(output, overwrite=overwrite)
    data = training.Data.of(images, axes, repeats=repeats, targets=targets)
    trainer = training.find_trainer(method, data)
    with progress_bars() as bars:
        bar = bars.add_task(trainer.title, total=None)

        def show(report: Report) -> None:
            bars.update(bar, completed=report.done, total=report.total or None)
            if report.gain_db is not None:
                print(trainer.step.capitalize(), report, flush=True)

        outcome = training.fit(data, trainer, options, show)
    path = target.save(outcome.model)
    for remark in outcome.remarks:
        print(remark, file=sys.stderr)
    print(outcome.held_out, outcome.verdict, f"Wrote {path}", sep="\n")
    if not outcome.kept_built_in:
        print(f"Use it with: hush denoise IMAGES -o RESULTS --model {shlex.quote(str(path))}")
