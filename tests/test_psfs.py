"""PSFs: computed from the optics, distilled from beads, and as people have them."""

import math

import dask.array as da
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import j1

import napari_hush as hush
from napari_hush import HushError
from napari_hush.optics.preparation import prepared_psf
from napari_hush.optics.widths import widths

OIL = {"microscope": "widefield", "na": 1.3, "wavelength": 520, "immersion": 1.51}
VOXEL = (0.25, 0.1, 0.1)
WIDEFIELD = hush.make_psf(**OIL, spacing=VOXEL, shape=(31, 47, 47))
SIGMAS = (1.6, 1.3, 1.3)


def prepared(psf):
    return prepared_psf(psf, None, None)


def spot(shape, centre, sigmas=SIGMAS):
    z, y, x = (
        np.exp(-0.5 * ((np.arange(length) - at) / sigma) ** 2)
        for length, at, sigma in zip(shape, centre, sigmas, strict=True)
    )
    return z[:, None, None] * y[:, None] * x


def on_camera(photons):
    random = np.random.default_rng(0)
    return (random.poisson(photons) + random.normal(100, 2, photons.shape)).round().astype("u2")


def difference(first, second):
    """The share of the light that lies elsewhere."""
    shape = np.maximum(first.shape, second.shape)
    a, b = (np.pad(one / one.sum(), (shape - one.shape)[:, None] // 2) for one in (first, second))
    return np.abs(a - b).sum() / 2


def fine_widths(**optics):
    """In µm, along Z and X."""
    psf = hush.make_psf(**OIL | optics, spacing=(0.02, 0.01, 0.01), shape=(121, 1, 61))
    return np.array(widths(psf))[::2] * (0.02, 0.01)


def test_the_focal_plane_is_the_airy_pattern():
    line = hush.make_psf(**OIL, spacing=(0.01, 0.01), shape=(1, 201))[0, 100:]
    v = 2 * math.pi * 1.3 / 0.52 * 0.01 * np.arange(1e-9, 101)
    np.testing.assert_allclose(line / line[0], (2 * j1(v) / v) ** 2, atol=0.005)


@pytest.mark.parametrize(
    ("optics", "axial", "lateral"),
    [
        ({}, 0.88, 0.51),
        ({"microscope": "confocal", "pinhole": 0.1}, 0.64, 0.37),
        ({"microscope": "confocal", "pinhole": 20}, 0.88, 0.51),
        ({"microscope": "two-photon"}, 0.64, 0.37),
    ],
)
def test_widths_are_the_textbooks(optics, axial, lateral):
    na = 1.1
    expected = axial * 0.52 / (1.51 - math.sqrt(1.51**2 - na**2)), lateral * 0.52 / na
    np.testing.assert_allclose(fine_widths(**optics, na=na), expected, rtol=0.03)


def test_a_pinhole_of_one_airy_unit_lies_between():
    small, usual, wide = (fine_widths(microscope="confocal", pinhole=size) for size in (0.1, 1, 5))
    assert (1.1 * small < usual).all()
    assert (usual < wide).all()


@pytest.mark.parametrize("microscope", ["widefield", "confocal", "two_photon"])
def test_a_mismatch_makes_it_long_and_lopsided_but_leaves_it_centred(microscope):
    optics = OIL | {"microscope": microscope, "spacing": (0.1, 0.08, 0.08), "shape": (41, 21, 21)}
    matched = hush.make_psf(**optics, depth=15)
    psf = hush.make_psf(**optics, depth=15, sample_index="water")
    assert psf.argmax() == psf.size // 2
    assert widths(psf)[0] > 1.3 * widths(matched)[0]
    assert difference(matched, matched[::-1]) < 1e-4 < 0.1 < difference(psf, psf[::-1])
    np.testing.assert_array_equal(prepared(psf), psf)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"immersion": "air"}, "needs an immersion"),
        ({"immersion": "honey"}, "one of air, water"),
        ({"wavelength": 0.52}, "wavelength must be"),
        ({"na": None}, "needs na"),
        ({"spacing": (250, 100, 100)}, "in µm"),
        ({"spacing": (0.1, 0.1), "shape": (5, 5, 5)}, "three sizes"),
    ],
)
def test_impossible_optics_are_explained(wrong, cause):
    with pytest.raises(HushError, match=cause):
        hush.make_psf(**OIL | {"spacing": VOXEL} | wrong)


def test_a_computed_psf_is_left_as_it_is():
    plane = hush.make_psf(**OIL, spacing=VOXEL[1:])
    np.testing.assert_array_equal(prepared(plane), plane[None])
    np.testing.assert_array_equal(prepared_psf(WIDEFIELD, VOXEL, VOXEL), WIDEFIELD)
    np.testing.assert_array_equal(prepared(np.fft.ifftshift(WIDEFIELD)), WIDEFIELD)


def test_offset_noise_and_hot_pixels_go_and_the_haze_stays():
    measured = on_camera(np.pad(WIDEFIELD, ((0, 3), (9, 0), (0, 4))) / WIDEFIELD.max() * 20000)
    measured[:, 5, 7] = 65535
    psf = prepared(measured)
    assert difference(psf, WIDEFIELD) < 0.07
    assert psf.max() == pytest.approx(WIDEFIELD.max(), rel=0.04)


def test_it_is_resampled_and_cut_to_size():
    spacing = (0.125, 0.05, 0.05)
    fine = hush.make_psf(**OIL, spacing=spacing, shape=(29, 45, 45))
    assert difference(prepared_psf(fine, spacing, VOXEL), WIDEFIELD[8:-8, 12:-12, 12:-12]) < 0.03
    assert prepared(hush.make_psf(**OIL, spacing=VOXEL, shape=(91, 9, 120))).shape == (81, 9, 97)


