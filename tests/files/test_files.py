import dask.array as da
import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
import yaozarrs
import zarr
from napari.layers import Image

import napari_hush as hush
from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.io import writing
from napari_hush.io.reading import read_image
from napari_hush.io.tiff import reading as tiff_reading
from tests.images import noisy, photo

STACK = noisy(np.broadcast_to(photo(70)[:60], (3, 2, 60, 70)) + 200).astype(np.uint16)
EXPECTED = hush.denoise(STACK, "gaussian", axes="ZCYX")
OME = {
    "axes": "ZCYX",
    "PhysicalSizeX": 0.1,
    "PhysicalSizeY": 0.2,
    "PhysicalSizeZ": 400,
    "PhysicalSizeZUnit": "nm",
    "Channel": {"Name": ["DAPI", "α <b>&"]},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["at once", "in pieces"])
def any_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)
        monkeypatch.setattr(writing, "LARGEST_IN_MEMORY", 0)


def denoise(*arguments):
    main(["denoise", "--method", "gaussian", *arguments])


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "byteorder": ">"},
        {"bigtiff": True, "compression": "lzw", "rowsperstrip": 7},
        {"ome": True, "compression": "zstd", "tile": (32, 32), "byteorder": ">"},
    ],
)
def test_every_kind_of_tiff_gives_the_same_result(options):
    tifffile.imwrite("a.tif", STACK, metadata={"axes": "ZCYX"}, **options)
    denoise("a.tif", "-o", "b.tif")
    with tifffile.TiffFile("b.tif") as file:
        assert (file.is_imagej, file.is_ome) == ("imagej" in options, "ome" in options)
        np.testing.assert_array_equal(file.asarray(), EXPECTED)


