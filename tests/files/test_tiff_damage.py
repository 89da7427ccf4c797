"""A damaged TIFF is refused by its own sizes, whatever tifffile would make of it."""

import json
import struct
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

from napari_hush import HushError
from napari_hush.io.reading import list_images, read_image
from napari_hush.io.tiff.layout import NOTE_TAG
from tests.tiff_sets import assert_image, pixels, write

NOISE = np.random.default_rng(0).integers(1, 4000, (40, 50), np.uint16)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def assert_refused(path, cause="truncated"):
    with pytest.raises(HushError, match=rf"a\.tif cannot be read: .*{cause}"):
        np.asarray(read_image(path).data)


def set_tag(path, name, value):
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags[name].overwrite(value)


def write_one_by_one(path, planes, description=None, **options):
    with tifffile.TiffWriter(path) as file:
        for number, plane in enumerate(planes):
            file.write(plane, description=None if number else description, metadata=None, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"metadata": None},
        {"metadata": None, "compression": "zlib", "bigtiff": True},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "ZYX"}, "truncate": True},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"truncate": True},
        {},
    ],
)
def test_a_file_that_is_cut_anywhere_is_refused_or_whole(options, path):
    tifffile.imwrite(path, pixels(5), **options)
    stored = path.read_bytes()
    for kept in range(4, len(stored), 23):
        path.write_bytes(stored[:kept])
        try:
            image = read_image(path)
        except HushError as error:
            assert "truncated" in str(error)  # noqa: PT017
        else:
            np.testing.assert_array_equal(image.data, pixels(5))


@pytest.mark.parametrize("layout", [{"rowsperstrip": 16}, {"tile": (32, 32)}])
@pytest.mark.parametrize("compression", ["lzw", "zlib", "zstd", "packbits", "lzma"])
def test_a_strip_or_tile_that_decodes_short_is_refused(compression, layout, path):
    encode = getattr(imagecodecs, f"{compression}_encode")
    rows, columns = layout.get("tile", (16, 50))
    pieces = [np.ones((rows, columns), "u2").tobytes()] * (4 if "tile" in layout else 3)
    options = {"shape": (48, 50), "dtype": "u2", "compression": compression, **layout}
    tifffile.imwrite(path, map(encode, pieces), **options)
    assert read_image(path).data.all()
    tifffile.imwrite(path, map(encode, [pieces[0][:-2], *pieces[1:]]), **options)
    assert_refused(path, "too few pixels")


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (NOISE, {"predictor": True, "byteorder": ">"}),
        (NOISE.astype("f4"), {"predictor": True, "tile": (32, 32)}),
        (NOISE.astype("f4"), {"predictor": True, "byteorder": ">"}),
        (NOISE > 2000, {"rowsperstrip": 7}),
    ],
)
def test_whole_strips_are_not_taken_for_short_ones(data, options, path):
    write(path, data, compression="zlib", **options)
    np.testing.assert_array_equal(read_image(path).data, data)


def test_a_strip_that_was_never_written_is_refused(path):
    write(path, NOISE, compression="zlib", rowsperstrip=20)
    with tifffile.TiffFile(path) as file:
        first, _ = file.pages.first.databytecounts
    set_tag(path, "StripByteCounts", (first, 0))
    assert_refused(path, "lacks some of its strips")


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("written", [(1, 0, 0), (0, 1, 1), (0, 0, 1)])
def test_strips_that_gdal_leaves_out_are_blank(written, compression, path):
    write(path, NOISE, compression=compression, rowsperstrip=16)
    with tifffile.TiffFile(path) as file:
        offsets, sizes = file.pages.first.dataoffsets, file.pages.first.databytecounts
    set_tag(path, "StripOffsets", np.multiply(offsets, written).tolist())
    set_tag(path, "StripByteCounts", np.multiply(sizes, written).tolist())
    expected = NOISE * np.repeat(written, 16)[:40, None]
    np.testing.assert_array_equal(read_image(path).data, expected)


def test_a_count_of_pixels_in_place_of_bytes_is_no_damage(path):
    write(path, NOISE)
    set_tag(path, "StripByteCounts", NOISE.size)
    np.testing.assert_array_equal(read_image(path).data, NOISE)
    path.write_bytes(path.read_bytes()[:-2])
    assert_refused(path)


def test_a_doubled_width_is_no_count_of_pixels(path):
    write_one_by_one(path, [NOISE, NOISE.astype("f4")])
    set_tag(path, "ImageWidth", 100)
    with pytest.raises(HushError, match="larger than its bytes"):
        list_images(path)[0].open()


def test_a_plane_with_its_stacks_description_is_told_so(path):
    write_one_by_one(path, [NOISE], "ImageJ=1.54f\nimages=7\nslices=7\n", compression="lzw")
    assert_refused(path, "without the whole stack's description")


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    "header",
    [
        "ImageJ=1.54f\nimages=8\nchannels=2\nslices=4\n",
        "ImageJ=1.54f\nimages=7\nslices=7\n",
        "ImageJ=1.54f\nimages=8\n",
        f"ImageJ=1.54f\nframes={10**12}\n",
        '{"shape": [7, 6, 8]}',
        f'{{"shape": [{10**12}, 6, 8], "axes": "AYX"}}',
    ],
)
def test_a_header_that_promises_more_planes_is_refused(header, compression, path):
    write_one_by_one(path, pixels(6), header, compression=compression)
    assert_refused(path, "planes are missing")


@pytest.mark.parametrize("compression", [None, "lzw", "zstd"])
@pytest.mark.parametrize("tag", ["ImageWidth", "ImageLength"])
@pytest.mark.parametrize("size", [51, 2**31])
def test_a_size_that_the_pixels_do_not_fill_is_refused(size, tag, compression, path):
    write(path, NOISE, compression=compression)
    path.write_bytes(path.read_bytes() + bytes(1000))
    set_tag(path, tag, size)
    assert_refused(path)


@pytest.mark.parametrize(("goal", "cause"), [(0, "circle"), (120, "circle"), (None, "not whole")])
def test_a_chain_of_pages_that_does_not_end_is_refused(goal, cause, path):
    write(path, pixels(150))
    stored = bytearray(path.read_bytes() + bytes(100))
    with tifffile.TiffFile(path) as file:
        offset = len(stored) - 50 if goal is None else file.pages[goal].offset
        struct.pack_into("<I", stored, file.pages.next_page_offset, offset)
    path.write_bytes(stored)
    assert_refused(path, cause)


def test_a_page_of_another_type_amid_a_stack_is_an_image_of_its_own(path):
    odd = -pixels().astype("i2")
    write_one_by_one(path, [*pixels(3), odd, *pixels(9)[3:]])
    stack, single = list_images(path)
    assert_image(stack, "?YX", pixels(9))
    assert_image(single, "YX", odd)


@pytest.mark.parametrize(
    "noted", [{"sizes": {"X": 0}}, {"sizes": {"X": 1e-320}}, {"origins": {"X": []}}]
)
def test_a_damaged_calibration_is_refused(noted, path):
    write(path, pixels(), extratags=[(NOTE_TAG, "s", 0, json.dumps({"calibration": noted}))])
    assert_refused(path, "calibration is damaged")


def test_random_damage_is_refused_or_harmless():
    command = [sys.executable, "-m", "tests.tiff_fuzz", "0", "300"]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
