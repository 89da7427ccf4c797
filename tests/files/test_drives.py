"""Saving and resuming on drives without inodes, file locks or long paths."""

import errno
import os
import sys
from concurrent.futures import CancelledError
from pathlib import Path
from unittest import mock

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.image.no_data import NoData
from napari_hush.io.atomic import drafting, replacing
from napari_hush.io.targets import Inputs
from napari_hush.io.zarr.pyramid import fill
from tests.images import noisy, photo

IMAGE = noisy(photo(64))
GAUSSIAN = ["--method", "gaussian"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", IMAGE)
    return tmp_path


def mount(monkeypatch, inode):
    """Every file gets the inode that `inode` makes of its name. Within "in", case is ignored."""
    real_stat = os.stat

    def stat(path, **options):
        if isinstance(path, int):
            return real_stat(path, **options)
        before, drive, within = os.fspath(path).partition("in/")
        fields, named = real_stat(before + drive + within.lower(), **options).__reduce__()[1]
        return os.stat_result((fields[0], inode(path), *fields[2:]), named)

    monkeypatch.setattr(os, "stat", stat)


def test_a_batch_goes_on_where_every_inode_is_zero(monkeypatch, capsys):
    hush.save(IMAGE, "in/b.zarr")
    mount(monkeypatch, lambda _: 0)
    for _ in range(2):
        main(["denoise", "in", "-o", "out", *GAUSSIAN])
    assert "0 written, 2 already done" in capsys.readouterr().out


def test_a_hard_link_is_an_input_where_every_inode_is_zero(monkeypatch):
    Path("link.tif").hardlink_to("in/a.tif")
    mount(monkeypatch, lambda _: 0)
    with pytest.raises(SystemExit, match="is an input"):
        main(["denoise", "in/a.tif", "-o", "link.tif", "--overwrite", *GAUSSIAN])
    np.testing.assert_array_equal(tifffile.imread("link.tif"), IMAGE)


@pytest.mark.parametrize("inode", [lambda _: 0, lambda path: abs(hash(path))])
@pytest.mark.parametrize(
    ("source", "target", "overlaps"),
    [
        ("a.tif", "A.TIF", True),
        ("b.zarr", "B.zarr", True),
        ("b.zarr/0", "B.zarr", True),
        ("b.zarr", "B.zarr/inner.tif", True),
        ("a.tif", "B.zarr", False),
    ],
)
def test_an_input_is_known_in_any_spelling(monkeypatch, inode, source, target, overlaps):
    hush.save(IMAGE, "in/b.zarr")
    mount(monkeypatch, inode)
    assert Inputs([Path("in", source)]).overlap(Path("in", target)) == overlaps


@pytest.fixture(params=["ENOLCK", "EOPNOTSUPP", "ENOSYS"])
def no_locks(request, monkeypatch):
    refusal = OSError(getattr(errno, request.param), "No locks")
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", mock.Mock(side_effect=refusal))


def names():
    return sorted(path.name for path in Path().iterdir())


def filled(draft, pixels, progress=lambda *_: None):
    data = da.from_array(pixels, 128)
    options = {"pyramid": False, "is_kept": False, "no_data": NoData(), "progress": progress}
    return fill(draft.folder / "store", data, "YX", "yx", **options)[0]


def test_saving_needs_neither_locks_nor_hard_links(no_locks, monkeypatch):
    monkeypatch.setattr(os, "link", mock.Mock(side_effect=PermissionError))
    for pixels in (IMAGE, IMAGE[::-1]):
        hush.save(pixels, "b.tif", overwrite=True)
        hush.save(pixels, "b.zarr", overwrite=True)
    np.testing.assert_array_equal(tifffile.imread("b.tif"), pixels)
    np.testing.assert_array_equal(zarr.open_array("b.zarr/0"), pixels)
    assert names() == ["b.tif", "b.zarr", "in"]


def test_without_locks_a_later_run_goes_on_from_an_earlier_one_which_cannot_finish(no_locks):
    pixels, target = np.ones((256, 256), "f4"), Path("b.zarr")
    # To the later run, the earlier one looks the same whether it is alive or was killed.
    with drafting(target, "job") as earlier:
        stored = filled(earlier, pixels)
        with drafting(target, "job") as later:
            with pytest.raises(HushError, match="Chunks are missing"):
                stored[:]
            filled(later, 2 * pixels)
            filled(earlier, 3 * pixels)
            with pytest.raises(HushError, match="Another run has taken over"):
                earlier.finish(earlier.folder / "store")
            later.finish(later.folder / "store")
    np.testing.assert_array_equal(zarr.open_array("b.zarr/0"), pixels)
    assert names() == ["b.zarr", "in"]


def test_without_locks_an_open_file_of_an_earlier_run_never_becomes_the_result(no_locks):
    with drafting(Path("b"), "job") as earlier, (earlier.folder / "file").open("wb") as file:
        with drafting(Path("b"), "job") as later:
            (later.folder / "file").write_bytes(b"later")
            later.finish(later.folder / "file")
        file.write(b"earlier")
    assert Path("b").read_bytes() == b"later"


@pytest.mark.parametrize("name", ["b.tif", "b.zarr"])
def test_without_locks_a_run_that_is_overtaken_says_so(no_locks, name):
    def overtake(*_):
        if not Path(name).exists():
            hush.save(IMAGE, name)

    with pytest.raises(HushError, match="Another run has taken over"):
        hush.save(da.zeros((256, 256), chunks=128), name, overwrite=True, progress=overtake)
    result = tifffile.imread(name) if name == "b.tif" else zarr.open_array("b.zarr/0")
    np.testing.assert_array_equal(result, IMAGE)
    assert names() == [name, "in"]


def test_another_job_gets_none_of_the_chunks():
    def stop_after_filling():
        with drafting(Path("b.zarr"), "one") as draft:
            filled(draft, IMAGE)
            raise CancelledError

    with pytest.raises(CancelledError):
        stop_after_filling()
    with drafting(Path("b.zarr"), "other") as draft:
        np.testing.assert_array_equal(filled(draft, -IMAGE), -IMAGE)
    assert len(list(Path("b.zarr.partial").iterdir())) == 1


def test_a_store_that_version_0_3_moved_aside_comes_back():
    hush.save(IMAGE, "b.zarr")
    Path("b.zarr.partial/hush-0123456789abcdef01234567/store").mkdir(parents=True)
    Path("b.zarr.partial/hush.lock").write_text("1234\nanother-node\n")
    Path("b.zarr").rename("b.zarr.partial/hush.replaced")
    with pytest.raises(SystemExit, match="exists"):
        main(["denoise", "in/a.tif", "-o", "b.zarr", *GAUSSIAN])
    np.testing.assert_array_equal(zarr.open_array("b.zarr/0"), IMAGE)
    assert names() == ["b.zarr", "in"]


@pytest.mark.skipif(sys.platform == "win32", reason="The whole path would be too long.")
@pytest.mark.parametrize("stem", ["x" * 250, "µ" * 125], ids=["ascii", "two bytes each"])
def test_the_longest_names_can_be_written(stem):
    for name in (f"{stem}.tiff", f"{stem}.zarr"):
        main(["denoise", "in/a.tif", "-o", name, *GAUSSIAN])
    with replacing(Path(f"{stem}.json")) as file:
        file.write_text("{}")
    assert names() == sorted(["in", f"{stem}.json", f"{stem}.tiff", f"{stem}.zarr"])


@pytest.mark.parametrize("name", ["b.tif", "b.png", "b.zarr"])
def test_a_draft_adds_little_to_the_longest_path(name, monkeypatch):
    def replace(source, target):
        if name in os.fspath(source):
            moved.extend(os.path.relpath(path) for path in (source, target))
        real_replace(source, target)

    moved, real_replace = [], os.replace
    monkeypatch.setattr(os, "replace", replace)
    tifffile.imwrite("in/b.tif", IMAGE.astype("u1"))
    main(["denoise", "in/b.tif", "-o", name, *GAUSSIAN])
    finished = max(len(str(path)) for path in [Path(name), *Path(name).rglob("*")])
    assert 0 < max(map(len, moved)) - finished <= 28
