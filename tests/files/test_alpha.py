"""A fourth sample is alpha only in bytes, or where the file or the user says so."""

import imagecodecs
import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from napari.layers import Image as Layer

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.io.reading import read_image

FOUR = np.rint(np.random.default_rng(0).normal(100, 5, (40, 48, 4))).astype(np.uint16)


def keeps_fourth(result):
    assert result[..., :3].std() < 3
    if np.array_equal(result[..., 3], FOUR[..., 3]):
        return True
    assert result[..., 3].std() < 3
    return False


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "f4", "f8"])
@pytest.mark.parametrize("wrapped", [np.asarray, xr.DataArray])
def test_only_bytes_are_rgba_by_themselves(dtype, wrapped):
    assert keeps_fourth(hush.denoise(wrapped(FOUR.astype(dtype)), "gaussian")) == (dtype == "u1")


def test_the_fourth_channel_does_not_depend_on_the_tiles_or_the_others():
    result = hush.denoise(FOUR, "nlm", chunks=17)
    np.testing.assert_allclose(result[..., 3], hush.denoise(FOUR[..., 3], "nlm"), atol=1e-3)


def test_the_user_may_say_that_it_is_colour():
    assert keeps_fourth(hush.denoise(FOUR, "gaussian", axes="YXS"))
    assert keeps_fourth(hush.denoise(FOUR, "gaussian", color=True))
    assert keeps_fourth(hush.denoise(xr.DataArray(FOUR, dims=["y", "x", "rgba"]), "gaussian"))
    assert hush.estimate_noise(FOUR, color=True).shape == (3,)
    assert hush.estimate_noise(FOUR).shape == (4,)


def test_a_recipe_reads_its_image_as_it_did():
    stored = hush.make_recipe(FOUR.astype(np.uint8), "gaussian").lock()
    assert keeps_fourth(hush.denoise(FOUR, recipe=stored))


@pytest.mark.parametrize(("dtype", "axes"), [("u2", "YXS"), ("u1", "YXC")])
def test_a_recipes_python_says_what_four_samples_are(dtype, axes, tmp_path):
    hush.save(FOUR.astype(dtype), tmp_path / "a.tif", axes=axes)
    recipe = hush.make_recipe(hush.read(tmp_path / "a.tif"), "gaussian")
    assert f"axes={axes!r}" in recipe.python_call()


@pytest.mark.parametrize(("dtype", "axes"), [("u1", "YXS"), ("u2", "YXC")])
def test_a_plain_zarr_goes_by_its_type(dtype, axes, tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=FOUR.astype(dtype))
    assert hush.read(tmp_path / "a.zarr").axes == axes


def test_four_samples_beside_named_channels_are_not_c_again():
    array = xr.DataArray(np.stack([FOUR, FOUR]), dims=["channel", "a", "b", "d"])
    assert hush.make_recipe(array, "gaussian").derived.axes == "CYX?"


@pytest.mark.parametrize("dtype", ["u2", "f4"])
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.zarr"])
def test_saved_channels_are_not_labelled_alpha(dtype, name, tmp_path):
    hush.save(FOUR.astype(dtype), tmp_path / name)
    saved = read_image(tmp_path / name)
    assert (saved.length("C"), saved.channels, saved.rgb) == (4, [], False)
    np.testing.assert_array_equal(saved.in_order("YXC").data, FOUR)
    if name.endswith(".tif"):
        with tifffile.TiffFile(tmp_path / name) as file:
            assert not any(file.pages.first.extrasamples)


def test_a_png_takes_four_deep_samples_only_as_colour(tmp_path):
    with pytest.raises(hush.HushError, match="axes YXS"):
        hush.save(FOUR, tmp_path / "a.png")
    hush.save(FOUR, tmp_path / "a.png", axes="YXS")
    np.testing.assert_array_equal(imagecodecs.imread(tmp_path / "a.png"), FOUR)


def test_the_float_result_of_deep_rgba_keeps_alpha_and_names_it(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", FOUR, photometric="rgb", extrasamples=["unassalpha"])
    main(["denoise", str(tmp_path / "a.tif"), "-o", str(tmp_path / "b.tif"), "--method=gaussian"])
    result = read_image(tmp_path / "b.tif").in_order("YXC")
    assert keeps_fourth(result.data)
    assert result.channels[3]["label"] == "alpha"


def test_a_layer_that_shows_its_fourth_sample_as_alpha_keeps_it():
    assert keeps_fourth(hush.denoise(Layer(FOUR, rgb=True), "gaussian").data)
    assert not keeps_fourth(hush.denoise(Layer(FOUR), "gaussian", axes="YXC").data)
