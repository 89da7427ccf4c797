"""How a vector kernel sees arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from llvmlite import ir
from numba.core import cgutils

from napari_hush.kernels.vectors.values import (
    BUILDER,
    FLOATS,
    INT32,
    INT64,
    LANES,
    WORDS,
    Integer,
    Vector,
    call,
    emit,
    everywhere,
)


@dataclass(frozen=True)
class Lanes:
    """The place of a vector in a row. At the row's end, only `count` lanes are read or written."""

    start: Integer
    count: Integer | None = None

    def __add__(self, shift: Integer | int) -> Self:
        return replace(self, start=self.start + shift)

    def doubled(self) -> tuple["Lanes", "Lanes"]:
        """The places of the same stretch in a row that has twice as many values."""
        start = 2 * self.start
        if self.count is None:
            return Lanes(start), Lanes(start + LANES)
        return Lanes(start, 2 * self.count), Lanes(start + LANES, 2 * self.count - LANES)


Place = Lanes | Integer | int


@dataclass(frozen=True)
class Row:
    """A pointer. `row[n]` is the vector that starts n values on, and `row + n` points there."""

    pointer: Any

    @classmethod
    def local(cls, vectors: int) -> Self:
        """On the stack, or in registers if all places are known while it is compiled."""
        room = cgutils.alloca_once(BUILDER.get(), ir.ArrayType(FLOATS, vectors))
        return cls(emit("bitcast", room, FLOATS.element.as_pointer()))

    def __add__(self, shift: Integer | int) -> "Row":
        return Row(emit("gep", self.pointer, [Integer.of(shift).code], inbounds=True))

    def __getitem__(self, place: Place) -> Vector:
        pointer, mask = self._vector_at(place)
        if mask is None:
            return Vector(emit("load", pointer, align=4))
        name = f"masked.load.v{LANES}f32.p0"
        return Vector(call(name, FLOATS, pointer, INT32(4), mask, FLOATS(None)))

    def __setitem__(self, place: Place, values: Vector | float) -> None:
        pointer, mask = self._vector_at(place)
        code = Vector.of(values).code
        if mask is None:
            emit("store", code, pointer, align=4)
        else:
            call(f"masked.store.v{LANES}f32.p0", ir.VoidType(), code, pointer, INT32(4), mask)

    def one(self, index: Integer | int) -> Vector:
        """One value in every lane."""
        return Vector(everywhere(emit("load", (self + index).pointer)))

    def set_one(self, index: Integer | int, values: Vector) -> None:
        """Store the first lane alone."""
        emit("store", emit("extract_element", values.code, INT32(0)), (self + index).pointer)

    def integer(self, index: Integer | int) -> Integer:
        """From an array of int64."""
        return Integer(emit("load", (self + index).pointer))

    def set_integer(self, index: Integer | int, value: Integer | int) -> None:
        emit("store", Integer.of(value).code, (self + index).pointer)

    def prefetch(self, index: Integer | int) -> None:
        pointer = emit("bitcast", (self + index).pointer, ir.IntType(8).as_pointer())
        to_read, into_nearest_cache, as_data = INT32(0), INT32(3), INT32(1)
        call("prefetch.p0", ir.VoidType(), pointer, to_read, into_nearest_cache, as_data)

    def _vector_at(self, place: Place) -> tuple[Any, Any]:
        lanes = place if isinstance(place, Lanes) else Lanes(Integer.of(place))
        pointer = emit("bitcast", (self + lanes.start).pointer, FLOATS.as_pointer())
        if lanes.count is None:
            return pointer, None
        count = everywhere(emit("trunc", lanes.count.code, INT32))
        return pointer, emit("icmp_signed", "<", WORDS(list(range(LANES))), count)


@dataclass(frozen=True)
class Memory:
    """An array of float32 or int64, whose last axis is contiguous."""

    first: Row
    shape: Sequence[Integer]
    #: From one index to the next along each axis, in values.
    steps: Sequence[Integer]

    @classmethod
    def of(cls, array: Any) -> Self:
        """From numba's structure for an array."""
        axes = range(array.shape.type.count)
        shape = [Integer(emit("extract_value", array.shape, axis)) for axis in axes]
        size = INT64(4 if array.data.type.pointee == FLOATS.element else 8)
        strides = (emit("extract_value", array.strides, axis) for axis in axes)
        return cls(Row(array.data), shape, [Integer(emit("sdiv", n, size)) for n in strides])

    def row(self, *indices: Integer | int) -> Row:
        """Where these indices along the first axes lead."""
        pairs = zip(self.steps, indices, strict=False)
        return self.first + sum((step * index for step, index in pairs), Integer.of(0))
