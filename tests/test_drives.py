"""Saving and resuming on drives without inodes, file locks or long paths."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.io.targets import Inputs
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
    """The folder "in" becomes a drive that ignores case, with inodes from a file's name."""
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
