"""What released versions stored still opens, and gives its pixels or says why not.

In stored/replays, INPUT-NAME-FORMAT.json is a recipe for INPUT.npy, with its result beside it. The
inputs are crops of scikit-image's camera (CC0) with drawn noise. Format 1 was written by 0.2.0.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from safetensors.numpy import load_file, save_file

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.denoisers.deep.network import PlaneNetwork
from tests.images import rms

pytestmark = pytest.mark.filterwarnings("ignore:The recipe was made with")
REPLAYS = Path(__file__).parents[1] / "stored/replays"
NAMES = sorted(path.stem for path in REPLAYS.glob("*.json"))
PLANE, STACK = (np.load(REPLAYS / f"{name}.npy") for name in ("plane", "stack"))


def assert_as_stored(result, name):
    """The noise's σ is about 15, and processors round differently."""
    expected = np.load(REPLAYS / f"{name}.npy")
    np.testing.assert_allclose(result, expected, rtol=0, atol=0.02, strict=True)


def assert_near_stored(result, name):
    """Other weights give a result that differs by a small part of the noise."""
    assert rms(result - np.load(REPLAYS / f"{name}.npy")) < 3


def test_every_method_has_a_stored_result():
    assert {hush.Recipe.load(REPLAYS / f"{name}.json").method for name in NAMES} >= {
        *hush.methods()
    }


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_a_stored_recipe_gives_its_pixels_or_says_in_one_line_that_they_differ(name, locked):
    recipe = hush.Recipe.load(REPLAYS / f"{name}.json")
    recipe = recipe.lock() if locked else recipe
    result = hush.denoise(STACK if name.startswith("stack") else PLANE, recipe=recipe)
    has_changed = any(word in name for word in ("deep", "twice", "epll", "restore"))
    if name.endswith("-3") or (locked and not has_changed):
        assert recipe.remarks() == []
        assert_as_stored(result, name)
    else:
        (remark,) = recipe.remarks()
        assert "the result will differ" in remark
        assert_near_stored(result, name)


def test_a_format_1_recipe_stays_plane_by_plane():
    recipe = hush.Recipe.load(REPLAYS / "stack-deep-1.json").lock()
    others_turned = np.concatenate([STACK[:1], STACK[1:, ::-1]])
    first, other = (hush.denoise(one, recipe=recipe)[0] for one in (STACK, others_turned))
    np.testing.assert_allclose(first, other, atol=0.02)
    assert hush.make_recipe(STACK, recipe=recipe).derived.volume is False


def test_a_stack_that_format_1_denoised_replays_plane_by_plane(tmp_path):
    stored = REPLAYS.parent / "result-stack-1.tif"
    tifffile.imwrite(tmp_path / "in.tif", STACK, imagej=True, metadata={"axes": "ZYX"})
    command = ["denoise", str(tmp_path / "in.tif"), "-o"]
    main([*command, str(tmp_path / "replay.tif"), "--recipe", str(stored)])
    apart = hush.denoise(STACK, axes="ZYX", volume=False, keep_light=False)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "replay.tif"), apart, atol=0.02)
    assert rms(apart - tifffile.imread(stored)) < 3
    assert "volume=False" in hush.Recipe.load(stored).python_call()


def test_a_format_2_recipe_opens_whole():
    path = REPLAYS / "plane-twice-2.json"
    stored, loaded = json.loads(path.read_text()), hush.Recipe.load(path).to_dict()
    derived = stored.pop("derived")
    assert (stored.pop("version"), loaded["version"]) == (2, 3)
    assert {key: loaded[key] for key in stored} == stored
    assert {key: loaded["derived"][key] for key in derived} == derived


def test_a_format_2_noise_of_every_second_pixel_becomes_that_of_adjacent_ones():
    noise = {"sigma": [3, 4], "correlation_x": [0.5, 0.5], "coarse": [False, True]}
    stored = {"format": "hush-recipe", "version": 2, "method": "nlm", "settings": {"noise": noise}}
    found = hush.Recipe.from_dict(stored).noise
    assert found.sigma.tolist() == [3, 4]
    assert found.correlation_x[0] == 0.5
    assert found.correlation_x[1] ** 4 == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("method", "values", "kept"), [("nlm", {"h": 9}, {}), ("gaussian", {"width": 2}, {"width": 2})]
)
def test_a_format_2_lock_drops_what_it_derived_for_every_second_pixel(method, values, kept):
    derived = {"noise": {"sigma": [3, 4], "coarse": [False, True]}, "channels": [values, values]}
    stored = {"format": "hush-recipe", "version": 2, "method": method, "derived": derived}
    assert hush.Recipe.from_dict(stored).lock().fixed_channels() == [values, kept]


@pytest.mark.parametrize("version", [1, 2])
def test_a_users_model_keeps_its_weights_and_gets_error_bars(tmp_path, version):
    path = REPLAYS.parent / "deep-2.hush"
    kernels = load_file(path)
    if version == 1:
        path, header = tmp_path / "mine.hush", {"version": 1, "kind": "deep", "training": {}}
        save_file(kernels, path, {"hush": json.dumps(header)})
    for name, kernel in PlaneNetwork.load(path).kernels.items():
        np.testing.assert_array_equal(kernel[tuple(map(slice, kernels[name].shape))], kernels[name])
    recipe = hush.Recipe.load(REPLAYS / "plane-deep-1.json")
    given = {"model": path, "keep_light": False, "noise": recipe.derived.noise}
    result, error = hush.denoise(PLANE, uncertainty=True, **given)
    assert rms(result - np.load(REPLAYS / "plane-deep-1.npy")) < 1.5
    assert 3 < rms(error) < 12


@pytest.mark.parametrize("name", ["result-4.mrc", "result-4.h5"])
def test_a_file_with_a_version_4_note_opens_whole(name):
    image = hush.read(REPLAYS.parent / name)
    assert (image.axes, image.shape, image.no_data) == ("TYX", (2, 24, 24), -9999)
    assert image.pixel_sizes == {"T": 2, "Y": 0.25, "X": 0.25}
    assert np.argwhere(np.asarray(image) == -9999).tolist() == [[1, 2, 3]]
    assert hush.Recipe.from_dict(image.recipe).method == "gaussian"
