"""Regions in all their forms, their traces and their table."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from napari.layers import Image, Labels, Points, Shapes

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.quality.regions import blocks, finding
from tests.movies import CELLS, CENTRES, NOISY, ONE_SHRUNK, TRUTH, named
from tests.reports import table

SHORT, CLEAN = NOISY[8:20], TRUTH[8:20]


def regions(noisy=SHORT, result=CLEAN, **settings):
    found = hush.check(noisy, result, **{"axes": "TYX", "sigma": 4} | settings)
    return {region.label: region for region in found.regions}


def assert_traces(region, mask, noisy=SHORT, result=CLEAN):
    np.testing.assert_allclose(region.raw, noisy[:, mask].mean(1), 1e-5)
    np.testing.assert_allclose(region.denoised, result[:, mask].mean(1), 1e-5)


def painted_on_one_frame_each():
    return np.array([CELLS * (n == CELLS % 2) * (n < 2) for n in range(len(SHORT))])


@pytest.mark.parametrize(
    "labels",
    [CELLS, 1.0 * CELLS, np.array([CELLS] * 12), painted_on_one_frame_each(), Labels(CELLS)],
    ids=["plane", "floats", "full", "painted", "layer"],
)
def test_a_trace_is_a_regions_mean(labels):
    found = regions(labels=labels)
    assert len(found) == 16
    assert_traces(found[3], CELLS == 3)


def test_labels_of_a_plane_make_an_unnamed_axis_the_time():
    assert_traces(regions(labels=CELLS, axes=None)[3], CELLS == 3)


def test_a_tracked_object_is_followed_while_it_is_there():
    labels = np.array([np.roll(CELLS == 1, t, 1) * 10**12 * (t > 1) for t in range(12)])
    (region,) = regions(labels=labels).values()
    assert np.isnan(region.raw[:2]).all()
    assert region.raw[7] == pytest.approx(SHORT[7][labels[7] > 0].mean())


def test_volumes_and_channels_in_any_order():
    noisy, result = (np.array([[one, one + 5], [2 * one, one]]) for one in (SHORT, CLEAN))
    labels = np.array([CELLS, CELLS * (CELLS == 3)])
    found = hush.check(noisy, result, labels=labels, axes="CZTYX", sigma=4).regions
    (region,) = (one for one in found if (one.label, one.channel) == (3, "2"))
    np.testing.assert_allclose(region.raw, 1.5 * SHORT[:, CELLS == 3].mean(1), 1e-5)


def test_only_the_channel_at_fault_is_named():
    noisy, result = np.stack([NOISY, NOISY], 1), np.stack([TRUTH, ONE_SHRUNK], 1)
    found = hush.check(noisy, result, axes="TCYX")
    assert [region.channel for region in found.regions if region.finding] == ["2"]
    assert "in channel 2" in found.sentence


def test_missing_pixels_are_left_out_of_both_traces():
    noisy = NOISY.copy()
    noisy[:, :7], noisy[20] = np.nan, -3.4e38
    found = regions(noisy, ONE_SHRUNK, labels=CELLS, sigma=None)
    assert named(found.values(), "shrank") == {5}
    assert found[1].pixels[[0, 20]].tolist() == [np.sum(CELLS[7:] == 1), 0]
    assert found[1].raw[0] == pytest.approx(NOISY[0, 7:][CELLS[7:] == 1].mean())
    assert len(named(regions(noisy, ONE_SHRUNK, sigma=None).values(), "shrank")) == 1


def test_a_lazy_movie_is_streamed_with_progress_and_can_be_cancelled(monkeypatch):
    monkeypatch.setattr(blocks, "_PIXELS", 4000)
    lazy, totals = [da.from_array(one, (5, 30, 20)) for one in (SHORT, CLEAN)], []
    found = regions(*lazy, labels=da.from_array(CELLS, 25), progress=lambda _, n: totals.append(n))
    assert_traces(found[6], CELLS == 6)
    assert max(totals) >= SHORT.size / 4000

    def cancel(done, total):
        if done and total == max(totals):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        regions(*lazy, labels=CELLS, progress=cancel)


def test_a_large_lazy_movie_is_searched_where_it_shows_most(monkeypatch):
    monkeypatch.setattr(finding, "_LAZY_PIXELS", NOISY.size)
    ground = np.full(NOISY.shape, 4)
    noisy = da.from_array(np.dstack([np.random.default_rng(1).poisson(ground), NOISY]))
    found = hush.check(noisy, np.dstack([ground, ONE_SHRUNK]), axes="TYX")
    assert "16 regions in a part of the movie" in str(found)
    assert found.labels[21, 56 + 7] == found.regions[0].label
    assert found.regions[0].finding == "shrank"


def test_light_that_shrank_or_appeared_in_a_single_image():
    truth = 20 + 30.0 * (CELLS > 1)
    noisy = np.random.default_rng(0).poisson(truth)
    assert hush.check(noisy, 2 + 0.9 * truth, labels=CELLS).regions[0].finding == ""
    found = hush.check(noisy, truth + 8 * (CELLS == 1) - 10 * (CELLS == 7), labels=CELLS)
    assert found.verdict == "detail was removed"
    assert (named(found.regions, "appeared"), named(found.regions, "shrank")) == ({1}, {7})


def placed(pixels):
    return Image(pixels, scale=(2, 0.5, 0.5), translate=(0, 10, 20))


def test_a_labels_layer_counts_where_it_is_shown():
    coarse = CELLS[14::2, ::2]
    layer = Labels(coarse, scale=(1, 1), translate=(17.25, 20.25))
    shown = np.pad(np.kron(coarse, np.ones((2, 2))), [(14, 0), (0, 0)])
    found = regions(placed(SHORT), placed(CLEAN), labels=layer)
    assert min(found) == 5
    assert_traces(found[6], shown == 6)


def test_shapes_may_overlap_and_hold_for_all_frames():
    box = np.array([(3, 11.9, 21.9), (3, 11.9, 25.1), (3, 15.1, 25.1), (3, 15.1, 21.9)])
    kinds = ["rectangle", "ellipse", "line", "polygon"]
    layer = Shapes([box, box, box[:2], np.add(box, (0, 99, 0))], shape_type=kinds)
    found = regions(placed(SHORT), placed(CLEAN), labels=layer)
    y, x = np.indices(CELLS.shape) - CENTRES[0][:, None, None]
    assert_traces(found[1], np.maximum(abs(y), abs(x)) <= 3)
    assert_traces(found[2], np.hypot(y, x) <= 3.2)
    assert_traces(found[3], (y == -3) & (abs(x) <= 3))
    assert 4 not in found


def test_regions_that_were_found_for_a_layer_lie_on_it():
    layer = hush.check(placed(SHORT), placed(CLEAN), axes="TYX").labels
    assert layer.get_value((4, 13.5, 23.5), world=True) == layer.data[0, 7, 7] > 0


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (CELLS[1:], "labels have shape"),
        (CELLS / 3, "whole numbers"),
        (-CELLS, "whole numbers"),
        (CELLS.astype(str), "whole numbers"),
        (0 * CELLS, "No region lies"),
        (Shapes(), "No region lies"),
        (Labels(CELLS, translate=(500, 0)), "No region lies"),
        (Labels(CELLS, rotate=30), "turned against"),
        (Points(), "neither a Labels nor"),
    ],
)
def test_unusable_labels_are_refused(labels, words):
    with pytest.raises(hush.HushError, match=words):
        regions(placed(SHORT), placed(CLEAN), labels=labels)


def test_the_table_keeps_text_as_text_and_replaces_only_traces(tmp_path):
    square = np.array([(4, 4), (10, 10)])
    layer = Shapes([square], shape_type="rectangle", features={"name": ["=soma"]})
    found, path = hush.check(SHORT, CLEAN, labels=layer, axes="TYX"), tmp_path / "traces.csv"
    found.save_traces(path)
    row = table(path)[5]
    assert (row["name"], row["frame"], row["pixels"]) == ("'=soma", "5", "49")
    assert float(row["raw"]) == pytest.approx(SHORT[5, 4:11, 4:11].mean())
    with pytest.raises(hush.HushError, match="overwrite"):
        found.save_traces(path)
    found.save_traces(path, overwrite=True)
    path.write_text("mine")
    with pytest.raises(hush.HushError, match="holds no traces"):
        found.save_traces(path, overwrite=True)


def test_the_command_takes_labels_and_writes_traces(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, pixels in {"noisy.tif": NOISY, "clean.tif": ONE_SHRUNK.astype("f4")}.items():
        tifffile.imwrite(name, pixels, imagej=True, metadata={"axes": "TYX"})
    tifffile.imwrite("cells.tif", CELLS.astype("u2"))
    with pytest.raises(SystemExit, match="4"):
        main(["check", "noisy.tif", "clean.tif", "--labels", "cells.tif", "--traces", "a.csv"])
    assert "(region 5)" in capsys.readouterr().out
    rows = table("a.csv")
    assert len(rows) == 16 * 72
    assert {row["region"] for row in rows if row["finding"] == "shrank"} == {"5"}


def test_an_oscillation_that_was_smoothed_away_is_named():
    labels = np.kron([[1, 0, 2], [0, 0, 0], [3, 0, 4]], np.ones((12, 12), int))
    swing = 0.25 * np.sin(2 * np.pi * np.arange(90) / 3.1)[:, None, None] * (labels == 2)
    still = np.broadcast_to(10.0 + 3 * (labels > 0), swing.shape)
    noisy = np.random.default_rng(0).normal(still + swing, 1)
    for result, findings in ((still, {2: "shrank"}), (still + swing, {})):
        found = hush.check(noisy, result, labels=labels, axes="TYX").regions
        assert {one.label: one.finding for one in found if one.finding} == findings
