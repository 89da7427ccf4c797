"""Specimens that look like noise stay, and nothing is drawn into even light."""

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.special import erf

import napari_hush as hush
from benchmarks import harm
from benchmarks.blur_lead import Case
from benchmarks.lookalikes import SPECIMENS
from benchmarks.noise_kinds import seeded
from napari_hush.cli import main
from tests.images import cells, gain_db, noisy, rms

Y, X = np.indices((192, 192))
CELLS = 40 + 200 * cells(192)


def shot(photons, seed=0):
    return np.random.default_rng(seed).poisson(photons) + noisy(0 * photons, 1.5, seed + 1)


def beads(seed=0, density=0.08):
    points = np.random.default_rng(seed).random(Y.shape) < density
    return gaussian_filter(1.0 * points, 1.3) / density


def spots(count, width, peak, seed=0):
    """Anywhere within their pixels, which integrate their light."""
    borders = np.arange(193) - np.random.default_rng(seed).uniform(0, 192, (2, count, 1))
    down, across = np.diff(erf(borders / (width * 2**0.5))) / (2 * erf(0.5 / (width * 2**0.5)))
    return peak * down.T @ across


def scores(trials, denoise):
    return [harm.score(one.case, denoise(one.case)) for one in trials]


@pytest.mark.parametrize("specimen", SPECIMENS)
def test_a_lookalike_keeps_its_contrast_and_comes_out_closer_to_the_truth(specimen):
    noises = harm.PLAIN_CAMERA, harm.PLAIN_CAMERA, "raw", "stitched", "column stripes"
    trials = [
        harm.trial(specimen, noise, seeded(number, specimen), 160)
        for number, noise in enumerate(noises)
    ]
    found = scores(trials, harm.by_default)
    assert not [one for one in found if one.is_bad]
    assert np.mean([one.gain_db for one in found]) > 0.3
    blurred = scores(trials, lambda case: gaussian_filter(case.noisy.astype(float), 1))
    assert np.mean([one.gain_db for one in found]) > np.mean([one.gain_db for one in blurred]) + 1


@pytest.mark.parametrize("method", ["deep", "nlm", "epll"])
def test_every_method_keeps_dense_beads(method):
    case = Case(truth := 50 + 400 * beads(), shot(truth))
    found = harm.score(case, hush.denoise(case.noisy, method))
    assert found.contrast > 0.95
    assert found.gain_db > 0


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0.02, 0.2), st.floats(100, 20_000))
def test_the_noise_under_dense_beads_is_not_overrated(seed, density, photons):
    truth = 20 + photons * beads(seed, density)
    image = shot(truth, seed)
    assert hush.estimate_noise(image).sigma < 1.4 * rms(image - truth)
    assert gain_db(truth, image, hush.denoise(image)) > -0.2


def test_a_still_movie_of_beads_is_measured_between_its_frames():
    truth = np.stack([20 + 300 * beads()[:96, :96]] * 8)
    movie = shot(truth)
    assert hush.estimate_noise(movie, axes="TYX").sigma == pytest.approx(
        rms(movie - truth), rel=0.1
    )
    assert gain_db(truth, movie, hush.denoise(movie, axes="TYX")) > 8


@pytest.mark.parametrize("photons", [5, 2000])
def test_even_light_grows_hardly_an_object(photons):
    rng = np.random.default_rng(photons)
    assert harm.false_objects(photons, rng, harm.by_default, edge=1024) < 10


def test_a_bright_bead_gets_no_frame():
    truth = 20 + 50_000 * np.exp(-((Y - 96) ** 2 + (X - 96) ** 2) / 4.5)
    image, radius = shot(truth), np.hypot(Y - 96, X - 96)
    result = hush.denoise(image)
    for inner, outer, least in ((0, 8, -1), (8, 16, 1), (16, 32, 9)):
        ring = (inner <= radius) & (radius < outer)
        assert gain_db(truth[ring], image[ring], result[ring]) > least


