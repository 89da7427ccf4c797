"""A later napari may lack the private attributes that keep lazy layers in the background."""

import dask.array as da
import numpy as np
import pytest
from napari.layers import Image

import napari_hush as hush
from napari_hush.layers import lazy
from tests.images import noisy, photo


@pytest.fixture(autouse=True)
def _attributes_that_napari_lacks(monkeypatch):
    monkeypatch.setattr(lazy, "_SLICING_CONTEXT", "renamed_slicing")
    monkeypatch.setattr(lazy, "_THUMBNAIL_SOURCE", "_renamed_materializer")


def shown(layer):
    return np.asarray(layer._slice.image.raw)


def test_each_plane_of_a_stack_is_shown_right(viewer):
    stack = noisy(np.stack([photo(64), photo(64).T, -photo(64)]))
    source = Image(da.from_array(stack, (1, 32, 32)), axis_labels=tuple("tyx"))
    result = viewer.add_layer(hush.denoise(source, "gaussian"))
    expected = hush.denoise(stack, "gaussian", axes="TYX")
    for plane in (2, 0, 1):
        viewer.dims.set_current_step(0, plane)
        np.testing.assert_allclose(shown(result), expected[plane], atol=0.01)


def test_a_pyramid_is_shown_right(viewer):
    finest = noisy(photo(128))
    levels = [finest, finest[::2, ::2]]
    result = viewer.add_layer(hush.denoise(Image(list(map(da.from_array, levels))), "gaussian"))
    expected = hush.denoise(levels[result.data_level], "gaussian")
    (top, left), (bottom, right) = result.corner_pixels
    np.testing.assert_allclose(
        shown(result), expected[top : bottom + 1, left : right + 1], atol=0.01
    )
    assert np.ptp(result.thumbnail[..., 0]) > 100
