"""Many small files in several processes. The processes, and their deaths, are real ones."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import Mock

import dask.config
import loky
import numpy as np
import psutil
import pytest
import tifffile
from distributed import Client

import napari_hush as hush
from napari_hush import batch, processes
from napari_hush.batch import operations, side_by_side
from napari_hush.batch.side_by_side import work
from napari_hush.cli.head_start import helpers_wanted
from tests.images import noisy, photo
from tests.reports import table

GAUSSIAN = operations.following(hush.Recipe("gaussian"))
NAMES = "abcdef"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(side_by_side, "FILES_PER_PROCESS", 2)
    monkeypatch.setattr(side_by_side, "_BYTES_PER_PROCESS", 1)
    Path("in").mkdir()
    for seed, name in enumerate(NAMES):
        tifffile.imwrite(f"in/{name}.tif", noisy(photo(48), 10, seed))


@dataclass(frozen=True)
class Watched:
    """It notes which process takes which image, and holds the batch up until a worker has one."""

    parent: int
    #: A worker dies on this image, and never ends that one.
    deadly: str = ""
    endless: str = ""
    deaths: int = 0

    def __call__(self, image, label, rounded, progress):
        is_worker = os.getpid() != self.parent
        Path(f"{label}.{'worker' if is_worker else 'parent'}").write_text(str(os.getpid()))
        if label == self.deadly and len(list(Path().glob("*.death"))) < self.deaths:
            assert is_worker
            Path(f"{os.getpid()}.death").touch()
            os._exit(1)
        while label == self.endless or not any(Path().glob("*.worker")):
            progress(0, 0)
            time.sleep(0.01)
        return GAUSSIAN.apply(image, label, rounded, progress)


def run(output, workers, operation=GAUSSIAN, progress=lambda *_: None, **options):
    summary, told = batch.Summary(), []
    with dask.config.set(num_workers=workers), suppress(CancelledError):
        batch.run(
            [Path("in")], output, operation, summary, progress, on_written=told.append, **options
        )
    assert told == summary.written
    return summary


def watched(**options):
    return replace(GAUSSIAN, apply=Watched(os.getpid(), **options))


def workers_alive():
    pids = (int(path.read_text() or 0) for path in Path().glob("*.worker"))
    return [pid for pid in pids if pid and is_alive(pid)]


def helper_pids():
    return {child.pid for child in multiprocessing.active_children() if "Loky" in child.name}


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def assert_same_files(first, second):
    names = sorted(os.listdir(first))  # noqa: PTH208
    assert names == sorted(os.listdir(second))  # noqa: PTH208
    for name in names:
        assert Path(first, name).read_bytes() == Path(second, name).read_bytes()


def test_two_workers_give_what_one_gives():
    Path("in/c.tif").write_text("no image")
    tifffile.imwrite("in/d.tif", np.ones((48, 48), np.complex64))
    one = run("one", 1, report=Path("one.html"))
    two = run("two", 2, watched(), report=Path("two.html"))
    assert Path("b.worker").exists()
    assert not workers_alive()
    assert_same_files("one", "two")
    assert table("one.csv") == table("two.csv")
    assert (len(two.failures), str(two).replace("two", "one")) == (2, str(one))


@pytest.mark.parametrize("deaths", [1, 2])
def test_a_file_that_kills_its_workers_stops_no_other(deaths):
    summary = run("out", 2, watched(deadly="b", deaths=deaths))
    failed = [failure.partition(" died")[0] for failure in summary.failures]
    assert failed == [f"{Path('in/b.tif')}: the process that worked on it"] * (deaths - 1)
    expected = NAMES if deaths == 1 else NAMES.replace("b", "")
    assert sorted(path.name for path in Path("out").iterdir()) == [f"{n}.tif" for n in expected]
    assert not Path("b.parent").exists()


def test_cancelling_leaves_no_draft_and_no_process():
    def cancel(*_):
        if Path("c.worker").exists() or Path("c.parent").exists():
            raise CancelledError

    summary = run("out", 2, watched(endless="c"), cancel, kind="zarr")
    assert Path("out/b.ome.zarr") in summary.written
    assert sorted(Path("out").iterdir()) == summary.written
    assert not workers_alive()


@pytest.mark.skipif(sys.platform == "win32", reason="It needs signals.")
def test_workers_end_with_a_script_that_has_no_main_guard_and_is_killed():
    Path("script.py").write_text(
        "from tests.test_side_by_side import *\n"
        "open('runs', 'a').write('x')\n"
        "side_by_side.FILES_PER_PROCESS = side_by_side._BYTES_PER_PROCESS = 2\n"
        "run('out', 2, watched(endless='b'))\n"
    )
    root = {"PYTHONPATH": str(Path(__file__).parent.parent)}
    with subprocess.Popen([sys.executable, "script.py"], env=os.environ | root) as script:
        while not workers_alive():
            assert script.poll() is None
            time.sleep(0.01)
        script.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 60
    while workers_alive() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not workers_alive()
    assert not Path("out/b.tif.partial").exists()
    assert Path("runs").read_text() == "x"


@pytest.mark.parametrize(("workers", "each", "most_bytes"), [(1, 2, 1e9), (2, 4, 1e9), (2, 2, 99)])
def test_no_process_starts_for_one_worker_few_files_or_large_ones(
    monkeypatch, workers, each, most_bytes
):
    monkeypatch.setattr(side_by_side, "FILES_PER_PROCESS", each)
    monkeypatch.setattr(work, "_MOST_BYTES", most_bytes)
    monkeypatch.setattr(side_by_side, "ProcessHelpers", None)
    assert len(run("out", workers).written) == len(NAMES)


def test_the_batch_does_it_all_if_no_process_can_start(monkeypatch):
    monkeypatch.setattr(loky, "ProcessPoolExecutor", Mock(side_effect=OSError))
    assert len(run("out", 2).written) == len(NAMES)


def test_the_batch_does_it_all_if_its_workers_die_as_they_start(monkeypatch):
    def wait_for_the_death(*_):
        while any(map(is_alive, helper_pids())):
            time.sleep(0.01)

    monkeypatch.setitem(processes._ENVIRONMENT, "PYTHONHOME", "nowhere")
    assert len(run("out", 2, progress=wait_for_the_death).written) == len(NAMES)


def test_large_settings_do_not_hold_up_the_end_of_a_worker_that_is_still_starting():
    def cancel(*_):
        if helper_pids():
            raise CancelledError

    assert not run("out", 2, replace(GAUSSIAN, remarks=("x" * 2**22,)), cancel).written
    assert not helper_pids()


def test_a_cluster_takes_whole_files():
    def cancel(*_):
        if Path("stopped/a.tif").exists():
            raise CancelledError

    run("one", 1)
    options = {"protocol": "inproc://", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with Client(n_workers=2, threads_per_worker=1, processes=False, **options) as client:
        assert len(run("two", None).written) == len(NAMES)
        tasks = sum(worker.state.executed_count for worker in client.cluster.workers.values())
        assert run("stopped", None, progress=cancel).written == sorted(Path("stopped").iterdir())
    assert tasks == len(NAMES) + 1
    assert_same_files("one", "two")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("denoise many -o out --workers 2", 1),
        ("denoise many/*.tif --method nlm -o out --workers=8", 2),
        ("denoise many -o out --workers 1", 0),
        ("denoise many -o out --workers lots", 0),
        ("denoise many --stack Z -o out.tif --workers 8", 0),
        ("denoise many -o out --scheduler processes --workers 8", 0),
        ("denoise in -o many --workers 8", 0),
        ("train many -o mine.hush --workers 8", 0),
        ("", 0),
    ],
)
def test_helpers_get_a_head_start_only_for_many_files(command, expected):
    Path("many").mkdir()
    for number in range(40):
        Path(f"many/{number}.tif").touch()
    assert helpers_wanted(command.split()) == expected


def test_a_helper_with_a_head_start_is_used_or_stopped():
    with processes.started_ahead(2):
        started = helper_pids()
        claimed = processes.new_helper()
    assert (len(started), len(helper_pids() & started)) == (2, 1)
    claimed.close()
    assert not helper_pids()
