"""Kernels that are written with vectors of sixteen numbers, for the loops that take the most time.

A function under `vector_kernel` runs once, on symbols, and each operation on those leaves an
instruction behind. So Python's own loops, lists and functions unroll, and their values stay in
registers. `loop`, `across` and `when` make the loops and branches that remain at run time.

numba turns the instructions into code for this processor, and caches that. It has no types to
infer, so this compiles several times as fast as an ordinary kernel. No index is checked.
"""

from napari_hush.kernels.vectors.compiling import as_planes, elementwise, has_avx512, vector_kernel
from napari_hush.kernels.vectors.flow import Variable, across, loop, when
from napari_hush.kernels.vectors.functions import (
    arcsinh,
    evens_and_odds,
    exp2_negative,
    interleaved,
    log,
    maximum,
    minimum,
    sum_of_products,
    transposed,
)
from napari_hush.kernels.vectors.memory import Lanes, Memory, Row
from napari_hush.kernels.vectors.values import LANES, Integer, LaneMask, Vector, where

__all__ = [
    "LANES",
    "Integer",
    "LaneMask",
    "Lanes",
    "Memory",
    "Row",
    "Variable",
    "Vector",
    "across",
    "arcsinh",
    "as_planes",
    "elementwise",
    "evens_and_odds",
    "exp2_negative",
    "has_avx512",
    "interleaved",
    "log",
    "loop",
    "maximum",
    "minimum",
    "sum_of_products",
    "transposed",
    "vector_kernel",
    "when",
    "where",
]
