"""What the scripts that train the shipped networks share: precision, saving and resuming."""

from pathlib import Path

import tensorflow as tf

from napari_hush.networks.architecture import Architecture
from napari_hush.networks.unet import UNet
from napari_hush.training.keras_unet import Kind, Objective, UNetSettings, fit
from napari_hush.training.report import Listener, Report


def saving_to(output: Path) -> Listener:
    def checkpoint(report: Report) -> None:
        if report.best:
            print(report, flush=True)
            report.best.save(output)

    return checkpoint


def train_and_save(
    objective: Objective[Kind],
    output: Path,
    settings: UNetSettings,
    *,
    start: UNet | Architecture,
    resumed: UNet | None,
    bfloat16: bool = False,
) -> None:
    """Train from `start`, or go on where `resumed` stopped, and save after every epoch."""
    tf.config.optimizer.set_experimental_options({"auto_mixed_precision_onednn_bfloat16": bfloat16})
    epochs_done = resumed.training["epochs_done"] if resumed else 0
    fit(objective, settings, saving_to(output), resumed or start, epochs_done)
