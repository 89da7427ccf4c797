"""What a helper does with one small image, and the form in which that is sent to it."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from napari_hush.aliases import Progress
from napari_hush.batch.converting import convert
from napari_hush.batch.items import Item
from napari_hush.batch.operations import Operation
from napari_hush.batch.reporting import Assessment, assess_result
from napari_hush.errors import HushError
from napari_hush.io.atomic import drafting, partial_folder
from napari_hush.io.plane_stacks import PlaneStack
from napari_hush.io.reading import list_images
from napari_hush.io.stored import StoredImage
from napari_hush.io.zarr import stores
from napari_hush.tiling.scheduling import compute, on_threads

#: A larger image has tiles enough for all cores, and is better worked on by itself.
MOST_PIXELS = 2048**2
#: Files are sorted out by their size first, since opening them takes longer.
_MOST_BYTES = 4 * MOST_PIXELS + 2**20


@dataclass
class FileOutcome:
    """As far as a helper got."""

    #: The names of the files that it wrote.
    written: list[str] = field(default_factory=list)
    is_converted: bool = False
    #: As `convert` gives them.
    remarks: list[str] | None = None
    assessment: Assessment | None = None
    #: Whether it killed its helpers, and so must not be tried in the batch's own process.
    crashed: bool = False


@dataclass(frozen=True)
class Work:
    item: Item
    #: Its result may be there already, and lack only its assessment.
    converts: bool
    overwrite: bool
    #: The number of images in the report, if there is one.
    report_size: int | None

    def attempt(self, outcome: FileOutcome, threads: int, progress: Progress) -> None:
        """Fill in the outcome step by step. It stops in silence at anything unusual."""
        try:
            with on_threads(threads):
                self._attempt(outcome, progress)
        except CancelledError:
            raise
        # The batch will meet the same error in its turn, and tell of it.
        except Exception:
            return

    def _attempt(self, outcome: FileOutcome, progress: Progress) -> None:
        progress(0, 0)
        item, image = self.item, self.item.stored.open()
        if image.data.size > MOST_PIXELS:
            return
        image = replace(image, data=compute(image.data))
        loaded = replace(item, stored=replace(item.stored, open=lambda: image))
        if loaded.fingerprint != item.fingerprint:
            return
        if self.converts:
            outcome.remarks = convert(
                loaded, self.overwrite, progress, lambda path: outcome.written.append(path.name)
            )
            outcome.is_converted = True
        if self.report_size is not None:
            outcome.assessment = assess_result(loaded, self.report_size, progress)

    def discard_drafts(self) -> None:
        """Those of a helper that was stopped. So little is not worth going on from."""
        for target in self.item.targets:
            if partial_folder(target).is_dir():
                # A draft clears whatever work it finds, unless another run holds it.
                with suppress(HushError, OSError), drafting(target):
                    pass

    def order(self, batch_id: str) -> "Order":
        item = self.item
        return Order(
            batch_id,
            item.path.absolute(),
            item.stored.part,
            tuple(path.absolute() for path in item.stored.paths),
            item.stack.axis if item.stack else None,
            item.target.absolute(),
            item.label,
            item.fingerprint,
            self.converts,
            self.overwrite,
            self.report_size,
        )


@dataclass(frozen=True)
class Order:
    """A work in plain values, for a helper with another working folder and no open files."""

    batch_id: str
    path: Path
    part: str
    paths: tuple[Path, ...]
    stack_axis: str | None
    target: Path
    label: str
    fingerprint: str
    converts: bool
    overwrite: bool
    report_size: int | None

    def carry_out(self, operation: Operation, threads: int, progress: Progress) -> FileOutcome:
        outcome = FileOutcome()
        # A cluster's worker may not see the file, or may see another of that name.
        with suppress(CancelledError, HushError, OSError):
            axis = self.stack_axis
            stack = PlaneStack(self.paths, axis, operation.axes) if axis else None
            if stored := stack.stored if stack else self._listed():
                item = Item(self.path, stored, self.target, operation, self.label, stack=stack)
                if item.fingerprint == self.fingerprint:
                    work = Work(item, self.converts, self.overwrite, self.report_size)
                    work.attempt(outcome, threads, progress)
        return outcome

    def _listed(self) -> StoredImage | None:
        images = _images_in(self.path, self.batch_id)
        return next((one for one in images if one.part == self.part), None)


@lru_cache(maxsize=1)
def _images_in(path: Path, _batch_id: str) -> list[StoredImage]:
    """A plate, or a file of many scenes, is not listed anew for each."""
    return list_images(path)


def small_among(works: Sequence[Work]) -> dict[int, Work]:
    """By their numbers. An image that was begun before goes on from its chunks instead."""
    sharers = Counter(work.item.stored.paths for work in works)
    small_files = {paths for paths, count in sharers.items() if _fit(paths, count * _MOST_BYTES)}
    return {
        number: work
        for number, work in enumerate(works)
        if work.item.stored.paths in small_files
        and not any(partial_folder(target).exists() for target in work.item.targets)
    }


def _fit(paths: Sequence[Path], room: int) -> bool:
    try:
        for path in paths:
            files = (Path(file) for _, file in stores.files_in(path)) if path.is_dir() else [path]
            for file in files:
                if (room := room - file.stat().st_size) < 0:
                    return False
    except OSError:
        return False
    return True
