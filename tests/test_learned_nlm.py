import numpy as np
import pytest

import napari_hush as hush
from napari_hush.denoisers.learned_nlm.filter import LearnedMeans
from napari_hush.denoisers.learned_nlm.inputs import BlockInputs, margin
from napari_hush.denoisers.learned_nlm.network import Features, Network
from napari_hush.tiling.tile import Tile
from tests.images import best_blur, gain_db, noisy, photo
from tests.test_nlm import window

SHIPPED = Network.load()


@pytest.mark.parametrize("sigma", [3, 20, 60])
def test_it_beats_blur_and_nlm_at_any_noise_level(sigma):
    clean = photo(192)
    image = noisy(clean, sigma)
    result = hush.denoise(image, "learned_nlm", sigma=sigma)
    assert gain_db(clean, best_blur(clean, image), result) > 1.5
    assert gain_db(clean, hush.denoise(image, "nlm", sigma=sigma), result) > 0.1


def test_extreme_contrast_does_not_make_it_worse_than_the_input():
    clean = 1000 * photo()
    image = noisy(clean, 1)
    assert gain_db(clean, image, hush.denoise(image, "learned_nlm", sigma=1)) > -0.5


def test_the_similarity_inputs_are_nlms_weights_for_the_blocks_centre():
    image = noisy(photo()[40:60, 30:50]) / 20
    (inputs,), _ = BlockInputs(Features("similarity"), image).at(np.array([3]), np.array([5]))
    top, left = 3 + 2, 5 + 2

    def around(y, x):
        return image[top + y - 2 : top + y + 2, left + x - 2 : left + x + 2]

    distances = [
        (window(4, 1.5) * (around(*at) - around(4, 4)) ** 2).sum() for at in np.ndindex(8, 8)
    ]
    np.testing.assert_allclose(inputs[64:128], np.exp(-np.array(distances) / 2**2), atol=1e-5)
    block = image[top : top + 8, left : left + 8]
    np.testing.assert_allclose(inputs[:64] / inputs[-1], (block - block.mean()).ravel(), atol=1e-5)


@pytest.mark.parametrize("aggregation", ["weighted", "plain", "gaussian"])
def test_aggregation_is_a_weighted_mean_of_blocks_at_stride_2(aggregation):
    image = noisy(photo()[40:55, 30:48]) / 20
    bell = np.exp(-((np.arange(8) - 3.5) ** 2) / 8)
    weights = {"weighted": 1 / SHIPPED.errors, "plain": 1, "gaussian": np.outer(bell, bell)}
    reach = 8 + margin(SHIPPED.features)
    inputs = BlockInputs(SHIPPED.features, np.pad(image, reach, "reflect"), (-reach, -reach))
    region = np.pad(image, 8, "reflect")
    totals, norms = np.zeros(region.shape), np.zeros(region.shape)
    for y in range(0, region.shape[0] - 7, 2):
        for x in range(0, region.shape[1] - 7, 2):
            block = np.s_[y : y + 8, x : x + 8]
            noise = SHIPPED(inputs.at(np.array([y]), np.array([x]))[0]).reshape(8, 8)
            totals[block] += weights[aggregation] * (region[block] - noise)
            norms[block] += weights[aggregation]
    found = LearnedMeans(SHIPPED, 1, aggregation)(Tile.whole(image))
    np.testing.assert_allclose(found, totals[8:-8, 8:-8] / norms[8:-8, 8:-8], atol=1e-4)


def test_the_measured_error_is_lowest_inside_a_block():
    assert SHIPPED.errors[3:5, 3:5].max() < SHIPPED.errors[::7, ::7].min()
