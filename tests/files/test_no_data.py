"""A declared no-data value is missing data, and stays declared."""

from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from napari.layers import Image as Layer

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.image.image import Image
from napari_hush.image.no_data import NoData
from napari_hush.io.reading import read_image, read_note
from napari_hush.run.assessment import assess
from napari_hush.run.region import RegionRunner
from napari_hush.training.images import collect, list_inputs
from tests.placed import opened

RNG = np.random.default_rng(0)
CLEAN = 100 + 30 * np.sin(np.arange(72) / 12) * np.cos(np.arange(64)[:, None] / 15)
NOISY = np.rint(RNG.normal(CLEAN, 5))
MISSING = RNG.random(CLEAN.shape) < 0.03
MISSING[20:26, 30:38] = True
WITH_NAN = np.where(MISSING, np.nan, NOISY).astype(np.float32)
CASES = [("f4", -9999), ("u2", 0), ("u2", 65_535), ("u1", 255), ("i2", -32_768), ("f4", np.nan)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def marked(dtype="f4", value=-9999, pixels=NOISY):
    return np.where(MISSING, value, pixels).astype(dtype)


def declared(pixels, value=-9999, name="_FillValue"):
    return xr.DataArray(pixels, attrs={name: value})


def write(name, pixels, value=-9999, **options):
    tifffile.imwrite(name, pixels, extratags=[(42_113, "s", 0, str(value), True)], **options)


def denoise(source, target, *more):
    main(["denoise", source, "-o", target, "--method", "gaussian", *more])


def tag_of(name):
    with tifffile.TiffFile(name) as file:
        return file.pages.first.tags.valueof(42_113)


def assert_like_nan(result, of_nan, value=-9999):
    np.testing.assert_allclose(result, np.where(MISSING, value, of_nan), rtol=0, atol=1e-3)


@pytest.mark.parametrize(("dtype", "value"), CASES)
def test_a_tiffs_value_is_treated_as_nan_is_and_stays_declared(dtype, value):
    write("a.tif", marked(dtype, value), value)
    denoise("a.tif", "b.tif")
    assert_like_nan(tifffile.imread("b.tif"), hush.denoise(WITH_NAN, "gaussian"), value)
    assert tag_of("b.tif") == str(value)


@pytest.mark.parametrize("name", ["_FillValue", "nodata"])
def test_an_xarrays_value_whatever_the_tiles(name):
    lazy = declared(da.from_array(marked("u2", 0), 25), np.uint16(0), name)
    assert_like_nan(hush.denoise(lazy, "nlm", chunks=19), hush.denoise(WITH_NAN, "nlm"), 0)


def test_neighbouring_planes_and_error_bars():
    frames = np.rint(RNG.normal(CLEAN, 5, (3, *CLEAN.shape)))
    options = {"axes": "TYX", "volume": True, "uncertainty": True}
    result, error = hush.denoise(declared(marked("i2", pixels=frames)), **options)
    of_nan, its_error = hush.denoise(marked(value=np.nan, pixels=frames), **options)
    assert_like_nan(result, of_nan)
    assert_like_nan(error, its_error, np.nan)


def test_each_missing_pixel_comes_out_as_it_went_in():
    pixels = marked()
    pixels[0, :3] = np.nan, np.inf, -9999
    np.testing.assert_array_equal(hush.denoise(declared(pixels), "gaussian")[0, :3], pixels[0, :3])


def test_every_step_of_a_recipe():
    write("a.tif", marked("u2", 0), 0)
    denoise("a.tif", "b.tif")
    denoise("b.tif", "c.tif")
    main(["denoise", "a.tif", "-o", "again.tif", "--recipe", "c.tif"])
    twice = hush.denoise(hush.denoise(WITH_NAN, "gaussian"), "gaussian")
    assert_like_nan(tifffile.imread("again.tif"), twice, 0)


def test_a_bare_arrays_recipe_keeps_the_declaration():
    recipe = hush.make_recipe(WITH_NAN, "gaussian")
    assert_like_nan(
        hush.denoise(declared(marked()), recipe=recipe), hush.denoise(WITH_NAN, "gaussian")
    )


def test_restoring_fills_them_or_leaves_them_as_it_does_nan():
    image = declared(marked("u2", 0)[16:40, 24:48], 0)
    holes, of_nan = MISSING[16:40, 24:48], WITH_NAN[16:40, 24:48]
    options = {"sigma": 5, "stride": 8}
    np.testing.assert_allclose(hush.restore(image, **options), hush.restore(of_nan, **options))
    sharp = hush.restore(image, width=0.6, dtype="same", **options)
    np.testing.assert_array_equal(sharp == 0, holes)


def test_added_noise_spares_them_and_makes_no_more():
    noisy = hush.add_noise(declared(marked("u1", 0), 0), 90, salt_pepper=0.2, dtype="same")
    np.testing.assert_array_equal(noisy == 0, MISSING)
    salted = hush.add_noise(declared(marked()), salt_pepper=0.2)
    assert salted[~MISSING].min() == NOISY[~MISSING].min()


def test_measurements_leave_them_out():
    image, result = declared(marked("u1", 0), 0), hush.denoise(WITH_NAN, "gaussian")
    noise = hush.estimate_noise(image)
    assert noise == hush.estimate_noise(WITH_NAN)
    np.testing.assert_array_equal(noise.map(image), noise.map(WITH_NAN))
    assert hush.psnr(image, CLEAN) == hush.psnr(WITH_NAN, CLEAN, data_range=255)
    assert hush.ssim(CLEAN, image) == hush.ssim(CLEAN, WITH_NAN)
    found, expected = hush.check(image, marked("f4", 0, result)), hush.check(WITH_NAN, result)
    assert found.sentence == expected.sentence
    np.testing.assert_array_equal(found.residual, expected.residual)


def test_a_report_shows_them_as_missing():
    (found,) = assess(Image.of(declared(marked())), marked(pixels=CLEAN), None)
    assert found.sigma == pytest.approx(5, rel=0.1)
    np.testing.assert_array_equal(np.isnan([found.before, found.after]), [MISSING] * 2)


def test_the_psnr_command(capsys):
    tifffile.imwrite("clean.tif", CLEAN)
    write("a.tif", marked())
    main(["psnr", "clean.tif", "a.tif"])
    assert f"{hush.psnr(CLEAN, WITH_NAN):.2f} dB" in capsys.readouterr().out


def test_a_layer_and_its_preview():
    write("a.tif", marked())
    (layer,) = opened(Path("a.tif"))
    result = hush.denoise(layer, "gaussian")
    assert_like_nan(result.data, hush.denoise(WITH_NAN, "gaussian"))
    hush.save(result, "b.tif")
    assert tag_of("b.tif") == "-9999"
    runner, window = RegionRunner(read_image(Path("a.tif"))), np.s_[10:30, 20:50]
    preview = runner.run(hush.Recipe("gaussian"), window, lambda *_: None)
    np.testing.assert_array_equal(preview.pixels, result.data[window])


def test_a_composite_of_layers_that_declare_different_values():
    write("a.tif", marked("u2", 0), 0)
    write("b.tif", marked("u2", 65_535), 65_535)
    hush.save([*opened(Path("a.tif")), *opened(Path("b.tif"))], "both.tif")
    np.testing.assert_array_equal(tifffile.imread("both.tif"), [WITH_NAN] * 2)


def test_training_bridges_them():
    def pieces(image):
        found = collect(list_inputs(image, None), average=False, max_noise=255, tick=lambda: None)
        return [piece.pixels for piece in found.pieces]

    (found,), (expected,) = pieces(declared(marked())), pieces(WITH_NAN)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", ["b.ome.tif", "b.zarr", "b.png"])
def test_every_format_keeps_the_declaration_or_says_who_finds_it(name, capsys):
    write("a.tif", marked("u2", 65_535), 65_535)
    denoise("a.tif", name)
    result = read_image(Path(name))
    np.testing.assert_array_equal(np.isnan(result.masked.data), MISSING)
    assert ("the no-data value 65535" in capsys.readouterr().out) == (name != "b.ome.tif")
    assert read_note(Path(name))["version"] == 4


@pytest.mark.filterwarnings("ignore:Other programs will not find")
@pytest.mark.parametrize(("dtype", "value"), [("f4", -9999), ("u2", 65_535), ("u1", 100)])
def test_coarser_levels_average_the_valid_pixels(dtype, value):
    pixels = marked(dtype, value)
    hush.save(declared(pixels, value), "a.zarr")
    means = np.ma.masked_equal(pixels, value).reshape(32, 2, 36, 2).mean((1, 3))
    level = read_image(Path("a.zarr/1")).data.compute()
    np.testing.assert_array_equal(level == value, means.mask)
    assert np.abs(level - means).max() <= 1


def test_planes_that_declare_different_values():
    Path("planes").mkdir()
    write("planes/z1.tif", marked("u2", 0), 0)
    write("planes/z2.tif", marked("u2", 65_535), 65_535)
    denoise("planes", "b.tif", "--stack", "Z")
    np.testing.assert_array_equal(np.isnan(tifffile.imread("b.tif")), [MISSING] * 2)


def test_a_plain_zarrs_attribute():
    zarr.create_array("a.zarr", data=marked(), attributes={"nodata": -9999})
    denoise("a.zarr", "b.tif")
    assert_like_nan(tifffile.imread("b.tif"), hush.denoise(WITH_NAN, "gaussian"))


def test_other_results_stay_open_to_version_0_3():
    hush.save(declared(WITH_NAN, np.nan), "a.tif")
    assert read_note(Path("a.tif"))["version"] == 3


def test_errors_declare_nan():
    write("a.tif", marked("u2", 0), 0)
    main(["denoise", "a.tif", "-o", "b.tif", "--uncertainty"])
    np.testing.assert_array_equal(np.isnan(tifffile.imread("b_error.tif")), MISSING)
    assert (tag_of("b.tif"), tag_of("b_error.tif")) == ("0", "nan")


def test_imagejs_function_takes_the_value_along():
    line = {"cf": 0, "c0": -5, "c1": 0.25, "vunit": "nM"}
    write("a.tif", marked("u2", 0), 0, imagej=True, metadata=line)
    denoise("a.tif", "b.tif")
    assert tag_of("b.tif") == "-5"
    np.testing.assert_array_equal(tifffile.imread("b.tif") == -5, MISSING)


@pytest.mark.parametrize("stated", ["none", "", "-9999", "0.5", "1e400", "sNaN"])
def test_a_value_that_no_pixel_can_have_changes_nothing(stated):
    pixels = marked("u1", 0)
    result = hush.denoise(declared(pixels, stated), "gaussian", dtype="same")
    np.testing.assert_array_equal(result, hush.denoise(pixels, "gaussian", dtype="same"))


@given(
    st.sampled_from(["u1", "i1", "u2", "i4", "u8", "f2", "f4", "f8"]).map(np.dtype),
    st.sampled_from(["0", "5", "least", "most"]),
    arrays(float, 20, elements=st.floats(-2, 2) | st.sampled_from([0, np.nan])),
)
@example(np.dtype("f8"), "least", np.array([0, np.nan]))
@example(np.dtype("f8"), "most", np.array([0, np.nan]))
def test_exactly_the_missing_pixels_get_the_value(dtype, text, offsets):
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    value = dtype.type({"least": limits.min, "most": limits.max}.get(text, text))
    missing = np.isnan(offsets)
    stored = np.where(missing, value, dtype.type(1))
    pixels = NoData.parsed(value).put_back(float(value) + offsets, stored, dtype)
    np.testing.assert_array_equal(pixels == value, missing)
    np.testing.assert_allclose(pixels[~missing].astype(float), float(value), rtol=0.01, atol=2)


@pytest.mark.parametrize("kind", ["zarr", "store", "xarray layer"])
def test_an_arrays_attribute_declares_it_too(tmp_path, kind):
    pixels = np.random.default_rng(0).normal(30, 5, (40, 40)).astype("f4")
    pixels[10:20] = -9999
    stated = {"_FillValue": -9999}
    stored = zarr.create_array(tmp_path / "a.zarr", data=pixels, attributes=stated)
    given = {
        "zarr": stored,
        "store": hush.read(tmp_path / "a.zarr"),
        "xarray layer": Layer(xr.DataArray(pixels, attrs=stated)),
    }[kind]
    result = hush.denoise(given, "gaussian", sigma=5)
    found = np.asarray(result.data if kind == "xarray layer" else result)
    assert (found[10:20] == -9999).all()
    assert np.abs(found[20:] - 30).max() < 10
