"""What stored values mean. tests/readers/test_imagej.py asks ImageJ itself."""

import json
import struct
from pathlib import Path

import imagecodecs
import npe2
import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st
from napari.components import ViewerModel

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.io import writing
from napari_hush.io.bands import bands
from napari_hush.io.private_paths import without_folders
from napari_hush.io.reading import read_image
from napari_hush.io.tiff import kinds as tiff_kinds
from napari_hush.io.tiff import reading as tiff_reading
from napari_hush.io.tiff.layout import NOTE_TAG

SIGNED = {"cf": 0, "c0": -32_768, "c1": 1, "vunit": "Gray Value"}
LINE = {"cf": 0, "c0": -5, "c1": 0.25, "vunit": "nM"}
GREEN = np.outer([0, 1, 0], np.arange(256) * 257).astype(np.uint16)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["at once", "in pieces"])
def any_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)
        monkeypatch.setattr(writing, "LARGEST_IN_MEMORY", 0)


def noise(*shape, mean=100, dtype="u1"):
    return np.rint(np.random.default_rng(0).normal(mean, 5, shape or (40, 50))).astype(dtype)


def denoise(source, target, *more):
    main(["denoise", source, "-o", target, "--method", "gaussian", *more])


def read(name):
    return read_image(Path(name))


def first_page(name):
    with tifffile.TiffFile(name) as file:
        tags = {tag.name: tag.value for tag in file.pages.first.tags}
        return tags, file.imagej_metadata or {}


def psnr(capsys, *names):
    capsys.readouterr()
    main(["psnr", *names])
    return float(capsys.readouterr().out.split()[1])


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif", "b.zarr"])
def test_a_float_result_holds_the_calibrated_values(name, capsys):
    stored = noise(mean=32_568, dtype="u2")
    header = SIGNED | {"min": 32_500, "max": 32_800}
    tifffile.imwrite("a.tif", stored, imagej=True, metadata=header)
    denoise("a.tif", name)
    result, expected = read(name), hush.denoise(stored, "gaussian")
    np.testing.assert_allclose(result.data, expected - 32_768, atol=0.01)
    assert result.channels[0]["window"].items() >= {"start": -268, "end": 32}.items()
    assert psnr(capsys, "a.tif", name) == pytest.approx(hush.psnr(stored, expected), abs=0.01)
    # Neither a replayed recipe nor a second pass shifts the values again.
    main(["denoise", "a.tif", "-o", "c.tif", "--recipe", name])
    np.testing.assert_array_equal(tifffile.imread("c.tif"), result.data)
    denoise(name, "d.tif")
    assert tifffile.imread("d.tif").mean() == pytest.approx(-200, abs=0.3)


@pytest.mark.parametrize(
    ("header", "name", "dtype", "mean"),
    [
        (SIGNED, "b.tif", "uint16", 100),
        (SIGNED, "b.ome.tif", "int16", 100 - 32_768),
        (SIGNED, "b.zarr", "int16", 100 - 32_768),
        (LINE, "b.tif", "uint16", 100),
        (LINE, "b.ome.tif", "float32", 20),
        (LINE, "b.zarr", "float32", 20),
    ],
)
def test_the_same_type_keeps_the_function_or_applies_it(header, name, dtype, mean, capsys):
    tifffile.imwrite("a.tif", noise(dtype="u2"), imagej=True, metadata=header)
    denoise("a.tif", name, "--dtype", "same")
    data = np.asarray(read(name).data)
    assert (data.dtype, data.mean()) == (dtype, pytest.approx(mean, abs=0.3))
    assert 15 < psnr(capsys, "a.tif", name) < 25
    if name == "b.tif":
        assert first_page(name)[1].items() >= header.items()


def test_a_curve_stays_finite_where_noise_leaves_its_range():
    stored = np.tile(np.array([0, 1, 10, 255], np.uint8).repeat(20), (40, 1))
    tifffile.imwrite("a.tif", stored, imagej=True, metadata={"cf": 21, "vunit": "OD"})
    denoise("a.tif", "b.tif")
    expected = np.log10(255 / np.array([0.5, 1, 10, 255]))
    np.testing.assert_allclose(tifffile.imread("b.tif")[20, 10::20], expected, atol=1e-4)
    main(["add-noise", "a.tif", "-o", "c.tif", "--sigma", "9"])
    assert np.isfinite(tifffile.imread("c.tif")).all()


