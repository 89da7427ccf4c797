"""From a file, through Denoise, to a composite, by the panels' own buttons."""

import mrcfile
import numpy as np
import pytest
import tifffile
from napari.errors import ReaderPluginError
from npe2 import PluginManifest
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDropEvent
from qtpy.QtWidgets import QFileDialog

import napari_hush as hush
from napari_hush.io.reading import read_image
from tests.channels import CELLS, NAMES, open_channels, seen, write_cells
from tests.widgets.acting import button, wait_for_preview, words_on

SOURCES = [f"{name} · cells" for name in NAMES]


@pytest.fixture
def cells(tmp_path):
    return write_cells(tmp_path / "cells.ome.tif")


@pytest.fixture
def open_in_napari(viewer, npe2pm):
    npe2pm.register(PluginManifest.from_distribution("napari"))
    return lambda path: viewer.open(path)[0]


def drop(viewer, path):
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(str(path))])
    how = Qt.DropAction.CopyAction, files, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    viewer.window._qt_viewer.dropEvent(QDropEvent(QPointF(9, 9), *how))


@pytest.mark.filterwarnings("ignore:Other programs will not find the exposure")
def test_open_denoise_switch_and_save(viewer, open_panel, click, cells, tmp_path, monkeypatch):
    (tmp_path / "bad.tif").write_text("no image")
    opening = open_panel("Open as channels")
    opening.path.value = tmp_path / "bad.tif"
    assert "bad.tif cannot be read" in click(opening)
    hush.save(open_channels(cells)[1], tmp_path / "cells.ome.zarr")
    store = str(tmp_path / "cells.ome.zarr")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: store)
    button(opening, "Select a Zarr folder…").click()
    assert click(opening) == "Opened cells.ome.zarr as 3 layers."
    assert seen(viewer) == SOURCES
    for title in ("Median", "Gaussian"):
        panel = open_panel(title)
        click(panel)
        assert seen(viewer) == [f"{name} ({title})" for name in SOURCES]
    assert f"Measured noise of {panel.image.value.name!r}" in panel.noise_line.value
    button(panel, "Show sources").click()
    assert seen(viewer) == SOURCES
    button(panel, "Show results").click()
    assert seen(viewer) == [f"{name} (Gaussian)" for name in SOURCES]

    button(panel, "Save").click()
    save = open_panel("Save to disk")
    assert "Channel 2: GFP · cells (Gaussian)" in words_on(save)
    save.output.value = tmp_path / "clean.tif"
    assert "Wrote 3 channels" in click(save)
    expected = hush.denoise(CELLS, "gaussian", axes="ZCYX")
    np.testing.assert_allclose(read_image(tmp_path / "clean.tif").data, expected, atol=0.01)


def test_the_preview_is_opaque_and_a_lock_is_for_one_channel(
    viewer, open_panel, finish, cells, qtbot
):
    panel = open_panel("Gaussian")
    _, layers = open_channels(cells, viewer)
    wait_for_preview(panel, qtbot)
    assert (seen(viewer)[:3], panel.preview.layer.blending) == (SOURCES, "translucent")
    panel.lock.value = True
    finish(panel)
    viewer.layers.selection = layers
    assert not panel.inputs.all_selected.value


def test_no_result_lies_over_an_error_layer(viewer, open_panel, click):
    panel = open_panel("Deep")
    viewer.layers.selection = viewer.add_image(CELLS[0, :2], channel_axis=0, name=["a", "b"])
    panel.uncertainty.value = True
    click(panel)
    names = ["a (Deep)", "b (Deep)", "a (Deep) (standard error)", "b (Deep) (standard error)"]
    assert [layer.name for layer in viewer.layers[2:]] == names
    assert [layer.blending for layer in viewer.layers[4:]] == ["translucent"] * 2


def test_a_dropped_file_opens_or_says_why_not(viewer, tmp_path, qtbot, monkeypatch):
    mrcfile.write(tmp_path / "a.mrc", CELLS[:, 0], voxel_size=4)
    drop(viewer, tmp_path / "a.mrc")
    qtbot.wait(1)
    (layer,) = viewer.layers
    assert (layer.name, layer.axis_labels, layer.blending) == ("a", tuple("ZYX"), "additive")
    np.testing.assert_array_equal(layer.data, CELLS[:, 0])

    said = []
    monkeypatch.setattr("napari_hush.widgets.reader.show_error", said.append)
    (tmp_path / "b.czi").write_text("no image")
    with pytest.raises(ReaderPluginError):
        drop(viewer, tmp_path / "b.czi")
    qtbot.waitUntil(lambda: bool(said))
    assert "b.czi cannot be read" in said[0]
    assert len(viewer.layers) == 1


def test_reopening_keeps_the_users_edits(viewer, open_panel, open_in_napari, finish, cells):
    grey = open_in_napari(cells)
    grey.data[1, 2, 3, 4], grey.name, grey.metadata["dose"] = 555, "treated", 5
    panel = open_panel("Denoise")
    assert "3 channels as one grey stack" in words_on(panel)
    button(panel, "Reopen properly").click()
    assert finish(panel) == "Reopened 'treated'."
    assert [layer.name for layer in viewer.layers] == [f"{name} · treated" for name in NAMES]
    last = viewer.layers[-1]
    assert (last.data[1, 3, 4], last.metadata["dose"], list(last.scale)) == (555, 5, [2, 0.25, 0.5])
    assert "grey stack" not in words_on(panel)
    assert panel.inputs.all_selected.value


@pytest.mark.filterwarnings("ignore:Inconsistent units")
@pytest.mark.parametrize(
    "change",
    [
        lambda viewer, layer: setattr(layer, "contrast_limits", (300, 500)),
        lambda viewer, layer: viewer.add_points([[0, 0, 5, 5]]),
    ],
)
def test_the_old_layer_stays_if_more_would_be_lost(
    change, viewer, open_panel, open_in_napari, finish, tmp_path
):
    tifffile.imwrite(tmp_path / "a.tif", CELLS, imagej=True, metadata={"axes": "ZCYX"})
    grey = open_in_napari(tmp_path / "a.tif")
    change(viewer, grey)
    panel = open_panel("Denoise")
    button(panel, "Reopen properly").click()
    assert "kept, hidden" in finish(panel)
    assert (grey in viewer.layers, grey.visible) == (True, False)
