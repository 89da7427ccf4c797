"""An image's place, times and channels, from files and layers into written files."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from napari.layers import Image

import napari_hush as hush
from napari_hush import HushError
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image as HushImage
from napari_hush.io.reading import read_image, read_note
from napari_hush.io.saving import save_image
from napari_hush.layers.results import new_layer
from napari_hush.layers.snapshot import Snapshot
from napari_hush.run.result import Result
from tests.placed import TIMES, opened, write_recorded, written

STORED = Path(__file__).parents[1] / "stored"
FORMATS = ["b.ome.tif", "b.tif", "b.zarr", "b.png"]
PLANE = np.arange(48, dtype=np.uint8).reshape(6, 8)
TURNED = {"scale": (0.5, 0.25), "rotate": 30, "shear": [0.2], "units": ("um", "um")}


def place_of(image, index):
    known = image.calibration
    return known.matrix(image.axes) @ index + [known.origins.get(a, 0) for a in image.axes]


def elements(path, tag):
    with tifffile.TiffFile(path) as file:
        return [
            one.attrib
            for one in ElementTree.fromstring(file.ome_metadata).iter()
            if one.tag.endswith(f"}}{tag}")
        ]


def planes(path, key):
    return [float(plane[key]) for plane in elements(path, "Plane")]


def convert(source, target):
    image = read_image(source)
    return save_image(image, target)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "options",
    [
        {"affine": np.array([[0.5, 0, 1000], [0, 0.5, 2000], [0, 0, 1]])},
        {"scale": (-0.5, 0.5), "translate": (100, 0)},
        {"scale": (1, -1)},
        {"rotate": 180},
        {"rotate": 90, "scale": (2, 3)},
        TURNED,
    ],
)
def test_a_pixel_lies_in_the_file_where_it_did_in_napari(tmp_path, name, options):
    layer = Image(PLANE, **options)
    written(layer, tmp_path / name)
    found = place_of(read_image(tmp_path / name), (4, 7))
    np.testing.assert_allclose(found, layer.data_to_world((4, 7)), atol=1e-9)


@pytest.mark.filterwarnings("ignore:Non-orthogonal slicing")
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    scale=st.tuples(*[st.sampled_from([-2, -1, 0.1, 1, 3])] * 3),
    angles=st.tuples(*[st.sampled_from([0, 20, 90, 180])] * 3),
    shift=st.tuples(*[st.sampled_from([0, -7.5, 40])] * 3),
    corner=st.tuples(*[st.integers(0, 2)] * 3),
)
def test_any_part_of_any_layer_keeps_its_place(scale, angles, shift, corner):
    layer = Image(np.zeros((4, 5, 6)), scale=scale, rotate=angles, translate=shift)
    part = Snapshot.of(layer, "ZYX").part(tuple(slice(start, None) for start in corner))
    found = place_of(part.for_saving(), (1, 2, 3))
    np.testing.assert_allclose(found, layer.data_to_world(np.add(corner, (1, 2, 3))), atol=1e-8)


def test_rotation_and_shear_leave_the_pixel_size_and_are_said(tmp_path):
    (said,) = written(Image(PLANE, **TURNED), tmp_path / "b.tif")
    assert "the rotation or shear in this OME-TIFF" in said
    (pixels,) = elements(tmp_path / "b.tif", "Pixels")
    assert (pixels["PhysicalSizeY"], pixels["PhysicalSizeX"]) == ("0.5", "0.25")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("options", [{}, {"scale": (0.5, 0.5), "units": ("um", "um")}])
def test_nothing_is_said_of_an_ordinary_image(tmp_path, name, options):
    assert written(Image(PLANE, **options), tmp_path / name) == []


@pytest.mark.parametrize("by_way_of", ["m.ome.tif", "m.zarr"])
@pytest.mark.parametrize("axes", ["TCYX", "CTYX"])
def test_what_was_recorded_survives(tmp_path, by_way_of, axes):
    source = write_recorded(tmp_path / "a.ome.tif", axes)
    said = " ".join(convert(source, tmp_path / by_way_of))
    for loss in ("times", "exposure", "wavelengths"):
        assert (loss in said) == (by_way_of == "m.zarr")
    assert "position" not in said
    assert convert(tmp_path / by_way_of, tmp_path / "b.ome.tif") == []

    def by_plane(path):
        return sorted(elements(path, "Plane"), key=lambda one: (one["TheT"], one["TheC"]))

    assert by_plane(tmp_path / "b.ome.tif") == by_plane(source)
    found = [
        (c["Name"], c["EmissionWavelength"]) for c in elements(tmp_path / "b.ome.tif", "Channel")
    ]
    assert found == [("DAPI", "461"), ("GFP", "510")]


def test_a_position_becomes_a_translation_and_back(tmp_path):
    stated = {"PositionX": [1.5] * 3, "PositionXUnit": ["mm"] * 3, "DeltaT": [5, 35, 65]}
    metadata = {"axes": "TYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2, "Plane": stated}
    tifffile.imwrite(tmp_path / "a.ome.tif", [PLANE] * 3, photometric=1, metadata=metadata)
    assert convert(tmp_path / "a.ome.tif", tmp_path / "m.zarr") == []
    group = zarr.open_group(tmp_path / "m.zarr")
    scale, shift = group.attrs["ome"]["multiscales"][0]["datasets"][0]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([30, 0.2, 0.2], [5, 0, 1500])
    del group.attrs["hush"]
    assert convert(tmp_path / "m.zarr", tmp_path / "b.ome.tif") == []
    assert planes(tmp_path / "b.ome.tif", "PositionX") == [1500] * 3
    assert planes(tmp_path / "b.ome.tif", "DeltaT") == [5, 35, 65]


def test_a_part_keeps_its_own_times_channel_and_position(tmp_path):
    layer = opened(write_recorded(tmp_path / "a.ome.tif"))[0]
    part = Snapshot.of(layer).part((slice(1, 3), slice(1, 2), slice(0, 6), slice(5, 8)))
    written(new_layer(part, Result(part.image.data, "part")), result := tmp_path / "b.ome.tif")
    assert planes(result, "DeltaT") == [time + 0.5 for time in TIMES[1:3]]
    assert planes(result, "PositionX") == pytest.approx([1.001] * 2)
    assert [channel["Name"] for channel in elements(result, "Channel")] == ["GFP"]


@pytest.mark.parametrize(
    ("options", "size", "position"),
    [
        ({"translate": (0, 0, 0, 10)}, 0.2, 1.002),
        ({"scale": (1, 1, 0.2, 0.2)}, 0.2, 1),
        ({"scale": (1, 1, 3, 3), "units": ("pixel", "pixel", "um", "um")}, 3, 1),
        ({"scale": (1, 1, 0.2, 0.2), "translate": (0, 0, 2000, 1000)}, 0.2, 1),
        ({"rotate": 10}, 0.2, 1),
    ],
)
def test_a_layers_geometry_is_joined_with_its_files(tmp_path, options, size, position):
    layer = opened(write_recorded(tmp_path / "a.ome.tif"), **options)[0]
    written(layer, result := tmp_path / "b.ome.tif")
    assert read_image(result).calibration.microns("X") == pytest.approx(size)
    assert planes(result, "PositionX") == pytest.approx([position] * 8)
    assert planes(result, "DeltaT")[::2] == TIMES


def test_a_scale_along_z_alone_counts_the_files_pixels(tmp_path):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2}
    tifffile.imwrite(tmp_path / "a.ome.tif", [PLANE] * 2, metadata=metadata)
    known = Snapshot.of(opened(tmp_path / "a.ome.tif", scale=(5, 1, 1))[0]).image.calibration
    assert [known.microns(axis) for axis in "ZYX"] == pytest.approx([1, 0.2, 0.2])


def test_a_frame_interval_without_a_unit_gets_none(tmp_path):
    layer = Image(np.stack([PLANE] * 2), scale=(60, 1, 1), axis_labels=tuple("TYX"))
    (said,) = written(layer, tmp_path / "b.tif")
    assert "has no unit" in said
    assert elements(tmp_path / "b.tif", "Pixels")[0]["TimeIncrement"] == "60.0"
    known = read_image(tmp_path / "b.tif").calibration
    assert (known.sizes["T"], known.units) == (60, {})


@pytest.mark.parametrize("name", ["b.tif", "b.zarr"])
def test_a_layers_colormap_is_its_channels_colour(tmp_path, name):
    assert written(Image(PLANE, colormap="magenta"), tmp_path / name) == []
    assert read_image(tmp_path / name).channels[0]["color"] == "FF00FF"
    (said,) = written(Image(PLANE, colormap="viridis"), tmp_path / name, overwrite=True)
    assert "colormap" in said
    assert read_image(tmp_path / name).channels[0]["colormap"] == "viridis"


@pytest.mark.parametrize("name", ["b.ome.tif", "b.zarr"])
@pytest.mark.parametrize("leading", [(5,), (2, 5), (2, 2, 5)])
def test_unnamed_axes_with_a_colour_read_back_unnamed(tmp_path, name, leading):
    data = np.broadcast_to(PLANE, (*leading, 6, 8))
    written(Image(data, colormap="red"), tmp_path / name)
    image = read_image(tmp_path / name)
    assert (image.axes, image.data.shape) == ("?" * len(leading) + "YX", data.shape)


@pytest.mark.parametrize("name", FORMATS)
def test_values_pass_through_a_scaled_part_and_every_note(tmp_path, name):
    known = Calibration(values={"unit": "photons"})
    save_image(HushImage(PLANE, "YX", known), tmp_path / "a.tif")
    source = Snapshot.of(opened(tmp_path / "a.tif", scale=(2, 2))[0])
    written(source.part((slice(1, 5), slice(2, 8))), tmp_path / name)
    assert read_image(tmp_path / name).calibration.values["unit"] == "photons"


@pytest.mark.parametrize("suffix", ["tif", "ome.tif", "zarr", "png"])
def test_results_of_the_first_note_version_open_whole(suffix):
    path, stack = STORED / f"result-1.{suffix}", np.arange(96).reshape(2, 6, 8)
    image, note = read_image(path), read_note(path)
    assert (note["version"], hush.Recipe.from_dict(note["recipe"]).method) == (1, "median")
    assert image.axes == ("YX" if suffix == "png" else "?YX")
    np.testing.assert_array_equal(image.data, stack[0] if suffix == "png" else stack)
    assert [image.calibration.microns(axis) for axis in "YX"] == [0.5, 0.25]
    assert image.calibration.origins == {"Y": 10, "X": 20}


@pytest.mark.parametrize("name", FORMATS)
def test_a_newer_note_gets_a_clear_message(tmp_path, name, monkeypatch):
    monkeypatch.setattr("napari_hush.io.writing.version_for", lambda _: 99)
    hush.save(PLANE, tmp_path / name)
    with pytest.raises(HushError, match=r"newer Hush\. Upgrade"):
        read_image(tmp_path / name)
    with pytest.warns(UserWarning, match="newer Hush"):
        Snapshot.of(opened(tmp_path / name)[0])


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.filterwarnings("ignore:Other programs")
def test_pixels_too_fine_for_a_tiffs_resolution_keep_their_size(tmp_path, name):
    hush.save(Image(np.eye(8), scale=(1e-3, 1e-3), units="nm"), tmp_path / name)
    assert read_image(tmp_path / name).calibration.microns("X") == pytest.approx(1e-6)
