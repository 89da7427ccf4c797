"""Quality against time on one core, for Hush's methods and their peers."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure as Picture
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from benchmarks.datasets import evaluation_set
from benchmarks.peers import PEERS
from benchmarks.protocol import (
    PICTURES,
    SIGMA,
    Figure,
    best_blur_width,
    best_times,
    mean_psnr,
    noisy_copies,
    one_core,
)
from benchmarks.tuned_peers import best_psnr
from napari_hush.aliases import Array

_BLUR, _BLUE = "best blur", "tab:blue"
_TIMED_IMAGES = 2
_LEVELS = ("nlm", "epll", "learned_nlm", "deep")
#: Where a method's label goes, and its side, for the points that crowd together.
_LABELS = {"gaussian": (-4, 6, "right"), "nlm": (5, -10, "left"), "epll": (-6, -3, "right")}
#: Each peer's name in the legend, and its marker. A peer's settings are joined by a line.
_FAMILIES = {
    "fast BM3D": ("fast BM3D, steps 8, 4 and 2", "s"),
    "bm3d": ("the bm3d package", "D"),
    "nlm-ispc": ("nlm-ispc, small and large windows", "^"),
    "OpenCV": ("OpenCV's NLM", "v"),
    "scikit-image": ("scikit-image's NLM", "P"),
    _BLUR: ("the best blur", "X"),
}


def _points(cleans: list[Array], noisy: list[Array]) -> dict[str, tuple[float, float]]:
    """Hush is told nothing. The peers and the blur get their best strength for each image."""
    pairs = list(zip(cleans, noisy, strict=True))
    told = [(image, float((image - clean).std())) for clean, image in pairs]
    runs = {
        name: [partial(hush.denoise, image, name) for image in noisy] for name in hush.methods()
    }
    runs[_BLUR] = [partial(gaussian_filter, pair[1], best_blur_width(*pair)) for pair in pairs]
    scores = {name: mean_psnr(cleans, (run() for run in some)) for name, some in runs.items()}
    for name, peer in PEERS.items():
        runs[name] = [partial(peer, *given) for given in told]
        scores[name] = fmean(best_psnr(name, *pair) for pair in pairs)
    megapixels = sum(image.size for image in noisy[:_TIMED_IMAGES]) / 1e6
    with one_core():
        return {
            name: (
                sum(best_times(some[:_TIMED_IMAGES], 1 if name == "bm3d" else 5)) / megapixels,
                scores[name],
            )
            for name, some in runs.items()
        }


def draw(sets: dict[str, dict[str, tuple[float, float]]]) -> None:
    picture = Picture(figsize=(10, 4.8), layout="constrained")
    for (title, points), axes in zip(sets.items(), picture.subplots(1, 2), strict=True):
        for family, (label, marker) in _FAMILIES.items():
            own = [point for name, point in points.items() if name.split(",")[0] == family]
            axes.plot(*zip(*own, strict=True), marker=marker, color="tab:gray", label=label)
        for name in hush.methods():
            *offset, side = _LABELS.get(name, (6, -3, "left"))
            axes.plot(*points[name], "o", color=_BLUE)
            axes.annotate(
                name, points[name], offset, textcoords="offset points", ha=side, color=_BLUE
            )
        axes.set(
            title=title, xscale="log", xlabel="seconds per megapixel, one core", ylabel="PSNR, dB"
        )
        axes.margins(x=0.2)
        axes.grid(alpha=0.3)
    picture.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    picture.savefig(PICTURES / "quality-and-time.png", dpi=100)


def chart(data: Path) -> Iterator[Figure]:
    photos = evaluation_set(data, "bsd68")
    sets = {
        f"BSD68 at σ {SIGMA}": _points(photos, noisy_copies(photos, SIGMA)),
        "FMD": _points(*(evaluation_set(data, f"fmd/{part}") for part in ("truth", "noisy"))),
    }
    draw(sets)
    for title, points in sets.items():
        for name, (seconds, score) in points.items():
            yield Figure(f"{title}, {name}, dB", score)
            yield Figure(f"{title}, {name}, seconds per megapixel", seconds)
        yield Figure(f"{title}, `deep` over bm3d, dB", points["deep"][1] - points["bm3d"][1], 0)
        for name in _LEVELS:
            ours, theirs = (
                _soonest(points, names, points[name][1])
                for names in (hush.methods(), [*PEERS, _BLUR])
            )
            yield Figure(
                f"{title}, to `{name}`'s quality, times as fast as any peer", theirs / ours, 1
            )


def _soonest(points: dict[str, tuple[float, float]], names: Iterable[str], level: float) -> float:
    return min((points[name][0] for name in names if points[name][1] >= level), default=math.inf)
