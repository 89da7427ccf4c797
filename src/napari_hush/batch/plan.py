"""Which image goes to which file. All that can be refused is refused here, before any work."""

import glob
import hashlib
import json
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_hush.batch.operations import Operation
from napari_hush.io import formats
from napari_hush.io.image_file import Entry
from napari_hush.io.reading import list_images, read_note
from napari_hush.io.writing import check_target, is_taken


@dataclass(frozen=True)
class Job:
    path: Path
    entry: Entry
    target: Path
    fingerprint: str
    #: Whether an earlier run left this very result.
    finished: bool

    @property
    def name(self) -> str:
        return f"{self.path}, image {self.entry.part}" if self.entry.part else str(self.path)


def plan(
    inputs: Sequence[Path],
    output: Path,
    operation: Operation,
    kind: str | None,
    overwrite: bool,
    tick: Callable[[], None],
) -> tuple[list[Job], list[str]]:
    """The jobs, and why some inputs cannot be read. `kind` is the format in a folder."""
    paths = list({p.resolve(): p for given in inputs for p in _expand(given.expanduser())}.values())
    targets = [_target(path, output.expanduser(), kind) for path in paths]
    _refuse_shared_names(list(zip(paths, targets, strict=True)))
    found: dict[tuple[tuple[Path, ...], str], tuple[Path, Entry, Path]] = {}
    failures = []
    for path, target in zip(paths, targets, strict=True):
        tick()
        try:
            # Each file of a split OME-TIFF stands for the whole.
            for entry in list_images(path):
                found.setdefault(
                    (entry.paths, entry.part), (path, entry, _part(target, entry.part))
                )
        except ValueError as error:
            failures.append(str(error))
    _refuse_shared_names([(path, target) for path, _, target in found.values()])
    sources = _Sources([*paths, *(path for _, entry, _ in found.values() for path in entry.paths)])
    jobs = []
    for path, entry, target in found.values():
        tick()
        check_target(target, sources.near(target), overwrite=True)
        job = fingerprint(entry, operation)
        finished = is_taken(target) and _made_by(target) == job
        check_target(target, (), overwrite=overwrite or finished)
        jobs.append(Job(path, entry, target, job, finished))
    return jobs, failures


def fingerprint(entry: Entry, operation: Operation) -> str:
    """It changes with the settings, and whenever a file of the input is written to."""
    digest = hashlib.sha256(json.dumps([entry.part, operation.settings], sort_keys=True).encode())
    for path in entry.paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and file.name != ".DS_Store":
                stat = file.stat()
                facts = (
                    file.relative_to(path.parent),
                    stat.st_size,
                    stat.st_mtime_ns,
                    stat.st_ctime_ns,
                )
                digest.update(ascii(facts).encode())
    return digest.hexdigest()[:24]


class _Sources:
    """Finds the inputs that a target might harm, without comparing it with each of thousands."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = {path.resolve() for path in paths if path.exists()}
        self._by_inode = {_inode(path): path for path in self._paths}
        self._by_folder = {folder: path for path in self._paths for folder in path.parents}

    def near(self, target: Path) -> list[Path]:
        place = target.resolve()
        same = self._by_inode.get(_inode(place)) if place.exists() else None
        others = [
            *self._paths.intersection([place, *place.parents]),
            self._by_folder.get(place),
            same,
        ]
        return [path for path in others if path]


def _inode(path: Path) -> tuple[int, int]:
    return path.stat().st_dev, path.stat().st_ino


def _expand(given: Path) -> list[Path]:
    if given.is_dir() and not formats.is_image(given):
        if not (paths := formats.images_in(given)):
            raise ValueError(
                f"{given} holds no images ({', '.join(formats.SUFFIXES)}). For those in its "
                f"subfolders, give '{given / '**' / '*.tif'}'."
            )
        return paths
    if given.exists():
        return [given]
    # Windows' shells leave patterns to the program. Path.glob takes no absolute ones.
    matches = map(Path, sorted(glob.glob(str(given), recursive=True)))  # noqa: PTH207
    whole = (p for p in matches if not any(map(_holds_chunks, p.parents)))
    return [path for path in whole if formats.is_image(path)] or [given]


def _holds_chunks(folder: Path) -> bool:
    return folder.suffix == formats.PARTIAL or formats.is_zarr(folder)


def _target(path: Path, output: Path, kind: str | None) -> Path:
    named = formats.written_format(output)
    if named == formats.ZARR or (output.suffix and not output.is_dir()):
        if kind not in (None, named):
            raise ValueError(
                f"The output {output.name} is not in the format {kind}. Give only one."
            )
        return output
    if output.is_file():
        raise ValueError(f"{output} is a file, not a folder. Choose another output.")
    stem = path.resolve().stem if not path.stem else path.stem
    kind = kind or (formats.ZARR if path.is_dir() else formats.TIFF)
    if kind == formats.TIFF:
        return output / f"{stem}.tif"
    return output / f"{stem.removesuffix('.ome')}.{'ome.zarr' if kind == formats.ZARR else kind}"


def _part(target: Path, part: str) -> Path:
    stem = target.stem.removesuffix(".ome")
    return target.with_name(f"{stem}_{part}{target.name[len(stem) :]}") if part else target


def _refuse_shared_names(pairs: Sequence[tuple[Path, Path]]) -> None:
    taken: dict[str, Path] = {}
    for path, target in pairs:
        # macOS and Windows take names that differ like this for one.
        name = unicodedata.normalize("NFC", str(target)).casefold()
        if name in taken:
            raise ValueError(
                f"Several inputs, {taken[name]} and {path}, would be written to {target}. Give a "
                "folder as the output, and the inputs different names."
            )
        taken[name] = path


def _made_by(target: Path) -> str | None:
    try:
        return read_note(target).get("job")
    except ValueError:
        return None
