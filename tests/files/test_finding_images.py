import pickle

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image as Pillow

import napari_hush as hush
from napari_hush import HushError
from napari_hush.image.calibration import calibrated
from napari_hush.image.image import Image
from napari_hush.io.origins import files_read
from napari_hush.io.reading import (
    images_in,
    list_all,
    list_images,
    read_image,
    read_layout,
    read_note,
)
from napari_hush.io.saving import save_image
from napari_hush.io.tiff import reading as tiff_reading
from napari_hush.io.tiff.reading import TiffListing
from tests.tiff_sets import assert_image, listed, pixels, write, write_lsm, write_stk

SLIDE = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
PLAIN = {"metadata": None, "photometric": "rgb"}


@pytest.fixture(params=["at once", "in pieces"])
def any_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)


def stored_pixels(path):
    (found,), _ = TiffListing([path]).find(path)
    return found.locate([path]).pixels


@pytest.mark.parametrize("suffix", [".lsm", ".STK", ".svs", ".ndpi", ".ome.tf2", ".qptiff", ".scn"])
def test_a_tiff_is_read_under_any_of_its_names(suffix, tmp_path):
    tifffile.imwrite(tmp_path / f"a{suffix}", pixels())
    (entry,) = listed(images_in(tmp_path)).values()
    assert_image(entry, "YX", pixels())


@pytest.mark.parametrize("name", ["a.jpe", "a.jfif"])
def test_a_jpeg_is_read_under_any_of_its_names(name, tmp_path):
    Pillow.fromarray(SLIDE).save(tmp_path / name, "JPEG")
    (path,) = images_in(tmp_path)
    assert read_image(path).shape == SLIDE.shape


@pytest.mark.parametrize(
    "name", ["a.jp2", "a.VSI", "a.oib", "a.ims", "a.npy", "a.raw", "a.nii.gz", "a.ome.tif.gz"]
)
def test_an_image_that_cannot_be_read_is_named(name, tmp_path):
    for other in (name, "notes.txt", "table.csv"):
        (tmp_path / other).touch()
    ((path, error),) = list_all(images_in(tmp_path))
    assert isinstance(error, ValueError)
    assert path.name == name
    assert name in str(error)


@pytest.mark.usefixtures("any_size")
def test_an_lsms_positions_and_tiles_are_separate_and_its_thumbnails_left_out(tmp_path):
    data = pixels(2, 3, 4, 3)
    write_lsm(tmp_path / "a.lsm", data)
    entries = list_images(tmp_path / "a.lsm")
    for entry, (tile, position) in zip(entries, np.ndindex(2, 3), strict=True):
        assert entry.part == f"tile{tile}_position{position}"
        assert_image(entry, "ZCYX", data[tile, position])


@pytest.mark.usefixtures("any_size")
def test_an_stk_has_one_page_for_all_planes(tmp_path):
    data, path = pixels(5), tmp_path / "a.stk"
    write_stk(path, data)
    assert_image(list_images(path)[0], "ZYX", data)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(HushError, match="truncated"):
        read_image(path)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("a.svs", {"description": "Aperio Image Library v12\n96x64"}),
        ("a.qptiff", {"software": "PerkinElmer-QPI"}),
    ],
)
def test_a_slide_comes_without_its_thumbnail_label_and_macro(name, tags, tmp_path):
    with tifffile.TiffWriter(tmp_path / name) as file:
        file.write(SLIDE, tile=(32, 32), compression="zlib", **PLAIN, **tags)
        file.write(SLIDE[:10, :15], **PLAIN, **tags)
        file.write(SLIDE[::2, ::2], tile=(32, 32), compression="zlib", **PLAIN, **tags)
        file.write(SLIDE[:20, :20], **PLAIN, **tags)
        file.write(SLIDE[:20, :50], **PLAIN, **tags)
    (entry,) = list_images(tmp_path / name)
    assert entry.part == ""
    assert_image(entry, "YXS", SLIDE)


def test_a_leica_slide_comes_without_its_overview(tmp_path):
    images = "".join(
        f'<image><pixels><dimension ifd="{n}"/></pixels><view sizeX="{x}" sizeY="9"/></image>'
        for n, x in enumerate((50, 7))
    )
    xml = f'<scn xmlns="leica"><collection sizeX="50" sizeY="9">{images}</collection></scn>'
    with tifffile.TiffWriter(tmp_path / "a.scn") as file:
        file.write(SLIDE[:20], description=xml, **PLAIN)
        file.write(SLIDE, **PLAIN)
    np.testing.assert_array_equal(read_image(tmp_path / "a.scn").data, SLIDE)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_an_extra_axis_gives_separate_images(name, tmp_path):
    data = pixels(2, 5)
    tifffile.imwrite(tmp_path / name, data, metadata={"axes": "TAYX"})
    for n, entry in enumerate(list_images(tmp_path / name)):
        assert entry.part == f"angle{n}"
        assert_image(entry, "TYX", data[:, n])
    assert n == 4


@pytest.mark.usefixtures("any_size")
def test_axes_without_a_name_stay_in_one_image(tmp_path):
    write(tmp_path / "plain.tif", pixels(5))
    assert_image(list_images(tmp_path / "plain.tif")[0], "?YX", pixels(5))
    tifffile.imwrite(tmp_path / "shaped.tif", pixels(2, 1, 5))
    assert_image(list_images(tmp_path / "shaped.tif")[0], "???YX", pixels(2, 1, 5))


