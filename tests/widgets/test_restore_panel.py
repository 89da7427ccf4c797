"""The Deblur and inpaint panel's preview, recipes, and the panels that it leads to."""

import numpy as np
import pytest
import tifffile
import zarr
from napari.layers._source import layer_source
from qtpy.QtWidgets import QApplication
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.restoration.psf import gaussian_psf
from tests.images import noisy, photo
from tests.widgets.acting import button, pick, wait_for_preview, words_on

BLURRED = noisy(gaussian_filter(photo(48), 1.2), 2).astype(np.float32)
PSF = gaussian_psf(1.2)


@pytest.fixture
def panel(viewer, open_panel):
    viewer.add_image(BLURRED, name="cells")
    panel = open_panel("Deblur and inpaint")
    panel.settings.form.fields["width"].value = "1.2"
    return panel


@pytest.fixture
def labels(viewer, panel):
    labels = viewer.add_labels(np.zeros(BLURRED.shape, np.uint8), name="damage")
    labels.brush_size = 4
    labels.paint((20, 30), 1)
    pick(panel.settings.blur, "none")
    pick(panel.settings.holes, "painted pixels")
    return labels


@pytest.fixture
def previewed(viewer, qtbot):
    def wait(panel):
        wait_for_preview(panel, qtbot)
        assert viewer.layers[-1].name == "cells (preview)", panel.preview.status.value
        return viewer.layers[-1]

    return wait


@pytest.fixture
def from_menu(finish):
    def choose(panel, text):
        (action,) = (one for one in button(panel, "Recipe").menu().actions() if one.text() == text)
        action.trigger()
        return finish(panel)

    return choose


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_the_preview_follows_the_form_the_psf_and_the_view(viewer, panel, previewed):
    assert_same(previewed(panel).data, hush.restore(BLURRED, width=1.2))
    assert "Measured noise" in words_on(panel)
    panel.settings.form.fields["width"].value = "2"
    assert_same(previewed(panel).data, hush.restore(BLURRED, width=2))

    pick(panel.settings.blur, "PSF layer")
    psf = viewer.add_image(gaussian_psf(0.8), name="bead")
    assert_same(previewed(panel).data, hush.restore(BLURRED, width=0.8))
    psf.data = PSF
    viewer.reset_view()
    viewer.scene.camera.zoom *= 3
    layer = previewed(panel)
    corner = layer.translate.astype(int)
    assert layer.data.size < BLURRED.size / 2
    window = tuple(map(slice, corner, corner + layer.data.shape))
    assert_same(layer.data, hush.restore(BLURRED, psf=PSF)[window])


def test_the_preview_follows_painting_and_undo(viewer, panel, labels, previewed, qtbot):
    labels.mode = "paint"
    first = hush.restore(BLURRED, mask=labels)
    assert_same(previewed(panel).data, first)
    labels.paint((35, 10), 1)
    assert_same(previewed(panel).data, hush.restore(BLURRED, mask=labels))
    labels.undo()
    layer = previewed(panel)
    assert_same(layer.data, first)
    assert (viewer.layers.selection.active, labels.mode) == (labels, "paint")
    with qtbot.assertNotEmitted(panel.preview.status.changed, wait=100):
        labels.refresh()
    viewer.layers.remove(labels)
    qtbot.waitUntil(lambda: "Add a Labels layer" in words_on(panel))
    assert layer not in viewer.layers


def test_the_preview_follows_painting_in_a_zarr_store(viewer, panel, previewed):
    labels = viewer.add_labels(zarr.zeros(BLURRED.shape, chunks=(24, 24), dtype="u1"))
    pick(panel.settings.holes, "painted pixels")
    previewed(panel)
    labels.paint((20, 30), 1)
    assert_same(previewed(panel).data, hush.restore(BLURRED, width=1.2, mask=labels.data[:] == 0))


def test_one_preview_runs_at_a_time(viewer, panel, open_panel, previewed):
    median = open_panel("Median")
    previewed(median)
    assert_same(previewed(panel).data, hush.restore(BLURRED, width=1.2))
    assert (median.preview.switch.value, len(viewer.layers)) == (False, 2)
    previewed(median)
    assert (panel.preview.switch.value, len(viewer.layers)) == (False, 2)