@settings(max_examples=10)
@given(
    st.tuples(*[st.integers(22, 29)] * 3),
    st.tuples(*[st.floats(-4, 4)] * 3),
    st.booleans(),
    st.booleans(),
)
def test_any_spot_comes_back_centred_and_then_stays(shape, shift, is_measured, is_wrapped):
    light = 5000 * spot(shape, np.array(shape) // 2 + np.array(shift) / (4 if is_wrapped else 1))
    light = on_camera(light) if is_measured else light
    psf = prepared(np.fft.ifftshift(light) if is_wrapped else light)
    assert (psf.dtype, psf.size % 2, psf.min() >= 0) == (np.float32, 1, True)
    assert psf.sum() == pytest.approx(1, abs=1e-5)
    assert difference(psf, spot((15, 15, 15), (7, 7, 7))) < 0.08
    np.testing.assert_array_equal(prepared(psf), psf)


@pytest.mark.parametrize(
    ("psf", "cause"),
    [
        (np.zeros((0, 3)), "empty"),
        (np.full((3, 3), np.nan), "not finite"),
        (np.zeros((3, 3)), "no light"),
        (np.ones((3, 3)), "flat"),
        (np.ones((2, 3, 3, 3)), "single channel"),
        (-WIDEFIELD, "No light"),
        (1 - WIDEFIELD / WIDEFIELD.max(), "No light"),
        (on_camera(np.zeros((9, 30, 30))), "No light"),
        (WIDEFIELD[15:], "cut off"),
    ],
)
def test_a_useless_psf_is_explained(psf, cause):
    with pytest.raises(HushError, match=cause):
        prepared(psf)


def field(*beads, shape=(21, 96, 96)):
    return on_camera(sum(height * spot(shape, place) for height, *place in beads)).clip(0, 4095)


SINGLES = (900, 10.3, 14.5, 15.2), (1000, 9.6, 47.8, 14.4), (1100, 10.5, 80.1, 16.7)
SPOILT = {
    "saturated": [(9000, 10, 15, 48)],
    "crowded": [(1000, 10, 48, 45), (1000, 10, 50, 51)],
    "cut by the border": [(1000, 10, 94, 48)],
}
CLUMPS = (1000, 10, 15, 80), (1000, 10, 17, 82), (2200, 10, 80, 80)


def test_only_single_beads_are_averaged():
    beads = field(*SINGLES, *CLUMPS, *(bead for some in SPOILT.values() for bead in some))
    beads[:, 48, 80] = 4000
    psf = hush.measure_psf(beads)
    assert difference(psf, spot((15, 15, 15), (7, 7, 7))) < 0.04
    assert difference(prepared(field(*SINGLES)), psf) < 0.04


def test_a_glow_that_grows_with_depth_is_no_part_of_the_psf():
    glow = np.linspace(0, 30, 21)[:, None, None]
    psf = hush.measure_psf(field(*SINGLES, shape=(21, 96, 32)) + glow)
    assert difference(psf, spot((15, 15, 15), (7, 7, 7))) < 0.05


def test_beads_come_as_planes_lazy_arrays_and_files(tmp_path):
    beads = field(*SINGLES, shape=(21, 96, 32))
    psf = hush.measure_psf(beads)
    tifffile.imwrite(tmp_path / "beads.tif", beads, imagej=True, metadata={"axes": "ZYX"})
    np.testing.assert_array_equal(hush.measure_psf(hush.read(tmp_path / "beads.tif")), psf)
    np.testing.assert_array_equal(hush.measure_psf(da.from_array(beads.T), axes="XYZ"), psf)
    assert difference(hush.measure_psf(beads[10]), psf[len(psf) // 2]) < 0.05
    with pytest.raises(HushError, match="one channel"):
        hush.measure_psf(beads, axes="CYX")


@pytest.mark.parametrize(("cause", "beads"), [*SPOILT.items(), ("No bead", [(0, 0, 0, 0)])])
def test_the_lack_of_a_single_bead_is_explained(cause, beads):
    with pytest.raises(HushError, match=cause):
        hush.measure_psf(field(*beads))


@pytest.mark.parametrize(("edge", "width"), [(5, 0.7), (7, 1.2), (9, 1.5)])
def test_a_small_psf_loses_its_offset(edge, width):
    psf = np.exp(
        -((np.indices((5, edge, edge)).T - [2, edge // 2, edge // 2]) ** 2).sum(-1).T / 2 / width**2
    )
    found = prepared_psf(np.rint(3000 * psf + 500), None, None)
    assert found.max() == pytest.approx(psf.max() / psf.sum(), rel=0.15)


@pytest.mark.parametrize("width", [1, 2, 4, 8])
def test_the_core_of_a_psf_is_not_taken_for_an_offset(width):
    psf = np.exp(-((np.indices((7, 7)) - 3) ** 2).sum(0) / 2 / width**2)
    np.testing.assert_allclose(prepared_psf(psf, None, None)[0], psf / psf.sum(), rtol=1e-4)


@pytest.mark.parametrize(
    ("edge", "width", "offset"), [(9, 1.5, 0.1), (11, 2, 0.1), (11, 1.5, 0.02)]
)
def test_a_small_psf_loses_an_offset_that_is_as_low_as_its_tail(edge, width, offset):
    psf = np.exp(-((np.indices((edge, edge)) - edge // 2) ** 2).sum(0) / 2 / width**2)
    found = prepared_psf(psf + offset, None, None)
    assert found.max() == pytest.approx(psf.max() / psf.sum(), rel=0.08)
