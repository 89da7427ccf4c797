import numpy as np
import pytest
from scipy import ndimage

import napari_hush as hush
from tests.images import best_blur, gain_db, noisy, photo, steps


def test_given_sizes_match_scipy():
    image = noisy(photo(50))
    blurred = hush.denoise(image, "gaussian", width=1.7, chunks=16)
    np.testing.assert_allclose(blurred, ndimage.gaussian_filter(image, 1.7), atol=1e-3)
    median = hush.denoise(image, "median", size=5, chunks=16)
    np.testing.assert_allclose(median, ndimage.median_filter(image, 5), atol=1e-3)


def test_a_given_width_also_blurs_an_image_without_noise():
    found = hush.denoise(steps(), "gaussian", width=2)
    np.testing.assert_allclose(found, ndimage.gaussian_filter(steps(), 2), atol=1e-3)


@pytest.mark.parametrize("sigma", [5, 25, 80])
def test_the_default_width_is_about_the_best(sigma):
    clean = photo(192)
    image = noisy(clean, sigma)
    assert gain_db(clean, best_blur(clean, image), hush.denoise(image, "gaussian")) > -0.2


def test_the_median_grows_with_the_noise():
    clean = photo(192)
    light, heavy = noisy(clean, 5), noisy(clean, 120)
    expected = ndimage.median_filter(light, 3)
    np.testing.assert_allclose(hush.denoise(light, "median"), expected, atol=1e-3)
    assert gain_db(clean, ndimage.median_filter(heavy, 3), hush.denoise(heavy, "median")) > 2


def test_the_median_removes_specks_from_a_quiet_image():
    specked = hush.add_noise(steps(), salt_pepper=0.01)
    assert gain_db(steps(), best_blur(steps(), specked), hush.denoise(specked, "median")) > 3


def test_bilateral_is_its_equation():
    image = noisy(photo(14))
    padded = np.pad(image, 3, "reflect")
    y, x = np.ogrid[-3:4, -3:4]
    expected = np.empty_like(image)
    for row, column in np.ndindex(image.shape):
        near = padded[row : row + 7, column : column + 7]
        weights = np.exp(-(y**2 + x**2) / 2 / 1.2**2 - (near - image[row, column]) ** 2 / 2 / 40**2)
        expected[row, column] = np.average(near, weights=weights)
    found = hush.denoise(image, "bilateral", sigma=20, width=1.2, tolerance=2)
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_bilateral_spares_edges():
    image = noisy(steps(), 10)
    assert gain_db(steps(), best_blur(steps(), image), hush.denoise(image, "bilateral")) > 3
