"""What each maker's format can hold."""

import struct

import numpy as np
import pytest

from napari_hush import HushError
from napari_hush.io.reading import list_images, read_image
from tests import vendor_files as files
from tests.vendor_files import (
    czi_block,
    czi_planes,
    lif_image,
    noise,
    patch,
    write_czi,
    write_lif,
    write_mrc,
)

STACK = noise(3, 2, 4, 9, 11)
PLANE, RGB = noise(9, 11), noise(9, 11, 3, dtype="uint8")
SIZES = {"T": 2, "Z": 1, "Y": 0.25, "X": 0.2}


def opened(path):
    """Each image by its name. Read by chunks, it must be the same."""
    images = {one.part: one.open() for one in list_images(path)}
    for lazy in list_images(path, layout_only=True):
        np.testing.assert_array_equal(lazy.open().data, images[lazy.part].data)
    return images


def assert_is(image, axes, data):
    assert image.axes == axes
    np.testing.assert_array_equal(image.data, data, strict=True)


def looks(image):
    return [(one["label"], one.get("color")) for one in image.channels]


def test_a_czi_has_its_axes_calibration_and_channels(tmp_path):
    channels = (
        '<Channels><Channel Name="DAPI"><Color>#FF0000FF</Color><EmissionWavelength>461'
        '</EmissionWavelength></Channel><Channel Name="GFP"><Color>#00FF00</Color></Channel>'
        "</Channels>"
    )
    blocks = czi_planes(STACK, tags="<StageXPosition>+0012.5</StageXPosition>")
    image = opened(write_czi(tmp_path / "a.CZI", blocks[::-1], channels, [50, 52, 54]))[""]
    assert_is(image, "TCZYX", STACK)
    assert image.calibration.sizes == pytest.approx(SIZES)
    assert image.calibration.units == dict.fromkeys("ZYX", "micrometer") | {"T": "second"}
    assert image.calibration.origins == pytest.approx({"X": 12.5 - 5 * 0.2})
    assert looks(image) == [("DAPI", "0000FF"), ("GFP", "00FF00")]
    assert image.channels[0]["acquisition"]["EmissionWavelength"] == "461"


def test_a_czis_stage_position_is_the_centre_of_a_tile(tmp_path):
    def tags(x):
        return (
            f"<StageXPosition>{x}</StageXPosition><StageYPosition>70</StageYPosition>"
            "<FocusPosition>3</FocusPosition><RoiCenterOffsetY>-10</RoiCenterOffsetY>"
        )

    blocks = [
        czi_block(PLANE, M=m, Z=z, X=-10 * m, tags=tags(50 - 2 * m)) for m, z in np.ndindex(2, 2)
    ]
    origins = read_image(write_czi(tmp_path / "a.czi", blocks)).calibration.origins
    assert origins == pytest.approx({"X": 48 - 5 * 0.2, "Y": 60 - 4 * 0.25, "Z": 3})


def test_a_czis_scene_states_the_centre_of_all_its_tiles(tmp_path):
    scene = "<S><Scenes><Scene><CenterPosition>50,70</CenterPosition></Scene></Scenes></S>"
    blocks = [czi_block(PLANE, M=m, X=10 * m) for m in range(2)]
    origins = read_image(write_czi(tmp_path / "a.czi", blocks, scene)).calibration.origins
    assert origins == pytest.approx({"X": 50 - 10 * 0.2, "Y": 70 - 4 * 0.25})


def test_a_czis_64_bits_are_floats(tmp_path):
    assert_is(read_image(write_czi(tmp_path / "a.czi", [czi_block(PLANE / 7)])), "YX", PLANE / 7)


def test_a_pause_keeps_each_frames_time(tmp_path):
    path = write_czi(tmp_path / "a.czi", czi_planes(noise(4, 1, 1, 5, 5)), stamps=[1, 3, 5, 65])
    known = read_image(path).calibration
    assert known.sizes["T"] == 2
    assert np.ravel(known.planes["DeltaT"]["values"]).tolist() == [0, 2, 4, 64]


