"""Each kind of fault is condemned by name, and the truth beside it is not."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, uniform_filter1d

import napari_hush as hush
from tests.images import photo

CLEAN = gaussian_filter(photo(256), 1)
NOISY = hush.add_noise(CLEAN, 15)


def spots(shape, width=1.5, step=21):
    """With a peak of 1, in the middle plane of a stack."""
    points = np.zeros(shape)
    points[(*(length // 2 for length in shape[:-2]), *[slice(12, -8, step)] * 2)] = 1
    blurred = gaussian_filter(points, width)
    return blurred / blurred.max()


def said(noisy, result, truth, **settings):
    assert hush.check(noisy, truth, **settings).verdict == "looks right"
    return hush.check(noisy, result, **settings).sentence


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (1.1 * CLEAN, "contrast is 1.10 times"),
        (CLEAN - 8, "darker than the noisy image by [78]"),
        (np.roll(CLEAN, 1, 1), r"shifted by about .0\.0 pixels along Y and \+(0\.9|1\.)"),
        (CLEAN + 90 * spots(CLEAN.shape, 2, 100), "objects that the noisy image does not"),
        (0.2 * CLEAN + 0.8 * NOISY, "Noise remains: (79|80|81)% of the fine grain"),
    ],
    ids=["gain", "offset", "shift", "invented", "grain"],
)
def test_a_fault_is_named(result, words):
    assert re.search(words, said(NOISY, result, CLEAN))


def test_grain_is_found_although_the_given_noise_denies_it():
    found = hush.check(NOISY, 0.2 * CLEAN + 0.8 * NOISY, sigma=3)
    assert found.verdict == "noise remains"


def test_mottle_that_only_the_referee_sees():
    mottle = gaussian_filter(NOISY - CLEAN, 0.8)
    assert "Noise remains: so much grain" in said(NOISY, CLEAN + 1.3 * mottle, CLEAN)


def test_stripes_that_are_left():
    stripes = np.random.default_rng(0).normal(0, 12, (256, 1))
    assert "stripes is still" in said(NOISY + stripes, CLEAN + stripes, CLEAN)


def test_hot_pixels_that_are_left():
    hot = 600 * (np.random.default_rng(0).random(CLEAN.shape) < 0.001)
    assert "hot or dead" in said(NOISY + hot, CLEAN + gaussian_filter(1.0 * hot, 0.8), CLEAN)


@pytest.mark.parametrize(
    ("shape", "axes", "height", "sign"),
    [((256, 256), "YX", 14, 1), ((256, 256), "YX", 14, -1), ((15, 128, 128), "ZYX", 8, 1)],
)
def test_dim_objects_that_faded(shape, axes, height, sign):
    light = height * spots(shape)
    noisy = sign * np.random.default_rng(1).poisson(20 + light)
    sentence = said(noisy, sign * (20 + 0.4 * light), sign * (20 + light), axes=axes)
    assert sentence.startswith("Detail was removed: dim objects")
    assert int(sentence.split("only ")[1].split("%")[0]) == pytest.approx(40, abs=8)


def test_one_plain_object_that_was_erased():
    light = 100 * spots((256, 256))
    kept = light.copy()
    kept[45:64, 45:64] = 0
    assert "lacks a plain object" in said(hush.add_noise(light, 15), kept, light)


def test_events_that_were_flattened():
    course = np.where(np.arange(20) < 10, 0, np.exp((10 - np.arange(20)) / 5))
    truth = 5 + 7 * course[:, None, None] * spots((96, 96), 2.5)
    noisy = np.random.default_rng(0).poisson(truth)
    sentence = said(noisy, uniform_filter1d(truth, 5, 0), truth, axes="TYX")
    assert "of the responses' height is left" in sentence


def test_structure_that_repeats_is_found_although_the_given_noise_would_explain_it():
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), 1.5)
    truth = np.tile(100 + 6 * texture / texture.std(), (8, 1, 1))
    noisy = hush.add_noise(truth, 10)
    result = gaussian_filter(truth, (0, 6, 6))
    assert "neighbouring planes" in said(noisy, result, truth, axes="TYX")
    assert "neighbouring planes" in hush.check(noisy, result, axes="TYX", sigma=14).sentence


def test_a_plane_that_was_left_out_of_a_stack():
    truth = np.tile(CLEAN[:64, :64], (50, 1, 1))
    noisy, result = hush.add_noise(truth, 15), truth.copy()
    result[41] = noisy[41]
    assert "is the noisy image in 2.0%" in said(noisy, result, truth, axes="ZYX")


@pytest.mark.parametrize("corner", [0, np.nan])
def test_an_empty_corner_does_not_condemn_an_image(corner):
    noisy = NOISY.copy()
    noisy[np.add(*np.indices(noisy.shape)) < 150] = corner
    assert hush.check(noisy, hush.denoise(noisy)).verdict == "looks right"


def test_small_empty_fields_are_not_condemned_by_chance():
    fields = np.random.default_rng(1).poisson(20, (12, 64, 64))
    assert {hush.check(one, hush.denoise(one)).verdict for one in fields} == {"looks right"}


def test_the_truth_of_a_flat_fielded_image_looks_right():
    light = 0.3 ** (np.sum(np.mgrid[-1:1:256j, -1:1:256j] ** 2, 0) / 2)
    truth = 4 + CLEAN / 4
    noisy = np.random.default_rng(0).poisson(truth * light) / light
    assert hush.check(noisy, truth).verdict == "looks right"


def test_an_image_without_noise_must_stay_as_it_is():
    assert "has no noise, yet" in said(CLEAN, gaussian_filter(CLEAN, 2), CLEAN, sigma=0)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(
    st.sampled_from([1e-12, 1e-3, 7, 1e12]), st.floats(-1e4, 1e4), st.sampled_from([0.4, 1.2, 5])
)
def test_units_do_not_change_the_verdict(gain, offset, width):
    noisy = NOISY[:128, :128].astype(float)
    result = gaussian_filter(noisy, width)
    changed = hush.check(gain * (noisy + offset), gain * (result + offset))
    assert changed.verdict == hush.check(noisy, result).verdict


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (7, 9), (2, 20, 20), (5, 3, 40)])
@pytest.mark.parametrize("stack", "TZ")
def test_tiny_images_get_a_verdict(shape, stack):
    noisy = np.random.default_rng(0).normal(50, 5, shape)
    recipe = hush.Recipe("gaussian", {"sigma": 5, "axes": f"{stack}YX"[-len(shape) :]})
    found = hush.check(noisy, np.full(shape, noisy.mean()), sigma=5, recipe=recipe)
    assert found.verdict == "looks right"


@pytest.mark.parametrize(("period", "height"), [(3.5, 80), (3.9, 200), (4.3, 80)])
def test_the_truth_of_a_fine_lattice_is_not_condemned(period, height):
    waves = np.sin(2 * np.pi * np.arange(192) / period)
    truth = 400 + height * np.outer(waves, waves)
    noisy = np.random.default_rng(0).poisson(truth)
    assert said(noisy, gaussian_filter(truth, 2), truth).startswith("Detail was removed")
