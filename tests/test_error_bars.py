"""Each pixel's standard error."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from napari.layers import Image as ImageLayer

import napari_hush as hush
from benchmarks import specimens
from benchmarks.blur_lead import Case
from benchmarks.error_bars import coverage
from benchmarks.noise_kinds import KINDS
from napari_hush.layers.lineage import is_result
from tests.images import noisy, photo, rms

CLEAN = photo(128)
IMAGE = noisy(CLEAN)
STILL = noisy(np.broadcast_to(CLEAN[:64, :96], (10, 64, 96)))
SCENE = specimens.drawn(np.random.default_rng(3), 256)


@pytest.mark.parametrize("kind", ["raw", "stitched", "inverted", "Bayer", "column stripes"])
def test_the_bars_cover_the_truth_and_are_long_where_the_result_is_wrong(kind):
    covered, brightest, contrast = coverage(KINDS[kind](SCENE, np.random.default_rng(1)))
    # A drawn scene has none of the faint detail that the bars allow for.
    assert 88 < covered < 99.8
    assert brightest > 88
    assert contrast > 2


def test_neighbours_make_the_bars_shorter_and_they_still_hold():
    covered, *_ = coverage(Case(np.broadcast_to(CLEAN[:64, :96], STILL.shape), STILL, "TYX"))
    with_them, without = (
        hush.denoise(STILL, axes="TYX", volume=volume, uncertainty=True)[1]
        for volume in (None, False)
    )
    assert 90 < covered < 99
    assert with_them.mean() < 0.8 * without.mean()


def test_lone_photons_have_errors_of_about_the_right_size():
    truth = 0.01 + 0.4 * SCENE
    result, error = hush.denoise(np.random.default_rng(0).poisson(truth), uncertainty=True)
    assert 0.7 < rms(error) / rms(result - truth) < 2


@pytest.mark.parametrize(("image", "axes"), [(IMAGE, "YX"), (STILL, "TYX")])
def test_the_result_is_the_usual_one_and_tiles_do_not_show_in_the_errors(image, axes):
    result, error = hush.denoise(image, axes=axes, uncertainty=True)
    np.testing.assert_allclose(result, hush.denoise(image, axes=axes), atol=2e-3)
    lazy = hush.denoise(da.from_array(image), axes=axes, chunks=45, uncertainty=True)
    assert all(isinstance(one, da.Array) for one in lazy)
    np.testing.assert_allclose(lazy[1].compute(), error, rtol=2e-3)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.floats(1e-4, 1e4), st.floats(-1e3, 1e3))
def test_the_error_takes_the_gain_but_not_the_offset(gain, offset):
    _, error = hush.denoise(gain * (IMAGE.astype(float) + offset), uncertainty=True)
    np.testing.assert_allclose(error / gain, hush.denoise(IMAGE, uncertainty=True)[1], rtol=5e-3)


@pytest.mark.parametrize("strength", [0, 0.5])
def test_noise_that_is_left_in_adds_to_the_error(strength):
    result, error = hush.denoise(IMAGE, strength=strength, uncertainty=True)
    assert rms(error) == pytest.approx(rms(result - CLEAN), rel=0.12)


def test_errors_are_floats_with_none_in_padding_and_nan_where_pixels_are_missing():
    image = np.pad(IMAGE + 200, 20)
    image[60, 60] = np.nan
    _, error = hush.denoise(image, uncertainty=True)
    assert np.argwhere(np.isnan(error)).tolist() == [[60, 60]]
    assert not error[:20].any()
    assert np.nanmin(error[20:-20, 20:-20]) > 0
    result, error = hush.denoise(IMAGE.clip(0, 255).astype("u1"), dtype="same", uncertainty=True)
    assert (result.dtype, error.dtype) == (np.uint8, np.float32)


def test_a_constant_image_has_no_error():
    assert not hush.denoise(np.ones((40, 40)), uncertainty=True)[1].any()


def test_a_layer_gives_two_in_its_place_of_which_only_one_is_a_result():
    source = ImageLayer(IMAGE, name="cells", scale=(0.2, 0.3), translate=(5, 7))
    result, error = hush.denoise(source, uncertainty=True)
    np.testing.assert_array_equal(error.extent.world, source.extent.world)
    np.testing.assert_array_equal(error.data, hush.denoise(IMAGE, uncertainty=True)[1])
    assert (is_result(result), is_result(error)) == (True, False)
    assert error.metadata["hush"]["recipe"] is None


def test_other_methods_and_several_steps_are_refused():
    with pytest.raises(hush.HushError, match="Only deep"):
        hush.denoise(IMAGE, "nlm", uncertainty=True)
    twice = hush.denoise(hush.denoise(ImageLayer(IMAGE), "median")).metadata["hush"]["recipe"]
    with pytest.raises(hush.HushError, match="several steps"):
        hush.denoise(IMAGE, recipe=twice, uncertainty=True)
