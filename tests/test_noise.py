import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from tests.images import noisy, photo, steps

FLAT = np.full((600, 600), 100, np.uint8)


def test_gaussian_noise_is_seeded_and_unclipped():
    image = hush.add_noise(FLAT, sigma=80)
    assert image.dtype == np.float32
    assert (image.mean(), image.std()) == pytest.approx((100, 80), rel=0.005)
    np.testing.assert_array_equal(image, hush.add_noise(FLAT, sigma=80, seed=0))
    assert not np.array_equal(image, hush.add_noise(FLAT, sigma=80, seed=1))
    np.testing.assert_array_equal(hush.add_noise(FLAT, 80, clip=True), image.clip(0, 255))


def test_planes_and_colours_get_different_noise_and_alpha_none():
    image = hush.add_noise(np.zeros((2, 64, 64, 4), np.uint8), sigma=1)
    planes = np.moveaxis(image[..., :3], -1, 0).reshape(6, -1)
    assert np.abs(np.corrcoef(planes) - np.eye(6)).max() < 0.06
    assert not image[..., 3].any()


def test_poisson_variance_is_gain_times_value():
    image = hush.add_noise(FLAT, gain=4)
    assert (image.mean(), image.var()) == pytest.approx((100, 400), rel=0.01)
    assert not (image % 4).any()


@pytest.mark.parametrize("correlation", [0.2, 0.6, 0.9])
def test_correlation_is_that_of_neighbours_even_across_tiles(correlation):
    noise = hush.add_noise(np.zeros((2000, 600)), sigma=3, correlation=correlation)
    assert noise.std() == pytest.approx(3, rel=0.02)
    assert np.mean(noise[1:] * noise[:-1]) / 9 == pytest.approx(correlation, abs=0.03)
    assert np.corrcoef(noise[:, 511], noise[:, 512])[0, 1] == pytest.approx(correlation, abs=0.08)


def test_salt_and_pepper_take_the_range_of_the_data():
    values, counts = np.unique(hush.add_noise(FLAT, salt_pepper=0.1), return_counts=True)
    assert list(values) == [0, 100, 255]
    assert counts / FLAT.size == pytest.approx([0.05, 0.9, 0.05], rel=0.03)
    twelve_bit = np.linspace(90, 4000, 900).reshape(30, 30).astype(np.uint16)
    assert set(hush.add_noise(twelve_bit, salt_pepper=1).flat) == {90, 4000}


@given(st.integers(40, 700), st.integers(7, 30))
def test_noise_is_the_same_for_any_chunking(rows, columns):
    image = np.tile(photo(30), (20, 1))
    image[3, 3] = np.nan
    kinds = {"sigma": 5, "gain": 2, "correlation": 0.5, "salt_pepper": 0.01, "clip": True}
    lazy = hush.add_noise(da.from_array(image, chunks=(rows, columns)), **kinds)
    np.testing.assert_array_equal(lazy.compute(), hush.add_noise(image, **kinds))
    assert np.isnan(lazy.compute()).sum() == 1


@pytest.mark.parametrize("sigma", [8, 25, 70])
def test_the_estimate_sees_through_detail(sigma):
    assert hush.estimate_noise(noisy(photo(256), sigma)).sigma == pytest.approx(sigma, rel=0.1)


def spoil(kind):
    image = noisy(np.full((256, 256), 1000), 10)
    rng = np.random.default_rng(1)
    match kind:
        case "padding":
            return np.pad(image, ((1500, 700), (300, 1900)))
        case "mask":
            image[np.hypot(*np.indices(image.shape) - 128) > 70] = 0
        case "a mask of small cells":
            image[np.hypot(*np.indices(image.shape) % 16 - 8) > 6] = 0
        case "gutters":
            image[::32] = image[:, ::32] = 0
        case "saturation":
            image = (image + np.linspace(0, 60, 256)).clip(max=1035)
        case "hot pixels":
            image[rng.random(image.shape) < 0.003] = 65535
        case "holes":
            image[rng.random(image.shape) < 0.5] = np.nan
        case "sentinels":
            image[rng.random(image.shape) < 0.02] = np.finfo(np.float32).min
        case "one row":
            return image.reshape(1, -1)
    return image


@pytest.mark.parametrize(
    "kind",
    [
        "padding",
        "mask",
        "a mask of small cells",
        "gutters",
        "saturation",
        "hot pixels",
        "holes",
        "sentinels",
        "one row",
    ],
)
def test_the_estimate_is_not_fooled_by(kind):
    assert hush.estimate_noise(spoil(kind)).sigma == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize("photons", [0.2, 2, 200])
