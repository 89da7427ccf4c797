"""A layer knows its files, and what they state, after stacking, splitting and duplicating."""

import gc

import dask.array as da
import numpy as np
import pytest
import tifffile
from napari.layers import Image
from napari.layers._layer_actions import _duplicate_layer, _split_stack
from napari.layers._source import layer_source

import napari_hush as hush
from napari_hush import HushError
from napari_hush.io.reading import read_image
from napari_hush.layers.snapshot import Snapshot
from tests.placed import TIMES, opened, watched, write_recorded


@pytest.fixture
def planes(tmp_path):
    (tmp_path / "planes").mkdir()
    paths = [tmp_path / f"planes/z{number}.tif" for number in range(3)]
    for number, path in enumerate(paths):
        data = np.full((6, 8), number, np.uint8)
        tifffile.imwrite(path, data, imagej=True, resolution=(10, 10), metadata={"unit": "um"})
    return paths


def split(layers, number):
    layers.selection.active = layers[-1]
    before = len(layers) - 1
    _split_stack(layers)
    return layers[before + number]


def assert_knows(layer, paths, microns):
    for one in (layer, hush.denoise(layer, "median")):
        assert Snapshot.of(one).image.calibration.microns("X") == pytest.approx(microns)
        for path in paths:
            with pytest.raises(HushError, match="an input"):
                hush.save(one, path, overwrite=True)


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_stack_of_files_and_its_planes_know_them_all(planes, as_folder):
    layers = opened(planes[0].parent) if as_folder else opened(planes, stack=True)
    assert_knows(layers[0], planes, 0.1)
    assert_knows(split(layers, 1), planes, 0.1)


def test_a_stack_from_a_plugin_may_be_of_any_file(planes):
    with layer_source(path=str(planes[0]), reader_plugin="other"):
        layer = Image(np.zeros((3, 6, 8)))
    assert_knows(layer, planes[:1], 0.1)
    with pytest.raises(HushError, match="cannot tell which files"):
        hush.save(layer, planes[2], overwrite=True)


def test_a_single_file_does_not_claim_its_siblings(planes):
    assert Snapshot.of(opened(planes[0])[0]).image.paths == (planes[0],)


def test_a_duplicate_knows_its_originals_file(planes):
    layers = opened(planes[0])
    _duplicate_layer(layers)
    assert_knows(layers[1], planes[:1], 0.1)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_split_layer_keeps_its_file(tmp_path, lazy):
    layers = watched(path := write_recorded(tmp_path / "a.ome.tif", "CTYX"))
    if lazy:
        layers[0].data = da.from_array(layers[0].data)
    layer = split(layers, 1)
    layer.name = "renamed"
    gc.collect()
    assert_knows(layer, [path], 0.2)
    source = Snapshot.of(layer).for_saving()
    assert (source.axes, source.calibration.channels[0]["label"]) == ("TYX", "GFP")
    assert np.ravel(source.calibration.planes["DeltaT"]["values"]).tolist() == [
        t + 0.5 for t in TIMES
    ]


@pytest.mark.parametrize("by_hush", [False, True])
def test_what_was_split_before_hush_looked_replaces_no_file_and_says_what_it_lacks(
    tmp_path, by_hush
):
    path = write_recorded(tmp_path / "a.ome.tif", "CTYX")
    if by_hush:
        hush.save(opened(path)[0], path := tmp_path / "b.ome.tif")
    layer = split(layers := opened(path), 1)
    before, result = path.read_bytes(), hush.denoise(layer, "median")
    layers.clear()
    with pytest.raises(HushError, match="cannot tell which files"):
        hush.save(result, path, overwrite=True)
    assert path.read_bytes() == before
    for _ in range(2):
        with pytest.warns(UserWarning, match="pixel size of .* is unknown"):
            hush.save(result, tmp_path / "out.tif", overwrite=True)


def test_a_result_that_is_split_twice_keeps_its_planes_time_and_channel(tmp_path):
    layers = opened(write_recorded(tmp_path / "a.ome.tif"))
    layers.append(hush.denoise(layers[0], "median"))
    layers.move(layers.index(split(layers, 2)), len(layers))
    known = Snapshot.of(split(layers, 0)).for_saving().calibration
    assert known.planes["DeltaT"]["values"] == [[[TIMES[2]]]]
    assert (known.channels[0]["label"], known.channels[0]["color"]) == ("DAPI", "0000FF")


def test_a_channels_colour_is_its_files_until_the_user_chooses_one(tmp_path):
    layer = opened(write_recorded(tmp_path / "a.ome.tif"), channel_axis=1)[0]
    assert Snapshot.of(layer).for_saving().calibration.channels[0]["color"] == "0000FF"
    layer.colormap = "red"
    assert Snapshot.of(layer).for_saving().calibration.channels[0]["color"] == "FF0000"


def test_split_rgb_keeps_the_pixel_size_and_the_position(tmp_path):
    stated = {"PhysicalSizeX": 0.2, "Plane": {"PositionX": [7], "PositionXUnit": ["µm"]}}
    data = np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8)
    tifffile.imwrite(path := tmp_path / "a.ome.tif", data, metadata=stated)
    layers = watched(path)
    for layer in (layers[0], split(layers, 1)):
        assert_knows(layer, [path], 0.2)
        hush.save(layer, tmp_path / "b.tif", overwrite=True)
        assert read_image(tmp_path / "b.tif").calibration.origins == {"X": 7}


def test_a_fourth_sample_that_holds_data_is_denoised_in_a_layer_too(tmp_path):
    data = np.random.default_rng(0).normal(100, 5, (48, 64, 4)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", data, photometric="rgb", extrasamples=["unspecified"])
    (layer,) = opened(tmp_path / "a.tif")
    assert hush.denoise(layer, "gaussian").data.std((0, 1)).max() < 2


def test_a_calibrated_layer_is_scored_in_the_units_of_its_reopened_result(tmp_path):
    data = np.random.default_rng(0).normal(32568, 5, (48, 64)).astype(np.uint16)
    header = {"cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "Gray Value"}
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, metadata=header)
    (layer,) = opened(tmp_path / "a.tif")
    result = hush.denoise(layer, "gaussian")
    hush.save(result, tmp_path / "b.tif")
    (reopened,) = opened(tmp_path / "b.tif")
    assert reopened.data.mean() == pytest.approx(-200, abs=1)
    assert hush.psnr(layer, reopened) == pytest.approx(hush.psnr(layer, result), abs=0.01)


def test_a_layer_from_a_result_that_has_lost_a_chunk_is_refused(tmp_path):
    hush.save(np.ones((48, 64), np.uint8), tmp_path / "r.zarr")
    (tmp_path / "r.zarr/0/c/0/0").unlink()
    with pytest.raises(HushError, match="has lost 1 of the"):
        hush.denoise(opened(tmp_path / "r.zarr")[0], "gaussian")
