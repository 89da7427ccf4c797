"""What the default method learns from a whole time-lapse."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from benchmarks import movies
from benchmarks.recordings import Stimulated, deforming, long_recording
from napari_hush.denoisers.deep.recording import blocks, courses, learning
from napari_hush.denoisers.deep.recording.jitter import shifts_of
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.tiling import parts
from napari_hush.tiling.parts import Parts
from tests import stacks
from tests.images import rms


def rng(seed=0):
    return np.random.default_rng(seed)


def denoised(movie, **settings):
    return hush.denoise(movie, axes="TYX", **settings)


@pytest.fixture(scope="module")
def calcium():
    return long_recording(rng(), 3, frames=400, edge=48)


@pytest.fixture
def small_parts(monkeypatch):
    """So that a small movie has several, along every axis."""
    monkeypatch.setattr(parts, "PART_PIXELS", 80 * 30 * 30)
    monkeypatch.setattr(parts, "_MOST_FRAMES", 80)


@pytest.mark.parametrize("together", [True, False])
def test_responses_keep_their_height_and_reach_no_other_cell(together):
    movie = Stimulated.drawn(rng(1), 4, 5, together=together)
    kept, leaked = movie.kept_and_leaked(denoised(movie.noisy))
    assert kept == pytest.approx(1, abs=0.1)
    assert abs(leaked) < 0.05


def test_a_populations_response_in_a_short_movie_does_not_pass_for_flicker():
    movie = Stimulated.drawn(rng(), 7, 5, together=True, frames=40)
    kept, leaked = movie.kept_and_leaked(denoised(movie.noisy))
    assert kept > 0.9
    assert abs(leaked) < 0.05


def test_a_short_recording_gains_from_both_ways(calcium, monkeypatch):
    noisy, truth = calcium.noisy[100:160], calcium.truth[100:160]
    error = rms(denoised(noisy) - truth)
    for unproven in 0, 1:
        monkeypatch.setattr(learning, "_UNPROVEN", unproven)
        assert error < rms(denoised(noisy) - truth)


def test_slow_diffusion_is_not_frozen():
    movie = movies.diffusing_spots(40, 0.15)
    assert movie.ruler(denoised(movie.case.noisy))[0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("frames", [16, 70, 150])
def test_a_frame_with_the_shutter_closed_shows_next_to_nothing(frames):
    specimen = gaussian_filter(rng().normal(size=(128, 128)), 3)
    photons = np.repeat(3 * ((specimen - specimen.min()) / np.ptp(specimen))[None], frames, 0)
    photons[8] = 0
    result = denoised(rng(1).poisson(photons) + rng(2).normal(0, 1.5, photons.shape))
    assert abs(np.polyfit(photons[0].ravel(), result[8].ravel(), 1)[0]) < 0.06


@pytest.mark.parametrize("dark", [np.s_[13], np.s_[40], np.s_[:40]], ids=str)
def test_dark_frames_of_a_bright_scene_get_no_structure(calcium, dark):
    truth = 100 * calcium.truth[:80]
    truth[dark] = 2
    assert rms((denoised(rng().poisson(truth)) - truth)[dark]) < 0.4


@pytest.mark.parametrize("frames", [30, 150])
def test_a_frame_that_is_out_of_focus_does_not_get_its_neighbours_detail(frames):
    sharp = gaussian_filter(rng().normal(0, 3, (48, 48)), 0.8)
    detail, truth = sharp - gaussian_filter(sharp, 2), np.repeat(sharp[None], frames, 0)
    truth[15] -= detail
    lent = (denoised(rng(1).normal(truth, 1)) - truth)[15]
    assert np.sum(lent * detail) < 0.1 * np.sum(detail**2)


@pytest.mark.parametrize(("height", "chance", "least"), [(0.55, 0.1, 0.7), (0.9, 0.005, 0.75)])
def test_dim_flashes_of_one_frame_stay(height, chance, least):
    """They have 4 and 7 σ in a cell's trace."""
    masks = Stimulated.drawn(rng(), 0, 1, together=True, frames=40).masks[::3]
    flashes = height * (rng().random((200, len(masks))) < chance)
    result = denoised(rng(1).normal(np.tensordot(2 + flashes, masks, 1), 1))
    traces = np.tensordot(result, masks / masks.sum((1, 2), keepdims=True), ((1, 2), (1, 2)))
    flashes -= flashes.mean(0)
    assert np.sum(traces * flashes) / np.sum(flashes**2) > least


