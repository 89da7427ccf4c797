"""Every registered method is held to every clause of the image contract."""

from functools import partial

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from napari.layers import Image

import napari_hush as hush
from tests.images import gain_db, noisy, photo, rms

SIGMA = 20
CLEAN = photo(96)[:83]
NOISY = noisy(CLEAN, SIGMA)
CLAUSES = []


def clause(check):
    CLAUSES.append(check)
    return check


@clause
def it_removes_noise(denoise, _):
    assert gain_db(CLEAN, NOISY, denoise(NOISY)) > 2.5


@clause
def gain_and_offset_are_kept(denoise, _):
    image = NOISY.astype(np.float64)
    expected = denoise(image)
    for gain, offset in [(1e-8, 0), (1, 60000), (250, -3000)]:
        found = (denoise(gain * image + offset) - offset) / gain
        assert rms(found - expected) < 0.003 * SIGMA


@clause
def flat_regions_keep_their_mean(denoise, method):
    if method == "median":
        return
    photons = np.repeat([[3.0] * 128 + [300.0] * 128], 160, axis=0)
    for image in (noisy(photons, 5), np.random.default_rng(0).poisson(photons)):
        result = denoise(image)
        for half in (np.s_[:, :110], np.s_[:, 146:]):
            assert abs(result[half].mean() - image[half].mean()) < 0.05 * image[half].std()


@clause
def sparse_photons_keep_their_mean(denoise, method):
    if method == "median":
        return
    for photons in (0.02, 0.1, 0.5):
        image = np.random.default_rng(0).poisson(photons, (128, 128))
        assert abs(denoise(image).mean() - image.mean()) < 0.05 * image.std()


@clause
def a_hot_pixel_matters_only_nearby(denoise, _):
    image = NOISY.copy()
    image[3, 3] = 65535
    far = np.s_[40:, 40:]
    assert gain_db(CLEAN[far], denoise(NOISY)[far], denoise(image)[far]) > -0.6


@clause
def every_type_is_accepted(denoise, _):
    image = (NOISY[:40, :40] / 3).clip(0, 100).round()
    expected = denoise(image)
    for name in ["u1", "i1", ">u2", "<i2", "u4", ">i4", "u8", "i8", "f2", ">f4", "f8", ">f8"]:
        result = denoise(image.astype(name))
        assert result.dtype == (np.float64 if name.endswith("f8") else np.float32)
        np.testing.assert_allclose(result, expected, atol=1e-4)


@clause
def the_same_type_rounds_and_never_wraps(denoise, _):
    image = noisy(np.where(CLEAN > 100, 255, 0), 30).clip(0, 255).astype(np.uint8)
    result = denoise(image, dtype="same")
    assert result.dtype == np.uint8
    assert np.abs(result - denoise(image).clip(0, 255)).max() <= 0.5001


@clause
def the_input_is_never_written(denoise, _):
    view = np.asfortranarray(np.repeat(NOISY, 2, axis=1))[::-1, ::2]
    view.flags.writeable = False
    np.testing.assert_array_equal(denoise(view), denoise(NOISY[::-1].copy()))


@clause
def axes_may_come_in_any_order(denoise, _):
    stack = noisy(np.broadcast_to(CLEAN[:40, :44], (2, 3, 40, 44)), SIGMA)
    expected = denoise(stack, axes="TCYX")
    found = denoise(stack.transpose(3, 1, 2, 0), axes="xcyt")
    np.testing.assert_array_equal(found, expected.transpose(3, 1, 2, 0))


@clause
def channels_do_not_bleed_and_alpha_passes(denoise, _):
    rgba = noisy(np.full((48, 48, 4), 60), 8).clip(0, 255).astype(np.uint8)
    spotted = rgba.copy()
    spotted[10:14, 10:14, 0] = 250
    plain, result = denoise(rgba), denoise(spotted)
    assert result.dtype == np.uint8
    np.testing.assert_array_equal(result[..., 1:3], plain[..., 1:3])
    np.testing.assert_array_equal(result[..., 3], rgba[..., 3])
    assert result[..., 1].std() < rgba[..., 1].std() / 2


@clause
def a_photograph_gains_from_its_colour(denoise, _):
    clean = np.stack([CLEAN] * 3, axis=-1)
    image = noisy(clean, SIGMA)
    assert gain_db(clean, denoise(image), denoise(image, color=True)) > 1


