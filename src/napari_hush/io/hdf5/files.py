"""Opening an HDF5 file for a moment, with a plain reason if it does not open."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py

from napari_hush.errors import HushError

# Importing it registers Blosc, Zstandard, LZ4 and other filters.
with suppress(ImportError):
    import hdf5plugin  # noqa: F401

#: The dataset that Hush writes. suite2p looks for this name, and CaImAn takes a file's only one.
RESULT = "data"


def opened(path: Path) -> Any:
    try:
        return h5py.File(path)
    except BlockingIOError as error:
        raise HushError("another program has it open for writing. Close it there.") from error
    except OSError:
        # The drive may have no locks. Any other error comes again.
        return _opened_without_lock(path)


def _opened_without_lock(path: Path) -> Any:
    try:
        return h5py.File(path, locking=False)
    except OSError as error:
        if error.errno:
            raise
        if not h5py.is_hdf5(path):
            raise HushError("it is empty or no HDF5 file. Convert HDF4 with h4toh5.") from error
        raise HushError(f"it is truncated, damaged or still being written. {error}.") from error
