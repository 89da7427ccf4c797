"""Opening TIFF files and finding their pages, with damage refused."""

import logging
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from tifffile import TiffFile, TiffFrame, TiffPage, logger

from napari_hush.errors import HushError

Page = TiffPage | TiffFrame

#: A TiffFile has one position in its file, and several threads may be handed the same one.
_lock = threading.RLock()


@dataclass(frozen=True)
class TiffFiles:
    """Remembers the last few files, so that a file of many images is not parsed for each."""

    #: Another listing reads the files anew.
    _listing: uuid.UUID = field(default_factory=uuid.uuid4)

    @contextmanager
    def opened(self, path: Path) -> Iterator[TiffFile]:
        stat = path.stat()
        try:
            with _lock, _refusing_damage():
                file = _parsed(path.absolute(), (self._listing, stat.st_size, stat.st_mtime_ns))
                with reopened(file):
                    yield file
        except Exception:
            # tifffile tells of damage only the first time.
            _parsed.cache_clear()
            raise


@contextmanager
def reopened(file: TiffFile) -> Iterator[None]:
    """No file stays open, since a set may have more files than a process can hold."""
    with _lock:
        was_closed = file.filehandle.closed
        file.filehandle.open()
        try:
            yield
        finally:
            if was_closed:
                file.filehandle.close()


def pages_by_number(file: TiffFile, numbers: Sequence[int]) -> list[Page]:
    """Only the first is parsed in full. The others share its tags."""
    try:
        file.pages.set_keyframe(numbers[0])
        file.pages.useframes = True
        return [file.pages[number] for number in numbers]
    except IndexError:
        raise HushError(
            f"{file.filename} is truncated: it lacks some of its planes. Copy it again."
        ) from None
    finally:
        file.pages.useframes = False


def pages_by_offset(file: TiffFile, offsets: Sequence[int]) -> list[Page]:
    """Only the first is parsed in full. The others share its tags."""
    keyframe = page_at(file, offsets[0])
    others = [TiffFrame(file, 1, offset=offset, keyframe=keyframe) for offset in offsets[1:]]
    return [keyframe, *others]


def page_at(file: TiffFile, offset: int) -> TiffPage:
    if offset == file.pages.first.offset:
        return file.pages.first
    file.filehandle.seek(offset)
    # tifffile only needs to know that this is not the first page.
    return TiffPage(file, index=1)


@lru_cache(maxsize=4)
def _parsed(path: Path, _version: object) -> TiffFile:
    # Hush reads Micro-Manager's index itself, since tifffile makes up the planes that it lacks.
    with TiffFile(path, is_mmstack=False, is_ndpi=_may_be_ndpi(path)) as file:
        if not file.pages:
            raise HushError("it holds no image, or is truncated. Copy it again.")
        return file


def _may_be_ndpi(path: Path) -> bool | None:
    """tifffile goes by the suffix, and expects the first page's offset to take eight bytes."""
    if path.suffix.lower() != ".ndpi":
        return None
    with path.open("rb") as file:
        offset = int.from_bytes(file.read(12)[4:], "little")
    return None if offset < path.stat().st_size else False


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """tifffile only logs that a stack is cut short, and returns the planes that it found."""

    def refuse(record: logging.LogRecord) -> bool:
        serious = record.levelno >= logging.ERROR or "missing" in record.getMessage().lower()
        if serious and record.thread == thread:
            damage.append(record.getMessage())
            return False
        return True

    damage: list[str] = []
    thread = threading.get_ident()
    logger().addFilter(refuse)
    try:
        yield
    finally:
        logger().removeFilter(refuse)
    if damage:
        raise HushError(f"it is truncated or damaged ({damage[0]}). Copy it again.")
