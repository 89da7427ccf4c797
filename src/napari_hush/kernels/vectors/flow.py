"""The loops and branches that remain when a vector kernel runs.

Python runs the body of a `loop` once. A value that one turn hands to the next needs a `Variable`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from llvmlite import ir
from numba.core import cgutils

from napari_hush.kernels.vectors.memory import Lanes
from napari_hush.kernels.vectors.values import BUILDER, LANES, Integer, LaneMask, Vector, emit

T = TypeVar("T", Integer, Vector)


class Variable(Generic[T]):
    def __init__(self, first: T) -> None:
        self._kind: type[T] = type(first)
        self._slot = cgutils.alloca_once_value(BUILDER.get(), first.code)

    @property
    def value(self) -> T:
        return self._kind(emit("load", self._slot))

    @value.setter
    def value(self, new: T) -> None:
        emit("store", new.code, self._slot)


def loop(start: Integer | int, stop: Integer | int, step: Integer | int = 1) -> Iterator[Integer]:
    """Like a rising `range`."""
    builder, index = BUILDER.get(), Variable(Integer.of(start))
    test, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch((index.value < stop).code, body, after)
    builder.position_at_end(body)
    yield index.value
    index.value += step
    builder.branch(test).set_metadata("llvm.loop", _left_as_written(builder.module))
    builder.position_at_end(after)


def across(width: Integer) -> Iterator[Lanes]:
    """The vectors of a row of any width. Python runs the body twice: the second is for its end."""
    whole = width // LANES * LANES
    for start in loop(0, whole, LANES):
        yield Lanes(start)
    with when(whole < width):
        yield Lanes(whole, width - whole)


@contextmanager
def when(condition: LaneMask) -> Iterator[None]:
    with BUILDER.get().if_then(condition.code):
        yield


def _left_as_written(module: ir.Module) -> ir.MDValue:
    """Keeps LLVM from unrolling a loop, which would take long and gain nothing."""
    option = module.add_metadata(["llvm.loop.disable_nonforced"])
    node = ir.MDValue(module, [], name=str(len(module.metadata)))
    # LLVM tells loops apart by nodes that start with themselves.
    node.operands = (node, option)
    return node
