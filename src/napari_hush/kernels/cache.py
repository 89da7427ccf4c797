"""numba's cache on disk, which processes share, and which may be damaged, read-only or full.

numba runs whatever machine code it finds there. So each file gets a checksum at its end, where
pickle does not read, and a kernel's files are deleted unless all their checksums are right.
"""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

#: In seconds. A process that holds the cache for longer has stalled, and is not waited for.
_PATIENCE = 20
_CHECKSUM_BYTES = 4
#: Caches whose lock could not be had. Trying again would mean a wait for each kernel.
_unlockable: set[Path] = set()


@contextmanager
def checked(cache: Path, kernel: str) -> Iterator[None]:
    """Load or compile a kernel within this. An `OSError` means that the cache is of no use."""
    with _in_turn(cache):
        if not all(map(_is_sealed, _files_of(cache, kernel))):
            _forget(cache, kernel)
        try:
            yield
        except OSError:
            # The index may name a file that holds another signature's code.
            _forget(cache, kernel)
            raise
        for file in _files_of(cache, kernel):
            if not _is_sealed(file):
                with file.open("r+b") as opened:
                    opened.write(_checksum(file, opened.read()))


@contextmanager
def _in_turn(cache: Path) -> Iterator[None]:
    """Of fresh processes that share a cache, one compiles a kernel, and the others then load it."""
    with ExitStack() as held:
        if cache not in _unlockable:
            try:
                # A soft lock would warn, and would outlive a worker that is killed.
                lock = FileLock(cache / "compiling.lock", is_singleton=True, fallback_to_soft=False)
                held.enter_context(lock.acquire(_PATIENCE, poll_interval=0.01))
            except OSError:
                _unlockable.add(cache)
        yield


def _files_of(cache: Path, kernel: str) -> list[Path]:
    """Its index, and its code for each signature and processor."""
    return list(cache.glob(f"*.{kernel}-*.nb[ic]"))


def _forget(cache: Path, kernel: str) -> None:
    for file in _files_of(cache, kernel):
        file.unlink(missing_ok=True)


def _is_sealed(file: Path) -> bool:
    with suppress(OSError):
        content = file.read_bytes()
        return content[-_CHECKSUM_BYTES:] == _checksum(file, content[:-_CHECKSUM_BYTES])
    return False


def _checksum(file: Path, content: bytes) -> bytes:
    return zlib.crc32(file.name.encode() + content).to_bytes(_CHECKSUM_BYTES)
