import numpy as np
import pytest
import tifffile
from napari.layers._source import layer_source
from qtpy.QtWidgets import QApplication

import napari_hush as hush
from tests.images import noisy, photo
from tests.widgets.acting import button

IMAGE = noisy(photo(64))
STACK = noisy(np.stack([photo(64), photo(64).T, photo(64)[::-1]]))


@pytest.fixture
def menu(finish):
    def trigger(panel, title):
        next(
            a for a in button(panel, "Recipe").menu().actions() if a.text().startswith(title)
        ).trigger()
        return finish(panel)

    return trigger


def test_all_selected_layers_at_once(viewer, open_panel, click):
    panel = open_panel("Denoise")
    viewer.layers.selection = viewer.add_image(STACK, channel_axis=0, name=list("abc"))[::2]
    assert panel.inputs.all_selected.text == "All 2 selected layers"
    click(panel)
    assert [layer.name for layer in viewer.layers[3:]] == ["a (Deep)", "c (Deep)"]
    np.testing.assert_array_equal(viewer.layers[-1].data, hush.denoise(STACK[2]))


def test_the_current_plane_is_as_in_the_whole_stack(viewer, open_panel, click):
    source = viewer.add_image(STACK, scale=(2, 1, 1), translate=(4, 0, 0))
    panel = open_panel("Denoise")
    assert panel.inputs.axes.native.placeholderText() == "?YX (3 unnamed)"
    panel.inputs.axes.value, panel.inputs.planes.value = "tyx", "current plane"
    viewer.dims.set_current_step(0, 2)
    click(panel)
    result = viewer.layers[-1]
    np.testing.assert_allclose(result.data, hush.denoise(STACK, axes="TYX")[2:], atol=1e-3)
    assert list(result.data_to_world((0, 5, 5))) == list(source.data_to_world((2, 5, 5)))


def test_a_volume_asks_for_the_axes(viewer, open_panel, click):
    viewer.add_image(STACK)
    panel = open_panel("Non-local means")
    panel.forms["nlm"].fields["volume"].native.click()
    assert "might be channels" in click(panel)
    panel.inputs.axes.value = "TYX"
    assert "Use deep" in click(panel)
    panel.inputs.axes.value = "ZYX"
    click(panel)
    expected = hush.denoise(STACK, "nlm", axes="ZYX", volume=True)
    np.testing.assert_array_equal(viewer.layers[-1].data, expected)


def test_a_recipe_is_saved_loaded_and_copied(viewer, open_panel, click, menu, choose_file):
    viewer.add_image(IMAGE)
    panel = open_panel("Denoise")
    panel.method.value = "nlm"
    panel.forms["nlm"].fields["h"].value = "12.5"
    click(panel)
    path = choose_file("r.json")
    menu(panel, "Save recipe")
    assert hush.Recipe.load(path).to_dict() == viewer.layers[1].metadata["hush"]["recipe"]
    for action in ("Load recipe", "Load the selected"):
        menu(panel, "Reset")
        panel.method.value = "median"
        menu(panel, action)
        menu(panel, "Copy as Python")
        assert QApplication.clipboard().text() == "hush.denoise(image, 'nlm', h=12.5)"
    menu(panel, "Copy methods")
    assert "Buades" in QApplication.clipboard().text()
    path.write_text(path.read_text().replace('"h"', '"hh"'))
    assert "'hh'" in menu(panel, "Load recipe")


def test_a_lock_holds_for_the_next_image(viewer, open_panel, click, finish):
    viewer.add_image(IMAGE)
    panel = open_panel("Denoise")
    panel.method.value = "nlm"
    panel.lock.native.click()
    finish(panel)
    assert panel.lock.value
    treated = viewer.add_image(noisy(photo(64), 50)).data
    assert "Locked noise" in panel.noise_line.value
    click(panel)
    locked = hush.make_recipe(IMAGE, "nlm").lock()
    np.testing.assert_array_equal(viewer.layers[-1].data, hush.denoise(treated, recipe=locked))
    panel.method.value = "deep"
    click(panel)
    np.testing.assert_array_equal(viewer.layers[-1].data, hush.denoise(treated, noise=locked.noise))
    panel.lock.native.click()
    click(panel)
    np.testing.assert_array_equal(viewer.layers[-1].data, hush.denoise(treated))


