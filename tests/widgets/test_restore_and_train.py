import threading

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.restoration.psf import gaussian_psf
from tests.images import noisy, photo, stripes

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
    panel.layers.value = [viewer.add_image(noisy(np.stack([stripes(128, 0)] * 20), 6), name="raw")]
    panel.output.value = tmp_path / "mine.hush"
    for name, text in {"components": "3", "patches": "3000", "steps": "3"}.items():
        panel.forms["epll"].fields[name].value = text
    return panel


def test_training_offers_to_average_plots_its_loss_and_saves(trainer, open_panel, click):
    assert "'raw': a plane or channel of it is too noisy" in click(trainer)
    assert "average" in trainer.status.value
    trainer.forms["epll"].fields["average"].value = True
    assert "Saved" in click(trainer)
    assert list(trainer.curve.axes.lines[0].get_xdata()) == [1, 2, 3]
    assert "exists" in click(trainer)

    denoise = open_panel("EPLL")
    denoise.forms["epll"].fields["model"].value = trainer.output.value
    assert "Added" in click(denoise)


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_stopping_a_training_leaves_no_file(viewer, trainer, qtbot, tmp_path, how):
    trainer.forms["epll"].fields["average"].value = True
    trainer.forms["epll"].fields["steps"].value = "1000"
    trainer.forms["epll"].fields["patches"].value = "200000"
    trainer.run_button.native.click()
    qtbot.waitUntil(lambda: bool(trainer.curve.axes.lines), timeout=60_000)
    (trainer.cancel_button.native.click if how == "cancel" else viewer.close)()
    qtbot.waitUntil(lambda: "hush" not in [t.name for t in threading.enumerate()], timeout=20_000)
    assert not list(tmp_path.glob("*.hush"))