def test_a_png_refuses_calibrated_values():
    tifffile.imwrite("a.tif", noise(), imagej=True, metadata=LINE)
    with pytest.raises(SystemExit, match="cannot hold ImageJ's calibrated values"):
        denoise("a.tif", "b.png")


def test_a_result_of_0_2_0_gets_its_function_applied():
    note = (NOTE_TAG, "s", 0, json.dumps({"version": 1, "axes": "YX", "calibration": {}}), True)
    tifffile.imwrite("a.tif", noise(dtype="f4"), imagej=True, metadata=LINE, extratags=[note])
    denoise("a.tif", "b.tif")
    assert tifffile.imread("b.tif").mean() == pytest.approx(20, abs=0.1)


def test_a_layer_of_naparis_own_reader_is_saved_calibrated():
    tifffile.imwrite("a.tif", noise(), imagej=True, metadata=LINE, colormap=GREEN)
    npe2.PluginManager.instance().discover()
    (layer,) = ViewerModel().open("a.tif", plugin="napari")
    layer.scale = (2, 2)
    result = hush.denoise(layer, "gaussian")
    assert result.data.mean() == pytest.approx(100, abs=0.3)
    hush.save(result, "b.tif")
    tags, header = first_page("b.tif")
    assert tifffile.imread("b.tif").mean() == pytest.approx(20, abs=0.1)
    assert (header["vunit"], tags["XResolution"]) == ("nM", (1, 2))
    np.testing.assert_array_equal(tags["ColorMap"], GREEN)


def test_the_lut_and_inverty_go_through_zarr():
    tifffile.imwrite("a.tif", noise(), imagej=True, colormap=GREEN, metadata={"inverty": True})
    denoise("a.tif", "b.zarr")
    assert zarr.open_group("b.zarr").attrs["ome"]["omero"]["channels"][0]["color"] == "00FF00"
    denoise("b.zarr", "c.tif")
    tags, header = first_page("c.tif")
    np.testing.assert_array_equal(tags["ColorMap"], GREEN)
    assert (header["inverty"], header["min"], header["max"]) == (True, 0, 255)


def test_inverted_grey_keeps_its_values_and_its_look():
    tifffile.imwrite("a.tif", noise(), photometric="miniswhite")
    for name in ("b.tif", "b.ome.tif", "b.png"):
        denoise("a.tif", name)
        assert read(name).data.mean() == pytest.approx(100, abs=0.3)
    assert first_page("b.tif")[0]["PhotometricInterpretation"] == 0
    assert first_page("b.ome.tif")[0]["PhotometricInterpretation"] == 0
    with PIL.Image.open("b.png") as picture:
        assert np.mean(picture.convert("L")) == pytest.approx(155, abs=0.3)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("layout", ["contig", "separate"])
@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
@pytest.mark.parametrize(
    ("photometric", "extras"),
    [("rgb", (0,)), ("rgb", (0, 0)), ("rgb", (1,)), ("rgb", (2,)), ("minisblack", (2,))],
)
def test_extra_samples_stay_what_they_were(photometric, extras, layout, name):
    count = len(extras) + (3 if photometric == "rgb" else 1)
    axis = -1 if layout == "contig" else 0
    stored = np.moveaxis(noise(count, 40, 50), 0, axis)
    options = {"photometric": photometric, "planarconfig": layout, "extrasamples": extras}
    tifffile.imwrite("a.tif", stored, **options)
    denoise("a.tif", name, "--dtype", "same")
    assert first_page(name)[0]["ExtraSamples"] == extras
    before, after = (np.moveaxis(one, axis, 0) for one in (stored, tifffile.imread(name)))
    assert after[:-1].std() < 3
    if extras[-1]:
        np.testing.assert_array_equal(after[-1], before[-1])
    else:
        assert after[-1].std() < 3


