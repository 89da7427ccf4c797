import threading

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

import napari_hush as hush
from napari_hush.denoisers.epll.prior import Prior
from napari_hush.restoration.psf import gaussian_psf
from tests.images import noisy, photo, stripes
from tests.widgets.acting import button, pick, words_on

BLURRED = noisy(gaussian_filter(photo(64), 1.5), 2)


def test_deblurring_by_width_and_by_layer(viewer, open_panel, click):
    viewer.add_image(BLURRED, name="cells")
    panel = open_panel("Deblur and inpaint")
    assert "Enter the blur's width" in click(panel)
    panel.settings.form.fields["width"].value = "1.5"
    click(panel)
    expected = hush.restore(BLURRED, width=1.5)
    np.testing.assert_array_equal(viewer.layers["cells (restored)"].data, expected)

    panel.settings.blur.value = "PSF layer"
    assert "image itself" in click(panel)
    panel.settings.psf.value = viewer.add_image(gaussian_psf(1.5))
    assert "Added" in click(panel)
    np.testing.assert_allclose(viewer.layers[-1].data, expected, atol=0.01)
    panel.settings.psf.value = viewer.add_image(np.zeros((5, 5)))
    assert "PSF is empty" in click(panel)


def test_inpainting_painted_and_nan_pixels(viewer, open_panel, click):
    image = BLURRED.copy()
    image[5:9, 5:9] = np.nan
    viewer.add_image(image)
    panel = open_panel("Deblur and inpaint")
    panel.settings.blur.value, panel.settings.holes.value = "none", "NaN pixels"
    click(panel)
    np.testing.assert_array_equal(viewer.layers[-1].data, hush.restore(image))

    panel.settings.holes.value = "painted pixels"
    assert "Add a Labels layer" in click(panel)
    labels = viewer.add_labels(np.zeros((64, 64), np.uint8))
    assert "no painted pixels" in click(panel)
    labels.paint((30, 30), 1)
    click(panel)
    expected = hush.restore(image, mask=labels.data == 0)
    np.testing.assert_array_equal(viewer.layers[-1].data, expected)


@pytest.fixture
def trainer(viewer, open_panel, tmp_path):
    panel = open_panel("Train")
    assert panel.method.value == "deep"
    assert "Long exposures" in words_on(panel)
    pick(panel.method, "EPLL prior")
    panel.layers.value = [viewer.add_image(noisy(np.stack([stripes(128, 0)] * 20), 6), name="raw")]
    panel.output.value = tmp_path / "mine.hush"
    for name, text in {"components": "3", "patches": "3000", "steps": "2"}.items():
        panel.forms["epll"].fields[name].value = text
    with threadpool_limits(1):
        yield panel


def test_training_offers_to_average_plots_its_gain_and_leads_to_denoise(viewer, trainer, click):
    assert "'raw': a plane or channel of it is too noisy" in click(trainer)
    assert "average" in trainer.status.value
    assert "choose repeats" in trainer.status.value
    assert not trainer.use_button.enabled
    trainer.forms["epll"].fields["average"].value = True
    assert "Saved" in click(trainer)
    steps, gains = trainer.curve.axes.lines[0].get_data()
    assert list(steps) == [1, 2]
    assert f"{max(gains):.2f} dB better than the built-in one" in trainer.status.value
    assert "exists" in click(trainer)

    image, model = noisy(stripes(64, 1)), trainer.output.value
    viewer.add_image(image)
    pick(trainer.method, "Deep")
    button(trainer, "Denoise with this model").click()
    denoise = viewer.window.dock_widgets["Denoise (napari-hush)"]
    assert "Added" in click(denoise)
    np.testing.assert_array_equal(viewer.layers[-1].data, hush.denoise(image, "epll", model=model))


def test_finishing_early_keeps_the_built_in_model_if_it_leads(viewer, trainer, qtbot, finish):
    trainer.layers.value = [viewer.add_image(gaussian_filter(photo(128), 0.8))]
    trainer.forms["epll"].fields["steps"].value = "1000"
    trainer.run_button.native.click()
    qtbot.waitUntil(lambda: "dB against the built-in" in trainer.status.value, timeout=60_000)
    assert trainer.finish_button.native.isVisibleTo(trainer.native)
    button(trainer, "Finish now").click()
    assert "built-in weights were kept" in finish(trainer)
    np.testing.assert_array_equal(Prior.load(trainer.output.value).weights, Prior.load().weights)
    button(trainer, "Denoise with the built-in model").click()
    denoise = viewer.window.dock_widgets["Denoise (napari-hush)"]
    assert (denoise.method.value, denoise.forms["epll"].values()) == ("epll", {})


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_stopping_a_training_leaves_no_file(viewer, trainer, qtbot, tmp_path, how):
    trainer.forms["epll"].fields["average"].value = True
    trainer.forms["epll"].fields["steps"].value = "1000"
    trainer.run_button.native.click()
    qtbot.waitUntil(lambda: bool(trainer.curve.axes.lines), timeout=60_000)
    (trainer.cancel_button.native.click if how == "cancel" else viewer.close)()
    qtbot.waitUntil(lambda: "hush" not in [t.name for t in threading.enumerate()], timeout=20_000)
    assert not list(tmp_path.glob("*.hush"))


def test_layers_are_paired_as_they_are_listed_and_not_as_they_were_clicked(viewer, trainer, click):
    pytest.importorskip("tensorflow")
    scenes = [gaussian_filter(np.rot90(photo(160), turns), 1) for turns in range(4)]
    lows, highs = (
        [viewer.add_image(noisy(one, sigma, seed=sigma), name=f"σ {sigma}") for one in scenes]
        for sigma in (20, 4)
    )
    # It is hidden for pairs, and must not count.
    trainer.forms["deep"].fields["max_noise"].value = "9"
    pick(trainer.kind, "low and high exposures")
    trainer.layers.value = lows
    for layer in reversed(highs):
        trainer.target_layers.native.item(trainer.layers.choices.index(layer)).setSelected(True)
    for name in "epochs", "steps_per_epoch":
        trainer.forms["deep"].fields[name].value = "1"
    status = click(trainer)
    assert "held-out" in status
    assert "Left out" not in status