@pytest.mark.parametrize("compression", [0, 2, 4, 5, 6])
@pytest.mark.parametrize("data", [PLANE, noise(9, 11, 3)], ids=["grey", "colour"])
def test_a_czi_may_be_compressed(compression, data, tmp_path):
    block = czi_block(data, rgb=data.ndim == 3, compression=compression)
    assert_is(opened(write_czi(tmp_path / "a.czi", [block]))[""], "YXS"[: data.ndim], data)


def test_a_czis_picture_may_be_a_pixel_larger_than_its_block(tmp_path):
    entry, tags, _, mask = czi_block(PLANE[:-1, :-1], compression=4)
    block = entry, tags, czi_block(PLANE, compression=4)[2], mask
    assert_is(read_image(write_czi(tmp_path / "a.czi", [block])), "YX", PLANE[:-1, :-1])


def test_a_czis_grey_and_colour_channels_are_separate_images(tmp_path):
    blocks = [czi_block(np.dstack([RGB, RGB[..., 0]]), rgb=True, C=0), czi_block(PLANE, C=1)]
    images = opened(write_czi(tmp_path / "a.czi", blocks))
    assert_is(images["c0"], "YXS", RGB)
    assert_is(images["c1"], "YX", PLANE)


def test_a_czis_scenes_and_phases_are_separate_images(tmp_path):
    scenes = '<S><Scenes><Scene Index="0" Name="P1"><Shape Name="B2"/></Scene></Scenes></S>'
    blocks = [czi_block(STACK[s, h, 0], S=s, H=h, V=0, X=900 * s) for s, h in np.ndindex(2, 2)]
    images = opened(write_czi(tmp_path / "a.czi", blocks, scenes))
    assert list(images) == ["B2_P1_phase0", "B2_P1_phase1", "scene1_phase0", "scene1_phase1"]
    assert_is(images["scene1_phase0"], "YX", STACK[1, 0, 0])


@pytest.mark.parametrize("marked", [0, 1])
def test_a_czis_tiles_are_stitched_without_its_pyramid(marked, tmp_path):
    under, over = STACK[0, 0, :2]
    valid = np.broadcast_to(np.arange(11) > 0, (9, 11))
    blocks = [
        czi_block(over, M=1, Y=-1, X=3, valid=valid),
        czi_block(under, M=0, Y=-3, X=-5),
        czi_block(PLANE, scale=2, level=marked, Y=-3, X=-5),
    ]
    expected = np.zeros((11, 19), "uint16")
    expected[:9, :11] = under
    expected[2:, 9:] = over[:, 1:]
    assert_is(opened(write_czi(tmp_path / "a.czi", blocks))[""], "YX", expected)


@pytest.mark.parametrize("apart", [0, 10**6])
def test_a_czis_tiles_without_neighbours_stay_apart(apart, tmp_path):
    blocks = [czi_block(STACK[m, 0, 0], M=m, X=m * apart) for m in range(2)]
    assert_is(opened(write_czi(tmp_path / "a.czi", blocks))["tile1"], "YX", STACK[1, 0, 0])


def test_a_czi_that_is_stored_coarser_has_larger_pixels(tmp_path):
    image = read_image(write_czi(tmp_path / "a.czi", [czi_block(PLANE, scale=2)]))
    assert_is(image, "YX", PLANE)
    assert image.calibration.sizes["X"] == pytest.approx(0.4)


@pytest.mark.parametrize("compression", [0, 5])
def test_a_czis_block_may_hold_a_whole_xz_scan(compression, tmp_path):
    block = czi_block(PLANE[:, None], stack={"Z": 9}, compression=compression)
    image = opened(write_czi(tmp_path / "a.czi", [block]))[""]
    assert_is(image, "YX", PLANE)
    assert image.calibration.sizes == pytest.approx({"Y": 1, "X": 0.2})
    assert_is(image.with_true_axes(), "ZYX", PLANE[:, None])


