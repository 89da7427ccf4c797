"""HDF5 as an output, as h5py and Hush read it."""

import json
from dataclasses import replace
from pathlib import Path

import dask.array as da
import h5py
import numpy as np
import pytest
import tifffile

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.io import bands, writing
from napari_hush.io.hdf5 import writing as hdf5_writing
from napari_hush.io.reading import read_image, read_note
from tests.channels import CELLS, NAMES, open_channels, write_cells

pytestmark = pytest.mark.filterwarnings("ignore:Other programs")
MOVIE = np.random.default_rng(0).integers(50, 150, (5, 32, 36), np.uint16)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def denoise(arguments):
    main(["denoise", "--method", "gaussian", *arguments.split()])


def stored(path):
    with h5py.File(path) as file:
        assert list(file) == ["data"]
        return file["data"][()], dict(file["data"].attrs)


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_result_opens_again_whole(in_pieces, monkeypatch, capsys):
    if in_pieces:
        monkeypatch.setattr(writing, "LARGEST_IN_MEMORY", 0)
        monkeypatch.setattr(bands, "BAND_BYTES", 500)
    source = read_image(write_cells(Path("cells.ome.tif")))
    denoise("cells.ome.tif -o clean.h5")
    assert "will not find the stage position" in capsys.readouterr().out
    result, (pixels, attributes) = read_image(Path("clean.h5")), stored("clean.h5")
    np.testing.assert_allclose(pixels, hush.denoise(CELLS, "gaussian", axes="ZCYX"), rtol=1e-6)
    assert (result.axes, result.calibration) == ("ZCYX", replace(source.calibration, tiff={}))
    assert hush.Recipe.load("clean.h5").method == "gaussian"
    assert [tag["key"] for tag in json.loads(attributes["axistags"])["axes"]] == list("zcyx")
    assert list(attributes["DIMENSION_LABELS"]) == list("zcyx")
    assert list(attributes["element_size_um"]) == [2, 0.25, 0.5]
    assert list(attributes["channel_names"]) == list(NAMES)


@pytest.mark.parametrize(
    ("data", "axes"),
    [
        (MOVIE.astype(">i4"), "?YX"),
        (MOVIE.T.astype("f2"), "XYT"),
        (np.stack([MOVIE] * 4, -1).astype("u1"), "TYXS"),
        (MOVIE[:1, None, :2, :3], "??YX"),
        (da.from_array(MOVIE, (2, 9, 9)), "ZYX"),
    ],
)
def test_any_array_keeps_its_axes_and_its_type(data, axes):
    hush.save(data, "a.hdf5", axes=axes)
    image = hush.read("a.hdf5")
    assert (image.axes, image.dtype.name) == (axes, data.dtype.name)
    np.testing.assert_array_equal(image, data)


def test_a_movie_keeps_its_rate_and_its_measured_values(recwarn):
    stated = {"axes": "TYX", "finterval": 0.25, "cf": 0, "c0": 5.0, "c1": 2.0, "vunit": "photons"}
    tifffile.imwrite("a.tif", MOVIE, imagej=True, metadata=stated)
    hush.save(hush.read("a.tif"), "a.h5")
    pixels, attributes = stored("a.h5")
    np.testing.assert_array_equal(pixels, 5 + 2 * MOVIE)
    assert attributes["fr"] == 4
    assert not any("frame interval" in str(one.message) for one in recwarn)


def test_grey_with_alpha_becomes_channels_and_no_data_stays_declared():
    options = {"extrasamples": ["unassalpha"], "extratags": [(42113, "s", 0, "7")]}
    tifffile.imwrite("a.tif", np.dstack(MOVIE[:2]), photometric="minisblack", **options)
    hush.save(hush.read("a.tif"), "a.h5")
    image = hush.read("a.h5")
    assert (image.channel_names, image.no_data) == (["grey", "alpha"], 7)
    assert stored("a.h5")[1]["_FillValue"] == 7
    np.testing.assert_array_equal(image, MOVIE[:2])


def test_layers_are_saved_as_a_composite():
    _, layers = open_channels(write_cells(Path("cells.ome.tif")))
    hush.save(layers, "all.h5")
    _, again = open_channels(Path("all.h5"))
    for layer, saved in zip(layers, again, strict=True):
        np.testing.assert_array_equal(saved.data, layer.data)
        assert (saved.colormap.name, *saved.scale) == (layer.colormap.name, *layer.scale)


def test_what_another_program_changed_wins_over_the_note():
    hush.save(hush.read(write_cells(Path("cells.ome.tif"))), "a.h5")
    with h5py.File("a.h5", "a") as file, h5py.File("b.h5", "w") as other:
        file["data"].attrs["element_size_um"] = 2, 3, 3
        other.create_dataset("data", data=CELLS[:1]).attrs.update(file["data"].attrs)
    assert hush.read("a.h5").pixel_sizes == {"Z": 2, "Y": 3, "X": 3}
    assert (hush.read("b.h5").axes, read_note(Path("b.h5"))) == ("ZCYX", {})


def test_a_batch_knows_a_finished_result_from_a_truncated_one(capsys):
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", MOVIE)
    for _ in range(2):
        denoise("in -o out --format h5")
    assert "1 already done" in capsys.readouterr().out
    whole = Path("out/a.h5").read_bytes()
    Path("out/a.h5").write_bytes(whole[:-10])
    with pytest.raises(SystemExit, match="exists"):
        denoise("in -o out --format h5")


def test_a_failure_leaves_the_old_file(monkeypatch):
    def until_the_disk_is_full(*arguments):
        yield next(bands.bands(*arguments))
        raise OSError("No space left")

    hush.save(MOVIE, "a.h5")
    monkeypatch.setattr(hdf5_writing, "bands", until_the_disk_is_full)
    with pytest.raises(OSError, match="No space"):
        hush.save(2 * MOVIE, "a.h5", overwrite=True)
    assert list(Path().iterdir()) == [Path("a.h5")]
    np.testing.assert_array_equal(stored("a.h5")[0], MOVIE)


def test_errors_lie_beside_their_result_and_go_with_it():
    hush.save(MOVIE[0], "a.h5")
    main(["denoise", "a.h5", "-o", "clean.h5", "--uncertainty"])
    expected = hush.denoise(MOVIE[0], uncertainty=True)
    np.testing.assert_allclose([stored(f"clean{end}.h5")[0] for end in ("", "_error")], expected)
    with pytest.raises(SystemExit, match="standard errors"):
        denoise("clean_error.h5 -o again.h5")
    denoise("a.h5 -o clean.h5 --overwrite")
    assert not Path("clean_error.h5").exists()