@clause
def unnamed_planes_are_measured_apart(denoise, _):
    planes = np.stack([noisy(CLEAN, 3), 100 * noisy(CLEAN, 30)])
    np.testing.assert_array_equal(denoise(planes), [denoise(plane) for plane in planes])


@clause
def padding_does_not_count_as_quiet(denoise, _):
    result = denoise(np.pad(NOISY, 120))[120:-120, 120:-120]
    inner = np.s_[8:-8, 8:-8]
    assert gain_db(CLEAN[inner], denoise(NOISY)[inner], result[inner]) > -0.6


@clause
def tiles_are_invisible(denoise, _):
    image = noisy(photo(150)[:131], SIGMA)
    image[40:75, 50:70] = np.nan
    whole = denoise(image, chunks=1000)
    with dask.config.set(scheduler="synchronous"):
        odd = denoise(image, chunks=37)
    with dask.config.set(num_workers=5):
        lazy = denoise(da.from_array(image, chunks=(29, 64)), chunks=51).compute()
    for result in (odd, lazy, denoise(image)):
        known = np.isfinite(image)
        assert rms((result - whole)[known]) < 0.001 * SIGMA


@clause
def lazy_input_gives_a_lazy_result(denoise, _):
    reads = []

    def read(block):
        reads.append(block.shape)
        return block

    result = denoise(da.from_array(NOISY, chunks=32).map_blocks(read, meta=NOISY[:0, :0]))
    assert isinstance(result, da.Array)
    assert not reads
    np.testing.assert_allclose(result.compute(), denoise(NOISY), atol=1e-3)
    from_zarr = denoise(zarr.array(NOISY, chunks=(50, 50)))
    assert isinstance(from_zarr, da.Array)
    np.testing.assert_array_equal(from_zarr.compute(), result.compute())


@clause
def any_shape_works(denoise, _):
    for shape in [(1, 1), (1, 70), (70, 1), (2, 3), (7, 9), (2, 1, 5), (13, 17)]:
        image = noisy(np.full(shape, 100), SIGMA)
        result = denoise(image)
        assert result.shape == shape
        assert result.std() <= image.std() * 1.001
        assert rms(denoise(image, chunks=3) - result) < 0.001 * SIGMA


@clause
def missing_stays_missing(denoise, _):
    image = NOISY + 5000
    image[5, 5], image[60, 7], image[0, 0] = np.nan, np.inf, -np.inf
    image[30:50, 40:90] = np.nan
    result, known = denoise(image), np.isfinite(image)
    np.testing.assert_array_equal(result[~known], image[~known])
    assert gain_db(CLEAN[known], denoise(NOISY)[known], result[known] - 5000) > -0.5
    assert np.isnan(denoise(np.full((9, 9), np.nan))).all()


@clause
def a_constant_comes_back_unchanged(denoise, _):
    for value in (0, 0.1, 60000):
        image = np.full((20, 30), value, np.float32)
        np.testing.assert_array_equal(denoise(image), image)
        np.testing.assert_array_equal(denoise(image, sigma=5), image)


@clause
def a_layer_keeps_its_place(denoise, _):
    data = np.stack([NOISY, NOISY])
    layer = Image(
        data.copy(),
        name="cells",
        scale=(2, 0.3, 0.3),
        translate=(1, 5, 7),
        rotate=20,
        shear=(0, 0, 0.2),
        affine=[[1, 0, 0, 0], [0, 2, 0, 3], [0, 0, 1, 4], [0, 0, 0, 1]],
        units=("um", "um", "um"),
        axis_labels=("z", "y", "x"),
        colormap="magenta",
        contrast_limits=(10, 200),
        blending="additive",
    )
    layer.contrast_limits_range = (-100, 900)
    result = denoise(layer)
    np.testing.assert_array_equal(result.data, denoise(data, axes="ZYX"))
    for name in ("scale", "translate", "rotate", "shear", "contrast_limits_range"):
        np.testing.assert_allclose(getattr(result, name), getattr(layer, name), atol=1e-12)
    for name in ("units", "axis_labels", "colormap", "contrast_limits", "blending"):
        assert getattr(result, name) == getattr(layer, name)
    np.testing.assert_allclose(result.data_to_world((1, 2, 3)), layer.data_to_world((1, 2, 3)))
    np.testing.assert_array_equal(layer.data, data)
    assert (layer.name, layer.metadata) == ("cells", {})


@pytest.mark.parametrize("check", CLAUSES, ids=lambda check: check.__name__)
@pytest.mark.parametrize("method", hush.methods())
def test_contract(method, check):
    check(partial(hush.denoise, method=method), method)