def test_extra_data_becomes_a_named_channel_but_never_alpha(capsys):
    tifffile.imwrite("a.tif", noise(40, 50, 4, dtype="u2"), photometric="rgb", extrasamples=[0])
    for name in ("b.tif", "b.zarr"):
        denoise("a.tif", name)
        assert [one["label"] for one in read(name).channels] == ["red", "green", "blue", "extra"]
        assert 15 < psnr(capsys, "a.tif", name) < 25
    with pytest.raises(SystemExit, match="extra sample into alpha"):
        denoise("a.tif", "b.png")


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_the_alpha_of_a_grey_png_passes_through(dtype, capsys):
    stored = noise(40, 50, 2, dtype=dtype)
    imagecodecs.imwrite("a.png", stored)
    denoise("a.png", "b.png")
    denoise("a.png", "b.tif")
    for grey, alpha in (np.moveaxis(imagecodecs.imread("b.png"), -1, 0), tifffile.imread("b.tif")):
        assert grey.std() < 3
        np.testing.assert_array_equal(alpha, stored[..., 1])
    assert psnr(capsys, "a.png", "b.tif") > 15


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((40, 50, 3), {"photometric": "cielab"}, "CIELAB"),
        ((40, 50, 4), {"photometric": "separated"}, "CMYK"),
        ((40, 50), {"photometric": "cfa"}, "colour filter mosaic"),
        ((40, 50, 5), {"photometric": "rgb", "extrasamples": [2, 0]}, "alpha and other"),
        ((40, 50), {"imagej": True, "metadata": LINE | {"cf": 2}}, "lacks the coefficient c2"),
    ],
)
def test_what_cannot_be_read_right_is_refused_by_name(shape, options, cause):
    tifffile.imwrite("a.tif", noise(*shape), **options)
    with pytest.raises(SystemExit, match=cause):
        denoise("a.tif", "b.tif")


@pytest.mark.parametrize("compression", [None, "jpeg"])
def test_ycbcr_becomes_rgb(compression, capsys):
    colour = PIL.Image.new("RGB", (48, 32), (200, 60, 30))
    if compression:
        tifffile.imwrite("a.tif", np.asarray(colour), compression="jpeg")
    else:
        coded = np.asarray(colour.convert("YCbCr"))
        tifffile.imwrite("a.tif", coded, photometric="ycbcr", subsampling=(1, 1))
    assert first_page("a.tif")[0]["PhotometricInterpretation"] == tifffile.PHOTOMETRIC.YCBCR
    denoise("a.tif", "b.tif")
    assert tifffile.imread("b.tif")[9, 9] == pytest.approx([200, 60, 30], abs=3)
    assert psnr(capsys, "a.tif", "b.tif") == np.inf


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.gif", "a.bmp"])
def test_a_palette_of_unrelated_colours_is_read_as_colour(name):
    picture = PIL.Image.fromarray(noise(40, 50, 3)).quantize(200)
    picture.save(name)
    found = read(name)
    assert found.axes == "YXS"
    np.testing.assert_array_equal(found.data, picture.convert("RGB"))


@pytest.mark.parametrize("source", ["a.tif", "a.jpg", "a.png", "a.webp"])
def test_the_orientation_is_kept_with_the_stored_rows(source):
    if source == "a.tif":
        tifffile.imwrite(source, noise(), extratags=[(274, "H", 1, 6, True)])
    else:
        exif = PIL.Image.Exif()
        exif[274] = 6
        PIL.Image.fromarray(noise()).save(source, exif=exif)
    denoise(source, "b.tif")
    denoise(source, "b.png")
    assert first_page("b.tif")[0]["Orientation"] == 6
    with PIL.Image.open("b.png") as picture:
        assert (picture.getexif()[274], picture.size) == (6, (50, 40))


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.webp"])
@pytest.mark.parametrize("colour", [False, True])
def test_the_frames_of_an_animation_are_time(name, colour):
    frames = np.full((3, 40, 50, 3), (10, 90, 200) if colour else 50, np.uint8)
    # Encoders store only the part that changed.
    frames[1, :9, :9], frames[2, 20:, 20:] = 130, 250
    first, *others = (PIL.Image.fromarray(one if colour else one[..., 0]) for one in frames)
    first.save(name, save_all=True, append_images=others, lossless=True)
    found = read(name)
    if colour or name == "a.webp":
        assert found.axes == "TYXS"
        np.testing.assert_array_equal(found.data[..., :3], frames)
    else:
        assert found.axes == "TYX"
        np.testing.assert_array_equal(found.data, frames[..., 0])


