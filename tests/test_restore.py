from functools import partial

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from napari.layers import Image, Labels
from scipy.ndimage import convolve, gaussian_filter
from skimage.restoration import inpaint_biharmonic, wiener

import napari_hush as hush
from napari_hush import HushError
from napari_hush.restoration.image_step import ImageStep
from napari_hush.restoration.psf import checked_psf, gaussian_psf
from tests import test_contract as contract
from tests.images import gain_db, noisy, photo, rms

SCENE = photo(168)
INNER = np.s_[20:-20, 20:-20]
CLEAN = SCENE[INNER]
#: As through a lens, light from outside the frame is blurred into it.
BLURRED = noisy(gaussian_filter(SCENE, 1.6)[INNER], 2)
KNOWN = np.random.default_rng(0).random(CLEAN.shape) < 0.5
FRAME = np.pad(np.zeros((120, 120), bool), 4, constant_values=True)


def test_deblurring_beats_wiener_and_does_not_ring_at_the_borders():
    result = hush.restore(BLURRED, width=1.6)
    padded = np.pad(BLURRED, 20, "symmetric")
    peers = (
        wiener(padded, gaussian_psf(1.6), b, clip=False)[INNER] for b in np.geomspace(1e-4, 1, 17)
    )
    assert gain_db(CLEAN, min(peers, key=lambda peer: rms(peer - CLEAN)), result) > 0.5
    assert gain_db(CLEAN[FRAME], BLURRED[FRAME], result[FRAME]) > 1.5
    assert result.mean() == pytest.approx(BLURRED.mean(), abs=0.15)


@pytest.mark.parametrize("shape", [(5, 7), (4, 6)])
def test_a_lopsided_psf_is_a_convolution_of_any_sum(shape):
    psf = np.tril(np.ones(shape)) * np.arange(1, shape[1] + 1)
    image = noisy(convolve(SCENE, psf / psf.sum())[INNER], 1)
    assert gain_db(CLEAN, image, hush.restore(image, psf=Image(7 * psf), sigma=1)) > 6


def test_the_image_step_is_equation_8():
    rng = np.random.default_rng(0)
    psf, known = checked_psf(rng.random((3, 3))), rng.random((6, 7)) < 0.8
    y, z = (100 * rng.random(shape, np.float32) for shape in [(6, 7), (8, 9)])
    columns = [convolve(unit.reshape(8, 9), psf)[1:-1, 1:-1][known] for unit in np.eye(72)]
    h = np.transpose(columns)
    doubt = rng.choice(np.float32([1, 1, 30]), known.shape)
    trusted = h.T / doubt[known]
    expected = np.linalg.solve(trusted @ h + 0.1 * np.eye(72), trusted @ y[known] + 0.1 * z.ravel())
    found = ImageStep(psf, y, known, doubt, sigma=0.005)(z, 0.1)
    np.testing.assert_allclose(found.ravel(), expected, atol=0.03)


def test_shot_noise_in_bright_objects_is_not_amplified():
    clean = 5.0 + 2000 * (np.hypot(*np.indices((128, 128)) - 64) < 14)
    image = np.random.default_rng(0).poisson(gaussian_filter(clean, 1.6))
    result = hush.restore(image, width=1.6)
    assert gain_db(clean, image, result) > 3
    assert result[58:70, 58:70].std() < image[58:70, 58:70].std()


def test_a_saturated_bead_stays_brightest_in_its_middle():
    clean = np.full((64, 64), 10.0)
    clean[32, 32] = 15000
    image = noisy(gaussian_filter(clean, 1.9), 2).clip(0, 255).astype(np.uint8)
    result = hush.restore(image, width=1.6)
    assert result[32, 32] > 0.95 * result.max() > 240
    assert result.min() > -80


def test_padding_and_a_hot_pixel_do_not_ring():
    padded = hush.restore(np.pad(BLURRED + 100, 16), width=1.6)
    assert -100 < padded.min() < padded.max() < 450
    image = BLURRED.copy()
    image[60, 60] = 65535
    result = hush.restore(image, width=1.6)
    others = image < 65535
    assert gain_db(CLEAN[others], BLURRED[others], result[others]) > 2
    assert rms(hush.restore(image, width=1.6, chunks=62) - result) < 0.1


@pytest.mark.parametrize(
    "check",
    [
        contract.gain_and_offset_are_kept,
        contract.the_same_type_rounds_and_never_wraps,
        contract.the_input_is_never_written,
        contract.axes_may_come_in_any_order,
        contract.unnamed_planes_are_measured_apart,
        contract.lazy_input_gives_a_lazy_result,
        contract.a_constant_comes_back_unchanged,
        contract.a_layer_keeps_its_place,
    ],
)
def test_deblurring_keeps_the_contract(check):
    check(partial(hush.restore, width=1), "restore")


