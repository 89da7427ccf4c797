"""Noise that one rising line does not describe."""

import json
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, zoom

import napari_hush as hush
from benchmarks import specimens
from benchmarks.blur_lead import lead
from benchmarks.noise_kinds import KINDS
from napari_hush.denoisers.deep.network import PlaneNetwork
from tests.images import best_blur, gain_db, noisy, photo, rms

SCENE = specimens.drawn(np.random.default_rng(3), 256)
Y, X = np.mgrid[-1:1:256j, -1:1:256j]
#: From 4 in the middle to 24 in the corners.
SIGMAS = 4 * 6 ** ((Y**2 + X**2) / 2)
CLEAN = 100 * SCENE
UNEVEN = CLEAN + SIGMAS * noisy(0 * CLEAN, 1)
COUNTS = np.random.default_rng(0).poisson(2 + 60 * SCENE) * 2.0 + 100
STRIPED = noisy(CLEAN, 8) + noisy(np.zeros(256), 6, seed=1)
MOSAIC = noisy(CLEAN * np.tile([[0.3, 1], [1, 0.5]], (128, 128)), 4)
ADAPTING = ["deep", "nlm", "epll", "learned_nlm"]


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"lone photons"}))
def test_every_kind_of_noise_comes_out_better_than_with_the_best_blur(kind):
    cases = [KINDS[kind](SCENE, np.random.default_rng(seed)) for seed in (5, 6)]
    assert np.mean([lead(one, hush.denoise(one.noisy, axes=one.axes)) for one in cases]) > 0.15


def test_the_map_follows_the_true_noise():
    model = hush.estimate_noise(UNEVEN)
    ratios = model.map(UNEVEN) / SIGMAS
    assert model.mapped
    assert np.quantile(ratios, [0.05, 0.95]) == pytest.approx([1, 1], abs=0.15)


def test_the_map_of_a_line_follows_the_brightness():
    model = hush.estimate_noise(COUNTS)
    assert not model.mapped
    assert np.median(model.map(COUNTS) / (2 * np.sqrt(2 + 60 * SCENE))) == pytest.approx(
        1, rel=0.05
    )


def test_a_lazy_map_is_the_same_and_has_holes_where_the_image_does():
    image = np.where(np.hypot(Y, X - 0.3) < 0.2, np.nan, UNEVEN)
    model = hush.estimate_noise(image)
    lazy = model.map(da.from_array(image, 100))
    np.testing.assert_allclose(lazy.compute(), model.map(image), rtol=1e-3)
    np.testing.assert_array_equal(np.isnan(lazy), np.isnan(image))


@pytest.mark.parametrize("method", ADAPTING)
def test_each_method_follows_the_map(method):
    result = hush.denoise(UNEVEN, method)
    even = hush.denoise(UNEVEN, method, sigma=float(np.median(SIGMAS)))
    corners = SIGMAS > 15
    assert rms((result - CLEAN)[corners]) < 0.7 * rms((even - CLEAN)[corners])
    assert rms(result - CLEAN) < rms(best_blur(CLEAN, UNEVEN) - CLEAN)


def test_a_model_of_ones_own_follows_the_map(tmp_path):
    built_in = PlaneNetwork.load()
    kernels = built_in.kernels | {"tail": 0.99 * built_in.kernels["tail"]}
    PlaneNetwork(built_in.architecture, kernels).save(tmp_path / "own.hush")
    result = hush.denoise(UNEVEN, model=tmp_path / "own.hush")
    assert rms(result - CLEAN) < 0.85 * rms(best_blur(CLEAN, UNEVEN) - CLEAN)
    assert rms(result - hush.denoise(UNEVEN)) > 0.01


def test_the_noise_beside_missing_pixels_goes_too():
    image = np.where(X > 0.2, np.nan, UNEVEN)
    beside = (X > 0) & (X <= 0.2)
    assert gain_db(CLEAN[beside], image[beside], hush.denoise(image)[beside]) > 7


