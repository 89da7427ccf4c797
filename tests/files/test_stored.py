"""What released versions stored still gives the pixels that they gave.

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

REPLAYS = Path(__file__).parents[1] / "stored/replays"
NAMES = sorted(path.stem for path in REPLAYS.glob("*.json"))
PLANE, STACK = (np.load(REPLAYS / f"{name}.npy") for name in ("plane", "stack"))


def assert_as_stored(result, name):
    """The noise's σ is about 15, and processors round differently."""
    expected = np.load(REPLAYS / f"{name}.npy")
    np.testing.assert_allclose(result, expected, rtol=0, atol=0.02, strict=True)


def test_every_method_has_a_stored_result():
    assert {hush.Recipe.load(REPLAYS / f"{name}.json").method for name in NAMES} >= {
        *hush.methods()
    }


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_a_stored_recipe_gives_its_pixels_without_a_remark(name, locked):
    recipe = hush.Recipe.load(REPLAYS / f"{name}.json")
    assert recipe.remarks() == []
    image = STACK if name.startswith("stack") else PLANE
    assert_as_stored(hush.denoise(image, recipe=recipe.lock() if locked else recipe), name)


def test_a_format_1_recipe_stays_plane_by_plane():
    recipe = hush.Recipe.load(REPLAYS / "stack-deep-1.json").lock()
    others_turned = np.concatenate([STACK[:1], STACK[1:, ::-1]])
    first = hush.denoise(others_turned, recipe=recipe)[0]
    np.testing.assert_allclose(first, np.load(REPLAYS / "stack-deep-1.npy")[0], atol=0.02)
    assert hush.make_recipe(STACK, recipe=recipe).derived.volume is False


def test_a_stack_that_format_1_denoised_replays_plane_by_plane(tmp_path):
    stored = REPLAYS.parent / "result-stack-1.tif"
    tifffile.imwrite(tmp_path / "in.tif", STACK, imagej=True, metadata={"axes": "ZYX"})
    command = ["denoise", str(tmp_path / "in.tif"), "-o"]
    main([*command, str(tmp_path / "replay.tif"), "--recipe", str(stored)])
    main([*command, str(tmp_path / "today.tif")])
    then, replay, today = map(
        tifffile.imread, (stored, tmp_path / "replay.tif", tmp_path / "today.tif")
    )
    np.testing.assert_allclose(replay, then, atol=0.02)
    assert np.abs(today - then).max() > 1
    assert "volume=False" in hush.Recipe.load(stored).python_call()


def test_a_format_2_recipe_opens_whole():
    path = REPLAYS / "plane-twice-2.json"
    stored, loaded = json.loads(path.read_text()), hush.Recipe.load(path).to_dict()
    derived = stored.pop("derived")
    assert {key: loaded[key] for key in stored} == stored
    assert {key: loaded["derived"][key] for key in derived} == derived


def test_a_format_1_model_gives_the_pixels_that_it_gave(tmp_path):
    header = {"version": 1, "kind": "deep", "training": {}}
    save_file(load_file(PlaneNetwork.SHIPPED), tmp_path / "mine.hush", {"hush": json.dumps(header)})
    result = hush.denoise(PLANE, model=tmp_path / "mine.hush", keep_light=False)
    assert_as_stored(result, "plane-deep-1")


def test_an_mrc_with_a_version_4_note_opens_whole():
    image = hush.read(REPLAYS.parent / "result-4.mrc")
    assert (image.axes, image.shape, image.no_data) == ("TYX", (2, 24, 24), -9999)
    assert image.pixel_sizes == {"T": 2, "Y": 0.25, "X": 0.25}
    assert np.argwhere(np.asarray(image) == -9999).tolist() == [[1, 2, 3]]
    assert hush.Recipe.from_dict(image.recipe).method == "gaussian"
