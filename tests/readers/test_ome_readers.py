"""What other programs find in the OME-Zarr and OME-TIFF files that Hush writes."""

import numpy as np
import ome_types
import pytest
import zarr
from bioio import BioImage
from napari.layers import Image
from ome_zarr_models.v05.image import Image as OmeZarrImage

from napari_hush.io.reading import read_image
from napari_hush.io.zarr import writing as zarr_writing
from tests.placed import TIMES, opened, write_recorded, written

#: The other programs' warnings are theirs.
pytestmark = pytest.mark.filterwarnings("ignore")
STACK = np.random.default_rng(0).integers(0, 255, (12, 48, 64), np.uint8)


def saved(image, path):
    written(image, path)
    if path.suffix == ".zarr":
        OmeZarrImage.from_zarr(zarr.open_group(path, mode="r"))
    return path


@pytest.mark.parametrize("shape", [(12, 48, 64), (2, 6, 48, 64)])
def test_unnamed_axes_are_one_stack(tmp_path, shape):
    path = saved(STACK.reshape(shape), tmp_path / "b.ome.zarr")
    (layer,) = opened(path, plugin="napari-ome-zarr")
    np.testing.assert_array_equal(layer.data[0], STACK.reshape(shape))
    found = BioImage(path)
    assert (1, shape[-3]) == (found.dims.C, found.dims.Z)
    np.testing.assert_array_equal(found.data.reshape(STACK.shape), STACK)


@pytest.mark.parametrize("scale", [(2, 0.5, 0.25), (-2, -0.5, 0.25)])
@pytest.mark.parametrize("largest_single", [0, 2048])
def test_a_layer_lies_where_it_did(tmp_path, scale, largest_single, monkeypatch):
    monkeypatch.setattr(zarr_writing, "_LARGEST_SINGLE_MIRRORED", largest_single)
    layer = Image(STACK, scale=scale, translate=(3, 100, 7), units=("um",) * 3, colormap="green")
    path = saved(layer, tmp_path / "b.ome.zarr")
    (found,) = opened(path, plugin="napari-ome-zarr")
    # This reader applies no translation.
    step = np.subtract(found.data_to_world((1, 1, 1)), found.data_to_world((0, 0, 0)))
    np.testing.assert_allclose(step, scale)
    assert found.colormap.colors[-1].tolist() == [0, 1, 0, 1]
    assert np.abs(BioImage(path).physical_pixel_sizes).tolist() == [2, 0.5, 0.25]
    again = read_image(saved(found, tmp_path / "c.ome.zarr")).calibration
    assert [again.step(axis) for axis in "ZYX"] == list(scale)
    assert again.origins == {"Z": 3, "Y": 100, "X": 7}


def test_recorded_planes_and_channels_are_valid_ome(tmp_path):
    (layer,) = opened(write_recorded(tmp_path / "a.ome.tif", "CTYX"))
    path = saved(layer, tmp_path / "b.ome.tif")
    pixels = ome_types.from_tiff(path, validate=True).images[0].pixels
    assert [plane.delta_t for plane in pixels.planes if plane.the_c == 0] == TIMES
    assert {(p.position_x, p.position_x_unit.value) for p in pixels.planes} == {(1, "mm")}
    assert [channel.emission_wavelength for channel in pixels.channels] == [461, 510]
    for result in (path, saved(layer, tmp_path / "b.ome.zarr")):
        found = BioImage(result)
        assert (found.channel_names, found.physical_pixel_sizes.X) == (["DAPI", "GFP"], 0.2)


def test_a_translation_is_each_planes_position(tmp_path):
    layer = Image(STACK[:3], scale=(-2, 1, 1), translate=(9, 100, 7), units=("um",) * 3)
    ome = ome_types.from_tiff(saved(layer, tmp_path / "b.ome.tif"), validate=True)
    places = [(p.position_z, p.position_y, p.position_x) for p in ome.images[0].pixels.planes]
    assert places == [(9, 100, 7), (7, 100, 7), (5, 100, 7)]
