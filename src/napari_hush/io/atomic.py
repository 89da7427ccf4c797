"""The one way in which Hush writes: a file or a store appears whole, or not at all.

Work in hand lies beside its target, in the folder NAME.partial. A lock turns a second run away, but
some drives have no locks, so no result depends on one. Each run writes into a folder of its own,
and takes earlier runs' folders by renaming them. If such a run is still alive, it cannot finish.
"""

import os
import secrets
import shutil
import zlib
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
#: The file that names a work folder's job. A folder without it may hold anything.
_JOB = "job"
#: The longest name that common file systems hold.
_NAME_BYTES = 255


class Draft:
    """A folder to work in, and the way from there to the target."""

    def __init__(self, target: Path) -> None:
        self.target, self._partial = target, partial_folder(target)
        self.folder = self._partial / _new_work_name()
        self.is_finished = False

    def finish(self, finished: Path) -> None:
        """Put a file or a folder in the target's place."""
        if finished.is_file():
            with finished.open("r+b") as file:
                os.fsync(file.fileno())
        self.require_held()
        # Only a file can take a file's place in one step.
        if self.target.exists() and (self.target.is_dir() or finished.is_dir()):
            self.target.rename(self._partial / _REPLACED)
        finished.replace(self.target)
        self.is_finished = True

    def require_held(self) -> None:
        """A writer may have made the folder anew after it was taken, but not the job's file."""
        if not (self.folder / _JOB).exists():
            raise HushError(
                f"Another run has taken over writing {self.target}, or {self._partial.name} was "
                "deleted."
            )


@contextmanager
def drafting(target: Path, job: str | None = None) -> Iterator[Draft]:
    """Hold a target against other runs.

    A named `job` keeps its stores if it fails or is stopped, and finds them again the next time.
    """
    with _locked(target):
        _settle(target)
        draft = _begun(target, job)
        try:
            yield draft
        except (HushError, OSError):
            draft.require_held()
            raise
        finally:
            _settle(target)
            is_resumable = job and not draft.is_finished and _job_of(draft.folder) == job
            if not (is_resumable and _stores_in(draft.folder)):
                _remove(draft.folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a small file to, which becomes `path` if the block succeeds."""
    if path.is_dir():
        raise HushError(f"{path} is a folder. Name a file.")
    with drafting(path) as draft:
        yield draft.folder / "file"
        draft.finish(draft.folder / "file")


def recover(target: Path, finished_job: str | None) -> None:
    """Undo or complete a replacement that a kill cut short, and clear what it left."""
    with _locked(target):
        _settle(target)
        for folder in _work_folders(target):
            if _job_of(folder) in (None, finished_job):
                with suppress(OSError):
                    _remove(_taken(folder))


def partial_folder(target: Path) -> Path:
    """A name without room for the ending gives way to its start and a checksum."""
    folder, name = target.with_name(target.name + PARTIAL), os.fsencode(target.name)
    # Windows and macOS count characters, so a longer name may exist there.
    if len(name) + len(PARTIAL) <= _NAME_BYTES or os.path.lexists(folder):
        return folder
    return target.with_name(f"{target.name[:40]}-{zlib.crc32(name):08x}{PARTIAL}")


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
    # A soft lock would outlive a job that is killed on another node.
    lock = FileLock(folder / _LOCK, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise HushError(
            f"Another run is writing {target}. Wait for it, or choose another output."
        ) from None
    except OSError:
        pass  # The drive has no locks.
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
        _remove(trash)
    else:
        replaced.rename(target)


def _begun(target: Path, job: str | None) -> Draft:
    """A draft with the stores that earlier runs of its job left. All their other work goes.

    They are listed first, so that two runs that start together do not take each other's folders.
    """
    earlier, draft = _work_folders(target), Draft(target)
    draft.folder.mkdir(parents=True)
    try:
        (draft.folder / _JOB).write_bytes((job or "").encode())
    except OSError:
        _remove(draft.folder)
        raise
    for folder in earlier:
        with suppress(OSError):
            taken = _taken(folder)
            # A live run may hold a file open and go on writing to it, but not a finished chunk.
            for store in _stores_in(taken) if job and _job_of(taken) == job else ():
                store.rename(draft.folder / store.name)
            _remove(taken)
    return draft


def _new_work_name() -> str:
    """It is short, since Windows limits a path to 260 characters."""
    return _WORK + secrets.token_hex(4)


def _work_folders(target: Path) -> list[Path]:
    return list(partial_folder(target).glob(f"{_WORK}*"))


def _taken(folder: Path) -> Path:
    return folder.rename(folder.with_name(_new_work_name()))


def _job_of(folder: Path) -> str | None:
    try:
        return (folder / _JOB).read_bytes().decode(errors="replace")
    except OSError:
        return None


def _stores_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.is_dir()]


def _remove(folder: Path) -> None:
    """Its job goes first, so that no run goes on from a store that is being deleted."""
    with suppress(OSError):
        (folder / _JOB).unlink()
    shutil.rmtree(folder, ignore_errors=True)
