"""Retrain the shipped network for stacks: python -m scripts.train_refiner DATA

It learns from the output of the shipped deep network. So train it again after changing that
network, the averaging of neighbours or the inputs. With --bfloat16 that takes 45 minutes on one
core, and 2.3 GB of memory for the latest examples. The shipped file's held-out loss is -12.70.
"""

from pathlib import Path

import cyclopts

from benchmarks.datasets import at_model_contrast, clean_volumes, split
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.denoisers.deep.stack.refiner import Refiner
from napari_hush.networks.architecture import Architecture
from napari_hush.training.keras_unet import UNetSettings
from scripts.checkpoints import train_and_save
from scripts.refiner.examples import StackExamples
from scripts.refiner.objective import objective

ARCHITECTURE = Architecture(Refiner.INPUTS, widths=(32, 48), bottom_blocks=2)


def examples(data: Path, *, validation: bool) -> StackExamples:
    photos, micrographs = (
        at_model_contrast(split(data, name, validation=validation))
        for name in ("photos", "microscopy")
    )
    volumes = clean_volumes(data, validation=validation)
    return StackExamples(PlaneNetwork.load(), photos, micrographs, volumes)


def main(
    data: Path,
    output: Path = Refiner.SHIPPED,
    *,
    start: Path | None = None,
    epochs: int = 60,
    steps_per_epoch: int = 1000,
    learning_rate: float = 1.5e-3,
    resume: bool = False,
    bfloat16: bool = False,
) -> None:
    """Train on DATA/train, behind the shipped first network, and save after every epoch.

    --start begins a new run from a model's weights, and --resume goes on with the output's run.
    --bfloat16 is faster on CPUs that have AVX512-BF16.
    """
    train_and_save(
        objective(*(examples(data, validation=one) for one in (False, True))),
        output,
        UNetSettings(epochs, steps_per_epoch, learning_rate, seed=1),
        start=Refiner.load(start) if start else ARCHITECTURE,
        resumed=Refiner.load(output) if resume else None,
        bfloat16=bfloat16,
    )


if __name__ == "__main__":
    cyclopts.run(main)
