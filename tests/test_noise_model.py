import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush import HushError
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from tests.images import cells, gain_db, noisy, rms, stripes

SCENE = cells(320)


def camera(peak, gain=2.5, read=3.0, offset=100):
    rng = np.random.default_rng(0)
    frame = offset + gain * rng.poisson(peak * SCENE) + rng.normal(0, read, SCENE.shape)
    levels = offset + gain * peak * np.quantile(SCENE, [0.1, 0.5, 0.9])
    return frame, levels, np.sqrt(read**2 + gain * (levels - offset))


@pytest.mark.parametrize("peak", [4, 30, 1000])
@pytest.mark.parametrize("change", ["none", "rounded", "padded", "subtracted", "saturated"])
def test_the_level_is_right_at_every_intensity(peak, change):
    frame, levels, expected = camera(peak)
    shift = -levels[1] * (change == "subtracted")
    frame = {
        "rounded": frame.round().astype(np.uint16),
        "padded": np.pad(frame, 200),
        "saturated": frame.clip(max=np.quantile(frame, 0.998)),
    }.get(change, frame + shift)
    found = np.sqrt(hush.estimate_noise(frame).variance(levels + shift))
    assert found == pytest.approx(expected, rel=0.1)


def test_gain_and_constant_are_the_cameras():
    model = hush.estimate_noise(camera(300)[0])
    assert model.gain == pytest.approx(2.5, rel=0.1)
    assert model.constant == pytest.approx(9 - 250, rel=0.2)
    assert "growing with brightness (gain 2." in str(model)


def test_the_noise_that_clipping_leaves_is_measured_at_each_place():
    image, other = (noisy(100 * SCENE - 25, 10, seed).clip(0) for seed in range(2))
    sigmas = hush.estimate_noise(image).map(image)
    for part in (SCENE < 0.27, SCENE > 0.45):
        assert rms(sigmas[part]) == pytest.approx(rms((image - other)[part]) / 2**0.5, rel=0.15)


@pytest.mark.parametrize("widths", [(0, 0.7), (0.6, 0), (0.8, 0.8)])
def test_correlation_is_found_along_each_axis(widths):
    noise = gaussian_filter(noisy(np.zeros(SCENE.shape), 20), widths)
    down, across = (np.mean(noise * np.roll(noise, 1, axis)) / noise.var() for axis in (0, 1))
    model = hush.estimate_noise(200 * SCENE + noise)
    assert (model.correlation_y, model.correlation_x) == pytest.approx((down, across), abs=0.06)
    assert model.sigma == pytest.approx(rms(noise), rel=0.1)


def texture(kind):
    y, x = np.indices((256, 256))
    mottle = gaussian_filter(np.random.default_rng(1).normal(size=x.shape), 2)
    return {
        "grating": 40 * np.sin(x),
        "slanted grating": 40 * np.sin(2 * x + 1.3 * y),
        "checks": 60.0 * ((x // 4 + y // 4) % 2),
        "fibres": stripes(256, 0),
        "mottle": 30 * mottle / mottle.std(),
    }[kind]


@pytest.mark.parametrize("sigma", [3, 15])
@pytest.mark.parametrize("kind", ["grating", "slanted grating", "checks", "fibres", "mottle"])
def test_a_texture_that_fills_the_image_is_not_noise(kind, sigma):
    clean = texture(kind)
    image = noisy(clean, sigma)
    assert hush.estimate_noise(image).sigma < 1.5 * sigma
    assert gain_db(clean, image, hush.denoise(image)) > -0.2


def test_a_known_camera_can_be_given():
    frame, *_ = camera(30)
    clean, known = 100 + 75 * SCENE, hush.NoiseModel(3, gain=2.5, level=100)
    assert abs(gain_db(clean, hush.denoise(frame), hush.denoise(frame, noise=known))) < 0.3
    with pytest.raises(HushError, match="correlation_x must be"):
        hush.NoiseModel(3, correlation_x=1)


def test_the_transform_levels_the_noise_and_inverts():
    noise = PoissonGaussian(3, 2.5, 100)
    for photons in (5, 500):
        values = noisy(100 + 2.5 * np.random.default_rng(1).poisson(photons, 10**5), 3).astype(
            float
        )
        assert noise.stabilised(values).std() == pytest.approx(1, rel=0.03)
        np.testing.assert_allclose(noise.unstabilised(noise.stabilised(values)), values)
