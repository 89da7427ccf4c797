"""The real ImageJ opens an input and its result, and must measure and show them alike."""

import json
import os
import subprocess
from itertools import product
from pathlib import Path

import npe2
import numpy as np
import PIL.Image
import pytest
import tifffile
from napari.components import ViewerModel

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.io.tiff import kinds as tiff_kinds
from tests.channels import COLOURS, NAMES, open_channels, write_cells

JAR = os.environ.get("IMAGEJ_JAR", "/usr/share/java/ij.jar")
EXACT = ("units", "labels", "info", "properties", "selection", "overlay")
RAMP = np.arange(256)
FIRE = np.stack([np.minimum(2 * RAMP, 255), RAMP, 255 - RAMP]).astype(np.uint8)
FUNCTIONS = {
    0: (-5, 0.25),
    1: (1, 0.5, 0.01),
    2: (1, 0.5, 0.01, 1e-4),
    3: (1, 0.5, 0.01, 1e-4, 1e-6),
    4: (2, 0.01),
    5: (2, 1.5),
    6: (3, 0.5),
    7: (250, 2, 80, 4),
    8: (10, 2, 1.5, 300),
    9: (1, 20, -4),
    10: (5, 2, 30, 300),
    11: (90, 0.01, 7),
    12: (1, 200, 300, 120),
    13: (90, 0.01, 7),
}


