"""Telling whether a result is already there: of this very input, these settings, and whole."""

import hashlib
import json
from pathlib import Path
from typing import Any

from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.io.reading import read_image, read_note
from napari_hush.io.zarr import stores

#: Of this many files, this many pieces of this many bytes are read.
_SAMPLED_FILES, _PIECES, _PIECE_BYTES = 16, 4, 2**14


def fingerprint(paths: tuple[Path, ...], settings: Any) -> str:
    """It changes with the settings, and whenever a file of the input is written to."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for path in paths:
        files = stores.image_files(path) if path.is_dir() else [path]
        for file in files:
            status = file.stat()
            facts = file.relative_to(path.parent).as_posix(), status.st_size, status.st_mtime_ns
            digest.update(ascii(facts).encode())
        # Archives and some editors give different files the same date. Noise differs everywhere.
        for file in files[:: len(files) // _SAMPLED_FILES + 1]:
            digest.update(_sample(file))
    return digest.hexdigest()[:24]


def _sample(path: Path) -> bytes:
    pieces, size = [], path.stat().st_size
    with path.open("rb") as file:
        for start in range(0, size, max(size // _PIECES, _PIECE_BYTES)):
            file.seek(start)
            pieces.append(file.read(_PIECE_BYTES))
    return b"".join(pieces)


def made_by(target: Path) -> str | None:
    """The fingerprint of the job that wrote a result, if one did."""
    try:
        return read_note(target).get("job") if target.exists() else None
    except HushError:
        return None


def is_whole(result: Path) -> bool:
    """Zarr reads zeros where chunks are missing, and a PNG's note comes before its pixels."""
    if result.is_dir():
        return bool(read_note(result).get("chunks") == stores.chunk_count_and_bytes(result))
    if formats.written_format(result) == formats.PNG:
        try:
            read_image(result)
        except HushError:
            return False
    return True
