"""The Zarr store within a draft."""

import asyncio
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import zarr
from zarr.abc.buffer import Buffer
from zarr.storage import LocalStore

from napari_hush.errors import HushError


class DraftStore(LocalStore):
    """It writes each file beside the store under a short name, and then moves it in.

    Zarr's own temporary names add 41 characters to a path, and a kill leaves them in the store.
    Zarr also makes hard links, which exFAT and many shares refuse.
    """

    async def set(self, key: str, value: Buffer) -> None:
        await asyncio.to_thread(self._write, self.root / key, value)

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        if not await self.exists(key):
            await self.set(key, value)

    async def get(self, key: str, *arguments: Any, **options: Any) -> Buffer | None:
        """A store that another run has taken must not be read as zeros."""
        if (value := await super().get(key, *arguments, **options)) is None:
            self._require_root()
        return value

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

    def _require_root(self) -> None:
        if not self.root.is_dir():
            raise missing_chunks(self.root)


def open_group(store: Path) -> zarr.Group:
    return zarr.open_group(DraftStore(store.absolute()), mode="a", zarr_format=3)


def missing_chunks(store: Path) -> HushError:
    return HushError(
        f"Chunks are missing from {store}. Every worker must see that folder, and no other run may "
        "write there."
    )
