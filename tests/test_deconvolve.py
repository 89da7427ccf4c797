import json
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from napari.layers import Image
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve

import napari_hush as hush
from benchmarks.blurred_stacks import (
    best_richardson_lucy,
    fibres_and_spots,
    photographed,
    protocol_psf,
)
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.deconvolution.iterations import Observation, after

OPTICS = {"microscope": "confocal", "na": 1.3, "wavelength": 520, "immersion": 1.51}
VOXEL = (0.2, 0.08, 0.08)
PSF = hush.make_psf(**OPTICS, spacing=VOXEL)
SCENE = 4000 * fibres_and_spots((12, 48, 48), np.random.default_rng(1)) + 5


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def camera(scene, psf=PSF, seed=0):
    """With an offset of 100. The scene's mirror image lies outside the frame."""
    wide = np.pad(scene, [(n // 2, n // 2) for n in psf.shape], "symmetric")
    photons = np.random.default_rng(seed).poisson(fftconvolve(wide, psf, "valid").clip(0))
    return (100 + photons).astype(np.uint16)


STACK = camera(SCENE)


@pytest.fixture(scope="module")
def sharp():
    return hush.deconvolve(STACK, psf=PSF)


def test_a_step_is_the_formulas():
    rng = np.random.default_rng(0)
    psf, light = rng.random((3, 5, 3), np.float32), rng.random((4, 7, 6), np.float32)
    seen = Observation(light, psf / psf.sum(), 0.1)
    estimate = rng.random(seen.shape, np.float32)
    shifts = ((w, np.subtract(at, (1, 2, 1))) for at, w in np.ndenumerate(seen.psf))
    blurred = sum(weight * np.roll(estimate, shift, (0, 1, 2)) for weight, shift in shifts)
    np.testing.assert_allclose(seen.blurred(estimate), blurred[seen.frame], atol=1e-5)
    exact = replace(seen, light=seen.blurred(estimate))
    np.testing.assert_allclose(after(3, exact.steps(estimate)), estimate, atol=1e-3)
    assert rms(exact.blurred(after(30, exact.steps(exact.first_estimate()))) - exact.light) < 0.01


def test_the_light_outside_a_bright_frame_stays_bounded():
    case = photographed("", SCENE[:, :40, :40], "confocal", 50_000, np.random.default_rng(0))
    seen = Observation(case.noisy, protocol_psf("confocal"), 1.5)
    assert after(60, seen.steps(seen.first_estimate())).max() < 5 * case.truth.max()


@pytest.mark.parametrize("microscope", ["widefield", "confocal"])
def test_it_beats_richardson_lucy_at_its_best(microscope):
    rng = np.random.default_rng(2)
    case = photographed("", fibres_and_spots((22, 80, 80), rng), microscope, 100, rng)
    result = hush.deconvolve(case.noisy, psf=protocol_psf(microscope), axes="ZYX")
    assert case.psnr(result) > best_richardson_lucy(case, protocol_psf(microscope))[0]
    assert result.min() >= 0


def test_a_bead_is_gathered_in_its_place_and_keeps_its_light():
    scene, psf = np.full((20, 56, 56), 10.0), protocol_psf("widefield")
    scene[9, 30, 24] += 60_000
    light = hush.deconvolve(camera(scene, psf), psf=psf) - 110
    assert np.unravel_index(light.argmax(), light.shape) == (9, 30, 24)
    assert light[7:12, 27:34, 21:28].sum() == pytest.approx(60_000, rel=0.1)


@pytest.mark.parametrize("noise", ["poisson", "normal"])
def test_an_even_field_gives_no_objects(noise):
    field = getattr(np.random.default_rng(0), noise)(50, size=(12, 64, 64))
    result = hush.deconvolve(field, psf=protocol_psf("widefield"))
    assert np.abs(result - field.mean()).max() < 0.3 * field.std()


@pytest.mark.parametrize("shape", [(1, 1), (3, 2, 5), (6, 40, 40)])
def test_a_constant_image_stays(shape):
    np.testing.assert_allclose(hush.deconvolve(np.full(shape, 7.0), psf=PSF), 7, atol=1e-3)


@settings(max_examples=4)
@given(st.floats(1e-3, 1e3), st.floats(0, 1e3))
def test_it_follows_gain_and_offset(sharp, gain, offset):
    result = hush.deconvolve(gain * (STACK + offset), psf=PSF)
    assert rms(result / gain - offset - sharp) < 0.02 * rms(sharp - 100 - SCENE)


def test_the_offset_is_found_recorded_and_kept(sharp):
    (found,) = hush.make_recipe(STACK, "deconvolve", psf=PSF).derived.channels
    assert 90 < found["offset"] < 108
    assert sharp.min() >= found["offset"] - 1e-4
    assert hush.deconvolve(STACK, psf=PSF, offset=104).min() >= 104
    with pytest.raises(hush.HushError, match="offset, 400, would erase"):
        hush.deconvolve(STACK, psf=PSF, offset=400)


def test_padding_does_not_pass_for_the_offset():
    padded = np.pad(STACK, [(0, 0), (0, 0), (12, 0)])
    (found,) = hush.make_recipe(padded, "deconvolve", psf=PSF).derived.channels
    assert 90 < found["offset"] < 108
    assert hush.deconvolve(padded, psf=PSF, offset=100)[..., 12:].min() >= 100


def test_light_at_one_end_of_a_stack_does_not_reach_the_other():
    psf = hush.make_psf(**OPTICS | {"microscope": "widefield"}, spacing=VOXEL, shape=(15, 21, 21))
    scene = np.full((54, 40, 40), 30.0)
    scene[2:7, 16:24, 16:24] = 8000
    blurred = fftconvolve(scene, psf, "same")[7:-7] + 100
    result = hush.deconvolve(np.random.default_rng(0).poisson(blurred), psf=psf, offset=100)
    far = result[-3:, 12:28, 12:28]
    assert far.mean() == pytest.approx(130, abs=7)


def test_strength_goes_from_the_blurred_image_to_a_closer_fit(sharp):
    none, half, more = (hush.deconvolve(STACK, psf=PSF, strength=one) for one in (0, 0.5, 3))
    blurred = np.mean([camera(SCENE, seed=seed) for seed in range(1, 30)], 0)
    assert rms(none - blurred) < 0.6 * rms(STACK - blurred)
    np.testing.assert_allclose(half, (none + sharp) / 2, atol=0.1)
    assert more.std() > sharp.std()


def test_missing_and_saturated_pixels_leave_their_surroundings(sharp):
    error, holed = rms(sharp - 100 - SCENE), STACK.astype(np.float32)
    holed[:, 20:26, 10:16] = np.nan
    result = hush.deconvolve(holed, psf=PSF)
    np.testing.assert_array_equal(np.isnan(result), np.isnan(holed))
    assert rms((result - 100 - SCENE)[~np.isnan(holed)]) < 1.2 * error
    ceiling = int(np.quantile(STACK, 0.998))
    result = hush.deconvolve(STACK.clip(max=ceiling), psf=PSF)
    assert rms((result - sharp)[gaussian_filter((ceiling <= STACK) * 1.0, 1) < 0.01]) < 0.3 * error


def test_tiles_leave_no_seams():
    scene = np.tile(SCENE, (1, 1, 4))
    stack = camera(scene)
    whole = hush.deconvolve(stack, psf=PSF)
    lazy = hush.deconvolve(da.from_array(stack, 20), psf=PSF, chunks=61)
    seam = np.s_[..., 58:64]
    assert rms((lazy.compute() - whole)[seam]) < 0.05 * rms((whole - 100 - scene)[seam])


def test_a_plane_takes_the_psfs_plane_of_focus():
    psf = PSF[len(PSF) // 2][None] / PSF[len(PSF) // 2].sum()
    scene = SCENE.sum(0, keepdims=True)
    (plane,) = camera(scene, psf)
    result = hush.deconvolve(plane, psf=PSF)
    assert rms(result - 100 - scene) < 0.6 * rms(plane - 100.0 - scene)
    np.testing.assert_allclose(hush.deconvolve(plane, **OPTICS, spacing=VOXEL[1:]), result, atol=2)


def test_each_channel_has_its_psf_and_each_time_point_is_alike(sharp):
    red = hush.make_psf(**OPTICS | {"wavelength": 700}, spacing=VOXEL)
    both = np.stack([STACK, camera(SCENE, red)])
    result = hush.deconvolve(
        both, **OPTICS | {"wavelength": [520, 700]}, spacing=VOXEL, axes="CZYX"
    )
    expected = sharp, hush.deconvolve(both[1], psf=red)
    assert rms(result - expected) < 0.1
    np.testing.assert_array_equal(hush.deconvolve(both, psf=[PSF, red], axes="CZYX"), expected)
    first, second = hush.deconvolve(np.stack([STACK] * 2), psf=PSF, axes="TZYX")
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("blur", [{"psf": PSF}, {**OPTICS, "spacing": VOXEL}])
def test_a_recipe_replays_and_a_lock_fixes_what_was_chosen(blur, tmp_path):
    layer = hush.deconvolve(Image(STACK), **blur)
    recipe = hush.Recipe.from_dict(json.loads(json.dumps(layer.metadata["hush"]["recipe"])))
    np.testing.assert_array_equal(hush.deconvolve(STACK, recipe=recipe), layer.data)
    replayed = eval(recipe.python_call(), {"hush": hush, "image": STACK, "psf": PSF})
    np.testing.assert_array_equal(replayed, layer.data)
    assert "deconvolved in Hush" in recipe.methods_sentence()
    assert ("given PSF of" if "psf" in blur else "NA 1.3") in recipe.methods_sentence()
    recipe.lock().save(tmp_path / "r.json")
    other = hush.make_recipe(camera(SCENE / 20), recipe=tmp_path / "r.json")
    assert other.derived.channels == recipe.derived.channels


def test_the_command_takes_optics_or_a_psf_at_another_voxel_size(sharp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fine = (0.1, 0.04, 0.04)
    for name, data, voxel in (
        ("a", STACK, VOXEL),
        ("p", hush.make_psf(**OPTICS, spacing=fine), fine),
    ):
        sizes = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", voxel, strict=True)}
        tifffile.imwrite(f"{name}.ome.tif", data, metadata={"axes": "ZYX", **sizes})
    optics = "--microscope confocal --na 1.3 --wavelength 520 --immersion 1.51"
    for name, blur in ("b", optics), ("c", "--psf p.ome.tif --report c.html"):
        main(f"deconvolve a.ome.tif -o {name}.tif {blur}".split())
        assert rms(tifffile.imread(f"{name}.tif") - sharp) < 0.3 * rms(sharp - 100 - SCENE)
    assert "looks right" in (tmp_path / "c.csv").read_text("utf-8")
    with pytest.raises(SystemExit, match="Give microscope, na, wavelength, immersion, or give a"):
        main(["deconvolve", "a.ome.tif", "-o", "d.tif"])


def test_check_blurs_the_result_again(sharp):
    def said(result):
        return hush.check(STACK, result, psf=PSF).sentence

    assert said(sharp).startswith("Looks right")
    assert "misses" in said(gaussian_filter(sharp, 1.5))
    invented = sharp.copy()
    z, y, x = np.unravel_index(gaussian_filter(SCENE, 2)[3:-3, 9:-9, 9:-9].argmin(), (6, 30, 30))
    invented[z + 3, y + 9, x + 9] += 10_000
    assert "shows an object" in said(invented)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Give microscope, na, wavelength, immersion, spacing"),
        ({"psf": PSF, "na": 1.3}, "both describe the blur"),
        ({"psf": [PSF, PSF]}, "given 2 times, but the image has 1 channel"),
        ({"psf": [{"shape": [1, 1, 1], "spacing": [0] * 3, "values": "AAAA"}]}, "damaged"),
        ({"psf": PSF, "volume": False}, "Leave out volume"),
        ({**OPTICS, "spacing": 0.1}, "spacing must give"),
    ],
)
def test_bad_settings_are_explained(arguments, cause):
    with pytest.raises(HushError, match=cause):
        hush.deconvolve(STACK, **arguments)


def test_restore_points_here():
    with pytest.raises(HushError, match="use deconvolve"):
        hush.restore(STACK, psf=PSF)


def test_a_background_of_zeros_is_no_light():
    scene = np.pad(np.full((4, 14, 14), 200.0), ((4, 4), (25, 25), (25, 25)))
    counts = camera(scene) - 100
    result = hush.deconvolve(counts, psf=PSF)
    assert (result.min(), result.sum()) == pytest.approx((0, counts.sum()), rel=0.05, abs=0.05)


def test_a_lock_keeps_a_darker_image_and_lends_no_optics():
    recipe = hush.make_recipe(STACK, "deconvolve", **OPTICS, spacing=VOXEL).lock()
    darker = hush.deconvolve(STACK - 60, recipe=recipe)
    assert darker.mean() == pytest.approx(hush.deconvolve(STACK, recipe=recipe).mean() - 60, abs=6)
    assert "NA" not in hush.make_recipe(STACK, recipe=recipe, psf=PSF).methods_sentence()
    calibrated = Image(STACK, axis_labels=tuple("zyx"), scale=VOXEL, units="µm")
    with pytest.raises(HushError, match="Give spacing"):
        hush.deconvolve(STACK[1:], recipe=hush.make_recipe(calibrated, "deconvolve", **OPTICS))


def test_an_xz_scan_gets_the_psf_from_the_side(tmp_path):
    sizes = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", VOXEL, strict=True)}
    scan = np.tile(STACK[:, 20:21], (3, 1, 1))
    tifffile.imwrite(tmp_path / "a.ome.tif", scan, metadata={"axes": "ZYX", **sizes})
    optics = [text for name, value in OPTICS.items() for text in (f"--{name}", str(value))]
    main(["deconvolve", str(tmp_path / "a.ome.tif"), "-o", str(tmp_path / "b.tif"), *optics])
    expected = hush.deconvolve(scan[:, 0], psf=PSF[:, PSF.shape[1] // 2])
    assert rms(tifffile.imread(tmp_path / "b.tif").squeeze() - expected) < 1


def test_a_picture_is_not_clipped_and_a_padded_psf_loses_its_offset(sharp):
    picture = np.dstack([(STACK[6] // 4).clip(max=255).astype(np.uint8)] * 3)
    assert hush.deconvolve(picture, psf=PSF).dtype == np.float32
    padded = np.pad(5000 * PSF / PSF.max() + 100, ((0, 0), (0, 2), (0, 2)))
    assert hush.deconvolve(STACK, psf=padded).max() == pytest.approx(sharp.max(), rel=0.1)
