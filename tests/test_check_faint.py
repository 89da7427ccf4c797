"""The faint limit, and the assessment that reports hold."""

import dask.array as da
import numpy as np
import pytest
from napari.layers import Image as ImageLayer
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.image.image import Image
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.quality.faint import FaintCurve
from napari_hush.quality.planting import Spots
from napari_hush.run.assessment import assess

FIELD = np.random.default_rng(0).poisson(25, (192, 192)).astype(np.uint16)


def checked(image, method, **settings):
    recipe = hush.make_recipe(image, method, **settings)
    return hush.check(image, hush.denoise(image, recipe=recipe), recipe=recipe)


def test_a_blur_keeps_the_light_that_its_equation_gives():
    found = checked(FIELD, "gaussian", width=2)
    within_aperture = 1 - np.exp(-(4.5**2) / (2 * (1.5**2 + 2**2)))
    assert found.faint_curve[1] == pytest.approx([within_aperture] * 9, abs=0.04)
    assert found.faint_limit is None
    assert found.faint_sentence.startswith("Even spots of")


def test_the_limit_holds_for_real_spots_of_that_height():
    found = hush.check(ImageLayer(FIELD), hush.denoise(ImageLayer(FIELD)))
    assert f"Spots of {found.faint_limit:g} grey levels or more keep 90%" in str(found)
    points = np.zeros((256, 256))
    points[16::28, 16::28] = 2 * np.pi * 1.5**2
    shapes = gaussian_filter(points, 1.5)

    def kept(height):
        noisy = np.random.default_rng(1).poisson(25 + height * shapes)
        return (hush.denoise(noisy) - 25)[shapes > 0.01].sum() / (noisy - 25)[shapes > 0.01].sum()

    assert kept(0.4 * found.faint_limit) < 0.8 < 0.88 < kept(1.3 * found.faint_limit)


def test_an_older_releases_result_is_not_given_todays_limit():
    recipe = hush.make_recipe(FIELD, "nlm").to_dict()
    recipe["derived"]["hush_version"] = "0.2.0"
    found = hush.check(FIELD, hush.denoise(FIELD, "nlm"), recipe=recipe)
    assert (found.faint_limit, "from Hush 0.2.0" in found.faint_sentence) == (None, True)


def test_without_a_recipe_there_is_no_limit():
    found = hush.check(FIELD, gaussian_filter(1.0 * FIELD, 2))
    assert (found.faint_limit, found.faint_sentence, found.faint_curve) == (None, "", ((), ()))


@pytest.mark.parametrize("locked", [False, True])
def test_each_channel_has_its_own_limit_in_its_own_units(locked):
    image = Image.of(np.stack([FIELD, 10 * FIELD]), "CYX")
    recipe = hush.make_recipe(image.data, "nlm", axes="CYX")
    recipe = recipe.lock() if locked else recipe
    first, second = assess(image, hush.denoise(image.data, recipe=recipe), recipe)
    assert (first.channel, second.channel) == ("1", "2")
    assert (first.sigma, second.sigma) == pytest.approx((5, 50), rel=0.05)
    assert second.curve[0] == pytest.approx(10 * np.array(first.curve[0]))
    assert second.curve[1] == pytest.approx(first.curve[1], abs=0.05)


def test_all_steps_of_a_recipe_count():
    once = hush.denoise(ImageLayer(FIELD), "gaussian", width=2)
    twice = hush.denoise(once, "gaussian", width=2)
    from_start, from_second = (
        hush.check(one, twice, sigma=5).faint_curve[1] for one in (FIELD, once)
    )
    assert from_start[-1] == pytest.approx(0.63, abs=0.04)
    assert from_second[-1] == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(("axes", "words"), [("TYX", "last one frame"), ("ZYX", "1.5 planes")])
def test_spots_in_a_stack_meet_its_neighbours(axes, words):
    stack = np.random.default_rng(0).poisson(25, (6, 96, 96))
    found = checked(stack, "gaussian", axes=axes, volume=True, width=1)
    assert words in found.faint_sentence
    # A blur across frames takes 60% of a flash into the frames around it.
    assert found.faint_curve[1][-1] == pytest.approx(0.39 if axes == "TYX" else 0.92, abs=0.06)


@pytest.mark.parametrize("gain", [4, -4])
def test_planted_spots_bring_their_own_photon_noise(gain):
    rng = np.random.default_rng(0)
    spots = Spots.of(np.ones((1, 300, 300), bool), 1, rng, in_depth=False)
    seen = np.sign(gain) * spots.seen(np.array([100.0]), PoissonGaussian(5, gain), rng)
    light = 100 * spots.shapes
    assert seen.sum() == pytest.approx(light.sum(), rel=0.02)
    assert np.sum((seen - light) ** 2) == pytest.approx(4 * light.sum(), rel=0.1)


def test_the_limit_lies_above_the_last_height_that_fails():
    assert FaintCurve((1, 2, 4, 8), (0.95, 0.5, 0.8, 1)).limit == 6


def test_a_huge_lazy_image_is_assessed_on_samples():
    noisy = da.random.default_rng(0).normal(100, 5, (40_000, 40_000), chunks=256)
    (found,) = assess(Image.of(noisy), da.full_like(noisy, 100), None)
    assert (found.channel, found.verdict, found.before.shape) == ("", "looks right", (192, 192))
    assert found.residual.std() == pytest.approx(1, abs=0.05)


def test_an_assessment_shows_saturation_and_the_window_where_pixels_are_missing():
    noisy = np.random.default_rng(0).normal(100, 10, (384, 384)).clip(max=120)
    result = np.full_like(noisy, 100)
    result[300:310, 20:30] = np.nan
    (found,) = assess(Image.of(noisy), result, None)
    assert found.saturated == pytest.approx(0.023, abs=0.004)
    assert np.isnan(found.after).sum() == 100
