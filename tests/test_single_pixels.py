"""Hot and dead pixels, lone photons, and the pixels beside padding."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.transform import rotate

import napari_hush as hush
from napari_hush.noise.counting import sparse_photons
from napari_hush.noise.defects import lone_pixels, without_defects
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.regions import Regions
from tests.images import cells, gain_db, noisy, photo, rms, steps

SIGMA = 4
CLEAN = 200 + 60 * cells(128)
NOISY = noisy(CLEAN, SIGMA).astype(float)
Y, X = np.indices(CLEAN.shape)


def defects(low, high, share=0.01, seed=1):
    """From `low` to `high` σ, with a pair and a corner among them."""
    rng = np.random.default_rng(seed)
    places = rng.random(CLEAN.shape) < share
    places[50, 50:52] = places[0, 0] = places[-1, 70] = True
    return places * SIGMA * np.geomspace(low, high, 100)[rng.integers(100, size=CLEAN.shape)]


def photons(truth, seed=0):
    return np.random.default_rng(seed).poisson(truth).astype(float)


def discs(edge=192):
    y, x = np.indices((edge, edge))
    return ndimage.gaussian_filter(1.0 * (np.hypot(y % 96 - 48, x % 96 - 48) < 24), 1.5)


def counted(image):
    return sparse_photons(Regions.of([image.astype(float)]))


@pytest.mark.parametrize(("low", "high"), [(12, 40), (40, 10_000), (-12, -50)])
def test_defects_leave_no_spot(low, high):
    added = defects(low, high)
    errors = hush.denoise(NOISY + added) - CLEAN
    assert np.mean(np.abs(errors[added != 0]) > 2 * SIGMA) < 0.02
    assert rms(errors) < 1.4 * rms(hush.denoise(NOISY) - CLEAN)


@pytest.mark.parametrize("method", ["nlm", "epll", "learned_nlm"])
def test_other_methods_lose_them_too(method):
    added = defects(40, 1000)
    assert np.abs(hush.denoise(NOISY + added, method) - CLEAN)[added > 0].mean() < 2 * SIGMA


def test_hot_pixels_do_not_raise_the_estimate():
    sigma = hush.estimate_noise(NOISY + defects(40, 10_000)).sigma
    assert sigma == pytest.approx(SIGMA, rel=0.05)


def test_hot_pixels_go_from_a_stack_that_drifts_beneath_them():
    clean = np.stack([np.roll(CLEAN, 2 * n, 1) for n in range(5)])
    image = noisy(clean, SIGMA)
    plain, hot = (
        hush.denoise(one, axes="TYX") for one in (image, image + defects(30, 3000, 0.005))
    )
    assert rms(hot - clean) < 1.2 * rms(plain - clean)


@given(
    down=st.floats(-1, 15),
    across=st.floats(6, 8),
    width=st.floats(0.6, 2),
    height=st.sampled_from([-300, 30, 1000, 1e5]),
)
def test_a_real_spot_is_no_defect_even_at_the_edge(down, across, width, height):
    y, x = np.indices((15, 15))
    spot = height * np.exp(-((y - down) ** 2 + (x - across) ** 2) / (2 * width**2))
    image = noisy(spot, 1)
    assert without_defects(image, PoissonGaussian(1)) is image


def test_a_lone_pixel_with_a_clear_rim_stays_among_defects():
    image = noisy(ndimage.gaussian_filter(200.0 * ((Y == 20) & (X == 20)), 0.42), 1)
    image[60, 60] += 100
    assert np.argwhere(without_defects(image, PoissonGaussian(1)) != image).tolist() == [[60, 60]]


def test_a_thin_line_is_no_defect():
    image = noisy(100.0 * (((Y == X) & (X < 60)) | ((Y == 100) & (X > 30))), 1)
    assert without_defects(image, PoissonGaussian(1)) is image


def test_noise_above_the_line_is_no_defect():
    assert not lone_pixels(noisy(np.zeros((128, 128)), 5), PoissonGaussian(1)).are_defects


@pytest.mark.parametrize("kind", ["hot", "sparse", "padded"])
def test_half_the_strength_removes_half(kind):
    image = {
        "hot": NOISY + defects(30, 300),
        "sparse": photons(0.005 + 0.2 * discs(128)),
        "padded": rotate(NOISY, 10),
    }[kind]
    half, whole = (image - hush.denoise(image, strength=one) for one in (0.5, 1))
    np.testing.assert_allclose(half, whole / 2, atol=2e-3)


@pytest.mark.parametrize("fill", [0, 230, 4095])
@pytest.mark.parametrize("padding", [X < 70, X < 2, X + Y < 90, np.hypot(X - 64, Y - 64) > 50])
def test_pixels_beside_padding_are_denoised_and_it_stays(padding, fill):
    result = hush.denoise(np.where(padding, fill, NOISY))
    errors = (result - CLEAN)[ndimage.binary_dilation(padding, iterations=2) & ~padding]
    assert rms(errors) < 0.45 * SIGMA
    assert abs(errors.mean()) < 0.2 * SIGMA
    np.testing.assert_allclose(result[padding], fill, atol=1e-3)


def test_an_interpolated_rim_is_not_harmed_and_the_pixels_within_it_are_denoised():
    clean, image = (rotate(one, 25) for one in (CLEAN, NOISY))
    depth, result = ndimage.distance_transform_edt(image != 0), hush.denoise(image)
    for near, least in (((depth > 0) & (depth <= 3), -0.2), ((depth > 3) & (depth <= 20), 4)):
        assert gain_db(clean[near], image[near], result[near]) > least


def test_the_rim_of_cubic_interpolation_is_hardly_harmed_even_at_a_step_of_800_sigma():
    clean, image = (rotate(one + 3000, 7, order=3, clip=False) for one in (CLEAN, NOISY))
    near = ndimage.binary_dilation(image == 0, iterations=4) & (image != 0)
    assert gain_db(clean[near], image[near], hush.denoise(image)[near]) > -1.5


def test_each_plane_of_a_stack_has_its_own_padding():
    padding = np.stack([width > X for width in (3, 50, 9, 0, 20)])
    result = hush.denoise(np.where(padding, 0, noisy([CLEAN] * 5, SIGMA)), axes="TYX")
    near = ndimage.binary_dilation(padding, np.ones((1, 1, 5))) & ~padding
    assert rms((result - CLEAN)[near]) < 0.35 * SIGMA
    np.testing.assert_allclose(result[padding], 0, atol=1e-3)


@pytest.mark.parametrize("kind", ["clipped", "counts", "saturated"])
def test_constant_data_do_not_spoil_the_pixels_beside_them(kind):
    hills = ndimage.gaussian_filter(discs(), 2)
    draw = {
        "clipped": lambda seed: noisy(20 * hills - 1.5, 1, seed).clip(0),
        "counts": lambda seed: photons(0.01 + 5 * hills, seed),
        "saturated": lambda seed: noisy(300 * hills, 1, seed).clip(max=150),
    }[kind]
    truth, image = np.mean([draw(seed) for seed in range(1, 60)], 0), draw(0)
    assert gain_db(truth, image, hush.denoise(image)) > 3


@pytest.mark.parametrize("kind", ["padded", "sparse"])
def test_tiles_are_invisible(kind):
    if kind == "padded":
        y, x = np.indices((128, 640))
        image = np.where(np.abs(x - y - 250) < 90, 0, np.tile(NOISY + defects(20, 900), 5))
    else:
        image = photons(np.tile(0.002 + 0.5 * discs(96), 7))
    whole, tiled = (hush.denoise(image, chunks=edge) for edge in (1000, 99))
    np.testing.assert_allclose(tiled, whole, atol=2e-3 if kind == "padded" else 2e-5)


@pytest.mark.parametrize("density", [0.001, 0.01, 0.08])
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (3.7, 100), (1e-8, -2)])
def test_sparse_counts_are_measured_in_any_units(density, gain, offset):
    counts = photons(np.full((160, 160), density))
    noise = counted(gain * counts + offset)
    assert noise.gain == pytest.approx(gain, rel=1e-6)
    assert noise.sigma == pytest.approx(gain * counts.mean() ** 0.5, rel=1e-4)


@pytest.mark.parametrize("read_noise", [0, 0.02])
def test_analogue_pulses_have_twice_the_gain(read_noise):
    pulses = np.random.default_rng(1).gamma(photons(0.01 + 2 * discs(288)))
    assert counted(noisy(pulses, read_noise)).gain == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    "image",
    [
        steps(),
        photo(),
        photons(np.full((128, 128), 0.6)),
        np.pad(photons(np.full((128, 128), 2)), 40),
        (discs() > 0.5) | (photons(np.full((192, 192), 0.003)) > 0),
        ndimage.gaussian_filter(900 * photons(np.full((128, 128), 0.001)), 1).round(),
        noisy(np.zeros((128, 128)), 0.2).round(),
        noisy(np.zeros((128, 128)), SIGMA) + defects(10, 1000),
        NOISY + defects(10, 1000),
        noisy(60 * discs() - 25, 10).clip(0),
    ],
    ids=["steps", "photo", "dense", "padded", "mask", "beads", "rounded", "dark", "hot", "clip"],
)
def test_other_images_are_not_sparse_counts(image):
    assert counted(image) is None


@pytest.mark.parametrize("planes", [1, 5])
@pytest.mark.parametrize("peak", [0.02, 0.5])
def test_lone_photons_leave_no_spots_and_keep_their_light(peak, planes):
    truth = np.stack([0.002 + peak * discs()] * planes)
    image = photons(truth)
    result = hush.denoise(image, axes="TYX")
    blurs = (ndimage.gaussian_filter(image, (0, width, width)) for width in (2, 3, 4, 6, 8))
    assert rms(result - truth) < 1.15 * min(rms(blur - truth) for blur in blurs)
    assert result[:, ndimage.maximum_filter(discs(), 15) < 0.01].max() < 0.03 + peak / 10
    np.testing.assert_allclose(result.sum((1, 2)), image.sum((1, 2)), rtol=1e-3)


def test_a_padded_stack_of_sparse_counts_keeps_its_gain_and_its_padding():
    image = 100 + 3 * photons([0.003 + 0.3 * discs(128)] * 4)
    image[..., :20] = 0
    assert hush.estimate_noise(image, axes="TYX").gain == pytest.approx(3)
    np.testing.assert_allclose(hush.denoise(image, axes="TYX")[..., :20], 0, atol=1e-3)


def test_a_cluster_of_photons_stays():
    image = photons(np.full((128, 128), 0.003))
    image[62:67:2, 62:67] = 1
    result = hush.denoise(image)
    assert result[59:70, 59:70].sum() == pytest.approx(15, rel=0.25)
