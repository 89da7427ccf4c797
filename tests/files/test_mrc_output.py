"""MRC as an output, as mrcfile reads it."""

import io
import os
from contextlib import nullcontext
from pathlib import Path

import dask.array as da
import mrcfile
import numpy as np
import pytest
import tifffile
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.io import bands, writing
from napari_hush.io.reading import read_note

# mrcfile's own reading sets an array's dtype, which NumPy 2.5 deprecates.
pytestmark = pytest.mark.filterwarnings("ignore:Setting the dtype:DeprecationWarning")

VOLUME = np.random.default_rng(0).normal(100, 5, (4, 24, 30)).astype(np.float32)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_source(name, *, stack=False):
    with mrcfile.new(name, VOLUME) as file:
        if stack:
            file.set_image_stack()
        file.voxel_size = 2.14, 2.5, 3
        file.header.origin = 10, -20, 30


def denoise(source, target, *more):
    main(["denoise", source, "-o", target, "--method", "gaussian", *more])


def valid(name):
    """Its pixels and its header."""
    complaints = io.StringIO()
    assert mrcfile.validate(name, complaints), complaints.getvalue()
    with mrcfile.open(name) as file:
        return file.data, file.header


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_volume_keeps_its_voxels_and_its_origin(in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(writing, "LARGEST_IN_MEMORY", 0)
        monkeypatch.setattr(bands, "BAND_BYTES", 500)
    write_source("a.mrc")
    denoise("a.mrc", "b.mrc")
    pixels, header = valid("b.mrc")
    np.testing.assert_array_equal(pixels, hush.denoise(VOLUME, "gaussian", axes="ZYX"))
    assert (header.ispg, header.mz, header.origin.item()) == (1, 4, (10, -20, 30))
    assert header.cella.item() == pytest.approx((30 * 2.14, 24 * 2.5, 4 * 3))
    stated = [header[name] for name in ("dmin", "dmax", "dmean", "rms")]
    assert stated == pytest.approx([pixels.min(), pixels.max(), pixels.mean(), pixels.std()], 1e-5)


CRYSTAL = {"ispg": 4, "cellb": (90, 94.326, 90), "mx": 40, "my": 12, "mz": 72, "nystart": -21}


@pytest.mark.parametrize(
    "fields",
    [CRYSTAL, {"ispg": 0}, {"nxstart": -8}, {"nxstart": -8, "origin": (-16, 0, 0)}],
)
def test_a_volume_keeps_its_unit_cell(fields):
    with mrcfile.new("a.mrc", VOLUME) as file:
        for name, value in fields.items():
            file.header[name] = value
        file.voxel_size = 2, 2.5, 3
    denoise("a.mrc", "b.mrc")
    denoise("b.mrc", "c.mrc")
    (_, source), (_, result) = valid("a.mrc"), valid("c.mrc")
    for name in (*CRYSTAL, "cella", "nxstart", "origin"):
        assert result[name] == source[name], name


def test_a_cell_follows_its_axes_and_its_angles_are_missed_elsewhere(capsys):
    with mrcfile.new("a.map", VOLUME) as file:
        for name, value in (CRYSTAL | {"mapc": 3, "mapr": 1, "maps": 2}).items():
            file.header[name] = value
        file.voxel_size = 2
    denoise("a.map", "b.mrc")
    _, header = valid("b.mrc")
    assert (header.nxstart, header.nystart, header.cella.item()) == (-21, 0, (80, 24, 144))
    assert "angles" not in capsys.readouterr().out
    denoise("a.map", "b.tif")
    assert "the angles of the unit cell" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["b.mrc", "b.ome.tif", "b.zarr"])
def test_a_stack_that_is_named_a_volume_has_the_depth_of_its_header(name):
    write_source("a.mrc", stack=True)
    denoise("a.mrc", name, "--axes", "ZYX")
    known = hush.read(name).image.calibration
    assert (known.microns("Z"), known.origins["Z"]) == pytest.approx((3e-4, 30))
    if name == "b.mrc":
        _, header = valid(name)
        assert (header.ispg, header.mz, header.cella.z, header.origin.z) == (1, 4, 12, 30)


def test_stacks_stay_stacks_under_their_names():
    Path("in").mkdir()
    write_source("in/tilts.mrc", stack=True)
    write_source("in/frames.mrcs")
    denoise("in", "out", "--format", "mrc")
    for name in ("out/tilts.mrc", "out/frames.mrcs"):
        _, header = valid(name)
        assert (header.ispg, header.mz, header.nz, hush.read(name).axes) == (0, 1, 4, "?YX")
    denoise("in/tilts.mrc", "default")
    assert Path("default/tilts.ome.tif").is_file()


@pytest.mark.parametrize(
    ("axes", "shape", "group", "read_as"),
    [
        ("YX", (5, 6), 0, "YX"),
        ("TYX", (3, 5, 6), 0, "TYX"),
        ("XZY", (3, 5, 6), 1, "ZYX"),
        ("CZYX", (1, 3, 5, 1), 1, "ZYX"),
        ("ZTYX", (2, 3, 5, 6), 401, "TZYX"),
    ],
)
def test_the_axes_choose_the_kind_and_come_back(axes, shape, group, read_as):
    pixels = np.arange(np.prod(shape), dtype=">i2").reshape(shape)
    hush.save(da.from_array(pixels, 2), "a.mrc", axes=axes)
    expected = np.einsum(f"{axes}->{read_as}", pixels)
    stored, header = valid("a.mrc")
    np.testing.assert_array_equal(stored, expected)
    assert (header.ispg, hush.read("a.mrc").axes) == (group, read_as)
    np.testing.assert_array_equal(hush.read("a.mrc"), expected)


