"""Which image goes to which file. All that can be refused is refused here, before any work."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_hush.batch import names
from napari_hush.batch.operations import Operation
from napari_hush.io import formats
from napari_hush.io.image_file import Entry
from napari_hush.io.reading import list_images, read_note
from napari_hush.io.writing import check_target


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
    targets = _targets(inputs, output.expanduser(), kind)
    names.refuse_shared(
        pair for pair in targets.items() if pair[0].suffix.lower() not in formats.VENDOR_SUFFIXES
    )
    found: dict[tuple[tuple[Path, ...], str], tuple[Path, Entry, Path]] = {}
    failures = []
    for path, target in targets.items():
        tick()
        try:
            # Each file of a split OME-TIFF stands for the whole.
            for entry in list_images(path):
                found.setdefault(
                    (entry.paths, entry.part), (path, entry, names.with_part(target, entry.part))
                )
        except ValueError as error:
            failures.append(str(error))
    names.refuse_shared((path, target) for path, _, target in found.values())
    sources = _Sources(
        [*targets, *(path for _, entry, _ in found.values() for path in entry.paths)]
    )
    jobs = []
    for path, entry, target in found.values():
        tick()
        check_target(target, sources.near(target), overwrite=True)
        job = fingerprint(entry, operation)
        earlier = _made_by(target)
        if earlier not in (None, job) and not overwrite:
            raise ValueError(
                f"{target} exists, from other settings or from before {path} was last changed. "
                "Choose another output, or switch on overwrite."
            )
        check_target(target, (), overwrite=overwrite or earlier == job)
        jobs.append(Job(path, entry, target, job, finished=earlier == job))
    return jobs, failures


def _targets(inputs: Sequence[Path], output: Path, kind: str | None) -> dict[Path, Path]:
    """A folder or a pattern may also find this batch's own earlier results, which are left out."""
    paths = {p.absolute(): p for given in inputs for p in names.expand(given.expanduser())}
    targets = {place: names.target_of(path, output, kind) for place, path in paths.items()}
    results = {target.absolute() for place, target in targets.items() if target.absolute() != place}
    results -= {given.expanduser().absolute() for given in inputs}
    return {path: targets[at] for at, path in paths.items() if not (at in results and _made_by(at))}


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


def _made_by(target: Path) -> str | None:
    try:
        return read_note(target).get("job") if target.exists() else None
    except ValueError:
        return None
