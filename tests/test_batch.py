"""Nothing is lost, whatever stops a run. The interruptions here are real ones."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

import napari_hush as hush
from napari_hush.cli import main
from tests.images import noisy, photo

IMAGE = noisy(photo(64))
SLIDE = noisy(np.tile(photo(128), (10, 10)))
LONG_RUN = ["denoise", "in.zarr", "-o", "out.zarr", "--chunks", "128", "--workers", "1"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs signals and resource limits.")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name in "ac":
        tifffile.imwrite(f"in/{name}.tif", IMAGE)
    zarr.create_array("in.zarr", data=SLIDE, chunks=(256, 256))
    return tmp_path


def start(arguments, before=""):
    program = f"{before}\nfrom napari_hush.cli import main\nmain({arguments!r})"
    return subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, text=True)


def finest_chunks(root):
    files = (p for p in Path(root).glob("**/0/c/*/*") if p.name.isdecimal())
    return {path.parts[-2:]: path.stat().st_mtime_ns for path in files}


def interrupt(how):
    with start(LONG_RUN, "import signal; signal.signal(2, signal.default_int_handler)") as run:
        while len(finest_chunks("out.zarr.partial")) < 5:
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.01)
        run.send_signal(how)
        said = run.communicate()[1]
    assert not Path("out.zarr").exists()
    return run.returncode, said


@posix
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_goes_on_by_chunk(how):
    status, said = interrupt(getattr(signal, how))
    assert (status, "same command goes on" in said) == {
        "SIGINT": (130, True),
        "SIGKILL": (-9, False),
    }[how]
    earlier = finest_chunks("out.zarr.partial")
    assert len(earlier) < 100
    main(LONG_RUN)
    assert earlier.items() < finest_chunks("out.zarr").items()
    np.testing.assert_allclose(zarr.open_array("out.zarr/0"), hush.denoise(SLIDE), atol=0.01)
    assert not Path("out.zarr.partial").exists()


@posix
@pytest.mark.parametrize("changed", ["input", "settings"])
def test_a_change_never_mixes_with_earlier_chunks(changed):
    interrupt(signal.SIGKILL)
    source, strength = zarr.open_array("in.zarr"), 1 if changed == "input" else 0.5
    if changed == "input":
        source[:] = SLIDE[::-1]
    main([*LONG_RUN, *["--strength", "0.5"] * (changed == "settings")])
    expected = hush.denoise(source[:], strength=strength)
    np.testing.assert_allclose(zarr.open_array("out.zarr/0"), expected, atol=0.01)


@posix
@pytest.mark.parametrize("output", ["out.tif", "out.zarr"])
def test_a_disk_without_room_leaves_no_result(output):
    arguments = ["denoise", "in.zarr", "-o", output, "--method", "gaussian"]
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2)"
    with start(arguments, limit) as run:
        assert "1 failed" in run.communicate()[1]
    assert run.returncode == 1
    assert not Path(output).exists()
    main(arguments)
    main(["psnr", "in.zarr", output])


def test_a_bad_file_is_named_and_the_rest_is_done_once(capsys):
    Path("in/b.tif").write_text("not an image")
    Path("in/._a.tif").write_text("a Mac's companion file")
    Path("in/notes.txt").touch()
    with pytest.raises(SystemExit, match=r"2 written, 1 failed.\n.*b\.tif cannot be read"):
        main(["denoise", "in", "-o", "out"])
    written = Path("out/a.tif").stat().st_mtime_ns
    tifffile.imwrite("in/b.tif", IMAGE)
    main(["denoise", "in", "-o", "out"])
    assert "1 written, 2 already done" in capsys.readouterr().out
    assert Path("out/a.tif").stat().st_mtime_ns == written


@pytest.mark.parametrize("changed", ["input", "settings", "output"])
def test_another_result_is_only_replaced_on_request(changed):
    main(["denoise", "in/*.tif", "-o", "out"])
    if changed == "input":
        tifffile.imwrite("in/a.tif", IMAGE[::-1])
    elif changed == "output":
        Path("out/a.tif").write_bytes(Path("out/a.tif").read_bytes()[:-100])
    options = {"strength": 0.5} if changed == "settings" else {}
    arguments = ["denoise", "in", "-o", "out", *(f"--{n}={v}" for n, v in options.items())]
    with pytest.raises(SystemExit, match="exists"):
        main(arguments)
    main([*arguments, "--overwrite"])
    expected = hush.denoise(tifffile.imread("in/a.tif"), **options)
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.zarr -o in.zarr", "is an input"),
        ("in.zarr -o in.zarr/inner.zarr", "is an input"),
        ("in -o in", "is an input"),
        ("in/a.tif -o link.tif", "is an input"),
        ("in/a.tif -o papers.zarr", "other files"),
        ("in -o one.tif", "Several inputs"),
    ],
)
def test_what_would_lose_data_is_refused_before_any_work(folder, arguments, message):
    Path("link.tif").hardlink_to("in/a.tif")
    Path("papers.zarr").mkdir()
    tifffile.imwrite("papers.zarr/A.tiff", IMAGE)
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    with pytest.raises(SystemExit, match=message):
        main(["denoise", *arguments.split(), "--overwrite"])
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def test_help_loads_nothing_heavy():
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    with start(["--help"], report) as run:
        loaded = run.communicate()[1].split()
    assert "cyclopts" in loaded
    assert not {"numpy", "dask", "numba"} & set(loaded)


def test_denoising_loads_no_library_that_only_other_commands_need():
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    with start(["denoise", "in", "-o", "out"], report) as run:
        loaded = run.communicate()[1].split()
    assert "numba" in loaded
    assert not {"scipy.stats", "scipy.interpolate", "skimage.segmentation"} & set(loaded)


@pytest.mark.parametrize("arguments", ["in/**/*.tif -o in/sigma_0.5", "in -o in --format zarr"])
def test_a_batch_knows_its_own_results(arguments, capsys):
    for _ in range(2):
        main(["denoise", *arguments.split()])
    assert "0 written, 2 already done" in capsys.readouterr().out


def test_a_makers_file_beside_its_export_stops_nothing():
    Path("in/a.czi").touch()
    with pytest.raises(SystemExit, match="2 written, 1 failed"):
        main(["denoise", "in", "-o", "out"])
