"""Whether one click beats the best blur, whatever was done to the image."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

import napari_hush as hush
from benchmarks.blur_lead import Case, best_blur_psnr, lead, psnr
from benchmarks.datasets import image_files, read_grey
from benchmarks.noise_kinds import KINDS, alike, as_jpeg, cases, enlarge, seeded, vignette
from benchmarks.protocol import Figure

# For the report only. Develop on other seeds.
SEED = 1400
_OTHER_METHODS = ("nlm", "epll", "learned_nlm")
_CASES_FOR_OTHERS = 3
_ENLARGED_EDGE = 384


def _shaded(case: Case, rng: Generator) -> Case:
    light = vignette(case.truth.shape, rng)
    return alike(case, lambda image: light * image)


PROCESSING: dict[str, Callable[[Case, Generator], Case]] = {
    "inverted": lambda case, _rng: alike(case, lambda image: 255 - image),
    "enlarged": lambda case, rng: enlarge(case, _ENLARGED_EDGE, rng),
    "shaded": _shaded,
    "JPEG": lambda case, _rng: Case(case.truth, as_jpeg(case.noisy, 75)),
}


def _lead_figures(leads: dict[str, list[float]]) -> Iterator[Figure]:
    worst = []
    for name, found in leads.items():
        worst.append(np.min(found))
        yield Figure(f"{name}, mean lead over the best blur, dB", np.mean(found), 0)
        yield Figure(f"{name}, the worst image, dB", worst[-1])
    yield Figure("the worst image of all, dB", np.min(worst), -1)


def noise_kinds(
    data: Path,
    *,
    seed: int = SEED,
    names: Iterable[str] = tuple(KINDS),
    count: int = 12,
    others: Iterable[str] = _OTHER_METHODS,
) -> Iterator[Figure]:
    leads, other_leads = defaultdict(list), {method: [] for method in others}
    for name in names:
        for number, case in enumerate(cases(data, name, count, seed)):
            blur = best_blur_psnr(case)
            leads[name].append(psnr(case, hush.denoise(case.noisy, axes=case.axes)) - blur)
            if number < _CASES_FOR_OTHERS:
                for method, found in other_leads.items():
                    found.append(
                        psnr(case, hush.denoise(case.noisy, method, axes=case.axes)) - blur
                    )
    yield from _lead_figures(leads)
    for method, found in other_leads.items():
        yield Figure(f"`{method}`, mean lead over all kinds, dB", np.mean(found))


def fmd_cases(data: Path, name: str, *, only: str = "", seed: int = SEED) -> Iterator[Case]:
    """The frames with `only` in their names. Each is processed as it is in the whole set."""
    for path in image_files(data / "test/fmd/noisy"):
        if only in path.name:
            frame = Case(read_grey(data / "test/fmd/truth" / path.name), read_grey(path))
            yield PROCESSING[name](frame, seeded(seed, f"{name} {path.name}"))


def processed_fmd(data: Path, *, only: str = "", seed: int = SEED) -> Iterator[Figure]:
    """Develop with `only="BPAE_B"`, since the other frames are a test set."""
    leads = defaultdict(list)
    for name in PROCESSING:
        for case in fmd_cases(data, name, only=only, seed=seed):
            leads[f"FMD, {name}"].append(lead(case, hush.denoise(case.noisy)))
    yield from _lead_figures(leads)