def test_planes_that_were_not_acquired_are_not_made_up(tmp_path):
    images = opened(write_czi(tmp_path / "a.czi", czi_planes(STACK)[:-5]))
    assert_is(images["0"], "TCZYX", STACK[:2])
    assert_is(images["t2"], "ZYX", STACK[2, 0, :3])
    blocks = [*czi_planes(STACK[:1, :1]), czi_block(PLANE, T=0, C=1, Z=2)]
    images = opened(write_czi(tmp_path / "b.czi", blocks))
    assert_is(images["c0"], "ZYX", STACK[0, 0])
    assert_is(images["c1"], "YX", PLANE)


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (czi_block(PLANE, compression=100), "raw data"),
        (czi_block(PLANE.astype("complex64")), "complex"),
        (czi_block(PLANE, part=1), "several files"),
    ],
)
def test_an_unsupported_czi_says_why(block, cause, tmp_path):
    with pytest.raises(HushError, match=rf"a\.czi.*{cause}"):
        read_image(write_czi(tmp_path / "a.czi", [block]))


@pytest.mark.parametrize("zipped", [False, True])
def test_an_nd2s_positions_are_separate_images(zipped, tmp_path):
    data = noise(3, 2, 4, 9, 11, 2)
    loops = files.nd2_times(3), files.nd2_positions("left", ""), files.nd2_depths(4)
    channels = ("GFP", 0x00FF00, 1), ("RFP", 0x0000FF, 1)
    frames, ms = data.reshape(-1, 9, 11, 2), 300 * np.arange(24)
    images = opened(
        files.write_nd2(tmp_path / "a.nd2", frames, loops, channels, zipped=zipped, ms=ms)
    )
    assert list(images) == ["left", "position1"]
    image = images["position1"]
    assert_is(image, "TCZYX", np.moveaxis(data[:, 1], -1, 1))
    assert image.calibration.sizes == pytest.approx({"T": 2.4, "Z": 0.5, "Y": 0.2, "X": 0.2})
    assert [image.calibration.origins[axis] for axis in "XY"] == [100, 7]
    assert looks(image) == [("GFP", "00FF00"), ("RFP", "FF0000")]


def test_an_nd2s_colour_is_blue_first_in_padded_rows(tmp_path):
    path = files.write_nd2(tmp_path / "a.nd2", RGB[None, ..., ::-1], (), [("camera", 0, 3)])
    assert_is(opened(path)[""], "YXS", RGB)


@pytest.mark.parametrize("planned", [2, 9])
def test_an_nd2_has_the_frames_that_were_acquired(planned, tmp_path):
    frames = STACK[0, 0]
    path = files.write_nd2(tmp_path / "a.nd2", frames[..., None], [files.nd2_times(planned)])
    image = opened(path)[""]
    assert_is(image, "TYX", frames)
    assert image.calibration.sizes["T"] == 2


def test_an_nd2s_two_colour_pictures_are_never_mixed_up(tmp_path):
    frames, cameras = noise(1, 9, 12, 6, dtype="uint8"), [("a", 0, 3), ("b", 0, 3)]
    image = opened(files.write_nd2(tmp_path / "a.nd2", frames, (), cameras))[""]
    assert_is(image, "CYXS", np.stack([frames[0, ..., 2::-1], frames[0, ..., :2:-1]]))
    with pytest.raises(HushError, match="several colour pictures"):
        read_image(files.write_nd2(tmp_path / "padded.nd2", frames[:, :, :11], (), cameras))


def test_an_nd2_that_is_written_again_is_read_again(tmp_path):
    for data in (PLANE, STACK[0, 0, 0, :5]):
        assert_is(
            read_image(files.write_nd2(tmp_path / "a.nd2", data[None, ..., None])), "YX", data
        )


def test_an_old_nd2_is_read(tmp_path):
    image = opened(files.write_old_nd2(tmp_path / "a.nd2", STACK[:, :, 0]))[""]
    assert_is(image, "CZYX", STACK[:, :, 0].swapaxes(0, 1))
    assert image.calibration.sizes == {"Z": 0.5, "Y": 0.2, "X": 0.2}
    assert looks(image) == [("dye 0", "FF0000"), ("dye 1", "FF0000")]


