"""A new user's way: through the Plugins menu and the buttons, in a window of a laptop's size."""

import csv
import subprocess
import sys
import weakref

import numpy as np
import pytest
import tifffile
from napari.layers._source import layer_source
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget, QMenu, QTabBar

import napari_hush as hush
from tests.images import noisy, photo
from tests.placed import written
from tests.widgets.acting import button, pick, table_of, words_on

CLEAN = photo(96)
IMAGE = noisy(CLEAN)
METHODS = {method.title: method.name for method in hush.methods().values()}
AGAIN = "will be denoised again"


@pytest.fixture
def window(viewer, qtbot):
    window = viewer.window._qt_window
    with qtbot.waitExposed(window):
        viewer.show()
    window.resize(1366, 768)
    # napari's fixture takes a window that outlives its test for a leak.
    return weakref.proxy(window)


@pytest.fixture
def choose(viewer, window, qtbot):
    """Choose an entry of Hush's in the Plugins menu, and give the panel that is then on top."""

    def trigger(title):
        menus = viewer.window.plugins_menu.findChildren(QMenu)
        (menu,) = {one for one in menus if one.title() == "Hush" and one.actions()}
        (action,) = (one for one in menu.actions() if one.text() == f"{title} (Hush)")
        action.trigger()
        panel = viewer.window.dock_widgets[action.text()]
        qtbot.waitUntil(lambda: not panel.native.visibleRegion().isEmpty())
        return panel

    return trigger


@pytest.fixture
def press(qtbot, finish):
    def click(panel, text):
        qtbot.mouseClick(button(panel, text), Qt.MouseButton.LeftButton)
        return finish(panel)

    return click


def showing(box):
    return box.native.currentText()


def test_the_basic_job_gives_the_true_ranking(viewer, window, choose, press):
    viewer.add_image(CLEAN.T, name="unrelated")
    viewer.add_image(CLEAN, name="cells")
    press(choose("Add noise"), "Add noise")
    for title in METHODS:
        panel = choose(title)
        assert AGAIN not in words_on(panel)
        press(panel, "Denoise")
    press(choose("Check result"), "Check")
    quality = choose("Measure quality")
    assert "'cells'" in press(quality, "Measure")

    copy = hush.add_noise(CLEAN, 25)
    images = {f"cells (noisy) ({title})": hush.denoise(copy, METHODS[title]) for title in METHODS}
    images |= {"cells (noisy)": copy, "unrelated": CLEAN.T}
    scores = {name: hush.psnr(CLEAN, image) for name, image in images.items()}
    ranking = sorted(scores, key=scores.get, reverse=True)
    assert [row[:2] for row in table_of(quality)] == [[n, f"{scores[n]:.2f}"] for n in ranking]
    assert ranking[0] == "cells (noisy) (Deep)"

    (tabs,) = (one for one in window.findChildren(QTabBar) if one.isVisible())
    titles = [tabs.tabText(number) for number in range(tabs.count())]
    assert titles[-3:] == ["Deep", "Check", "Quality"]
    assert tabs.sizeHint().width() <= tabs.width()
    for number, title in enumerate(titles):
        assert tabs.tabRect(number).width() > tabs.fontMetrics().horizontalAdvance(title)
    assert (window.width(), window.height()) == (1366, 768)


def test_buttons_never_move_and_the_status_stays_short(viewer, choose, press, qtbot):
    for seed in range(2):
        viewer.add_image(noisy(CLEAN, 20, seed), name=f"a long name of a channel, number {seed}")
    panel = choose("Denoise")

    def places():
        qtbot.wait(20)
        buttons = (button(panel, text) for text in ("Denoise", "Check", "Recipe"))
        return [one.mapToGlobal(one.rect().center()) for one in buttons]

    before, height = places(), panel.status.height()
    assert panel.preview.wipe.value == 50
    viewer.layers.select_all()
    assert press(panel, "Denoise").startswith("Added 2 layers")
    assert (places(), panel.status.height()) == (before, height)
    panel.status.toggle.click()
    assert places() == before
    assert panel.noise_line.native.isVisible()
    panel.forms["deep"].fields["strength"].value = "much " * 40
    assert "Strength must be" in press(panel, "Denoise")
    assert places() == before


