"""Retrain the shipped learned NLM network: python -m scripts.train_network DATA

It takes 25 minutes on one core. The settings are those that validated best in short runs: the
squared loss, which was 0.5 dB above the logarithmic one, and all three groups of inputs. Wider
layers and smaller batches gained nothing.
"""

from pathlib import Path

import cyclopts

from benchmarks.datasets import at_model_contrast, drawn_specimens, split
from napari_hush.aliases import Array
from napari_hush.denoisers.learned_nlm.network import SHIPPED_NETWORK
from napari_hush.training.keras_network import NetworkSettings, fit_network
from scripts.checkpoints import saving_to

SETTINGS = NetworkSettings(
    start="scratch",
    inputs="means",
    loss="squared",
    epochs=50,
    patience=50,
    batch_size=512,
    blocks_per_image=2000,
    learning_rate=7e-4,
    seed=0,
)


def planes(data: Path, *, validation: bool) -> list[Array]:
    photos, flowers, micrographs = (
        split(data, name, validation=validation) for name in ("photos", "flowers", "microscopy")
    )
    drawn = drawn_specimens(4 if validation else 30, seed=validation)
    return at_model_contrast(3 * photos + flowers + micrographs + drawn)


def main(data: Path, output: Path = SHIPPED_NETWORK) -> None:
    """Train on DATA/train, and save the best network after every epoch."""
    training, validation = (planes(data, validation=side) for side in (False, True))
    fit_network(training, validation, SETTINGS, saving_to(output))


if __name__ == "__main__":
    cyclopts.run(main)
