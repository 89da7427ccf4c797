"""Applying one operation to many files, for the command line and the Batch panel alike."""

import errno
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from napari_hush.aliases import Progress
from napari_hush.batch.names import Destination
from napari_hush.batch.operations import Operation
from napari_hush.batch.plan import Item, make_plan
from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.io.atomic import drafting
from napari_hush.io.targets import require_replaceable
from napari_hush.io.writing import write_draft
from napari_hush.recipes.neighbours import choice_sentence
from napari_hush.recipes.steps import steps_of

__all__ = ["Operation", "Summary", "run"]


@dataclass
class Summary:
    """It grows as the batch goes, so it is also what is known after an interruption."""

    total: int = 0
    written: list[Path] = field(default_factory=list)
    #: Results that an earlier run made from the same input and settings.
    kept: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    #: The errors behind those failures that are Hush's own fault.
    bugs: list[Exception] = field(default_factory=list)
    #: Which planes were used and what a format could not keep, with the results that each is about.
    remarks: dict[str, list[Path]] = field(default_factory=dict)
    #: The file in hand.
    current: str = ""

    @property
    def done(self) -> int:
        return len(self.written) + len(self.kept) + len(self.failures)

    def __str__(self) -> str:
        counts = {
            "already done": len(self.kept),
            "failed": len(self.failures),
            "not done": self.total - self.done,
        }
        others = "".join(f", {count} {word}" for word, count in counts.items() if count)
        remarks = (
            f"{first.name}{f' and {len(more)} more' if more else ''}: {remark}"
            for remark, (first, *more) in self.remarks.items()
        )
        return "\n".join([f"{len(self.written)} written{others}.", *self.failures, *remarks])


def run(
    inputs: Sequence[Path],
    output: str | PathLike[str],
    operation: Operation,
    summary: Summary,
    progress: Progress,
    *,
    kind: str | None = None,
    overwrite: bool = False,
    on_written: Callable[[Path], None] = lambda _: None,
) -> None:
    """A file that fails is named in the summary. `progress` is told of the current file's tiles.

    `output` is as it was typed, since a slash at its end makes it a folder.
    """
    place = Destination.typed(output, kind)
    plan = make_plan(inputs, place, operation, overwrite, lambda: progress(0, 0))
    summary.total = len(plan.to_do) + len(plan.done) + len(plan.failures)
    summary.kept, summary.failures = [item.target for item in plan.done], plan.failures
    for item in plan.to_do:
        summary.current = item.name
        try:
            _convert(item, summary, overwrite, progress, on_written)
        except CancelledError:
            raise
        # Whatever one file does, the others deserve their turn.
        except Exception as error:
            summary.failures.append(item.failure(error))
            if not isinstance(error, HushError | OSError):
                summary.bugs.append(error)
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                summary.failures[-1] += ". Make room, and run it again to go on."
                return


def _convert(
    item: Item,
    summary: Summary,
    overwrite: bool,
    progress: Progress,
    on_written: Callable[[Path], None],
) -> None:
    progress(0, 0)
    with drafting(item.target, item.fingerprint) as draft:
        # Another run may have got here first.
        if item.is_done(overwrite=overwrite):
            summary.kept.append(item.target)
            return
        rounded = formats.written_format(item.target) == formats.PNG
        result, note = item.operation.apply(item.stored.open(), item.label, rounded, progress)
        written = write_draft(draft, result, note | {"job": item.fingerprint}, progress)
        if item.fingerprint_now() != item.fingerprint:
            raise HushError("it changed while it was being read. Run it again.")
        require_replaceable(item.target, overwrite=overwrite)
        draft.finish(written.path)
    summary.written.append(item.target)
    choices = map(choice_sentence, steps_of(result.recipe)[-1:])
    for remark in (*filter(None, choices), *written.remarks):
        summary.remarks.setdefault(remark, []).append(item.target)
    on_written(item.target)
