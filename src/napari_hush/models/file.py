"""The model file: float32 arrays in safetensors, with a JSON header. It holds no code."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.io.atomic import replacing

#: Version 2 added a U-Net's architecture to its header, and 3 gave deep more inputs and its errors.
FORMAT_VERSION = 3
SUFFIX = ".hush"
LARGEST_FILE = 64 * 2**20
_LARGEST_WEIGHT = 1e12
SHIPPED = Path(__file__).parent

Model = TypeVar("Model")


def write_model(
    path: str | PathLike[str], kind: str, arrays: Mapping[str, Array], settings: Mapping[str, Any]
) -> None:
    header = json.dumps({"version": FORMAT_VERSION, "kind": kind, **settings})
    tensors = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
    with replacing(Path(path).expanduser()) as draft:
        draft.write_bytes(save(tensors, metadata={"hush": header}))


def read_model(
    path: str | PathLike[str],
    kind: str,
    build: Callable[[dict[str, Array], dict[str, Any]], Model],
) -> Model:
    """Read a model of this kind, and have `build` check and assemble its arrays and header."""
    path = Path(path).expanduser()
    with _opened(path) as (file, header):
        if header["kind"] != kind:
            raise HushError(
                f"{path.name} is a model for {header['kind']}, not for {kind}. Use that method."
            )
        names = file.keys()
        if any(file.get_slice(name).get_dtype() != "F32" for name in names):
            raise _damaged(path, "its arrays are not float32")
        arrays = {name: file.get_tensor(name) for name in names}
    if not all((np.abs(array) < _LARGEST_WEIGHT).all() for array in arrays.values()):
        raise _damaged(path, "its arrays are not finite, or far too large")
    try:
        return build(arrays, header)
    except KeyError as error:
        raise _damaged(path, f"it lacks {error}") from error
    except (TypeError, ValueError) as error:
        raise _damaged(path, str(error)) from error


def model_kind(path: str | PathLike[str]) -> str:
    """The method that a model file is for."""
    with _opened(Path(path).expanduser()) as (_, header):
        return str(header["kind"])


def file_hash(path: Path) -> str:
    _check_file(path)
    return _shipped_hash(path) if path.parent == SHIPPED else _hash(path)


@cache
def _shipped_hash(path: Path) -> str:
    return _hash(path)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise HushError(f"There is no model file at {path}. Choose a file that Hush trained.")
    if path.stat().st_size > LARGEST_FILE:
        raise HushError(
            f"{path.name} is too large for a Hush model (the limit is {LARGEST_FILE >> 20} MiB). "
            "Choose a file that Hush trained."
        )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    _check_file(path)
    try:
        with safe_open(path, framework="numpy") as file:
            yield file, _read_header(path, file.metadata())
    except SafetensorError as error:
        raise _unreadable(path) from error


def _read_header(path: Path, metadata: dict[str, str] | None) -> dict[str, Any]:
    if not metadata or "hush" not in metadata:
        raise _foreign(path)
    try:
        header: dict[str, Any] = json.loads(metadata["hush"])
        newer, _ = header["version"] > FORMAT_VERSION, header["kind"]
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise _damaged(path, "its header cannot be read") from error
    if newer:
        raise HushError(
            f"{path.name} comes from a newer Hush (format version {header['version']}; this one "
            f"reads up to {FORMAT_VERSION}). Upgrade napari-hush."
        )
    return header


def _unreadable(path: Path) -> HushError:
    with path.open("rb") as file:
        began_as_ours = b'"hush"' in file.read(64)
    if began_as_ours or path.stat().st_size < 64:
        return _damaged(path, "it is truncated or was altered")
    return _foreign(path)


def _foreign(path: Path) -> HushError:
    return HushError(f"{path.name} is not a Hush model file. Choose a file that Hush trained.")


def _damaged(path: Path, reason: str) -> HushError:
    return HushError(f"{path.name} is damaged: {reason}. Copy it again, or train it again.")
