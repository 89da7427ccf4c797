"""Functions of vectors."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, overload

from napari_hush.kernels.vectors.values import (
    FLOATS,
    INT32,
    LANES,
    WORDS,
    Integer,
    Vector,
    emit,
    everywhere,
    where,
)

_MANTISSA_BITS = 23
#: Adding this rounds a float32 to a whole number, which then stands in its lowest bits.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
#: The series of 2 ** -x between -1/2 and 1/2, highest power first.
_HALVING = (0.009666368, -0.055921976, 0.24022349, -0.69312105, 1.0)
_BITS_OF_ROOT_HALF = 0x3F3504F3


@overload
def minimum(first: Integer, second: Integer | int) -> Integer: ...
@overload
def minimum(first: Vector, second: Vector | float) -> Vector: ...
def minimum(first: Any, second: Any) -> Any:
    """If either is NaN, it gives the second."""
    return where(first < second, first, second)


@overload
def maximum(first: Integer, second: Integer | int) -> Integer: ...
@overload
def maximum(first: Vector, second: Vector | float) -> Vector: ...
def maximum(first: Any, second: Any) -> Any:
    """If either is NaN, it gives the second."""
    return where(first > second, first, second)


def exp2_negative(count: Vector) -> Vector:
    """2 ** -count to 5 digits, for a count that is clipped to between 0 and 64.

    The upper end keeps products out of the slow subnormal range.
    """
    count = count.clip(0, 64)
    rounded = count + _ROUNDER
    series = _series(count - (rounded - _ROUNDER), _HALVING)
    exponent = emit("shl", _bits(rounded), _word(_MANTISSA_BITS))
    return Vector(emit("bitcast", emit("sub", _bits(series), exponent), FLOATS))


def log(values: Vector) -> Vector:
    """The natural logarithm of positive, finite values."""
    bits, shift = _bits(values), _word(_MANTISSA_BITS)
    exponent = emit("ashr", emit("sub", bits, _word(_BITS_OF_ROOT_HALF)), shift)
    near_one = Vector(emit("bitcast", emit("sub", bits, emit("shl", exponent, shift)), FLOATS))
    ratio = (near_one - 1) / (near_one + 1)
    series = _series(ratio * ratio, [2 / power for power in (9, 7, 5, 3, 1)])
    return Vector(emit("sitofp", exponent, FLOATS)) * math.log(2) + ratio * series


def arcsinh(values: Vector) -> Vector:
    size = minimum(abs(values), 1e18)
    far = log(size + (size * size + 1).sqrt())
    # Near zero, the logarithm's argument has lost the digits that matter.
    near = values * _series(values * values, (-15 / 336, 3 / 40, -1 / 6, 1))
    return where(size < 0.2, near, where(values < 0, -far, far))


def sum_of_products(firsts: Iterable[Vector], seconds: Iterable[Vector]) -> Vector:
    """In each lane by itself."""
    return sum((a * b for a, b in zip(firsts, seconds, strict=True)), Vector.of(0))


def evens_and_odds(first: Vector, second: Vector) -> tuple[Vector, Vector]:
    """Of the values of both, one after the other."""
    evens, odds = (first.shuffled(range(start, 2 * LANES, 2), second) for start in (0, 1))
    return evens, odds


def interleaved(evens: Vector, odds: Vector) -> tuple[Vector, Vector]:
    lanes = [lane + which * LANES for lane in range(LANES) for which in (0, 1)]
    return evens.shuffled(lanes[:LANES], odds), evens.shuffled(lanes[LANES:], odds)


def transposed(rows: Sequence[Vector]) -> list[Vector]:
    """Of sixteen vectors. Four perfect shuffles turn a square of this size over."""
    half = LANES // 2
    for _ in range(4):
        rows = [one for n in range(half) for one in interleaved(rows[n], rows[n + half])]
    return list(rows)


def _series(values: Vector, coefficients: Sequence[float]) -> Vector:
    total = Vector.of(coefficients[0])
    for coefficient in coefficients[1:]:
        total = total * values + coefficient
    return total


def _bits(values: Vector) -> Any:
    return emit("bitcast", values.code, WORDS)


def _word(value: int) -> Any:
    return everywhere(INT32(value))