@pytest.fixture(scope="module")
def imagej():
    program = Path(__file__).with_name("Measure.java")
    command = ["java", "-Djava.awt.headless=true", "-cp", JAR, program]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as java:

        def measure(name):
            print(Path(name).absolute(), file=java.stdin, flush=True)
            line = next(line for line in java.stdout if line.startswith("MEASURED "))
            found = json.loads(line.removeprefix("MEASURED "))
            assert found, f"ImageJ cannot open {name}"
            return found

        yield measure


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def saved_by_imagej(tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("saved"), Path(__file__).with_name("Save.java")
    subprocess.run(["java", "-Djava.awt.headless=true", "-cp", JAR, program, folder], check=True)
    return folder


def planes(*shape, level=100, dtype="u2", width=50):
    """Each plane is flat, at a level of its own, so that its mean tells where it went."""
    levels = level + 7 * np.arange(np.prod(shape, dtype=int)).reshape(*shape, 1, 1)
    return (levels + np.zeros((40, width))).astype(dtype)


def denoise(source, target, *more):
    main(["denoise", source, "-o", target, "--method", "gaussian", *more])


def assert_alike(before, after, *keys):
    for key in keys or ("shape", "means", "sizes", "place", "units", "colour"):
        tolerance = {"abs": 3} if key == "colour" else {"rel": 1e-5}
        expected = before[key] if key in EXACT else pytest.approx(before[key], **tolerance)
        assert after[key] == expected, key


@pytest.mark.parametrize("more", [[], ["--dtype", "same"]])
@pytest.mark.parametrize("name", ["plane", "shapes", "stack", "composite", "colour", "rgb"])
def test_what_imagej_saved(name, more, imagej, saved_by_imagej):
    source = saved_by_imagej / f"{name}.tif"
    denoise(str(source), "b.tif", *more)
    # A result is an input as good as any.
    denoise("b.tif", source.name, *more)
    before, after = imagej(source), imagej(source.name)
    assert before["selection"]
    assert_alike(before, after, "shape", "means", "sizes", "place", "colour", "range", *EXACT)
    for key in ("composite", "colours", "ranges"):
        assert after.get(key) == before.get(key)


@pytest.mark.parametrize(("number", "dtype"), [*product(FUNCTIONS, ["u1", "u2"]), (21, "u1")])
def test_every_calibration_function(number, dtype, imagej):
    header = {f"c{n}": value for n, value in enumerate(FUNCTIONS.get(number, ()))}
    header |= {"cf": number, "vunit": "mM", "min": 20, "max": 200, "axes": "ZYX"}
    tifffile.imwrite("a.tif", planes(3, dtype=dtype), imagej=True, metadata=header)
    before = imagej("a.tif")
    keys = ("shape", "means", "range", "colour")
    for more in ([], ["--dtype", "same"]):
        denoise("a.tif", "b.tif", "--overwrite", *more)
        assert_alike(before, imagej("b.tif"), *keys)
        denoise("a.tif", "b.ome.tif", "--overwrite", *more)
        assert_alike(before, imagej("b.ome.tif"), "means")
    assert imagej("b.tif")["units"] == before["units"]


@pytest.mark.parametrize(
    ("dtype", "level", "options"),
    [
        ("u2", 32_568, {"metadata": {"cf": 0, "c0": -32_768, "c1": 1, "vunit": "Gray Value"}}),
        ("i2", -200, {"metadata": {"min": 32_468, "max": 32_868}}),
        ("i2", -200, {"metadata": {"cf": 0, "c0": 5, "c1": 2, "vunit": "HU", "max": 40_000}}),
        ("u1", 100, {"metadata": {"cf": 0, "c0": 105, "c1": -1, "vunit": "a", "zeroclip": True}}),
        ("u2", 100, {"metadata": {"cf": 0, "c0": 105, "c1": -1, "vunit": "a", "zeroclip": True}}),
        ("u1", 100, {"metadata": {"cf": 0, "c0": 9, "c1": -2, "vunit": "falling"}}),
        ("u1", 100, {"metadata": {"cf": 0, "c0": 9, "c1": 2}}),
        ("f4", 100, {"metadata": {"cf": 0, "c0": 9, "c1": 2, "vunit": "ignored"}}),
        ("u1", 100, {"metadata": {"cf": 21, "vunit": "OD"}, "photometric": "miniswhite"}),
        ("u1", 60, {"photometric": "miniswhite"}),
        ("u1", 60, {"photometric": "miniswhite", "metadata": {"mode": "composite"}}),
        ("u1", 60, {"colormap": FIRE.astype("u2") * 256}),
        ("u2", 60, {"colormap": FIRE.astype("u2") * 256, "metadata": {"min": 9, "max": 200}}),
    ],
)
@pytest.mark.parametrize("more", [[], ["--dtype", "same"]])
def test_values_and_their_look(dtype, level, options, more, imagej):
    options = options | {"metadata": {"mode": "grayscale"} | options.get("metadata", {})}
    tifffile.imwrite("a.tif", planes(3, level=level, dtype=dtype), imagej=True, **options)
    denoise("a.tif", "b.tif", *more)
    assert_alike(imagej("a.tif"), imagej("b.tif"))


@pytest.mark.parametrize("more", [[], ["--dtype", "same"]])
@pytest.mark.parametrize("order", ["czt", "zct"])
def test_a_hyperstack(order, more, imagej):
    header = {
        "axes": "TZCYX",
        "unit": "micron",
        "zunit": "nm",
        "spacing": 400,
        "finterval": 2.5,
        "tunit": "min",
        "xorigin": 4,
        "yorigin": 30,
        "zorigin": 2,
        "inverty": True,
        "mode": "composite",
        "LUTs": [FIRE, FIRE[::-1].copy()],
        "Ranges": (50.0, 400.0, 0.0, 900.0),
        "Labels": [f"plane {n}" for n in range(12)],
        "Info": "Location = /home/jane/cells.czi\nGain = 3",
        "order": order,
    }
    tifffile.imwrite("a.tif", planes(3, 2, 2), imagej=True, resolution=(4, 5), metadata=header)
    denoise("a.tif", "b.tif", *more)
    before, after = imagej("a.tif"), imagej("b.tif")
    assert_alike(before, after, "shape", "sizes", "place", "units", "colour", "range")
    assert dict(zip(after["labels"], after["means"], strict=True)) == dict(
        zip(before["labels"], before["means"], strict=True)
    )
    assert after["info"] == "Location = cells.czi\nGain = 3"


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (np.moveaxis(planes(3), 0, -1), {"photometric": "rgb"}),
        (planes(3), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.moveaxis(planes(2, 3), 1, -1), {"photometric": "rgb"}),
        (np.moveaxis(planes(4), 0, -1), {"photometric": "rgb", "extrasamples": [0]}),
        (np.moveaxis(planes(4), 0, -1), {"photometric": "rgb", "extrasamples": [2]}),
        (np.moveaxis(planes(3), 0, -1), {"photometric": "minisblack", "planarconfig": "contig"}),
        (np.moveaxis(planes(3, dtype="u1"), 0, -1), {"photometric": "rgb"}),
        (planes(width=4200), {}),
        (planes(2, width=4200), {"ome": True, "metadata": {"axes": "ZYX"}}),
        (planes(5, dtype="i4"), {"resolution": (4000, 5000), "resolutionunit": "CENTIMETER"}),
        (planes(5, level=-300, dtype="i2"), {"compression": "lzw"}),
    ],
)
def test_what_opened_as_input_opens_as_a_result(data, options, name, imagej):
    tifffile.imwrite("a.tif", data, **options)
    denoise("a.tif", name)
    assert_alike(imagej("a.tif"), imagej(name), "means", "sizes")


