"""The shipped weights, and the file format that holds any model. Each method has its own class."""

from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self


class Model(Protocol):
    #: The name of the method that takes it.
    METHOD: ClassVar[str]
    SHIPPED: ClassVar[Path]

    @property
    def training(self) -> dict[str, Any]:
        """A record of how it was trained."""

    def save(self, path: str | PathLike[str]) -> None: ...

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self: ...
