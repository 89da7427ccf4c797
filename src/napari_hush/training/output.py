"""Where a trained model goes, such that neither it nor another file is lost."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

from napari_hush.errors import HushError
from napari_hush.io.atomic import unused_name
from napari_hush.models import Model
from napari_hush.models.file import SUFFIX
from napari_hush.parameters import checked_path


@dataclass(frozen=True)
class ModelOutput:
    path: Path
    overwrite: bool

    @classmethod
    def checked(cls, typed: str | os.PathLike[str], *, overwrite: bool) -> Self:
        """Refuse a place that cannot be written, before any time is spent on training."""
        path = checked_path(typed, "output")
        if path.is_dir() or os.fspath(typed).endswith(("/", os.sep)):
            raise HushError(f"{path} is a folder. Name a file in it, such as model{SUFFIX}.")
        if path.suffix.lower() != SUFFIX:
            path = path.with_name(path.name + SUFFIX)
        if path.exists() and not overwrite:
            raise HushError(f"{path} exists. Choose another name, or allow it to be overwritten.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise HushError(f"{path} cannot be written. Choose another folder.")
        return cls(path, overwrite)

    def save(self, model: Model) -> Path:
        """Save elsewhere if the place was taken or lost during the training, and say where."""
        with suppress(OSError, HushError):
            path = self.path if self.overwrite else unused_name(self.path)
            model.save(path)
            return path
        path = Path(mkdtemp(prefix="hush-"), self.path.name)
        model.save(path)
        return path