def test_a_stack_beyond_a_classic_tiff(imagej, monkeypatch):
    tifffile.imwrite("a.tif", planes(5), resolution=(4000, 4000), resolutionunit="CENTIMETER")
    monkeypatch.setattr(tiff_kinds, "LARGEST_CLASSIC", 10_000)
    denoise("a.tif", "b.tif")
    after = imagej("b.tif")
    assert_alike(imagej("a.tif"), after, "shape", "means")
    assert (after["sizes"][-1], after["units"][2]) == (2.5, "µm")


@pytest.mark.parametrize("axes", ["TCZYX", "CTZYX", "ZTCYX"])
def test_renamed_axes_keep_their_planes(axes, imagej):
    data = planes(2, 3, 4)
    tifffile.imwrite("a.tif", data, imagej=True, metadata={"axes": "TZCYX"})
    denoise("a.tif", "b.tif", "--axes", axes)
    expected = data.transpose([axes.index(name) for name in "TZCYX"])
    after = imagej("b.tif")
    assert after["shape"] == list(expected.shape)
    assert after["means"] == expected[..., 0, 0].ravel().tolist()


@pytest.mark.parametrize("name", ["b.tif", "b.png"])
@pytest.mark.parametrize("source", ["lut.png", "lut.bmp", "lut.gif", "lut.tif", "inverted.tif"])
def test_a_pictures_lut(source, name, imagej):
    picture = PIL.Image.fromarray(planes(dtype="u1"))
    if source == "inverted.tif":
        tifffile.imwrite(source, np.asarray(picture), photometric="miniswhite")
    else:
        picture.putpalette(FIRE.T.tobytes())
        picture.save(source, optimize=False)
    denoise(source, name, "--dtype", "same")
    assert_alike(imagej(source), imagej(name), "means", "colour")


def test_grey_with_alpha_opens(imagej):
    PIL.Image.fromarray(np.moveaxis(planes(2, dtype="u1"), 0, -1)).save("a.png")
    denoise("a.png", "b.tif")
    assert imagej("b.tif")["means"] == [100, 107]


@pytest.mark.parametrize("scale", [None, (2, 0.25, 0.25)])
def test_a_layer_that_napari_opened(scale, imagej):
    header = {"cf": 0, "c0": -32_768, "c1": 1, "vunit": "HU", "min": 32_500, "max": 32_700}
    header |= {"axes": "ZYX", "unit": "um", "spacing": 2}
    data = planes(5, level=32_568)
    tifffile.imwrite("a.tif", data, imagej=True, resolution=(4, 4), metadata=header)
    npe2.PluginManager.instance().discover()
    (layer,) = ViewerModel().open("a.tif", plugin="napari")
    if scale:
        layer.scale, layer.units = scale, ("um",) * 3
    hush.save(hush.denoise(layer, "gaussian"), "b.tif")
    assert_alike(imagej("a.tif"), imagej("b.tif"), "shape", "means", "sizes", "units")


@pytest.mark.filterwarnings("ignore:Other programs will not find the exposure")
def test_channel_layers_saved_as_a_composite(imagej):
    _, sources = open_channels(write_cells(Path("a.ome.tif")))
    layers = [hush.denoise(sources[0], "gaussian"), sources[1], hush.denoise(sources[2], "median")]
    hush.save(layers[::-1], "b.tif")
    found = imagej("b.tif")
    assert (found["shape"], found["composite"]) == ([1, 2, 3, 40, 48], True)
    assert (found["labels"], found["colours"]) == (NAMES * 2, COLOURS)
    np.testing.assert_allclose(found["ranges"], [layer.contrast_limits for layer in layers])
    means = [layer.data[z].mean() for z in range(2) for layer in layers]
    assert found["means"] == pytest.approx(means)
    assert (found["sizes"][1:], found["units"][1:3]) == ([2, 0.25, 0.5], ["µm", "µm"])
    assert found["place"] == [2, 50.75, 101.5]
    made = [line.split(" = ")[1].split(",")[0] for line in found["info"].splitlines()]
    assert made == ["gaussian", "no recipe", "median"]
