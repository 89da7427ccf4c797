"""Along which axis the default method looks for neighbours."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, shift

import napari_hush as hush
from tests import stacks
from tests.stacks import photographed


def chosen(noisy, **settings):
    return hush.make_recipe(noisy, **settings).derived


@pytest.mark.parametrize(
    "clean",
    [
        stacks.still(4),
        stacks.still(30),
        stacks.volume(),
        stacks.shaken([(n, n) for n in range(8)]),
        np.stack([shift(stacks.scene(), (0, 0.7 * n), mode="reflect") for n in range(12)]),
        stacks.events(5, 2, 5)[0],
    ],
    ids=["four repeats", "still", "volume", "drift", "slow drift", "calcium"],
)
def test_an_unnamed_axis_is_used_if_it_shows_a_sequence(clean):
    derived = chosen(photographed(clean))
    assert (derived.volume, derived.volume_axis) == ("?", 0)


@given(count=st.sampled_from([2, 3, 4, 5, 12, 40]), seed=st.integers(0, 1000))
def test_stains_of_the_same_cells_are_no_sequence(count, seed):
    assert chosen(photographed(stacks.stains(count, seed), seed)).volume is False


@pytest.mark.parametrize("seed", range(3))
def test_dim_stains_are_no_sequence_either(seed):
    assert chosen(photographed(1.5 + stacks.stains(12, seed, 192) / 8, seed)).volume is False


@pytest.mark.parametrize("axes", [None, "CYX"])
def test_stains_come_out_as_each_does_alone(axes):
    noisy = photographed(stacks.stains(12, 0, 64))
    np.testing.assert_allclose(hush.denoise(noisy, axes=axes)[7], hush.denoise(noisy[7]), atol=1e-3)


def test_named_channels_are_not_mixed_however_alike():
    assert chosen(photographed(stacks.still(6)), axes="CYX").volume is False


def test_planes_without_structure_are_left_in_doubt():
    assert chosen(photographed(np.full((8, 64, 64), 10))).volume is False


@pytest.mark.parametrize("axis", [0, 1])
def test_of_two_unnamed_axes_the_sequence_is_used_and_the_channels_stay_apart(axis):
    noisy = photographed(np.stack([stacks.stains(3, 0, 64)] * 8, axis))
    assert chosen(noisy).volume_axis == axis
    alone = hush.denoise(noisy.take(1, 1 - axis), axes="ZYX")
    np.testing.assert_allclose(hush.denoise(noisy).take(1, 1 - axis), alone, atol=1e-3)


@pytest.mark.parametrize(("axes", "still_axis"), [("TZYX", "T"), ("ZTYX", "Z")])
def test_of_time_and_depth_the_one_that_helps_is_used(axes, still_axis):
    planes = np.stack([stacks.scene(64, seed) for seed in range(6)])
    assert chosen(photographed(np.stack([planes] * 6)), axes=axes).volume == still_axis


def test_the_recipe_says_how_many_planes_help():
    still, changing = (
        chosen(photographed(clean), axes="TYX").volume_planes
        for clean in (stacks.still(16), stacks.volume())
    )
    assert still == 16
    assert 2 <= changing <= 8


def test_unrelated_planes_go_one_by_one():
    clean = np.stack([stacks.scene(seed=seed) for seed in range(6)])
    assert chosen(photographed(clean), axes="ZYX").volume is False


def test_a_few_very_bright_spots_do_not_hide_a_still_scene():
    clean = stacks.still(8, 128) / 10
    clean[:, 20::40, 30::40] = 3000
    assert chosen(photographed(gaussian_filter(clean, (0, 1.5, 1.5)))).volume == "?"


def test_insisting_on_planes_that_a_lock_took_for_channels_names_the_lock():
    noisy = photographed(stacks.stains(3, 0, 64))
    with pytest.raises(hush.HushError, match="unlock"):
        hush.denoise(noisy, recipe=hush.make_recipe(noisy).lock(), volume=True)


def test_planes_that_share_only_their_coarse_shape_go_one_by_one():
    fine = np.stack([stacks.scene(seed=seed) for seed in range(6)])
    clean = 30 + 4 * gaussian_filter(stacks.scene(seed=9), 10) + fine
    assert chosen(photographed(clean), axes="ZYX").volume is False


def test_spots_that_blink_on_an_empty_background_go_one_by_one():
    rng = np.random.default_rng(0)
    spots = gaussian_filter(50.0 * (rng.random((20, 128, 128)) < 5e-4), (0, 1.3, 1.3))
    assert chosen(rng.normal(spots, 1), axes="TYX").volume is False
