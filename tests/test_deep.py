import threading

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.denoisers.deep.inputs import network_inputs
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.networks.architecture import Architecture
from napari_hush.networks.cells import Area
from napari_hush.networks.forward import forward
from napari_hush.noise.map import NoiseMap
from tests.images import best_blur, cells, gain_db, noisy, photo, rms, stripes

CLEAN = photo(192)
IMAGE = noisy(CLEAN, 25)
NOISE = NoiseMap(1, 0.1, 4, 0.2, 0.3, area=Area(0, 0, 72, 104))


def test_it_is_the_default_and_beats_blur_and_epll():
    result = hush.denoise(IMAGE)
    np.testing.assert_array_equal(result, hush.denoise(IMAGE, "deep"))
    assert gain_db(CLEAN, best_blur(CLEAN, IMAGE), result) > 2.5
    assert gain_db(CLEAN, hush.denoise(IMAGE, "epll"), result) > 0.1


def test_it_computes_what_keras_does():
    from napari_hush.training.keras_unet import build

    inputs = network_inputs(IMAGE[:72, :104] / 25, NOISE)
    expected = np.asarray(
        build(PlaneNetwork.load().architecture, PlaneNetwork.load().kernels)(inputs[None])
    )[0]
    np.testing.assert_allclose(
        forward(PlaneNetwork.load(), inputs, (0, 0, 72, 104)), expected, atol=1e-3
    )


def test_a_model_of_another_architecture_runs_as_its_header_says(tmp_path):
    from napari_hush.training.keras_unet import build

    architecture = Architecture(PlaneNetwork.INPUTS, (16, 32), 2, outputs=PlaneNetwork.OUTPUTS)
    model = build(architecture)
    kernels = {one.name: model.get_layer(one.name).get_weights()[0] for one in architecture.layers}
    # A new network adds almost nothing, which would hide its seams.
    kernels["tail"] *= 100
    PlaneNetwork(architecture, kernels).save(tmp_path / "small.hush")
    loaded = PlaneNetwork.load(tmp_path / "small.hush")
    assert loaded.architecture == architecture

    inputs = network_inputs(IMAGE[:72, :104] / 25, NOISE)
    expected = np.asarray(build(architecture, kernels)(inputs[None]))[0]
    np.testing.assert_allclose(forward(loaded, inputs, (0, 0, 72, 104)), expected, atol=1e-3)

    whole, tiled = (hush.denoise(IMAGE, model=loaded, chunks=edge) for edge in (192, 67))
    assert rms(whole - IMAGE) > 5
    np.testing.assert_allclose(tiled, whole, atol=0.01)


@pytest.mark.parametrize("method", ["deep", "epll", "nlm", "learned_nlm", "bilateral"])
def test_shot_noise_is_removed_better_than_as_white_noise(method):
    clean = np.where(np.arange(192) < 96, 0.02, 2) * CLEAN + 1
    image = hush.add_noise(clean, gain=1)
    result, dim = hush.denoise(image, method), np.s_[:, :90]
    as_white = hush.denoise(image, method, sigma=rms(image - clean))
    assert gain_db(clean, as_white, result) > 0.3
    assert result[dim].mean() == pytest.approx(image[dim].mean(), rel=0.02)


@pytest.mark.parametrize("method", hush.methods())
def test_correlated_noise_is_removed_better_than_as_white_noise(method):
    clean = 255 * cells()
    image = hush.add_noise(clean, 20, correlation=0.6)
    assert gain_db(clean, hush.denoise(image, method, sigma=10), hush.denoise(image, method)) > 1


def test_strength_sets_how_much_goes():
    removed = [IMAGE - hush.denoise(IMAGE, strength=strength) for strength in (0, 0.5, 1, 2)]
    assert not removed[0].any()
    np.testing.assert_allclose(removed[1], removed[2] / 2, atol=1e-3)
    assert rms(removed[3]) > 1.05 * rms(removed[2])


def test_a_clean_image_is_left_alone():
    assert hush.psnr(CLEAN, hush.denoise(CLEAN), data_range=255) > 42


def test_bright_spots_keep_their_sum():
    spots = np.zeros((256, 256))
    spots[16::32, 16::32] = 1
    spots = gaussian_filter(spots, 1.5)
    spots *= 10 / spots.max()
    near = gaussian_filter(spots, 1) > 0.1
    image = noisy(spots, 1)
    assert hush.denoise(image)[near].sum() == pytest.approx(image[near].sum(), rel=0.05)


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_pure_noise_grows_no_spots(correlation):
    image = hush.add_noise(np.zeros((256, 256)), 1, correlation=correlation)
    result = hush.denoise(image, keep_light=False)
    assert np.abs(result).max() < np.abs(gaussian_filter(image, 3)).max()


def test_it_adapts_to_your_images_while_another_job_runs(tmp_path):
    expected, found = hush.denoise(IMAGE), []
    training = threading.Event()

    def denoise_meanwhile():
        training.wait(120)
        found.extend(hush.denoise(IMAGE) for _ in range(5))

    other = threading.Thread(target=denoise_meanwhile)
    other.start()
    settings = {"epochs": 1, "steps_per_epoch": 100, "learning_rate": 3e-3}
    images = [stripes(256, seed) for seed in range(2)]
    path = tmp_path / "mine.hush"
    model = hush.train(
        images, "deep", output=path, progress=lambda r: r.total and training.set(), **settings
    )
    other.join()
    np.testing.assert_array_equal(found, [expected] * 5)
    clean = stripes(128, 9)
    image = noisy(clean, 40)
    gain = gain_db(clean, hush.denoise(image), hush.denoise(image, model=path))
    assert gain > 0.8
    assert 0.4 < model.training["gain_db"] < 2 * gain
