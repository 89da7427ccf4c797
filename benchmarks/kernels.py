"""How near each hot loop comes to what this core can do."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import napari_hush as hush
from benchmarks.datasets import evaluation_set
from benchmarks.protocol import SIGMA, Figure, best_times, noisy_copies, one_core
from napari_hush.aliases import Array
from napari_hush.denoisers.nlm import filter as nlm
from napari_hush.kernels.vectors import LANES, Memory, Variable, has_avx512, loop, vector_kernel
from napari_hush.networks import convolutions, forward

_STEPS, _EDGE = 12 * 10**6, 1024


@vector_kernel
def _fused_chains(values: Memory, *, chains: int) -> None:
    """Independent multiply-adds in registers."""
    factor = values.first[0]
    sums = [Variable(values.first[n * LANES]) for n in range(chains)]
    for _ in loop(0, _STEPS // chains):
        for one in sums:
            one.value = one.value * factor + factor
    for n, one in enumerate(sums):
        values.first[(n + 1) * LANES] = one.value


def _nlm_operations(*arguments: Any, form: Any) -> float:
    """For each compared patch: its distance, the exponential, and its share in both directions."""
    groups, (_, window, _, shares, _) = arguments[3:5]
    compared = _EDGE**2 * groups[:, -1].sum() / form.stride
    return float(compared * (5 * len(window) + 12 + 7 * len(shares)))


def _deep_operations(action: int, _source: Array, kernel: Array, *rest: Any) -> float:
    """The matrix products, without Winograd's transforms."""
    _, strips, (left, right), _ = rest
    piece = convolutions.PIECE if action < convolutions.DOWN else 1
    return 2.0 * kernel.size * len(strips) * (right - left) / piece


def _rate(module: Any, name: str, count: Callable[..., float], run: Callable[[], object]) -> float:
    """Replay the kernel's calls from one run, and give its operations per second."""
    kernel = getattr(module, name)
    with patch.object(module, name, side_effect=kernel) as spy:
        run()
    calls = spy.call_args_list
    seconds = best_times([partial(kernel, *call.args, **call.kwargs) for call in calls], 9)
    return sum(count(*call.args, **call.kwargs) for call in calls) / sum(seconds)


def kernels(data: Path) -> Iterator[Figure]:
    (image,) = noisy_copies([np.tile(evaluation_set(data, "set12")[7], (2, 2))], SIGMA)
    run = partial(hush.denoise, image, sigma=SIGMA)
    wide = partial(run, "nlm", patch_size=7, search_size=21)
    with one_core():
        values, chains = np.full(256, 0.5, np.float32), 12 if has_avx512() else 6
        (seconds,) = best_times([partial(_fused_chains, values, chains=chains)], 30)
        peak = 2 * LANES * _STEPS / seconds
        rates = {
            "`nlm` at 7 and 21": _rate(nlm, "accumulate", _nlm_operations, wide),
            "`deep`'s network": _rate(forward, "run_layer", _deep_operations, partial(run, "deep")),
        }
    yield Figure("this core's peak, GFLOP/s", peak / 1e9)
    for name, rate in rates.items():
        yield Figure(f"{name}, GFLOP/s", rate / 1e9)
        yield Figure(f"{name}, % of the peak", 100 * rate / peak)
