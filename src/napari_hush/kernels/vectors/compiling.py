"""From a function on symbols to a compiled kernel that takes arrays."""

import zlib
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any, get_args

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_empty
from napari_hush.kernels.compiled import compiled_now
from napari_hush.kernels.vectors.flow import across, loop
from napari_hush.kernels.vectors.memory import Memory
from napari_hush.kernels.vectors.values import BUILDER, Integer, Vector, everywhere

#: By an array's type and its number of axes.
_KINDS = {np.dtype(name): [f"{name[0]}{n}" for n in range(8)] for name in ("float32", "int64")}
_FLOATS = float, np.floating
_NUMBERS = {"f": types.float32, "i": types.int64}


@cache
def has_avx512() -> bool:
    """Whether kernels are compiled for 32 registers that each hold a whole vector."""
    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return "+avx512f" in features


def vector_kernel(function: Callable[..., None]) -> Callable[..., None]:
    """The function sees an array as `Memory`, an int as `Integer` and a float as `Vector`.

    Tuples hold any of those. Keyword arguments reach it as they are, and each set of them, like
    each length of a tuple, is compiled by itself.
    """

    @wraps(function)
    def run(*arguments: Any, **constants: Any) -> None:
        _compiled(function, function, _kind(arguments), tuple(constants.items()))(arguments)

    return run


def elementwise(function: Callable[..., Vector | tuple[Vector, ...]]) -> Callable[..., Any]:
    """A formula on vectors, as one pass over float32 arrays of one shape, and over numbers.

    It gives an array for each vector that the formula returns, or fills those in `out`.
    """

    def body(results: tuple[Memory, ...], *given: Memory | Vector) -> None:
        planes, height, width = results[0].shape
        for plane in loop(0, planes):
            for y in loop(0, height):
                for x in across(width):
                    found = function(
                        *(one.row(plane, y)[x] if isinstance(one, Memory) else one for one in given)
                    )
                    vectors = found if isinstance(found, tuple) else (found,)
                    for result, vector in zip(results, vectors, strict=True):
                        result.row(plane, y)[x] = vector

    count = len(get_args(function.__annotations__["return"])) or 1

    @wraps(function)
    def run(*given: Any, out: tuple[Array, ...] = ()) -> Any:
        shape, *others = {one.shape for one in (*given, *out) if _is_array(one)}
        if others:
            raise ValueError(f"{function.__name__} needs arrays of one shape.")
        results = out or tuple(aligned_empty(*shape) for _ in range(count))
        arguments = (
            tuple(as_planes(result, copy=False) for result in results),
            *(as_planes(one) if _is_array(one) else float(one) for one in given),
        )
        _compiled(body, function, _kind(arguments), ())(arguments)
        return results if count > 1 else results[0]

    return run


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


def as_planes(array: Array, *, copy: bool | None = None) -> Array:
    """As float32 along three axes, with contiguous rows. It is a view where that is possible."""
    if array.dtype != np.float32 or not _has_contiguous_rows(array):
        array = np.array(array, np.float32, order="C", copy=copy)
    height, width = (1, 1, *array.shape)[-2:]
    return array.reshape(-1 if array.size else 0, height, width, copy=copy)


def _has_contiguous_rows(array: Array) -> bool:
    """They must also lie a whole number of values apart, since kernels count in those."""
    is_dense = array.strides[-1] == array.itemsize or array.shape[-1] < 2 or not array.size
    return is_dense and array.flags.aligned


def _kind(value: Any) -> Any:
    """What decides the code for an argument, in a form that is quick to look up."""
    if isinstance(value, np.ndarray):
        if (kind := _KINDS.get(value.dtype)) is None or not _has_contiguous_rows(value):
            raise TypeError("A vector kernel takes float32 and int64 arrays with contiguous rows.")
        return kind[value.ndim]
    if isinstance(value, tuple):
        return tuple(map(_kind, value))
    return "f" if isinstance(value, _FLOATS) else "i"


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, tuple):
        return types.Tuple([_numba_type(one) for one in kind])
    number, axes = _NUMBERS[kind[0]], kind[1:]
    return types.Array(number, int(axes), "A") if axes else number


def _symbols(context: Any, builder: Any, kind: Any, code: Any) -> Any:
    if isinstance(kind, types.Tuple | types.UniTuple):
        parts = zip(kind, cgutils.unpack_tuple(builder, code), strict=True)
        return tuple(_symbols(context, builder, *part) for part in parts)
    if isinstance(kind, types.Array):
        return Memory.of(context.make_array(kind)(context, builder, code))
    return Integer(code) if kind == types.int64 else Vector(everywhere(code))


def _entry(arguments: Any) -> None:
    instructions(arguments)  # type: ignore[name-defined]  # noqa: F821


@cache
def _compiled(
    body: Callable[..., None], owner: Any, kinds: Any, constants: tuple[tuple[str, Any], ...]
) -> Callable[[Any], None]:
    def build(context: Any, builder: Any, signature: Any, codes: Any) -> None:
        BUILDER.set(builder)
        body(*_symbols(context, builder, signature.args[0], codes[0]), **dict(constants))

    instructions = intrinsic(lambda _context, arguments: (types.void(arguments), build))
    # numba files its cache by a function's name and source file, so it gets a copy of the entry
    # that bears the owner's.
    name = f"{owner.__name__}_{zlib.crc32(repr((kinds, constants)).encode()):x}"
    code = _entry.__code__.replace(co_filename=owner.__code__.co_filename, co_qualname=name)
    entry = FunctionType(code, {"instructions": instructions, "__name__": owner.__module__}, name)
    return compiled_now(entry, _numba_type(kinds))
