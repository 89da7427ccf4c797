"""Opening Zarr's folders. Zarr itself reads zeros for any chunk that it does not find."""

import asyncio
import re
import secrets
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import zarr
from zarr.abc.buffer import Buffer
from zarr.storage import LocalStore

from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.io.zarr import stores

#: A description, a hidden file, or what a killed writer left. None of them holds pixels.
_NO_PIXELS = re.compile(r"zarr\.json|(.*/)?\..*|.*\.partial")


def open_node(folder: Path) -> Any:
    """A group or an array. Open its members by their folders too: a group's list may be stale."""
    if not formats.is_zarr(folder):
        raise FileNotFoundError(f"there is no zarr.json, .zarray or .zgroup in {folder}.")
    return zarr.open(_Store(folder.absolute(), read_only=True), mode="r")


def open_draft(folder: Path) -> zarr.Group:
    return zarr.open_group(_DraftStore(folder.absolute()), mode="a", zarr_format=3)


def with_its_chunks(array: Any) -> Any:
    """The array under the names that its chunks really have, or else a refusal."""
    folder = array.store.root
    chunks = _some_chunks(folder, array.ndim)
    if chunks and array.metadata.zarr_format == 2:
        # OME-Zarr 0.2 and 0.3 nest their chunks in folders, without saying so.
        separator = "/" if "/" in chunks[0] else "."
        metadata = replace(array.metadata, dimension_separator=separator)
        array = zarr.Array(zarr.AsyncArray(metadata, array.store_path))
    expected = array.metadata.encode_chunk_key((0,) * array.ndim)
    # Without any chunk the array is blank, unless its pixels lie in files of other names.
    names = chunks or [
        name for name, _ in stores.files_in(folder) if not _NO_PIXELS.fullmatch(name)
    ]
    strays = [name for name in names if re.sub(r"\d+", "0", name) != expected]
    if strays:
        raise HushError(
            f"{folder} holds {strays[0]}, but its chunks should have names like {expected}. They "
            "would be read as zeros. Export the image again."
        )
    return array


def missing_chunks(folder: Path) -> HushError:
    return HushError(
        f"Chunks are missing from {folder}. Every worker must see that folder, and no other run "
        "may write there."
    )


def _some_chunks(folder: Path, ndim: int) -> list[str]:
    """Files named as chunks in any of Zarr's schemes: all at the top, and the first in a folder."""
    chunk = re.compile(r"(c[./])?" + "[./]".join([r"\d+"] * ndim))
    entries = stores.entries_in(folder)
    nested = (
        f"{entry.name}/{name}"
        for entry in entries
        if entry.is_dir()
        for name, _ in stores.files_in(Path(entry))
    )
    flat = (entry.name for entry in entries if not entry.is_dir())
    return [*filter(chunk.fullmatch, flat), *islice(filter(chunk.fullmatch, nested), 1)]


class _Store(LocalStore):
    """A chunk may be left out because it is empty, but must not be out of reach."""

    async def get(self, key: str, *arguments: Any, **options: Any) -> Buffer | None:
        if (value := await super().get(key, *arguments, **options)) is None:
            self._require_root()
            for place in (self.root / way for way in (Path(key), *Path(key).parents)):
                if place.is_symlink() and not place.exists():
                    raise HushError(f"{place} is a link to {place.readlink()}, which is missing.")
        return value

    def _require_root(self) -> None:
        if not self.root.is_dir():
            raise missing_chunks(self.root)


class _DraftStore(_Store):
    """It writes each file beside the store under a short name, and then moves it in.

    Zarr's own temporary names add 41 characters to a path, and a kill leaves them in the store.
    Zarr also makes hard links, which exFAT and many shares refuse.
    """

    async def set(self, key: str, value: Buffer) -> None:
        await asyncio.to_thread(self._write, self.root / key, value)

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        if not await self.exists(key):
            await self.set(key, value)

    def _write(self, path: Path, value: Buffer) -> None:
        self._require_root()
        temporary = self.root.with_name(secrets.token_hex(6))
        try:
            temporary.write_bytes(value.to_bytes())
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.replace(path)
        except OSError:
            with suppress(OSError):
                temporary.unlink()
            raise