def test_an_animation_of_16_bits_keeps_them():
    frames = noise(3, 40, 50, 3, mean=30_000, dtype="u2")
    Path("a.png").write_bytes(imagecodecs.apng_encode(frames))
    np.testing.assert_array_equal(read("a.png").data, frames, strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp"])
@pytest.mark.parametrize(("dpi", "microns"), [((2540, 1270), [10, 20]), ((96, 96), [0, 0])])
def test_a_pictures_own_pixel_size(name, dpi, microns):
    PIL.Image.fromarray(noise()).save(name, dpi=dpi)
    denoise(name, "b.tif")
    assert [read("b.tif").calibration.microns(a) for a in "XY"] == pytest.approx(microns, rel=1e-4)


def test_the_pixel_size_of_a_slide_scanner():
    header = "Aperio Image Library v12\n50x40|AppMag = 20|MPP = 0.499"
    tifffile.imwrite("a.svs", noise(40, 50, 3), description=header, tile=(16, 16), metadata=None)
    denoise("a.svs", "b.tif")
    assert read("b.tif").calibration.sizes == {"X": 0.499, "Y": 0.499}


def test_the_voxels_and_channels_of_an_lsm():
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    stated = {"MagicNumber": 0x400494C, "StructureSize": info.nbytes, "DimensionTime": 1}
    stated |= {"DimensionX": 50, "DimensionY": 40, "DimensionZ": 3, "DimensionChannels": 3}
    stated |= {"VoxelSizeX": 1e-7, "VoxelSizeY": 2e-7, "VoxelSizeZ": 1.5e-6}
    for key, value in stated.items():
        info[key] = value
    stored = noise(3, 3, 40, 50)
    options = {"photometric": "minisblack", "planarconfig": "separate", "metadata": None}
    with tifffile.TiffWriter("a.lsm") as file:
        for number, plane in enumerate(stored):
            tags = [] if number else [(34_412, "B", info.nbytes, info.tobytes(), True)]
            file.write(plane, extratags=tags, **options)
            file.write(plane[:, :8, :8], subfiletype=1, **options)
    names = b"".join(struct.pack("<I", 4) + name for name in (b"Ch1\0", b"Ch2\0", b"Ch3\0"))
    colours = struct.pack("<6I", 60, 3, 3, 24, 36, 0) + bytes.fromhex("00ff0000ff00ff00ffffff00")
    whole, blank = Path("a.lsm").read_bytes(), info.tobytes()
    info["OffsetChannelColors"] = len(whole)
    Path("a.lsm").write_bytes(whole.replace(blank, info.tobytes()) + colours + names)
    denoise("a.lsm", "b.tif")
    result, (_, header) = read("b.tif"), first_page("b.tif")
    assert result.calibration.spacing == pytest.approx((1.5, 0.2, 0.1))
    assert result.channels == [
        {"label": "Ch1", "color": "00FF00"},
        {"label": "Ch2", "color": "FF00FF"},
        {"label": "Ch3", "color": "FFFFFF"},
    ]
    assert (header["slices"], header["channels"], header["spacing"]) == (3, 3, 1.5)


def test_the_voxels_of_a_metamorph_stack():
    steps = (5, 2, 2_460_000, 0, 2_460_000, 0) * 3
    tags = [(33_628, "I", 6, (3, 1, 4, 0, 5, 0), True), (33_629, "2I", 9, steps, True)]
    options = {"photometric": "minisblack", "metadata": None, "truncate": True}
    tifffile.imwrite("a.stk", noise(3, 40, 50), extratags=tags, **options)
    whole = Path("a.stk").read_bytes()
    # UIC1 lists pairs of an ID and a value or its offset, and both tags count their entries.
    at = len(whole)
    values = struct.pack("<5I", 13, 100, 1, 4, 3) + b"um\0\0"
    pairs = struct.pack("<8I", 3, 1, 4, at, 5, at + 8, 6, at + 16)
    with tifffile.TiffFile("a.stk", is_stk=False) as file:
        first, second = (file.pages.first.tags[code].offset for code in (33_628, 33_629))
    patched = bytearray(whole + values + pairs)
    struct.pack_into("<HHII", patched, first, 33_628, 4, 4, at + len(values))
    struct.pack_into("<HHI", patched, second, 33_629, 5, 3)
    Path("a.stk").write_bytes(patched)
    denoise("a.stk", "b.tif")
    found = read("b.tif").calibration
    assert [found.microns(axis) for axis in "ZYX"] == [2.5, 0.25, 0.13]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Location = /home/jane/My data/a.czi\nGain = 3", "Location = a.czi\nGain = 3"),
        (r"from C:\Users\Jane Doe\a.lif c:1/3", "from a.lif c:1/3"),
        (r'{"Dir": "D:\\jane\\run", "Up": "\/home\/jane\/run"}', '{"Dir": "run", "Up": "run"}'),
        (r"\\server\jane\a.tif", "a.tif"),
        ("file:///Users/jane/a.tif", "a.tif"),
        ("c:1/3 z:2/9 - ~/jane/a.nd2", "c:1/3 z:2/9 - a.nd2"),
        *[
            (text, text)
            for text in ("12/03/2020", "63x/1.4 Oil / DIC / 2", "<a><b/></a>", "http://a.org/b/c")
        ],
    ],
)
def test_folders_are_taken_out_of_text(text, kept):
    assert without_folders(text) == kept


