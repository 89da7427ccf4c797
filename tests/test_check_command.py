"""hush check, and laying any program's result over its noisy image."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.image.image import Image
from napari_hush.io.matching import matched
from napari_hush.io.reading import read_image, read_layout
from napari_hush.report import checking
from tests.images import noisy, photo, steps
from tests.reports import Page, table

TRUTH = np.stack([steps(128), photo(128)])
NOISY = noisy(TRUTH, 10)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("noisy.tif", NOISY, imagej=True, metadata={"axes": "CYX"})


def exit_code(*arguments):
    try:
        main(["check", *arguments])
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    return 0


@pytest.mark.parametrize(
    ("second", "code", "words"),
    [
        (TRUTH[1], 0, "Looks right"),
        (NOISY[1], 3, "Noise remains"),
        (gaussian_filter(NOISY[1], 6), 4, "Detail was removed"),
    ],
)
def test_the_exit_code_tells_the_worst_channel(capsys, second, code, words):
    # As another program writes it: without names for its axes, and with the channels last.
    pixels = np.dstack([TRUTH[0], second])
    tifffile.imwrite("theirs.tif", pixels, photometric="minisblack", metadata=None)
    assert exit_code("noisy.tif", "theirs.tif", "--report", "qc.html") == code
    said = capsys.readouterr().out
    assert "Channel 1: Looks right" in said
    assert f"Channel 2: {words}" in said
    assert "no recipe" in said
    assert [row["verdict"] for row in table("qc.csv")] == ["looks right", words.lower()]


@pytest.mark.parametrize(
    "arguments",
    [
        ["noisy.tif"],
        ["noisy.tif", "missing.tif"],
        ["noisy.tif", "small.tif"],
        ["noisy.tif", "noisy.tif", "--axes", "YX"],
        ["noisy.tif", "noisy.tif", "--report", "noisy.tif"],
        ["noisy.tif", "noisy.tif", "--unknown"],
    ],
)
def test_bad_input_has_another_code_than_any_verdict(arguments):
    tifffile.imwrite("small.tif", NOISY[0, :50])
    assert exit_code(*arguments) in (1, 2)


def test_a_result_brings_its_recipe_and_its_axes(monkeypatch):
    tifffile.imwrite("plain.tif", NOISY, metadata=None)
    main(["denoise", "plain.tif", "-o", "clean.zarr", "--method", "median", "--axes", "TYX"])
    seen, assess = [], checking.assess
    monkeypatch.setattr(checking, "assess", lambda *given: seen.append(given) or assess(*given))
    exit_code("plain.tif", "clean.zarr", "--report", "qc.html")
    ((image, _, recipe, *_),) = seen
    assert (image.axes, recipe.method) == ("TYX", "median")
    assert "with the Median method" in Page("qc.html").text


def test_a_recipe_that_cannot_be_rerun_leaves_the_verdict(capsys):
    shipped = Path(hush.__file__).parent / "models"
    model = Path("mine.hush")
    model.write_bytes(next(shipped.glob("epll*.hush")).read_bytes())
    main(["denoise", "noisy.tif", "-o", "clean.tif", "--method", "epll", "--model", "mine.hush"])
    model.unlink()
    assert exit_code("noisy.tif", "clean.tif") in (0, 3, 4)
    assert "mine.hush" in capsys.readouterr().err


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_named_axes_match_in_any_order(data):
    axes = "".join(data.draw(st.permutations(data.draw(st.sampled_from(["ZCYX", "T?CYX", "YX"])))))
    shape = [data.draw(st.integers(1, 3)) for _ in axes]
    image = Image(np.arange(np.prod(shape)).reshape(shape), axes)
    other = image.in_order("".join(data.draw(st.permutations(axes))))
    np.testing.assert_array_equal(matched(image, other)[1], image.data)


@pytest.mark.parametrize(
    ("axes", "shape", "order", "named"),
    [
        ("CYX", (2, 8, 8), (1, 2, 0), "?YX"),
        ("YXS", (8, 8, 3), (2, 0, 1), "CYX"),
        ("ZCYX", (3, 2, 8, 8), (1, 0, 2, 3), "??YX"),
        ("ZCYX", (2, 2, 8, 8), (0, 1, 2, 3), "??YX"),
        ("ZYX", (8, 8, 8), (0, 1, 2), "CYX"),
    ],
)
def test_axes_with_no_names_or_wrong_ones_match_by_length_and_order(axes, shape, order, named):
    pixels = np.arange(np.prod(shape)).reshape(shape)
    found = matched(Image(pixels, axes), Image(pixels.transpose(order), named))[1]
    np.testing.assert_array_equal(found, pixels)


@pytest.mark.parametrize("result", ["clean.tif", "clean.zarr"])
@pytest.mark.parametrize("kind", ["rgba", "grey and alpha", "channels of rgb", "calibrated"])
def test_hushs_own_results_match_in_every_format(kind, result):
    rng, source = np.random.default_rng(0), "in.tif"
    if kind == "channels of rgb":
        pixels = rng.integers(0, 255, (2, 40, 40, 3), np.uint8)
        tifffile.imwrite(source, pixels, photometric="rgb", metadata={"axes": "CYXS"})
    elif kind == "calibrated":
        function = {"cf": 0, "c0": 7.0, "c1": 0.5, "vunit": "photons"}
        pixels = rng.integers(0, 999, (40, 40), np.uint16)
        tifffile.imwrite(source, pixels, imagej=True, metadata=function)
    else:
        pixels = rng.integers(0, 255, (40, 40, 4 if kind == "rgba" else 2), np.uint8)
        imagecodecs.imwrite(source := "in.png", pixels)
    main(["denoise", source, "-o", result, "--strength", "0", "--report", "qc.html"])
    image, found = matched(read_image(Path(source)), read_image(Path(result)))
    np.testing.assert_allclose(np.asarray(found), np.asarray(image.data))
    assert all(row["verdict"] for row in table("qc.csv"))


def test_hushs_own_result_gets_a_faint_limit_as_in_a_batchs_report(capsys):
    tifffile.imwrite("field.tif", noisy(np.full((192, 192), 100.0), 10))
    main(["denoise", "field.tif", "-o", "clean.tif", "--report", "qc.html"])
    (row,) = table("qc.csv")
    assert 5 < float(row["faint limit (grey levels)"]) < 50
    exit_code("field.tif", "clean.tif")
    assert row["faint spots"] in capsys.readouterr().out


def test_a_composite_is_checked_by_each_channels_recipe(capsys):
    from napari.layers import Image as ImageLayer

    raw, other = (ImageLayer(plane, name=name) for plane, name in zip(NOISY, "ab", strict=True))
    hush.save([raw, hush.denoise(other, "gaussian")], "both.tif")
    assert exit_code("noisy.tif", "both.tif", "--report", "qc.html") >= 3
    assert "holds no recipe" not in capsys.readouterr().out
    rows = table("qc.csv")
    assert [(row["channel"], bool(row["faint spots"])) for row in rows] == [("a", 0), ("b", 1)]
    assert "Channel b: Images were denoised" in Page("qc.html").text


@pytest.mark.parametrize("result", ["clean.tif", "clean.zarr"])
def test_planes_of_one_row_are_denoised_and_checked_as_a_scan(result):
    tifffile.imwrite("scan.tif", NOISY[0, :, None], imagej=True, metadata={"axes": "ZYX"})
    main(["denoise", "scan.tif", "-o", result, "--method", "nlm", "--report", "qc.html"])
    expected = hush.denoise(NOISY[0], "nlm")
    np.testing.assert_allclose(read_image(Path(result)).data, expected, atol=0.01)
    assert read_layout(Path(result)).lengths == {"T": 1, "C": 1, "Z": 128, "Y": 1, "X": 128}
    assert (table("qc.csv")[0]["verdict"], exit_code("scan.tif", result)) == ("looks right", 0)
    main(["denoise", "scan.tif", "-o", "rows.tif", "--method", "gaussian", "--axes", "ZYX"])
    assert read_image(Path("rows.tif")).shape == (128, 1, 128)
