"""Retrain the shipped deep network: python -m scripts.train_unet DATA"""

from pathlib import Path

import cyclopts

from benchmarks.datasets import any_noise
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.training.keras_deep import objective
from napari_hush.training.keras_unet import UNetSettings
from scripts.checkpoints import train_and_save


def main(
    data: Path,
    output: Path = PlaneNetwork.SHIPPED,
    *,
    start: Path | None = None,
    epochs: int = 300,
    learning_rate: float = 8e-4,
    seed: int = 0,
    resume: bool = False,
    bfloat16: bool = False,
) -> None:
    """Train on DATA/train, and save after every epoch of 1,000 steps.

    --start begins a new run from a model's weights, and --resume goes on with the output's run.
    --bfloat16 is faster on CPUs that have AVX512-BF16.
    """
    train_and_save(
        objective(*(any_noise(data, validation=one) for one in (False, True)), batches=48),
        output,
        UNetSettings(epochs, 1000, learning_rate, seed),
        start=PlaneNetwork.load(start) if start else PlaneNetwork.load().architecture,
        resumed=PlaneNetwork.load(output) if resume else None,
        bfloat16=bfloat16,
    )


if __name__ == "__main__":
    cyclopts.run(main)
