"""One image of a batch, with the files that it is to get."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from napari_hush.batch.fingerprint import fingerprint, is_whole, made_by
from napari_hush.batch.inputs import STACKED
from napari_hush.batch.names import SOURCE, is_microscopes_own
from napari_hush.batch.operations import Operation
from napari_hush.errors import HushError
from napari_hush.io import error_files
from napari_hush.io.plane_stacks import PlaneStack
from napari_hush.io.stored import StoredImage
from napari_hush.io.targets import require_replaceable


class ResultFile(NamedTuple):
    """A file that an image gets, and the fingerprint of the job that its note must name."""

    target: Path
    job: str


class Failure(NamedTuple):
    #: That of the image.
    name: str
    #: The same without the folders that the inputs share, for a report.
    short_name: str
    text: str


@dataclass(frozen=True)
class Item:
    """One image of a batch, and the place of its result."""

    path: Path
    stored: StoredImage
    target: Path
    operation: Operation
    #: Tells its result from the batch's others. It is empty if the output names a single result.
    label: str
    #: The way to `path` from the folder that the inputs share.
    way: str = ""
    #: If it is one, `path` is the folder of its planes.
    stack: PlaneStack | None = None

    @property
    def name(self) -> str:
        return self._with_part(str(self.path))

    @property
    def short_name(self) -> str:
        return self._with_part(self.way)

    def _with_part(self, file: str) -> str:
        return f"{file}, image {self.stored.part}" if self.stored.part else file

    @property
    def doubt(self) -> str:
        """What speaks against taking its files for one even stack."""
        return self.stack.doubt if self.stack else ""

    @property
    def origin(self) -> dict[str, str]:
        """What its result's note tells later runs about where it came from."""
        if self.stack:
            return {STACKED: self.stack.axis}
        return {SOURCE: self.path.name} if is_microscopes_own(self.path) else {}

    @cached_property
    def fingerprint(self) -> str:
        return self.fingerprint_now()

    def fingerprint_now(self) -> str:
        part = [STACKED, self.stack.axis] if self.stack else self.stored.part
        return fingerprint(self.stored.paths, [part, self.operation.settings])

    @property
    def result(self) -> ResultFile:
        return ResultFile(self.target, self.fingerprint)

    @property
    def errors(self) -> ResultFile:
        return ResultFile(error_files.beside(self.target), error_files.job_for(self.fingerprint))

    @property
    def outputs(self) -> list[ResultFile]:
        return [self.result, self.errors] if self.operation.apply_with_errors else [self.result]

    @property
    def targets(self) -> list[Path]:
        """Those of its outputs, which are known without a look at the input."""
        if self.operation.apply_with_errors:
            return [self.target, error_files.beside(self.target)]
        return [self.target]

    def to_write(self, *, overwrite: bool) -> list[ResultFile]:
        """Those that are not there yet. It raises if something else is in the way."""
        return [output for output in self.outputs if not self._is_done(output, overwrite)]

    def _is_done(self, output: ResultFile, overwrite: bool) -> bool:
        earlier = made_by(output.target)
        if earlier == output.job and is_whole(output.target):
            return True
        if earlier and not overwrite:
            reason = f"from other settings or from before {self.path} was last changed"
            if earlier == output.job:
                reason = "but parts of it were lost or changed"
            raise HushError(
                f"{output.target} exists, {reason}. Choose another output, or switch on overwrite."
            )
        require_replaceable(output.target, overwrite=overwrite)
        return False

    def failure(self, error: Exception) -> Failure:
        reason = str(error)
        if not isinstance(error, HushError | OSError):
            reason = f"this is a bug in Hush. {type(error).__name__}: {error}"
        text = reason if self.name in reason else f"{self.name}: {reason}"
        return Failure(self.name, self.short_name, text)
