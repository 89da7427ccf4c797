"""Whether the check condemns time-lapses that are not true, and passes those that are."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import napari_hush as hush
from benchmarks.movies import movies
from benchmarks.protocol import Figure
from benchmarks.released import released_results
from napari_hush.quality.check import DETAIL_REMOVED

#: The check's thresholds were set on seed 0.
_SEED = 1


def movie_verdicts(_data: Path) -> Iterator[Figure]:
    """A movie's own ruler says whether a result is true. It is checked with and without labels."""
    cases, condemned = list(movies(_SEED)), defaultdict(list)
    for movie, released in zip(cases, released_results([one.case for one in cases]), strict=True):
        noisy = movie.case.noisy
        for way, result in {"0.3.0": released, "`deep`": hush.denoise(noisy, axes="TYX")}.items():
            kept, made_up = movie.ruler(result)
            count = sum(
                hush.check(noisy, result, labels=labels, axes="TYX").verdict == DETAIL_REMOVED
                for labels in (None, movie.labels)
            )
            what = f"keeps {kept:.0%} and makes up {made_up:.0%}"
            yield Figure(f"{movie.name}, {way}, {what}, condemned of 2", count)
            if kept < movie.least_kept or abs(made_up) > 0.1:
                condemned["untrue"].append(count / 2)
            elif kept >= 0.9 and abs(made_up) < 0.05:
                condemned["true"].append(count / 2)
    untrue, true = condemned["untrue"], condemned["true"]
    yield Figure(f"{len(untrue)} untrue results, condemned, %", 100 * np.mean(untrue), 100)
    yield Figure(f"{len(true)} true results, condemned, %", 100 * np.mean(true), under=1)
