"""What `deep` gains from the neighbouring planes of a stack, and what that costs."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import skimage.data

import napari_hush as hush
from benchmarks.protocol import Figure, best_times, one_core
from benchmarks.stack_peers import PEERS, run_peer
from benchmarks.stack_sets import (
    READ_NOISE,
    Stack,
    clean_stacks,
    fmd_fields,
    photographed,
    repeats,
)
from napari_hush.aliases import Array, no_progress
from napari_hush.image.image import Image
from napari_hush.recipes.choice import choose_recipe
from napari_hush.run.region import RegionRunner

_CLEAN_SETS = {"clean Z": "ZYX", "clean T": "TYX"}
_FMD, _FMD_UNSEEN = "FMD fields", "FMD, the 9 fields without BPAE_B"
#: In dB, over plane by plane.
_LEADS = {"clean Z": 1.2, "clean T": 0.9, "repeats": 3.3, _FMD: 2.0}
_PLANES, _BLUR, _DEEP = "plane by plane", "the best 3D blur", "`deep`"
_WAYS: dict[str, Callable[[Stack], Array]] = {
    "noisy": lambda stack: stack.noisy,
    _BLUR: Stack.best_blur,
    _PLANES: lambda stack: hush.denoise(stack.noisy, axes=stack.axes, volume=False),
    _DEEP: lambda stack: hush.denoise(stack.noisy, axes=stack.axes),
}
#: Enough for the middle frames to have all their neighbours.
_TIMED_FRAMES, _TIMED_EDGE = 40, 512

Scores = dict[str, float]


def stacks(data: Path) -> Iterator[Figure]:
    sets = {name: clean_stacks(data, axes) for name, axes in _CLEAN_SETS.items()}
    sets |= {"repeats": repeats(data), _FMD: fmd_fields(data)}
    scores = {name: {stack.name: _scores(stack) for stack in some} for name, some in sets.items()}
    leads = {name: s[_DEEP] - s[_PLANES] for some in scores.values() for name, s in some.items()}
    scores[_FMD_UNSEEN] = {name: s for name, s in scores[_FMD].items() if "BPAE_B" not in name}
    for name, some in scores.items():
        mean = {way: np.mean([one[way] for one in some.values()]) for way in _WAYS}
        for way, score in mean.items():
            yield Figure(f"{name}, {way}, dB", score)
        yield Figure(f"{name}, over {_PLANES}, dB", mean[_DEEP] - mean[_PLANES], _LEADS.get(name))
        yield Figure(f"{name}, over {_BLUR}, dB", mean[_DEEP] - mean[_BLUR], -0.2)
    worst = min(leads, key=leads.__getitem__)
    yield Figure(f"the worst stack, {worst}, over {_PLANES}, dB", leads[worst], -0.15)


def _scores(stack: Stack) -> Scores:
    return {way: stack.psnr(denoise(stack)) for way, denoise in _WAYS.items()}


def stack_peers(data: Path) -> Iterator[Figure]:
    """The peers' results and times are kept between runs, and Hush's are made again."""
    sets = {name: list(clean_stacks(data, axes)) for name, axes in _CLEAN_SETS.items()}
    everything = [stack for some in sets.values() for stack in some]
    megapixels = sum(stack.noisy.size for stack in everything) / 1e6
    with one_core():
        ours = {stack.name: stack.psnr(_WAYS[_DEEP](stack)) for stack in everything}
        seconds = sum(best_times([partial(_WAYS[_DEEP], stack) for stack in everything], 2))
    yield Figure(f"{_DEEP}, seconds per megapixel", seconds / megapixels)
    for peer in PEERS:
        found = {stack.name: run_peer(peer, stack.noisy, READ_NOISE) for stack in everything}
        for name, some in sets.items():
            theirs = np.mean([stack.psnr(found[stack.name].result) for stack in some])
            lead = np.mean([ours[stack.name] for stack in some]) - theirs
            yield Figure(f"{name}, {peer}, dB", theirs)
            yield Figure(f"{name}, {_DEEP} over {peer}, dB", lead, 0)
        their_seconds = sum(one.seconds for one in found.values())
        yield Figure(f"{peer}, seconds per megapixel", their_seconds / megapixels)
        target = 50 if peer == "`bm4d`" else None
        yield Figure(f"{_DEEP}, times as fast as {peer}", their_seconds / seconds, target)


def stack_cost(_data: Path) -> Iterator[Figure]:
    """On a still scene, where every neighbour is used."""
    scene = skimage.data.cell()[:_TIMED_EDGE, :_TIMED_EDGE]
    movie, _ = photographed(np.stack([scene] * _TIMED_FRAMES), seed=0)
    runs = [partial(hush.denoise, movie, axes="TYX", volume=volume) for volume in (False, None)]
    with one_core():
        planes, stack = best_times(runs, 2)
    yield Figure(f"{_PLANES}, seconds per megapixel", planes / movie.size * 1e6)
    yield Figure(f"{_DEEP}, seconds per megapixel", stack / movie.size * 1e6)
    yield Figure("a stack against its planes, time", stack / planes, under=2.5)
    name = f"the slowest of 10 previews of {_TIMED_EDGE} × {_TIMED_EDGE}, s"
    yield Figure(f"{_PLANES}, {name}", _slowest_preview(movie, volume=False))
    yield Figure(f"{_DEEP}, {name}", _slowest_preview(movie), under=1)


def _slowest_preview(movie: Array, **settings: object) -> float:
    """What the panel computes as the slider moves on, after a first frame."""
    runner, recipe = RegionRunner(Image(movie, "TYX")), choose_recipe("deep", None, settings)
    middle, waits = len(movie) // 2, []
    for frame in range(middle - 6, middle + 5):
        window = slice(frame, frame + 1), slice(0, _TIMED_EDGE), slice(0, _TIMED_EDGE)
        start = time.perf_counter()
        runner.run(recipe, window, no_progress)
        waits.append(time.perf_counter() - start)
    return max(waits[1:])
