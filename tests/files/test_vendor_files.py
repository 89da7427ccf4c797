"""What holds for all of the makers' formats: laziness, damage, names and results."""

import pickle
import struct
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import mrcfile
import numpy as np
import psutil
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.io.origins import files_read
from napari_hush.io.part_names import as_file_names
from napari_hush.io.reading import list_images, read_image, read_layout, read_source_of
from napari_hush.io.vendors.grids import full_grids
from tests import vendor_files as files

STACK = files.noise(1, 1, 6, 40, 50)
WRITERS = {
    "a.czi": lambda path: files.write_czi(path, files.czi_planes(STACK)),
    "b.czi": lambda path: files.write_czi(path, files.czi_planes(STACK, compression=6)),
    "c.nd2": lambda path: files.write_nd2(path, STACK[0, 0, ..., None], [files.nd2_depths(6)]),
    "d.nd2": lambda path: files.write_old_nd2(path, STACK[0].swapaxes(0, 1)),
    "e.lif": lambda path: files.write_lif(path, files.lif_image("a", STACK[0, 0], "ZYX")),
    "f.dv": lambda path: files.write_dv(path, STACK),
    "g.mrc": lambda path: mrcfile.write(path, STACK[0, 0], voxel_size=2),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    WRITERS[request.param](tmp_path / request.param)
    return tmp_path / request.param


def test_chunks_are_read_by_any_thread_or_worker_and_nothing_stays_open(path):
    (stored,) = pickle.loads(pickle.dumps(list_images(path, layout_only=True)))
    data = pickle.loads(pickle.dumps(stored.open().data))
    windows = [np.s_[z, 3:30:2, ::-3] for z in range(6)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda window: data[window].compute(scheduler="sync"), windows))
    np.testing.assert_array_equal(found, [STACK[0, 0][window] for window in windows])
    assert files_read(data) == {path.resolve()}
    assert str(path) not in [one.path for one in psutil.Process().open_files()]
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(HushError, match=f"{path.name}.*changed"):
        data.compute()


