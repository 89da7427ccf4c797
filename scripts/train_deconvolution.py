"""Retrain a network of deconvolution: python -m scripts.train_deconvolution DATA [--draft]

The shipped second network is the mean of two sets of weights: those of the last run, and those from
before its final 24,000 steps. With --bfloat16, 1,000 steps take 45 seconds on one core.
"""

from pathlib import Path

import cyclopts

from benchmarks.datasets import any_noise, clean_volumes
from napari_hush.deconvolution.network import SHORTCUT, Drafter
from napari_hush.networks.architecture import Architecture
from napari_hush.training.keras_unet import UNetSettings
from scripts.checkpoints import train_and_save
from scripts.deconvolution.objective import objective
from scripts.deconvolution.stacks import Stacks

ARCHITECTURE = Architecture(Drafter.INPUTS, (32, 64), bottom_blocks=2, shortcut=SHORTCUT)


def main(
    data: Path,
    output: Path | None = None,
    *,
    draft: bool = False,
    start: Path | None = None,
    epochs: int = 40,
    learning_rate: float = 1.5e-3,
    seed: int = 0,
    resume: bool = False,
    bfloat16: bool = False,
) -> None:
    """Train on DATA/train, and save after every epoch of 1,000 steps.

    --draft trains the first network. The second learns behind the shipped first, and begins with
    its weights. --start begins from another model's, and --resume goes on with the output's run.
    --bfloat16 is faster on CPUs that have AVX512-BF16.
    """
    sources = (
        Stacks(clean_volumes(data, validation=v), any_noise(data, validation=v).micrographs)
        for v in (False, True)
    )
    drafter = None if draft else Drafter.load()
    wanted = objective(next(sources), next(sources), drafter)
    output = output or wanted.kind.SHIPPED
    train_and_save(
        wanted,
        output,
        UNetSettings(epochs, 1000, learning_rate, seed),
        start=wanted.kind.load(start) if start else drafter or ARCHITECTURE,
        resumed=wanted.kind.load(output) if resume else None,
        bfloat16=bfloat16,
    )


if __name__ == "__main__":
    cyclopts.run(main)
