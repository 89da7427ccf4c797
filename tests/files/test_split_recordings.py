"""A recording that was split over files of many frames each."""

import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.image import planes
from napari_hush.image.arrays import is_lazy
from napari_hush.io import plane_stacks
from napari_hush.io.hdf5 import listing
from napari_hush.io.plane_stacks import PlaneStack
from napari_hush.io.tiff import reading as tiff_reading
from tests.files.test_tiff_recordings import FAST_2020, PAGES, TWO_CHANNELS, VOLUMES
from tests.reports import table
from tests.tiff_sets import PLANE, pixels, write_scanimage

MOVIE = np.random.default_rng(0).integers(50, 150, (12, 32, 36), np.uint16)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plain(stem, data):
    tifffile.imwrite(f"{stem}.tif", data, photometric="minisblack")


def pages(stem, data):
    tifffile.imwrite(f"{stem}.tif", data, photometric="minisblack", metadata=None)


def imagej(axes, **stated):
    metadata = {"axes": axes, **stated}
    return lambda stem, data: tifffile.imwrite(f"{stem}.tif", data, imagej=True, metadata=metadata)


def ome(axes="TYX", **stated):
    options = {"photometric": "minisblack", "metadata": {"axes": axes, **stated}}
    return lambda stem, data: tifffile.imwrite(f"{stem}.ome.tif", data, **options)


def hdf5(labels=""):
    def write(stem, data):
        with h5py.File(f"{stem}.h5", "w") as file:
            file["data"] = data
            for axis, label in zip(file["data"].dims, labels, strict=False):
                axis.label = label

    return write


def split(write, movie, frames=5):
    """Numbered so that the alphabet has them in another order."""
    for number, start in enumerate(range(0, len(movie), frames), 9):
        write(f"movie_{number}", movie[start : start + frames])


def scanimage(first_frame, last_frame, settings=FAST_2020):
    """Two pages a frame, and four frames a volume."""
    path = f"movie_00001_{len(list(Path().iterdir())) + 1:05}.tif"
    write_scanimage(path, PAGES[2 * (first_frame - 1) : 2 * last_frame], settings, first_frame)


def stack(axes=None):
    return PlaneStack(list(Path().glob("movie_*")), "T", axes)


def denoise(arguments):
    main(["denoise", "movie_*", "--stack", "T", "--method", "gaussian", *arguments.split()])


@pytest.mark.parametrize("frames", [11, 12])
@pytest.mark.parametrize(
    ("write", "within", "axes"),
    [
        (plain, (), "TYX"),
        (pages, (), "TYX"),
        (plain, (2,), "T?YX"),
        (imagej("TZCYX"), (3, 2), "TZCYX"),
        (ome("TCYX"), (2,), "TCYX"),
        (hdf5(), (), "TYX"),
        (hdf5(["", "c", "y", "x"]), (2,), "TCYX"),
    ],
)
def test_parts_are_joined_in_order_with_a_shorter_last_one(write, within, axes, frames):
    movie = pixels(frames, *within)
    split(write, movie)
    image = stack().open()
    assert image.axes == axes
    np.testing.assert_array_equal(image.data, movie, strict=True)


def test_frames_need_not_come_first_in_a_part():
    split(lambda stem, part: hdf5("yxt")(stem, np.moveaxis(part, 0, -1)), MOVIE)
    np.testing.assert_array_equal(stack().open().data, MOVIE)


@pytest.mark.parametrize("write", [plain, hdf5()])
@pytest.mark.parametrize("frames_at_once", [0, 3, 5])
def test_a_long_recording_stays_on_disk(write, frames_at_once, monkeypatch):
    for module in (plane_stacks, tiff_reading, listing):
        monkeypatch.setattr(module, "LARGEST_READ", MOVIE[:frames_at_once].nbytes)
    split(write, MOVIE)
    data = pickle.loads(pickle.dumps(stack().open().data))
    assert is_lazy(data)
    next(Path().glob("movie_9.*")).unlink()
    np.testing.assert_array_equal(data[5:], MOVIE[5:])


def test_the_command_writes_one_movie_and_knows_when_it_is_done(capsys):
    split(imagej("TYX", finterval=0.25), MOVIE)
    for _ in range(2):
        denoise("-o movie_clean.h5 --report qc.html")
    assert "1 already done" in capsys.readouterr().out
    assert table("qc.csv")[0]["verdict"]
    result = hush.read("movie_clean.h5")
    assert (result.axes, result.pixel_sizes["T"]) == ("TYX", 0.25)
    np.testing.assert_array_equal(result, hush.denoise(MOVIE, "gaussian", axes="TYX"))


