"""Reading a window of a file's pixels as one box."""

from typing import Any

import numpy as np


def bounded(index: Any, length: int) -> tuple[slice, Any]:
    """The run of an axis that an index touches, and the index within that run."""
    if isinstance(index, slice):
        if not (span := range(length)[index]):
            return slice(0, 0), slice(None)
        low, high = sorted((span[0], span[-1]))
        return slice(low, high + 1), slice(None, None, span.step)
    taken = np.arange(length)[index] if np.ndim(index) else np.intp(range(length)[index])
    if not taken.size:
        return slice(0, 0), slice(None)
    return slice(int(taken.min()), int(taken.max()) + 1), taken - taken.min()
