"""Hush replaces only its own work and what it is asked to, and never what it is reading."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from tests.images import noisy, photo

IMAGE = noisy(photo(64))
posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs signals.")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", IMAGE)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def from_planes(names):
    planes = [dask.delayed(tifffile.imread)(name) for name in names]
    return da.stack([da.from_delayed(plane, IMAGE.shape, IMAGE.dtype) for plane in planes])


@pytest.mark.parametrize(
    ("open_", "target"),
    [
        (lambda: zarr.open_array("a.zarr/0"), "a.zarr"),
        (lambda: zarr.open_group("a.zarr")["0"], "a.zarr"),
        (lambda: da.from_zarr("a.zarr/0")[::2] + 1, "a.zarr"),
        (lambda: da.from_array(zarr.open_array("a.zarr/0"), inline_array=True), "a.zarr"),
        (lambda: dask.optimize(da.from_zarr("a.zarr/0") + 1)[0], "a.zarr"),
        (lambda: from_planes(["a.tif", "b.tif"]), "b.tif"),
        (lambda: from_planes(["a.tif", Path("b.tif")]), "link.tif"),
    ],
)
def test_what_a_lazy_result_reads_is_never_replaced(open_, target, folder):
    hush.save(IMAGE, "a.zarr")
    hush.save(IMAGE, "b.tif")
    hush.save(IMAGE, "other.zarr")
    Path("link.tif").hardlink_to("b.tif")
    before, result = contents(folder), hush.denoise(open_(), "gaussian")
    with pytest.raises(HushError, match="is an input"):
        hush.save(result, target, overwrite=True)
    assert contents(folder) == before
    hush.save(result, "other.zarr", overwrite=True)
    np.testing.assert_array_equal(zarr.open_array("other.zarr/0"), result)


def test_a_mapped_file_is_an_input_too():
    with pytest.raises(HushError, match="is an input"):
        hush.save(tifffile.memmap("a.tif")[::2], "a.tif", overwrite=True)


def test_nothing_is_replaced_for_an_image_that_might_read_anything():
    hidden = da.map_blocks(lambda: tifffile.imread("a.tif"), chunks=IMAGE.shape, dtype="f4")
    with pytest.raises(HushError, match="cannot tell"):
        hush.save(hidden, "a.tif", overwrite=True)
    hush.save(hidden, "b.tif", overwrite=True)
    for known in (da.from_array(IMAGE, 20), zarr.array(IMAGE), da.ones((9, 9), chunks=5)):
        hush.save(hush.denoise(known, "gaussian"), "b.tif", overwrite=True)
    assert (tifffile.imread("b.tif") == 1).all()


def load(_block):
    return tifffile.imread("a.tif")


@pytest.mark.parametrize(
    "open_",
    [
        lambda: da.zeros(IMAGE.shape).map_blocks(load, meta=IMAGE[:0, :0]),
        lambda: da.arange(1).map_blocks(load, new_axis=1, chunks=IMAGE.shape, meta=IMAGE[:0, :0]),
        lambda: from_planes([dask.delayed("{}.tif".format)("a")]),
    ],
)
def test_a_loader_that_starts_from_an_index_might_read_anything(open_, folder):
    before = contents(folder)
    with pytest.raises(HushError, match="cannot tell"):
        hush.save(hush.denoise(open_(), "gaussian"), "a.tif", overwrite=True)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "open_",
    [
        lambda: da.from_array(IMAGE, 20).map_blocks(lambda block: block + 1),
        lambda: from_planes(["a.tif"]).map_blocks(lambda block: block + 1),
        lambda: (da.ones(IMAGE.shape, chunks=20)[1:] * 2).rechunk(30).astype("f4"),
        lambda: da.random.default_rng(0).normal(size=IMAGE.shape) + 1,
    ],
)
def test_arithmetic_on_known_pixels_does_not_forbid_overwriting(open_):
    Path("b.tif").touch()
    hush.save(open_(), "b.tif", overwrite=True)
    np.testing.assert_array_equal(tifffile.imread("b.tif"), open_())


@pytest.mark.parametrize("added", ["labels", "0/notes.txt", "the attribute stain", "zarr.json"])
def test_a_store_with_others_work_in_it_is_not_replaced(added, folder):
    hush.save(IMAGE, "b.zarr")
    group = zarr.open_group("b.zarr")
    if added == "labels":
        group.create_group("labels").create_array("cells", data=IMAGE > 100)
    elif added == "0/notes.txt":
        Path("b.zarr", added).write_text("mine")
    elif added == "zarr.json":
        zarr.open_group("b.zarr", mode="w").create_array("zz", data=IMAGE)
    else:
        group.attrs["stain"] = "DAPI"
    before = contents(folder)
    with pytest.raises(HushError, match=f"such as {added}"):
        hush.save(IMAGE, "b.zarr", overwrite=True)
    with pytest.raises(SystemExit, match=f"such as {added}"):
        main(["denoise", "a.tif", "-o", "b.zarr", "--overwrite"])
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["b.tif", "b.zarr"])
def test_a_second_run_on_one_output_is_refused(name):
    refusals = []

    def run_again(*_):
        if not refusals:
            with pytest.raises(SystemExit, match="Another run is writing") as refusal:
                main(["denoise", "a.tif", "-o", name, "--overwrite"])
            refusals.append(refusal)

    hush.save(da.from_array(IMAGE, 32), name, progress=run_again)
    assert refusals
    main(["psnr", "a.tif", name])
    assert not Path(f"{name}.partial").exists()


#: Stops the process when it is about to move the new store into place, or to delete the old one.
STOP = """
import os, pathlib, shutil, signal, sys
from napari_hush.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
owner, name = {"moving": (pathlib.Path, "replace"), "deleting": (shutil, "rmtree")}[sys.argv[1]]
real = getattr(owner, name)
def stopping(path, *more, **options):
    if pathlib.Path(path).name in ("store", "hush-trash") and os.path.exists(path):
        setattr(owner, name, real)
        os.kill(os.getpid(), int(sys.argv[2]))
    return real(path, *more, **options)
