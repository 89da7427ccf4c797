import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from napari.layers import Image

import napari_hush as hush
from napari_hush import HushError
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.models.file import file_hash
from tests.images import gain_db, noisy, photo

CLEAN = photo(96)
IMAGE = hush.add_noise(CLEAN, 8, gain=1)
STORED = Path(__file__).parent / "stored/recipe-1.json"
OF_OTHER_WEIGHTS = pytest.mark.filterwarnings("ignore:The recipe was made with other")
TWO_STEPS = STORED.parent / "replays/plane-twice-2.json"


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("method", hush.methods())
def test_a_replay_gives_the_same_result(method, locked, tmp_path):
    result = hush.denoise(Image(IMAGE), method)
    recipe = hush.Recipe.from_dict(result.metadata["hush"]["recipe"])
    recipe = recipe.lock() if locked else recipe
    recipe.save(tmp_path / "r.json")
    np.testing.assert_array_equal(hush.denoise(IMAGE, recipe=tmp_path / "r.json"), result.data)
    replayed = eval(recipe.python_call(), {"hush": hush, "image": IMAGE})
    np.testing.assert_array_equal(replayed, result.data)


@pytest.mark.parametrize("axes", ["YXC", "CYX", "XY", "YXS"])
def test_the_python_call_reads_a_bare_array_as_its_layer_was_read(axes):
    shapes = {"YXC": (40, 40, 4), "CYX": (40, 40, 3), "XY": (40, 50), "YXS": (20, 20, 4)}
    image = noisy(np.full(shapes[axes], 100))
    labels = tuple(axes.lower().removesuffix("s"))
    result = hush.denoise(Image(image, rgb="S" in axes, axis_labels=labels), "nlm")
    call = hush.Recipe.from_dict(result.metadata["hush"]["recipe"]).python_call()
    np.testing.assert_array_equal(eval(call, {"hush": hush, "image": image}), result.data)


@pytest.mark.parametrize("axes", [None, "ZYX"])
def test_a_layers_recipe_replays_on_its_bare_array(axes):
    stack = noisy(np.stack([CLEAN] * 4))
    layer = Image(stack, axis_labels=tuple("zyx"), scale=(3, 1, 1))
    result = hush.denoise(layer, "nlm", volume=True, axes=axes)
    recipe = hush.Recipe.from_dict(result.metadata["hush"]["recipe"])
    np.testing.assert_array_equal(hush.denoise(stack, recipe=recipe), result.data)
    replayed = eval(recipe.python_call(), {"hush": hush, "image": stack})
    np.testing.assert_array_equal(replayed, result.data)
    if axes is None:
        with pytest.raises(HushError, match="might be channels"):
            hush.denoise(stack[:3], recipe=recipe)


def test_it_keeps_what_was_set_apart_from_what_was_derived():
    stored = hush.make_recipe(IMAGE, "nlm", search_size=7).to_dict()
    assert stored["settings"] == {"search_size": 7}
    assert stored["derived"]["channels"][0].keys() == {"patch_size", "alpha", "h"}
    assert stored["derived"]["noise"] == hush.estimate_noise(IMAGE).to_dict()
    other = 50 * noisy(CLEAN, 30)
    expected = hush.denoise(other, "nlm", search_size=7)
    np.testing.assert_array_equal(hush.denoise(other, recipe=stored), expected)


@pytest.mark.parametrize("method", [name for name in hush.methods() if name != "median"])
def test_a_lock_treats_another_image_alike(method):
    control = np.hstack([noisy(CLEAN, 12, seed) for seed in range(3)])
    treated = np.hstack([control[:, :192], noisy(np.full((96, 900), 100), 90)])
    locked = hush.make_recipe(control, method).lock()
    first, second = (hush.denoise(one, recipe=locked)[:, :60] for one in (control, treated))
    np.testing.assert_allclose(first, second, atol=0.05)
    assert hush.make_recipe(treated, method).derived.noise.sigma > 3 * locked.noise.sigma
    assert np.abs(hush.denoise(treated, method)[:, :60] - first).max() > 0.5


def test_the_sentence_names_the_version_the_settings_and_the_source():
    sentence = hush.make_recipe(IMAGE, "nlm", patch_size=3).methods_sentence()
    assert all(part in sentence for part in ("Hush 0.", "patch size 3", "σ ", "Buades"))


