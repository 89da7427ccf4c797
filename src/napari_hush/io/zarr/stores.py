"""The files of a Zarr store: which hold its pixels, and which Hush did not write."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from napari_hush.errors import HushError
from napari_hush.io.note import NOTE

#: What file managers leave in any folder that they show.
_CLUTTER = re.compile(r"\.DS_Store|\._.*|\.directory|e?h?thumbs\.db|desktop\.ini|@eaDir", re.I)
#: Segmentations and measurements, which lie in an image's folder without being part of it.
_ANNOTATIONS = ("labels", "tables")
_CHUNK = re.compile(r"\d+/c(/\d+)+")


class LostChunksError(HushError):
    """A store holds fewer chunks than Hush wrote into it."""


def entries_in(folder: Path) -> list[os.DirEntry[str]]:
    """All but clutter, in a fixed order."""
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    return [entry for entry in entries if not _CLUTTER.fullmatch(entry.name)]


def files_in(store: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file of `entries_in`, at any depth, with its name within the store."""
    for entry in entries_in(store):
        if entry.is_dir():
            yield from ((f"{entry.name}/{name}", file) for name, file in files_in(Path(entry)))
        else:
            yield entry.name, entry


def image_files(store: Path) -> list[Path]:
    return [Path(file) for name, file in files_in(store) if name.split("/")[0] not in _ANNOTATIONS]


def chunk_count_and_bytes(store: Path) -> list[int]:
    """Of a store that Hush wrote. They change if a chunk is lost or cut short."""
    sizes = [file.stat().st_size for name, file in files_in(store) if _CHUNK.fullmatch(name)]
    return [len(sizes), sum(sizes)]


def chunks_written(store: Path) -> int | None:
    """As its note says, if Hush wrote it."""
    try:
        return int(json.loads((store / "zarr.json").read_bytes())["attributes"][NOTE]["chunks"][0])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def foreign_content(store: Path) -> str | None:
    """The name of something in a folder that Hush did not write, if there is anything."""
    try:
        attributes = dict(json.loads((store / "zarr.json").read_bytes())["attributes"])
        datasets = attributes["ome"]["multiscales"][0]["datasets"]
        levels = {dataset["path"] for dataset in datasets}
    except (OSError, ValueError, LookupError, TypeError):
        attributes, levels = {}, set()
    for name, _ in files_in(store):
        top, _, within = name.partition("/")
        in_level = top in levels and (within == "zarr.json" or _CHUNK.fullmatch(name))
        if NOTE not in attributes or not (in_level or name == "zarr.json"):
            return name if in_level or top in levels else top
    return next((f"the attribute {key}" for key in attributes if key not in ("ome", NOTE)), None)