@pytest.mark.parametrize("place", [(0, 0), (2, 5), (7, 7), (4, 1)])
def test_one_odd_field_of_a_mosaic_is_denoised_wherever_it_lies(place):
    sigmas = np.ones((8, 8))
    sigmas[place] = 4
    sigmas = np.kron(sigmas, np.ones((160, 160)))
    result = hush.denoise(100 + sigmas * noisy(0 * sigmas, 1))
    assert rms(result[sigmas > 1] - 100) < 1


def test_one_odd_frame_of_a_movie_is_denoised():
    movie = noisy(np.broadcast_to(CELLS[:64, :64], (200, 64, 64)), 3)
    movie[131] = noisy(CELLS[:64, :64], 15)
    result = hush.denoise(movie, axes="TYX", volume=False)
    assert gain_db(CELLS[:64, :64], movie[131], result[131]) > 9


@pytest.mark.parametrize(("count", "height"), [(1, 65535), (20, 2000)])
def test_hot_pixels_do_not_speak_for_sharp_spots(count, height):
    image = shot(20 + (light := spots(100, 0.35, 300)))
    image[*np.random.default_rng(3).integers(192, size=(2, count))] = height
    is_peak = (light > 150) & (image < height)
    assert "hot pixels" in hush.estimate_noise(image).doubts
    assert np.mean((hush.denoise(image) - 20)[is_peak] < light[is_peak] / 2) <= 0.08


def test_many_tall_hot_pixels_do_not_outvote_dim_sharp_spots():
    image, rng = shot(20 + spots(100, 0.35, 55)), np.random.default_rng(3)
    image[*rng.integers(192, size=(2, 40))] += rng.uniform(150, 1000, 40)
    assert "hot pixels" in hush.estimate_noise(image).doubts


@pytest.mark.parametrize("lines", [20, 60])
def test_a_kymographs_sharp_lines_stay(lines):
    rng, heights = np.random.default_rng(lines), np.zeros(192)
    heights[rng.choice(192, lines, replace=False)] = rng.uniform(30, 90, lines)
    truth = 20 + gaussian_filter(heights, 0.4) + 0 * Y
    assert np.polyfit(truth.ravel(), hush.denoise(shot(truth)).ravel(), 1)[0] > 0.95


def test_white_offsets_of_the_light_are_in_doubt_and_those_of_the_camera_are_not():
    offsets = np.random.default_rng(2).normal(0, 8, 192) + 0 * Y
    assert "column stripes" in hush.estimate_noise(shot(40 + offsets)).doubts
    assert "column stripes" in hush.estimate_noise(shot(40.0 + 0 * Y) + offsets).findings


@pytest.mark.parametrize("width", [0.7, 1.3])
def test_random_puncta_show_no_stripes(width):
    for seed in range(4):
        noise = hush.estimate_noise(shot(20 + spots(400, width, 300, seed), seed))
        assert "stripes" not in str(noise)


@pytest.mark.parametrize(("count", "width"), [(100, 1), (100, 1.3), (400, 1.3), (100, 2)])
def test_the_gain_is_measured_on_puncta(count, width):
    noise = hush.estimate_noise(shot(20 + spots(count, width, 300)))
    assert noise.gain == pytest.approx(1, rel=0.3)


def test_a_wave_of_light_stays_and_the_same_wave_of_pick_up_goes():
    wave = 12 * np.cos(0.9 * X + 0.5 * Y)
    for image, kept in ((shot(CELLS / 4 + 12 + wave), 1), (shot(CELLS / 4 + 12) + wave, 0)):
        share = np.vdot(hush.denoise(image), wave) / np.vdot(wave, wave)
        assert share == pytest.approx(kept, abs=0.1)


def in_doubt(kind):
    """An image, and the part of it that may be either the specimen or noise."""
    rng = np.random.default_rng(1)
    if kind == "column stripes":
        part = 30 * gaussian_filter(rng.normal(size=192), 1) + 0 * Y
    elif kind == "ripple":
        return noisy(100 + (part := 8 * np.cos(0.9 * X + 0.5 * Y)), 5), part
    else:
        part = 400 * gaussian_filter(1.0 * (rng.random(Y.shape) < 0.002), 0.38)
    return noisy(CELLS + part, 5), part


