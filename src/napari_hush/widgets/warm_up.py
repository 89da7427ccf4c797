"""Compiling a method while the user is still choosing."""

import time
from functools import cache, partial

import numpy as np

from napari_hush.aliases import Progress
from napari_hush.api import denoise
from napari_hush.tiling.scheduling import on_threads
from napari_hush.widgets.task import Task

_POLL_MS = 150
_started: list[Task] = []


@cache
def warm_up(method: str, *, is_stack: bool) -> Task:
    """Run it once on a small sample, in the background. Later runs find its kernels ready."""
    _started.append(Task(partial(_denoise_sample, method, "TYX" if is_stack else "YX")))
    return _started[-1]


def wait_for_warm_ups(progress: Progress) -> None:
    """For work that is timed, and so must not share the processor with them."""
    while any(task.running for task in _started):
        progress(0, 0)
        time.sleep(_POLL_MS / 1000)


def _denoise_sample(method: str, axes: str, task: Task) -> None:
    # Dim spots of few photons take the longest way, through the noise reader and the refit.
    wave = np.sin(np.arange(96) / 4) ** 8
    photons = 3 + 8 * np.outer(wave, wave)
    shape = (4, *photons.shape)[-len(axes) :]
    sample = np.random.default_rng(0).poisson(photons, shape).astype(np.uint16)
    with on_threads(1):
        denoise(sample, method, axes=axes, progress=task.progress)