def test_a_lifs_series_are_separate_even_under_one_name(tmp_path):
    detectors = (
        '<Attachment><ATLConfocalSettingDefinition StagePosX="0.001" StagePosY="0.002">'
        '<MultiBand Channel="3" DyeName="Leica/TRITC"/><MultiBand Channel="2" DyeName="off"/>'
        '<Detector Channel="1" Name="HyD 1" IsActive="1"/><Detector Channel="2" IsActive="0"/>'
        '<Detector Channel="3" IsActive="1"/></ATLConfocalSettingDefinition></Attachment>'
    )
    stack = lif_image("a/b", STACK.swapaxes(1, 2), "TZCYX", detectors)
    others = lif_image("A:B", RGB[..., ::-1], "YXS"), lif_image("a/b", PLANE / np.float32(2), "YX")
    images = opened(write_lif(tmp_path / "a.lif", stack, *others))
    assert_is(images["a_b"], "TCZYX", STACK)
    assert images["a_b"].calibration.sizes == pytest.approx(SIZES)
    assert images["a_b"].calibration.origins == pytest.approx({"X": 1000, "Y": 2000, "Z": 5})
    assert looks(images["a_b"]) == [("HyD 1", "00FF00"), ("TRITC", "FF00FF")]
    assert_is(images["A_B_2"], "YXS", RGB)
    assert_is(images["a_b_3"], "YX", PLANE / np.float32(2))


def test_a_lif_gives_its_tiles_and_a_spectrum_as_channels(tmp_path):
    tiles = '<Attachment Name="TileScanInfo"><Tile PosX="0.001"/><Tile PosX="0.002"/></Attachment>'
    images = opened(write_lif(tmp_path / "a.lif", lif_image("scan", STACK[0], "MLYX", tiles)))
    image = images["scan_tile1"]
    assert_is(image, "CYX", STACK[0, 1])
    assert [one["label"] for one in image.channels] == ["500 nm", "510 nm", "520 nm", "530 nm"]
    assert image.calibration.origins == {"X": 2000}


@pytest.mark.parametrize(
    ("flags", "x", "y"),
    [
        ('SwapXY="0" FlipX="0" FlipY="0"', 1000, 2000),
        ('SwapXY="1"', 2000, 1000),
        ('FlipY="1"', 1000, -2000),
        ('SwapXY="1" FlipX="1"', -2000, 1000),
    ],
)
def test_a_lifs_stage_may_be_turned(flags, x, y, tmp_path):
    tile = f'<Attachment Name="TileScanInfo" {flags}><Tile PosX="1e-3" PosY="2e-3"/></Attachment>'
    stage = f'<Attachment><Setting {flags} StagePosX="1e-3" StagePosY="2e-3"/></Attachment>'
    for stated in (tile, stage):
        image = read_image(write_lif(tmp_path / "a.lif", lif_image("a", PLANE, "YX", stated)))
        assert image.calibration.origins == {"X": x, "Y": y}


def test_a_lifs_times_are_each_tiles_own_stamps(tmp_path):
    starts = np.array([[0, 1, 2, 60], [70, 73, 76, 79]])
    stamps = files.lif_stamps(starts[..., None, None] + np.arange(6).reshape(3, 2) / 10)
    stored = lif_image("a", noise(2, 4, 3, 2, 5, 7), "MTZCYX", stamps)
    paused, even = (
        one.calibration for one in opened(write_lif(tmp_path / "a.lif", stored)).values()
    )
    assert (paused.sizes["T"], even.sizes["T"]) == (1, 3)
    assert np.ravel(paused.planes["DeltaT"]["values"]).tolist() == [0, 1, 2, 60]
    assert not even.planes


@pytest.mark.parametrize(
    "stamps",
    [
        files.lif_stamps([0, 2.001, 4.002]),
        files.lif_stamps([0, 5]),
        files.lif_stamps([0, 0, 0]),
        "<TimeStampList>garbled</TimeStampList>",
    ],
    ids=["rounded", "too few", "constant", "garbled"],
)
def test_a_lifs_stated_interval_stands_unless_stamps_say_more(stamps, tmp_path):
    path = write_lif(tmp_path / "a.lif", lif_image("a", STACK[:, 0, 0], "TYX", stamps))
    assert read_image(path).calibration.sizes["T"] == 2


