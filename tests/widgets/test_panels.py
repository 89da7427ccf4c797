import subprocess
import sys

import numpy as np
import pytest
from npe2 import PluginManifest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel

import napari_hush as hush
from tests.images import noisy, photo
from tests.widgets.acting import table_of

IMAGE = noisy(photo(64))
TITLES = [
    w.display_name for w in PluginManifest.from_distribution("napari-hush").contributions.widgets
]


def test_from_sample_to_scores(viewer, open_panel, click):
    clean, _ = viewer.open_sample("napari-hush", "tissue")
    denoise, add, quality = map(open_panel, ["Denoise", "Add noise", "Measure quality"])
    add.image.value = clean
    add.form.fields["sigma"].value = " 30 "
    click(add)
    assert denoise.image.value.name == "tissue (noisy)"
    click(denoise)
    assert denoise.noise_line.value.startswith(("Measured noise: σ 29.", "Measured noise: σ 30"))
    assert denoise.image.value.name == "tissue (noisy)"

    click(quality)
    table = {name: scores for name, *scores in table_of(quality)}
    result = viewer.layers["tissue (noisy) (Deep)"]
    assert float(table[result.name][0]) == pytest.approx(hush.psnr(clean, result), abs=0.01)
    assert float(table[result.name][1]) == pytest.approx(hush.ssim(clean, result), abs=1e-4)
    assert table["tissue (noisy)"][::2] == ["18.58", "255"]


@pytest.mark.parametrize("method", hush.methods().values(), ids=hush.methods())
def test_each_method_has_its_own_entry(viewer, open_panel, click, method):
    viewer.add_image(IMAGE, name="cells", scale=(2, 3))
    panel = open_panel(method.title)
    fields = panel.forms[method.name].fields
    assert all(len(field.tooltip) > 30 for field in fields.values())
    fields["sigma"].value = "1.5e1"
    click(panel)
    result = viewer.layers[f"cells ({method.title})"]
    np.testing.assert_array_equal(result.data, hush.denoise(IMAGE, method.name, sigma=15))
    assert list(result.scale) == [2, 3]


def test_the_form_follows_the_method_and_folds_rare_settings(viewer, open_panel, click):
    viewer.add_image(IMAGE.clip(0).astype(np.uint16))
    panel = open_panel("Denoise")
    panel.method.value = "nlm"
    form = panel.forms["nlm"]
    assert form.native.isVisibleTo(panel.native)
    assert not panel.forms["deep"].native.isVisibleTo(panel.native)
    assert not form.fold.isExpanded()
    assert form.fold.isAncestorOf(form.fields["alpha"].native)
    form.fields["keep_type"].value = True
    click(panel)
    assert viewer.layers[-1].data.dtype == np.uint16


@pytest.mark.parametrize("title", TITLES)
def test_an_empty_viewer_gets_a_message(open_panel, click, title):
    assert "Open " in click(open_panel(title))


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        ("sigma", "2,5", "decimals with a point"),
        ("sigma", "nan", "Noise level must be"),
        ("stride", "12", "from 1 to 8"),
        ("axes", "TZYX", "names 4 axes"),
        ("model", "absent.hush", "no model file"),
    ],
)
def test_bad_input_gets_a_message(viewer, open_panel, click, field, text, message):
    viewer.add_image(IMAGE)
    panel = open_panel("EPLL")
    {"axes": panel.inputs.axes, **panel.forms["epll"].fields}[field].value = text
    assert message in click(panel)
    assert len(viewer.layers) == 1
    assert panel.run_button.enabled


def test_names_stay_text_and_one_bad_layer_spoils_no_other(viewer, open_panel, click):
    viewer.add_image(photo(64))
    panel = open_panel("Measure quality")
    viewer.add_image(IMAGE).name = "<b>007</b>"
    viewer.add_image(IMAGE[:50], name="1e3")
    assert "<b>007</b>" in [panel.reference.native.itemText(n) for n in range(3)]
    assert "(50, 64)" in click(panel)
    assert panel.status.findChild(QLabel).textFormat() == Qt.TextFormat.PlainText
    cells = [[panel.table.item(row, n).text() for n in range(2)] for row in range(2)]
    assert cells == [["<b>007</b>", f"{hush.psnr(photo(64), IMAGE):.2f}"], ["1e3", "–"]]


def test_renaming_a_layer_keeps_it_chosen(viewer, open_panel):
    _, second, third = (viewer.add_image(IMAGE, name=name) for name in "abc")
    denoise, quality = open_panel("Denoise"), open_panel("Measure quality")
    denoise.image.value = quality.reference.value = second
    quality.layers.value = [third]
    second.name, third.name = "d", "e"
    assert denoise.image.current_choice == quality.reference.current_choice == "d"
    assert quality.layers.value == [third]


def test_opening_the_panels_compiles_only_in_the_background_and_loads_no_tensorflow():
    program = (
        "import sys, threading, napari, numpy\n"
        "from napari_hush.kernels import compiled\n"
        "threads, load = set(), compiled._load_or_compile\n"
        "def spy(*arguments):\n"
        "    threads.add(threading.current_thread())\n"
        "    return load(*arguments)\n"
        "compiled._load_or_compile = spy\n"
        "viewer = napari.Viewer(show=False)\n"
        "viewer.add_image(numpy.eye(9))\n"
        f"for title in {TITLES}: viewer.window.add_plugin_dock_widget('napari-hush', title)\n"
        "for one in threading.enumerate(): one.name == 'hush' and one.join()\n"
        "print(bool(threads), threading.main_thread() in threads, 'tensorflow' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert said.split() == ["True", "False", "False"]
