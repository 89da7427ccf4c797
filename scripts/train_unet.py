"""Retrain the shipped deep network: python -m scripts.train_unet DATA"""

from pathlib import Path

import cyclopts
import tensorflow as tf

from napari_hush.denoisers.deep.unet import SHIPPED_UNET, UNet
from napari_hush.training.examples import Examples
from napari_hush.training.keras_unet import UNetSettings, fit_unet
from napari_hush.training.report import Report
from scripts.datasets import at_model_contrast, split


def examples(data: Path, *, validation: bool) -> Examples:
    photos, flowers, micrographs = (
        at_model_contrast(split(data, name, validation=validation))
        for name in ("photos", "flowers", "microscopy")
    )
    return Examples(5 * photos + flowers, micrographs)


def main(
    data: Path,
    output: Path = SHIPPED_UNET,
    *,
    epochs: int = 190,
    learning_rate: float = 1.5e-3,
    resume: bool = False,
    bfloat16: bool = False,
) -> None:
    """Train on DATA/train, and save after every epoch.

    --resume goes on from the output. --bfloat16 is faster on CPUs that have AVX512-BF16.
    """
    tf.config.optimizer.set_experimental_options({"auto_mixed_precision_onednn_bfloat16": bfloat16})

    def checkpoint(report: Report) -> None:
        if report.best:
            print(report, flush=True)
            report.best.save(output)

    start = UNet.load(output) if resume else None
    training, validation = (examples(data, validation=side) for side in (False, True))
    settings = UNetSettings(epochs, 400, learning_rate, seed=0)
    first_epoch = start.training["epochs_done"] if start else 0
    fit_unet(
        training, validation, settings, checkpoint, start or UNet.load().architecture, first_epoch
    )


if __name__ == "__main__":
    cyclopts.run(main)