@pytest.mark.parametrize("kind", ["column stripes", "ripple", "hot pixels"])
def test_what_is_in_doubt_stays_is_named_and_goes_on_request(kind):
    image, part = in_doubt(kind)
    noise = hush.estimate_noise(image)
    assert kind in noise.doubts
    assert kind in str(noise).partition("may be the specimen")[2]
    assert kind in hush.estimate_noise(image, remove_doubtful=True).findings
    by_default, on_request = (
        np.vdot(image - hush.denoise(image, remove_doubtful=tick), part) / np.vdot(part, part)
        for tick in (False, True)
    )
    assert by_default < 0.1
    assert on_request > 0.5


def test_a_given_or_locked_noise_refuses_a_new_word_on_what_is_in_doubt():
    image, _ = in_doubt("ripple")
    kept, gone = (hush.make_recipe(image, remove_doubtful=tick).lock() for tick in (False, True))
    with pytest.raises(hush.HushError, match="leaves nothing in doubt"):
        hush.make_recipe(image, sigma=5, remove_doubtful=True)
    for lock, tick in ((kept, True), (gone, False)):
        with pytest.raises(hush.HushError, match="unlock it"):
            hush.make_recipe(image, recipe=lock, remove_doubtful=tick)
    assert hush.make_recipe(image, recipe=gone, remove_doubtful=True).noise.ripple


def test_the_command_names_what_it_kept_and_removes_it_on_request(tmp_path, capsys):
    image, wave = in_doubt("ripple")
    tifffile.imwrite(tmp_path / "in.tif", image)
    command = ["denoise", str(tmp_path / "in.tif"), "-o"]
    main([*command, str(tmp_path / "kept.tif")])
    assert "may be the specimen: ripple" in "".join(capsys.readouterr())
    main([*command, str(tmp_path / "gone.tif"), "--remove-doubtful"])
    assert "may be the specimen" not in "".join(capsys.readouterr())
    assert tifffile.imread(tmp_path / "gone.tif").std() < 0.3 * wave.std()
    assert hush.Recipe.load(tmp_path / "gone.tif").settings["remove_doubtful"] is True


def test_the_check_condemns_an_erased_specimen_even_if_it_is_told_the_same_wrong_noise():
    image = shot(50 + 400 * beads())
    belief = hush.NoiseModel(image.std(), correlation_y=0.86, correlation_x=0.86)
    erased = hush.denoise(image, noise=belief)
    assert erased.std() < 0.5 * image.std()
    for noise in (None, belief):
        assert hush.check(image, erased, noise=noise).verdict == "detail was removed"
    assert hush.check(image, hush.denoise(image)).verdict == "looks right"


@pytest.mark.parametrize(
    ("truth", "word"),
    [(20 + spots(2200, 0.5, 200), "lopsided"), (900 + 200 * np.cos(2.2 * X + 0.4 * Y), "regular")],
    ids=["spots", "lattice"],
)
def test_the_check_condemns_a_flat_result_whatever_the_noise_is_taken_for(truth, word):
    image = shot(truth)
    flat = gaussian_filter(image, 30)
    assert hush.check(image, flat).verdict == "detail was removed"
    belief = hush.NoiseModel(image.std(), correlation_y=0.4, correlation_x=0.4)
    assert word in hush.check(image, flat, noise=belief).sentence


@pytest.mark.parametrize("width", [0.7, 0.8])
def test_a_bright_random_texture_that_fills_the_frame_stays(width):
    rng = np.random.default_rng(0)
    field = gaussian_filter(rng.normal(size=(160, 160)), width)
    truth = 10_000 * (1 + 0.2 * field / field.std())
    image = rng.poisson(truth)
    assert gain_db(truth, image, hush.denoise(image)) > -0.5


@pytest.mark.parametrize(
    ("specimen", "seed"),
    [("packed cells", 2), ("speckle", 2), ("crowded sharp spots", 2), ("crowded sharp spots", 9)],
)
def test_what_a_mosaics_colours_share_stays_though_each_alone_looks_like_noise(specimen, seed):
    case = harm.trial(specimen, "Bayer", seeded(seed, "Bayer")).case
    assert hush.estimate_noise(case.noisy).mosaic
    assert not harm.score(case, harm.by_default(case)).is_bad