def test_a_file_larger_than_memory_opens():
    path = Path("huge.mrc")
    WRITERS["g.mrc"](path)
    with path.open("r+b") as file:
        file.write(struct.pack("<3i", 2**14, 2**14, 8))
        file.seek(1024 + 2**32 - 2)
        file.write(b"\7\0")
    data = read_image(path).data
    assert data.shape == (8, 2**14, 2**14)
    assert data.blocks[0, 0, 0].nbytes <= 2**20
    assert data[-1, -1, -2:].compute().tolist() == [0, 7]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "empty"),
        (lambda content: content[:20], "truncated|not an"),
        (lambda content: content[: len(content) // 2], "truncated"),
        (lambda content: content[:-30], "truncated"),
        (lambda content: b"Some other program's text. " * 99, "not an? "),
        (lambda content: bytes(len(content)), "not an? "),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(path, damage, cause, caplog, capfd):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(HushError, match=f"{path.name} cannot be read: it.*({cause})"):
        read_image(path)
    assert not caplog.records
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("path", ["a.czi", "b.czi", "c.nd2", "d.nd2"], indirect=True)
def test_a_zeroed_stretch_is_not_read_as_pixels(path):
    content = bytearray(path.read_bytes())
    third = len(content) // 3
    content[third : 2 * third] = bytes(third)
    path.write_bytes(content)
    with pytest.raises(HushError, match=f"{path.name}.*damaged"):
        read_layout(path).data.compute()


@pytest.mark.parametrize("path", ["c.nd2"], indirect=True)
def test_frames_that_are_zeroed_in_the_index_do_not_pass_for_not_acquired(path):
    content = path.read_bytes()
    start, end = (content.rindex(b"ImageDataSeq|%d!" % number) for number in (2, 4))
    path.write_bytes(content[:start] + bytes(end - start) + content[end:])
    with pytest.raises(HushError, match="index is damaged"):
        read_image(path)


@pytest.mark.parametrize("path", ["c.nd2"], indirect=True)
@pytest.mark.parametrize("name", [b"ImageDataSeq|4!", b"ImageDataSeq|9!", b"ImageDataSex|5!"])
def test_a_frame_with_a_damaged_name_does_not_pass_for_not_acquired(path, name):
    files.patch(path, path.read_bytes().rindex(b"ImageDataSeq|5!"), name)
    with pytest.raises(HushError, match="damaged"):
        list_images(path)


@pytest.mark.parametrize("count", [4, 600])
@pytest.mark.parametrize(
    ("letter", "field"), [(b"X", 4), (b"Y", 8), (b"Y", 16), (b"Z", 4), (b"Z", 16)]
)
def test_a_wrong_number_in_a_czis_index_is_refused_before_any_pixel_is_read(letter, field, count):
    path = files.write_czi(Path("a.czi"), files.czi_planes(files.noise(1, 1, count, 2, 2)))
    content = path.read_bytes()
    second = content.index(b"DV", content.index(b"ZISRAWDIRECTORY") + 32 + 128 + 2)
    files.patch(path, content.index(letter + b"\0\0\0", second + 32) + field, b"\0\0\0\1")
    with pytest.raises(HushError, match=r"a\.czi.*index is damaged"):
        list_images(path)


@pytest.mark.parametrize("path", ["a.czi"], indirect=True)
def test_planes_that_a_czis_index_does_not_count_do_not_pass_for_not_acquired(path):
    files.patch(path, path.read_bytes().index(b"ZISRAWDIRECTORY") + 32, b"\5")
    with pytest.raises(HushError, match="index is damaged"):
        list_images(path)


@pytest.mark.parametrize(("kind", "mark", "place"), [(1, b"\xff\xc0", 5), (4, b"WMPHOTO", 12)])
def test_a_czis_picture_that_states_a_huge_size_is_refused(kind, mark, place):
    block = files.czi_block(files.noise(20, 24, dtype="uint8"), compression=kind)
    path = files.write_czi(Path("a.czi"), [block])
    assert read_image(path).shape == (20, 24)
    files.patch(path, path.read_bytes().index(mark) + place, struct.pack(">HH", 9000, 9000))
    with pytest.raises(HushError, match=r"pixels at byte \d+ are damaged"):
        read_image(path)


def test_a_batch_writes_ome_tiffs_and_goes_on_after_damage():
    Path("in").mkdir()
    for name, write in WRITERS.items():
        write(Path("in", name))
    Path("in/0.czi").write_bytes(Path("in/a.czi").read_bytes()[:9000])
    with pytest.raises(SystemExit, match="7 written, 1 failed"):
        main(["denoise", "in", "-o", "out", "--method", "gaussian"])
    for name in WRITERS:
        source, target = read_image(Path("in", name)), Path("out", name).with_suffix(".ome.tif")
        result = read_image(target)
        assert (result.axes, result.shape) == ("ZYX", (6, 40, 50))
        assert result.calibration.sizes == pytest.approx(source.calibration.sizes)
        assert result.calibration.units == source.calibration.units
        assert result.channels == source.channels
        assert result.data.std() < 0.7 * STACK.std()


@pytest.mark.parametrize(("stored", "rows"), [("CZX", "Z"), ("YCZX", "Z"), ("CTX", "T")])
@pytest.mark.parametrize("output", ["b.tif", "b.zarr"])
def test_a_scan_is_denoised_in_its_plane_and_keeps_its_true_axes(stored, rows, output):
    data = files.noise(*(3, 2, 40, 50)[-len(stored) :])
    files.write_lif(Path("a.lif"), files.lif_image("scan", data, stored))
    main(["denoise", "a.lif", "-o", output, "--method", "median", "--size", "3"])
    expected = hush.denoise(data, "median", size=3).reshape(-1, 2, 40, 50).transpose(1, 2, 0, 3)
    written = read_layout(Path(output)).in_order(f"C{rows}YX")
    assert written.axes == f"C{rows}YX"
    np.testing.assert_allclose(written.data, expected, atol=1e-3)
    assert written.calibration.sizes[rows] == pytest.approx({"Z": 1, "T": 2}[rows])
    assert ("Y" in written.calibration.units) == ("Y" in stored)
    again, source = read_image(Path(output)), read_image(Path("a.lif"))
    assert (again.axes, again.shape) == (source.axes, source.shape)
    if output == "b.tif":
        assert f'Size{rows}="40"' in tifffile.tiffcomment(output)


def test_a_result_is_checked_against_its_own_scene():
    small, large = files.noise(40, 50), files.noise(60, 50)
    images = files.lif_image("cell", small, "YX"), files.lif_image("big_cell", large, "YX")
    path = files.write_lif(Path("a.lif"), *images)
    assert read_source_of(Path("a_big_cell.ome.tif"), path).shape == large.shape
    assert read_source_of(Path("a_cell.ome.zarr"), path).shape == small.shape
    with pytest.raises(HushError, match="such as _cell"):
        read_source_of(Path("other.tif"), path)


def test_what_no_tile_covers_does_not_lower_the_noise():
    tiles = np.random.default_rng(0).normal(500, 10, (3, 150, 150)).astype("uint16")
    blocks = [files.czi_block(tile, M=m, Y=140 * m, X=140 * m) for m, tile in enumerate(tiles)]
    image = read_image(files.write_czi(Path("a.czi"), blocks))
    assert hush.estimate_noise(image.data).variance(500) == pytest.approx(100, rel=0.1)


@given(st.lists(st.text("aAé./\\:\0 _2", max_size=4) | st.just("名" * 99), min_size=2, max_size=9))
def test_any_names_become_safe_and_different(names):
    parts = as_file_names(names)
    assert len({part.casefold() for part in parts}) == len(names)
    for part in parts:
        assert 0 < len(part.encode()) < 110
        assert not set(part) & set("/\\:\0")


@given(st.sets(st.tuples(*[st.integers(0, 2)] * 3), min_size=1))
def test_each_plane_is_in_exactly_one_grid(places):
    grids = full_grids(places, {0: "grey", 1: "grey", 2: "colour"})
    assert sorted(place for _, grid in grids for place in product(*grid)) == sorted(places)