@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "rowsperstrip": 16}])
def test_small_frames_are_read_many_at_a_time(options, tmp_path, monkeypatch):
    monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)
    data = np.arange(600, dtype=np.uint8)[:, None, None] + np.eye(64, dtype=np.uint8)
    write(tmp_path / "a.tif", data, **options)
    lazy = read_image(tmp_path / "a.tif").data
    assert lazy.npartitions <= 3
    assert files_read(lazy) == {tmp_path / "a.tif"}
    np.testing.assert_array_equal(lazy, data)


LAYOUTS = [
    {"byteorder": ">"},
    {"rowsperstrip": 7, "compression": "lzw", "predictor": True},
    {"tile": (16, 32)},
    {"tile": (16, 16), "compression": "jpeg"},
    {"planarconfig": "separate", "rowsperstrip": 5, "compression": "zstd"},
    {"planarconfig": "separate"},
    {"volumetric": True, "tile": (2, 16, 16), "compression": "zlib"},
]


@pytest.mark.parametrize("options", LAYOUTS)
def test_any_window_is_what_tifffile_reads(options, tmp_path):
    dtype = np.uint8 if options.get("compression") == "jpeg" else np.uint16
    data = np.stack([SLIDE[n : n + 37, :41] for n in range(3)]).astype(dtype)
    if "planarconfig" in options:
        data = np.moveaxis(data, -1, 1)
    tifffile.imwrite(path := tmp_path / "a.tif", data, photometric="rgb", **options)
    expected = tifffile.imread(path)
    stored = pickle.loads(pickle.dumps(stored_pixels(path)))
    assert stored.paths == (path,)

    @settings(derandomize=True, database=None, deadline=None, max_examples=30)
    @given(st.tuples(*(st.slices(n) | st.integers(-n, n - 1) for n in data.shape)))
    def check(window):
        np.testing.assert_array_equal(stored[window], expected[window], strict=True)

    check()
    np.testing.assert_array_equal(stored[()], expected)


def test_the_layout_is_that_of_the_stored_pixels(tmp_path):
    options = {"photometric": "minisblack", "extrasamples": ["unassalpha"]}
    tifffile.imwrite(tmp_path / "a.tif", SLIDE[..., :2], **options)
    assert read_layout(tmp_path / "a.tif").shape == (64, 96, 2)


@pytest.mark.parametrize(("tags", "blank"), [([], 0), ([(42113, "s", 0, "255.0")], 255)])
def test_tiles_that_were_not_scanned_are_blank(tags, blank, tmp_path):
    tiles = iter([np.ones((16, 16), np.uint8), None])
    options = {"shape": (16, 32), "dtype": np.uint8, "tile": (16, 16), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", tiles, extratags=tags, **options)
    assert read_image(tmp_path / "a.tif").data[0].tolist() == [1] * 16 + [blank] * 16


def test_a_file_that_is_replaced_while_it_is_read_is_refused(tmp_path):
    write(tmp_path / "a.tif", pixels(5))
    stored = stored_pixels(tmp_path / "a.tif")
    write(tmp_path / "a.tif", pixels(9))
    with pytest.raises(HushError, match="has changed"):
        stored[()]


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_a_truncated_result_has_no_note(name, tmp_path):
    hush.save(np.zeros((64, 64), np.float32), path := tmp_path / name)
    assert read_note(path)
    path.write_bytes(path.read_bytes()[:10_000])
    with pytest.raises(HushError, match="truncated"):
        read_note(path)


def add_images(group, arrays):
    axes = [{"name": name, "type": "space"} for name in "yx"]
    steps = [{"type": "scale", "scale": [1, 1]}]
    multiscales = []
    for name, data in arrays.items():
        group.create_array(name, data=data)
        datasets = [{"path": name, "coordinateTransformations": steps}]
        multiscales.append({"axes": axes, "datasets": datasets})
    group.attrs["ome"] = {"version": "0.5", "multiscales": multiscales}


def test_each_multiscale_of_a_group_is_an_image(tmp_path):
    add_images(zarr.open_group(tmp_path / "a.zarr"), dict(zip("ab", pixels(2), strict=True)))
    for n, entry in enumerate(list_images(tmp_path / "a.zarr")):
        assert entry.part == str(n)
        assert_image(entry, "YX", pixels(2)[n])
    assert n == 1


@pytest.mark.parametrize("level", [0, 1])
def test_a_level_of_an_ome_zarr_has_its_own_pixel_size(level, tmp_path):
    known = calibrated({"Z": (1.5, "µm"), "Y": (0.2, "µm"), "X": (0.2, "µm")})
    save_image(Image(np.ones((3, 64, 64), np.uint8), "ZYX", known), tmp_path / "a.zarr")
    image = read_image(tmp_path / f"a.zarr/{level}")
    assert image.shape == (3, 64 >> level, 64 >> level)
    assert [image.calibration.microns(axis) for axis in "ZX"] == [1.5, 0.2 * 2**level]


def test_the_array_of_an_older_ome_zarr_can_be_named(tmp_path):
    group = zarr.open_group(tmp_path / "a.zarr", zarr_format=2)
    group.create_array("0", data=pixels())
    group.attrs["multiscales"] = [{"version": "0.2", "datasets": [{"path": "0"}]}]
    np.testing.assert_array_equal(read_image(tmp_path / "a.zarr/0").data, pixels())


def test_a_plates_image_names_only_its_own_folder(tmp_path):
    plate, wells = tmp_path / "plate.zarr", ["A/1/0", "B/2/0"]
    for well in wells:
        add_images(zarr.open_group(plate).require_group(well), {"0": pixels()})
    assert [entry.paths for entry in list_images(plate)] == [(plate / well,) for well in wells]
