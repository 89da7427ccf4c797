"""The one way in which Hush writes: a file or a store appears whole, or not at all.

Work in hand lies beside its target, in the folder NAME.partial, which one run at a time may use.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from napari_hush.errors import HushError

PARTIAL = ".partial"
_LOCK = "hush.lock"
#: Where an old store waits between the two renames that replace it.
_REPLACED = "hush.replaced"
#: Folders that start like this hold only what can be made again.
_WORK = "hush-"
_TRASH = f"{_WORK}trash"


class Draft:
    """A folder to work in, and the way from there to the target."""

    def __init__(self, target: Path, job: str) -> None:
        self.target, self._partial = target, partial_folder(target)
        self.folder = self._partial / f"{_WORK}{job}"
        self.is_finished = False

    def finish(self, finished: Path) -> None:
        """Put a file or a folder in the target's place."""
        if finished.is_file():
            with finished.open("r+b") as file:
                os.fsync(file.fileno())
        # Only a file can take a file's place in one step.
        if self.target.exists() and (self.target.is_dir() or finished.is_dir()):
            self.target.rename(self._partial / _REPLACED)
        finished.replace(self.target)
        self.is_finished = True


@contextmanager
def drafting(target: Path, job: str | None = None) -> Iterator[Draft]:
    """Hold a target against other runs.

    A named `job` keeps its work if it fails or is stopped, and finds it again the next time.
    """
    with _locked(target):
        draft = Draft(target, job or uuid.uuid4().hex)
        _settle(target)
        _remove_work(target, but=draft.folder)
        draft.folder.mkdir(exist_ok=True)
        try:
            yield draft
        finally:
            _settle(target)
            resumable = job and not draft.is_finished and any(draft.folder.iterdir())
            _remove_work(target, but=draft.folder if resumable else None)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a small file to, which becomes `path` if the block succeeds."""
    if path.is_dir():
        raise HushError(f"{path} is a folder. Name a file.")
    with drafting(path) as draft:
        yield draft.folder / path.name
        draft.finish(draft.folder / path.name)


def recover(target: Path, finished_job: str | None) -> None:
    """Undo or complete a replacement that a kill cut short, and clear what it left."""
    with _locked(target):
        _settle(target)
        for work in partial_folder(target).glob(f"{_WORK}*"):
            if work.name in (_TRASH, f"{_WORK}{finished_job}"):
                shutil.rmtree(work, ignore_errors=True)


def partial_folder(target: Path) -> Path:
    return target.with_name(target.name + PARTIAL)


def unused_name(path: Path) -> Path:
    """The path itself, or with the first number that no file has."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in chain([path], numbered) if not name.exists())


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, so a killed run blocks nothing."""
    from filelock import FileLock, Timeout

    folder = partial_folder(target)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise HushError(
            f"Another run is writing {target}. Wait for it, or choose another output."
        ) from None
    try:
        yield
    finally:
        # Windows cannot delete an open file, and there releasing the lock deletes it.
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()


def _settle(target: Path) -> None:
    """End a replacement: the old store goes if the new one is in place, and else it comes back."""
    replaced = partial_folder(target) / _REPLACED
    if not replaced.exists():
        return
    if target.exists():
        # Once deleting has begun, it must never be taken for whole again.
        trash = replaced.with_name(_TRASH)
        trash.mkdir(exist_ok=True)
        replaced.rename(unused_name(trash / "old"))
    else:
        replaced.rename(target)


def _remove_work(target: Path, but: Path | None = None) -> None:
    for folder in partial_folder(target).glob(f"{_WORK}*"):
        if folder != but:
            shutil.rmtree(folder, ignore_errors=True)
