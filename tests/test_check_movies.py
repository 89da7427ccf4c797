"""The check condemns a time-lapse whose responses, motion or dark frames are not true."""

import re

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, gaussian_filter1d, uniform_filter1d

import napari_hush as hush
from napari_hush.quality.regions import events, traces
from napari_hush.quality.regions.means import Means
from tests.movies import CELLS, COURSE, FIRING, NOISY, ONE_SHRUNK, SILENT, TRUTH, movie, named

with_and_without_labels = pytest.mark.parametrize("labels", [CELLS, None], ids=["given", "found"])


def check(result, labels=None, noisy=NOISY):
    return hush.check(noisy, result, labels=labels, axes="TYX")


def cells_named(found, finding):
    """Found regions have numbers of their own."""
    labels = CELLS if found.labels is None else found.labels
    return {int(np.median(CELLS[labels == one])) for one in named(found.regions, finding)}


def percent(sentence):
    return int(re.search(r"(\d+)%", sentence)[1])


@with_and_without_labels
@pytest.mark.parametrize("result", [TRUTH, movie(0.9, 0.045)], ids=["truth", "nearly"])
def test_a_true_result_passes(result, labels):
    found = check(result, labels)
    # The referee takes the hard edges of these discs for grain.
    assert found.verdict != "detail was removed"
    assert [region.finding for region in found.regions] == [""] * 16


def test_plane_by_plane_passes():
    result = hush.denoise(NOISY, axes="TYX", volume=False)
    assert [check(result, labels).verdict for labels in (CELLS, None)] == ["looks right"] * 2


@with_and_without_labels
def test_responses_that_lost_a_fifth(labels):
    found = check(movie(0.79), labels)
    assert found.verdict == "detail was removed"
    assert percent(found.sentence) == pytest.approx(79, abs=4)
    assert set() < cells_named(found, "shrank") <= FIRING


@with_and_without_labels
def test_a_leak_of_a_tenth(labels):
    found = check(movie(leak=0.11), labels)
    assert "appears where the noisy movie is silent" in found.sentence
    assert percent(found.sentence) == pytest.approx(11, abs=3)
    assert set() < cells_named(found, "appeared") <= SILENT


@with_and_without_labels
def test_one_region_is_named_and_comes_first(labels, monkeypatch):
    monkeypatch.setattr(traces, "_BATCH", 500)
    found = check(ONE_SHRUNK, labels)
    assert cells_named(found, "shrank") == {5}
    assert f"(region {found.regions[0].name})" in found.sentence


def test_a_response_that_was_made_up():
    found = check(TRUTH + (CELLS == 2) * np.roll(COURSE, 10, 0) / 2, CELLS)
    assert named(found.regions, "appeared") == {2}


def test_flashes_on_even_ground_that_were_smeared():
    onsets = np.arange(24)[:, None, None] == 8 + CELLS % 12
    truth = 20 + 12.0 * (onsets & (CELLS > 0))
    noisy = np.random.default_rng(0).poisson(truth)
    assert check(truth, noisy=noisy).verdict == "looks right"
    assert "responses' height" in check(uniform_filter1d(truth, 3, 0), noisy=noisy).sentence


@pytest.mark.parametrize("height", [0, 2.5, 5])
def test_events_that_noise_lifts_over_the_threshold_do_not_condemn_the_truth(height):
    # Among so many, a selection bias of a few percent would be proven.
    rng = np.random.default_rng(0)
    since = np.arange(100) - rng.integers(20, 80, (1500, 1))
    truth = height * (since >= 0) * np.exp(-since.clip(0) / 4)
    raw, ones = rng.normal(truth), np.ones(truth.shape)

    def faults(result):
        return events.faults(Means(np.arange(1500), ones, raw, result, raw, ones), ones[:, 0] < 0)

    assert not faults(0.92 * truth)
    assert faults(0.7 * truth) or height < 5


def test_diffusion_that_was_slowed():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:80, :80]
    paths = np.mgrid[13:70:18, 13:70:18].reshape(2, -1).T + rng.normal(0, 0.15, (40, 16, 2)).cumsum(
        0
    )
    spots = [sum(np.exp(-((y - a) ** 2 + (x - b) ** 2) / 4.5) for a, b in now) for now in paths]
    truth = 20 + 60 * np.array(spots)
    noisy = rng.poisson(truth)
    assert check(truth, noisy=noisy).verdict == "looks right"
    assert "spots move less" in check(gaussian_filter1d(truth, 2, 0), noisy=noisy).sentence


def test_a_dark_frame_that_shows_its_neighbours():
    rng = np.random.default_rng(0)
    specimen = gaussian_filter(rng.normal(size=(96, 96)), 3)
    truth = np.repeat(20 + 3 * specimen[None] / specimen.std(), 16, 0)
    truth[8] = 0
    noisy, result = rng.normal(truth, 4), truth.copy()
    result[8] = 0.25 * (truth[7] - truth[7].mean())
    assert check(truth, noisy=noisy).verdict == "looks right"
    sentence = check(result, noisy=noisy).sentence
    assert "frame 8 shows" in sentence
    assert percent(sentence) == pytest.approx(25, abs=5)


@pytest.mark.parametrize("kind", ["correlated", "stripes", "hot pixels", "lone photons"])
def test_other_noise_does_not_condemn_the_truth(kind):
    rng = np.random.default_rng(0)
    white, truth = rng.normal(0, 4, TRUTH.shape), TRUTH / (200 if kind == "lone photons" else 1)
    noisy = {
        "correlated": truth + 3 * gaussian_filter(white, (0, 1, 1)),
        "stripes": truth + white + rng.normal(0, 4, (72, 56, 1)),
        "hot pixels": truth + white + 400 * (rng.random(truth.shape) < 0.001),
        "lone photons": rng.poisson(truth),
    }[kind]
    for labels in (CELLS, None):
        assert "region" not in check(truth, labels, noisy).sentence