def test_inpainting_beats_biharmonic_and_keeps_known_pixels():
    result = hush.restore(np.where(KNOWN, CLEAN, 9999), mask=KNOWN, sigma=0)
    assert gain_db(CLEAN, inpaint_biharmonic(CLEAN, ~KNOWN), result) > 0.5
    np.testing.assert_allclose(result[KNOWN], CLEAN[KNOWN], atol=1e-3)
    np.testing.assert_array_equal(hush.restore(np.where(KNOWN, CLEAN, np.nan), sigma=0), result)
    np.testing.assert_array_equal(
        hush.restore(CLEAN, mask=np.where(KNOWN, 1, np.nan), sigma=0), result
    )
    painted = hush.restore(Image(CLEAN, scale=(2, 2)), mask=Labels(3 * ~KNOWN), sigma=0)
    np.testing.assert_array_equal(painted.data, result)
    assert list(painted.scale) == [2, 2]


def test_a_blur_alone_leaves_nan_and_with_a_mask_fills_it():
    image = BLURRED.copy()
    image[50:56, 60:66] = np.nan
    known = np.isfinite(image)
    kept = hush.restore(image, width=1.6, sigma=2)
    np.testing.assert_array_equal(np.isfinite(kept), known)
    assert gain_db(CLEAN[known], BLURRED[known], kept[known]) > 2
    assert gain_db(CLEAN, BLURRED, hush.restore(image, width=1.6, mask=KNOWN, sigma=2)) > 1


@pytest.mark.parametrize("options", [{"width": 1.6}, {"mask": np.tile(KNOWN, 3)[:64]}])
def test_units_are_kept_and_no_seam_shows(options):
    image = np.tile(BLURRED, 3)[:64].astype(float)
    whole = hush.restore(image, chunks=999, **options)
    lazy = hush.restore(da.from_array(image, chunks=50), chunks=131, **options)
    assert rms(lazy.compute() - whole) < 0.05
    assert rms((hush.restore(1e-5 * image + 7, **options) - 7) / 1e-5 - whole) < 0.1


def test_one_planes_mask_serves_a_colour_stack_and_spares_alpha():
    stack = np.broadcast_to(CLEAN[None, :40, :44, None], (2, 40, 44, 4)).astype(np.uint8)
    damaged = stack * KNOWN[:40, :44, None]
    result = hush.restore(damaged, mask=KNOWN[:40, :44], sigma=0)
    assert result.dtype == np.uint8
    assert rms(result[..., :3] - stack[..., :3].astype(float)) < 10
    np.testing.assert_array_equal(result[..., 3], damaged[..., 3])


@given(st.integers(1, 20), st.integers(1, 20), st.floats(0.1, 3))
def test_no_noise_stays_finite_and_a_constant_stays(height, width, blur):
    assert np.isfinite(hush.restore(CLEAN[:height, :width], width=blur, sigma=0)).all()
    assert (hush.restore(np.full((height, width), 7), width=blur) == 7).all()


def holed(edge):
    known = np.ones(CLEAN.shape, bool)
    known[30 : 30 + edge, 30 : 30 + edge] = False
    return known


def test_the_largest_hole_is_filled_within_the_images_range():
    result = hush.restore(CLEAN, mask=holed(48))
    assert CLEAN.min() - 20 < result.min() < result.max() < CLEAN.max() + 20
    with pytest.raises(HushError, match="48 pixels across"):
        hush.restore(da.from_array(CLEAN), mask=holed(49), chunks=50).compute()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"psf": np.zeros((5, 5))}, "empty"),
        ({"psf": np.zeros((0, 0))}, "empty"),
        ({"psf": [[1, np.nan]]}, "not finite"),
        ({"psf": np.ones((129, 3))}, "not swapped"),
        ({"psf": np.ones((67, 67))}, "limit of 65"),
        ({"psf": np.ones((3, 5, 5))}, "one plane"),
        ({"psf": [[-1, 2, -1]]}, "negative"),
        ({"psf": 100 + 9000 * gaussian_psf(2)}, "flat background"),
        ({"psf": 1 - 20 * gaussian_psf(2)}, "inverted"),
        ({"psf": np.ones((3, 3)), "width": 1}, "only one"),
        ({"width": 9}, "from 0.1 to 8"),
        ({"mask": KNOWN[:9]}, r"\(9, 128\).*\(128, 128\)"),
        ({"mask": holed(49)}, "48 pixels across"),
        ({"mask": np.zeros((128, 128))}, "inverted"),
        ({}, "nothing to restore"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(HushError, match=message):
        hush.restore(CLEAN, **options)


def test_a_psf_may_not_be_larger_than_the_image():
    with pytest.raises(HushError, match="larger than the image"):
        hush.restore(CLEAN[:20], psf=np.ones((23, 3)))


@pytest.mark.parametrize("undo", [hush.restore, hush.deconvolve])
def test_a_lazy_result_is_saved_as_it_is_seen(undo, tmp_path):
    image = da.from_array(np.tile(BLURRED, 6)[:40])
    lazy = undo(image, psf=gaussian_psf(1.6))
    hush.save(lazy, tmp_path / "saved.tif")
    np.testing.assert_array_equal(hush.read(tmp_path / "saved.tif").data, lazy.compute())