def test_calibration_names_and_recipe_survive_every_format(folder):
    tifffile.imwrite("a.ome.tif", STACK, metadata=OME)
    denoise("a.ome.tif", "-o", "b.ome.zarr")
    yaozarrs.validate_zarr_store("b.ome.zarr")
    stated = zarr.open_group("b.ome.zarr").attrs["ome"]
    (image,) = stated["multiscales"]
    units = [(axis["name"], axis.get("unit")) for axis in image["axes"]]
    assert units == [("c", None), ("z", "nanometer"), ("y", "micrometer"), ("x", "micrometer")]
    scales = [level["coordinateTransformations"][0]["scale"] for level in image["datasets"]]
    assert scales == [[1, 400, 0.2, 0.1], [1, 400, 0.4, 0.2]]
    assert [channel["label"] for channel in stated["omero"]["channels"]] == OME["Channel"]["Name"]
    finest, coarse = (zarr.open_array(f"b.ome.zarr/{level}")[:] for level in "01")
    np.testing.assert_array_equal(finest, EXPECTED.swapaxes(0, 1))
    np.testing.assert_allclose(coarse, finest.reshape(2, 3, 30, 2, 35, 2).mean((3, 5)), rtol=1e-6)

    main(["denoise", "b.ome.zarr", "-o", "c.tif", "--recipe", "b.ome.zarr"])
    with tifffile.TiffFile("c.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert all(pixels[key] == OME[key] for key in OME if key.startswith("Physical"))
    assert [channel["Name"] for channel in pixels["Channel"]] == OME["Channel"]["Name"]
    assert hush.Recipe.load("c.tif").method == "gaussian"


def test_imagej_time_and_escaped_units_reach_zarr(folder):
    header = {"axes": "TCYX", "unit": "\\u00B5m", "finterval": 2.5, "tunit": "min"}
    tifffile.imwrite("a.tif", STACK, imagej=True, resolution=(4, 5), metadata=header)
    denoise("a.tif", "-o", "out", "--format", "zarr")
    found = read_image(folder / "out/a.ome.zarr").calibration
    assert found.sizes == {"T": 2.5, "Y": 0.2, "X": 0.25}
    assert found.units == {"T": "minute", "Y": "micrometer", "X": "micrometer"}


def test_ome_zarr_0_4_and_plain_zarr(folder):
    group = zarr.open_group("a.zarr", zarr_format=2)
    group.create_array("s0", data=STACK[:, 0])
    step = {"type": "scale", "scale": [2, 1, 1]}
    group.attrs["multiscales"] = [
        {
            "version": "0.4",
            "axes": [{"name": name, "type": "space", "unit": "micron"} for name in "zyx"],
            "datasets": [{"path": "s0", "coordinateTransformations": [step]}],
            "coordinateTransformations": [step],
        }
    ]
    zarr.create_array("b.zarr", data=STACK, dimension_names=list("zcyx"))
    zarr.create_array("c.zarr", data=STACK)
    denoise(".", "-o", "out")
    first, second, third = (read_image(folder / f"out/{name}.ome.zarr") for name in "abc")
    assert first.calibration.spacing == (4, 1, 1)
    np.testing.assert_array_equal(second.data[0], first.data)
    assert (second.axes, third.axes, third.data.shape) == ("CZYX", "??YX", STACK.shape)


def test_every_image_of_a_file_is_processed(folder):
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(STACK, metadata=OME)
        file.write(STACK[0, 0, :40], metadata={"PhysicalSizeX": 7})
    for well in ("A/1/0", "B/2/0"):
        hush.save(STACK[0, 0], "well.zarr")
        zarr.open_group("plate.zarr").require_group(well[:3])
        (folder / "well.zarr").rename(f"plate.zarr/{well}")
    denoise("*", "-o", "out")
    names = ["a_0.ome.tif", "a_1.ome.tif", "plate_A_1_0.ome.zarr", "plate_B_2_0.ome.zarr"]
    assert sorted(path.name for path in (folder / "out").iterdir()) == names
    assert read_image(folder / "out/a_1.ome.tif").calibration.sizes == {"X": 7}


def test_a_png_is_rounded_to_the_inputs_type(folder):
    tifffile.imwrite("a.tif", STACK[0, 0], imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    denoise("a.tif", "-o", "b.png")
    expected = hush.denoise(STACK[0, 0], "gaussian", dtype="same")
    np.testing.assert_array_equal(imagecodecs.imread("b.png"), expected, strict=True)
    with PIL.Image.open("b.png") as picture:
        assert picture.info["dpi"] == pytest.approx((4 * 25_400,) * 2)
    assert read_image(folder / "b.png").calibration.microns("X") == 0.25
    with pytest.raises(HushError, match="cannot hold float32"):
        hush.save(EXPECTED[0, 0], "c.png")


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif", "b.zarr", "b.png"])
def test_colour_survives(name, folder, capsys):
    imagecodecs.imwrite("a.jpg", np.full((40, 50, 3), (20, 120, 220), np.uint8))
    denoise("a.jpg", "-o", name)
    found = read_image(folder / name).samples_as_channels("CYX")
    assert np.asarray(found.data).mean((1, 2)) == pytest.approx([20, 120, 220], abs=2)
    main(["psnr", "a.jpg", name])
    assert "inf dB" in capsys.readouterr().out


def test_a_slide_becomes_a_tiled_pyramid():
    slide = da.random.default_rng(0).random((600, 4200), np.float32, chunks=(250, 1000))
    hush.save(Image(slide, scale=(0.5, 0.5), units=("um", "um")), "a.tif")
    with tifffile.TiffFile("a.tif") as file:
        assert [level.shape[1] for level in file.series[0].levels] == [4200, 2100, 1050, 525, 263]
        assert 'PhysicalSizeX="0.5"' in file.ome_metadata
        np.testing.assert_array_equal(file.asarray(), slide)


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(name, folder):
    def stop(done, _total):
        if done:
            raise KeyError

    hush.save(STACK, name)
    with pytest.raises(HushError, match="exists"):
        hush.save(EXPECTED, name)
    with pytest.raises(KeyError):
        hush.save(EXPECTED, name, overwrite=True, progress=stop)
    assert [path.name for path in folder.iterdir()] == [name]
    np.testing.assert_array_equal(read_image(folder / name).data, STACK)
    hush.save(EXPECTED, name, overwrite=True)
    np.testing.assert_array_equal(read_image(folder / name).data, EXPECTED)


@pytest.mark.parametrize("name", ["a.oir", "a.vsi", "a.XLEF"])
def test_a_makers_format_gets_advice(name, folder):
    (folder / name).touch()
    with pytest.raises(SystemExit, match="convert it to OME-TIFF"):
        denoise(".", "-o", "out")


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_wide_planes_with_unnamed_axes_read_back(name, folder):
    wide = np.tile(STACK[:2, :, :8], 60)
    hush.save(wide, name)
    found = read_image(folder / name)
    assert found.axes == "??YX"
    np.testing.assert_array_equal(found.data, wide, strict=True)


def test_four_grey_samples_are_four_channels():
    samples = noisy(np.full((40, 40, 4), 100))
    tifffile.imwrite("a.tif", samples, photometric="minisblack", planarconfig="contig")
    denoise("a.tif", "-o", "b.tif")
    assert tifffile.imread("b.tif").std((0, 1)).max() < 8


def test_an_image_that_lacks_a_part_is_refused(folder):
    encoded = imagecodecs.jpeg_encode(STACK[0, 0].astype(np.uint8))
    (folder / "a.jpg").write_bytes(encoded[: len(encoded) // 2])
    tifffile.imwrite("b.ome.tif", STACK, metadata={"axes": "ZCYX"})
    tifffile.tiffcomment(
        "b.ome.tif", tifffile.tiffcomment("b.ome.tif").replace('SizeZ="3"', 'SizeZ="4"')
    )
    with pytest.raises(SystemExit, match="0 written, 2 failed"):
        denoise(".", "-o", "out")


def test_a_long_series_is_read_by_the_plane(folder):
    zarr.create_array("a.zarr", shape=(3000, 600, 600), chunks=(1, 60, 600), dtype="u2")
    assert read_image(folder / "a.zarr").data.chunksize == (1, 480, 600)


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_the_scale_of_unlabelled_axes_is_saved(name, folder):
    layer = Image(
        STACK, scale=(5, 2, 0.3, 0.3), units=("s", "um", "um", "um"), translate=(0, 0, 7, 0)
    )
    hush.save(layer, name)
    found = read_image(folder / name).calibration
    assert (found.sizes, found.origins) == ({"T": 5, "Z": 2, "Y": 0.3, "X": 0.3}, {"Y": 7})


def test_odd_channel_colours_do_no_harm(folder):
    hush.save(STACK, "a.zarr", axes="ZCYX")
    channels = [
        {"label": "a", "color": "#00ff00ff", "window": None},
        {"label": "b", "color": "red"},
    ]
    group = zarr.open_group("a.zarr")
    group.attrs["ome"] = group.attrs["ome"] | {"omero": {"channels": channels}}
    for name in ("b.tif", "b.zarr"):
        denoise("a.zarr", "-o", name)
        first, second = read_image(folder / name).channels
        assert (first["color"], second["label"]) == ("00FF00", "b")
