"""PSNR on the standard sets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import napari_hush as hush
from benchmarks.datasets import evaluation_set, image_files
from benchmarks.protocol import SIGMA, Figure, best_blur, mean_psnr, noisy_copies, psnr, seam
from napari_hush.aliases import Array


def _score(images: list[Array], level: float, method: str, **options: object) -> float:
    results = (hush.denoise(image, method, **options) for image in noisy_copies(images, level))
    return mean_psnr(images, results)


def white_noise(data: Path) -> Iterator[Figure]:
    targets = {("set12", "nlm"): 28.7, ("bsd68", "epll"): 28.4, ("bsd68", "deep"): 28.9}
    sets = {name: evaluation_set(data, name) for name in ("set12", "bsd68")}
    scores = {(n, m): _score(sets[n], SIGMA, m) for n in sets for m in hush.methods()}
    for (name, method), score in scores.items():
        yield Figure(f"{name}, `{method}`, dB", score, targets.get((name, method)))
    every_patch = _score(sets["bsd68"], SIGMA, "epll", stride=1)
    yield Figure("bsd68, `epll` with `stride=1`, dB", every_patch, 28.55)
    plain = _score(sets["bsd68"], SIGMA, "deep", keep_light=False)
    yield Figure("bsd68, `deep` with `keep_light=False`, dB", plain, 28.9)
    given = _score(sets["bsd68"], SIGMA, "deep", sigma=SIGMA)
    yield Figure("bsd68, `deep` with σ given, dB", given, 28.8)
    yield Figure(
        "bsd68, `deep`, lost by measuring σ, dB", given - scores["bsd68", "deep"], under=0.2
    )
    # An image that comes back as it was would make the mean infinite.
    kept = [min(psnr(image, hush.denoise(image)), 60) for image in sets["set12"]]
    yield Figure("set12 without noise, `deep` against its input, dB", np.mean(kept), 45)
    yield Figure("the same, the most changed image, dB", min(kept))


def real_noise(data: Path) -> Iterator[Figure]:
    frames, truths = (evaluation_set(data, f"fmd/{part}") for part in ("noisy", "truth"))
    names = np.array([path.name for path in image_files(data / "test/fmd/noisy")])
    results = {"noisy": frames, "the best blur": list(map(best_blur, truths, frames))}
    results |= {
        f"`{method}`": [hush.denoise(f, method) for f in frames] for method in hush.methods()
    }
    targets = {"`deep`": 35.1, "`epll`": 33.7, "`nlm`": 32.5}
    for name, found in results.items():
        scores = np.array(list(map(psnr, truths, found)))
        yield Figure(f"FMD, {name}, all 48, dB", scores.mean(), targets.get(name))
        unseen = scores[np.char.find(names, "BPAE_B") < 0]
        yield Figure(f"FMD, {name}, the 36 without BPAE_B, dB", unseen.mean())
    for kind in ("Confocal", "TwoPhoton", "WideField"):
        yield Figure(f"FMD, `deep`, {kind}, dB", scores[np.char.startswith(names, kind)].mean())
    shifts = [abs(r.mean() / f.mean() - 1) for f, r in zip(frames, results["`deep`"], strict=True)]
    yield Figure("FMD, `deep`, the largest shift of a frame's mean, %", 100 * max(shifts), under=1)


def default_only(data: Path) -> Iterator[Figure]:
    """The two headline figures, without the other methods."""
    frames, truths = (evaluation_set(data, f"fmd/{part}") for part in ("noisy", "truth"))
    yield Figure("FMD, `deep`, dB", mean_psnr(truths, map(hush.denoise, frames)), 35.1)
    yield Figure("bsd68, `deep`, dB", _score(evaluation_set(data, "bsd68"), SIGMA, "deep"), 28.9)


def learned(data: Path) -> Iterator[Figure]:
    flowers = evaluation_set(data, "flowers")
    for sigma, target in [(20, 0), (40, 0.5), (60, 0.5)]:
        plain, ours = (_score(flowers, sigma, method) for method in ("nlm", "learned_nlm"))
        yield Figure(f"flowers at σ {sigma}, `nlm`, dB", plain)
        yield Figure(f"flowers at σ {sigma}, `learned_nlm`, dB", ours)
        yield Figure(f"flowers at σ {sigma}, the gain, dB", ours - plain, target)


def tiles(data: Path) -> Iterator[Figure]:
    (image,) = noisy_copies(evaluation_set(data, "set12")[7:8], SIGMA)
    for method in ("nlm", "epll", "deep"):
        whole = hush.denoise(image, method, chunks=len(image))
        worst = max(seam(whole, hush.denoise(image, method, chunks=n), n) for n in (61, 128, 199))
        name = f"`{method}`, seams at chunks of 61, 128 and 199, σ RMS"
        yield Figure(name, worst / SIGMA, under=0.005)
