"""Sixteen float32 values as one, for kernels whose sums must stay in registers.

LLVM maps the type to whatever the processor has. Places are flat indices, and are not checked.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from napari_hush.compiled import Deferred

LANES = 16
#: What a kernel sees. It has +, - and *, also with a number on the left.
Vector = Any


def _intrinsic(name: str) -> Deferred:
    return Deferred(lambda: getattr(import_module("napari_hush.intrinsics"), name))


load: Callable[[Any, int], Vector] = _intrinsic("load")
#: One value of an array in every lane.
load_one: Callable[[Any, int], Vector] = _intrinsic("load_one")
store: Callable[[Any, int, Vector], None] = _intrinsic("store")
splat: Callable[[float], Vector] = _intrinsic("splat")
larger: Callable[[Vector, Vector], Vector] = _intrinsic("larger")
