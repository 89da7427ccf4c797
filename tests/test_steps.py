"""Recipes of several steps, and recipes whose models have changed or gone."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from napari.layers import Image

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.denoisers.epll.prior import SHIPPED_PRIOR
from napari_hush.io.reading import read_image
from tests.images import noisy, photo

IMAGE = noisy(photo(48) + 100)


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("raw.tif", IMAGE)


def recipe_of(layer):
    return hush.Recipe.from_dict(layer.metadata["hush"]["recipe"])


def methods_in(recipe):
    return [*(step["method"] for step in recipe.earlier), recipe.method]


def command(line):
    main(line.split())


@pytest.fixture(scope="module")
def once():
    return hush.denoise(Image(IMAGE), "median", size=3)


@pytest.fixture(scope="module")
def twice(once):
    return hush.denoise(once, "gaussian", width=1.5)


def test_a_layer_records_both_steps(once, twice):
    recipe = recipe_of(twice)
    assert methods_in(recipe) == ["median", "gaussian"]
    assert recipe.previous() == recipe_of(once)
    assert recipe.settings == {"width": 1.5}


@pytest.mark.parametrize("name", ["a.tif", "a.ome.zarr"])
def test_a_saved_layer_keeps_both_steps(twice, name):
    hush.save(twice, name)
    assert hush.Recipe.load(name) == recipe_of(twice)


def test_the_replay_on_the_raw_image_gives_the_same_pixels(twice):
    recipe_of(twice).save("r.json")
    np.testing.assert_array_equal(hush.denoise(IMAGE, recipe="r.json"), twice.data)
    assert recipe_of(hush.denoise(Image(IMAGE), recipe="r.json")) == recipe_of(twice)


def test_a_replay_skips_the_steps_that_a_layer_has_been_through(once, twice):
    thrice = hush.denoise(twice, "gaussian", width=0.5)
    for start in (once, twice):
        replayed = hush.denoise(start, recipe=recipe_of(thrice))
        np.testing.assert_array_equal(replayed.data, thrice.data)
        assert methods_in(recipe_of(replayed)) == ["median", "gaussian", "gaussian"]


def test_a_step_with_other_settings_is_not_skipped(twice):
    other = hush.denoise(Image(IMAGE), "median", size=5)
    replayed = hush.denoise(other, recipe=recipe_of(twice))
    assert methods_in(recipe_of(replayed)) == ["median", "median", "gaussian"]


@pytest.mark.parametrize("suffix", ["tif", "zarr"])
def test_files_record_replay_and_skip_steps(twice, suffix):
    command(f"denoise raw.tif -o once.{suffix} --method median --size 3")
    command(f"denoise once.{suffix} -o twice.{suffix} --method gaussian --width 1.5")
    command(f"denoise raw.tif -o replayed.{suffix} --recipe twice.{suffix}")
    command(f"denoise once.{suffix} -o finished.{suffix} --recipe twice.{suffix}")
    for name in ("twice", "replayed", "finished"):
        path = Path(f"{name}.{suffix}")
        np.testing.assert_array_equal(read_image(path).data, twice.data)
        assert methods_in(hush.Recipe.load(path)) == ["median", "gaussian"]


@pytest.mark.parametrize("locked", [False, True])
def test_the_python_call_and_the_sentence_cover_both_steps(twice, locked):
    recipe = recipe_of(twice).lock() if locked else recipe_of(twice)
    replayed = eval(recipe.python_call(), {"hush": hush, "image": IMAGE})
    np.testing.assert_array_equal(replayed, twice.data)
    sentence = recipe.methods_sentence()
    assert sentence.index("size 3") < sentence.index("then") < sentence.index("width 1.5")
    assert all(hush.methods()[name].citation in sentence for name in methods_in(recipe))


def test_an_earlier_volume_keeps_its_spacing_on_a_bare_array():
    stack = noisy(np.stack([photo(48)] * 5))
    layer = Image(stack, axis_labels=tuple("zyx"), scale=(3, 1, 1))
    result = hush.denoise(hush.denoise(layer, "gaussian", width=2, volume=True), "median", size=3)
    recipe = recipe_of(result)
    np.testing.assert_array_equal(hush.denoise(stack, recipe=recipe), result.data)
    replayed = eval(recipe.python_call(), {"hush": hush, "image": stack})
    np.testing.assert_array_equal(replayed, result.data)


def test_steps_that_read_the_axes_differently_replay_so():
    stack = np.stack([noisy(photo(48), sigma) for sigma in (5, 20, 40)])
    result = hush.denoise(hush.denoise(Image(stack), "gaussian"), "median", axes="TYX")
    np.testing.assert_array_equal(hush.denoise(stack, recipe=recipe_of(result)), result.data)
    replayed = hush.denoise(Image(stack), recipe=recipe_of(result))
    np.testing.assert_array_equal(replayed.data, result.data)


def test_axes_that_an_earlier_step_set_hold_for_the_later_ones():
    stack = np.stack([noisy(photo(48), sigma) for sigma in (5, 20, 40, 10)])

    def processed(image):
        first = hush.denoise(Image(image), "median", size=3, axes="TYX")
        return hush.denoise(first, "gaussian", volume=True)

    replayed = hush.denoise(stack[:3], recipe=recipe_of(processed(stack)))
    np.testing.assert_array_equal(replayed, processed(stack[:3]).data)


@pytest.fixture
def other_weights():
    stored = hush.make_recipe(IMAGE, "epll").to_dict()
    stored["derived"] |= {"model_sha256": "0" * 64, "hush_version": "0.1.9"}
    Path("old.json").write_text(json.dumps(stored))
    return "old.json"


def test_other_shipped_weights_give_one_warning(other_weights):
    with pytest.warns(
        UserWarning, match=r"other built-in weights, those of Hush 0\.1\.9"
    ) as caught:
        result = hush.denoise(Image(IMAGE), recipe=other_weights)
    assert [warning.filename for warning in caught] == [__file__]
    assert recipe_of(result).remarks() == []


@pytest.mark.parametrize("inputs", ["raw.tif -o a.tif", "raw.tif b.tif c.tif -o results"])
def test_other_shipped_weights_give_one_line_for_all_files(other_weights, inputs, capsys):
    for name in ("b.tif", "c.tif"):
        shutil.copy("raw.tif", name)
    command(f"denoise {inputs} --recipe {other_weights}")
    assert "".join(capsys.readouterr()).count("other built-in weights") == 1


def test_a_missing_model_can_be_replaced():
    shutil.copy(SHIPPED_PRIOR, "mine.hush")
    result = hush.denoise(Image(IMAGE), model="mine.hush")
    recipe_of(result).save("r.json")
    Path("mine.hush").rename("moved.hush")
    with pytest.raises(HushError, match=r"no model file at .*mine\.hush"):
        hush.denoise(IMAGE, recipe="r.json")
    for recipe in ("r.json", result.metadata["hush"]["recipe"]):
        replayed = hush.denoise(IMAGE, recipe=recipe, model="moved.hush")
        np.testing.assert_array_equal(replayed, result.data)
    command("denoise raw.tif -o a.tif --recipe r.json --model moved.hush")
    np.testing.assert_array_equal(tifffile.imread("a.tif"), result.data)


def test_a_result_goes_on_without_the_model_of_its_earlier_step():
    shutil.copy(SHIPPED_PRIOR, "mine.hush")
    command("denoise raw.tif -o once.tif --model mine.hush")
    Path("mine.hush").unlink()
    command("denoise once.tif -o twice.tif --method median")
    assert "model mine.hush" in hush.Recipe.load("twice.tif").methods_sentence()