@pytest.mark.parametrize(("data", "axes"), [(PLANE, "YX"), (STACK[0], "CZYX"), (RGB, "YXS")])
def test_a_lifs_rows_may_be_padded(data, axes, tmp_path):
    stored = lif_image("a", data[..., ::-1] if "S" in axes else data, axes, padding=1)
    assert_is(opened(write_lif(tmp_path / "a.lif", stored))[""], axes, data)


def test_a_lifs_lost_and_unsupported_series_stop_no_other(tmp_path):
    flim = "FLIM", '<SingleMoleculeDetection IsImage="true"/>', b"photons"
    series = lif_image("first", PLANE, "YX"), flim, lif_image("last", PLANE, "YX")
    path = write_lif(tmp_path / "a.lif", *series)
    path.write_bytes(path.read_bytes()[:-1])
    first, photons, last = list_images(path)
    assert_is(first.open(), "YX", PLANE)
    with pytest.raises(HushError, match="raw photons"):
        photons.open()
    with pytest.raises(HushError, match=r"a\.lif.*'last'.*truncated"):
        last.open()


@pytest.mark.parametrize(("order", "byte_order"), [("CTZ", "<"), ("TZC", ">"), ("TCZ", "<")])
def test_a_dv_is_read_in_any_order(order, byte_order, tmp_path):
    image = opened(files.write_dv(tmp_path / "a.dv", STACK, order, byte_order, [9, 9, 9]))[""]
    assert_is(image, "TCZYX", STACK)
    assert image.calibration.sizes == SIZES | {"T": 3}
    assert image.calibration.origins == {"X": 9}
    assert looks(image) == [("525 nm", "00FF00"), ("632 nm", "FF0000")]


def test_a_dvs_visits_to_other_places_are_no_time_points(tmp_path):
    data = noise(5, 2, 1, 9, 11)
    images = opened(files.write_dv(tmp_path / "a.mrc", data, stage=[1, 500, 1, 500, 1]))
    assert_is(images["position0"], "TCYX", data[::2, :, 0])
    assert_is(images["position1"], "TCYX", data[1::2, :, 0])
    assert images["position1"].calibration.sizes["T"] == 6


@pytest.mark.parametrize("count", [40_000, 70_000])
def test_a_dv_may_hold_a_long_movie(count, tmp_path):
    data = noise(count, 1, 1, 2, 2)
    path = files.write_dv(tmp_path / "a.dv", data)
    if count >= 2**16:
        patch(patch(path, 160, struct.pack("<h", 100)), 852, struct.pack("<i", count))
    assert_is(read_image(path), "TYX", data[:, 0, 0])


def test_a_dvs_panels_are_no_planes(tmp_path):
    path = files.write_dv(tmp_path / "a.dv", STACK, "TCZ")
    # The newer kind of file, with two panels of two planes, in the order TCPZ.
    for place, value in [(160, 100), (182, 3), (880, 2)]:
        patch(path, place, struct.pack("<h", value))
    images = opened(path)
    assert_is(images["position0"], "TCZYX", STACK[:, :, :2])
    assert_is(images["position1"], "TCZYX", STACK[:, :, 2:])


def test_a_dvs_tilts_are_no_volume(tmp_path):
    image = read_image(patch(files.write_dv(tmp_path / "a.dv", STACK[:1, :1]), 160, b"\1"))
    assert_is(image, "?YX", STACK[0, 0])
    assert "Z" not in image.calibration.sizes


def test_an_mrcs_axes_are_those_that_it_states(tmp_path):
    path = write_mrc(tmp_path / "a.map", STACK[0, 0], mapc=3, mapr=1, maps=2, nystart=5)
    image = opened(path)[""]
    assert_is(image, "ZYX", STACK[0, 0].transpose(2, 0, 1))
    assert image.calibration.sizes == {"X": 2, "Y": 3, "Z": 4}
    assert image.calibration.units["X"] == "angstrom"
    assert image.calibration.origins == {"X": 10}


