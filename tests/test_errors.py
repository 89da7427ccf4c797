"""Unusable input raises HushError. Anything else is a bug, and is reported as one."""

import warnings
from contextlib import suppress
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.denoisers import gaussian
from napari_hush.io.tiff import reading as tiff_reading
from tests.images import noisy, photo

IMAGE = noisy(photo(24))
ODD = [
    *(None, True, -1, 0, 2.5, 10**30, float("nan"), float("inf"), 1j),
    *("", "x", "\0", b"x", Path("absent"), object()),
    *([], [1, 2], [[1], [1, 2]], ["a", "b", "c"], {}, {"format": 1}),
    *(np.array(3), np.zeros(0), np.ones(3), np.ones((2, 2), bool), np.full((3, 3), np.nan)),
    *(np.array([["a"]]), np.ones((2, 3, 4)), da.ones((2, 2))),
]
COMMON = ("sigma", "noise", "recipe", "axes", "chunks", "dtype", "progress")
DENOISING = (*COMMON, "method", "color", "volume", "spacing", "width")
SYNTHESIS = ("sigma", "gain", "correlation", "salt_pepper", "clip", "seed")
#: For each public function, arguments that work, and the names of its others.
CALLS = {
    "denoise": ({"image": IMAGE, "method": "gaussian"}, DENOISING),
    "make_recipe": ({"image": IMAGE, "method": "gaussian"}, DENOISING),
    "restore": ({"image": IMAGE[:9, :9], "sigma": 0}, (*COMMON, "psf", "mask", "width", "model")),
    "check": ({"noisy": IMAGE, "result": photo(24)}, ("sigma", "noise", "axes", "progress")),
    "estimate_noise": ({"image": IMAGE}, ("axes", "color", "progress")),
    "add_noise": (
        {"image": IMAGE, "sigma": 1},
        (*SYNTHESIS, "axes", "chunks", "dtype", "progress"),
    ),
    "psnr": ({"reference": photo(24), "image": IMAGE}, ("data_range",)),
    "ssim": ({"reference": photo(24), "image": IMAGE}, ("data_range", "axes")),
    "read": ({"path": Path(__file__).parent / "stored/result-1.tif"}, ("scene", "axes")),
    "save": ({"image": IMAGE, "path": "a.tif"}, ("axes", "recipe", "overwrite", "progress")),
    "deconvolve": (
        {"image": IMAGE[:9, :9], "psf": np.outer([1, 4, 1], [1, 4, 1]), "sigma": 1},
        ("psf", "strength", "spacing", "offset", "wavelength", "recipe", "axes"),
    ),
    "make_psf": (
        {"microscope": "confocal", "na": 0.9, "wavelength": 520, "immersion": 1.33}
        | {"spacing": (0.3, 0.1, 0.1), "shape": (3, 5, 5)},
        ("excitation", "pinhole", "sample_index", "depth"),
    ),
    "measure_psf": ({"beads": np.pad(np.outer([1, 2, 1], [1, 2, 1]), 9)}, ("axes",)),
    # The image is too noisy to learn from, so nothing is ever trained.
    "train": (
        {"images": IMAGE},
        ("method", "output", "overwrite", "axes", "progress", "average", "components"),
    ),
    "NoiseModel": ({"sigma": 1}, ("gain", "level", "correlation_x", "color")),
    "Recipe": ({"method": "gaussian"}, ("settings", "derived", "locked", "earlier")),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_public_function_is_tried():
    assert {*CALLS, "methods", "HushError"} == set(hush.__all__)
    assert issubclass(HushError, ValueError)


def strays(call):
    """What it raises, other than HushError, for each odd value."""
    found = []
    for value in ODD:
        try:
            with (
                suppress(HushError),
                warnings.catch_warnings(action="ignore", category=UserWarning),
            ):
                call(value)
        except Exception as error:
            found.append(f"{value!r:.20}: {error!r:.80}")
    return found


@pytest.mark.parametrize(
    ("function", "argument"),
    [(name, one) for name, (good, more) in CALLS.items() for one in dict.fromkeys([*good, *more])],
)
def test_an_odd_argument_works_or_is_explained(function, argument):
    def call(value):
        Path("a.tif").unlink(missing_ok=True)
        getattr(hush, function)(**CALLS[function][0] | {argument: value})

    assert strays(call) == []


DRAWN = st.one_of(
    st.sampled_from(ODD),
    st.integers(),
    st.floats(),
    st.text("TCZYXS?", max_size=4),
    st.lists(st.floats(), max_size=3),
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("function", [name for name in CALLS if name not in ("save", "train")])
@settings(max_examples=60)
@given(st.data())
def test_so_do_several_drawn_ones(function, data):
    good, more = CALLS[function]
    odd = data.draw(st.dictionaries(st.sampled_from([*good, *more]), DRAWN, min_size=1, max_size=2))
    with suppress(HushError):
        getattr(hush, function)(**good | odd)


@pytest.mark.parametrize("name", ["load", "from_dict", "save"])
def test_so_does_one_for_a_recipe(name):
    assert strays(getattr(hush.Recipe("gaussian"), name)) == []


def test_so_does_an_odd_model():
    assert strays(lambda model: hush.make_recipe(IMAGE, model=model)) == []


def denoise_folder():
    main(["denoise", "in", "-o", "out", "--method", "gaussian", "--width", "1"])


def results():
    return sorted(path.name for path in Path("out").iterdir() if path.suffix != ".partial")


def test_the_command_lets_a_bug_through_once_the_other_files_are_done(monkeypatch, capsys):
    def fail_on_small_images(widths, radii, tile, blur=gaussian._blur):
        if tile.pixels.size < IMAGE.size:
            raise ValueError("operands could not be broadcast")
        return blur(widths, radii, tile)

    monkeypatch.setattr(gaussian, "_blur", fail_on_small_images)
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", IMAGE[:20])
    tifffile.imwrite("in/b.tif", IMAGE)
    with pytest.raises(ValueError, match="broadcast") as caught:
        denoise_folder()
    assert not isinstance(caught.value, HushError)
    assert "a.tif: this is a bug in Hush" in capsys.readouterr().err
    assert results() == ["b.tif"]


def damage_a_chunk(image):
    zarr.create_array("in/a.zarr", data=image, chunks=(64, 64))
    Path("in/a.zarr/c/4/4").write_bytes(b"damaged")


def damage_a_strip(image, **layout):
    tifffile.imwrite("in/a.tif", image, compression="zlib", **layout or {"rowsperstrip": 32})
    with tifffile.TiffFile("in/a.tif") as file:
        offsets = file.pages[0].dataoffsets
    with Path("in/a.tif").open("r+b") as file:
        file.seek(offsets[len(offsets) // 2])
        file.write(bytes(100))


def damage_a_tile(image):
    damage_a_strip(image, tile=(64, 64))


@pytest.mark.parametrize("damage", [damage_a_chunk, damage_a_strip, damage_a_tile])
def test_damage_in_the_middle_of_a_large_file_is_named_and_is_no_bug(damage, monkeypatch):
    monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)
    Path("in").mkdir()
    damage(noisy(np.zeros((600, 600))))
    tifffile.imwrite("in/b.tif", IMAGE)
    with pytest.raises(SystemExit, match=r"1 written, 1 failed.*\n.*a\.\w+ cannot be read"):
        denoise_folder()
    assert results() == ["b.tif"]
