import dask.array as da
import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers import Image, Labels
from npe2 import PluginManager

import napari_hush as hush
from napari_hush import HushError
from napari_hush.layers import lineage
from napari_hush.layers.snapshot import Snapshot
from tests.images import noisy, photo

IMAGE = noisy(photo(64))


@pytest.mark.parametrize(
    ("shape", "options", "axes"),
    [
        ((2, 3, 40, 40), {}, "??YX"),
        ((2, 3, 40, 40), {"axis_labels": ("Time", "channel", "y", "x")}, "TCYX"),
        ((2, 40, 40), {"axis_labels": ("Z", "-2", "-1")}, "ZYX"),
        ((40, 40, 5), {"axis_labels": ("y", "x", "z")}, "YXZ"),
        ((40, 40, 3), {"rgb": False}, "?YX"),
        ((8, 8, 3), {"rgb": True}, "YXS"),
    ],
)
def test_axes_come_from_labels_and_rgb(shape, options, axes):
    layer = Image(np.zeros(shape, np.uint8), **options)
    assert Snapshot.of(layer).image.axes == axes
    assert hush.denoise(layer, "median").rgb == layer.rgb


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (10, 10), "metadata": {"spacing": 0.4}},
        {"ome": True, "metadata": {"PhysicalSizeZ": 400, "PhysicalSizeZUnit": "nm"}},
    ],
)
def test_a_tiffs_axes_and_spacing_are_read_again_and_handed_on(tmp_path, options):
    metadata = {"axes": "ZCYX", "PhysicalSizeX": 0.1, "PhysicalSizeY": 0.1, **options["metadata"]}
    data = np.broadcast_to(IMAGE, (5, 2, 64, 64))
    tifffile.imwrite(tmp_path / "a.tif", data, **{**options, "metadata": metadata})
    PluginManager.instance().discover()
    (layer,) = ViewerModel().open(tmp_path / "a.tif")
    for one in (layer, hush.add_noise(layer, 1)):
        source = Snapshot.of(one).image
        assert source.axes == "ZCYX"
        assert source.calibration.spacing == pytest.approx((0.4, 0.1, 0.1))


def test_a_split_off_channel_keeps_its_files_axes(tmp_path):
    data, header = np.zeros((5, 2, 9, 9), np.uint8), {"axes": "ZCYX", "spacing": 0.4, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, resolution=(10, 10), metadata=header)
    PluginManager.instance().discover()
    source = Snapshot.of(ViewerModel().open(tmp_path / "a.tif", channel_axis=1)[1]).image
    assert (source.axes, source.calibration.spacing) == ("ZYX", pytest.approx((0.4, 0.1, 0.1)))


def test_spacing_follows_the_layers_scale_and_units():
    options = {"scale": (1, 250, 250), "units": ("um", "nm", "nm"), "axis_labels": tuple("zyx")}
    assert Snapshot.of(
        Image(np.zeros((2, 9, 9)), **options)
    ).image.calibration.spacing == pytest.approx((1000, 250, 250))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_a_pyramid_is_denoised_at_full_resolution(wrap):
    layer = Image([wrap(IMAGE), wrap(IMAGE[::2, ::2])], multiscale=True)
    result = hush.denoise(layer, "nlm")
    assert [level.shape for level in result.data] == [(64, 64), (32, 32)]
    np.testing.assert_array_equal(result.data[0], hush.denoise(IMAGE, "nlm"))


def test_the_console_functions_take_layers():
    clean = Image(photo(64), name="cells")
    spoilt = hush.add_noise(clean, sigma=20)
    result = hush.denoise(spoilt)
    assert result.name == "cells (noisy) (Deep)"
    assert hush.estimate_noise(spoilt).sigma == pytest.approx(20, rel=0.15)
    assert hush.psnr(clean, result) > hush.psnr(clean, spoilt) + 4
    assert hush.ssim(clean, result) > hush.ssim(clean, spoilt)
    with pytest.raises(HushError, match="not an Image layer"):
        hush.denoise(Labels(np.zeros((9, 9), int)))


