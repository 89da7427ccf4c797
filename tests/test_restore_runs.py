"""Restoring through recipes, locks and the command."""

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.restoration.psf import gaussian_psf
from tests.images import noisy, photo

BLURRED = noisy(gaussian_filter(photo(40), 1.2), 2).astype(np.float32)
OTHER = BLURRED.T * 2
PSF = gaussian_psf(1.2)
KNOWN = np.ones(BLURRED.shape, bool)
KNOWN[10:14, 20:23] = False


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    tifffile.imwrite("in/a.tif", BLURRED)
    tifffile.imwrite("in/b.tif", OTHER)
    tifffile.imwrite("psf.tif", PSF)
    tifffile.imwrite("mask.tif", KNOWN.astype(np.uint8))
    return tmp_path


def restore(*options, output="out"):
    main(["restore", "in", "-o", output, *options])


def refusal(capsys, *options):
    with pytest.raises(SystemExit) as stop:
        restore(*options)
    printed = capsys.readouterr()
    return " ".join(f"{stop.value} {printed.out} {printed.err}".split())


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("settings", [{"width": 1.2, "stride": 4}, {"psf": PSF, "sigma": 3}])
def test_a_saved_recipe_and_its_python_call_give_the_same_pixels(settings):
    expected = hush.restore(BLURRED, **settings)
    hush.make_recipe(BLURRED, "restore", **settings).save("recipe.json")
    assert_same(hush.restore(BLURRED, recipe="recipe.json"), expected)
    call = hush.Recipe.load("recipe.json").python_call()
    assert call.startswith("hush.restore(image, ")
    assert_same(eval(call, {"hush": hush, "image": BLURRED}), expected)


def test_a_keyword_overrides_the_recipes_blur_of_either_kind():
    by_psf = hush.make_recipe(BLURRED, "restore", psf=PSF)
    assert_same(hush.restore(BLURRED, recipe=by_psf, width=2), hush.restore(BLURRED, width=2))
    by_width = hush.Recipe("restore", {"width": 2}).to_dict()
    assert_same(hush.restore(BLURRED, recipe=by_width, psf=PSF), hush.restore(BLURRED, psf=PSF))
    with pytest.raises(hush.HushError, match="Give only one"):
        hush.restore(BLURRED, recipe=by_width, psf=PSF, width=1)


def test_filling_in_luminance_and_chrominance_is_refused_and_not_left_undone():
    with pytest.raises(hush.HushError, match="channel by channel"):
        hush.restore(np.stack([BLURRED] * 3, -1), mask=KNOWN, color=True)


def test_a_denoising_recipe_is_refused():
    with pytest.raises(hush.HushError, match="recipe is for median"):
        hush.restore(BLURRED, recipe=hush.Recipe("median"))


@pytest.mark.parametrize("locked", [False, True])
def test_a_mask_is_not_stored_and_is_asked_for_again(locked):
    recipe = hush.make_recipe(BLURRED, "restore", mask=KNOWN)
    (recipe.lock() if locked else recipe).save("recipe.json")
    with pytest.raises(hush.HushError, match="a recipe does not store"):
        hush.restore(BLURRED, recipe="recipe.json")
    expected = hush.restore(BLURRED, mask=KNOWN)
    assert_same(hush.restore(BLURRED, recipe="recipe.json", mask=KNOWN), expected)
    loaded = hush.Recipe.load("recipe.json")
    names = {"hush": hush, "image": BLURRED, "mask": KNOWN}
    assert_same(eval(loaded.python_call(), names), expected)
    assert "with a mask" in loaded.methods_sentence()
    assert "not saved" not in loaded.methods_sentence()


def test_a_lock_treats_another_image_as_the_control():
    locked = hush.make_recipe(BLURRED, "restore", width=1.2).lock()
    assert_same(hush.restore(BLURRED, recipe=locked), hush.restore(BLURRED, width=1.2))
    locked.save("lock.json")
    restore("--recipe", "lock.json")
    assert hush.Recipe.load("out/b.tif").derived.channels == locked.derived.channels
    treated = tifffile.imread("out/b.tif")
    assert np.abs(treated - hush.restore(OTHER, width=1.2)).max() > 1
    assert locked.python_call().startswith("hush.restore(image, recipe=")
    assert_same(eval(locked.python_call(), {"hush": hush, "image": OTHER}), treated)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        (["--width", "1.2"], {"width": 1.2}),
        (["--psf", "psf.tif"], {"psf": PSF}),
        (["--mask", "mask.tif", "--sigma", "0"], {"mask": KNOWN, "sigma": 0}),
    ],
)
def test_the_command_restores_a_folder_and_a_result_replays(options, settings):
    restore(*options)
    assert_same(tifffile.imread("out/a.tif"), hush.restore(BLURRED, **settings))
    replayed = hush.restore(OTHER, recipe="out/a.tif", mask=settings.get("mask"))
    assert_same(replayed, hush.restore(OTHER, **settings))
    assert_same(tifffile.imread("out/b.tif"), replayed)


def test_nan_pixels_are_filled_while_deblurring_only_on_request():
    holed = np.where(KNOWN, BLURRED, np.nan)
    tifffile.imwrite("in/a.tif", holed)
    restore("--width", "1.2")
    np.testing.assert_array_equal(np.isfinite(tifffile.imread("out/a.tif")), KNOWN)
    restore("--width", "1.2", "--fill-nan", output="filled")
    assert_same(tifffile.imread("filled/a.tif"), hush.restore(BLURRED, width=1.2, mask=KNOWN))


@pytest.mark.parametrize("unknown", [0, np.nan])
def test_a_changed_mask_does_not_count_as_done(capsys, unknown):
    restore("--mask", "mask.tif")
    restore("--mask", "mask.tif")
    assert "2 already done" in capsys.readouterr().out
    changed = KNOWN.astype(np.float32)
    changed[30, 5:9] = unknown
    tifffile.imwrite("mask.tif", changed)
    assert "already done" not in refusal(capsys, "--mask", "mask.tif")
    restore("--mask", "mask.tif", "--overwrite")
    assert_same(tifffile.imread("out/a.tif"), hush.restore(BLURRED, mask=changed))


def test_a_mask_of_one_plane_serves_a_stack_however_it_is_stored(folder):
    stack = np.stack([BLURRED, BLURRED.T])
    tifffile.imwrite("in/b.tif", stack, imagej=True, metadata={"axes": "TYX"})
    hush.save(KNOWN.astype(np.uint8)[None, None], "mask.zarr", axes="CZYX")
    restore("--mask", "mask.zarr", "--sigma", "0")
    assert_same(tifffile.imread("out/b.tif"), hush.restore(stack, mask=KNOWN, sigma=0, axes="TYX"))


def test_the_command_says_once_what_no_file_could_be_restored_with(folder, capsys):
    hush.make_recipe(BLURRED, "restore", mask=KNOWN).save("recipe.json")
    assert refusal(capsys, "--recipe", "recipe.json").count("does not store") == 1
    assert refusal(capsys, "--psf", "psf.tif", "--width", "2").count("Give only one") == 1
    assert not (folder / "out").exists()
