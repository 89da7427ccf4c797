"""Refit the shipped EPLL prior: python -m scripts.fit_prior DATA"""

from pathlib import Path

import cyclopts

from benchmarks.datasets import at_model_contrast, drawn_specimens, split
from napari_hush.denoisers.epll.prior import SHIPPED_PRIOR
from napari_hush.training.mixture import fit_mixture


def main(data: Path, output: Path = SHIPPED_PRIOR) -> None:
    """Fit the prior to the training side of DATA/train."""
    photos, flowers, micrographs = (
        at_model_contrast(split(data, name, validation=False))
        for name in ("photos", "flowers", "microscopy")
    )
    # The photographs are few, but they are the cleanest and have the finest detail.
    planes = 12 * photos + flowers + micrographs + at_model_contrast(drawn_specimens(40, seed=0))
    prior = fit_mixture(
        planes,
        components=128,
        patches=800_000,
        steps=20,
        order="serpentine",
        seed=0,
        listener=lambda report: print(report, flush=True),
    )
    prior.save(output)


if __name__ == "__main__":
    cyclopts.run(main)