@pytest.mark.parametrize(
    ("write", "frames", "axes", "shape"),
    [(plain, 6, "TZYX", (2, 6)), (imagej("ZYX"), 11, "TYX", (12,))],
)
def test_given_axes_tell_slices_from_frames(write, frames, axes, shape):
    split(write, MOVIE, frames)
    denoise(f"-o clean.tif --axes {axes}")
    result = hush.read("clean.tif")
    assert (result.axes, result.shape[:-2]) == (axes, shape)


def test_parts_are_never_joined_along_their_rows():
    split(hdf5(), MOVIE, 6)
    with pytest.raises(HushError, match="YXT do not start with T"):
        stack("y, x, t").open()


@pytest.mark.parametrize("restarts", [False, True])
def test_recorded_times_are_kept_unless_each_part_starts_anew(restarts):
    times = np.array([0, 2, 4, 7, 9])
    for number, own in enumerate((times[:3], times[3:] - 7 * restarts)):
        plane = {"DeltaT": own.tolist(), "DeltaTUnit": ["s"] * len(own)}
        ome(TimeIncrement=2, Plane=plane)(f"movie_{number}", MOVIE[: len(own)])
    known = stack().open().calibration
    recorded = [one.values.ravel().tolist() for one in planes.records_of(known).values()]
    assert (known.sizes["T"], recorded) == (2, [] if restarts else [times.tolist()])


def second_dataset():
    Path("movie_10.ome.tif").unlink()
    with h5py.File("movie_10.h5", "w") as file:
        file["green"], file["red"] = MOVIE, MOVIE


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda: ome()("movie_10", MOVIE[:5, :30]), "movie_10.* 36 × 30 pixels, but.*36 × 32"),
        (lambda: ome("TZYX")("movie_10", MOVIE.reshape(6, 2, 32, 36)), "movie_10.* with 2 slices"),
        (lambda: ome(TimeIncrement=3)("movie_10", MOVIE), "every 2 s.*movie_10.*every 3 s"),
        (lambda: ome(Channel={"Name": "RFP"})("movie_10", MOVIE), "movie_10.*RFP.*GFP"),
        (lambda: Path("movie_10.ome.tif").write_text("cut"), "movie_10.ome.tif cannot be read"),
        (second_dataset, r"movie_10.h5 holds 2 images \(green, red\)"),
    ],
)
def test_a_part_that_does_not_fit_is_named_before_any_work(spoil, told):
    split(ome(TimeIncrement=2, Channel={"Name": "GFP"}), MOVIE)
    spoil()
    with pytest.raises(SystemExit, match=told):
        denoise("-o out")
    assert not Path("out").exists()


def test_a_file_that_a_part_links_to_is_an_input():
    split(hdf5(), MOVIE)
    Path("movie_10.h5").rename("raw.h5")
    with h5py.File("movie_10.h5", "w") as file:
        file["data"] = h5py.ExternalLink("raw.h5", "data")
    with pytest.raises(SystemExit, match="is an input"):
        denoise("-o raw.h5 --overwrite")


@pytest.mark.parametrize("frames", [1, 3, 4, 7])
def test_scanimages_volumes_may_lie_across_files(frames):
    for first in range(1, 21, frames):
        scanimage(first, first + frames - 1)
    joined = stack()
    image = joined.open()
    assert (image.axes, image.calibration.sizes["T"], joined.doubt) == ("TZCYX", 1, "")
    np.testing.assert_array_equal(image.data, VOLUMES[:, :3])


def test_a_last_volume_that_is_not_whole_is_left_out_with_a_remark(capsys):
    scanimage(1, 7)
    scanimage(8, 14)
    denoise("-o clean.tif")
    assert "Left out 4 of its planes" in capsys.readouterr().out
    assert tifffile.imread("clean.tif").shape == (3, 3, 2, *PLANE)


def test_scanimages_separate_acquisitions_are_joined_as_they_are():
    scanimage(1, 7, TWO_CHANNELS)
    scanimage(1, 3, TWO_CHANNELS)
    expected = np.concatenate([PAGES[:14], PAGES[:6]]).reshape(10, 2, *PLANE)
    np.testing.assert_array_equal(stack().open().data, expected)


def test_a_missing_file_never_shifts_scanimages_slices():
    scanimage(1, 7)
    scanimage(15, 20)
    with pytest.raises(HushError, match=r"00002.tif starts at frame 15.*continue .*00001.tif"):
        stack().open()
