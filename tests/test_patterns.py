"""Stripes, ripple and mosaics are recognised and removed, and what only looks like them stays."""

import io
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage as ndi
from skimage import data

from napari_hush.noise.patterns import (
    EACH_LINE,
    WIDEST_REACH,
    Patterns,
    find_patterns,
    is_mosaic,
    without_patterns,
)
from napari_hush.noise.patterns.peaks import lone_peak
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.random_noise import random_noise
from napari_hush.noise.regions import Regions

EDGE = 256
Y, X = np.mgrid[:EDGE, :EDGE]


def normal(seed, shape=(EDGE, EDGE)):
    return np.random.default_rng(seed).normal(size=shape)


def smooth(seed, width):
    field = ndi.gaussian_filter(normal(seed), width)
    return field / field.std()


def wave(along_y, along_x, phase=0.7):
    return np.cos(2 * np.pi * (along_y * Y + along_x * X) + phase)


def regions(plane):
    corners = np.ndindex(*(max(length // 128, 1) for length in plane.shape))
    return [plane[128 * y :, 128 * x :][:128, :128].astype(np.float32) for y, x in corners]


def measured(some):
    """Those that are proven and all that there may be, with the line that a diagnosis has."""
    line = random_noise(Regions.of(some)).estimate.noise if some else PoissonGaussian(1)
    return find_patterns(some, line) if line.typical else (Patterns(), Patterns())


def proven(some):
    return measured(some)[0]


def removed(plane, patterns, origin=(0, 0)):
    return without_patterns(plane.astype(np.float32), patterns, origin)


def rms(values):
    return np.sqrt(np.nanmean(values**2))


SPECIMEN = ndi.gaussian_filter((smooth(1, 10) > 0.7) * (8 + 1.5 * smooth(2, 2)), 1.2)
NOISE = normal(3)
NOISY = SPECIMEN + NOISE
COLUMNS, ROWS = normal(4, EDGE) + 0 * Y, normal(5, (EDGE, 1)) + 0 * X
CORRELATED = ndi.gaussian_filter1d(COLUMNS, 0.8) / 0.6
LINE_PHASES = np.random.default_rng(6).uniform(0, 2 * np.pi, (EDGE, 1))
DRIFT = np.cumsum(0.08 * normal(7, EDGE))[:, None]

#: What is added, what should be found, and the share of it that may be left.
ADDED = {
    "faint columns": (0.25 * COLUMNS, Patterns(0, 0.25), 0.55),
    "columns": (COLUMNS, Patterns(0, 1), 0.3),
    "strong rows": (5 * ROWS, Patterns(5), 0.25),
    "both": (ROWS + 2 * COLUMNS, Patterns(1, 2), 0.3),
    "correlated": (CORRELATED, Patterns(0, 0.7), 0.55),
    "odd rows": ((-1.0) ** Y, Patterns(1), 0.2),
    "slanted": (wave(-0.13, 0.19), Patterns(0, 0, 1, -0.13, 0.19), 0.1),
    "faint and fine": (0.3 * wave(0.3, 0.25), Patterns(0, 0, 0.3, 0.3, 0.25), 0.2),
    "along columns": (3 * wave(0, 0.07), Patterns(0, 0, 3, 0, 0.07), 0.1),
    "along rows": (2 * wave(0.11, 0), Patterns(0, 0, 2, 0.11, 0), 0.1),
    "four pixels": (wave(0.25, 0), Patterns(0, 0, 1, 0.25, 0), 0.1),
    "coarse": (2 * wave(0.04, 0.04), Patterns(0, 0, 2, 0.04, 0.04), 0.15),
    "drifting": (wave(0.1, 0.15, DRIFT), Patterns(0, 0, 1, 0.1, 0.15), 0.3),
    "each line": (2 * wave(0, 0.12, LINE_PHASES), Patterns(0, 0, 2, EACH_LINE, 0.12), 0.25),
    "ripple and rows": (ROWS + wave(0.1, 0.2), Patterns(1, 0, 1, 0.1, 0.2), 0.3),
}
#: A lens could have drawn these, and the specimen hides how they follow its light.
IN_DOUBT = {"correlated", "along columns", "along rows", "coarse"}
EVERY_REMOVAL = [
    Patterns(1, 1),
    Patterns(0, 0, 1, 0.02, -0.01),
    Patterns(0, 1, 1, 0.1, 0.2),
    Patterns(0, 0, 1, EACH_LINE, 0.05),
    Patterns(0, 0, 1, EACH_LINE, 0.02),
]


@pytest.mark.parametrize("name", ADDED)
def test_a_pattern_is_measured_and_removed_and_the_noise_is_left(name):
    added, expected, left = ADDED[name]
    sure, found = measured(regions(NOISY + added))
    found = found if name in IN_DOUBT else sure
    assert astuple(found)[:3] == pytest.approx(astuple(expected)[:3], rel=0.3)
    # A wave's two frequencies may both have the other sign.
    assert np.abs(astuple(found)[3:]) == pytest.approx(np.abs(astuple(expected)[3:]), abs=0.003)
    assert rms(removed(NOISY + added, found) - NOISY) < left * rms(added)


def test_stripes_with_a_ripple_along_them_go_together():
    added = COLUMNS + 4 * wave(0, 0.2)
    _, found = measured(regions(NOISY + added))
    assert found.ripple == pytest.approx(4, rel=0.3)
    assert rms(removed(NOISY + added, found) - NOISY) < 0.15 * rms(added)


def test_ripple_is_found_in_planes_of_different_phase():
    planes = [(NOISY + wave(0.1, 0.2, phase))[::-1, ::-1] for phase in range(4)]
    found = proven([regions(plane)[n] for n, plane in enumerate(planes)])
    assert found.ripple == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("name", ["both", "slanted", "each line"])
def test_patterns_are_found_beside_missing_pixels(name):
    added, expected, left = ADDED[name]
    plane = NOISY + added
    plane[:30] = plane[100:120, 60:200] = plane[normal(8) > 2.3] = np.nan
    found = proven(regions(plane))
    assert astuple(found)[:3] == pytest.approx(astuple(expected)[:3], rel=0.3)
    result = removed(plane, found)
    assert np.array_equal(np.isnan(result), np.isnan(plane))
    assert rms(result - NOISY) < 1.3 * left * rms(added)


@pytest.mark.parametrize("gain", [-1, 1e-3, -40])
@pytest.mark.parametrize("name", ["ripple and rows", "each line"])
def test_gain_and_offset_do_not_matter(name, gain):
    plane = NOISY + ADDED[name][0]
    found, other = (proven(regions(p)) for p in (plane, gain * (plane + 20)))
    assert astuple(other) == pytest.approx(astuple(found.rescaled(gain)), rel=1e-3)
    result = removed(gain * (plane + 20), other) / gain - 20
    np.testing.assert_allclose(result, removed(plane, found), atol=2e-3)


def jpeg(plane):
    file = io.BytesIO()
    Image.fromarray(plane.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=60)
    return np.asarray(Image.open(file), float)


def enlarged(plane, factor):
    return plane[(Y / factor).astype(int), (X / factor).astype(int)]


REAL = {
    "noise": NOISE,
    "specimen": NOISY,
    "structured illumination": (SPECIMEN + 2) * (1 + 0.5 * wave(0.1, 0.15)) + NOISE,
    "faint illumination": (SPECIMEN + 20) * (1 + 0.15 * wave(0, 0.2)) + NOISE,
    "grating on a blank field": 2 * wave(0.05, 0.1) + NOISE,
    "sarcomeres": NOISY + 3 * wave(0, 0.1, 1.2 * smooth(9, 20)),
    "ruling": NOISY + 6 * (wave(0, 1 / 12.7) > 0),
    "grid": NOISY + 5 * ((X % 10 < 2) | (Y % 10 < 2)),
    **{f"sharp grid of {n}": NOISY + 6 * ((X % n == 0) | (Y % n == 0)) for n in (4, 8, 12, 13)},
    "sharp lines": NOISY + 5 * (COLUMNS > 0.8),
    "sharp lines of both signs": NOISY + 3 * COLUMNS * (abs(COLUMNS) > 1.3),
    "barcode": NOISY + np.array([2, -1, 1, 1, -2, 0, -1, 2, -2, 0, 1, -1])[X % 12],
    "coarse grid": NOISY + 8 * ndi.gaussian_filter(1.0 * ((X % 25 < 2) | (Y % 25 < 2)), 0.8),
    "crossed waves": NOISY + 2 * wave(0.1, 0.1) + 2 * wave(-0.1, 0.1),
    "straight lines": NOISY + 12 * ndi.gaussian_filter(1.0 * (COLUMNS > 1.7), 0.8),
    "fence": NOISY + 6 * ndi.gaussian_filter(COLUMNS, 0.8) * (X < 128),
    "brick": data.brick() + 5 * normal(10, (512, 512)),
    "page": data.page(),
    "chessboard": data.checkerboard() + 2 * NOISE[:200, :200],
    "jpeg": jpeg(8 * NOISY + 50 + X / 4),
    "enlarged twice": enlarged(NOISY, 2),
    "enlarged thrice": enlarged(NOISY, 3),
    "enlarged by half": enlarged(NOISY, 1.5),
    "rotated": ndi.rotate(NOISY, 7, reshape=False, order=1, mode="reflect"),
    "constant": np.ones((EDGE, EDGE)),
    "missing": np.full((EDGE, EDGE), np.nan),
}


@pytest.mark.parametrize("name", REAL)
def test_real_structure_and_processed_noise_are_no_pattern(name):
    assert proven(regions(REAL[name])) == Patterns()
    assert not is_mosaic(regions(REAL[name]))


@pytest.mark.parametrize("strength", [0.6, 3])
@pytest.mark.parametrize("share", [0.3, 0.62, 0.8, 0.9])
@pytest.mark.parametrize("across", [Y, X, X + 2 * Y, abs(Y - 128)], ids=["y", "x", "both", "mid"])
def test_bands_that_cover_a_part_of_the_field_are_no_ripple(across, share, strength):
    covered = across <= np.quantile(across, share)
    for bands in (wave(0, 0.095), wave(0.03, 0.095), wave(0.2, 0)):
        assert not proven(regions(NOISY + strength * bands * covered)).ripple


@pytest.mark.parametrize("haze", [10, 40])
@pytest.mark.parametrize("depth", [0.06, 0.1, 0.3])
@pytest.mark.parametrize("frequency", [(0.08, 0.19), (0, 0.3), (0.12, 0.03)])
def test_faint_structured_illumination_under_haze_is_no_ripple(frequency, depth, haze):
    photons = 20 * (SPECIMEN + haze) * (1 + depth * wave(*frequency))
    frame = 2 * np.random.default_rng(12).poisson(photons) + 400
    assert not proven(regions(frame)).ripple


def test_views_of_one_specimen_are_no_witnesses_of_its_chance_peaks():
    peaks = 0
    for seed in range(20):
        texture = 3 * smooth(seed, 1)[:64, :64]
        gains = np.array([0.5, 1, 1, 0.35])[:, None, None]
        colours = (gains * texture + 0.2 * normal(seed + 20, (4, 64, 64))).astype(np.float32)
        peaks += lone_peak(colours) is not None
    # Counted as four witnesses, they show a peak every time.
    assert peaks < 8


@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (200, 2), (24, 24), (33, 41), (40, 190)])
def test_small_planes(shape):
    plane = normal(11, shape).astype(np.float32)
    assert not proven([plane])
    assert not is_mosaic([plane])
    for patterns in EVERY_REMOVAL:
        assert np.isfinite(without_patterns(plane, patterns, (3, 5))).all()


def test_small_planes_of_noise_have_no_stripes():
    for seed in range(60):
        _, possible = find_patterns([normal(seed, (40, 48))], PoissonGaussian(1))
        assert possible.row_stripes == possible.column_stripes == 0


def test_no_regions_and_no_patterns():
    assert not proven([])
    assert not is_mosaic([])
    assert Patterns().reach == 0
    assert np.array_equal(removed(NOISY, Patterns()), NOISY.astype(np.float32))


@pytest.mark.parametrize("patterns", EVERY_REMOVAL)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(top=st.integers(0, 40), left=st.integers(0, 40))
def test_a_tile_with_its_halo_has_the_pixels_of_the_whole(patterns, top, left):
    plane = NOISY + ROWS + COLUMNS + wave(0.02, -0.01) + wave(0, 0.05, LINE_PHASES)
    plane[20:45, 100:140], plane[215:240, 30:150] = 0, np.nan
    reach = patterns.reach
    assert reach <= WIDEST_REACH
    window = np.s_[top : top + 2 * reach + 12, left : left + 2 * reach + 12]
    core = np.s_[reach:-reach, reach:-reach]
    tile = removed(plane[window], patterns, (top, left))
    np.testing.assert_allclose(tile[core], removed(plane, patterns)[window][core], atol=1e-5)


@pytest.mark.parametrize("patterns", EVERY_REMOVAL)
def test_padding_and_saturation_stay(patterns):
    plane = NOISY + ROWS + COLUMNS + wave(0.1, 0.2)
    plateaus = (X < 1) | (Y > 230) | ((abs(X - 100) < 3) & (abs(Y - 80) < 3))
    plane[plateaus] = 30
    result = removed(plane, patterns)
    assert (result[plateaus] == 30).all()
    assert abs(result - plane)[~plateaus].mean() > 0.02


@pytest.mark.parametrize(
    ("shape", "height"),
    [(X == 100, 30), ((X == 100) & (abs(Y - 128) < 40), 12), (X > 100, 30), (X + Y > 256, 30)],
    ids=["line", "filament", "edge", "corner"],
)
def test_real_lines_and_edges_stay_and_cast_no_shadow(shape, height):
    real = ndi.gaussian_filter(shape * 1.0, 0.8)
    real *= height / real.max()
    # Offsets that stay beside a line cancel between the two signs, whereas a shadow would not.
    results = [removed(real + way * (NOISE + COLUMNS), Patterns(0, 1)) for way in (1, -1)]
    assert abs(np.mean(results, axis=0) - real).max() < 1


def test_stripes_are_found_beside_real_lines():
    lines = ndi.gaussian_filter(40.0 * (X == 60), 0.8)
    found = proven(regions(NOISY + lines + COLUMNS))
    assert found.column_stripes == pytest.approx(1, rel=0.3)


def test_removing_stripes_keeps_the_light():
    plane = NOISY + COLUMNS + ROWS
    change = removed(plane, Patterns(1, 1)) - plane
    assert abs(change.mean()) < 0.05
    assert abs((change + COLUMNS + ROWS)[SPECIMEN > 4].mean()) < 0.03 * SPECIMEN.max()


def mosaic(saturation):
    rgb = data.immunohistochemistry()[: EDGE + 1, : EDGE + 1].astype(float)
    grey = rgb.mean(axis=-1, keepdims=True)
    rgb = grey + saturation * (rgb - grey)
    raw = rgb[..., 1].copy()
    raw[::2, ::2], raw[1::2, 1::2] = rgb[::2, ::2, 0], rgb[1::2, 1::2, 2]
    return raw


@pytest.mark.parametrize("layout", list(np.ndindex(2, 2)))
@pytest.mark.parametrize("saturation", [1, 0.1])
def test_every_bayer_layout_is_a_mosaic(layout, saturation):
    raw = mosaic(saturation)[layout[0] :, layout[1] :][:EDGE, :EDGE] + 5 * NOISE
    assert is_mosaic(regions(raw))
    raw[normal(8) > 2] = np.nan
    assert is_mosaic(regions(1 - raw / 300))


def test_green_against_magenta_is_a_mosaic():
    assert is_mosaic(regions(SPECIMEN * (1 + 0.2 * (-1.0) ** (X + Y)) + NOISE))


@pytest.mark.parametrize(
    "added",
    [(-1.0) ** X, 3 * (-1.0) ** Y, 3 * (ROWS + COLUMNS), wave(0, 0.4)],
    ids=["odd columns", "odd rows", "stripes", "ripple"],
)
def test_patterns_are_no_mosaic(added):
    assert not is_mosaic(regions(NOISY + added))


def test_a_row_of_cells_does_not_pass_for_stripes():
    rng, (y, x) = np.random.default_rng(0), np.indices((96, 192))
    cells = np.hypot(y % 24 - 12, x % 16 - 8) <= 4
    frames = 20 * cells + rng.normal(0, 10, (20, 96, 192)) + rng.normal(0, 6, (20, 96, 1))
    stripes = Patterns(row_stripes=6)
    plain = np.mean([without_patterns(one, stripes, (0, 0)) for one in frames.astype("f4")], 0)
    assert plain[cells].mean() > 0.8 * 20