def test_a_hyperstack_is_saved_as_one_but_never_over_itself(viewer, open_panel, click, tmp_path):
    header = {"axes": "ZYX", "spacing": 0.4, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, resolution=(8, 8), metadata=header)
    with layer_source(path=str(tmp_path / "a.tif")):
        viewer.add_image(STACK)
    denoise = open_panel("Denoise")
    click(denoise)
    button(denoise, "Save").click()
    panel = open_panel("Save to disk")
    panel.output.value, panel.overwrite.value = tmp_path / "a.tif", True
    assert "is an input" in click(panel)
    panel.output.value = tmp_path / "b.tif"
    assert "Wrote" in click(panel)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert (file.imagej_metadata["spacing"], file.pages.first.resolution) == (0.4, (8, 8))
        np.testing.assert_array_equal(file.asarray(), hush.denoise(STACK, axes="ZYX"))
    assert hush.Recipe.load(tmp_path / "b.tif").derived.axes == "ZYX"


def test_a_batch_uses_the_panels_settings(open_panel, click, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE)
    (tmp_path / "b.tif").write_text("not an image")
    denoise = open_panel("Median")
    denoise.forms["median"].fields["size"].value = "7"
    button(denoise, "Batch").click()
    panel = open_panel("Batch")
    panel.folder.value, panel.output.value = tmp_path, tmp_path / "out.tif"
    click(panel)
    assert panel.report.value.startswith("1 written, 1 failed")
    assert "b.tif cannot be read" in panel.report.value.replace("\N{ZERO WIDTH SPACE}", "")
    expected = hush.denoise(IMAGE, "median", size=7)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.tif/a.tif"), expected)
    panel.output.value = tmp_path / "out.zarr"
    assert "Results is a folder" in click(panel)


@pytest.mark.parametrize("method", hush.methods())
def test_every_method_runs_after_a_lock_a_load_and_a_reset(
    viewer, open_panel, click, finish, menu, method
):
    viewer.add_image(IMAGE)
    panel = open_panel("Denoise")
    panel.method.value = method
    panel.lock.native.click()
    finish(panel)
    for action in ("Load the selected", "Reset", "Copy as"):
        assert click(panel).startswith("Added")
        np.testing.assert_array_equal(viewer.layers[-1].data, hush.denoise(IMAGE, method))
        menu(panel, action)


def test_under_a_lock_new_settings_follow_the_locked_image(viewer, open_panel, click, finish):
    viewer.add_image(IMAGE)
    panel = open_panel("Denoise")
    panel.lock.native.click()
    finish(panel)
    viewer.add_image(np.tile(IMAGE[:8, :8], (8, 8)) * 9)
    panel.method.value = "gaussian"
    click(panel)
    derived = viewer.layers[-1].metadata["hush"]["recipe"]["derived"]
    assert derived["channels"] == hush.make_recipe(IMAGE, "gaussian").derived.channels


def test_the_image_follows_the_selection_and_typed_axes_do_not(viewer, open_panel, click):
    first = viewer.add_image(STACK, name="first")
    panel = open_panel("Gaussian")
    panel.inputs.axes.value = "ZYX"
    viewer.add_image(STACK, name="alike")
    assert panel.inputs.axes.value == "ZYX"
    viewer.add_image(STACK, name="labelled", axis_labels=tuple("cyx"))
    assert not panel.inputs.axes.value
    viewer.layers.selection.active = first
    assert "'first (Gaussian)'" in click(panel)
    viewer.layers.remove(first)
    assert panel.image.current_choice == "labelled"


def test_layers_in_different_units(viewer, open_panel, click):
    viewer.add_image(STACK, scale=(1000,) * 3, units=("nm",) * 3)
    viewer.add_image(STACK, units=("um",) * 3)
    panel = open_panel("Gaussian")
    panel.inputs.planes.value = "current plane"
    viewer.dims.set_current_step(0, 2)
    click(panel)
    np.testing.assert_array_equal(viewer.layers[-1].data[0], hush.denoise(STACK[2], "gaussian"))


def test_a_batch_forgets_a_closed_panel(viewer, open_panel, click, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE)
    closed = open_panel("Gaussian")
    button(closed, "Batch").click()
    viewer.window.remove_dock_widget(closed.native)
    open_panel("Median")
    panel = open_panel("Batch")
    panel.folder.value, panel.output.value = tmp_path, tmp_path / "out"
    assert click(panel) == "Finished with Median."
