import threading

import dask.array as da
import numpy as np
import pytest
import zarr
from napari.layers import Image

import napari_hush as hush
from napari_hush.denoisers import gaussian
from tests.images import noisy, photo


def virtual(shape, reads):
    """Noise of σ 20 about 100, which notes the blocks that are read and on which thread."""

    def read(block_id=None):
        reads.append((block_id, threading.current_thread()))
        return noisy(np.full((1,) * (len(shape) - 2) + (500, 500), 100), seed=block_id)

    chunks = da.core.normalize_chunks((1,) * (len(shape) - 2) + (500, 500), shape)
    return da.map_blocks(read, chunks=chunks, meta=np.empty((0,) * len(shape), np.float32))


@pytest.fixture
def on_screen(qtbot):
    def wait(layer):
        def idle():
            return "hush-browse" not in [thread.name for thread in threading.enumerate()]

        for _ in range(2):
            qtbot.waitUntil(idle, timeout=120_000)
            qtbot.wait(20)
        return np.asarray(layer._slice.image.raw)

    return wait


def test_planes_are_computed_off_the_gui_thread_and_kept(viewer, open_panel, click, on_screen):
    reads = []
    stack = virtual((2000, 500, 500), reads)
    viewer.add_image(stack, contrast_limits=(0, 200), axis_labels=tuple("tyx"), visible=False)
    reads.clear()
    assert "computed where you look" in click(open_panel("Non-local means"))
    result = viewer.layers[-1]
    for plane in (3, 1500):
        viewer.dims.set_current_step(0, plane)
        shown = on_screen(result)
    assert len(reads) < 80
    assert threading.main_thread() not in {thread for _, thread in reads}
    reads.clear()
    viewer.dims.set_current_step(0, 3)
    assert 0 < on_screen(result).std() < 5
    assert not reads
    np.testing.assert_array_equal(shown, result.data[1500].compute())


def test_one_huge_plane_gets_overviews_and_is_not_computed(viewer, on_screen, monkeypatch):
    filtered, blur = [], gaussian._blur
    monkeypatch.setattr(gaussian, "_blur", lambda *given: filtered.append(0) or blur(*given))
    reads = []
    slide = Image(virtual((6000, 6000), reads), contrast_limits=(0, 200), visible=False)
    result = viewer.add_layer(hush.denoise(slide, "gaussian"))
    assert sum(thread == threading.main_thread() for _, thread in reads) < 50
    assert [level.shape[0] for level in result.data] == [6000, 3000, 1500, 750]
    shown = on_screen(result)
    assert shown.mean() == pytest.approx(100, abs=1)
    assert 0 < shown.std() < 5
    assert len(filtered) < 20


def test_deleting_a_result_stops_its_work(viewer, on_screen, qtbot):
    reads = []
    slide = Image(virtual((30_000, 30_000), reads), contrast_limits=(0, 200), visible=False)
    result = viewer.add_layer(hush.denoise(slide, "gaussian", sigma=20))
    qtbot.waitUntil(lambda: len(reads) > 100, timeout=60_000)
    viewer.layers.remove(result)
    on_screen(result)
    assert len(reads) < 1000


def test_each_level_of_a_pyramid_is_denoised_for_its_own_noise(
    viewer, open_panel, click, on_screen
):
    finest = noisy(np.tile(photo(256), (2, 2)))
    coarse = finest.reshape(128, 4, 128, 4).mean((1, 3))
    viewer.add_image([zarr.array(finest), zarr.array(coarse)])
    panel = open_panel("Denoise")
    panel.forms["deep"].fields["sigma"].value = "20"
    click(panel)
    result = viewer.layers[-1]
    on_screen(result)
    np.testing.assert_allclose(result.data[1], hush.denoise(coarse), atol=0.01)
    np.testing.assert_allclose(result.data[0], hush.denoise(finest, sigma=20), atol=0.01)
    assert "for the part in view" in click(open_panel("Check result"))


def test_a_result_too_large_for_memory_goes_lazy(viewer, open_panel, click, on_screen):
    plane = noisy(photo(256))
    viewer.add_image(np.broadcast_to(plane, (10**6, 256, 256)), axis_labels=tuple("tyx"))
    click(open_panel("Gaussian"))
    assert isinstance(viewer.layers[-1].data, da.Array)
    assert np.abs(on_screen(viewer.layers[-1]) - photo(256)).mean() < 10


def test_saving_streams_the_finest_level_and_can_be_cancelled(
    viewer, open_panel, click, finish, qtbot, tmp_path, on_screen
):
    finest = virtual((3000, 3000), [])
    source = viewer.add_image([finest, finest[::8, ::8]], scale=(2, 2), units=("um", "um"))
    result = viewer.add_layer(hush.denoise(source, "nlm"))
    on_screen(result)
    panel = open_panel("Save to disk")
    panel.output.value = tmp_path / "a.ome.zarr"
    panel.run_button.native.click()
    qtbot.waitUntil(lambda: panel.progress_bar.value() > 0, timeout=60_000)
    panel.cancel_button.native.click()
    assert finish(panel) == "Cancelled."
    assert not list(tmp_path.iterdir())
    click(panel)
    saved = zarr.open_group(tmp_path / "a.ome.zarr")
    np.testing.assert_array_equal(saved["0"][-99:, :99], result.data[0][-99:, :99])
    assert saved.attrs["ome"]["multiscales"][0]["axes"][0]["unit"] == "micrometer"
