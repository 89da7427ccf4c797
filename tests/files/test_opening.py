"""Files opened as one layer for each channel."""

from fnmatch import fnmatch

import numpy as np
import pytest
import tifffile
from napari.layers import Image as ImageLayer
from npe2 import PluginManifest

import napari_hush as hush
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image
from napari_hush.io import hdf5, luts, vendors
from napari_hush.io.reading import list_images, read_image
from napari_hush.io.saving import save_image
from napari_hush.io.tiff.pixels import PageArray
from napari_hush.layers.opening import open_file
from napari_hush.layers.snapshot import Snapshot
from tests.channels import CELLS, NAMES, open_channels, seen, write_cells
from tests.vendor_files import lif_image, write_lif

MICRONS = dict.fromkeys("ZYX", "micrometer")


def test_each_channel_has_its_name_colour_and_place(tmp_path):
    viewer, layers = open_channels(write_cells(tmp_path / "cells.ome.tif"))
    assert seen(viewer) == [f"{name} · cells" for name in NAMES]
    assert [layer.colormap.name for layer in layers] == ["blue", "green", "#ff8000"]
    for layer, pixels in zip(layers, CELLS.swapaxes(0, 1), strict=True):
        np.testing.assert_array_equal(layer.data, pixels)
        assert (layer.blending, layer.axis_labels) == ("additive", ("Z", "Y", "X"))
        assert (list(layer.scale), list(layer.translate)) == ([2, 0.25, 0.5], [0, 50, 100])
        assert list(map(str, layer.units)) == ["micrometer"] * 3
        low, high = layer.contrast_limits
        assert pixels.min() <= low < pixels.mean() < high <= pixels.max()


def test_the_reader_claims_microscopes_files_and_none_that_napari_opens():
    (reader,) = PluginManifest.from_distribution("napari-hush").contributions.readers
    # napari claims HDF5 too, but cannot open it.
    assert set(reader.filename_patterns) == {f"*{end}" for end in vendors.SUFFIXES + hdf5.SUFFIXES}
    for own in PluginManifest.from_distribution("napari").contributions.readers:
        for pattern in own.filename_patterns:
            assert not any(fnmatch(f"a{suffix}", pattern) for suffix in vendors.SUFFIXES)


@pytest.mark.filterwarnings("ignore:Other programs")
@pytest.mark.parametrize(
    "known",
    [
        Calibration({"Y": 0.5, "X": 0.5}, {"Y": "micrometer", "X": "micrometer"}),
        Calibration({"Z": 2, "Y": 3, "X": 4}, dict.fromkeys("ZYX", "furlongs per cell")),
        Calibration({"Z": 2, "Y": 1, "X": 1}, MICRONS, {"X": 7}, directions={"Z": {"Z": -1}}),
        Calibration(
            {"Z": 2, "Y": 0.5, "X": 0.25},
            MICRONS,
            {"Y": 3},
            directions={"Y": {"Y": 0.6, "X": 0.8}, "X": {"Y": -0.8, "X": 0.6}},
        ),
    ],
)
def test_a_layer_gives_back_its_files_calibration(known, tmp_path):
    save_image(Image(CELLS, "ZCYX", known), tmp_path / "a.ome.tif")
    layer = open_file(tmp_path / "a.ome.tif").channels[1].layer()
    found = Snapshot.of(layer).for_saving().calibration
    assert (found.units, found.origins) == (known.units, known.origins)
    assert found.sizes == pytest.approx(known.sizes)
    np.testing.assert_allclose(found.matrix("ZYX"), known.matrix("ZYX"))


@pytest.mark.parametrize(
    ("planes", "step", "depth", "shown"),
    [(5, 0.32, 1114.49, 0), (44, 0.1, 0, 0), (5, 0.32, 114.49, 114.49), (5, 0.5, 3000, 3000)],
)
def test_the_slider_reaches_every_plane_and_the_depth_is_saved(
    planes, step, depth, shown, tmp_path
):
    known = Calibration({"Z": step, "Y": 1, "X": 1}, MICRONS, {"Z": depth, "X": 9})
    save_image(Image(np.zeros((planes, 8, 8), "u1"), "ZYX", known), tmp_path / "a.tif")
    viewer, (layer,) = open_channels(tmp_path / "a.tif")
    assert (viewer.dims.nsteps[0], layer.translate[0]) == (planes, shown)
    saved = Snapshot.of(hush.denoise(layer, "median")).for_saving().calibration
    assert (saved.sizes, saved.origins.get("Z", 0), saved.directions) == (known.sizes, depth, {})


def test_imagejs_tables_and_display_ranges(tmp_path):
    fire = np.stack([np.minimum(2 * np.arange(256), 255), np.arange(256), np.zeros(256)])
    tables = [fire.astype("u1"), luts.ramp("00FFFF"), luts.ramp("FF0000")]
    header = {"axes": "ZCYX", "LUTs": tables, "Ranges": (5.0, 400.0, 0.0, 65535.0, 1.0, 2.0)}
    tifffile.imwrite(tmp_path / "a.tif", CELLS, imagej=True, metadata=header)
    _, (first, second, _) = open_channels(tmp_path / "a.tif")
    np.testing.assert_allclose(255 * first.colormap.colors[:, :3], fire.T, atol=1e-3)
    assert (first.contrast_limits, second.colormap.name) == ([5, 400], "cyan")
    assert 1800 < second.contrast_limits[0] < second.contrast_limits[1] < 2200


@pytest.mark.parametrize("level", [0, 7, -3, np.nan])
def test_flat_channels_without_colours_can_be_told_apart(level, tmp_path):
    hush.save(np.full((2, 8, 8), level, "f4"), tmp_path / "a.tif", axes="CYX")
    _, layers = open_channels(tmp_path / "a.tif")
    assert [layer.colormap.name for layer in layers] == ["magenta", "green"]
    assert [layer.name for layer in layers] == ["channel 1 · a", "channel 2 · a"]


