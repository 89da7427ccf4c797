"""Checking the results of enlarged images, whose noise has a coarse grain."""

import dask.array as da
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, zoom

import napari_hush as hush
from tests.images import photo


@pytest.fixture(scope="module", params=[3, 4])
def enlarged(request):
    """The truth and the noisy image."""
    small = photo(64).astype(float)
    noisy = small + np.random.default_rng(0).normal(0, 15, small.shape)
    pair = [zoom(one, request.param)[:191] for one in (small, noisy)]
    assert hush.estimate_noise(pair[1]).correlation_x > 0.7
    return pair


def test_the_truth_and_a_good_result_pass_without_structure(enlarged):
    truth, noisy = enlarged
    for result in (truth, hush.denoise(noisy)):
        found = hush.check(noisy, result)
        assert found.verdict == "looks right"
        assert np.mean(found.structure > 1) < 0.03


def test_bad_results_fail(enlarged):
    truth, noisy = enlarged
    for barely_changed in (noisy, gaussian_filter(noisy, 0.6)):
        assert hush.check(noisy, barely_changed).verdict == "noise remains"
    blurred = hush.check(noisy, gaussian_filter(noisy, 14))
    assert blurred.verdict == "detail was removed"
    assert np.mean(blurred.structure > 1) > 0.15
    assert "shifted by about" in hush.check(noisy, np.roll(truth, 2, 1)).sentence


def test_the_maps_have_no_seams(enlarged):
    noisy = np.tile(enlarged[1], (1, 7))
    result = gaussian_filter(noisy, 6)
    noise = hush.estimate_noise(enlarged[1])
    whole = hush.check(noisy, result, noise=noise).structure
    lazy = hush.check(da.from_array(noisy, 101), result, noise=noise).structure
    np.testing.assert_allclose(lazy.compute(), whole, atol=1e-3)
