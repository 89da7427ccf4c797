"""HDF5 files as other programs write them."""

import errno
import json
import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.io.hdf5 import listing
from napari_hush.io.reading import list_images, read_image
from napari_hush.widgets.reader import get_reader
from tests.channels import open_channels

MOVIE = np.random.default_rng(0).integers(50, 150, (6, 20, 24), np.uint16)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lazily(monkeypatch):
    monkeypatch.setattr(listing, "LARGEST_READ", 0)


def put(name="data", data=MOVIE, path="a.h5", attrs=(), **options):
    with h5py.File(path, "a") as file:
        file.create_dataset(name, data=data, **options).attrs.update(attrs)


def put_virtual(*sources, path="a.h5", taken=slice(None)):
    layout = h5py.VirtualLayout((len(sources), *MOVIE[taken].shape), MOVIE.dtype)
    for number, source in enumerate(sources):
        whole = h5py.VirtualSource(source, "data", MOVIE.shape)
        layout[number] = whole if taken == slice(None) else whole[taken]
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset("data", layout)


def axistags(keys):
    return json.dumps({"axes": [{"key": key, "resolution": 0} for key in keys]})


def denoise(arguments):
    main(["denoise", "--method", "gaussian", *arguments.split()])


@pytest.mark.parametrize(
    ("name", "data", "attrs", "axes", "sizes"),
    [
        ("data", MOVIE, {}, "?YX", {}),
        ("mov", MOVIE, {}, "TYX", {}),
        ("mov", MOVIE, {"fr": 20, "start_time": 0}, "TYX", {"T": 0.05}),
        ("exported_data", MOVIE[..., None], {"axistags": axistags("tyxc")}, "TYXC", {}),
        ("volume/data", MOVIE.T, {"axistags": np.bytes_(axistags("xyz"))}, "XYZ", {}),
        ("data", MOVIE, {"axistags": "{", "fr": "fast", "element_size_um": 0}, "?YX", {}),
        ("data", MOVIE, {"axes": "ZYX"}, "ZYX", {}),
        ("data", MOVIE, {"DIMENSION_LABELS": ["time", "height", "width"]}, "TYX", {}),
        ("data", MOVIE, {"element_size_um": [1, 1, 1]}, "ZYX", {}),
        ("raw", MOVIE[0], {"element_size_um": np.float32([2, 0.2, 3])}, "YX", {"Y": 0.2, "X": 3}),
        ("kernel", MOVIE[0, :7, :7], {}, "YX", {}),
    ],
)
def test_each_programs_habits_are_understood(name, data, attrs, axes, sizes):
    put(name, data, attrs=attrs)
    image = hush.read("a.h5")
    assert (image.axes, image.pixel_sizes, image.scenes) == (axes, sizes, ())
    np.testing.assert_array_equal(np.asarray(image), data, strict=True)


def test_scales_give_names_steps_and_units():
    put(attrs={"_FillValue": np.uint16(7)})
    put("time", 0.5 * np.arange(6), attrs={"units": np.bytes_("ms")})
    with h5py.File("a.h5", "a") as file:
        file["time"].make_scale()
        file["data"].dims[0].attach_scale(file["time"])
    image = hush.read("a.h5")
    assert (image.axes, image.pixel_sizes, image.units) == ("TYX", {"T": 0.5}, {"T": "ms"})
    assert image.no_data == 7


@pytest.mark.usefixtures("lazily")
def test_fijis_hyperstack_is_one_image_unless_it_is_ragged():
    whole = MOVIE + np.arange(22, dtype=np.uint16).reshape(11, 2, 1, 1, 1)
    for t, c in np.ndindex(11, 2):
        put(f"t{t}/channel{c}", whole[t, c], attrs={"element_size_um": [2, 0.5, 0.25]})
    image = hush.read("a.h5")
    assert (image.axes, image.pixel_sizes) == ("TCZYX", {"Z": 2, "Y": 0.5, "X": 0.25})
    np.testing.assert_array_equal(image, whole)
    with h5py.File("a.h5", "a") as file:
        del file["t3/channel1"]
    assert [one.part for one in list_images(Path("a.h5"))][-2:] == ["t10_channel0", "t10_channel1"]


