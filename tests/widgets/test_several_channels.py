"""The preview, Check and Save take all the channels that Denoise does."""

import csv

import numpy as np
import pytest
import tifffile

import napari_hush as hush
from tests.images import noisy, photo
from tests.widgets.acting import button, wait_for_preview, words_on

CHANNELS = noisy(np.stack([photo(96), photo(96).T]))


@pytest.fixture
def panel(viewer, open_panel):
    layers = viewer.add_image(CHANNELS, channel_axis=0, name=["DAPI", "GFP"])
    viewer.layers.selection = layers
    return open_panel("Gaussian")


def go_on(viewer, panel, step, title):
    button(panel, step).click()
    return viewer.window.dock_widgets[f"{title} (napari-hush)"]


@pytest.mark.parametrize("clicks_a_map", [False, True])
def test_check_judges_each_channel_and_save_then_writes_each(
    viewer, panel, click, finish, choose_file, tmp_path, clicks_a_map
):
    click(panel)
    viewer.layers["GFP (Gaussian)"].data[:48] = 0
    check = go_on(viewer, panel, "Check", "Check result")
    said = finish(check)
    assert "'GFP (Gaussian)': Detail" in said
    assert "'DAPI (Gaussian)': " in said
    assert sum("(residual)" in layer.name for layer in viewer.layers) == 2
    if clicks_a_map:
        viewer.layers.selection.active = viewer.layers[-1]
    else:
        table = choose_file("qc.html").with_suffix(".csv")
        button(check, "Export report…").click()
        finish(check)
        names = {row[0] for row in csv.reader(table.read_text("utf-8-sig").splitlines()[1:])}
        assert names == {"DAPI (Gaussian)", "GFP (Gaussian)"}
    save = go_on(viewer, panel, "Save", "Save to disk")
    save.output.value = tmp_path / "out.tif"
    said = click(save)
    assert "Wrote 2 channels" in said
    assert "pixel size" in said
    results = [viewer.layers[f"{name} (Gaussian)"].data for name in ("DAPI", "GFP")]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.tif"), results)


def test_one_result_that_the_user_selects_is_saved_alone(viewer, panel, click):
    click(panel)
    viewer.layers.selection.active = viewer.layers["DAPI (Gaussian)"]
    save = go_on(viewer, panel, "Save", "Save to disk")
    assert (save.image.value.name, save.all_selected.value) == ("DAPI (Gaussian)", False)


def test_the_preview_shows_each_channel_and_denoises_the_chosen(viewer, panel, qtbot):
    def shown():
        wait_for_preview(panel, qtbot)
        return {layer.name: layer for layer in viewer.layers if "preview" in layer.name}

    panel.image.value = viewer.layers["GFP"]
    layers = shown()
    assert [(name, layer.blending) for name, layer in layers.items()] == [
        ("GFP (preview)", "translucent"),
        ("DAPI (preview)", "additive"),
    ]
    for name, raw in zip(("DAPI", "GFP"), CHANNELS, strict=True):
        expected = hush.denoise(raw, "gaussian")
        np.testing.assert_allclose(layers[f"{name} (preview)"].data, expected, atol=0.01)
    panel.inputs.all_selected.value = False
    np.testing.assert_array_equal(shown()["DAPI (preview)"].data, CHANNELS[0])
    viewer.layers["DAPI"].visible = False
    assert list(shown()) == ["GFP (preview)"]


def test_the_panel_follows_a_rolled_view_and_says_what_is_in_doubt(viewer, open_panel):
    viewer.add_image(np.zeros((64, 48, 6)))
    panel = open_panel("Gaussian")
    viewer.dims.order = (2, 0, 1)
    assert panel.inputs.axes.native.placeholderText() == "YX? (6 unnamed)"
    assert "taken to be 64 × 48, as the viewer shows them" in words_on(panel)
    panel.inputs.axes.value = "YXT"
    viewer.dims.order = (0, 1, 2)
    assert panel.inputs.given_axes == "YXT"
    panel.inputs.axes.value = ""
    viewer.layers.clear()
    viewer.add_image(np.zeros((6, 64, 48)))
    viewer.dims.order = (1, 0, 2)
    assert "from the side. Its planes are taken to be 64 × 48" in words_on(panel)
    viewer.layers.clear()
    viewer.add_image(np.zeros((64, 48, 4), np.uint16))
    assert "To denoise it, set Axes to YXC" in words_on(panel)


def test_after_a_check_the_preview_still_shows_each_channel(viewer, panel, click, finish, qtbot):
    click(panel)
    finish(go_on(viewer, panel, "Check", "Check result"))
    wait_for_preview(panel, qtbot)
    assert {layer.name for layer in panel.preview.layers} == {"DAPI (preview)", "GFP (preview)"}


def test_check_names_a_channel_whose_source_is_gone_and_judges_the_other(
    viewer, panel, click, finish
):
    click(panel)
    results = list(viewer.layers.selection)
    viewer.layers.remove("GFP")
    viewer.layers.selection = results
    said = finish(go_on(viewer, panel, "Check", "Check result"))
    assert "'GFP (Gaussian)' is not judged" in said
    assert "DAPI (Gaussian) (residual)" in viewer.layers