def test_low_counts_are_not_taken_for_padding(photons):
    image = np.random.default_rng(0).poisson(photons, (256, 256))
    assert hush.estimate_noise(image).sigma == pytest.approx(photons**0.5, rel=0.08)


def test_an_image_without_noise_measures_zero_and_is_left_alone():
    assert hush.estimate_noise(steps()).sigma == 0
    np.testing.assert_array_equal(hush.denoise(steps()), steps())


@pytest.mark.parametrize("width", [0.7, 1, 2])
def test_simulated_beads_are_not_noise(width):
    beads = gaussian_filter(1.0 * (np.random.default_rng(0).random((256, 256)) < 3e-4), width)
    image = (1000 * beads / beads.max()).round() + 100
    assert hush.estimate_noise(image).sigma < 1.5
    assert np.abs(hush.denoise(image) - image).max() < 5


def test_a_mask_of_middling_value_is_found_at_any_offset():
    image = noisy(photo(256) - 128, 10).astype(float)
    image[:, np.arange(256) % 16 < 8] = 0
    expected = hush.estimate_noise(np.where(image == 0, np.nan, image)).sigma
    for offset in (0, 1000):
        assert hush.estimate_noise(image + offset).sigma == pytest.approx(expected)


def test_channels_are_measured_apart_and_time_together():
    sigmas = np.array([2, 9, 30])
    stack = noisy(np.zeros((4, 3, 64, 64)), 1) * sigmas[:, None, None]
    model = hush.estimate_noise(stack, axes="TCYX")
    assert model.sigma == pytest.approx(sigmas, rel=0.05)
    assert hush.estimate_noise(stack).sigma.shape == (4, 3)
    np.testing.assert_allclose(
        hush.denoise(stack, "nlm", axes="TCYX", noise=model),
        hush.denoise(stack, "nlm", axes="TCYX"),
        atol=1e-3,
    )


def test_the_search_of_a_blank_slide_is_short_and_can_be_stopped():
    reads = []

    def read(block_id=None):
        reads.append(block_id)
        inside = all(20 <= index < 24 for index in block_id)
        return noisy(np.zeros((128, 128)), 10 * inside, seed=block_id)

    def stop(*_):
        if len(reads) > 40:
            raise KeyError

    slide = da.map_blocks(read, chunks=((128,) * 100,) * 2, meta=np.empty((0, 0), np.float32))
    with pytest.raises(KeyError):
        hush.estimate_noise(slide, progress=stop)
    assert len(reads) < 80
    assert hush.estimate_noise(slide).sigma == pytest.approx(10, rel=0.03)
    assert len(reads) < 1500


@pytest.mark.parametrize(
    "options", [{"salt_pepper": 0.2}, {"sigma": 900, "clip": True}, {"gain": 2}]
)
def test_no_data_values_are_neither_the_images_extremes_nor_changed(options):
    image = np.tile(np.linspace(10, 200, 40, dtype=np.float32), (40, 1))
    image[0, :2] = np.finfo(np.float32).min, np.finfo(np.float32).max
    result = hush.add_noise(image, **options)
    np.testing.assert_array_equal(result[0, :2], image[0, :2])
    if "gain" not in options:
        assert (result[1:].min(), result[1:].max()) == (10, 200)


def test_a_blank_slide_is_only_sampled_if_the_noise_is_given():
    reads = []

    def read(block_id=None):
        reads.append(block_id)
        return np.zeros((128, 128), np.float32)

    slide = da.map_blocks(read, chunks=((128,) * 60,) * 2, meta=np.empty((0, 0), np.float32))
    assert not hush.denoise(slide, "gaussian", width=2, sigma=5)[:100, :100].compute().any()
    assert len(reads) < 600


def test_a_blank_slide_is_still_searched_for_a_setting_that_is_open():
    def read(block_id=None):
        return noisy(photo(128), 10) if block_id == (41, 3) else np.zeros((128, 128), np.float32)

    slide = da.map_blocks(read, chunks=((128,) * 60,) * 2, meta=np.empty((0, 0), np.float32))
    found, expected = (
        hush.make_recipe(one, "gaussian", sigma=10) for one in (slide, read((41, 3)))
    )
    assert found.derived.channels == expected.derived.channels
