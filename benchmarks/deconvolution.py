"""Deconvolution with no parameter given: its lead over Richardson-Lucy, its light and its time."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage
from skimage.restoration import richardson_lucy

import napari_hush as hush
from benchmarks.blurred_stacks import (
    PHOTONS,
    Blurred,
    best_richardson_lucy,
    blurred_stacks,
    fibres_and_spots,
    photographed,
    protocol_psf,
    scenes,
)
from benchmarks.protocol import Figure, best_times, one_core
from napari_hush.aliases import Array
from napari_hush.optics.description import CONFOCAL, WIDEFIELD

_MICROSCOPES = WIDEFIELD, CONFOCAL
_SPACING = 32


def deconvolved(case: Blurred, widening: float = 1, **settings: object) -> Array:
    psf = protocol_psf(case.microscope, widening)
    return hush.deconvolve(case.noisy, psf=psf, axes="ZYX", **settings)


def _lead(case: Blurred, widening: float) -> float:
    best, _ = best_richardson_lucy(case, protocol_psf(case.microscope, widening))
    return case.psnr(deconvolved(case, widening)) - best


def deconvolution(data: Path) -> Iterator[Figure]:
    cases = list(blurred_stacks(scenes(data)))
    leads = [_lead(case, 1) for case in cases]
    yield from (Figure(f"{case.name}, dB", lead) for case, lead in zip(cases, leads, strict=True))
    yield Figure("mean lead over Richardson-Lucy at its best, dB", np.mean(leads), at_least=0.8)
    yield Figure("the worst case, dB", min(leads), at_least=-1)
    for words, widening in (("narrow", 0.85), ("wide", 1.15)):
        leads = [_lead(case, widening) for case in cases]
        yield Figure(f"mean lead with a PSF 15% too {words}, dB", np.mean(leads), at_least=0)
        yield Figure("the worst case of those, dB", min(leads))


def deconvolved_light(_data: Path, *, seed: int = 25) -> Iterator[Figure]:
    """Sixteen like objects, each summed over a ball 8 pixels wider, less the shell around that."""
    z, y, x = np.indices((40, 4 * _SPACING + 16, 4 * _SPACING + 16))
    rows, columns = ((one - 8) % _SPACING - _SPACING // 2 for one in (y, x))
    distances = np.sqrt((1.5 * (z - 20)) ** 2 + rows**2 + columns**2)
    for radius, microscope, photons in product((0.5, 2, 5), _MICROSCOPES, PHOTONS):
        objects = ndimage.gaussian_filter((distances < radius) * 1.0, 0.7)
        blurred_peak = ndimage.convolve(objects[:, :48, :48], protocol_psf(CONFOCAL)).max()
        scene = objects + 0.03 * blurred_peak
        case = photographed("", scene, microscope, photons, np.random.default_rng(seed))
        near = distances[4:-4, 8:-8, 8:-8]
        found, true = (
            np.sum(one[near < radius + 8] - one[np.abs(near - radius - 9.5) < 1.5].mean())
            for one in (deconvolved(case), case.truth)
        )
        name = f"light of objects of radius {radius}, {microscope}, {photons} photons, %"
        yield Figure(name, 100 * found / true, 90, 110)


def _large_stack(microscope: str, photons: float) -> Blurred:
    rng = np.random.default_rng(25)
    return photographed("", fibres_and_spots((56, 528, 528), rng), microscope, photons, rng)


def deconvolution_cost(_data: Path) -> Iterator[Figure]:
    """On 48 × 512 × 512 and one core."""
    for microscope, photons in (WIDEFIELD, 300), (WIDEFIELD, 30), (CONFOCAL, 300):
        case, psf = _large_stack(microscope, photons), protocol_psf(microscope)
        name, raw = f"{microscope}, {photons} photons", case.noisy.clip(0)
        runs = partial(deconvolved, case), partial(richardson_lucy, raw, psf, 30, clip=False)
        with one_core():
            deconvolved(case._replace(noisy=case.noisy[:8, :64, :64]))
            own, peer = best_times(runs, 1)
            best, seconds = _redlionfish_at_its_best(case, psf)
        yield Figure(f"{name}: seconds", own)
        yield Figure(f"{name}: times as fast as scikit-image's 30 iterations", peer / own, 1)
        yield Figure(f"{name}: dB over RedLionfish's best", case.psnr(deconvolved(case)) - best, 0)
        yield Figure(f"{name}: share of RedLionfish's time to that", own / seconds, under=0.5)


def deconvolution_seams(_data: Path) -> Iterator[Figure]:
    """Tiles of 128 pixels and 48 planes, against one tile for the whole stack."""
    for microscope in _MICROSCOPES:
        rng = np.random.default_rng(25)
        case = photographed("", fibres_and_spots((104, 272, 272), rng), microscope, 300, rng)
        whole = deconvolved(case, chunks=512)
        with patch("napari_hush.deconvolution._DEEPEST_TILE", 48):
            tiled = deconvolved(case, chunks=128)
        for words, axis, edge in ("in the plane", 2, 128), ("along Z", 0, 48):
            at = np.arange(edge - 2, edge + 2)
            seam, error = (np.std((tiled - one).take(at, axis)) for one in (whole, case.truth))
            name = f"{microscope}: seams {words}, % of the result's error"
            yield Figure(name, 100 * seam / error, under=5)


def _redlionfish_at_its_best(case: Blurred, psf: Array) -> tuple[float, float]:
    """Its PSNR and its seconds, with the best of counts that grow by half. It runs on the CPU."""
    from RedLionfishDeconv.RLDeconv3DScipy import doRLDeconvolution

    best = -np.inf, 0.0
    for count in (5, 8, 12, 18, 27, 40, 60, 90, 135, 200):
        start = time.perf_counter()
        result = doRLDeconvolution(case.noisy.clip(0), psf, niter=count)
        if (found := (case.psnr(result), time.perf_counter() - start)) < best:
            break
        best = found
    return best
