"""A batch's report, which lists every image from the start and is filled in as the batch goes."""

import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from napari_hush.aliases import Progress
from napari_hush.batch.fingerprint import fingerprint, made_by
from napari_hush.batch.items import Failure, Item
from napari_hush.batch.names import Destination
from napari_hush.batch.plan import Plan
from napari_hush.batch.summary import Summary
from napari_hush.errors import HushError
from napari_hush.io.private_paths import without_folders
from napari_hush.io.reading import read_image
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.steps import steps_of
from napari_hush.recipes.text import methods_sentence
from napari_hush.report.checking import assess_stored
from napari_hush.report.entries import FAILED, NOT_DONE, STATUSES, ChannelRow, Entry, rows_of
from napari_hush.report.files import ReportFiles

#: The report is saved this often, so that even a killed run loses few assessments.
SAVING_SECONDS = 60
_GO_ON = "Run the batch again to go on."


class Assessment(NamedTuple):
    """What the check of a result adds to its entry."""

    rows: tuple[ChannelRow, ...]
    methods: str
    key: str


def assess_result(item: Item, image_count: int, progress: Progress) -> Assessment:
    """`image_count` is that of the whole report."""
    progress(0, 0)
    key, result = _key(item.target, item.fingerprint), read_image(item.target)
    given = item.operation.recipe or Recipe()
    # A result's note may hold only the name of its model, whose place the batch knows.
    model = {"model": given.settings["model"]} if "model" in given.settings else {}
    recipe = Recipe.from_dict(result.recipe, model)
    noisy = item.stored.open().as_worked_on(given.axes)
    found = assess_stored(noisy, result, recipe, lambda *_: progress(0, 0))
    methods = methods_sentence(steps_of(result.recipe), with_measured=False)
    return Assessment(rows_of(found, image_count), methods, key)


class BatchReport:
    """It is handed out, so it names no folder above the images."""

    def __init__(
        self, files: ReportFiles, plan: Plan, output: Destination, summary: Summary
    ) -> None:
        self._files, self._summary, self._due = files, summary, 0.0
        self._results = output.path if output.is_folder else output.path.parent
        self._entries: dict[str, Entry] = {}
        earlier = {entry.key: entry for entry in files.earlier_entries() if entry.rows}
        for failure in plan.failures:
            self.fail(failure)
        for item in plan.to_do:
            self._entries[item.name] = Entry(item.short_name, state=NOT_DONE, reason=_GO_ON)
        for item in plan.done:
            known = earlier.pop(_key(item.target, item.fingerprint), None) if earlier else None
            entry = known or Entry("", self._result(item), reason=_GO_ON)
            self._entries[item.name] = replace(entry, name=item.short_name)
        self._keep_others(earlier.values(), plan)

    def _keep_others(self, earlier: Iterable[Entry], plan: Plan) -> None:
        """Results that still stand stay listed, though this run was not given their inputs."""
        names = {entry.name for entry in self._entries.values()}
        renewed = {item.target for item in plan.to_do}
        for entry in earlier:
            target = self._results / entry.result
            if entry.name in names or target in renewed or not (job := made_by(target)):
                continue
            if entry.key == _key(target, job):
                self._entries[entry.key] = entry

    def fail(self, failure: Failure) -> None:
        entry = Entry(failure.short_name, state=FAILED, reason=self._private(failure))
        self._entries[failure.name] = entry

    def list_result(self, item: Item, misfit: str) -> None:
        """A finished result, whose assessment may have to wait."""
        entry = self._entries[item.name]
        if not entry.rows:
            entry = Entry(entry.name, self._result(item), misfit=misfit, reason=_GO_ON)
        self._entries[item.name] = replace(entry, remark=item.doubt)

    @property
    def image_count(self) -> int:
        return len(self._entries)

    def lacks_assessment(self, item: Item) -> bool:
        return not self._entries[item.name].rows

    def assess(self, item: Item, progress: Progress, ready: Assessment | None) -> None:
        """A result that cannot be checked is still a result, so this says why and goes on."""
        if (entry := self._entries[item.name]).rows:
            return
        self._summary.current = item.name
        try:
            found = ready or assess_result(item, self.image_count, progress)
            entry = replace(entry, rows=found.rows, methods=found.methods, key=found.key, reason="")
        except CancelledError:
            raise
        except Exception as error:
            entry = replace(entry, reason=self._private(item.failure(error)))
            if not isinstance(error, HushError | OSError):
                self._summary.bugs.append(error)
        self._entries[item.name] = entry
        if time.monotonic() > self._due:
            # The last saving will tell of it, if it still fails then.
            with suppress(HushError, OSError):
                self.save()

    def save(self) -> None:
        self._due = time.monotonic() + SAVING_SECONDS
        self._files.write(self._entries.values())

    def finish(self) -> None:
        self.save()
        counts = Counter(entry.status for entry in self._entries.values())
        found = "; ".join(f"{status}: {counts[status]}" for status in STATUSES if counts[status])
        self._summary.report = f"The report is {self._files.page} ({found or 'no images'})."

    def _result(self, item: Item) -> str:
        return item.target.relative_to(self._results).as_posix()

    def _private(self, failure: Failure) -> str:
        text = failure.text.removeprefix(f"{failure.name}: ")
        return without_folders(text.replace(failure.name, failure.short_name))


def _key(result: Path, job: str) -> str:
    return fingerprint((result,), job)