setattr(owner, name, stopping)
main(sys.argv[3:])
"""


@posix
@pytest.mark.parametrize(
    ("when", "how"), [("moving", "SIGINT"), ("moving", "SIGKILL"), ("deleting", "SIGKILL")]
)
def test_an_interrupted_replacement_loses_nothing_and_leaves_nothing(when, how):
    hush.save(IMAGE, "b.zarr")
    command = ["denoise", "a.tif", "-o", "b.zarr", "--method", "gaussian"]
    stop = [sys.executable, "-c", STOP, when, str(getattr(signal, how).value)]
    assert subprocess.run([*stop, *command, "--overwrite"], capture_output=True).returncode
    assert Path("b.zarr").exists() == ((when, how) != ("moving", "SIGKILL"))
    if when == "moving":
        with pytest.raises(SystemExit, match="exists"):
            main(command)
        np.testing.assert_array_equal(zarr.open_array("b.zarr/0"), IMAGE)
    main([*command, "--overwrite"])
    np.testing.assert_array_equal(zarr.open_array("b.zarr/0"), hush.denoise(IMAGE, "gaussian"))
    assert sorted(os.listdir()) == ["a.tif", "b.zarr"]  # noqa: PTH208


@pytest.mark.parametrize("option", ["--mask", "--psf", "--recipe"])
def test_a_file_that_a_setting_came_from_is_an_input(folder, capsys, option):
    command = ["restore", "a.tif", "-o", "given.tif", "--overwrite", option, "given.tif"]
    if option == "--recipe":
        main(["denoise", "a.tif", "-o", "given.tif", "--method", "gaussian"])
        command = ["denoise", *command[1:], "--sigma", "3"]
    else:
        tifffile.imwrite("given.tif", np.ones(IMAGE.shape if option == "--mask" else (3, 3), "u1"))
    before = contents(folder)
    with pytest.raises(SystemExit) as stopped:
        main(command)
    assert "is an input" in f"{stopped.value}{capsys.readouterr().err}"
    assert contents(folder) == before


@pytest.mark.parametrize("given", ["r.zarr", "r.zarr/0"])
def test_a_result_that_has_lost_a_chunk_is_refused_as_input(capsys, given):
    hush.save(IMAGE, "r.zarr")
    main(["denoise", given, "-o", "whole.tif", "--method", "gaussian"])
    Path("r.zarr/0/c/0/0").unlink()
    with pytest.raises(SystemExit) as stopped:
        main(["denoise", given, "-o", "b.tif", "--method", "gaussian"])
    assert "has lost 1 of the" in f"{stopped.value}{capsys.readouterr().err}"
    assert not Path("b.tif").exists()
