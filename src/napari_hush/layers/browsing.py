"""Showing a lazy result without waiting for it.

The layer holds true dask arrays. Only while napari slices them for display do they answer at once,
from the tiles that are ready. The missing tiles are then computed in the background.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import accumulate, product
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from cachetools import LRUCache

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.tiling.blocks import block_edges, blocks_within, paste
from napari_hush.tiling.scheduling import compute_all, is_quitting, worker_count

#: For all layers together.
CACHE_BYTES = 2**30
_cache: LRUCache[Any, Array] = LRUCache(CACHE_BYTES, lambda tile: tile.nbytes)
_lock = threading.Lock()


class _ViewedBlock(NamedTuple):
    array: str
    level: int
    corner: Index
    shape: Index


class _BrowsedArray(da.Array):
    browser: "Browser"
    level: int

    def __getitem__(self, index: Any) -> Any:
        if self.browser.glancing_now:
            return self.browser.glance(self.level, index)
        return da.Array.__getitem__(self, index)


class Browser:
    """`notify` is called from another thread, with None when tiles are ready or with an error."""

    def __init__(
        self, levels: Sequence[AnyArray], blank: float, watched: Callable[[], bool]
    ) -> None:
        """Nothing is computed unless there is a screen on which it can be `watched`."""
        self._levels, self._blank, self._watched = levels, blank, watched
        self._edges = list(map(block_edges, levels))
        self.notify: Callable[[Exception | None], None] = lambda _: None
        self._local = threading.local()
        self._wanted: list[_ViewedBlock] = []
        self._working = False

    def arrays(self) -> list[AnyArray]:
        arrays = [_BrowsedArray(a.dask, a.name, a.chunks, meta=a._meta) for a in self._levels]  # type: ignore[no-untyped-call]
        for level, array in enumerate(arrays):
            array.browser, array.level = self, level
        return arrays

    @property
    def glancing_now(self) -> bool:
        return getattr(self._local, "seen", None) is not None

    @contextmanager
    def glancing(self) -> Iterator[None]:
        """What is looked at inside this replaces what was wanted before."""
        seen: list[_ViewedBlock] = []
        self._local.seen = seen
        try:
            yield
        finally:
            self._local.seen = None
        self.want(seen if self._watched() else [])

    def want(self, tiles: Sequence[_ViewedBlock]) -> None:
        # More than the cache holds would be computed over and over.
        sizes = accumulate(math.prod(tile.shape) * self._levels[0].itemsize for tile in tiles)
        fitting = [tile for tile, size in zip(tiles, sizes, strict=True) if size < CACHE_BYTES / 2]
        with _lock:
            self._wanted = [tile for tile in dict.fromkeys(fitting) if tile not in _cache]
            if self._wanted and not self._working:
                self._working = True
                threading.Thread(target=self._work, name="hush-browse").start()

    def glance(self, level: int, index: Any) -> Array:
        shape = self._levels[level].shape
        parts = [*index, *[slice(None)] * len(shape)][: len(shape)]
        picked = [range(length)[part] for length, part in zip(shape, parts, strict=True)]
        spans = [range(n, n + 1) if isinstance(n, int) else n for n in picked]
        middle = [(span.start + span.stop) / 2 for span in spans]
        tiles = self._tiles(level, spans)
        self._local.seen += sorted(tiles, key=lambda tile: math.dist(tile.corner, middle))
        return self._picture(level, spans)[*(0 if isinstance(n, int) else np.s_[:] for n in picked)]

    def _tiles(self, level: int, spans: Sequence[range]) -> list[_ViewedBlock]:
        pieces = [
            [(edges[n], edges[n + 1] - edges[n]) for n in blocks_within(edges, span)]
            for edges, span in zip(self._edges[level], spans, strict=True)
        ]
        name = self._levels[level].name
        return [_ViewedBlock(name, level, *zip(*piece, strict=True)) for piece in product(*pieces)]

    def _picture(self, level: int, spans: Sequence[range]) -> Array:
        """The tiles that are ready, over the coarser level's or else over a blank."""
        with _lock:
            ready = {tile: _cache.get(tile) for tile in self._tiles(level, spans)}
        array = self._levels[level]
        if level + 1 < len(self._levels) and any(block is None for block in ready.values()):
            lengths = zip(spans, array.shape, self._levels[level + 1].shape, strict=True)
            places = [np.asarray(span) * coarse // fine for span, fine, coarse in lengths]
            pixels = self._picture(level + 1, [range(at[0], at[-1] + 1) for at in places])
            for axis, at in reversed(list(enumerate(places))):
                pixels = pixels.take(at - at[0], axis)
        else:
            pixels = np.full([len(span) for span in spans], self._blank, array.dtype)
        window = tuple(slice(span.start, span.stop) for span in spans)
        for tile, block in ready.items():
            if block is not None:
                paste(pixels, window, block, tile.corner)
        return pixels

    def _work(self) -> None:
        while batch := self._next_batch():
            try:
                with suppress(CancelledError):
                    self._compute(batch)
                    self.notify(None)
            except Exception as error:
                self.want([])
                self.notify(error)

    def _is_needed(self) -> bool:
        return not is_quitting() and self._watched()

    def _next_batch(self) -> list[_ViewedBlock]:
        most, needed = worker_count(), self._is_needed()
        with _lock:
            wanted = self._wanted if needed else []
            batch = [tile for tile in wanted[:most] if tile.level == wanted[0].level]
            self._working = bool(batch)
        return batch

    def _compute(self, batch: list[_ViewedBlock]) -> None:
        def give_way(done: int, total: int) -> None:
            overtaken = set(batch).isdisjoint(self._wanted[: len(batch)])
            if (overtaken and not 0 < done == total) or not self._is_needed():
                raise CancelledError

        pieces = [
            self._levels[tile.level][*map(slice, tile.corner, np.add(tile.corner, tile.shape))]
            for tile in batch
        ]
        blocks = compute_all(pieces, give_way)
        with _lock:
            _cache.update(zip(batch, blocks, strict=True))
            self._wanted = [tile for tile in self._wanted if tile not in batch]