def test_quick_oscillations_stay():
    masks = Stimulated.drawn(rng(), 0, 1, together=True, frames=40).masks
    swings = np.sin(2 * np.pi * np.arange(140)[:, None] / 3.1 + rng().uniform(0, 7, 36))
    result = denoised(rng(1).normal(np.tensordot(2 + 0.4 * swings, masks, 1), 1))
    traces = np.tensordot(result, masks / masks.sum((1, 2), keepdims=True), ((1, 2), (1, 2)))
    assert np.sum((traces - traces.mean(0)) * swings) / np.sum(swings**2) > 0.85 * 0.4


def test_grain_that_is_new_in_each_frame_of_a_still_scene_goes():
    truth = 100 + 60 * gaussian_filter(rng().normal(size=(64, 64)), 1) * np.ones((30, 1, 1))
    grain = gaussian_filter(rng(1).normal(size=truth.shape), (0, 1, 1), mode="wrap")
    assert rms(denoised(truth + 10 * grain / grain.std()) - truth) < 4.5


def test_a_long_recording_gains_far_more_than_a_blur_and_its_errors_hold(calcium):
    result, error = denoised(calcium.noisy, uncertainty=True)
    blurs = (gaussian_filter(calcium.noisy, (along, 0.9, 0.9)) for along in (2, 3, 4))
    assert calcium.psnr(result) > max(map(calcium.psnr, blurs)) + 6
    assert 0.9 < np.mean(np.abs(result - calcium.truth) < 1.96 * error) < 0.99


def test_a_mosaic_is_learnt_from_colour_by_colour(calcium, monkeypatch):
    monkeypatch.setattr(parts, "PART_PIXELS", 160 * 40 * 48)
    truth = (20 + 4 * calcium.truth[:160]) * np.tile([[0.4, 1], [1, 0.6]], (24, 24))
    noisy = rng().poisson(truth)
    assert hush.estimate_noise(noisy, axes="TYX").mosaic
    whole = denoised(noisy)
    assert rms(whole - truth) < 0.185 * rms(noisy - truth)
    tiled = denoised(da.from_array(noisy), chunks=27)[5].compute()
    np.testing.assert_allclose(tiled, whole[5], atol=5e-3)


def test_jitter_is_followed_and_stays_in_the_result():
    movie = long_recording(rng(), 3, frames=200, edge=64, jitter=4)
    assert rms(denoised(movie.noisy) - movie.truth) < 0.13 * rms(movie.noisy - movie.truth)


def test_shifts_are_found_only_where_there_are_some():
    true = rng().integers(-5, 6, (40, 2))
    moving = rng(1).normal(stacks.shaken(true), 8).astype(np.float32)
    misses = [shifts_of(moving, PoissonGaussian(8)) + sign * true for sign in (1, -1)]
    assert min(np.ptp(one, axis=0).max() for one in misses) == 0
    assert not shifts_of(rng().standard_normal((40, 64, 64), np.float32), PoissonGaussian(1)).any()


def test_flicker_and_bleaching_stay(calcium):
    light = np.linspace(1.4, 0.7, 400) * rng().lognormal(0, 0.05, 400)
    truth = calcium.truth * light[:, None, None]
    noisy = rng(1).poisson(truth)
    result = denoised(noisy)
    np.testing.assert_allclose(result.mean((1, 2)), noisy.mean((1, 2)), rtol=0.02)
    assert np.polyfit(truth.std((1, 2)), result.std((1, 2)), 1)[0] == pytest.approx(1, abs=0.05)


