"""Applying one operation to many files, for the command line and the Batch panel alike."""

import errno
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from napari_hush.aliases import Progress
from napari_hush.batch import side_by_side
from napari_hush.batch.converting import convert
from napari_hush.batch.inputs import find_inputs
from napari_hush.batch.items import Item
from napari_hush.batch.names import Destination
from napari_hush.batch.operations import Operation
from napari_hush.batch.plan import Plan, make_plan
from napari_hush.batch.reporting import BatchReport
from napari_hush.batch.side_by_side.work import FileOutcome, Work
from napari_hush.batch.summary import Summary
from napari_hush.errors import HushError
from napari_hush.io import error_files
from napari_hush.io.note import MISFIT
from napari_hush.io.plane_stacks import STACK_AXES
from napari_hush.io.reading import read_note
from napari_hush.report.files import ReportFiles

__all__ = ["Operation", "Summary", "run"]

_STALE_ERRORS = (
    "These errors are those of a result that was since replaced. Ask for the uncertainty, with "
    "overwrite, to renew them."
)
_CRASHED = (
    "the process that worked on it died each time. The file may be damaged, or memory may be "
    "short, which fewer workers would mend."
)


def run(
    inputs: Sequence[Path],
    output: str | PathLike[str],
    operation: Operation,
    summary: Summary,
    progress: Progress,
    *,
    stack: str | None = None,
    scene: str | None = None,
    kind: str | None = None,
    overwrite: bool = False,
    report: Path | None = None,
    on_written: Callable[[Path], None] = lambda _: None,
) -> None:
    """A file that fails is named in the summary. `progress` is told of the current file's tiles.

    `output` is as it was typed, since a slash at its end makes it a folder. `report` names a page,
    which is written however the batch ends. `stack` is the axis along which each folder's files
    are joined. `scene` chooses one image of each file.
    """
    if stack is not None and (stack := stack.strip().upper()) not in STACK_AXES:
        raise HushError(f"--stack must be Z or T, not {stack!r}.")
    if stack and scene is not None:
        raise HushError("--stack joins whole files, so it cannot be given with --scene.")
    place = Destination.typed(output, kind)
    files = (
        ReportFiles(report, place.path, operation.settings, overwrite=overwrite) if report else None
    )
    found = find_inputs(inputs, place, stack, lambda: progress(0, 0))
    plan = make_plan(found, place, operation, stack, scene, overwrite, lambda: progress(0, 0))
    for path, reason in found.passed_over.items():
        summary.remark(reason, path)
    summary.total = len(plan.to_do) + len(plan.done) + len(plan.failures)
    summary.kept = [item.target for item in plan.done]
    summary.failures = [failure.text for failure in plan.failures]
    record = BatchReport(files, plan, place, summary) if files else None
    batch = _Batch(summary, record, overwrite, progress, on_written)
    if record is None:
        batch.run(plan)
        return
    # A report that cannot be written is known before any work.
    record.save()
    try:
        batch.run(plan)
    except BaseException:
        with suppress(HushError, OSError):
            record.finish()
        raise
    try:
        record.finish()
    except (HushError, OSError) as error:
        raise HushError(f"The report could not be written: {error}\n{summary}") from error


@dataclass(frozen=True)
class _Batch:
    summary: Summary
    report: BatchReport | None
    overwrite: bool
    progress: Progress
    on_written: Callable[[Path], None]

    def run(self, plan: Plan) -> None:
        """Images are told of in the plan's order, whichever process worked on them, and when."""
        for item in plan.done:
            self.progress(0, 0)
            self._tell_of_result(item)
        count = self.report.image_count if self.report else None
        works = [Work(item, True, self.overwrite, count) for item in plan.to_do]
        for item in plan.done:
            if self.report and self.report.lacks_assessment(item):
                works.append(Work(item, False, self.overwrite, count))
        helpers = side_by_side.helpers_for(works)
        try:
            helpers.start()
            for number, work in enumerate(works):
                self.summary.current = work.item.name
                if not self._complete(work, helpers.outcome(number, self.progress)):
                    return
        finally:
            for number, outcome in sorted(helpers.stop().items()):
                self._keep(works[number], outcome)

    def _complete(self, work: Work, outcome: FileOutcome) -> bool:
        """Do what the helpers have left of it. It tells whether there is room to go on."""
        self._keep(work, outcome)
        item = work.item
        if work.converts and not outcome.is_converted:
            try:
                if outcome.crashed:
                    raise HushError(_CRASHED)
                self._tell_of_conversion(
                    item, convert(item, self.overwrite, self.progress, self.on_written)
                )
            except CancelledError:
                raise
            # Whatever one file does, the others deserve their turn.
            except Exception as error:
                self._tell_of_failure(item, error)
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                    self.summary.failures[-1] += ". Make room, and run it again to go on."
                    return False
                return True
        if self.report and not outcome.crashed:
            self.report.assess(item, self.progress, None)
        return True

    def _keep(self, work: Work, outcome: FileOutcome) -> None:
        """Tell of what a helper got done."""
        item = work.item
        if outcome.is_converted:
            self._tell_of_conversion(item, outcome.remarks)
        for name in outcome.written:
            self.on_written(item.target.with_name(name))
        if self.report and outcome.assessment:
            self.report.assess(item, self.progress, outcome.assessment)

    def _tell_of_conversion(self, item: Item, remarks: list[str] | None) -> None:
        self._tell_of_result(item)
        (self.summary.kept if remarks is None else self.summary.written).append(item.target)
        for remark in remarks or ():
            self.summary.remark(remark, item.target)

    def _tell_of_result(self, item: Item) -> None:
        """What holds whether this run wrote it or an earlier one did."""
        recipe = item.operation.recipe
        misfit = read_note(item.target).get(MISFIT, "") if recipe and recipe.noise else ""
        if misfit:
            self.summary.misfits.append(f"{item.name}: {misfit}")
        if item.doubt:
            self.summary.remark(item.doubt, item.target)
        if error_files.are_orphaned(errors := error_files.beside(item.target)):
            self.summary.remark(_STALE_ERRORS, errors)
        if self.report:
            self.report.list_result(item, misfit)

    def _tell_of_failure(self, item: Item, error: Exception) -> None:
        failure = item.failure(error)
        self.summary.failures.append(failure.text)
        if not isinstance(error, HushError | OSError):
            self.summary.bugs.append(error)
        if self.report:
            self.report.fail(failure)
