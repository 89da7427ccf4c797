"""A layer keeps its files and their calibration when it is projected, merged or changed."""

import gc
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
import xarray as xr
from napari.layers import Image
from napari.layers._layer_actions import _convert, _merge_stack, _project

import napari_hush as hush
from napari_hush import HushError
from napari_hush.io import values
from napari_hush.io.reading import read_image
from napari_hush.layers import kinship, tracing
from tests.placed import opened, watched

SIGNED = {"cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "Gray Value"}


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, shape=(3, 48, 64), per_micron=5, header=SIGNED):
    """It returns the values that ImageJ measures if they are signed."""
    data = np.random.default_rng(list(name.encode())).normal(32568, 5, shape).astype(np.uint16)
    metadata = {"axes": "ZYX"[-len(shape) :], "unit": "um", "spacing": 2, **header}
    tifffile.imwrite(name, data, imagej=True, resolution=(per_micron,) * 2, metadata=metadata)
    return data - 32768.0


def saved(layer):
    hush.save(hush.denoise(layer, "gaussian", sigma=5), "out.tif")
    return values.measured(read_image(Path("out.tif")))


def assert_protects(layer, *names):
    for name in names:
        with pytest.raises(HushError, match="an input"):
            hush.save(hush.denoise(layer, "gaussian", sigma=5), name, overwrite=True)


def project(layers, mode):
    layers.selection.active = layers[-1]
    _project(layers, mode=mode)
    return layers[-1]


def merge(layers):
    layers.select_all()
    _merge_stack(layers)
    return layers[0]


@pytest.mark.parametrize("mode", ["max", "min", "mean", "median", "sum", "std"])
@pytest.mark.parametrize("then", ["nothing", "renamed", "source deleted", "lazy"])
def test_a_projection_measures_as_one_of_the_measured_values(mode, then):
    truth = getattr(np, mode)(write("a.tif"), axis=0)
    layers = opened("a.tif")
    if then == "lazy":
        layers[0].data = da.from_array(layers[0].data)
    layer = project(layers, mode)
    if then == "renamed":
        layer.name = "flat"
    if then == "source deleted":
        tracing.watch(layers)
        del layers[0]
        gc.collect()
    image = saved(layer)
    assert image.calibration.microns("X") == pytest.approx(0.2)
    assert float(image.data.mean()) == pytest.approx(truth.mean(), abs=0.2)
    assert_protects(layer, "a.tif")


def test_the_sum_of_a_result_is_in_measured_values():
    truth = write("a.tif").sum(0)
    layers = opened("a.tif")
    layers.append(hush.denoise(layers[0], "gaussian"))
    assert saved(project(layers, "sum")).data.mean() == pytest.approx(truth.mean(), abs=0.2)


def test_a_curve_does_not_hold_for_a_sum_and_saving_says_so():
    write("a.tif", header=SIGNED | {"cf": 1, "c2": 0.5})
    layers = opened("a.tif")
    with pytest.warns(UserWarning, match="does not hold for a sum"):
        assert saved(project(layers, "sum")).data.mean() == pytest.approx(3 * 32567.5, abs=1)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_merged_stack_knows_all_its_files(lazy):
    for name in ("a.tif", "b.tif", "other.tif"):
        write(name, (48, 64))
    layers = watched(["a.tif", "b.tif"])
    for number in range(2 * lazy):
        layers[number].data = da.from_array(layers[number].data)
    layer = merge(layers)
    gc.collect()
    image = saved(layer)
    assert image.calibration.microns("X") == pytest.approx(0.2)
    assert image.data.mean() == pytest.approx(-200.5, abs=0.2)
    layers.clear()
    assert_protects(layer, "a.tif", "b.tif")
    hush.save(layer, "other.tif", overwrite=True)


@pytest.mark.parametrize("stack", [False, True])
def test_what_stacked_images_disagree_on_is_left_out_and_named(stack):
    write("a.tif", (48, 64))
    write("b.tif", (48, 64), per_micron=2, header={})
    layers = watched(["a.tif", "b.tif"], stack=stack)
    with pytest.warns(UserWarning, match="differ in pixel size.*differ in their calibration"):
        image = saved(layers[0] if stack else merge(layers))
    assert not image.calibration.microns("X")
    assert image.data.mean() == pytest.approx(32567.5, abs=0.2)


def test_no_file_that_is_open_in_the_viewer_is_replaced():
    write("a.tif")
    layers = watched("a.tif")
    layers.append(doubled := Image(layers[0].data * 2.0))
    with pytest.raises(HushError, match="an input of the layer 'a'"):
        hush.save(doubled, "a.tif", overwrite=True)
    del layers[0]
    with pytest.raises(HushError, match="cannot tell which files"):
        hush.save(doubled, "a.tif", overwrite=True)


@pytest.mark.parametrize("setting", ["mask", "psf"])
def test_a_restored_layer_protects_the_file_of_its_mask_or_psf(setting):
    tifffile.imwrite("given.tif", np.ones((32, 32) if setting == "mask" else (3, 3), np.uint8))
    layers = opened("given.tif")
    if setting == "mask":
        layers = opened("given.tif", layer_type="labels")
        layers[0].data[2:] = layers[0].data[:, 2:] = 0
    image = Image(np.random.default_rng(0).normal(100, 5, (32, 32)))
    result = hush.restore(image, sigma=5, **{setting: layers.pop()})
    assert_protects(result, "given.tif")