def test_a_recipe_brings_its_own_psf(viewer, panel, from_menu, choose_file, click):
    psf = viewer.add_image(PSF)
    pick(panel.settings.blur, "PSF layer")
    panel.settings.form.fields["sigma"].value = "3"
    choose_file("recipe.json")
    assert from_menu(panel, "Save recipe…").endswith("recipe.json.")
    viewer.layers.remove(psf)
    from_menu(panel, "Reset all settings")
    assert "Enter the blur's width" in click(panel)
    assert "Loaded" in from_menu(panel, "Load recipe…")
    assert panel.settings.blur.native.currentText() == "the recipe's PSF"
    click(panel)
    assert_same(viewer.layers[-1].data, hush.restore(BLURRED, psf=PSF, sigma=3))
    from_menu(panel, "Copy methods sentence")
    assert QApplication.clipboard().text().startswith("Images were restored")


def test_a_recipe_says_that_it_has_no_mask(viewer, panel, labels, from_menu, choose_file, click):
    expected = hush.restore(BLURRED, mask=labels)
    choose_file("recipe.json")
    assert "does not store the mask" in from_menu(panel, "Save recipe…")
    assert "does not store the mask" in from_menu(panel, "Copy as Python")
    names = {"hush": hush, "image": BLURRED, "mask": labels}
    assert_same(eval(QApplication.clipboard().text(), names), expected)
    click(panel)
    for action in ("Load the selected result's recipe", "Load recipe…"):
        from_menu(panel, "Reset all settings")
        assert "does not store the mask" in from_menu(panel, action)
        assert "Added" in click(panel)
        assert_same(viewer.layers[-1].data, expected)


def test_a_locked_recipe_stays_locked(viewer, panel, labels, from_menu, choose_file, click):
    control = hush.make_recipe(BLURRED[:40] * 3, "restore", mask=labels.data[:40] == 0).lock()
    control.save(choose_file("lock.json"))
    from_menu(panel, "Load recipe…")
    assert "Locked noise" in words_on(panel)
    click(panel)
    assert_same(viewer.layers[-1].data, hush.restore(BLURRED, recipe=control, mask=labels))


def test_each_kind_of_recipe_is_sent_to_its_panel(panel, open_panel, from_menu, choose_file):
    hush.Recipe("median").save(choose_file("recipe.json"))
    assert "Load it in the Denoise" in from_menu(panel, "Load recipe…")
    assert panel.settings.form.fields["width"].value == "1.2"
    hush.make_recipe(BLURRED, "restore", mask=BLURRED > 0).save(choose_file("other.json"))
    assert "Load it in the Deblur and inpaint" in from_menu(open_panel("Denoise"), "Load recipe…")


def test_save_starts_on_the_result(panel, open_panel, click, tmp_path):
    click(panel)
    button(panel, "Save").click()
    save = open_panel("Save to disk")
    save.output.value = tmp_path / "sharp.tif"
    assert "'cells (restored)'" in click(save)
    assert hush.Recipe.load(tmp_path / "sharp.tif").settings == {"width": 1.2}


def test_a_batch_uses_the_panel_that_led_to_it(viewer, panel, labels, open_panel, click, tmp_path):
    stack = np.stack([BLURRED.T, BLURRED])
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TYX"})
    median = open_panel("Median")
    button(panel, "Batch").click()
    batch = open_panel("Batch")
    assert "settings in Deblur and inpaint. The same painted pixels" in words_on(batch)
    batch.folder.value, batch.output.value = tmp_path, tmp_path / "out"
    button(batch, "Restore the folder")
    assert click(batch) == "Finished with Deblur and inpaint."
    expected = hush.restore(stack, mask=labels, axes="TYX")
    assert_same(tifffile.imread(tmp_path / "out/a.tif"), expected)
    button(median, "Batch").click()
    assert "settings in Median." in words_on(batch)
    button(batch, "Denoise the folder")


def test_a_batch_never_replaces_the_file_of_its_mask(
    viewer, panel, labels, open_panel, click, tmp_path
):
    tifffile.imwrite(tmp_path / "a.tif", BLURRED)
    (tmp_path / "masks").mkdir()
    tifffile.imwrite(mask := tmp_path / "masks/a.tif", labels.data)
    with layer_source(path=str(mask)):
        panel.settings.painted.value = viewer.add_labels(tifffile.imread(mask))
    batch = open_panel("Batch")
    batch.folder.value, batch.output.value, batch.overwrite.value = tmp_path, mask.parent, True
    click(batch)
    assert "is an input" in batch.report.value
    np.testing.assert_array_equal(tifffile.imread(mask), labels.data)