@pytest.mark.usefixtures("lazily")
@pytest.mark.parametrize("path", ["a.h5", "a.HDF5", "ä.hdf"])
@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "chunks": (2, 8, 8)}])
def test_pixels_stay_on_disk_and_the_file_stays_closed(path, options):
    put(data=MOVIE.astype(">u2"), path=path, **options)
    data = pickle.loads(pickle.dumps(hush.read(path).data))
    np.testing.assert_array_equal(data[[4, 1], ::-3, 5], MOVIE[[4, 1], ::-3, 5])
    assert not h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE)
    with h5py.File(path, "a") as file:
        file["data"][0] = 0
        assert not data[0].compute().any()
    Path(path).unlink()
    put(data=MOVIE[:5], path=path)
    with pytest.raises(HushError, match="has changed"):
        data.compute()


def test_what_is_no_image_does_not_count():
    put("acquisition/frames")
    put("times", np.arange(600.0))
    put("row_of_times", np.zeros((1, 600)))
    put("shifts", np.zeros((600, 2)))
    put("table", np.zeros((600, 9)))
    put("records", np.zeros((20, 20), "i4,f4"))
    put("text", np.full((20, 20), b"a"))
    put("mask", MOVIE > 0)
    put("nothing", h5py.Empty("f"))
    with h5py.File("a.h5", "a") as file:
        file["again"] = h5py.SoftLink("/acquisition/frames")
        file["loop"], file["dangling"] = file["/"], h5py.SoftLink("/gone")
    np.testing.assert_array_equal(hush.read("a.h5"), MOVIE)
    put("shifts", np.zeros((600, 2)), "b.h5")
    with pytest.raises(HushError, match="none of its datasets is an image"):
        hush.read("b.h5")


def test_several_datasets_are_scenes_everywhere():
    put("green/data")
    put("mean", MOVIE[0])
    with pytest.raises(HushError, match="2 scenes: 'green_data', 'mean'"):
        hush.read("a.h5")
    for scene in ("green_data", "/green/data", 0):
        np.testing.assert_array_equal(hush.read("a.h5", scene=scene), MOVIE)
    _, layers = open_channels(Path("a.h5"))
    assert [(one.name, one.visible) for one in layers] == [
        ("a green_data", True),
        ("a mean", False),
    ]
    denoise("a.h5 -o out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a_green_data.h5", "a_mean.h5"]


def test_the_command_can_choose_one_dataset():
    put("green/data")
    put("mean", MOVIE[0])
    denoise("a.h5 -o out --scene mean")
    assert [path.name for path in Path("out").iterdir()] == ["a_mean.h5"]
    for scene, shape in ("green/data", MOVIE.shape), ("1", MOVIE.shape[1:]):
        denoise(f"a.h5 -o one.tif --overwrite --scene {scene}")
        assert hush.read("one.tif").shape == shape
    with pytest.raises(SystemExit, match="'green_data', 'mean', but not 'red'"):
        denoise("a.h5 -o out --scene red")


def test_a_dropped_file_opens_as_channels():
    attrs = {"axistags": axistags("tyxc"), "channel_names": ["GFP", "RFP"]}
    put(data=np.stack([MOVIE, 2 * MOVIE], -1), attrs=attrs | {"element_size_um": [1, 0.5, 0.5]})
    green, red = get_reader("a.h5")("a.h5")
    assert (green.name, list(green.scale)) == ("GFP · a", [1, 0.5, 0.5])
    np.testing.assert_array_equal(red.data, 2 * MOVIE)


def cut_short():
    put()
    Path("a.h5").write_bytes(Path("a.h5").read_bytes()[:-10])