def test_other_units_become_angstroms_and_the_rest_is_told(capsys):
    metadata = {"axes": "TYX", "unit": "um", "finterval": 2}
    tifffile.imwrite("a.tif", VOLUME, imagej=True, resolution=(4, 4), metadata=metadata)
    denoise("a.tif", "b.mrc")
    assert valid("b.mrc")[1].cella.item() == (30 * 2500, 24 * 2500, 2500)
    assert "will not find the frame interval in this MRC" in capsys.readouterr().out
    assert hush.read("b.mrc").pixel_sizes == {"T": 2, "Y": 0.25, "X": 0.25}


def test_a_finished_result_is_skipped_and_a_truncated_one_is_not(capsys):
    write_source("a.mrc")
    denoise("a.mrc", "b.mrc")
    whole = Path("b.mrc").read_bytes()
    capsys.readouterr()
    denoise("a.mrc", "b.mrc")
    assert "Wrote" not in capsys.readouterr().out
    os.truncate("b.mrc", len(whole) - 4)
    denoise("a.mrc", "b.mrc", "--overwrite")
    assert Path("b.mrc").read_bytes()[1024:] == whole[1024:]


def test_its_recipe_replays():
    write_source("a.mrc")
    denoise("a.mrc", "b.mrc", "--width", "2")
    replayed = hush.denoise(hush.read("a.mrc"), recipe="b.mrc")
    np.testing.assert_array_equal(replayed, valid("b.mrc")[0])
    assert hush.read("b.mrc").recipe["settings"] == {"width": 2}


def test_what_another_program_changed_counts_for_more_than_the_note():
    write_source("a.mrc")
    denoise("a.mrc", "b.mrc")
    with mrcfile.open("b.mrc", "r+") as file:
        file.set_data(file.data[:, ::2, ::2].copy())
        file.voxel_size = 5
    binned = hush.read("b.mrc")
    assert (binned.shape, binned.pixel_sizes["X"]) == ((4, 12, 15), 5)
    assert binned.recipe["method"] == "gaussian"
    assert "job" not in read_note(Path("b.mrc"))


def test_a_note_that_another_program_cut_is_passed_over():
    hush.save(VOLUME, "a.mrc")
    with mrcfile.open("a.mrc", "r+") as file:
        file.set_extended_header(file.extended_header[:80].copy())
        file.set_data(VOLUME[:2])
    np.testing.assert_array_equal(hush.read("a.mrc"), VOLUME[:2])


@pytest.mark.parametrize("value", [np.nan, -9999])
def test_missing_pixels_leave_the_statistics_unknown(value):
    pixels = VOLUME[0].copy()
    pixels[3, 4] = value
    told = pytest.warns(UserWarning, match="no-data value -9999") if value < 0 else nullcontext()
    with told:
        hush.save(xr.DataArray(pixels, attrs={"nodata": value}), "a.mrc")
    stored, header = valid("a.mrc")
    np.testing.assert_array_equal(stored, pixels)
    assert header.rms < 0
    np.testing.assert_equal(hush.read("a.mrc").no_data, value)


@given(st.sampled_from(["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]), st.data())
def test_integers_are_kept_exactly_or_refused(dtype, data):
    limits = np.iinfo(dtype)
    values = data.draw(st.lists(st.integers(limits.min, limits.max), min_size=4, max_size=4))
    if all(int(np.float32(value)) == value for value in values):
        hush.save(np.array(values, dtype).reshape(2, 2), "a.mrc", overwrite=True)
        assert list(map(int, valid("a.mrc")[0].flat)) == values
    else:
        with pytest.raises(HushError, match="would change these values"):
            hush.save(np.array(values, dtype).reshape(2, 2), "refused.mrc")
        assert not list(Path().glob("refused*"))


def test_float64_is_rounded_with_a_word_and_only_where_that_is_harmless():
    pixels = VOLUME.astype(float) / 3
    with pytest.warns(UserWarning, match="rounded to float32"):
        hush.save(pixels, "a.mrc")
    np.testing.assert_array_equal(valid("a.mrc")[0], pixels.astype(np.float32))
    with pytest.raises(HushError, match="no float64"):
        hush.save(pixels + 1e7, "b.mrc")


@pytest.mark.parametrize(
    ("axes", "name", "cause"),
    [
        ("ZCYX", "a.mrc", "channels or colours"),
        ("ZSYX", "a.mrc", "channels or colours"),
        ("T?YX", "a.mrc", r"not the axes \?TYX"),
        ("TZYX", "a.mrcs", "End it in .mrc"),
    ],
)
def test_what_it_cannot_hold_is_refused(axes, name, cause):
    with pytest.raises(HushError, match=cause):
        hush.save(np.zeros((2, 3, 5, 6), np.float32), name, axes=axes)
    assert not list(Path().iterdir())
