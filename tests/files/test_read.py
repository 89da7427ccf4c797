"""hush.read, and what the other functions make of its image."""

from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.io.reading import holds_errors, read_image, read_note
from napari_hush.io.tiff import reading as tiff_reading
from napari_hush.training.images import list_inputs

CELLS = np.rint(np.random.default_rng(0).normal(100, 5, (3, 2, 40, 48))).astype(np.uint16)
OME = {
    "axes": "ZCYX",
    "PhysicalSizeX": 0.2,
    "PhysicalSizeY": 0.25,
    "PhysicalSizeZ": 1.5,
    "Channel": {"Name": ["DAPI", "GFP"]},
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("cells.ome.tif", CELLS, metadata=OME)
    line = {"cf": 0, "c0": -5, "c1": 0.25, "vunit": "nM", "unit": "um"}
    tifffile.imwrite("fiji.tif", CELLS[0, 0], imagej=True, resolution=(4, 4), metadata=line)
    tifffile.imwrite("plain.tif", CELLS[0, 0])
    tifffile.imwrite("scan.tif", CELLS[0, 0, :, None], imagej=True, metadata={"axes": "ZYX"})


def test_it_knows_its_axes_and_calibration():
    image = hush.read("cells.ome.tif")
    assert isinstance(image.data, da.Array)
    assert (image.axes, image.shape, image.ndim, image.dtype) == ("ZCYX", CELLS.shape, 4, "u2")
    assert image.pixel_sizes == {"Z": 1.5, "Y": 0.25, "X": 0.2}
    assert image.units == dict.fromkeys("ZYX", "µm")
    assert (image.channel_names, image.scenes, image.no_data) == (["DAPI", "GFP"], (), None)
    assert repr(image) == (
        "<Hush image from cells.ome.tif: ZCYX 3 × 2 × 40 × 48, uint16, Z 1.5 µm, Y 0.25 µm, "
        "X 0.2 µm, channels ['DAPI', 'GFP']>"
    )
    np.testing.assert_array_equal(image[1, 0], CELLS[1, 0])


@pytest.mark.parametrize("name", ["cells.ome.tif", "plain.tif"])
def test_changing_its_pixels_leaves_the_image_alone(name):
    image = hush.read(name)
    np.asarray(image)[:] = 0
    np.testing.assert_array_equal(image, tifffile.imread(name))


@pytest.mark.filterwarnings("ignore:Other programs will not find")
@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("cells.ome.tif", "ome.tif"),
        ("cells.ome.tif", "zarr"),
        ("fiji.tif", "tif"),
        ("scan.tif", "tif"),
        ("plain.tif", "png"),
    ],
)
def test_saving_a_result_gives_what_the_command_gives(source, target):
    main(["denoise", source, "-o", f"command.{target}", "--method", "gaussian"])
    hush.save(hush.denoise(hush.read(source), "gaussian"), f"python.{target}")
    expected, found = (read_image(Path(f"{name}.{target}")) for name in ("command", "python"))
    np.testing.assert_array_equal(found.data, expected.data, strict=True)
    assert (found.axes, found.calibration) == (expected.axes, expected.calibration)
    assert found.recipe == expected.recipe
    assert found.recipe["derived"]["noise"]


def test_a_large_file_is_read_when_it_is_used(monkeypatch, tmp_path):
    monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    image = hush.read("~/plain.tif")
    tifffile.memmap("plain.tif")[:] = 7
    assert np.asarray(image).max() == 7


def test_no_input_is_ever_replaced(tmp_path, monkeypatch):
    hush.save(hush.denoise(hush.read("plain.tif"), "gaussian"), "earlier.tif")
    image = hush.read("plain.tif")
    results = {
        "plain.tif": hush.denoise(hush.add_noise(image, 1), "gaussian"),
        "earlier.tif": hush.denoise(image, recipe="earlier.tif"),
        "fiji.tif": hush.restore(image, mask=hush.read("fiji.tif")),
    }
    monkeypatch.chdir(tmp_path.parent)
    for name, result in results.items():
        with pytest.raises(HushError, match="an input is never replaced"):
            hush.save(result, tmp_path / name, overwrite=True)