def unknown_filter():
    with h5py.File("a.h5", "w") as file:
        options = {"chunks": MOVIE.shape, "compression": 40_000, "allow_unknown_filter": True}
        dataset = file.create_dataset("data", MOVIE.shape, "u2", **options)
        dataset.id.write_direct_chunk((0, 0, 0), b"packed")


def stopped_early():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("data", MOVIE.shape, "u2", chunks=(2, 8, 8))[:4] = MOVIE[:4]


def endless():
    put(path="b.h5", maxshape=(None, *MOVIE.shape[1:]))
    growing = {"shape": MOVIE.shape, "dtype": "u2", "maxshape": (None, *MOVIE.shape[1:])}
    layout, frames = h5py.VirtualLayout(**growing), slice(h5py.h5s.UNLIMITED)
    layout[frames] = h5py.VirtualSource("b.h5", "data", **growing)[frames]
    with h5py.File("a.h5", "w") as file:
        file.create_virtual_dataset("data", layout)


def link():
    with h5py.File("a.h5", "w") as file:
        file["movie"] = h5py.ExternalLink("b.h5", "data")


@pytest.mark.parametrize(
    ("write", "told"),
    [
        (cut_short, "truncated"),
        (lambda: Path("a.h5").touch(), "empty or no HDF5 file"),
        (unknown_filter, "filter 40000.*hdf5plugin"),
        (stopped_early, "nothing was written at index 4"),
        (lambda: put(data=None, shape=MOVIE.shape, dtype="u2"), "no pixel"),
        (lambda: put(external=[("b.raw", 0, MOVIE.nbytes)]), "raw file b.raw"),
        (endless, "grows with its sources"),
        (link, "b.h5, which is missing"),
        (lambda: put_virtual("b.h5"), "b.h5, which is missing"),
        (lambda: (put("other", path="b.h5"), put_virtual("b.h5")), "b.h5.*data is missing"),
        (lambda: (put(data=MOVIE[:3], path="b.h5"), put_virtual("b.h5")), "too small"),
        (
            lambda: (put(data=MOVIE[:3], path="b.h5"), put_virtual("b.h5", taken=slice(1, 4))),
            "too small",
        ),
        (lambda: (put_virtual("b.h5"), put_virtual("c.h5", path="b.h5")), "c.h5, which is missing"),
    ],
)
def test_missing_pixels_are_an_error_and_never_zeros(write, told):
    write()
    with pytest.raises(HushError, match=f"a.h5 cannot be read.*{told}"):
        read_image(Path("a.h5"))


@pytest.mark.usefixtures("lazily")
@pytest.mark.parametrize("write", [link, lambda: put_virtual("b.h5")])
def test_a_source_is_found_beside_its_file_and_is_an_input(write):
    write()
    put(path="b.h5")
    Path("in").mkdir()
    for name in ("a.h5", "b.h5"):
        Path(name).rename(f"in/{name}")
    image = hush.read("in/a.h5")
    np.testing.assert_array_equal(image.data.squeeze(), MOVIE)
    assert not h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE)
    with pytest.raises(HushError, match="is an input"):
        hush.save(image.data + 1, "in/b.h5", overwrite=True)
    Path("in/b.h5").unlink()
    with pytest.raises(HushError, match=r"b\.h5 was moved"):
        np.asarray(image)


def test_a_drive_without_locks_is_read(monkeypatch):
    put()
    real = h5py.File.__init__

    def without_locks(file, *arguments, **options):
        if isinstance(arguments[0], Path) and "locking" not in options:
            raise OSError(errno.ENOLCK, "No locks available")
        real(file, *arguments, **options)

    monkeypatch.setattr(h5py.File, "__init__", without_locks)
    np.testing.assert_array_equal(hush.read("a.h5"), MOVIE)


@pytest.mark.skipif(sys.platform == "win32", reason="Its locks raise other errors.")
def test_a_file_that_is_being_written_is_refused():
    put()
    program = "import h5py; file = h5py.File('a.h5', 'a'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(HushError, match="open for writing"):
            hush.read("a.h5")
        writer.communicate(b"\n")
