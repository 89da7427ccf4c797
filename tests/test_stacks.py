"""What the default method makes of stacks and time-lapses."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.noise.differences import measure_across
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.sequences import AlignedExcerpt
from tests import stacks
from tests.images import rms
from tests.stacks import best_3d_blur, lead_db, photographed


def both_ways(noisy, axes="TYX"):
    return hush.denoise(noisy, axes=axes), hush.denoise(noisy, axes=axes, volume=False)


def test_clusters_of_hot_pixels_do_not_hold_a_drifting_stack_in_place():
    rng = np.random.default_rng(0)
    field = gaussian_filter(rng.normal(size=(160, 160)), 2)
    clean = np.array([field[3 * n :, 2 * n :][:128, :128] for n in range(9)]) * 15 / field.std()
    noisy, is_far = rng.normal(clean, 10), np.ones((128, 128), bool)
    for y, x in rng.integers(4, 122, (30, 2)):
        noisy[:, y : y + 2, x : x + 2] += 400
        is_far[y - 3 : y + 5, x - 3 : x + 5] = False
    together, apart = ((one - clean)[:, is_far].std() for one in both_ways(noisy, "ZYX"))
    assert together < 0.8 * apart


def test_a_volume_beats_its_planes_and_any_blur():
    clean = stacks.volume()
    noisy = photographed(clean)
    together, apart = both_ways(noisy, "ZYX")
    assert lead_db(clean, together, apart) > 1
    assert lead_db(clean, together, best_3d_blur(clean, noisy)) > 0.5


@pytest.mark.parametrize(("planes", "lead"), [(2, 1.2), (4, 2.8), (16, 6)])
def test_every_plane_of_a_still_scene_gains_with_their_number(planes, lead):
    clean = stacks.still(planes)
    together, apart = both_ways(photographed(clean))
    assert min(map(lead_db, clean, together, apart)) > lead


@pytest.mark.parametrize(
    "shifts",
    [[(n, -2 * n) for n in range(12)], np.random.default_rng(0).integers(-6, 7, (12, 2))],
    ids=["drift", "jitter"],
)
def test_a_scene_that_moves_as_a_whole_gains_as_a_still_one_and_stays_in_place(shifts):
    clean = stacks.shaken(shifts)
    assert lead_db(clean, *both_ways(photographed(clean))) > 4.5


def test_nothing_crosses_a_cut():
    clean = np.repeat([stacks.scene(seed=1), stacks.scene(seed=2)], 6, 0)
    together, apart = both_ways(photographed(clean))
    assert lead_db(clean[5], together[5], apart[5]) > 3
    other = (clean[6] - clean[6].mean()).ravel()
    assert abs((together[5] - clean[5]).ravel() @ other / (other @ other)) < 0.03


def test_unrelated_planes_lose_nothing_even_if_neighbours_are_insisted_on():
    clean = np.stack([stacks.scene(seed=seed) for seed in range(6)])
    noisy = photographed(clean)
    insisted = hush.denoise(noisy, axes="ZYX", volume=True)
    assert lead_db(clean, insisted, hush.denoise(noisy, axes="ZYX", volume=False)) > -0.15


@pytest.mark.parametrize(
    "light",
    [0.93 ** np.arange(10), [1, 1.2, 0.9, 1.02, 0.8, 1.1, 1, 0.99, 1.15, 0.85]],
    ids=["bleaching", "flicker"],
)
def test_each_plane_keeps_its_brightness_and_its_contrast(light):
    clean = stacks.still(10) * np.reshape(light, (-1, 1, 1))
    noisy = photographed(clean)
    together, apart = both_ways(noisy)
    np.testing.assert_allclose(together.mean((1, 2)), noisy.mean((1, 2)), rtol=0.002)
    np.testing.assert_allclose(together.std((1, 2)), clean.std((1, 2)), rtol=0.05)
    assert lead_db(clean, together, apart) > 4


@pytest.mark.parametrize("blank", [0, 65535, np.nan])
def test_a_blank_plane_stays_blank_and_does_not_reach_its_neighbours(blank):
    clean = stacks.still(7)
    noisy = photographed(clean)
    noisy[3] = blank
    together, apart = both_ways(noisy)
    np.testing.assert_allclose(together[3], noisy[3], rtol=1e-6, atol=1e-5)
    assert min(lead_db(clean[n], together[n], apart[n]) for n in (2, 4)) > 3.5


def test_missing_pixels_stay_where_they_are():
    clean = stacks.still(6)
    noisy = photographed(clean)
    noisy[2, 20:50, 30:70] = noisy[:, 5, 5] = np.nan
    noisy[4, 60, 60] = np.inf
    together, apart = both_ways(noisy)
    known = np.isfinite(noisy)
    np.testing.assert_array_equal(together[~known], noisy[~known])
    assert lead_db(clean[known], together[known], apart[known]) > 3.5


def test_noise_that_repeated_frames_share_is_not_taken_for_specimen():
    clean = stacks.still(5)
    noisy = photographed(clean)
    doubled = hush.denoise(noisy.repeat(2, 0), axes="TYX")
    assert lead_db(clean, doubled[::2], hush.denoise(noisy, axes="TYX")) > -0.5
    copies = noisy[:1].repeat(5, 0)
    np.testing.assert_array_equal(*both_ways(copies))


def test_a_cameras_pattern_does_not_come_out_as_specimen():
    pattern = np.random.default_rng(3).normal(0, 1.5, (96, 96))
    clean = np.repeat(gaussian_filter(stacks.scene(), 5)[None], 20, 0)
    result = hush.denoise(photographed(clean) + pattern, axes="TYX")
    left = ((result - clean).mean(0) * pattern).sum() / (pattern**2).sum()
    assert left < 0.05


def test_still_texture_is_not_taken_for_noise():
    texture = gaussian_filter(np.random.default_rng(4).normal(size=(96, 96)), 0.5)
    clean = np.repeat(100 + 10 * texture[None] / texture.std(), 12, 0)
    noisy = clean + np.random.default_rng(5).normal(0, 3, clean.shape)
    assert hush.make_recipe(noisy, axes="TYX").derived.noise.sigma == pytest.approx(3, rel=0.05)
    assert rms(hush.denoise(noisy, axes="TYX") - clean) < 1.6


@pytest.mark.parametrize("decay", [5, 0.01], ids=["transient", "flash"])
@pytest.mark.parametrize(("radius", "rise", "kept"), [(5, 2, 0.85), (2, 3.5, 0.75)])
def test_events_keep_their_height_and_their_time(radius, rise, kept, decay):
    clean, discs = stacks.events(radius, rise, decay)
    noisy = photographed(clean)
    result = hush.denoise(noisy, axes="TYX")

    def early_and_height(movie):
        trace = np.mean([movie[start - 6 : start + 1, mask].mean(1) for mask, start in discs], 0)
        return trace[-2:] - trace[:3].mean()

    early, height = early_and_height(result) / early_and_height(noisy)[1]
    assert kept < height < 1.1
    assert early < 0.1
    assert rms(result - clean) < rms(best_3d_blur(clean, noisy) - clean)


@pytest.mark.parametrize("speed", [3, 6])
def test_a_moving_spot_leaves_no_ghost(speed):
    rows, columns = np.ogrid[:96, :96]
    places = 10 + speed * np.arange(12)
    spots = np.stack([20 * np.exp(-((rows - 48) ** 2 + (columns - x) ** 2) / 3) for x in places])
    background = gaussian_filter(stacks.scene(), 2)
    found = hush.denoise(photographed(background + spots), axes="TYX") - background
    frames = np.arange(1, 11)
    assert found[frames, 48, places[frames]].mean() > 14
    for step in (-1, 1):
        assert abs((found - spots)[frames, 48, places[frames + step]].mean()) < 1.5


def test_a_dimmer_strength_mixes_the_noisy_stack_back_in():
    noisy = photographed(stacks.still(3, 48))
    full, half = (hush.denoise(noisy, axes="TYX", strength=share) for share in (1, 0.5))
    np.testing.assert_allclose(half, (full + noisy) / 2, atol=1e-3)


def test_nlm_refuses_time_and_names_the_method_to_use():
    with pytest.raises(hush.HushError, match="Use deep"):
        hush.denoise(photographed(stacks.still(3, 48)), "nlm", axes="TYX", volume=True)


def test_differences_mend_a_noise_model_that_is_too_low_in_the_dark():
    clean = np.where(np.arange(128) < 48, 0, stacks.volume(6, 128) / 4)
    noisy = np.random.default_rng(0).normal(clean, 1)
    too_steep = PoissonGaussian(sigma=1, gain=0.25, level=3)
    excerpts = [{0: noisy[n], 1: noisy[n + 1], 2: noisy[n + 2]} for n in range(4)]
    sequences = [AlignedExcerpt.of(planes, (64, 64), too_steep) for planes in excerpts]
    found = measure_across(sequences, too_steep).noise
    assert found.variance(np.array(0)) == pytest.approx(1, rel=0.15)


def test_bright_objects_that_come_and_go_are_not_taken_for_noise():
    spots = 300.0 * (np.random.default_rng(6).random((8, 160, 160)) < 4e-4)
    noisy = photographed(2 + gaussian_filter(spots, (0, 1.5, 1.5))) + np.random.default_rng(
        7
    ).normal(0, 1.5, spots.shape)
    apart, insisted = (
        hush.make_recipe(noisy, axes="ZYX", volume=volume).derived.noise for volume in (False, True)
    )
    assert insisted.variance(20) <= 1.1 * apart.variance(20)


def test_a_dim_spot_that_only_one_frame_shows_is_kept():
    places = [(2 + n % 8, 12 + 18 * (n // 5), 12 + 18 * (n % 5)) for n in range(25)]
    spots = np.zeros((12, 96, 96))
    spots[tuple(np.transpose(places))] = 1
    spots = gaussian_filter(spots, (0, 1.2, 1.2))
    spots *= 3 / spots.max()
    noisy = np.random.default_rng(8).normal(stacks.still(12) / 5 + spots, 1)
    found = hush.denoise(noisy, axes="TYX") - stacks.still(12) / 5
    assert 0.75 < (found * spots).sum() / (spots**2).sum() < 1.15


def test_a_cameras_noisy_pixels_leave_no_dark_specks():
    rng = np.random.default_rng(9)
    deviations = np.where(rng.random((96, 96)) < 0.01, 5, 1)
    result = hush.denoise(rng.normal(0, deviations, (12, 96, 96)), axes="TYX", volume=True)
    assert np.count_nonzero(result < -0.5) < 130


@pytest.mark.parametrize("padding", [0, np.nan])
def test_the_padding_of_a_registered_stack_does_not_mislead_the_alignment(padding):
    rng = np.random.default_rng(10)
    clean = 100 + stacks.shaken(rng.integers(-3, 4, (8, 2)), 128)
    noisy = rng.normal(clean, 4)
    for plane, (top, right) in zip(noisy, rng.integers(1, 16, (8, 2)), strict=True):
        plane[:top] = plane[:, -right:] = padding
    inner = np.s_[:, 40:, :-40]
    together, apart = both_ways(noisy)
    assert lead_db(clean[inner], together[inner], apart[inner]) > 4
