"""Retrain the shipped noise reader: python -m scripts.train_reader DATA

The shipped reader learnt from batches of twelve 160 × 160 crops, in twelve runs that each began
from the last. Its weights are the mean of the last two runs', which harms fewer specimens than
either. With --bfloat16, 1,000 steps take 45 seconds on one core.
"""

from dataclasses import replace
from pathlib import Path

import cyclopts

from benchmarks.datasets import any_noise
from napari_hush.networks.architecture import Architecture
from napari_hush.noise.reader import NoiseReader
from napari_hush.training.keras_unet import UNetSettings
from scripts.checkpoints import train_and_save
from scripts.reader_objective import objective

ARCHITECTURE = Architecture(
    NoiseReader.INPUTS, (32, 64), bottom_blocks=2, outputs=NoiseReader.OUTPUTS
)
#: More textures and more processing than the denoiser sees, since those are hard to tell apart.
_HARDER = {"shares": (0.1, 0.25, 0.08, 0.38, 0.08, 0.11), "processed": 1.7}


def main(
    data: Path,
    output: Path = NoiseReader.SHIPPED,
    *,
    start: Path | None = None,
    epochs: int = 80,
    learning_rate: float = 1.1e-3,
    seed: int = 0,
    resume: bool = False,
    bfloat16: bool = False,
) -> None:
    """Train on DATA/train, and save after every epoch of 1,000 steps.

    --start begins a new run from a model's weights, and --resume goes on with the output's run.
    --bfloat16 is faster on CPUs that have AVX512-BF16.
    """
    sources = (replace(any_noise(data, validation=v), **_HARDER) for v in (False, True))
    train_and_save(
        objective(*sources, batches=48),
        output,
        UNetSettings(epochs, 1000, learning_rate, seed),
        start=NoiseReader.load(start) if start else ARCHITECTURE,
        resumed=NoiseReader.load(output) if resume else None,
        bfloat16=bfloat16,
    )


if __name__ == "__main__":
    cyclopts.run(main)