def test_save_suggests_a_name_and_says_what_the_inputs_type_clips(viewer, choose, press, tmp_path):
    pixels = np.rint(IMAGE).clip(0, 255).astype(np.uint8)
    tifffile.imwrite(tmp_path / "cells.tif", pixels)
    with layer_source(path=str(tmp_path / "cells.tif")):
        viewer.add_image(pixels, name="cells")
    press(choose("Gaussian"), "Denoise")
    result = viewer.layers[-1]
    result.data[0, :3] = -5, 300, 255.4
    save = choose("Save to disk")
    assert save.output.value == tmp_path / "cells_Gaussian.tif"
    pick(save.type, "8-bit, as the input")
    assert "outside 0 to 255 are clipped: 2 of them" in words_on(save)
    assert "clipped: 2 of them" in press(save, "Save")
    saved = tifffile.imread(tmp_path / "cells_Gaussian.tif")
    np.testing.assert_array_equal(
        saved, np.rint(result.data).clip(0, 255).astype(np.uint8), strict=True
    )
    assert hush.Recipe.load(tmp_path / "cells_Gaussian.tif").settings["dtype"] == "same"
    assert save.output.value == tmp_path / "cells_Gaussian_2.tif"
    result.data[5, 5] = np.nan
    assert "integers cannot hold" in press(save, "Save")
    assert not save.output.value.exists()


def test_error_bars_are_not_offered_as_integers(viewer, choose, press):
    viewer.add_image(np.rint(IMAGE + 200).astype(np.uint16), name="cells")
    denoise = choose("Denoise")
    denoise.uncertainty.value = True
    press(denoise, "Denoise")
    save = choose("Save to disk")
    pick(save.type, "16-bit, as the input")
    save.image.value = viewer.layers[-1]
    assert showing(save.type) == "as it is"


def test_compare_leaves_the_canvas_when_another_panel_is_chosen(viewer, choose, press):
    viewer.add_image(IMAGE)
    press(choose("Compare methods"), "Compare")
    pictures = viewer.window.dock_widgets["Hush comparison"]
    choose("Denoise")
    assert not pictures.isVisible()
    choose("Compare methods")
    assert pictures.isVisible()


def test_the_table_of_quality_is_exported(viewer, choose, press, choose_file):
    viewer.add_image(CLEAN, name="clean")
    viewer.add_image(IMAGE, name="=noisy")
    panel, path = choose("Measure quality"), choose_file("quality.csv")
    pick(panel.reference, "clean")
    press(panel, "Measure")
    press(panel, "Export CSV…")
    name, reference, psnr, *_ = list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1]
    assert (name, reference) == ("'=noisy", "clean")
    assert float(psnr) == pytest.approx(hush.psnr(CLEAN, IMAGE), abs=0.01)


def test_the_samples_clean_layer_is_the_reference(viewer, choose, press):
    quality = choose("Measure quality")
    viewer.open_sample("napari-hush", "cell")
    viewer.open_sample("napari-hush", "tissue")
    press(choose("Gaussian"), "Denoise")
    assert showing(quality.reference) == "tissue"
    pick(quality.reference, "cell")
    press(choose("Median"), "Denoise")
    assert showing(quality.reference) == "cell"


def test_denoising_again_is_said_and_every_panel_finds_the_start(viewer, choose, press):
    viewer.add_image(CLEAN, name="cells")
    press(choose("Add noise"), "Add noise")
    gaussian = choose("Gaussian")
    press(gaussian, "Denoise")
    pick(gaussian.image, "cells (noisy) (Gaussian)")
    assert AGAIN in words_on(gaussian)
    assert "'cells (noisy) (Gaussian) (Gaussian)'" in press(gaussian, "Denoise")
    assert showing(gaussian.image) == "cells (noisy) (Gaussian)"

    check = choose("Check result")
    assert showing(check.result) == "cells (noisy) (Gaussian) (Gaussian)"
    assert showing(check.noisy) == "cells (noisy)"
    press(check, "Check")
    for title in ("Denoise", "Compare methods", "Deblur and inpaint", "Gaussian"):
        panel = choose(title)
        assert showing(panel.image) == "cells (noisy)"
        assert AGAIN not in words_on(panel)
    assert showing(choose("Compare methods").reference) == "cells"
    assert showing(choose("Add noise").image) == "cells"
    assert showing(choose("Save to disk").image) == "cells (noisy) (Gaussian) (Gaussian)"