def test_the_scenes_of_a_file():
    with tifffile.TiffWriter("two.ome.tif") as file:
        for plane in CELLS[0]:
            file.write(plane)
    first = hush.read("two.ome.tif", scene=0)
    assert len(first.scenes) == 2
    for number, name in enumerate(first.scenes):
        for scene in (name, np.int64(number)):
            image = hush.read("two.ome.tif", scene=scene)
            assert image.scene == name
            np.testing.assert_array_equal(image, CELLS[0, number])
    for scene in (None, 2, "absent", True):
        with pytest.raises(HushError, match=f"2 scenes: {first.scenes[0]!r}, {first.scenes[1]!r}"):
            hush.read("two.ome.tif", scene=scene)
    with pytest.raises(HushError, match="holds one image"):
        hush.read("plain.tif", scene=1)


def test_axes_take_the_place_of_the_files():
    image = hush.read("cells.ome.tif", axes="tcyx")
    assert hush.denoise(image, "gaussian").axes == "TCYX"
    assert hush.denoise(image, "gaussian", axes="?CYX").axes == "?CYX"


def test_its_voxel_size_and_its_earlier_steps_reach_the_recipe():
    once = hush.denoise(hush.read("cells.ome.tif"), "gaussian", volume=True)
    recipe = hush.make_recipe(once, "median")
    assert recipe.earlier[0]["derived"]["spacing"] == [1.5, 0.25, 0.2]


def test_a_result_is_matched_with_its_source_whatever_its_format():
    image = hush.read("cells.ome.tif")
    result = hush.denoise(image, "gaussian")
    hush.save(result, "clean.zarr")
    stored, pixels = hush.read("clean.zarr"), np.asarray(result)
    assert stored.axes == "CZYX"
    assert hush.psnr(image, stored) == pytest.approx(hush.psnr(CELLS, pixels))
    assert hush.ssim(image, stored) == pytest.approx(hush.ssim(CELLS, pixels))
    assert hush.estimate_noise(image) == hush.estimate_noise(CELLS, axes="ZCYX")
    found, expected = hush.check(image, stored), hush.check(CELLS, pixels, axes="ZCYX")
    assert found.verdict == expected.verdict
    np.testing.assert_allclose(found.residual, expected.residual, atol=1e-5)


def test_errors_are_saved_as_the_command_saves_them():
    main(["denoise", "fiji.tif", "-o", "command.tif", "--uncertainty"])
    _, errors = hush.denoise(hush.read("fiji.tif"), uncertainty=True)
    hush.save(errors, "errors.tif")
    np.testing.assert_array_equal(*map(tifffile.imread, ("errors.tif", "command_error.tif")))
    assert holds_errors(Path("errors.tif"))


def test_added_noise_keeps_the_calibration_and_is_noted():
    hush.save(hush.add_noise(hush.read("cells.ome.tif"), 3, seed=1), "noisy.ome.tif")
    noisy = hush.read("noisy.ome.tif")
    np.testing.assert_array_equal(noisy, hush.add_noise(CELLS, 3, seed=1, axes="ZCYX"))
    assert noisy.channel_names == ["DAPI", "GFP"]
    assert read_note(Path("noisy.ome.tif"))["added_noise"]["sigma"] == 3


def test_a_noise_that_does_not_fit_is_told_and_noted():
    with pytest.warns(UserWarning, match="noise") as told:
        result = hush.denoise(hush.read("cells.ome.tif"), "gaussian", sigma=50)
    hush.save(result, "clean.ome.tif")
    assert read_note(Path("clean.ome.tif"))["misfit"] == str(told[0].message)


def test_training_takes_its_axes():
    (source,) = list_inputs(hush.read("cells.ome.tif"), None)
    assert source.open().axes == "ZCYX"


def test_what_is_refused():
    with pytest.raises(HushError, match=r"hush\.read\('plain\.tif'\)"):
        hush.denoise(Path("plain.tif"))
    with pytest.raises(HushError, match="a file of its own"):
        hush.save([hush.read("plain.tif")] * 2, "both.tif")


def test_a_part_of_a_small_file_does_not_replace_it(tmp_path):
    tifffile.imwrite(path := tmp_path / "small.tif", np.ones((2, 8, 8), "u2"))
    with pytest.raises(hush.HushError, match="is an input"):
        hush.save(hush.read(path)[0], path, overwrite=True)