@pytest.mark.parametrize(
    ("window", "axes", "sizes", "origins"),
    [
        (np.s_[:, :40, :40], "ZYX", {"Z": 2, "X": 0.2}, {}),
        (np.s_[1:, 10:, 5::2], "ZYX", {"Z": 2, "Y": 0.2, "X": 0.4}, {"Z": 2, "Y": 2, "X": 1}),
        (np.s_[0, :40, 10:], "YX", {"X": 0.2}, {"X": 2}),
    ],
)
def test_a_layer_that_is_cropped_in_place_keeps_its_calibration(window, axes, sizes, origins):
    write("a.tif")
    (layer,) = opened("a.tif")
    layer.data = layer.data[window]
    image = saved(layer)
    assert image.axes == axes
    assert {axis: image.calibration.microns(axis) for axis in sizes} == pytest.approx(sizes)
    assert image.calibration.origins == pytest.approx(origins)
    assert image.data.mean() == pytest.approx(-200.5, abs=0.5)


def test_a_layer_that_may_be_resampled_loses_only_that_size_and_says_so():
    write("a.tif")
    (layer,) = opened("a.tif")
    layer.data = layer.data[::2].copy()
    with pytest.warns(UserWarning, match="pixel size along Z is left out"):
        image = saved(layer)
    assert (image.axes, image.calibration.microns("X")) == ("ZYX", pytest.approx(0.2))
    assert image.calibration.microns("Z") != 2
    assert image.data.mean() == pytest.approx(-200.5, abs=0.5)


def test_a_renamed_file_keeps_its_calibration_and_its_protection():
    write("a.tif")
    layer = watched("a.tif")[0]
    Path("a.tif").rename("b.tif")
    assert saved(layer).calibration.microns("X") == pytest.approx(0.2)
    with pytest.raises(HushError, match="cannot tell which files 'a' came from"):
        hush.save(layer, "b.tif", overwrite=True)
    hush.save(layer, "out.tif", overwrite=True)


def test_a_file_that_was_gone_before_hush_met_its_layer_is_named():
    write("a.tif")
    (layer,) = opened("a.tif")
    Path("a.tif").unlink()
    with pytest.warns(UserWarning, match="a.tif was moved or deleted"):
        hush.save(layer, "out.tif")


def test_an_unrelated_sparse_image_is_no_projection():
    sparse = np.zeros((3, 48, 64), np.uint16)
    tifffile.imwrite("a.tif", sparse, imagej=True, resolution=(5, 5), metadata={"unit": "um"})
    layers = watched("a.tif")
    sparse[0, 7, 9] = 100
    layers.append(Image(sparse[0].copy(), name="a max-proj"))
    assert tracing.paths_of(layers[1]) == ()


def test_grey_layers_that_are_merged_to_rgb_keep_their_files():
    names = ["a.tif", "b.tif", "c.tif"]
    for name in names:
        write(name, (48, 64), header={})
    layers = watched(names)
    for layer, layer_colour in zip(layers, ("blue", "red", "green"), strict=True):
        layer.colormap = layer_colour
    layers.select_all()
    _merge_stack(layers, rgb=True)
    assert saved(layers[0]).calibration.microns("X") == pytest.approx(0.2)
    assert_protects(layers[0], *names)


@pytest.mark.parametrize("window", [None, np.s_[1], np.s_[:, :40, 10:]])
def test_a_slice_that_is_added_from_the_console_keeps_its_file(window):
    write("a.tif")
    layers = watched("a.tif")
    layers.append(Image(layers[0].data if window is None else layers[0].data[window]))
    del layers[0]
    assert saved(layers[0]).calibration.microns("X") == pytest.approx(0.2)
    assert_protects(layers[0], "a.tif")


def test_a_projection_of_an_xarray_keeps_its_file():
    write("a.tif")
    layers = watched("a.tif")
    layers[0].data = xr.DataArray(layers[0].data)
    assert tracing.paths_of(project(layers, "max")) == (Path("a.tif").resolve(),)


def test_a_layer_that_cannot_be_traced_replaces_no_raw_file():
    write("raw.tif", header={})
    hush.save(opened("raw.tif")[0], "a.tif")
    layers = watched("a.tif")
    # napari warns of any other when it makes labels.
    layers[0].projection_mode = "none"
    for kind in ("labels", "image"):
        layers.selection.active = layers[0]
        _convert(layers, kind)
    with pytest.raises(HushError, match="cannot tell which files"):
        hush.save(hush.denoise(layers[0], "gaussian"), "a.tif", overwrite=True)


def test_adding_an_unrelated_layer_costs_no_graph(monkeypatch):
    write("a.tif")
    layers = watched("a.tif")
    layers.append(Image(da.zeros((50, 16, 16), chunks=(1, 16, 16))))
    tried = []
    monkeypatch.setattr(np, "median", lambda *_, **__: tried.append(1))
    monkeypatch.setattr(kinship, "_plane_names", {})
    layers.append(Image(da.ones((16, 16))))
    stack = layers.pop(1)
    layers.append(Image(da.full((16, 16), 2)))
    assert not tried
    assert stack not in kinship._plane_names


@pytest.mark.parametrize("foreign", [{"sigma": 3}, {"shape": (48, 64)}, "denoised", 3, None])
def test_what_others_keep_under_the_key_hush_stops_nothing(foreign):
    write("a.tif")
    layers = watched("a.tif")
    layers.append(Image(np.eye(8), metadata={"hush": foreign}))
    assert hush.denoise(layers[1], "median").data.shape == (8, 8)
    hush.save(result := hush.denoise(layers[0], "gaussian"), "out.tif")
    layers.append(result)
    result.metadata["hush"]["remark"] = foreign
    hush.save(result, "out.tif", overwrite=True)
    assert read_image(Path("out.tif")).recipe["method"] == "gaussian"
