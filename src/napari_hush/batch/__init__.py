"""Applying one operation to many files, for the command line and the Batch panel alike."""

import errno
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from napari_hush.aliases import Progress
from napari_hush.arrays import as_image
from napari_hush.batch.operations import Operation
from napari_hush.batch.plan import Job, fingerprint, plan
from napari_hush.io import formats
from napari_hush.io.image_file import ImageFile
from napari_hush.io.writing import Draft, check_target
from napari_hush.source import Source

__all__ = ["Operation", "Summary", "run"]


@dataclass
class Summary:
    """It grows as the batch goes, so it is also what is known after an interruption."""

    total: int = 0
    written: list[Path] = field(default_factory=list)
    #: Results that an earlier run made from the same input and settings.
    kept: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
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
        return "\n".join([f"{len(self.written)} written{others}.", *self.failures])


def run(
    inputs: Sequence[Path],
    output: Path,
    operation: Operation,
    summary: Summary,
    progress: Progress,
    *,
    kind: str | None = None,
    overwrite: bool = False,
    on_written: Callable[[Path], None] = lambda _: None,
) -> None:
    """A file that fails is named in the summary. `progress` is told of the current file's tiles."""
    jobs, summary.failures = plan(
        inputs, output, operation, kind, overwrite, lambda: progress(0, 0)
    )
    summary.total = len(jobs) + len(summary.failures)
    summary.kept = [job.target for job in jobs if job.finished]
    for job in (job for job in jobs if not job.finished):
        summary.current = job.name
        try:
            _convert(job, operation, overwrite, progress)
        except CancelledError:
            raise
        # Whatever one file does, the others deserve their turn.
        except Exception as error:
            reason = str(error) or type(error).__name__
            summary.failures.append(reason if str(job.path) in reason else f"{job.name}: {reason}")
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                summary.failures[-1] += ". Make room, and run it again to go on."
                return
        else:
            summary.written.append(job.target)
            on_written(job.target)


def _convert(job: Job, operation: Operation, overwrite: bool, progress: Progress) -> None:
    progress(0, 0)
    file = job.entry.open()
    source = Source(as_image(file.data), operation.axes or file.axes, file.calibration)
    rounded = formats.written_format(job.target) == formats.PNG
    result, recipe = operation.apply(source, rounded, progress)
    Draft(job.target, job.fingerprint).write(
        ImageFile(result, source.stack.input_axes, file.calibration),
        {"job": job.fingerprint, "recipe": recipe},
        progress,
        partial(_approve, job, operation, overwrite),
    )


def _approve(job: Job, operation: Operation, overwrite: bool) -> None:
    if fingerprint(job.entry, operation) != job.fingerprint:
        raise ValueError("it changed while it was being read. Run it again.")
    check_target(job.target, (), overwrite=overwrite)
