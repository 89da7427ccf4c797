"""What the noise reader and the deep network learn from."""

from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.networks.architecture import Architecture
from napari_hush.networks.forward import forward
from napari_hush.noise.reader import NoiseReader, reader_inputs
from napari_hush.training import pool
from napari_hush.training.any_noise import AnyNoise
from napari_hush.training.examples import examples
from napari_hush.training.processing import Resampling
from tests.images import cells, noisy, photo

SOURCE = AnyNoise([photo(256)], [255 * cells()])


def test_frames_differ_from_their_truth_by_noise_of_their_own():
    rng, likeness = np.random.default_rng(0), []
    for _ in range(60):
        truth, first, second = SOURCE.frames(48, 2, rng)
        assert np.mean((first - truth) ** 2) == pytest.approx(1, rel=1e-3)
        likeness.append(np.mean((first - truth) * (second - truth)))
    assert np.median(likeness) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("kind", [Resampling.enlarging, Resampling.rotating, Resampling.deskewing])
def test_resampling_never_reaches_beyond_its_source(kind):
    rng = np.random.default_rng(1)
    for _ in range(20):
        resampling = kind(48, rng)
        planes = resampling(np.ones((1, resampling.source_edge, resampling.source_edge)), rng)
        np.testing.assert_allclose(planes, np.ones((1, 48, 48)), atol=1e-5)


def test_the_readers_inputs_are_free_of_gain_and_offset():
    image = gaussian_filter(noisy(photo(64)), 0.6) / 255
    (inputs, roughness), (other, scaled) = reader_inputs(image), reader_inputs(7 * image - 2)
    np.testing.assert_allclose(other, inputs, atol=2e-3)
    np.testing.assert_allclose(scaled, 7 * roughness, rtol=1e-3)


def test_the_reader_runs_as_in_keras():
    from napari_hush.training.keras_unet import build

    reader, (inputs, _) = NoiseReader.load(), reader_inputs(noisy(photo(64)) / 255)
    expected = build(reader.architecture, reader.kernels)(inputs[None])[0]
    np.testing.assert_allclose(forward(reader, inputs, (0, 0, 16, 16)), expected, atol=2e-3)


def losses_of(networks, loss, some):
    from napari_hush.training.keras_unet import build

    batch = pool.as_batch(some)
    return [float(loss(build(one.architecture, one.kernels), *batch)) for one in networks]


def test_a_new_reader_learns_and_the_shipped_one_is_better_still(monkeypatch):
    from napari_hush.training.keras_unet import UNetSettings, fit
    from scripts import reader_objective

    monkeypatch.setattr(pool, "_FIRST_DRAWS", 20)
    small, reports = Architecture(NoiseReader.INPUTS, (16,), 1, outputs=NoiseReader.OUTPUTS), []
    objective = reader_objective.objective(SOURCE, SOURCE, batches=3)
    trained = fit(objective, UNetSettings(2, 25, 0.02, 0), reports.append, small)
    first, second = (report for report in reports if report.best)
    assert second.validation_loss < first.validation_loss
    rng = np.random.default_rng(0)
    some = [reader_objective.example(SOURCE, rng) for _ in range(24)]
    shipped, new = losses_of([NoiseReader.load(), trained], reader_objective.loss, some)
    assert shipped < new


def test_the_shipped_network_has_a_lower_loss_than_one_that_learnt_from_plain_noise():
    from napari_hush.training.keras_deep import loss

    rng, released = np.random.default_rng(0), Path(__file__).parent / "stored/deep-2.hush"
    some = [examples(SOURCE, rng)[0] for _ in range(48)]
    shipped, other = losses_of([PlaneNetwork.load(), PlaneNetwork.load(released)], loss, some)
    assert shipped < other - 0.1