def test_rows_that_a_motion_correction_left_blank_are_missing():
    movie = long_recording(rng(), 3, frames=200, edge=64)
    is_blank = np.broadcast_to(rng().random((200, 64, 1)) < 0.03, movie.noisy.shape)
    result = denoised(np.where(is_blank, 0, movie.noisy + 100))
    assert not result[is_blank].any()
    without = rms(denoised(movie.noisy) - movie.truth)
    assert rms((result - 100 - movie.truth)[~is_blank]) < 1.1 * without


def test_what_happens_once_in_a_long_recording_stays():
    truth = np.repeat(stacks.scene()[None, :64, :64], 150, 0)
    y, x = np.indices((64, 64))
    visitor = np.zeros_like(truth)
    for step in range(10):
        visitor[70 + step] = 14 * np.exp(-((y - 30) ** 2 + (x - 10 - 5 * step) ** 2) / 6)
    found = denoised(rng().poisson(truth + visitor)) - truth
    assert np.sum(found * visitor) / np.sum(visitor**2) > 0.8


def test_pure_noise_gives_no_activity():
    result = denoised(rng().poisson(5, (200, 64, 64)), volume=True)
    assert result.std() < 0.05 * 5**0.5
    assert np.mean(np.abs(result - 5) > 0.3 * 5**0.5) < 1e-4


@pytest.mark.usefixtures("small_parts")
def test_tiles_and_single_frames_have_the_pixels_of_the_full_run():
    noisy = long_recording(rng(), 3, frames=140, edge=56, jitter=2).noisy
    noisy[100, 20:26, 30:36] += 9
    whole = denoised(noisy)
    lazy = denoised(da.from_array(noisy, (7, 56, 56)), chunks=25)
    for some in (np.s_[100], np.s_[69:71, 10:40]):
        np.testing.assert_allclose(lazy[some].compute(), whole[some], atol=2e-3)


@pytest.mark.usefixtures("small_parts")
def test_parts_leave_no_seams_and_one_frame_waits_only_for_its_own(calcium, monkeypatch):
    learnt, learn = [], learning.learn
    monkeypatch.setattr(
        "napari_hush.denoisers.deep.learn",
        lambda frames, **told: (learnt.append(len(frames)), learn(frames, **told))[1],
    )
    lazy = denoised(da.from_array(calcium.noisy[:240], (1, 48, 48)))
    errors = np.abs(lazy[:30].compute() - calcium.truth[:30]).mean((0, 1))
    at_first = len(learnt)
    lazy[3].compute()
    assert 4 <= at_first == len(learnt) < 12
    assert errors[20:28].mean() < 1.2 * errors.mean()


def test_the_first_pass_counts_in_the_progress(calcium, monkeypatch):
    def steps(frames_in_a_part):
        totals = []
        monkeypatch.setattr(parts, "_MOST_FRAMES", frames_in_a_part)
        denoised(calcium.noisy, progress=lambda _done, total: totals.append(total))
        return totals[-1]

    assert steps(100) == steps(400) + 3


def test_a_cluster_gives_the_same_pixels(calcium):
    noisy = calcium.noisy[:70]
    expected = denoised(noisy)
    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None):
        for lazy in (da.from_array(noisy, 24), da.from_array(noisy, 24).persist()):
            np.testing.assert_allclose(denoised(lazy).compute(), expected, atol=2e-3)


def test_channels_and_units_do_not_matter(calcium):
    noisy = calcium.noisy[:80]
    both = hush.denoise(np.stack([noisy, 7 * noisy[:, ::-1] + 100], 1), axes="TCYX")
    np.testing.assert_allclose(both[:, 0], denoised(noisy), atol=5e-3)
    np.testing.assert_allclose((both[:, 1] - 100) / 7, denoised(noisy[:, ::-1]), atol=0.05)