@pytest.mark.parametrize(
    ("name", "fields", "axes"),
    [
        ("a.mrc", {"ispg": 0, "mz": 1}, "?YX"),
        ("a.mrcs", {}, "?YX"),
        ("a.st", {"ispg": 0}, "?YX"),
        ("a.mrc", {"ispg": 0}, "ZYX"),
        ("a.mrc", {"ispg": 0, "extended": b"X,  Y,  Z".ljust(80)}, "ZYX"),
        ("a.mrc", {"ispg": 0, "extended": struct.pack("<4h", -600, -300, 0, 300)}, "?YX"),
        ("a.mrc", {"ispg": 0, "nversion": 0, "extended": bytes(8)}, "?YX"),
        ("a.mrc", {"ispg": 0, "nversion": 0}, "ZYX"),
        ("a.mrc", {"extended": bytes(80)}, "ZYX"),
        ("a.rec", {"ispg": 0}, "ZYX"),
        ("a.rec", {"map": b"", "machst": 0}, "ZYX"),
        ("a.mrc", {"ispg": 401, "mz": 2}, "?ZYX"),
    ],
)
def test_an_mrcs_pictures_are_no_volume(name, fields, axes, tmp_path):
    data = STACK[0, 0]
    image = opened(write_mrc(tmp_path / name, data, **fields))[""]
    assert_is(image, axes, data.reshape(image.shape))
    assert ("Z" in image.calibration.sizes) == ("Z" in axes)


def test_an_old_big_endian_mrc_is_read(tmp_path):
    header = struct.pack(">4i", 11, 9, 1, 1).ljust(1024, b"\0")
    (tmp_path / "a.mrc").write_bytes(header + PLANE.astype(">i2").tobytes())
    image = read_image(tmp_path / "a.mrc")
    assert_is(image, "YX", PLANE.astype("i2"))
    assert not image.calibration.sizes


def packed(counts):
    even = np.pad(counts, [(0, 0), (0, 0), (0, counts.shape[-1] % 2)])
    return (even[..., ::2] | even[..., 1::2] << 4).view("int8")


@pytest.mark.parametrize("width", [1030, 1031])
def test_an_mrc_of_four_bits_is_unpacked(width, tmp_path):
    counts = noise(2, 3, width, dtype="uint8") % 16
    path = write_mrc(tmp_path / "a.mrc", packed(counts))
    patch(patch(path, 0, struct.pack("<i", width)), 12, struct.pack("<i", 101))
    assert_is(opened(path)[""], "ZYX", counts)
    lazy = list_images(path, layout_only=True)[0].open().data
    for columns in (np.s_[3:8], np.s_[4:7], np.s_[-1:]):
        np.testing.assert_array_equal(lazy[..., columns], counts[..., columns])


@pytest.mark.parametrize(
    ("place", "mark"),
    [(152, struct.pack("<ii", 1146047817, 16)), (224, b"SerialEMCCD: 4 bits packed")],
    ids=["flag", "label"],
)
def test_an_mrcs_bytes_may_hold_two_pixels(place, mark, tmp_path):
    counts = noise(2, 3, 7676, dtype="uint8") % 16
    image = opened(patch(write_mrc(tmp_path / "a.mrc", packed(counts)), place, mark))[""]
    assert_is(image, "ZYX", counts)
    assert image.calibration.sizes["X"] == 2


def test_an_mrcs_types(tmp_path):
    signed = PLANE.astype("int8")
    assert_is(read_image(write_mrc(tmp_path / "a.mrc", signed)), "YX", signed)
    patch(tmp_path / "a.mrc", 152, struct.pack("<ii", 1146047817, 0))
    assert_is(read_image(tmp_path / "a.mrc"), "YX", PLANE.astype("uint8"))
    path = write_mrc(tmp_path / "b.mrc", signed, dmin=1, dmax=249)
    assert_is(read_image(path), "YX", PLANE.astype("uint8"))
    path = write_mrc(tmp_path / "c.mrc", PLANE.astype("float16"))
    assert_is(read_image(path), "YX", PLANE.astype("float32"))
    with pytest.raises(HushError, match=r"d\.mrc.*complex"):
        read_image(write_mrc(tmp_path / "d.mrc", PLANE.astype("complex64")))
