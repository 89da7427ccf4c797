"""Movies that were appended frame by frame, ScanImage's recordings, and electron micrographs."""

import struct
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_hush import HushError
from napari_hush.cli import main
from napari_hush.io.reading import list_images, read_image
from napari_hush.io.tiff import files as tiff_files
from napari_hush.io.tiff import reading as tiff_reading
from tests.tiff_sets import (
    PLANE,
    assert_image,
    pixels,
    write_old_scanimage,
    write_scanimage,
    write_sem,
)

PALETTE = np.random.default_rng(0).integers(0, 2**16, (3, 256), np.uint16)
#: By volume, slice and channel. The last slice is the flyback.
VOLUMES = pixels(5, 4, 2)
PAGES = VOLUMES.reshape(-1, *PLANE)
TWO_CHANNELS = {"hChannels.channelSave": "[1;3]", "hRoiManager.scanFramePeriod": 0.25}
FAST_2020 = TWO_CHANNELS | {
    "hChannels.channelName": "{'Green' 'Red' 'Blue'}",
    "hStackManager.enable": "true",
    "hStackManager.stackMode": "'fast'",
    "hStackManager.actualNumSlices": 3,
    "hStackManager.actualNumVolumes": 1000,
    "hStackManager.framesPerSlice": 1,
    "hStackManager.numFramesPerVolume": 3,
    "hStackManager.numFramesPerVolumeWithFlyback": 4,
    "hStackManager.zs": "[10 12.5 15]",
}
FAST_2016 = TWO_CHANNELS | {
    "hFastZ.enable": "true",
    "hFastZ.discardFlybackFrames": "true",
    "hFastZ.numDiscardFlybackFrames": 1,
    "hStackManager.numSlices": 3,
    "hStackManager.framesPerSlice": 100,
    "hStackManager.stackZStepSize": -2.5,
}
FAST_5 = {
    "channelsSave": "[1;2]",
    "fastZEnable": "true",
    "fastZDiscardFlybackFrames": "true",
    "fastZNumDiscardFrames": 1,
    "scanFramePeriod": 0.25,
    "stackNumSlices": 3,
    "stackZStepSize": 2.5,
}
VERSION_3 = "state.acq.numberOfChannelsSave=2\rstate.acq.frameRate=4\r"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize(
    ("frame", "options", "axes"),
    [
        ((), {}, "?YX"),
        ((), {"compression": "zlib"}, "?YX"),
        ((1,), {}, "?YX"),
        ((1,), {"metadata": {"axes": "TYX"}}, "TYX"),
        ((1, 5, 2), {"metadata": {"axes": "TZCYX"}}, "TZCYX"),
        ((2,), {"metadata": {"axes": "CYX"}}, "?CYX"),
    ],
)
def test_an_appended_movie_is_one_image(frame, options, axes, path):
    movie = pixels(7, *frame)
    for one in movie:
        tifffile.imwrite(path, one, append=True, **options)
    (entry,) = list_images(path)
    assert_image(entry, axes, movie.squeeze())


def test_a_long_appended_movie_is_lazy_and_not_split_up_first(path, monkeypatch):
    with tifffile.TiffWriter(path) as file:
        for number, frame in enumerate(pixels(1000)):
            file.write(frame, metadata={"frame": number})
    monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)
    # The time that this takes grows with the square of the frames.
    monkeypatch.delattr(tifffile.TiffFile, "series")
    lazy = read_image(path).data
    np.testing.assert_array_equal(lazy[-3:].compute(), pixels(1000)[-3:])


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        (pixels(), pixels()[:4], {}),
        (pixels(), pixels().astype("i2"), {}),
        (pixels(), pixels(), {"metadata": {"name": "mask"}}),
        (pixels(), pixels(), {"metadata": {"Name": "mask"}}),
        (pixels(), pixels(), {"resolution": (5, 5)}),
        (pixels(5), pixels(5), {}),
    ],
)
def test_separate_images_stay_separate(first, second, options, path):
    tifffile.imwrite(path, first)
    tifffile.imwrite(path, second, append=True, **options)
    for entry, data in zip(list_images(path), (first, second), strict=True):
        np.testing.assert_array_equal(entry.open().data, data, strict=True)


