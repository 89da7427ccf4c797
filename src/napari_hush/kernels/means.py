"""Local means within a plane, whose sums do not depend on where a tile begins."""

from functools import lru_cache

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_empty, aligned_zeros
from napari_hush.kernels.matrices import whole_vectors
from napari_hush.kernels.vectors import (
    Integer,
    Lanes,
    Memory,
    Row,
    Variable,
    Vector,
    across,
    as_planes,
    has_avx512,
    loop,
    minimum,
    vector_kernel,
)

#: Up to so many rows are worked on together, since each step of a sum waits for the step before.
_MOST_TOGETHER = 8


def box_mean(planes: Array, radius: int) -> Array:
    return _separable(planes, np.full(2 * radius + 1, 1 / (2 * radius + 1), np.float32))


def triangle_mean(planes: Array, radius: int) -> Array:
    """Two box means of half this radius, one after the other."""
    return _separable(planes, _triangle(radius))


def triangle_taps(radius: int) -> Array:
    taps: Array = (radius + 1 - np.abs(np.arange(-radius, radius + 1))) / (radius + 1) ** 2
    return taps


@lru_cache(maxsize=64)
def _triangle(radius: int) -> Array:
    return triangle_taps(radius).astype(np.float32)


def _separable(planes: Array, taps: Array) -> Array:
    """Filter the last two axes, mirrored at their ends, so that every sum is kept."""
    flat, radius = as_planes(planes), len(taps) // 2
    rows, columns = (mirrored(length, radius) for length in flat.shape[1:])
    result = aligned_empty(*flat.shape)
    margin = whole_vectors(radius)
    scratch = aligned_zeros(_MOST_TOGETHER, 2 * margin + whole_vectors(flat.shape[2]))
    _filter(flat, taps, rows, columns, scratch[:, margin:], result)
    return result.reshape(planes.shape)


@lru_cache(maxsize=256)
def mirrored(length: int, radius: int) -> Array:
    """Where each place of a padded axis lies. It goes on for a few more at the end."""
    return np.pad(np.arange(length, dtype=np.int64), (radius, radius + _MOST_TOGETHER), "symmetric")


@vector_kernel
def _filter(
    planes: Memory, taps: Memory, rows: Memory, columns: Memory, scratch: Memory, result: Memory
) -> None:
    """`rows` and `columns` say where those of the padded plane lie in the plane.

    `scratch` takes a few rows that are filtered along Y, and has room before and after them.
    """
    (depth, height, width), radius = planes.shape, taps.shape[0] // 2
    together = _MOST_TOGETHER if has_avx512() else _MOST_TOGETHER // 2
    halfway = [scratch.row(n) for n in range(together)]
    for z in loop(0, depth):
        for top in loop(0, height, together):
            for x in across(width):
                _along_y(planes, z, rows.first + top, taps, x, halfway)
            for before in loop(0, radius):
                for padded in (before, radius + width + before):
                    for row in halfway:
                        row.set_one(padded - radius, row.one(columns.first.integer(padded)))
            # Beyond the last row, the results go to it in reverse, so that its own come last.
            targets = [result.row(z, minimum(top + n, height - 1)) for n in range(together)]
            for x in across(width):
                sums = _along_x(halfway, taps, x.start - radius)
                for target, total in reversed(list(zip(targets, sums, strict=True))):
                    target[x] = total


def _along_y(planes: Memory, z: Integer, rows: Row, taps: Memory, x: Lanes, out: list[Row]) -> None:
    """Each row is loaded once, and handed on from the sum that needs it first to the next."""

    def pixels(row: Integer | int) -> Vector:
        return planes.row(z, rows.integer(row))[x]

    sums = [Variable(Vector.of(0)) for _ in out]
    held = [Variable(pixels(n)) for n in range(len(out) - 1)]
    for k in loop(0, taps.shape[0]):
        values = [*(one.value for one in held), pixels(k + len(held))]
        for total, value in zip(sums, values, strict=True):
            total.value += taps.first.one(k) * value
        for one, value in zip(held, values[1:], strict=True):
            one.value = value
    for row, total in zip(out, sums, strict=True):
        row[x.start] = total.value


def _along_x(rows: list[Row], taps: Memory, start: Integer) -> list[Vector]:
    sums = [Variable(Vector.of(0)) for _ in rows]
    for k in loop(0, taps.shape[0]):
        for total, row in zip(sums, rows, strict=True):
            total.value += taps.first.one(k) * row[start + k]
    return [total.value for total in sums]
