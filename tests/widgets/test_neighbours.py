"""The Denoise panel on stacks, whose neighbouring planes deep uses by itself."""

from pathlib import Path

import numpy as np
import pytest
from qtpy.QtWidgets import QApplication

import napari_hush as hush
from napari_hush.noise import image_stats
from tests.images import noisy, photo
from tests.widgets.acting import button, pick, words_on

STILL = noisy(np.broadcast_to(photo(64), (8, 64, 64)))
UNLIKE = noisy(np.stack([np.rot90(photo(64), turns) for turns in range(4)]), 5)
STORED = Path(__file__).parent.parent / "stored"


@pytest.fixture
def panel(viewer, open_panel):
    viewer.add_image(STILL, name="movie", axis_labels=tuple("tyx"))
    return open_panel("Denoise")


def neighbours(panel):
    return panel.forms["deep"].fields["volume"]


def choose(panel, title):
    (action,) = (a for a in button(panel, "Recipe").menu().actions() if a.text().startswith(title))
    action.trigger()


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize(
    ("choice", "volume"), [("automatic", None), ("plane by plane", False), ("always", True)]
)
def test_the_choice_is_run_said_copied_and_loaded(
    choice, volume, locked, viewer, panel, click, finish
):
    assert neighbours(panel).value == "automatic"
    pick(neighbours(panel), choice)
    panel.lock.value = locked
    finish(panel)
    click(panel)
    result = viewer.layers[-1]
    expected = hush.denoise(STILL, axes="TYX", volume=volume)
    np.testing.assert_allclose(result.data, expected, atol=0.05)
    assert result.metadata["hush"]["recipe"]["settings"].get("volume") is volume
    assert ("Denoised plane by plane" if volume is False else "frames along T") in words_on(panel)

    choose(panel, "Copy as Python")
    finish(panel)
    copied = eval(QApplication.clipboard().text(), {"hush": hush, "image": STILL})
    np.testing.assert_allclose(copied, expected, atol=0.05)

    choose(panel, "Reset")
    assert neighbours(panel).value == "automatic"
    choose(panel, "Load the selected")
    assert (neighbours(panel).value, panel.lock.value) == (choice, locked)


@pytest.mark.parametrize("axes", ["", "?YX"])
def test_preview_and_current_plane_give_the_full_runs_pixels(
    axes, viewer, panel, click, qtbot, monkeypatch
):
    expected = hush.denoise(STILL, axes=axes or "TYX")
    panel.inputs.axes.value = axes

    def previewed(frame):
        viewer.dims.set_current_step(0, frame)
        qtbot.wait(50)
        qtbot.waitUntil(lambda: panel.preview.status.value != "Updating…", timeout=120_000)
        return panel.preview.layer.data[0]

    panel.preview.switch.value, panel.preview.wipe.value = True, 0
    np.testing.assert_allclose(previewed(0), expected[0], atol=0.01)
    assert ("the unnamed first axis" if axes else "frames along T") in words_on(panel)
    with monkeypatch.context() as patch:
        for measuring in ("sample", "sample_along"):
            patch.setattr(image_stats, measuring, None)
        np.testing.assert_allclose(previewed(5), expected[5], atol=0.01)
    panel.inputs.planes.value = "current plane"
    click(panel)
    np.testing.assert_allclose(viewer.layers[-1].data, expected[5:6], atol=0.01)


def test_each_layer_has_its_own_choice_until_the_settings_change(viewer, panel, click):
    viewer.layers.selection = [viewer.layers[0], viewer.add_image(UNLIKE, name="stains")]
    click(panel)
    assert "'movie': Denoised using" in words_on(panel)
    assert "'stains': Denoised plane by plane" in words_on(panel)
    assert "name it Z or T" in words_on(panel)
    panel.method.value = "nlm"
    assert "Denoised" not in words_on(panel)


def test_another_methods_recipe_leaves_deep_its_own_choice(viewer, panel, click):
    panel.load(hush.Recipe.load(STORED / "replays/plane-epll-1.json"))
    panel.method.value = "deep"
    click(panel)
    assert "frames along T" in words_on(panel)
    panel.load(hush.Recipe("gaussian", {"volume": True, "spacing": (2, 1, 1)}))
    panel.method.value = "deep"
    pick(neighbours(panel), "always")
    assert "Added" in click(panel)


def test_format_1_recipes_load_as_they_ran(panel):
    panel.load(hush.Recipe.load(STORED / "result-stack-1.tif"))
    assert neighbours(panel).value == "plane by plane"
    panel.load(locked := hush.Recipe.load(STORED / "recipe-1.json"))
    assert panel.settings.recipe()(None, None) == locked


def test_compare_uses_the_neighbours_and_says_so(panel, open_panel, click):
    compare = open_panel("Compare methods")
    assert "Deep: Denoised using" in click(compare)
