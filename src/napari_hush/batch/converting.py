"""Making one image's result, and its standard errors if they are asked for."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from napari_hush.aliases import Progress
from napari_hush.batch.fingerprint import made_by
from napari_hush.batch.items import Item, ResultFile
from napari_hush.errors import HushError
from napari_hush.io import error_files, formats
from napari_hush.io.atomic import drafting
from napari_hush.io.note import ERRORS_OF
from napari_hush.io.targets import require_replaceable
from napari_hush.io.writing import write_draft
from napari_hush.recipes.neighbours import choice_sentence
from napari_hush.recipes.noise_text import doubt_sentence
from napari_hush.recipes.steps import derived_of, steps_of
from napari_hush.run.following import Noted


def convert(
    item: Item, overwrite: bool, progress: Progress, on_written: Callable[[Path], None]
) -> list[str] | None:
    """It gives remarks on the result, or None if another run got there first."""
    progress(0, 0)
    # They are one image in one file, and reading the note of a large set takes long.
    if len(item.stored.paths) == 1 and not item.stored.part:
        error_files.refuse_errors(item.path)
    with ExitStack() as stack:
        drafts = {output: stack.enter_context(drafting(*output)) for output in item.outputs}
        if not (missing := item.to_write(overwrite=overwrite)):
            return None
        rounded = formats.written_format(item.target) == formats.PNG
        given = item.stored.open(), item.label, rounded, progress
        if item.errors in missing and item.operation.apply_with_errors:
            both, note = item.operation.apply_with_errors(*given)
            result, errors = error_files.computed_apart(both, drafts[item.errors], progress)
            contents: dict[ResultFile, Noted] = {item.errors: (errors, {ERRORS_OF: result.recipe})}
            progress = _staying_full(progress)
        else:
            (result, note), contents = item.operation.apply(*given), {}
        contents[item.result] = result, note | item.origin
        remarks = [
            sentence
            for step in steps_of(result.recipe)[-1:]
            for sentence in (choice_sentence(step), doubt_sentence(derived_of(step).noise))
        ]
        for output in missing:
            image, note = contents[output]
            written = write_draft(drafts[output], image, note | {"job": output.job}, progress)
            if item.fingerprint_now() != item.fingerprint:
                raise HushError("it changed while it was being read. Run it again.")
            require_replaceable(output.target, overwrite=overwrite)
            if not item.operation.apply_with_errors and made_by(item.target) != item.fingerprint:
                error_files.discard_beside(item.target)
            drafts[output].finish(written.path)
            remarks += written.remarks
            on_written(output.target)
    return list(dict.fromkeys(filter(None, remarks)))


def _staying_full(progress: Progress) -> Progress:
    """Copying what is computed takes little of the time."""
    return lambda _done, _total: progress(1, 1)