def test_noise_is_not_added_twice_unasked(viewer, choose, press):
    viewer.add_image(CLEAN, name="cells")
    panel = choose("Add noise")
    press(panel, "Add noise")
    assert "'cells (noisy) [1]'" in press(panel, "Add noise")
    pick(panel.image, "cells (noisy)")
    assert "already has added noise" in words_on(panel)


def test_sources_are_not_told_by_their_names(viewer, choose, press):
    first = viewer.add_image(IMAGE, name="cells")
    panel = choose("Gaussian")
    press(panel, "Denoise")
    first.name = "first"
    viewer.add_image(IMAGE.T, name="cells")
    assert "'cells (Gaussian) [1]'" in press(panel, "Denoise")
    viewer.layers.selection.active = viewer.layers["cells (Gaussian)"]
    assert showing(panel.image) == showing(choose("Median").image) == "first"


def test_a_result_without_its_source_is_offered_with_a_warning(viewer, choose, press):
    viewer.add_image(CLEAN, name="unrelated")
    viewer.add_image(IMAGE, name="cells")
    press(choose("Gaussian"), "Denoise")
    viewer.layers.remove("cells")
    median = choose("Median")
    assert showing(median.image) == "cells (Gaussian)"
    assert AGAIN in words_on(median)
    assert "Open the image that 'cells (Gaussian)' came" in press(choose("Check result"), "Check")


def test_results_among_several_selected_layers_are_pointed_out(viewer, choose, press):
    viewer.add_image(IMAGE)
    panel = choose("Gaussian")
    press(panel, "Denoise")
    viewer.layers.select_all()
    assert f"{AGAIN}: 1 of the selected" in words_on(panel)


def test_a_saved_result_is_known_as_one(viewer, choose, tmp_path):
    hush.save(hush.denoise(viewer.add_image(IMAGE, scale=(2, 2)), "gaussian"), tmp_path / "a.tif")
    with layer_source(path=str(tmp_path / "a.tif")):
        viewer.add_image(tifffile.imread(tmp_path / "a.tif"))
    assert AGAIN in words_on(choose("Median"))


def test_a_docked_save_starts_on_the_result_in_hand(viewer, window, choose, press, tmp_path):
    viewer.add_image(IMAGE, name="cells")
    save = choose("Save to disk")
    assert showing(save.image) == "cells"
    for title in ("Gaussian", "Median"):
        press(choose(title), "Denoise")
    assert showing(save.image) == "cells (Median)"

    press(choose("Gaussian"), "Save")
    assert not save.native.visibleRegion().isEmpty()
    assert showing(save.image) == "cells (Gaussian)"
    save.output.value = tmp_path / "a.tif"
    assert "Wrote 'cells (Gaussian)'" in press(save, "Save")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), viewer.layers[1].data)

    choose("Median")
    assert showing(choose("Save to disk").image) == "cells (Median)"

    for selected in (None, viewer.layers["cells"]):
        viewer.layers.selection.active = selected
        press(choose("Gaussian"), "Save")
        assert showing(save.image) == "cells (Gaussian)"
    viewer.layers.selection.active = viewer.layers["cells (Gaussian)"]
    press(choose("Median"), "Save")
    assert showing(save.image) == "cells (Gaussian)"


@pytest.mark.parametrize(("text", "title"), [("Save", "Save to disk"), ("Batch", "Batch")])
def test_a_button_and_the_menu_lead_to_one_panel(window, choose, press, text, title):
    press(choose("Denoise"), text)
    choose("Denoise")
    choose(title)
    assert [dock.windowTitle() for dock in window.findChildren(QDockWidget)].count(text) == 1