@given(st.integers(12, 5000), st.integers(1, 3000), st.integers(1, 3000))
def test_the_shares_of_all_parts_add_up_to_one(frames, height, width):
    layout, total = Parts.of(frames, height, width), np.zeros((height, width), np.float32)
    for part in layout.touching((slice(0, 1), slice(0, height), slice(0, width))):
        total[layout.window(part)[1:]] += layout.shares(part)
    assert np.abs(total - 1).max() < 1e-5


@given(st.integers(2, 6), st.integers(2, 6))
def test_blocks_join_to_the_frames_that_they_were_cut_from(rows, columns):
    frames = rng().standard_normal((3, 8 * rows, 8 * columns), np.float32)
    maps = np.stack([blocks.cut(frames, row) for row in range(rows - 1)])
    each_once = np.broadcast_to(np.eye(3, dtype=np.float32), (*maps.shape[:2], 3, 3))
    np.testing.assert_allclose(blocks.joined(each_once, maps), frames, atol=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_course_loses_its_noise_but_not_its_height_or_its_timing(sign):
    since = np.arange(300)[:, None] - np.array([40, 130, 220])
    truth = sign * 6 * ((since >= 0) * np.exp(-since.clip(0) / 10)).sum(1)
    noisy = (truth + rng().normal(size=(50, 300))).astype(np.float32)
    found = courses.denoised(noisy, np.ones(50, np.float32))
    assert rms(found - truth) < 0.45
    assert found[:, [40, 130, 220]].mean() == pytest.approx(6 * sign, rel=0.07)
    assert abs(found[:, [39, 129, 219]].mean()) < 0.45


@pytest.fixture(scope="module")
def volumes():
    return deforming(stacks.volume(8, 48), 0.15, rng(), times=6)


def test_the_default_uses_both_axes_and_beats_either(volumes):
    scores = {
        axes: volumes.psnr(hush.denoise(volumes.noisy, axes="TZYX", volume=axes))
        for axes in (None, "T", "z")
    }
    assert scores[None] > max(scores["T"], scores["z"]) + 0.3
    recipe = hush.make_recipe(volumes.noisy, axes="TZYX")
    assert "along T, and planes along Z" in recipe.neighbours_sentence()
    locked = hush.denoise(volumes.noisy, recipe=hush.Recipe.from_dict(recipe.lock().to_dict()))
    assert volumes.psnr(locked) == pytest.approx(scores[None], abs=0.01)


def test_one_plane_of_both_axes_has_the_pixels_of_the_full_run():
    noisy = deforming(stacks.volume(5, 40), 0.15, rng(), times=12).noisy.swapaxes(0, 1)
    noisy[2, 3, 5:9] = np.nan
    settings = {"axes": "ZTYX", "volume": "TZ", "uncertainty": True}
    whole = hush.denoise(noisy, **settings)
    lazy = hush.denoise(da.from_array(noisy), chunks=21, **settings)
    for part, full in zip(lazy, whole, strict=True):
        np.testing.assert_allclose(part[2, 3].compute(), full[2, 3], atol=2e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"volume": "Z"}, "needs a Z axis"),
        ({"volume": "XY"}, "'T', 'Z' or 'TZ'"),
        ({"volume": "TZ", "method": "gaussian"}, "Use deep"),
    ],
)
def test_axes_that_cannot_be_used_are_refused(settings, message):
    with pytest.raises(hush.HushError, match=message):
        denoised(np.zeros((3, 20, 20)), **settings)


def test_another_method_takes_the_axis_that_it_is_told(volumes):
    result = hush.denoise(volumes.noisy, "gaussian", axes="TZYX", volume="T", width=1)
    alone = denoised(volumes.noisy[:, 3], method="gaussian", volume=True, width=1)
    np.testing.assert_allclose(result[:, 3], alone, atol=1e-4)


@pytest.mark.parametrize("method", ["deep", "nlm"])
def test_a_still_texture_is_safe_plane_by_plane_too(method):
    texture = 500 + 100 * rng().normal(size=(96, 96))
    result = denoised(rng(1).normal(texture, 10, (4, 96, 96)), method=method, volume=False)
    assert rms(result - texture) < 11
