"""How kernels are compiled: serial, cached on disk and free of the GIL, so dask can thread them."""

import math
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from napari_hush.kernels import cache

P = ParamSpec("P")
R = TypeVar("R")

# No reassociation: a pixel's sum must not depend on where in a tile's row it lies.
_FASTMATH = {"contract", "nnan", "ninf", "nsz"}
#: Those from which kernels take helpers and constants.
_KERNEL_FOLDERS = ("denoisers", "kernels", "networks", "noise")
#: In seconds, the longest pause between two kernels of one wait.
_GAP = 0.5
COMPILING = "Compiling for this processor. That takes a few seconds, and only the first time."


class _Compilations(event.Listener):
    """numba tells of a kernel that it compiles, but not of one that it finds in its cache."""

    under_way, last_end = 0, -math.inf

    def on_start(self, _event: event.Event) -> None:
        self.under_way += 1

    def on_end(self, _event: event.Event) -> None:
        self.under_way, self.last_end = self.under_way - 1, time.monotonic()


_compilations = _Compilations()
#: Kernels compiled beside a cache that cannot be mended. numba frees their code with them.
_uncached: list[Any] = []


def is_compiling() -> bool:
    """It stays true over the short gaps from one kernel to the next."""
    return bool(_compilations.under_way) or time.monotonic() - _compilations.last_end < _GAP


def _checksum_of_sources() -> int:
    package, checksum = Path(__file__).parents[1], 0
    for folder in _KERNEL_FOLDERS:
        for source in sorted((package / folder).rglob("*.py")):
            checksum = zlib.crc32(source.read_bytes(), checksum)
    return checksum


_SOURCES = _checksum_of_sources()


def _compile(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    # numba files a kernel by this name, and notices a change only in the kernel's own file. After
    # an upgrade it would run the old helpers, on arrays that are laid out for the new.
    function.__qualname__ += f"_{_SOURCES:x}"
    declare = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        dispatcher: Any = declare(cache=True)
    except RuntimeError:
        # Neither the install nor the user's cache folder can be written.
        dispatcher = declare()
    dispatcher.compile = partial(_load_or_compile, dispatcher, dispatcher.compile, declare)
    return cast("Callable[P, R]", dispatcher)


def _load_or_compile(
    dispatcher: Any, compile_: Callable[[Any], Any], declare: Callable[[], Any], signature: Any
) -> Any:
    """Whatever is wrong with the cache costs a compilation, and nothing more."""
    with global_compiler_lock, event.install_listener("numba:compile", _compilations):
        folder = dispatcher.stats.cache_path
        if folder and signature not in dispatcher.overloads:
            name = dispatcher.__qualname__.rpartition(".")[2]
            with suppress(OSError), cache.checked(Path(folder), name):
                compile_(signature)
            if signature not in dispatcher.overloads:
                _uncached.append(twin := declare())
                twin.compile(signature)
                dispatcher.add_overload(twin.overloads[signature])
        return compile_(signature)


def compiled_now(function: Callable[P, R], *kinds: Any) -> Callable[P, R]:
    """An inner loop for arguments of these numba types, which is called without checking them."""
    dispatcher: Any = _compile(function, _nrt=False, no_cfunc_wrapper=True)
    return cast("Callable[P, R]", dispatcher.compile(kinds))


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    return _compile(function, fastmath=_FASTMATH)


def inner_loop(function: Callable[P, R]) -> Callable[P, R]:
    """A kernel that allocates nothing, and so runs without counting references."""
    return _compile(function, fastmath=_FASTMATH, _nrt=False)


@inner_loop
def scalar_exp2_negative(count: np.float32) -> np.float32:
    """2 ** -count for count ≥ 0, to 5 digits. Unlike exp, it vectorises."""
    # The cap keeps products out of the slow subnormal range.
    capped = min(count, np.float32(64))
    whole = np.int32(capped)
    part = capped - np.float32(whole)
    series = np.float32(0.00683167) * part - np.float32(0.05322318)
    series = series * part + np.float32(0.23945653)
    series = series * part - np.float32(0.69306353)
    series = series * part + np.float32(1)
    return series * np.int32((127 - whole) << 23).view(np.float32)
