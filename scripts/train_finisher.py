"""Retrain the network behind deconvolution: python -m scripts.train_finisher DATA"""

from pathlib import Path

import cyclopts

from napari_hush.deconvolution.network import SHORTCUT, Finisher
from napari_hush.networks.architecture import Architecture
from napari_hush.training.keras_unet import UNetSettings
from scripts.checkpoints import train_and_save
from scripts.datasets import any_noise, clean_volumes
from scripts.finisher.objective import objective
from scripts.finisher.stacks import Stacks

ARCHITECTURE = Architecture(Finisher.INPUTS, (32, 64), bottom_blocks=2, shortcut=SHORTCUT)


def main(
    data: Path,
    output: Path = Finisher.SHIPPED,
    *,
    start: Path | None = None,
    epochs: int = 40,
    learning_rate: float = 1.5e-3,
    seed: int = 0,
    resume: bool = False,
    bfloat16: bool = False,
) -> None:
    """Train on DATA/train, and save after every epoch of 1,000 steps.

    --start begins a new run from a model's weights, and --resume goes on with the output's run.
    --bfloat16 is faster on CPUs that have AVX512-BF16.
    """
    sources = (
        Stacks(clean_volumes(data, validation=v), any_noise(data, validation=v).micrographs)
        for v in (False, True)
    )
    train_and_save(
        objective(*sources, batches=12),
        output,
        UNetSettings(epochs, 1000, learning_rate, seed),
        start=Finisher.load(start) if start else ARCHITECTURE,
        resumed=Finisher.load(output) if resume else None,
        bfloat16=bfloat16,
    )


if __name__ == "__main__":
    cyclopts.run(main)
