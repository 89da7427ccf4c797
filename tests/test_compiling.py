"""Compiling happens once for a cache, and a wait for it is explained."""

import errno
import os
import shutil
import struct
import subprocess
import sys
from itertools import product
from pathlib import Path
from types import FunctionType
from unittest.mock import Mock

import numba
import pytest
from filelock import FileLock, Timeout

from napari_hush.kernels import compiled

PROGRAM = """
import sys
import numpy as np
from napari_hush.kernels import compiled, means
print(flush=True)
sys.stdin.read()
assert not compiled.is_compiling()
means.box_mean(np.ones((4, 4)), 1)
print(compiled.is_compiling())
"""


def test_of_fresh_workers_that_start_together_one_compiles(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [
        subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, **pipes)
        for _ in range(3)
    ]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    said = []
    for worker in workers:
        with worker:
            said.append(worker.stdout.read().strip())
    assert sorted(said) == ["False", "False", "True"]


def test_an_upgrade_that_changes_only_a_helper_compiles_afresh(tmp_path):
    package = tmp_path / "napari_hush"
    ignored = shutil.ignore_patterns("__pycache__", "*.hush")
    shutil.copytree(Path(compiled.__file__).parents[1], package, ignore=ignored)
    program = (
        "import numpy as np; from napari_hush.kernels.means import box_mean;"
        "print(box_mean(np.full((1, 1), 3), 0).item())"
    )

    def mean():
        return float(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))

    assert mean() == 3
    helper = package / "kernels" / "vectors" / "values.py"
    helper.write_bytes(helper.read_bytes().replace(b'"fmul"', b'"fadd" '))
    assert mean() == 5


def scaled(value):
    return 1.2345 * value


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Declare and call a kernel, as a fresh process does. It tells where the code came from."""

    def start():
        kernel = compiled.kernel(FunctionType(scaled.__code__, globals()))
        assert kernel(2.0) == 2.469
        return "loaded" if kernel.stats.cache_hits else "compiled"

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return start


def test_a_stalled_process_is_waited_for_only_once(start, monkeypatch):
    waits = []

    def time_out(lock, patience, **_):
        waits.append(patience)
        raise Timeout(lock.lock_file)

    monkeypatch.setattr(FileLock, "acquire", time_out)
    assert [start(), start()] == ["compiled", "loaded"]
    assert len(waits) == 1


@pytest.mark.parametrize("code", ["ENOLCK", "EOPNOTSUPP", "ENOSYS"])
def test_the_cache_needs_no_locks(start, monkeypatch, code):
    refusal = OSError(getattr(errno, code), "No locks")
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", Mock(side_effect=refusal))
    assert [start(), start()] == ["compiled", "loaded"]


def with_another_constant(content):
    """It is still a pickle of valid machine code, which numba would run."""
    return content.replace(struct.pack("d", 1.2345), struct.pack("d", 5.4321))


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        *product(
            ["nbi", "nbc"],
            [lambda _: b"", lambda old: old[: len(old) // 2], lambda old: bytes(len(old))],
        ),
        ("nbi", lambda old: old.replace(b"numba", b"mumba")),
        ("nbc", with_another_constant),
    ],
)
def test_a_damaged_cache_costs_one_compilation(start, tmp_path, suffix, damage):
    start()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [start(), start()] == ["compiled", "loaded"]


def test_a_full_cache_costs_a_compilation_until_there_is_room(start, monkeypatch):
    with monkeypatch.context() as full:
        full.setattr(os, "replace", Mock(side_effect=OSError(errno.ENOSPC, "No space")))
        assert start() == "compiled"
    assert [start(), start()] == ["compiled", "loaded"]


def test_damage_that_cannot_be_deleted_is_not_run(start, tmp_path, monkeypatch):
    start()
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(with_another_constant(file.read_bytes()))
    monkeypatch.setattr(Path, "unlink", Mock(side_effect=PermissionError))
    assert [start(), start()] == ["compiled", "compiled"]