def test_without_a_screen_a_huge_lazy_layer_is_hardly_read(monkeypatch):
    monkeypatch.setattr("napari_hush.layers.lazy._has_event_loop", lambda: False)
    reads = []

    def read(block_id=None):
        reads.append(block_id)
        return noisy(np.zeros((250, 250)), seed=block_id)

    slide = da.map_blocks(read, chunks=((250,) * 400,) * 2, meta=IMAGE[:0, :0])
    result = hush.denoise(Image(slide, contrast_limits=(0, 1), visible=False), "nlm")
    assert result.multiscale
    assert len(reads) < 70


def test_a_result_finds_its_raw_source_after_the_step_between_is_deleted():
    viewer = ViewerModel()
    raw = viewer.add_image(np.random.default_rng(0).normal(100, 5, (40, 40)))
    middle = viewer.add_layer(hush.denoise(raw, "median"))
    last = viewer.add_layer(hush.denoise(middle, "gaussian"))
    viewer.layers.remove(middle)
    assert lineage.least_filtered(last, viewer.layers) is raw
    assert lineage.result_for(raw, viewer.layers) is last


def test_a_clean_image_never_stands_in_for_its_deleted_noisy_copy():
    viewer = ViewerModel()
    clean = viewer.add_image(np.eye(40))
    result = viewer.add_layer(hush.denoise(hush.add_noise(clean, 1), "gaussian"))
    assert lineage.input_behind(result, viewer.layers) is None


@pytest.mark.parametrize(
    ("shape", "order", "labels", "axes"),
    [
        ((64, 48, 6), (2, 0, 1), None, "YX?"),
        ((64, 48, 6), (2, 1, 0), None, "YX?"),
        ((40, 40, 300), (2, 0, 1), None, "YX?"),
        ((64, 48, 2, 6), (2, 3, 0, 1), None, "YX??"),
        ((64, 48, 5, 5), (2, 3, 0, 1), None, "YX??"),
        # Seen from the side.
        ((20, 20, 32, 32), (2, 3, 0, 1), None, "??YX"),
        ((6, 64, 48), (1, 0, 2), None, "?YX"),
        ((100, 40, 128), (1, 0, 2), None, "?YX"),
        ((60, 48, 64), (1, 0, 2), None, "?YX"),
        ((300, 40, 40), (2, 0, 1), None, "?YX"),
        ((64, 48, 6), (2, 0, 1), tuple("zyx"), "ZYX"),
    ],
)
def test_a_stack_that_is_rolled_upright_is_denoised_in_the_plane_shown(shape, order, labels, axes):
    viewer, data = ViewerModel(), np.random.default_rng(0).normal(100, 5, shape)
    layer = viewer.add_image(data, axis_labels=labels)
    viewer.dims.order = order
    result = viewer.add_layer(hush.denoise(layer, "gaussian"))
    np.testing.assert_array_equal(result.data, hush.denoise(data, "gaussian", axes=axes))
    viewer.dims.order = sorted(order)
    assert Snapshot.of(result).image.axes == axes


def test_a_plain_tiff_with_its_planes_last_follows_the_view_too(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((64, 48, 6), np.uint16), photometric="minisblack")
    viewer = ViewerModel()
    PluginManager.instance().discover()
    (layer,) = viewer.open(tmp_path / "a.tif", plugin="napari")
    viewer.dims.order = (2, 0, 1)
    assert Snapshot.of(layer).image.axes == "YX?"


@pytest.mark.parametrize("kind", [Image, da.asarray])
def test_a_lazy_result_is_saved_in_the_tiles_of_a_full_run(tmp_path, kind):
    noisy = np.random.default_rng(0).normal(100, 10, (2100, 40)).astype(np.float32)
    result = hush.denoise(kind(da.from_array(noisy)), "nlm")
    steps, browsed = [], result.data[0] if kind is Image else result
    hush.save(result, tmp_path / "a.tif", progress=lambda _done, total: steps.append(total))
    assert max(steps) < browsed.npartitions
    np.testing.assert_allclose(hush.read(tmp_path / "a.tif"), browsed, atol=1e-3)
