"""The images of a TIFF whose layout tifffile knows: plain, ImageJ, LSM, STK, slides."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from tifffile import TIFF, TiffFile, TiffPageSeries
from tifffile.tifffile import shaped_description_metadata

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.errors import HushError
from napari_hush.io.tiff import imagej
from napari_hush.io.tiff.files import Page, TiffFiles, pages_by_number, untagged_page
from napari_hush.io.tiff.image import FoundImage, LocatedImage
from napari_hush.io.tiff.ome_description import OmeImage
from napari_hush.io.tiff.pixels import PageArray

#: tifffile's letters for positions, tiles, angles and the like. I and Q are axes without a name.
_EXTRA_AXES = "APRHELVMJK"
_SLIDES = ("svs", "ndpi", "qpi", "bif", "avs", "philips")
#: tifffile's names for the pictures that a scanner stores beside a slide.
_BESIDE_A_SLIDE = ("Thumbnail", "Label", "Macro", "Map", "Unknown")

#: For some axes of a series, the index that belongs to an image.
_Choice = dict[int, int]


def find_images(files: TiffFiles, path: Path, described: Sequence[OmeImage]) -> list[FoundImage]:
    """`described` are the Image elements of OME-XML that does not say where its planes lie."""
    found = []
    with files.opened(path) as file:
        overviews = _leica_overviews(file)
        for number, series in enumerate(_series(file)):
            beside = series.kind in _SLIDES and series.name in _BESIDE_A_SLIDE
            if beside or series.keyframe.is_reduced or number in overviews:
                continue
            _require_all_pages(file, series)
            ome = None
            if number < len(described) and described[number].describes(series.keyframe):
                ome = described[number].element
            for detail, choice in _choices(series):
                locate = partial(_locate, files, path.absolute(), number, choice, ome)
                found.append(FoundImage(locate, (path,), str(number), detail))
    if not found:
        raise HushError("it holds no image.")
    return found


def _series(file: TiffFile) -> list[TiffPageSeries]:
    # A file comes here with OME-XML only if that does not say where its planes lie.
    file.is_ome = False
    found = file.series
    if found and found[-1].kind == "shaped" and found[-1].is_truncated:
        return [*found, *_series_after(file, found[-1].keyframe.index)]
    return found


def _series_after(file: TiffFile, last: int) -> Iterator[TiffPageSeries]:
    """tifffile stops at a stack of one page, if fewer pages are left than that stack has planes."""
    number = last + 1
    while number < len(file.pages):
        page = file.pages.get(number).aspage()
        stated = shaped_description_metadata(page.shaped_description or "{}")
        shape, is_truncated = stated.get("shape", page.shape), bool(stated.get("truncated"))
        count = 1 if is_truncated else max(math.prod(shape) // page.size, 1)
        pages = [page, *pages_by_number(file, range(number, number + count))[1:]]
        axes = stated.get("axes") or page.axes.rjust(len(shape), "Q")
        kind = "shaped" if stated else "generic"
        yield TiffPageSeries(pages, shape, page.dtype, axes, kind=kind, truncated=is_truncated)
        number += count


def _require_all_pages(file: TiffFile, series: TiffPageSeries) -> None:
    """A header may state more planes than the file holds. tifffile then does without, or pads."""
    page, count = series.keyframe, math.prod(_grid(series))
    stated = imagej.stated_pages(file)
    if series.kind == "shaped":
        stated = math.prod(shaped_description_metadata(page.shaped_description or "")["shape"])
        stated //= page.size
    if series.kind == "generic":
        is_whole = stated <= len(file.pages)
    elif (start := series.dataoffset) is not None:
        # The planes follow each other without tags, up to the next page or the end of the file.
        following = file.pages.get(page.index + 1, page).offset
        end = following if following > start else file.filehandle.size
        is_whole = stated <= count and start + count * page.nbytes <= end
    else:
        is_whole = stated <= count <= len(file.pages)
    if not is_whole:
        raise HushError(
            f"some of its {max(stated, count)} planes are missing. If it is truncated, copy it "
            "again. If it is part of a stack, save it without the whole stack's description."
        )


def _leica_overviews(file: TiffFile) -> list[int]:
    """In an SCN file, the macro image is the one that covers the whole slide."""
    if not file.is_scn:
        return []
    covers_all = [
        all(view.get(size) == slide.get(size) for size in ("sizeX", "sizeY"))
        for slide in ElementTree.fromstring(file.pages.first.description).findall("{*}collection")
        for view in slide.findall("{*}image/{*}view")
    ]
    return [] if all(covers_all) else [number for number, whole in enumerate(covers_all) if whole]


def _choices(series: TiffPageSeries) -> Iterator[tuple[str, _Choice]]:
    """The separate images in a series, each with a name."""
    extra = _extra_axes(series)
    for index in np.ndindex(*(series.shape[axis] for axis in extra)):
        chosen = dict(zip(extra, index, strict=True))
        yield _detail(series, chosen), chosen


def _extra_axes(series: TiffPageSeries) -> list[int]:
    if not {"Y", "X"} <= set(series.axes):
        # These are not tifffile's letters: in HWC, the H is no lifetime.
        return []
    return [axis for axis, name in enumerate(series.axes) if name in _EXTRA_AXES]


def _detail(series: TiffPageSeries, chosen: _Choice) -> str:
    names = dict(TIFF.AXES_NAMES)
    if series.kind == "lsm":
        names |= {"P": "position", "M": "tile"}
    return "_".join(
        f"{names[series.axes[axis]]}{index}"
        for axis, index in chosen.items()
        if series.shape[axis] > 1
    )


def _locate(
    files: TiffFiles,
    path: Path,
    number: int,
    choice: _Choice,
    ome: ElementTree.Element | None,
    paths: Sequence[Path],
) -> LocatedImage:
    with files.opened(path) as file:
        series = _series(file)[number]
        numbers = _page_numbers(series, choice)
        axes = "".join(name for axis, name in enumerate(series.axes) if axis not in choice)
        pixels = PageArray(numbers.shape, axes, series.keyframe, paths)
        for place, page_number in np.ndenumerate(numbers):
            pixels.put(place, _page(series, int(page_number)))

    def arrange(data: AnyArray) -> AnyArray:
        # A page's own axes may be extra ones, or differ from the series' by axes of length 1.
        own = range(len(_grid(series)), series.ndim)
        data = data.reshape(*numbers.shape, *series.shape[own.start :])
        data = data[..., *(choice.get(axis, slice(None)) for axis in own)]
        return series.transform(data) if series.transform else data

    return LocatedImage(pixels, axes, series.keyframe, ome, arrange)


def pixels_of(series: TiffPageSeries, paths: Sequence[Path]) -> PageArray:
    """All of a series, whose file must be open."""
    numbers = _page_numbers(series, {})
    pixels = PageArray(numbers.shape, series.axes, series.keyframe, paths)
    for place, page_number in np.ndenumerate(numbers):
        pixels.put(place, _page(series, int(page_number)))
    return pixels


def _page_numbers(series: TiffPageSeries, choice: _Choice) -> Array:
    """Those of one image, along its own leading axes."""
    grid = _grid(series)
    numbers = np.zeros((), int)
    for axis, length in enumerate(grid):
        numbers = np.add.outer(numbers * length, choice.get(axis, range(length)))
    return np.asarray(numbers)


def _grid(series: TiffPageSeries) -> Index:
    """The leading axes, along which each place is a page."""
    for count in range(series.ndim):
        if math.prod(series.shape[count:]) == series.keyframe.size:
            return series.shape[:count]
    raise HushError(f"its pages of {series.keyframe.shape} do not fit its shape {series.shape}.")


def _page(series: TiffPageSeries, number: int) -> Page:
    keyframe = series.keyframe
    if series.dataoffset is not None:
        # ImageJ and MetaMorph may write tags for the first plane only.
        return untagged_page(keyframe, series.dataoffset + number * keyframe.nbytes)
    if series.is_truncated and number:
        raise HushError("it is a compressed stack with one page for all planes. Save it as TIFF.")
    if number >= len(series) or (page := series[number]) is None:
        raise HushError("some of its planes are missing. Copy it again, with all of its files.")
    return page
