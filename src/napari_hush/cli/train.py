"""The train command."""

import sys
from pathlib import Path
from typing import Any

from napari_hush import training
from napari_hush.cli.display import progress_bars
from napari_hush.cli.images import Output
from napari_hush.cli.options import with_options
from napari_hush.training.images import list_inputs
from napari_hush.training.output import ModelOutput
from napari_hush.training.report import Report
from napari_hush.training.trainers import TRAINERS


@with_options({n: (*t.parameters, *training.IMAGE_PARAMETERS) for n, t in TRAINERS.items()})
def train(
    images: list[Path],
    /,
    *,
    output: Output,
    method: str = "epll",
    axes: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Fit a model to clean images, for denoise --model. Ctrl-C cancels and writes nothing.

    Parameters
    ----------
    images
        Image files, or folders of them.
    output
        The .hush file to write.
    method
        epll, learned_nlm or deep.
    """
    trainer = training.find_trainer(method)
    target = ModelOutput.checked(output, overwrite=overwrite)
    with progress_bars() as bars:
        bar = bars.add_task(trainer.title, total=None)

        def show(report: Report) -> None:
            bars.update(bar, completed=report.done, total=report.total or None)
            if report.loss is not None:
                print(report, flush=True)

        model, remarks = training.fit(list_inputs(images, axes), trainer, options, show)
    path = target.save(model)
    if remarks:
        print(remarks, file=sys.stderr)
    print(f"Wrote {path}")