def text_tag(code, text):
    return {"extratags": [(code, "s", 0, text)]}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"resolution": (5, 5), "resolutionunit": 3}, {"resolution": (5, 5), "resolutionunit": 4}),
        ({"resolution": (5, 5)}, {"resolution": (5, 10)}),
        ({"colormap": PALETTE}, {"colormap": PALETTE[::-1]}),
        (text_tag(42113, "0"), text_tag(42113, "7")),
        (text_tag(285, "cell 1"), text_tag(285, "cell 2")),
        ({"extratags": [(274, "H", 1, 1)]}, {"extratags": [(274, "H", 1, 4)]}),
        ({"description": "DAPI"}, {"description": "GFP"}),
        ({"metadata": {"spacing": 1}}, {"metadata": {"spacing": 2}}),
        ({"metadata": {"position": 0}}, {"metadata": {"position": 1}}),
        ({"metadata": {"exposure_time": 1}}, {"metadata": {"exposure_time": 2}}),
    ],
)
def test_images_that_differ_only_in_what_they_state_are_read_as_if_alone(first, second, path):
    plane, alone = pixels().astype("u1"), path.with_name("b.tif")
    for options in (first, second):
        tifffile.imwrite(path, plane, append=True, **options)
    for entry, options in zip(list_images(path), (first, second), strict=True):
        tifffile.imwrite(alone, plane, **options)
        image, expected = entry.open(), read_image(alone)
        np.testing.assert_array_equal(image.data, expected.data)
        assert replace(image.calibration, tiff={}) == replace(expected.calibration, tiff={})


@pytest.mark.parametrize(("count", "axes", "depth"), [(10, "ZYX", 5), (3, "ZYX", 5), (4, "CYX", 2)])
def test_appended_stacks_of_one_page_each_keep_all_planes(count, axes, depth, path):
    stacks = pixels(count, depth)
    with tifffile.TiffWriter(path) as file:
        for stack in stacks:
            file.write(stack, truncate=True, metadata={"axes": axes})
    for entry, stack in zip(list_images(path), stacks, strict=True):
        assert_image(entry, axes, stack)


def test_nothing_is_lost_after_a_stack_of_one_page(path):
    later = [pixels(2, start=7), pixels(start=9), pixels(2, 3, start=11)]
    tifffile.imwrite(path, pixels(9), truncate=True)
    tifffile.imwrite(path, later[0], append=True, compression="zlib")
    tifffile.imwrite(path, later[1], append=True)
    tifffile.imwrite(path, later[2], append=True, truncate=True, photometric="minisblack")
    for entry, data in zip(list_images(path), [pixels(9), *later], strict=True):
        np.testing.assert_array_equal(entry.open().data, data, strict=True)


@pytest.mark.parametrize("thumbnail_after", [1, 11])
def test_time_stamps_and_a_thumbnail_do_not_split_a_movie(thumbnail_after, path):
    with tifffile.TiffWriter(path) as file:
        for n, frame in enumerate(pixels(12)):
            stamps = {"description": f"at {n / 4:g} s", "datetime": f"2020:01:01 10:00:{n:02}"}
            file.write(frame, metadata={"Frame Number": n, "time_ms": 250 * n}, **stamps)
            if n == thumbnail_after:
                file.write(frame[::2, ::2], subfiletype=1)
    (entry,) = list_images(path)
    assert_image(entry, "?YX", pixels(12))


@pytest.mark.parametrize("header", [FAST_2020, FAST_2016, FAST_5])
def test_volumes_over_time_come_without_their_flyback(header, path):
    if header is FAST_5:
        lines = "".join(f"scanimage.SI5.{key} = {value}\n" for key, value in header.items())
        write_old_scanimage(path, PAGES, f"Frame Number =     1\n{lines}")
    else:
        write_scanimage(path, PAGES, header)
    (entry,) = list_images(path)
    known = assert_image(entry, "TZCYX", VOLUMES[:, :3]).calibration
    assert (known.sizes["T"], known.microns("Z")) == (1, 2.5)


def test_a_result_keeps_the_recordings_axes_and_calibration(path, tmp_path):
    write_scanimage(path, PAGES, FAST_2020)
    main(["denoise", str(path), "-o", str(tmp_path / "b.tif"), "--method", "gaussian"])
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert (file.series[0].axes, file.pages.first.resolution) == ("TZCYX", (2, 4))
        assert file.imagej_metadata["Labels"][:2] == ["Green", "Blue"]


@pytest.mark.parametrize("planned", [1000, "Inf", 3])
def test_a_movie_has_all_its_frames_whatever_was_planned(planned, path):
    plan = {"hStackManager.framesPerSlice": planned, "hScan2D.logAverageFactor": 2}
    unused = {"hStackManager.enable": "false", "hStackManager.numSlices": 5}
    write_scanimage(path, PAGES, TWO_CHANNELS | plan | unused)
    image = assert_image(list_images(path)[0], "TCYX", pixels(20, 2))
    assert image.calibration.sizes["T"] == 0.5


