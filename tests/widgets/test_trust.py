"""What the Denoise panel says of the noise, and its error bars."""

import numpy as np

import napari_hush as hush
from tests.images import cells, noisy
from tests.widgets.acting import pick, words_on

CLEAN = 200 * cells(128)
IMAGE = noisy(CLEAN, 10)


def test_the_tick_adds_a_layer_of_errors_and_is_only_there_for_deep(
    viewer, open_panel, click, finish
):
    viewer.add_image(IMAGE, name="cells")
    panel = open_panel("Denoise")
    panel.uncertainty.native.click()
    click(panel)
    _, result, error = viewer.layers
    np.testing.assert_array_equal(error.data, hush.denoise(IMAGE, uncertainty=True)[1])
    assert (result.visible, error.visible) == (True, False)
    assert panel.result() is result
    pick(panel.method, "Non-local means")
    assert not panel.uncertainty.value


def test_the_noise_line_says_what_was_found(viewer, open_panel, click):
    viewer.add_image(IMAGE + noisy(np.zeros(128), 8, seed=3))
    panel = open_panel("Denoise")
    click(panel)
    assert "column stripes" in words_on(panel)


def test_what_is_in_doubt_is_named_and_one_tick_removes_it(viewer, open_panel, click):
    wave = 8 * np.cos(0.9 * np.arange(192) + 0.5 * np.arange(192)[:, None])
    viewer.add_image(noisy(100 + wave, 5))
    panel = open_panel("Denoise")
    click(panel)
    assert "may be the specimen: ripple" in words_on(panel)
    assert panel.result().data.std() > 0.9 * wave.std()
    panel.forms["deep"].fields["remove_doubtful"].native.click()
    click(panel)
    assert "may be the specimen" not in words_on(panel)
    assert panel.result().data.std() < 0.3 * wave.std()


def test_a_lock_fixes_the_tick_for_every_method(viewer, open_panel):
    viewer.add_image(IMAGE)
    panel = open_panel("Denoise")
    panel.load(hush.make_recipe(IMAGE, remove_doubtful=True).lock())
    ticks = [form.fields["remove_doubtful"] for form in panel.forms.values()]
    assert all(tick.value and not tick.enabled for tick in ticks)
    panel.reset()
    assert all(tick.enabled and not tick.value for tick in ticks)


def test_a_lock_that_does_not_fit_is_reported_with_the_layers_name(
    viewer, open_panel, click, finish
):
    viewer.add_image(IMAGE, name="control")
    panel = open_panel("Denoise")
    panel.lock.native.click()
    finish(panel)
    viewer.add_image(noisy(CLEAN, 40), name="<b>treated</b>")
    pick(panel.image, "<b>treated</b>")
    click(panel)
    assert "'<b>treated</b>': The locked noise does not fit" in words_on(panel)
    pick(panel.image, "control")
    click(panel)
    assert "does not fit" not in words_on(panel)
