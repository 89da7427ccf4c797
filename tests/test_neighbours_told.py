"""What recipes, the command and batches say and keep of the neighbouring planes that were used."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from napari.layers import Image

import napari_hush as hush
from napari_hush import HushError
from napari_hush.batch import operations
from napari_hush.cli import main
from napari_hush.layers import sample_data
from tests.images import gain_db, noisy, photo

STILL = noisy(np.broadcast_to(photo(64), (8, 64, 64)))
UNLIKE = noisy(np.stack([np.rot90(photo(64), turns) for turns in range(4)]), 5)


@pytest.mark.parametrize(
    ("image", "settings", "words"),
    [
        (STILL, {"axes": "TYX"}, "using {} frames along T"),
        (STILL, {"axes": "ZYX"}, "using {} planes along Z"),
        (STILL[None], {}, "using {} planes along the unnamed second axis"),
        (STILL, {"axes": "ZYX", "method": "nlm", "volume": True}, "neighbouring planes along Z"),
        (STILL, {"axes": "TYX", "volume": False}, "plane by plane, as the settings say"),
        (UNLIKE, {"axes": "ZYX"}, "along Z differ too much"),
        (UNLIKE, {}, "name it Z or T"),
    ],
)
def test_the_choice_is_put_into_words(image, settings, words):
    recipe = hush.make_recipe(image, **settings)
    assert words.format(recipe.derived.volume_planes) in recipe.neighbours_sentence()


@pytest.mark.parametrize(
    ("image", "settings"), [(STILL[0], {}), (STILL, {"axes": "CYX"}), (STILL, {"method": "epll"})]
)
def test_nothing_is_said_where_there_was_no_choice(image, settings):
    assert hush.make_recipe(image, **settings).neighbours_sentence() == ""


@pytest.mark.parametrize("volume", [None, False, True])
def test_the_call_and_the_sentence_cover_the_volume(volume):
    result = hush.denoise(Image(STILL, axis_labels=tuple("tyx")), volume=volume)
    recipe = hush.Recipe.from_dict(result.metadata["hush"]["recipe"])
    again = eval(recipe.python_call(), {"hush": hush, "image": STILL})
    np.testing.assert_array_equal(again, result.data)
    used = f"about {recipe.derived.volume_planes} frames along T"
    assert ("plane by plane" if volume is False else used) in recipe.methods_sentence()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"width": 1.5, "fill_nan": True}, "deviation of 1.5 pixels; filling in missing (NaN)"),
        ({"psf": np.ones((3, 5))}, "(undoing the blur of a given PSF of 3 × 5 pixels; stride"),
        ({}, "(filling in missing (NaN) pixels"),
    ],
)
def test_restoring_is_put_into_words(settings, words):
    image = STILL[0].copy()
    image[5, 5] = np.nan
    assert words in hush.make_recipe(image, "restore", **settings).methods_sentence()


def test_other_weights_for_stacks_are_remarked_on_if_they_are_used():
    recipe = hush.make_recipe(STILL, axes="TYX")
    assert recipe.remarks() == []
    older = replace(recipe, derived=replace(recipe.derived, stack_model_sha256="0" * 64))
    with pytest.warns(UserWarning, match="other built-in weights"):
        hush.denoise(STILL, recipe=older)
    assert older.overridden({"volume": False}).remarks() == []


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("volume", "C"),
        ("volume", True),
        ("volume", []),
        ("volume_axis", 3),
        ("volume_axis", "0"),
        ("volume_planes", 0),
        ("volume_planes", 2.5),
        ("stack_model_sha256", 1),
    ],
)
def test_a_mistake_under_derived_is_named(key, value):
    stored = hush.make_recipe(STILL, axes="TYX").to_dict()
    stored["derived"][key] = value
    with pytest.raises(HushError, match=f"^{key} .*must be"):
        hush.Recipe.from_dict(stored)


def test_a_batch_is_not_done_if_the_stack_model_or_a_locks_axis_differs():
    recipe = hush.make_recipe(STILL, axes="TYX").lock()
    settings = operations.following(recipe).settings
    assert recipe.derived.stack_model_sha256 in str(settings)
    flat = replace(recipe, derived=replace(recipe.derived, volume=False))
    assert operations.following(flat).settings != settings


def test_a_later_volume_keeps_its_spacing_after_deep():
    layer = Image(STILL, axis_labels=tuple("zyx"), scale=(3, 1, 1))
    twice = hush.denoise(hush.denoise(layer), "gaussian", width=2, volume=True)
    again = hush.denoise(STILL, recipe=twice.metadata["hush"]["recipe"])
    np.testing.assert_allclose(again, twice.data, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "words"), [([], "frames along T"), (["--no-volume"], "plane by plane")]
)
def test_the_command_says_what_it_chose(options, words, tmp_path, capsys):
    tifffile.imwrite(tmp_path / "a.tif", STILL, imagej=True, metadata={"axes": "TYX"})
    main(["denoise", str(tmp_path / "a.tif"), "-o", str(tmp_path / "b.tif"), *options])
    assert words in capsys.readouterr().out


@pytest.mark.parametrize(
    ("sample", "axis"), [(sample_data.stack, "Z"), (sample_data.time_lapse, "T")]
)
def test_the_sample_stacks_gain_from_their_neighbours(sample, axis):
    (clean, _, _), (image, keywords, _) = sample()
    part = np.s_[10:22, :96, :96]
    layer = Image(image[part], **keywords)
    result = hush.denoise(layer)
    assert result.metadata["hush"]["recipe"]["derived"]["volume"] == axis
    assert gain_db(clean[part], hush.denoise(layer, volume=False).data, result.data) > 1


def test_coarser_levels_do_not_mix_what_the_finest_keeps_apart():
    alike = STILL[:4, :32, :32]
    result = hush.denoise(Image([UNLIKE, alike], multiscale=True))
    assert np.abs(hush.denoise(alike) - hush.denoise(alike, volume=False)).max() > 1
    np.testing.assert_allclose(result.data[1], hush.denoise(alike, volume=False), atol=1e-3)