def test_a_stack_that_was_stopped_within_a_slice(path):
    header = {"hStackManager.actualNumSlices": 5, "hStackManager.framesPerSlice": 20}
    write_scanimage(path, pixels(26), header | {"hScan2D.logAverageFactor": 2})
    whole, rest = list_images(path)
    assert (whole.part, rest.part) == ("", "from_page20")
    assert_image(whole, "TZYX", pixels(2, 10).swapaxes(0, 1))
    assert_image(rest, "TYX", pixels(26)[20:])


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.integers(0, 8), st.integers(7, 24))
def test_any_part_of_a_recording_has_each_plane_once_and_in_place(tmp_path_factory, earlier, count):
    path = tmp_path_factory.mktemp("part") / "a.tif"
    numbers = range(2 * earlier, 2 * earlier + count)
    write_scanimage(path, PAGES[numbers], FAST_2020, first_frame=earlier + 1)
    found = []
    for entry in list_images(path):
        image = entry.open()
        held = image.data[..., 0, 0] // np.prod(PLANE)
        for axis, name in enumerate(image.axes[:-2]):
            assert (np.diff(held, axis=axis) == {"T": 8, "Z": 2, "C": 1}[name]).all()
        found += held.ravel().tolist()
    assert sorted(found) == [number for number in numbers if number % 8 < 6]


@pytest.mark.parametrize("overflows", [False, True])
def test_an_old_recording_keeps_its_last_frame(overflows, path, monkeypatch):
    write_old_scanimage(path, PAGES, VERSION_3)
    stored = bytearray(path.read_bytes())
    with tifffile.TiffFile(path, is_scanimage=False) as file:
        # The last link may point to the end of the file.
        struct.pack_into("<I", stored, file.pages.next_page_offset, len(stored))
        if overflows:
            last = list(file.pages[9].tags)[-1]
            struct.pack_into("<I", stored, last.offset + 12, 2**31 - 1)
            monkeypatch.setattr(tiff_files, "_SCANIMAGE_OVERFLOW", 1000)
    path.write_bytes(stored)
    assert assert_image(list_images(path)[0], "TCYX", pixels(20, 2)).calibration.sizes["T"] == 0.25
    path.write_bytes(stored[:-50])
    with pytest.raises(HushError, match="truncated"):
        read_image(path)


def test_an_old_stack_whose_slices_were_averaged(path):
    plan = "state.acq.numberOfZSlices=20\rstate.acq.numberOfFrames=4\rstate.acq.averaging=1\r"
    write_old_scanimage(path, PAGES, VERSION_3 + plan)
    assert_image(list_images(path)[0], "ZCYX", pixels(20, 2))


ZEISS = "0\r\n0\r\n0\r\n2.0e-010\r\nAP_PIXEL_SIZE\r\nPixel Size = 0.2 nm\r\n"


@pytest.mark.parametrize(
    ("tags", "microns"),
    [
        ([(34682, "[Scan]\r\nPixelWidth=2.5e-008\r\nPixelHeight=5e-008\r\n")], [0.025, 0.05]),
        ([(34680, "[DatabarData]\r\nflMagn=500\r\n")], [0, 0]),
        ([(34118, ZEISS)], [0.0256, 0.0256]),
        ([(34118, f"{ZEISS}AP_IMAGE_PIXEL_SIZE\r\nSize = 1.5 µm\r\n".encode("cp1252"))], [1.5] * 2),
        ([(65003, "nm"), (65004, b"\xb5m"), (65009, 25.0), (65010, 0.5)], [0.025, 0.5]),
        ([(65009, 1.0), (65010, 1.0)], [0, 0]),
    ],
)
@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_an_electron_micrographs_pixel_size_is_its_makers(tags, microns, name, path, tmp_path):
    write_sem(path, *tags)
    main(["denoise", str(path), "-o", str(tmp_path / name), "--method", "gaussian"])
    known = read_image(tmp_path / name).calibration
    assert [known.microns(axis) for axis in "XY"] == pytest.approx(microns)
    assert known.tiff.get("resolution") != (64, 64)


@pytest.mark.parametrize("tags", [[(65009, 3.5)], [(65009, 3.5), (65010, 2.0)]])
def test_others_private_tags_are_no_pixel_size(tags, path):
    write_sem(path, *tags)
    assert read_image(path).calibration.tiff["resolution"] == (64, 64)
    assert read_image(path).calibration.sizes.get("X") != 3.5
