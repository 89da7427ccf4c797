import numpy as np
import pytest

from napari_hush import HushError
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.denoisers.deep.stack.refiner import DEVIATION, OWN, Refiner
from napari_hush.networks.architecture import Architecture
from napari_hush.networks.forward import forward
from napari_hush.networks.squares import folded
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.training.pool import Pool, as_batch
from scripts.refiner import sequences
from scripts.refiner.examples import (
    CORRECTION,
    EDGE,
    EVENT,
    Example,
    StackExamples,
    plane_example,
)
from scripts.refiner.shots import StackShot, shoot_stack
from tests.images import photo, rms
from tests.test_training import needs_tensorflow

SCENE = photo(192)


@pytest.fixture(scope="module")
def source():
    volume = sequences.drawn_volume((12, 80, 80), np.random.default_rng(0))
    return StackExamples(PlaneNetwork.load(), [SCENE], [SCENE], [volume])


@pytest.fixture(scope="module")
def batch(source):
    rng = np.random.default_rng(0)
    return as_batch([example for _ in range(16) for example in source.from_one_stack(rng)])


def test_a_seed_makes_examples_repeatable(source):
    first, again, other = (source.from_one_stack(np.random.default_rng(n))[0] for n in (1, 1, 2))
    np.testing.assert_array_equal(first.inputs, again.inputs)
    assert not np.array_equal(first.inputs, other.inputs)


def test_the_examples_are_what_the_shipped_refiner_learned(batch):
    refiner = Refiner.load()
    gains = []
    for inputs, targets in zip(*batch, strict=True):
        wanted = targets[..., CORRECTION]
        found = forward(refiner, inputs, (0, 0, EDGE, EDGE))
        gains.append(20 * np.log10(rms(wanted) / rms(wanted - found)))
    assert np.mean(gains) > 0.2


def test_a_target_leads_to_the_clean_plane_and_marks_its_event():
    rng = np.random.default_rng(0)
    clean = np.zeros((6, EDGE, EDGE), np.float32)
    clean[3:, 20:30, 40:50] = 4
    noise = rng.standard_normal(clean.shape, np.float32)
    shot = StackShot(clean + noise, clean, PoissonGaussian(1), 0)
    inputs, targets = plane_example(PlaneNetwork.load(), shot, 3, rng, mark_events=True)
    left = inputs[..., OWN : OWN + 4] - targets[..., CORRECTION]
    np.testing.assert_allclose(left, folded(noise[3]), atol=0.01)
    assert targets[10:15, 20:25, EVENT].all()
    assert targets[..., EVENT].sum() <= 7 * 7
    for index, marked in [(0, True), (4, True), (3, False)]:
        _, targets = plane_example(PlaneNetwork.load(), shot, index, rng, mark_events=marked)
        assert not targets[..., EVENT].any()


def test_shots_are_told_about_their_own_noise_and_pattern():
    rng, still = np.random.default_rng(0), np.stack([SCENE[:48, :48] / 255] * 4)
    levels, shares = [], []
    for noisy, clean, noise, shared in (shoot_stack(still, rng) for _ in range(100)):
        errors = (noisy - clean) / noise.deviation(clean)
        levels.append(rms(errors))
        shares.append((shared, np.mean(errors[1:] * errors[:-1]) / np.mean(errors**2)))
    np.testing.assert_allclose(np.quantile(levels, [0.1, 0.9]), 1, atol=0.1)
    assert np.corrcoef(np.transpose(shares))[0, 1] > 0.8


def test_a_pool_takes_in_a_new_stack_for_every_fourth_batch():
    made = []

    def from_one_stack(_rng):
        made.append(Example(np.full(1, len(made)), np.full(1, -len(made))))
        return made[-1:]

    pool, rng = Pool(from_one_stack, 4), np.random.default_rng(0)
    pool.batch(8, rng)
    at_first = len(made)
    inputs, targets = np.concatenate([pool.batch(8, rng) for _ in range(200)], axis=1)
    assert len(made) == at_first + 50
    assert inputs.max() >= at_first
    np.testing.assert_array_equal(inputs, -targets)


@needs_tensorflow
def test_the_loss_weighs_sums_events_and_dim_pixels_more():
    from scripts.refiner.objective import loss

    def cost(errors, event=0, deviation=1):
        inputs = np.zeros((1, 8, 8, Refiner.INPUTS), np.float32)
        targets = np.zeros((1, 8, 8, 5), np.float32)
        inputs[..., DEVIATION], targets[..., CORRECTION], targets[..., EVENT] = (
            deviation,
            errors,
            event,
        )
        return 10 ** (float(loss(lambda x: 0 * x[..., :4], inputs, targets)) / 10) - 0.015

    cancelling = np.array([1, -1, -1, 1])
    assert cost(0) == pytest.approx(0, abs=1e-6)
    assert [cost(cancelling), cost(1)] == pytest.approx([1, 1.5], rel=1e-4)
    assert [cost(cancelling, 1), cost(1, 1)] == pytest.approx([4, 16.5], rel=1e-4)
    dim = np.arange(8) < 4
    in_dim, in_bright = (
        cost(np.outer(part, cancelling), deviation=np.where(dim, 1, 3)) for part in (dim, ~dim)
    )
    assert in_dim == pytest.approx(3 * in_bright, rel=1e-4)


@needs_tensorflow
def test_a_refiner_learns_and_goes_on_from_its_checkpoint(batch, tmp_path):
    from napari_hush.training.keras_unet import Objective, UNetSettings, fit
    from scripts.refiner.objective import loss

    few = tuple(part[::10, :12, :12] for part in batch)
    objective = Objective(Refiner, loss, lambda _rng: few, [few])
    reports, small = [], Architecture(Refiner.INPUTS, (16,), 1)
    fit(objective, UNetSettings(1, 20, 0.02, 0), reports.append, small, 0).save(tmp_path / "a.hush")
    before, saved = reports[-1].validation_loss, Refiner.load(tmp_path / "a.hush")
    assert before < float(loss(lambda x: 0 * x[..., :4], *few)) - 0.05

    resumed = fit(objective, UNetSettings(2, 20, 0.02, 0), reports.append, saved, 1)
    assert resumed.training["epochs_done"] == 2
    assert reports[-1].validation_loss < before - 0.05
    with pytest.raises(HushError, match="2 epochs already"):
        fit(objective, UNetSettings(2, 20, 0.02, 0), reports.append, resumed, 2)