@pytest.mark.parametrize(
    ("image", "axes", "words"),
    [
        (UNEVEN, "YX", "stronger towards the corners"),
        (CLEAN + (12 + 9 * X) * noisy(0 * X, 1), "YX", "stronger towards the right"),
        (UNEVEN + noisy(np.zeros(256), 8, seed=2), "YX", "towards the corners; column stripes"),
        (STRIPED.T, "YX", "row stripes"),
        (MOSAIC, "YX", "a colour mosaic"),
        (1000 - COUNTS, "YX", "falling with brightness"),
        (zoom(COUNTS[:80, :80], 4, order=1), "YX", "neighbours correlated"),
        ([noisy(CLEAN[:96, :96], 3 + 3 * n, n) for n in range(6)], "ZYX", "in later planes"),
        ([noisy(CLEAN, 8), STRIPED], "CYX", "column stripes in channel 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_was_found_is_said_in_words(image, axes, words):
    assert words in str(hush.estimate_noise(np.array(image), axes=axes))


@pytest.mark.parametrize("image", [COUNTS, noisy(photo(256), 25)], ids=["counts", "photograph"])
def test_a_line_that_fits_is_kept(image):
    assert hush.estimate_noise(image).findings == ()


def test_a_clean_image_stays_clean():
    # The photograph's grass is nearly white.
    assert hush.psnr(photo(256), hush.denoise(photo(256)), data_range=255) > 37
    for image in (photo(128), 255 * SCENE, 60.0 * ((np.indices((128, 128)) // 4).sum(0) % 2)):
        assert hush.psnr(image, hush.denoise(image), data_range=255) > 43


@pytest.mark.parametrize("method", ADAPTING)
def test_an_inverted_image_gives_the_inverted_result(method):
    upright, inverted = hush.denoise(COUNTS, method), 1000 - hush.denoise(1000 - COUNTS, method)
    assert rms(upright - inverted) < 0.03 * rms(upright - COUNTS)


def test_a_given_sigma_is_obeyed_on_uneven_noise():
    result, corners = hush.denoise(UNEVEN, sigma=4), SIGMAS > 15
    assert rms((result - CLEAN)[corners]) > 0.7 * rms((UNEVEN - CLEAN)[corners])


@pytest.mark.parametrize("image", [UNEVEN, STRIPED, MOSAIC, 1000 - COUNTS])
def test_the_measured_model_gives_the_default_result_also_from_a_stored_lock(image):
    expected = hush.denoise(image)
    stored = json.loads(json.dumps(hush.make_recipe(image).lock().to_dict()))
    for told in ({"noise": hush.estimate_noise(image)}, {"recipe": stored}):
        np.testing.assert_allclose(hush.denoise(image, **told), expected, atol=0.01)


@pytest.mark.parametrize("odd", [1, 30])
def test_a_lock_follows_an_odd_field_of_its_own_image_but_a_typed_noise_does_not(odd):
    sigmas, inner = np.full((1024, 1024), 10.0), np.s_[170:210, 210:250]
    sigmas[158:222, 198:262] = odd
    image = 100 + sigmas * noisy(0 * sigmas, 1)
    lock = hush.Recipe.from_dict(hush.make_recipe(image, "nlm").lock().to_dict())
    assert not lock.noise.mapped
    assert np.median(lock.noise.map(image)[inner]) == pytest.approx(odd, rel=0.3)
    assert np.median(hush.NoiseModel(10).map(image)[inner]) == pytest.approx(10)
    locked, measured = hush.denoise(image, recipe=lock), hush.denoise(image, "nlm")
    np.testing.assert_allclose(locked, measured, atol=0.01)


@pytest.mark.parametrize("sigma", [3, 30])
def test_a_lock_stands_everywhere_in_an_image_of_another_strength(sigma):
    lock, other = hush.make_recipe(noisy(CLEAN, 10)).lock(), noisy(CLEAN, sigma)
    line = replace(lock.noise, finest_share=0)
    np.testing.assert_array_equal(hush.denoise(other, recipe=lock), hush.denoise(other, noise=line))


def test_under_a_lock_like_pixels_come_out_alike_whatever_else_the_image_holds():
    lock = hush.make_recipe(UNEVEN).lock()
    first, second = (np.hstack([UNEVEN, UNEVEN, rest]) for rest in (UNEVEN, 5 * COUNTS))
    one, other = (hush.denoise(image, recipe=lock)[:, :256] for image in (first, second))
    np.testing.assert_allclose(one, other, atol=0.02)


@pytest.mark.parametrize("method", ["deep", "nlm"])
@pytest.mark.parametrize("image", [UNEVEN, STRIPED, MOSAIC], ids=["map", "stripes", "mosaic"])
def test_tiles_stay_invisible(image, method):
    long = np.tile(image[:96], (1, 4))
    whole = hush.denoise(long, method, chunks=2048)
    np.testing.assert_allclose(hush.denoise(long, method, chunks=301), whole, atol=0.01)
    lazy = hush.denoise(da.from_array(long, 200), method, chunks=301)
    np.testing.assert_allclose(lazy.compute(), whole, atol=0.01)


def test_a_stack_with_uneven_noise_gains_from_its_neighbours_in_any_tiles():
    clean = np.tile(CLEAN[:64], (6, 1, 3))
    stack = clean + np.tile(SIGMAS[:64], 3) * noisy(0 * clean, 1)
    result = hush.denoise(stack, axes="TYX")
    assert gain_db(clean, hush.denoise(stack, axes="TYX", volume=False), result) > 2
    np.testing.assert_allclose(hush.denoise(stack, axes="TYX", chunks=201), result, atol=0.02)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_a_map_follows_gain_and_offset(gain, offset):
    image = UNEVEN[:128, :128]
    result = hush.denoise(gain * (image + offset)) / gain - offset
    np.testing.assert_allclose(result, hush.denoise(image), atol=0.02)


def test_correlated_noise_is_measured_in_an_image_without_plain_areas():
    noise = gaussian_filter(noisy(np.zeros((256, 256)), 30), 0.65)
    model = hush.estimate_noise(photo(256) + noise)
    assert model.sigma == pytest.approx(rms(noise), rel=0.1)
    assert model.correlation_x > 0.4


@pytest.mark.parametrize(("low", "high"), [(-5, np.inf), (-np.inf, 15), (-10, 17)])
def test_a_clipped_flat_field_keeps_its_mean_and_loses_its_noise(low, high):
    image = noisy(np.zeros((256, 256)), 10).clip(low, high)
    result = hush.denoise(image)
    assert result.mean() == pytest.approx(image.mean(), abs=0.1)
    assert result.std() < 0.12 * image.std()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mapped": 1}, "mapped must be true or false"),
        ({"ripple_x": 3}, "ripple_x must be a number from -1 to 1"),
        ({"findings": "stripes"}, "findings must be a list"),
        ({"mosaic": [True, False, True]}, "different shapes"),
    ],
)
def test_a_model_with_wrong_traits_is_refused(values, message):
    with pytest.raises(hush.HushError, match=message):
        hush.NoiseModel([1, 2], **values)


def test_a_replay_says_when_the_weights_that_read_the_noise_have_changed():
    stored = hush.make_recipe(UNEVEN, "nlm").to_dict()
    assert hush.Recipe.from_dict(stored).remarks() == []
    stored["derived"]["map_model_sha256"] = "0" * 64
    assert "other built-in weights" in hush.Recipe.from_dict(stored).remarks()[0]


@pytest.mark.parametrize("method", hush.methods())
def test_no_method_mixes_the_colours_of_a_mosaic(method):
    result = hush.denoise(MOSAIC, method)
    for phase in (np.s_[::2, ::2], np.s_[::2, 1::2]):
        assert result[phase].mean() == pytest.approx(MOSAIC[phase].mean(), rel=0.05)


def test_a_grid_of_dots_is_not_taken_for_lone_photons():
    grid = np.zeros((256, 256))
    grid[8::16, 8::16] = 255
    np.testing.assert_allclose(hush.denoise(grid), grid, atol=1)


def test_a_smooth_texture_is_not_taken_for_enlarged_noise():
    texture = gaussian_filter(noisy(0 * CLEAN), 5)
    assert rms(hush.denoise(texture) - texture) < 0.3 * texture.std()
