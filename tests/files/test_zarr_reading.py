"""No chunk of a Zarr store is taken for zeros because it is not found, and no image is skipped."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr

from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.io.reading import list_images, read_image

PIXELS = np.random.default_rng(0).integers(50, 99, (2, 2, 3, 16, 24), "u2")
PLANE = PIXELS[0, 0, 0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_array(path, pixels, separator, version=2):
    encoding = {"name": "v2" if version == 2 else "default", "separator": separator}
    chunks = (*pixels.shape[:-2], 8, 8)
    zarr.create_array(
        path, data=pixels, chunks=chunks, zarr_format=version, chunk_key_encoding=encoding
    )


def edit(path, **changes):
    content = json.loads(Path(path).read_text()) | changes
    Path(path).write_text(json.dumps({k: v for k, v in content.items() if v != "absent"}))


def write_group(path, attributes):
    zarr.create_group(path, zarr_format=2, attributes=attributes)


@pytest.mark.parametrize(
    ("stated", "separator", "axes"),
    [
        ({}, ".", "TCZYX"),
        ({"version": "0.1"}, ".", "TCZYX"),
        ({"version": "0.2"}, "/", "TCZYX"),
        ({"version": "0.3", "axes": list("czyx")}, "/", "CZYX"),
    ],
)
def test_old_ome_zarr_is_read_with_its_axes_and_channels(stated, separator, axes):
    pixels = PIXELS if len(axes) == 5 else PIXELS[0]
    omero = {"channels": [{"label": "DAPI"}, {"label": "GFP"}]}
    write_group(
        "a.zarr", {"multiscales": [{**stated, "datasets": [{"path": "0"}]}], "omero": omero}
    )
    write_array("a.zarr/0", pixels, separator)
    edit("a.zarr/0/.zarray", dimension_separator="absent")
    for image in (read_image(Path("a.zarr")), read_image(Path("a.zarr/0"))):
        assert (image.axes, [one["label"] for one in image.channels]) == (axes, ["DAPI", "GFP"])
        np.testing.assert_array_equal(image.data, pixels)


@pytest.mark.parametrize("separator", "./")
@pytest.mark.parametrize("declared", [".", "/", "absent"])
def test_version_2_chunks_are_found_whatever_is_declared(separator, declared):
    pixels = PLANE.copy()
    pixels[:8] = 0
    write_array("a.zarr", pixels, separator)
    edit("a.zarr/.zarray", dimension_separator=declared)
    np.testing.assert_array_equal(read_image(Path("a.zarr")).data, pixels)


@pytest.mark.parametrize(
    ("separator", "version", "stray"),
    [
        ("/", 3, "c/.nfs0001"),
        ("/", 3, "c/0/.0.Ab3xYz"),
        ("/", 3, "c/0/0 (copy)"),
        ("/", 2, "0/.nfs0001"),
        ("/", 2, "0.5.1"),
        (".", 2, "2024"),
        (".", 2, "0"),
        (".", 2, "2024/notes.txt"),
    ],
)
def test_a_stray_file_among_the_chunks_does_no_harm(separator, version, stray):
    write_array("a.zarr", PLANE, separator, version)
    Path("a.zarr", stray).parent.mkdir(exist_ok=True)
    Path("a.zarr", stray).touch()
    np.testing.assert_array_equal(read_image(Path("a.zarr")).data, PLANE)


@pytest.mark.parametrize("axes", [list("yx"), [{"name": a, "type": "space"} for a in "yx"]])
def test_a_scale_counts_whatever_version_is_stated(axes):
    dataset = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2, 3]}]}
    write_group(
        "a.zarr", {"multiscales": [{"version": "0.3", "axes": axes, "datasets": [dataset]}]}
    )
    write_array("a.zarr/0", PLANE, "/")
    assert read_image(Path("a.zarr")).calibration.sizes == {"Y": 2, "X": 3}


def in_both_schemes():
    write_array("a.zarr", PLANE, "/")
    Path("a.zarr/1/1").rename("a.zarr/1.1")


def under_another_separator():
    write_array("a.zarr", PLANE, ".", version=3)
    edit("a.zarr/zarr.json", chunk_key_encoding={"name": "default"})


def one_folder_deeper():
    write_array("a.zarr", PLANE[None], "/", version=3)
    write_array("b.zarr", PLANE, "/", version=3)
    shutil.copy("b.zarr/zarr.json", "a.zarr")


def in_an_archive():
    write_array("a.zarr", PLANE, "/", version=3)
    Path("a.zarr/c").rename("chunks")
    shutil.make_archive("a.zarr/c", "zip", "chunks")


def behind_a_broken_link():
    if sys.platform == "win32":
        pytest.skip("Links need privileges.")
    write_array("a.zarr", PLANE, ".")
    Path("a.zarr/1.1").unlink()
    Path("a.zarr/1.1").symlink_to("not fetched")


@pytest.mark.parametrize(
    "store_chunks",
    [
        in_both_schemes,
        under_another_separator,
        one_folder_deeper,
        in_an_archive,
        behind_a_broken_link,
    ],
)
def test_chunks_that_would_not_be_found_are_refused(store_chunks):
    store_chunks()
    with pytest.raises(HushError, match=r"a\.zarr.*(read as zeros|which is missing)"):
        np.asarray(read_image(Path("a.zarr")).data)


def test_a_store_that_goes_away_is_not_read_as_zeros():
    write_array("a.zarr", PLANE, "/")
    image = read_image(Path("a.zarr"))
    Path("a.zarr").rename("b.zarr")
    with pytest.raises(HushError, match="Chunks are missing"):
        image.data.compute()


def test_an_empty_array_has_no_chunks():
    zarr.create_array("a.zarr", shape=(9, 9), dtype="u1", fill_value=7)
    Path("a.zarr/Thumbs.db").touch()
    np.testing.assert_array_equal(read_image(Path("a.zarr")).data, np.full((9, 9), 7))


def write_image(path):
    write_group(path, {"multiscales": [{"version": "0.2", "datasets": [{"path": "0"}]}]})
    write_array(f"{path}/0", PLANE, "/")


@pytest.fixture
def plate():
    """Its rows have no description, as some writers leave them."""
    write_group("p.zarr", {"plate": {"wells": [{"path": "A/1"}, {"path": "B/2"}]}})
    for well in ("A/1", "B/2"):
        write_group(f"p.zarr/{well}", {"well": {"images": [{"path": "0"}, {"path": "1"}]}})
        for field in "01":
            write_image(f"p.zarr/{well}/{field}")


def batch(store):
    """The parts that got a result, and the lines that name failures."""
    failures = []
    try:
        main(["denoise", store, "-o", "out", "--method", "gaussian", "--format", "tif"])
    except SystemExit as stop:
        failures = stop.code.splitlines()[1:]
    return sorted(path.stem[2:] for path in Path("out").iterdir()), failures


@pytest.mark.parametrize(
    ("damaged", "how", "failed"),
    [
        ("A", "deleted", "A_1"),
        ("A/1", "deleted", "A_1"),
        ("A/1/.zattrs", "emptied", "A_1"),
        ("A/1/0", "deleted", "A_1_0"),
        ("A/1/0/.zattrs", "deleted", "A_1_0"),
        ("A/1/0/.zgroup", "deleted", "A_1_0"),
        ("A/1/0/0/.zarray", "deleted", "A_1_0"),
    ],
)
def test_a_listed_well_or_field_fails_by_name_and_the_others_go_on(plate, damaged, how, failed):
    path = Path("p.zarr", damaged)
    if how == "emptied":
        path.write_text("")
    else:
        path.rename("deleted")
    written, (failure,) = batch("p.zarr")
    assert written == ["A_1_1"] * (failed == "A_1_0") + ["B_2_0", "B_2_1"]
    assert failure.startswith(f"p.zarr, image {failed}: ")


def test_a_stale_list_of_members_hides_no_well(plate):
    Path("p.zarr/.zmetadata").write_text(
        json.dumps({"zarr_consolidated_format": 1, "metadata": {".zgroup": {"zarr_format": 2}}})
    )
    assert batch("p.zarr") == (["A_1_0", "A_1_1", "B_2_0", "B_2_1"], [])


@pytest.mark.parametrize(("lister", "missing"), [("series", "2"), ("xml", "2"), ("numbers", "1")])
def test_a_missing_series_is_named(lister, missing):
    write_group("s.zarr", {"bioformats2raw.layout": 3})
    present = sorted(set("012") - {missing})
    for name in present:
        write_image(f"s.zarr/{name}")
    write_group("s.zarr/OME", {"series": list("012")} if lister == "series" else {})
    if lister == "xml":
        images = "".join(f'<Image ID="Image:{number}"/>' for number in range(3))
        Path("s.zarr/OME/METADATA.ome.xml").write_text(f"<OME>{images}</OME>")
    written, (failure,) = batch("s.zarr")
    assert written == present
    assert failure.startswith(f"s.zarr, image {missing}: ")
    assert "which is missing" in failure


def test_a_plate_cannot_list_a_folder_outside_it():
    write_group("p.zarr", {"plate": {"wells": [{"path": "../p.zarr"}]}})
    with pytest.raises(HushError, match="outside itself"):
        list_images(Path("p.zarr"))
