"""Type names shared across the package."""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A NumPy or dask array.
AnyArray: TypeAlias = Any
Index: TypeAlias = tuple[int, ...]
Window: TypeAlias = tuple[slice, ...]
#: Told the number of finished tiles and their total. It stops the work by raising.
Progress: TypeAlias = Callable[[int, int], None]


def no_progress(_done: int, _total: int) -> None:
    """For callers that show none."""
