"""Training from repeats and from pairs of exposures."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_hush as hush
from benchmarks.adapting import echoing
from napari_hush import HushError, training
from napari_hush.cli import main
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.training import pairs, pool
from napari_hush.training.images import list_inputs
from napari_hush.training.pair_images import collect_pairs
from napari_hush.training.pair_trial import PairTrial
from napari_hush.training.report import Gain, Report
from napari_hush.training.selection import Selection
from tests.images import gain_db


def scene(seed, edge=128):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(edge, edge)), 3)
    return 100 + 70 * np.tanh(field / field.std())


def frames(truth, count, seed=0, sigma=12):
    return np.random.default_rng([1, seed]).normal(truth, sigma, (count, *truth.shape))


def collected(images, targets=None):
    brighter = None if targets is None else list_inputs(targets, None)
    return collect_pairs(list_inputs(images, None), brighter, lambda: None)


@settings(max_examples=5)
@given(st.floats(-4, 4), st.floats(-4, 4), st.floats(0.8, 1.25), st.floats(-30, 30))
def test_a_repeat_is_laid_over_its_frame_whatever_its_place_and_flicker(down, across, gain, offset):
    moved = gain * ndimage.shift(scene(0), (down, across), mode="reflect") + offset
    (pair,) = pairs.of_repeats(
        np.concatenate([frames(scene(0), 1, 0, 4), frames(moved, 1, 1, 4)]), 1
    )
    assert np.isnan(pair.target).mean() < 0.2
    expected = pair.noise.line.typical * np.hypot(1, 1 / gain)
    assert np.nanstd(pair.noisy - pair.target) == pytest.approx(expected, rel=0.15)


def test_what_moved_is_left_out():
    stack = frames(scene(0), 3)
    stack[0, 60:66, 60:66] += 60
    first, second = pairs.of_repeats(stack[:2], 2)
    assert np.isnan(first.target[60:66, 60:66]).all()
    assert np.isnan(second.target[60:66, 60:66]).all()
    assert np.isnan(first.target).mean() < 0.05


def test_what_moved_is_left_out_under_coarse_noise_and_among_lone_photons():
    grain = ndimage.gaussian_filter(frames(np.zeros((128, 128)), 3), (0, 1.1, 1.1))
    coarse, counts = scene(0) + grain, np.full((3, 128, 128), 0.02)
    coarse[0, 60:76, 60:76] += 20 * grain.std()
    counts[0, 60:76, 60:76] = counts[:, :32, :32] = 5
    for stack in coarse, np.random.default_rng(0).poisson(counts):
        (pair,) = pairs.of_repeats(stack, 1)
        assert np.isnan(pair.target[60:76, 60:76]).all()
        assert np.isnan(pair.target).mean() < 0.2


def test_a_spot_that_blinks_is_left_out_but_a_peak_of_the_noise_is_not():
    stack, point = frames(scene(0), 3), np.zeros((128, 128))
    point[40, 40] = 1
    stack[0] += 100 * 2 * np.pi * ndimage.gaussian_filter(point, 1)
    stack[0, 90, 90] += 300
    (pair,) = pairs.of_repeats(stack, 1)
    assert np.isnan(pair.target[38:43, 38:43]).all()
    assert not np.isnan(pair.target[85:96, 85:96]).any()


def test_a_brighter_exposure_gets_the_noisy_ones_gain_offset_and_place():
    bright = 500 + 9 * np.roll(frames(scene(0), 1, 1, 2)[0], (2, -3), (0, 1))
    noisy = frames(scene(0), 1)[0]
    (pair,) = pairs.of_exposures(noisy, bright)
    slope, level = np.polyfit(pair.noisy.ravel(), noisy.ravel(), 1)
    assert np.sqrt(np.nanmean((slope * pair.target + level - scene(0)) ** 2)) < 2.3


def test_unfit_images_are_refused_by_name(tmp_path):
    changing = np.stack([frames(scene(n), 1, n)[0] for n in range(3)])
    assert list(collected([frames(scene(0), 2), changing, scene(1)]).refused) == [
        "image 2",
        "image 3",
    ]
    for folder, seeds in ("low", (0, 1)), ("high", (0, 2)):
        (tmp_path / folder).mkdir()
        for name, seed in zip("ab", seeds, strict=True):
            tifffile.imwrite(
                tmp_path / folder / f"{name}.tif", frames(scene(seed), 1, len(folder))[0]
            )
    found = collected(tmp_path / "low", [tmp_path / "high/b.tif", tmp_path / "high/a.tif"])
    (line,) = found.refusals()
    assert "low/b.tif': it does not show the same scene" in line.replace("\\\\", "/")
    with pytest.raises(HushError, match=r"2 images, but 1 targets.*no partner: b\.tif"):
        collected(tmp_path / "low", tmp_path / "high/a.tif")
    with pytest.raises(HushError, match="Only deep learns"):
        hush.train(changing, "epll", repeats=True)


def test_the_gain_is_measured_without_a_truth():
    built_in, stacks = PlaneNetwork.load(), [frames(scene(n), 2, n) for n in range(3)]
    weaker = replace(built_in, kernels=built_in.kernels | {"tail": 0.6 * built_in.kernels["tail"]})
    gain = PairTrial([list(pairs.of_repeats(one, 2)) for one in stacks], lambda: None).gain(weaker)
    results = ([hush.denoise(one[0], model=model) for one in stacks] for model in (None, weaker))
    true = gain_db(np.array([scene(n) for n in range(3)]), *map(np.array, results))
    assert true < -0.3
    assert 0 < gain.error_db < 0.3
    assert gain.db == pytest.approx(true, abs=0.1 + 2 * gain.error_db)


@pytest.mark.parametrize("kind", ["repeats", "exposures"])
def test_keeping_a_cameras_pattern_does_not_count_as_a_gain(kind):
    built_in, pattern = PlaneNetwork.load(), np.random.default_rng(9).normal(0, 6.5, (128, 128))
    weaker = replace(built_in, kernels=built_in.kernels | {"tail": 0.8 * built_in.kernels["tail"]})
    stacks = [frames(scene(n), 2, n) + pattern for n in range(6)]
    if kind == "repeats":
        scenes = [list(pairs.of_repeats(one, 2)) for one in stacks]
    else:
        scenes = [list(pairs.of_exposures(*one)) for one in stacks]
    results = ([hush.denoise(one[0], model=model) for one in stacks] for model in (None, weaker))
    true = gain_db(np.array([scene(n) for n in range(6)]), *map(np.array, results))
    gain = PairTrial(scenes, lambda: None).gain(weaker)
    assert true < -0.1
    assert gain.db == pytest.approx(true, abs=0.1)


def test_all_phases_of_a_mosaic_count_as_data():
    stack = frames(scene(0) * np.tile([[0.4, 1], [1, 0.6]], (64, 64)), 2, sigma=8)
    with pytest.raises(HushError, match="16,384 pixels"):
        collected([stack]).require(10**5, "")


def test_a_gain_within_its_uncertainty_keeps_the_built_in_model():
    model, gains = PlaneNetwork.load(), iter([Gain(0.08, 0.1), Gain(0.05, 0.1), Gain(0.07, 0.02)])
    selection = Selection(lambda _: next(gains), model, "epoch")
    for epoch in (1, 2):
        selection.judged(Report(epoch, 3, latest=model))
    assert selection.kept_built_in
    assert "at best +0.08 ± 0.10 dB" in selection.verdict()
    selection.judged(Report(3, 3, latest=model))
    assert (selection.kept_built_in, selection.steps_without_rise) == (False, 2)


def test_repeats_teach_an_unknown_noise_to_every_path(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pool, "_FIRST_DRAWS", 20)
    rng = np.random.default_rng(0)
    for n in range(5):
        stack = np.stack([echoing(scene(n, 160), rng) for _ in range(3)]).astype(np.float32)
        tifffile.imwrite(tmp_path / f"{n}.tif", stack, imagej=True, metadata={"axes": "TYX"})
    path = tmp_path / "mine.hush"
    briefly = "--epochs 1 --steps-per-epoch 30 --learning-rate 1e-3"
    main(["train", str(tmp_path), "--repeats", "-o", str(path), *briefly.split()])
    assert "dB better than the built-in one" in capsys.readouterr().out
    truth = scene(9)
    stack = np.stack([echoing(truth, rng) for _ in range(3)])
    result, error = hush.denoise(stack[0], model=path, uncertainty=True)
    assert gain_db(truth, hush.denoise(stack[0]), result) > 0.1
    assert np.mean(np.abs(result - truth) < 1.96 * error) > 0.8
    before, after = (hush.denoise(stack, axes="ZYX", model=one) for one in (None, path))
    assert gain_db(np.stack([truth] * 3), before, after) > 0


def test_it_stops_when_the_gain_stops_rising(monkeypatch):
    def stand_still(_split, _options, listener):
        for epoch in range(1, 11):
            listener(Report(epoch, 10, latest=PlaneNetwork.load()))

    trainer, reports = replace(training.TRAINERS["deep"], fit=stand_still), []
    monkeypatch.setitem(training.TRAINERS, "deep", trainer)
    with pytest.warns(UserWarning, match="built-in weights were kept"):
        hush.train(frames(scene(0, 256), 2), repeats=True, progress=reports.append)
    assert max(report.done for report in reports) == 3


def test_pictures_that_would_mislead_are_refused():
    truth = scene(0)
    patterned = frames(frames(truth, 1, 5, 12)[0], 3)
    assert "share much of their noise" in collected([patterned]).refused["image 1"]
    (low,), (high,) = frames(truth, 1), frames(truth, 1, 1, 2)
    found = collected([low, low, high, low], [low, high**2.2, low, 0 * low]).refused
    for reason, cause in zip(found.values(), ["share", "gamma", "swapped", "blank"], strict=True):
        assert cause in reason


@pytest.mark.parametrize("order", [[0, 0, 1, 2], [0, 1, 2, 2], [0, 1, 0, 2]])
def test_a_frame_that_was_saved_twice_counts_once(order):
    stack = frames(scene(0), 3)
    found, expected = (pairs.of_repeats(one, 4) for one in (stack[order], stack))
    for pair, plain in zip(found, expected, strict=True):
        np.testing.assert_array_equal(pair.target, plain.target)
    assert "copies of one picture" in collected([stack[[0, 0, 0]]]).refused["image 1"]


def misses(pair, frame, truth):
    """The target's mean square error where the truth is known, in the frame's own units."""
    slope, level = np.polyfit(pair.noisy.ravel(), frame.ravel(), 1)
    return np.nanmean((slope * pair.target + level - truth) ** 2)


@pytest.mark.parametrize("place", [1, 5])
@pytest.mark.parametrize("lost", [frames(0 * scene(0), 1, 7)[0], 0, np.nan])
def test_a_dark_or_blank_frame_is_passed_over(place, lost):
    stack = frames(scene(0), 6)
    stack[place] = lost
    first, *others = pairs.of_repeats(stack, 4)
    assert len(others) >= 2
    assert misses(first, stack[0], scene(0)) == pytest.approx(12**2 / 4, rel=0.1)
    assert first.target_noise == pytest.approx(1 / 5, abs=0.02)


def test_a_scene_that_creeps_takes_its_nearest_frames():
    places = np.indices((128, 128))
    bend = 0.3 * np.sin(places[::-1] / 10)
    scenes = [
        ndimage.map_coordinates(scene(0), places + n * bend, mode="reflect") for n in range(8)
    ]
    stack = np.concatenate([frames(one, 1, n) for n, one in enumerate(scenes)])
    (pair,) = pairs.of_repeats(stack, 1)
    assert pair.target_noise >= 0.25
    mean_of_all = np.mean((stack[1:].mean(0) - scenes[0]) ** 2)
    assert misses(pair, stack[0], scenes[0]) < 0.7 * mean_of_all


def test_pictures_that_differ_in_sharpness_are_refused():
    softer = [ndimage.gaussian_filter(scene(0), width) for width in (0, 0.5, 1, 1.5)]
    drifting = np.concatenate([frames(one, 1, n) for n, one in enumerate(softer)])
    assert "sharpness" in collected([drifting]).refused["image 1"]
    found = collected([drifting[0]] * 2, [frames(softer[n], 1, 5, 2)[0] for n in (0, 2)]).refused
    assert list(found) == ["image 2"]
    assert "sharpness" in found["image 2"]


@pytest.mark.parametrize("axis", [0, 1])
def test_of_unnamed_axes_the_one_that_changes_least_holds_the_repeats(axis):
    channels = [frames(scene(0), 3), frames(0.7 * scene(0) + 0.3 * scene(1), 3, 1)]
    found = collected(np.stack(channels, axis))
    assert [len(piece.scene.pairs) for piece in found.pieces] == [3, 3]


def test_one_misnamed_target_is_named(tmp_path):
    for folder, names in ("low", "abcd"), ("high", "bcde"):
        (tmp_path / folder).mkdir()
        for name in names:
            tifffile.imwrite(tmp_path / folder / f"{name}.tif", scene(0))
    targets = map(str, (tmp_path / "high").iterdir())
    with pytest.raises(SystemExit, match=r"no partner: a\.tif, e\.tif"):
        main(
            ["train", str(tmp_path / "low"), "--targets", *targets, "-o", str(tmp_path / "a.hush")]
        )


def test_frames_without_detail_are_not_shifted():
    y, x = np.indices((256, 256)) - 128
    stack = frames(100 + 60 * np.exp(-(y**2 + x**2) / 5000), 3)
    stack[:, np.random.default_rng(1).random((256, 256)) < 0.05] = np.nan
    assert all(np.isnan(pair.target).mean() < 0.08 for pair in pairs.of_repeats(stack, 3))