def test_the_model_file_is_checked(tmp_path):
    assert hush.make_recipe(IMAGE).derived.model_sha256 == file_hash(PlaneNetwork.SHIPPED)
    model = Path(shutil.copy(PlaneNetwork.SHIPPED, tmp_path / "mine.hush"))
    hush.make_recipe(IMAGE, model=model).save(tmp_path / "r.json")
    model.write_bytes(model.read_bytes()[:-4] + bytes(4))
    with pytest.raises(HushError, match="not the model that the recipe was made with"):
        hush.Recipe.load(tmp_path / "r.json")
    model.unlink()
    with pytest.raises(HushError, match=r"no model file at .*mine\.hush"):
        hush.Recipe.load(tmp_path / "r.json")


def test_a_version_1_recipe_opens_whole():
    recipe = hush.Recipe.load(STORED)
    stored, migrated = json.loads(STORED.read_text()), recipe.to_dict()
    assert migrated["settings"] == stored["settings"]
    hashes = ["stack_model_sha256", "map_model_sha256"]
    added = dict.fromkeys(["dtype", "volume_axis", "volume_planes", "learnt", *hashes])
    assert migrated["derived"] == stored["derived"] | {"volume": False} | added
    assert (migrated["version"], migrated["locked"], migrated["earlier"]) == (3, True, [])
    assert gain_db(CLEAN, IMAGE, hush.denoise(IMAGE, recipe=recipe)) > 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_any_editor_may_have_saved_it(encoding, tmp_path):
    (tmp_path / "r.txt").write_text(STORED.read_text(), encoding, newline="\r\n")
    assert hush.Recipe.load(tmp_path / "r.txt") == hush.Recipe.load(STORED)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"search_size": 7', '"serch_size": 7', "'serch_size'. Is it 'search_size'"),
        ('"search_size": 7', '"search_size": 700', "search_size must be .* 1 to 65, not 700"),
        ('"search_size": 7', '"search_size": 7, "search_size": 9', "given 2 times"),
        ('"search_size": 7', '"search_size": 7,', "line 7"),
        ('"locked"', '"lock"', "no key 'lock'"),
        ('"gain"', '"gian"', "no key 'gian'"),
        ('"alpha"', '"alfa"', "'alfa'"),
        ('"version": 1', '"version": 4', "newer Hush"),
    ],
)
def test_a_mistake_is_named(old, new, message, tmp_path):
    (tmp_path / "r.json").write_text(STORED.read_text().replace(old, new))
    with pytest.raises(HushError, match=message):
        hush.Recipe.load(tmp_path / "r.json")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "r.json").open("wb") as file:
        file.truncate(2**26)
    with pytest.raises(HushError, match="too large"):
        hush.Recipe.load(tmp_path / "r.json")


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("path", [STORED, TWO_STEPS], ids=lambda path: path.stem)
@settings(max_examples=150)
@OF_OTHER_WEIGHTS
@given(st.integers(0, 99), VALUES)
def test_a_damaged_recipe_works_or_is_explained(path, place, value):
    stored = json.loads(path.read_text())
    holder, key = places(stored)[place % len(places(stored))]
    holder[key] = value
    with suppress(HushError):
        recipe = hush.Recipe.from_dict(stored)
        assert "Hush" in recipe.methods_sentence()
        assert "hush." in recipe.python_call()
        assert np.isfinite(hush.denoise(IMAGE[:16, :16], recipe=recipe)).all()


@pytest.mark.parametrize("key", ["method", "settings", "locked", "derived"])
@OF_OTHER_WEIGHTS
def test_an_earlier_step_that_lacks_a_key_works_or_is_explained(key):
    stored = json.loads(TWO_STEPS.read_text())
    del stored["earlier"][0][key]
    with suppress(HushError):
        assert "Hush" in hush.Recipe.from_dict(stored).methods_sentence()
        assert np.isfinite(hush.denoise(IMAGE, recipe=stored)).all()


def test_an_edit_is_followed_or_refused():
    stored = json.loads(STORED.read_text())
    stored["derived"]["defaults"]["variant"] = "pixelwise"
    assert hush.Recipe.from_dict(stored).settings["variant"] == "pixelwise"
    stored["settings"]["sigma"] = 50
    with pytest.raises(HushError, match="not the locked one"):
        hush.Recipe.from_dict(stored)


def test_a_recipe_is_not_saved_over_an_image(tmp_path):
    (image := tmp_path / "cells.tif").write_bytes(b"pixels")
    with pytest.raises(hush.HushError, match="json"):
        hush.Recipe("median", {}).save(image)
    assert image.read_bytes() == b"pixels"