@pytest.mark.parametrize("floated", [0, 1, 2])
def test_the_panel_on_top_can_be_hidden_and_starts_afresh(viewer, choose, press, qtbot, floated):
    viewer.add_image(IMAGE, name="cells")
    press(choose("Gaussian"), "Denoise")
    panel = choose("Median")
    pick(panel.image, "cells (Gaussian)")
    dock = panel.native.parentWidget()
    for _ in range(floated):
        dock.title.float_button.click()
        dock.raise_()
        qtbot.wait(20)
    assert showing(panel.image) == "cells (Gaussian)"
    dock.title.hide_button.click()
    qtbot.wait(20)
    assert dock.isHidden()
    assert showing(choose("Median").image) == "cells"


def test_a_covered_panels_preview_does_not_hide_the_next_result(viewer, choose, press, qtbot):
    viewer.add_image(IMAGE, name="cells")
    choose("Gaussian").preview.switch.native.click()
    qtbot.waitUntil(lambda: len(viewer.layers) == 2, timeout=60_000)
    press(choose("Median"), "Denoise")
    assert [layer.name for layer in viewer.layers] == ["cells", "cells (Median)"]


LONG = "2031-01-04_HeLa_H2B-mCherry_wellB07_" + "x" * 30


@pytest.mark.parametrize(
    "names",
    [
        [f"{LONG} (noisy) ({title})" for title in METHODS],
        [f"{start}{LONG} (noisy) ({title})" for start in "ab" for title in METHODS],
        [f"a{LONG}{LONG}", f"b{LONG}{LONG}", f"a{LONG}!{LONG}"],
    ],
    ids=["end", "start and end", "middle"],
)
def test_long_names_stay_apart_on_screen(viewer, choose, press, qtbot, names):
    viewer.add_image(CLEAN)
    for name in names:
        viewer.add_image(IMAGE, name=name)
    panel = choose("Measure quality")
    press(panel, "Measure")
    qtbot.wait(20)
    assert [row[0] for row in table_of(panel)] == names
    table, pictures = panel.table, []
    for row in range(len(names)):
        table.scrollToItem(table.item(row, 0))
        pictures.append(table.viewport().grab(table.visualItemRect(table.item(row, 0))).toImage())
    assert all(pictures.count(picture) == 1 for picture in pictures)


def test_a_field_shows_the_end_of_a_long_name(viewer, choose):
    names = [viewer.add_image(IMAGE, name=f"{LONG} ({title})").name for title in METHODS]
    box, pictures = choose("Save to disk").image, []
    for name in names:
        pick(box, name)
        pictures.append(box.native.grab().toImage())
    assert all(pictures.count(picture) == 1 for picture in pictures)


def test_save_says_what_the_format_could_not_keep(viewer, choose, press, tmp_path):
    layer = viewer.add_image(IMAGE.clip(0, 255).astype(np.uint8), rotate=30, translate=(4, 5))
    remarks = written(layer, tmp_path / "a.png")
    assert remarks
    panel = choose("Save to disk")
    panel.output.value = tmp_path / "b.png"
    _, folder, unknown, *shown = press(panel, "Save").splitlines()
    assert str(tmp_path) in folder
    assert "pixel size of 'Image' is unknown" in unknown
    assert shown == [remark.replace("a.png", "b.png") for remark in remarks]


REMOVING_A_LAYER = """
import napari, numpy
from qtpy.QtTest import QTest
viewer = napari.Viewer()
viewer.add_image(numpy.eye(96))
dock, _ = viewer.window.add_plugin_dock_widget("napari-hush", "Gaussian")
viewer.window.remove_dock_widget(dock)
viewer.add_image(numpy.eye(96, dtype="u2"))
QTest.qWait(300)
viewer.layers[1].visible = False
QTest.qWait(300)
del viewer.layers[1]
QTest.qWait(300)
viewer.scene.camera.zoom *= 1.1
QTest.qWait(300)
viewer.close()
"""


def test_removing_a_layer_does_not_crash_the_canvas():
    subprocess.run([sys.executable, "-c", REMOVING_A_LAYER], check=True)
