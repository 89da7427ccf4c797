"""The methods sentence says what was done, and can go into a paper as it is."""

import re

import numpy as np
import pytest

import napari_hush as hush
from napari_hush.deconvolution import DECONVOLVE
from napari_hush.recipes import settings_text
from napari_hush.recipes.derived import HUSH_VERSION, Derived
from napari_hush.recipes.steps import steps_of
from napari_hush.recipes.text import methods_sentence
from napari_hush.restoration import RESTORE
from tests.images import noisy, photo

IMAGE = noisy(photo(48))
STACK = noisy(np.stack([photo(48)] * 5))
ODD = hush.NoiseModel(
    [3, 4],
    gain=2,
    level=12345.6,
    mapped=[False, True],
    mosaic=True,
    hot_pixels=True,
    row_stripes=2.5,
)


def text_of(recipe):
    return recipe.methods_sentence().splitlines()[0]


def test_every_numeric_parameter_has_its_wording():
    methods = *hush.methods().values(), RESTORE, DECONVOLVE
    numeric = {p.name for method in methods for p in method.parameters if p.type in (int, float)}
    assert numeric | {"microscope", "iterations"} == {*settings_text.NUMBERS, "sigma"}


def test_every_switch_has_its_wording():
    declared = (p for method in hush.methods().values() for p in method.parameters)
    assert {p.name for p in declared if p.type is bool} <= settings_text.SWITCHES.keys()
    assert "dim objects" in text_of(hush.make_recipe(IMAGE))
    assert "dim objects" not in text_of(hush.make_recipe(IMAGE, keep_light=False))


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("method", hush.methods())
def test_every_number_has_a_unit(method, locked):
    recipe = hush.make_recipe(IMAGE, method)
    text = text_of(recipe.lock() if locked else recipe)
    assert f"Hush {HUSH_VERSION}" in text
    assert ("fixed for all images" if locked else "measured for each image") in text
    rest = re.sub(r"Hush \S+|factor 1|[\d.]+ (pixels|grey levels|times the noise)", "", text)
    assert not re.search(r"\d", rest)
    assert recipe.methods_sentence().endswith(hush.methods()[method].citation)


@pytest.mark.parametrize(
    ("image", "settings", "words"),
    [
        (STACK, {"method": "nlm", "axes": "ZYX"}, "plane by plane"),
        (
            STACK,
            {"method": "nlm", "axes": "ZYX", "volume": True, "spacing": (2, 0.5, 0.5)},
            "along Z (plane spacing 4 times",
        ),
        (STACK[None], {"axes": "ZTYX"}, "frames along T"),
        (STACK[:, None], {"axes": "ZTYX"}, "planes along Z"),
    ],
)
def test_the_axis_is_the_one_that_was_used(image, settings, words):
    assert words in text_of(hush.make_recipe(image, **settings))


def test_a_volume_that_was_only_asked_for_is_not_claimed():
    flat = Derived(shape=[1, 48, 48], axes="ZYX", volume=False)
    assert "3D" not in text_of(hush.Recipe("deep", {"volume": True}, flat))


@pytest.mark.parametrize(
    ("method", "done"),
    [
        ("deep", {"mosaic", "stripes", "map", "hot"}),
        ("nlm", {"mosaic", "stripes", "map", "hot", "Anscombe"}),
        ("bilateral", {"mosaic", "Anscombe"}),
        ("gaussian", {"mosaic"}),
    ],
)
def test_only_what_the_method_does_about_the_noise_is_claimed(method, done):
    text = text_of(hush.Recipe(method, {}, Derived(noise=ODD), locked=True))
    words = {"mosaic", "stripes", "map", "hot", "Anscombe"}
    assert {word for word in words if word in text} == done
    assert "σ = 3 and 4 grey levels at an intensity of 12350 grey levels" in text
    if "map" in done:
        assert "from each image as a map (in channel 2), by the same rule for all" in text


def text_for(method="deep", **noise):
    return text_of(hush.Recipe(method, {}, Derived(noise=hush.NoiseModel(**noise)), locked=True))


def test_a_mosaics_correlation_is_that_of_like_colours():
    text = text_for(sigma=3, correlation_x=0.6, mosaic=True)
    assert "correlation between pixels two apart 0.6 along X and 0 along Y." in text
    mixed = text_for(sigma=[3, 4], correlation_x=0.6, mosaic=[False, True])
    assert "adjacent pixels, or those two apart (in channel 2), 0.6" in mixed


def test_removing_what_is_in_doubt_is_owned_up_to():
    words = "could not be told from the specimen"
    assert words in text_of(hush.make_recipe(IMAGE, remove_doubtful=True))
    assert words not in text_of(hush.make_recipe(IMAGE))


@pytest.mark.parametrize(
    ("finding", "words"),
    [
        ("stronger towards the corners", "is stronger towards the corners"),
        ("grainy, as after resampling", "is grainy, as after resampling"),
        ("differing from plane to plane", "differs from plane to plane"),
        ("differing from place to place in channel 2", "differs from place to place in channel 2"),
        ("not quite following brightness", "does not quite follow brightness"),
    ],
)
def test_findings_are_worded_as_clauses(finding, words):
    assert f"; noise that {words}." in text_for(sigma=3, findings=(finding,))


def test_images_that_were_treated_alike_share_a_sentence():
    recipes = [hush.make_recipe(noisy(photo(48), sigma), "gaussian") for sigma in (10, 40)]
    assert len({one.methods_sentence() for one in recipes}) == 2
    assert len({methods_sentence(steps_of(r.to_dict()), with_measured=False) for r in recipes}) == 1


def test_a_work_is_cited_once():
    steps = [*steps_of(hush.Recipe("nlm").to_dict()), *steps_of(hush.Recipe("deep").to_dict())]
    assert methods_sentence(steps).count("Buades") == 1
