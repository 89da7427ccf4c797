"""Work is counted, not timed: ten times the frames must not read or write each one more often."""

import numpy as np
import pytest
import zarr
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.tiling import scheduling
from tests.images import noisy


class Counted:
    """A stored array that counts the pixels which it decodes."""

    def __init__(self, data, chunks):
        self.data, self.chunks, self.decoded = data, chunks, 0
        self.shape, self.dtype, self.ndim = data.shape, data.dtype, data.ndim

    def __getitem__(self, window):
        self.decoded += self.data[window].size
        return self.data[window]


@pytest.mark.parametrize("axes", ["TYX", None])
@pytest.mark.parametrize(
    ("shape", "chunks"), [((200, 40, 40), (200, 8, 8)), ((12, 40, 1100), (12, 40, 550))]
)
def test_chunks_that_run_along_time_are_not_decoded_for_each_batch(
    shape, chunks, axes, tmp_path, monkeypatch
):
    monkeypatch.setattr(scheduling, "_LOCAL_BATCH", 2)
    stored = Counted(noisy(np.zeros(shape)), chunks)
    hush.save(hush.denoise(stored, "gaussian", axes=axes), tmp_path / "a.zarr", axes=axes)
    assert stored.decoded <= 4 * stored.data.size
    expected = hush.denoise(stored.data, "gaussian", axes=axes)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "a.zarr/0"), expected)


def test_small_frames_share_their_tasks_and_their_files(tmp_path):
    movie = noisy(np.zeros((600, 2, 40, 40)))
    result = hush.denoise(zarr.array(movie, chunks=(1, 1, 40, 40)), "nlm", axes="TCYX", sigma=20)
    assert result.npartitions < 200
    for image in (result, movie):
        hush.save(image, tmp_path / "a.zarr", axes="TCYX", overwrite=True)
        assert sum(path.is_file() for path in tmp_path.rglob("*")) < 250
    frame = movie[77, 1].astype(float)
    blurred = hush.denoise(movie, "gaussian", axes="TCYX", width=1)[77, 1]
    np.testing.assert_allclose(blurred, gaussian_filter(frame, 1), atol=1e-3)
