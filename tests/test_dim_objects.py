"""What a matched filter can find keeps its light, and noise alone grows no spots."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import center_of_mass, gaussian_filter

import napari_hush as hush
from benchmarks import planted
from benchmarks.objects import detections
from napari_hush.denoisers.deep import objects
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from tests.images import gain_db, noisy, photo

WHITE = PoissonGaussian(1)


def spot(row, column, width, peak, shape=(64, 64)):
    y, x = np.indices(shape)
    bell = np.exp(-0.5 * ((y - row) ** 2 + (x - column) ** 2) / width**2)
    return np.float32(peak * bell)


@pytest.mark.parametrize(
    ("ground", "width"), [("flat", 1.5), ("flat", 3), ("photons", 2), ("haze", 1.5), ("sparse", 2)]
)
def test_barely_detectable_spots_keep_their_light(ground, width):
    scene = planted.planted_spots(width, 5.5, ground)
    kept, without = (scene.kept(hush.denoise(scene.noisy, keep_light=on)) for on in (True, False))
    assert max(80, without + 5) < kept < 110


@pytest.mark.parametrize("ground", ["correlated", "cells", "crowded"])
@pytest.mark.parametrize("width", [1, 3])
def test_spots_of_seven_sigma_keep_their_light_and_gain_none(ground, width):
    scene = planted.planted_spots(width, 7, ground, edge=256)
    assert 90 < scene.kept(hush.denoise(scene.noisy)) < 110


def test_spots_keep_their_light_under_a_noise_map():
    scene = planted.planted_spots(1.5, 6, "flat")
    shading = np.linspace(0.4, 2.5, len(scene.noisy))
    result = hush.denoise((scene.noisy - scene.background) * shading)
    assert 88 < scene.kept(result / shading + scene.background) < 110


def test_bright_spots_are_left_as_they_were():
    scene = planted.planted_spots(1.5, 30, "flat", edge=128)
    on, off = (hush.denoise(scene.noisy, keep_light=keep) for keep in (True, False))
    assert scene.kept(on) == pytest.approx(scene.kept(off), abs=0.3)


def test_a_dim_filament_keeps_its_light():
    rng = np.random.default_rng(0)
    scene = planted.planted(planted.filaments(320, 1.5, rng), 0.8, "flat", rng)
    kept, without = (scene.kept(hush.denoise(scene.noisy, keep_light=on)) for on in (True, False))
    assert max(85, without + 0.5) < kept < 110


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_dim_and_bright_spots_in_stacks_keep_their_ratio(axes):
    scenes = [planted.protocol_spots(peak, seed=peak, edge=112) for peak in (8, 13)]
    dim, bright = (one.kept(hush.denoise(one.noisy, axes=axes)) for one in scenes)
    assert dim == pytest.approx(100, abs=10)
    assert bright == pytest.approx(100, abs=7 if axes == "ZYX" else 13)


def test_spots_in_few_planes_keep_their_light_on_texture_that_lasts():
    scene = planted.planted_in_stack((1.5, 1.3, 1.3), 7, "cells", edge=160)
    assert 85 < scene.kept(hush.denoise(scene.noisy, axes="ZYX")) < 110


def test_a_faint_spot_that_lasts_keeps_its_light_without_each_frames_noise():
    rng = np.random.default_rng(0)
    field = planted.spots((128, 128), (1.5, 1.5), (20, 20), rng) * np.ones((16, 1, 1))
    scene = planted.planted(field, planted.peak_for(6, (1.5, 1.5), "flat") / 4, "flat", rng)
    result = hush.denoise(scene.noisy, axes="TYX")
    assert 88 < scene.kept(result) < 110
    assert result.std(0)[field[0] > 0.8].mean() < 0.2


def test_spots_that_only_several_planes_show_make_it_use_them():
    rng = np.random.default_rng(0)
    scene = planted.protocol_spots(8, seed=0, edge=128)
    haze = gaussian_filter(rng.normal(size=scene.noisy.shape), (0, 12, 12))
    haze *= 12 / haze.std()
    without = haze + rng.poisson(scene.background)
    assert hush.make_recipe(without, axes="ZYX").derived.volume is False
    assert hush.make_recipe(haze + scene.noisy, axes="ZYX").derived.volume == "Z"


@pytest.mark.parametrize("shape", [(512, 512), (16, 128, 128)])
@pytest.mark.parametrize("noise", [{"sigma": 1}, {"sigma": 1, "correlation": 0.3}, {"gain": 1}])
def test_pure_noise_grows_hardly_a_spot(shape, noise):
    copies = (hush.add_noise(np.ones(shape), **noise, seed=seed) for seed in range(3))
    results = np.stack([hush.denoise(copy, axes="ZYX"[-len(shape) :]) for copy in copies])
    # A spot that spans several planes counts once.
    flattened = results.reshape(len(results), -1, *shape[-2:]).max(1)
    assert sum(map(detections, flattened - 1)) <= 4
    assert results.mean() == pytest.approx(1, abs=0.01)


def test_the_mirrored_edge_grows_no_spots():
    """Nearly all of this strip is edge."""
    own = np.random.default_rng(0).normal(size=(4, 40_000)).astype(np.float32)
    light = objects.lost_light(own, np.zeros_like(own), WHITE, (0, 0))
    assert np.count_nonzero(light > 1) < 20


def test_noise_that_was_told_too_low_grows_no_spots():
    own = np.random.default_rng(0).normal(0, 1.4, (256, 256)).astype(np.float32)
    assert detections(objects.lost_light(own, np.zeros_like(own), WHITE, (0, 0))) <= 2


def test_a_photograph_pays_little():
    clean = photo(256)
    on, off = (hush.denoise(noisy(clean, 25), keep_light=keep) for keep in (True, False))
    assert gain_db(clean, off, on) > -0.1


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(1, 3), st.floats(30, 31), st.floats(30, 31), st.floats(0, 1))
def test_a_spot_gets_back_what_it_lost_where_it_is(width, row, column, share_left):
    own = spot(row, column, width, 7 / (np.sqrt(np.pi) * width))
    refitted = share_left * own + objects.lost_light(own, share_left * own, WHITE, (0, 0))
    assert refitted.sum() == pytest.approx(own.sum(), rel=0.25)
    assert center_of_mass(refitted) == pytest.approx((row, column), abs=0.06)


def test_the_light_depends_on_nothing_beyond_its_reach():
    rng = np.random.default_rng(0)
    field = (
        planted.spots((200, 200), (2.5, 2.5), (27, 27), rng) + planted.filaments(200, 1, rng) / 2
    )
    own, result = np.float32(1.4 * field + rng.normal(size=field.shape)), np.float32(field / 2)
    whole, inner = (
        objects.lost_light(own, result, WHITE, (0, 0)),
        np.s_[objects.REACH : -objects.REACH],
    )
    for top, left in rng.integers(0, 90, (12, 2)):
        part = np.s_[top : top + 101, left : left + 110]
        light = objects.lost_light(own[part], result[part], WHITE, (top, left))
        assert light[inner, inner].any()
        np.testing.assert_allclose(light[inner, inner], whole[part][inner, inner], atol=1e-5)


def test_tiles_gain_and_offset_change_nothing():
    image = planted.planted_spots(2, 5, "haze", edge=300).noisy
    whole = hush.denoise(image)
    np.testing.assert_allclose(hush.denoise(image, chunks=101), whole, atol=1e-3)
    np.testing.assert_allclose((hush.denoise(7 * image + 100) - 100) / 7, whole, atol=1e-2)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (7, 9)])
def test_the_smallest_planes_work(shape):
    own = spot(0, 0, 1, 5, shape)
    assert np.isfinite(objects.lost_light(own, np.zeros_like(own), WHITE, (0, 0))).all()


def test_a_format_1_recipe_gives_no_light_back():
    old = hush.Recipe.from_dict({"format": "hush-recipe", "version": 1, "method": "deep"})
    assert old.settings["keep_light"] is False
