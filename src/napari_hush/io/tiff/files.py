"""Opening TIFF files and finding their pages, with damage refused."""

import struct
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from tifffile import TiffFile, TiffFileError, TiffFrame, TiffPage

from napari_hush.errors import HushError
from napari_hush.io.tiff import chain

Page = TiffPage | TiffFrame

#: A TiffFile has one position in its file, and several threads may be handed the same one.
_lock = threading.RLock()
#: Old versions of ScanImage go on writing a classic TIFF beyond this, with useless offsets.
_SCANIMAGE_OVERFLOW = 2**31
#: Files with this tag end in an empty page.
_FIBICS_TAG = 51_023


@dataclass(frozen=True)
class TiffFiles:
    """Remembers the last few files, so that a file of many images is not parsed for each."""

    #: Another listing reads the files anew.
    _listing: uuid.UUID = field(default_factory=uuid.uuid4)

    @contextmanager
    def opened(self, path: Path) -> Iterator[TiffFile]:
        stat = path.stat()
        with _lock:
            file = _parsed(path.absolute(), (self._listing, stat.st_size, stat.st_mtime_ns))
            with reopened(file):
                yield file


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


def untagged_page(keyframe: TiffPage, start: int) -> Page:
    """A plane that is stored as the keyframe is, and of which only the pixels' offset is known."""
    if not keyframe.is_final:
        raise chain.damaged("its planes are not stored as its header says")
    sizes = (keyframe.nbytes,)
    return TiffFrame(
        keyframe.parent, 1, keyframe=keyframe, dataoffsets=(start,), databytecounts=sizes
    )


def page_at(file: TiffFile, offset: int) -> TiffPage:
    if offset == file.pages.first.offset:
        return file.pages.first
    file.filehandle.seek(offset)
    # tifffile only needs to know that this is not the first page.
    return TiffPage(file, index=1)


def has_overflowed(file: TiffFile) -> bool:
    is_large = file.filehandle.size >= _SCANIMAGE_OVERFLOW
    return is_large and file.pages.first.is_scanimage and not file.is_bigtiff


@lru_cache(maxsize=4)
def _parsed(path: Path, _version: object) -> TiffFile:
    broken, are_alike = chain.follow(path)
    # tifffile makes up planes that Micro-Manager did not acquire, and drops some of ScanImage's.
    flags: dict[str, Any] = {"is_mmstack": False, "is_ndtiff": False, "is_scanimage": False}
    if not are_alike:
        # tifffile would take all pages for alike if a sample of four is.
        flags["is_uniform"] = False
    if path.suffix.lower() == ".ndpi" and not chain.is_ndpi(path):
        flags["is_ndpi"] = False
    try:
        file = TiffFile(path, **flags)
    except (TiffFileError, struct.error) as error:
        raise chain.damaged(str(error)) from error
    with file:
        if not file.pages:
            raise HushError("it holds no image, or is truncated. Copy it again.")
        if broken and not _may_break_at(file, broken):
            raise chain.damaged(f"the page at byte {broken} is not whole")
        if max(file.pages.first.subifds or [0]) >= file.filehandle.size:
            raise chain.damaged("it lacks some of its smaller levels")
        return file


def _may_break_at(file: TiffFile, offset: int) -> bool:
    """A microscope that is stopped leaves a link to the page that it would have written next."""
    first = file.pages.first
    if offset == first.offset:
        return False
    if first.is_scanimage:
        return offset == file.filehandle.size or has_overflowed(file)
    if _FIBICS_TAG in first.tags:
        return offset < file.filehandle.size
    # Their index tells which planes there are.
    return first.is_micromanager
