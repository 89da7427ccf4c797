"""Decoding a page's strips or tiles, with those refused that hold less than they should."""

import math
import operator
from collections.abc import Sequence

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, FILLORDER, TIFF, TiffPage

from napari_hush.aliases import Array, Index
from napari_hush.image.no_data import NoData
from napari_hush.io.tiff.chain import damaged
from napari_hush.io.tiff.colours import NO_DATA_TAG

#: The compressions of plain bytes, each with the most that its format can make of one byte.
_LARGEST_GROWTH: dict[int, int] = {
    COMPRESSION.NONE: 1,
    COMPRESSION.PACKBITS: 64,
    COMPRESSION.DEFLATE: 1032,
    COMPRESSION.ADOBE_DEFLATE: 1032,
    COMPRESSION.PIXTIFF: 1032,
    COMPRESSION.LZW: 4096,
    COMPRESSION.LZMA: 8192,
    COMPRESSION.ZSTD: 2**15,
    COMPRESSION.ZSTD_DEPRECATED: 2**15,
}
#: A codec for pictures has no such bound. This is a blank gigapixel in a kilobyte.
_LARGEST_PICTURE_GROWTH = 2**20


class Segments:
    """The strips or tiles of all pages that are stored as one keyframe is."""

    def __init__(self, keyframe: TiffPage) -> None:
        """The keyframe's file must be open."""
        self._page = self._decoding = page = keyframe
        #: The separate samples, depth, rows and columns in one of them.
        self.shape = (1, 1, page.rowsperstrip, page.imagewidth)
        if page.is_tiled:
            self.shape = (1, page.tiledepth, page.tilelength, page.tilewidth)
        if min(*self.shape, *page.shaped) < 1:
            raise damaged("a page has no size")
        # Samples may differ in their bits, as in RGB of 5, 6 and 5.
        self._bits = int(np.broadcast_to(page.bitspersample, page.shaped[4]).sum())
        declared = NoData.parsed(page.tags.valueof(NO_DATA_TAG)).value_in(np.dtype(page.dtype))
        self._blank = np.array(0 if declared is None else declared, page.dtype)
        #: How many there are along the same axes.
        self.counts = [-(-n // step) for n, step in zip(page.shaped, self.shape, strict=False)]
        if page.compression in _LARGEST_GROWTH and page.compression != COMPRESSION.NONE:
            self._decoding = _as_if_uncompressed(page)
        self._decoding.init_decode()

    def require_complete(self, offsets: Sequence[int], sizes: Sequence[int]) -> None:
        """Whether one page lists them all, in enough bytes for its size."""
        page, count = self._page, math.prod(self.counts)
        if min(len(offsets), len(sizes)) < count:
            raise damaged("a page lacks some of its strips or tiles")
        # Slides leave out the tiles that were not scanned. GDAL leaves out strips too, and then
        # gives them neither a place nor a size.
        if not page.is_tiled and any(
            bool(a) != bool(b) for a, b in zip(offsets, sizes, strict=False)
        ):
            raise damaged("a page lacks some of its strips")
        growth = _LARGEST_GROWTH.get(page.compression, _LARGEST_PICTURE_GROWTH)
        first = next((number for number in range(count) if sizes[number]), 0)
        corner = self._corner(tuple(map(int, np.unravel_index(first, self.counts))))
        if max(sizes) * growth < self._bytes(self._within_page(corner)):
            raise damaged("a page is larger than its bytes can fill")

    def decode(
        self, stored: bytes, number: int, position: Index, jpegtables: bytes | None
    ) -> tuple[Array, Index]:
        """Its pixels and their corner, along the five axes of tifffile's `shaped`."""
        page, corner = self._page, self._corner(position)
        depth, rows, columns = within = self._within_page(corner)
        if not stored:
            return np.broadcast_to(self._blank, (1, *within, page.shaped[4])), corner
        if page.compression in _LARGEST_GROWTH:
            stored = self._decompressed(stored)
            whole = self._bytes(self.shape[1:] if page.is_tiled else within)
            # Some programs cut a tile off at the page's lower edge, or at both edges.
            cut = (depth, rows, self.shape[3]), (depth, rows, columns)
            if len(stored) < whole and len(stored) not in map(self._bytes, cut):
                raise damaged("a strip or tile holds too few pixels")
        tables = {"jpegtables": jpegtables, "jpegheader": page.jpegheader}
        pixels, _, _ = self._decoding.decode(stored, number, **tables)
        return np.asarray(pixels)[np.newaxis], corner

    def _corner(self, position: Index) -> Index:
        """`position` is along `counts`."""
        return (*map(operator.mul, position, self.shape), 0)

    def _decompressed(self, stored: bytes) -> bytes:
        page = self._page
        if page.compression == COMPRESSION.NONE:
            return stored
        if page.fillorder == FILLORDER.LSB2MSB:
            stored = bytes(imagecodecs.bitorder_decode(stored))
        most = min(self._bytes(self.shape[1:]), len(stored) * _LARGEST_GROWTH[page.compression])
        decompressed: bytes = TIFF.DECOMPRESSORS[page.compression](stored, out=most)
        return decompressed

    def _within_page(self, corner: Index) -> Index:
        """The depth, rows and columns of one that starts there."""
        return tuple(min(self.shape[a], self._page.shaped[a] - corner[a]) for a in (1, 2, 3))

    def _bytes(self, shape: Index) -> int:
        depth, rows, columns = shape
        return depth * rows * -(-columns * self._bits // 8)


def _as_if_uncompressed(page: TiffPage) -> TiffPage:
    """tifffile pads a short strip with zeros. So it is decompressed and measured beforehand."""
    page.parent.filehandle.seek(page.offset)
    twin = TiffPage(page.parent, index=page.treeindex)
    twin.compression, twin.fillorder = COMPRESSION.NONE, FILLORDER.MSB2LSB
    return twin