def test_a_large_file_is_only_sampled(tmp_path, monkeypatch):
    tifffile.imwrite(
        tmp_path / "a.tif", shape=(200, 2, 600, 600), dtype="u1", metadata={"axes": "TCYX"}
    )
    read, real = [], PageArray._read
    monkeypatch.setattr(PageArray, "_read", lambda *given: read.append(got := real(*given)) or got)
    open_channels(tmp_path / "a.tif")
    assert 0 < sum(one.size for one in read) < 20 * 600 * 600


@pytest.mark.parametrize("name", ["a.ome.zarr", "a.ome.tif"])
def test_a_pyramid_is_multiscale(name, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_hush.io.tiff.kinds.LARGEST_FLAT", 32)
    hush.save(CELLS, tmp_path / name, axes="ZCYX")
    _, layers = open_channels(tmp_path / name)
    fine, coarse = layers[1].data
    np.testing.assert_array_equal(fine, CELLS[:, 1])
    np.testing.assert_allclose(coarse, CELLS[:, 1].reshape(2, 20, 2, 24, 2).mean((2, 4)), atol=0.5)


def test_a_huge_plane_without_a_pyramid_gets_overviews_and_is_not_read(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", shape=(9000, 9000), dtype="u1")
    read, real = [], PageArray._read
    monkeypatch.setattr(PageArray, "_read", lambda *given: read.append(got := real(*given)) or got)
    (channel,), _ = open_file(tmp_path / "a.tif")
    assert channel.layer().multiscale
    assert sum(one.size for one in read) < 2048**2


def test_a_scan_along_a_line_is_seen_as_an_image_and_saved_as_it_was(tmp_path):
    scan = CELLS[0].reshape(3, 40, 1, 48)
    known = Calibration({"Z": 2, "Y": 0.5, "X": 0.5}, MICRONS)
    save_image(Image(scan, "CZYX", known), tmp_path / "a.ome.tif")
    _, layers = open_channels(tmp_path / "a.ome.tif")
    assert (layers[0].data.shape[-2:], list(layers[0].scale[-2:])) == ((40, 48), [2, 0.5])
    assert layers[0].axis_labels == ("Z of scan", "X")
    hush.save(layers, tmp_path / "b.ome.tif")
    saved = read_image(tmp_path / "b.ome.tif").with_true_axes()
    np.testing.assert_array_equal(saved.data, scan)
    assert saved.calibration.sizes == known.sizes


def test_rgb_stays_one_layer(tmp_path):
    hush.save(np.zeros((40, 48, 3), "u1"), tmp_path / "a.png")
    _, (layer,) = open_channels(tmp_path / "a.png")
    assert (layer.rgb, layer.name, layer.blending) == (True, "a", "translucent")


def test_scenes_in_one_place_take_turns(tmp_path):
    viewer, layers = open_channels(write_cells(tmp_path / "a.ome.tif", (100.0, 105.0, 900.0)))
    assert [layer.visible for layer in layers] == [True] * 3 + [False] * 6
    np.testing.assert_array_equal(layers[4].data, CELLS[:, 1] + 1)
    layers[4].visible = True
    assert seen(viewer) == ["GFP · a 1"]
    layers[6].visible = True
    assert seen(viewer) == ["GFP · a 1", "DAPI · a 2"]
    assert viewer.scene.camera.center[-1] == pytest.approx(912, abs=1)


def test_a_damaged_scene_does_not_keep_the_others_shut(tmp_path):
    path = write_cells(tmp_path / "a.ome.tif", (100.0, 105.0))
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["Compression"].overwrite(8)
    channels, (failure,) = open_file(path)
    assert "a.ome.tif cannot be read" in failure
    assert [(one.state["name"][-3:], one.state["visible"]) for one in channels] == [
        ("a 1", True)
    ] * 3


def test_the_file_of_an_open_channel_is_never_replaced(tmp_path):
    path = write_cells(tmp_path / "a.ome.tif")
    viewer, layers = open_channels(path)
    results = [hush.denoise(layer, "gaussian") for layer in layers]
    for image in (results[0], results, viewer.add_layer(ImageLayer(CELLS[0, 0, :, :]))):
        with pytest.raises(hush.HushError, match="is an input"):
            hush.save(image, path, overwrite=True)


def test_a_damaged_file_is_named(tmp_path):
    path = write_cells(tmp_path / "a.ome.tif")
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(hush.HushError, match=r"a\.ome\.tif cannot be read"):
        open_file(path)


def test_a_time_lapse_does_not_share_the_slider_of_a_stack_in_its_file(tmp_path):
    movie, stack = CELLS[0], CELLS[:, 1]
    scenes = lif_image("movie", movie, "TYX"), lif_image("stack", stack, "ZYX")
    viewer, layers = open_channels(write_lif(tmp_path / "a.lif", *scenes))
    assert viewer.layers.extent.units is not None
    assert (viewer.dims.axis_labels, viewer.dims.nsteps[:2]) == (tuple("TZYX"), (3, 2))
    hush.save(hush.denoise(layers[0], "gaussian"), tmp_path / "b.ome.tif")
    saved, source = read_image(tmp_path / "b.ome.tif"), list_images(tmp_path / "a.lif")[0].open()
    assert saved.calibration.sizes == pytest.approx(source.calibration.sizes)
    assert saved.calibration.origins == pytest.approx(source.calibration.origins)
    expected = hush.denoise(movie, "gaussian", axes="TYX")
    np.testing.assert_allclose(saved.data.squeeze(), expected, atol=0.01)