@given(st.lists(st.from_regex(r"\w[\w .-]{0,9}", fullmatch=True), min_size=1, max_size=5))
def test_any_absolute_path_comes_down_to_its_name(folders):
    assert without_folders(f"at /{'/'.join(folders)}/a.tif") == "at a.tif"
    assert without_folders("\\".join(["at=C:", *folders, "a.tif"])) == "at=a.tif"


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_no_result_holds_a_path(name):
    header = {"axes": "CYX", "Info": "At /home/jane/a.czi", "Labels": ["/home/jane/a", "b"]}
    header["Properties"] = {"from": "/home/jane/a"}
    tifffile.imwrite("a.tif", noise(2, 40, 50), imagej=True, metadata=header)
    denoise("a.tif", name)
    assert b"jane" not in Path(name).read_bytes().replace(b"\0", b"")
    assert [channel["label"] for channel in read(name).channels] == ["a", "b"]


def test_the_selection_and_the_overlay_come_along():
    box = struct.pack(">4sHBx4H48x", b"Iout", 228, 1, 2, 3, 20, 30)
    named = box + "/home/jane/a.tif".encode("utf-16-be")
    header = {"ROI": box, "Overlays": [box, named, box]}
    tifffile.imwrite("a.tif", noise(), imagej=True, metadata=header)
    denoise("a.tif", "b.tif")
    _, found = first_page("b.tif")
    assert (found["ROI"], found["Overlays"]) == (box, [box, box])


def test_what_imagej_opens_is_neither_tiled_nor_a_bigtiff(monkeypatch):
    stored = noise(5, 8, 4200)
    tifffile.imwrite("a.tif", stored, metadata=None)
    denoise("a.tif", "b.tif")
    monkeypatch.setattr(tiff_kinds, "LARGEST_CLASSIC", 200_000)
    denoise("a.tif", "c.tif")
    for name in ("b.tif", "c.tif"):
        with tifffile.TiffFile(name) as file:
            assert not file.is_bigtiff
            assert not file.pages.first.is_tiled
        np.testing.assert_array_equal(read(name).data, hush.denoise(stored, "gaussian"))


@pytest.mark.parametrize("band_bytes", [10, 500, 3000, 2**25])
def test_bands_are_read_in_whole_chunks(band_bytes, monkeypatch):
    monkeypatch.setattr("napari_hush.io.bands.BAND_BYTES", band_bytes)
    frames = noise(20, 2, 8, 9)
    level = zarr.create_array({}, data=frames, chunks=(4, 1, 4, 9))
    pieces = [band.tobytes() for band in bands(level, 2, lambda *_: None)]
    assert b"".join(pieces) == frames.tobytes()
    assert len(pieces) == {10: 80, 500: 7, 3000: 1, 2**25: 1}[band_bytes]
