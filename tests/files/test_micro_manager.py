from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_hush import HushError
from napari_hush.io.reading import list_images, read_image
from napari_hush.io.tiff.acquired import PlanePlace, named_blocks
from tests.tiff_sets import (
    assert_image,
    binary_only,
    image,
    listed,
    ome,
    pixels,
    planes_in,
    write_mmstack,
    write_ndtiff,
)

#: By position, T, Z and C.
DATA = pixels(2, 3, 4, 2)
PLAN = {"Positions": 2, "Frames": 3, "Slices": 4, "Channels": 2}
#: Each time point visits every position.
ORDER = [(p, t, z, c) for t, p, z, c in np.ndindex(3, 2, 4, 2)]


def planes(places):
    return {place: DATA[place] for place in places}


def xml(*files):
    """`files` are the names of each position's files."""
    inners = ["".join(planes_in(name, 0, IFD=0) for name in names) for names in files]
    return ome("".join(image(inner, t=3, z=4, c=2, size=n + 1) for n, inner in enumerate(inners)))


def in_one_file(folder, places=ORDER, **plan):
    path = folder / "a_MMStack.ome.tif"
    write_mmstack(path, planes(places), xml([path.name], [path.name]), **PLAN | plan)
    return path


def test_positions_in_one_file_are_separate_images(tmp_path):
    entries = list_images(in_one_file(tmp_path))
    assert [entry.part for entry in entries] == ["position0", "position1"]
    for n, entry in enumerate(entries):
        assert assert_image(entry, "TZCYX", DATA[n]).calibration.sizes["X"] == n + 1


@pytest.mark.parametrize("master", [False, True])
def test_a_position_in_its_own_file_is_named_for_it(master, tmp_path):
    paths = [tmp_path / f"a_MMStack_Pos{n}.ome.tif" for n in range(2)]
    for n, path in enumerate(paths):
        text = xml(*([path.name] for path in paths))
        if master and n:
            text = ome(binary_only(paths[0].name, 0))
        write_mmstack(path, planes(place for place in ORDER if place[0] == n), text, **PLAN)
    found = listed(paths)
    assert list(found) == [(path.name, "") for path in paths]
    entry = found[paths[1].name, ""]
    assert set(entry.paths) == set(paths if master else paths[1:])
    assert assert_image(entry, "TZCYX", DATA[1]).calibration.sizes["X"] == 2


def test_a_run_that_was_stopped_between_time_points(tmp_path):
    first, second = list_images(in_one_file(tmp_path, ORDER[:-8], Frames=100))
    assert_image(first, "TZCYX", DATA[0])
    assert_image(second, "TZCYX", DATA[1, :2])


def test_a_run_that_was_stopped_within_a_time_point(tmp_path):
    found = {entry.part: entry for entry in list_images(in_one_file(tmp_path, ORDER[:-3]))}
    assert list(found) == ["position0", "position1", "position1_t2", "position1_t2_c1"]
    assert_image(found["position1"], "TZCYX", DATA[1, :2])
    assert_image(found["position1_t2"], "ZYX", DATA[1, 2, :3, 0])
    (channel,) = assert_image(found["position1_t2_c1"], "ZYX", DATA[1, 2, :2, 1]).channels
    assert channel["label"] == "ch1"


def test_a_run_that_was_stopped_in_its_first_stack(tmp_path):
    (entry,) = list_images(in_one_file(tmp_path, ORDER[:4]))
    assert_image(entry, "ZCYX", DATA[0, 0, :2])


def test_a_channel_that_skips_frames_and_depths_is_an_image_of_its_own(tmp_path):
    places = [(p, t, z, c) for p, t, z, c in ORDER if p == 0 and (c == 0 or (t != 1 and z == 2))]
    first, second = list_images(in_one_file(tmp_path, places))
    assert assert_image(first, "TZYX", DATA[0, :, :, 0]).calibration.sizes["T"] == 2
    assert assert_image(second, "TYX", DATA[0, ::2, 2, 1]).calibration.sizes["T"] == 4
    assert second.part == "c1"


@settings(derandomize=True, database=None, deadline=None)
@given(st.sets(st.builds(PlanePlace, *[st.integers(0, 2)] * 3)))
def test_every_acquired_plane_is_in_exactly_one_image(places):
    held = [place for block in named_blocks(places).values() for place in product(*block)]
    assert sorted(held) == sorted(places)


def test_a_run_continues_in_the_next_file(tmp_path):
    paths = [tmp_path / "a_MMStack.ome.tif", tmp_path / "a_MMStack_1.ome.tif"]
    text = xml(*[[path.name for path in paths]] * 2)
    for path, places in zip(paths, (ORDER[:21], ORDER[21:]), strict=True):
        write_mmstack(path, planes(places), text, StartTime="noon", **PLAN)
    renamed = paths[1].rename(tmp_path / "b.tif")
    for entry, data in zip(listed([paths[0], renamed]).values(), DATA, strict=True):
        assert_image(entry, "TZCYX", data)
        assert entry.paths == (paths[0], renamed)

    write_mmstack(renamed, planes(ORDER[21:]), text, StartTime="another day", **PLAN)
    with pytest.raises(HushError, match=r"missing, with a_MMStack_1\.ome\.tif"):
        list_images(paths[0])[0].open()


@pytest.mark.parametrize("kept", [30, 200, 1500, 5000, -40])
def test_a_truncated_stack_is_refused(kept, tmp_path):
    path = in_one_file(tmp_path, [place for place in ORDER if place[0] == 0], Frames=100)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(HushError, match="truncated"):
        read_image(path)


def test_an_ndtiff_that_was_stopped_early(tmp_path):
    stored = [((p, t, z), DATA[p, t, z, 0]) for t, p, z in np.ndindex(3, 2, 4)][:-2]
    write_ndtiff(tmp_path, {"a.tif": dict(stored[:9]), "a_1.tif": dict(stored[9:])})
    found = listed(tmp_path.glob("*.tif"))
    assert list(found) == [("a.tif", part) for part in ("position0", "position1", "position1_t2")]
    expected = DATA[0, ..., 0, :, :], DATA[1, :2, :, 0], DATA[1, 2, :2, 0]
    for entry, data in zip(found.values(), expected, strict=True):
        assert_image(entry, "TZYX"[-data.ndim :], data)
        assert sorted(entry.paths) == sorted(tmp_path.iterdir())


def test_an_ndtiff_whose_index_is_cut_short_is_refused(tmp_path):
    write_ndtiff(tmp_path, {"a.tif": {(0, t, 0): pixels() for t in range(6)}})
    index = tmp_path / "NDTiff.index"
    index.write_bytes(index.read_bytes()[:200])
    with pytest.raises(HushError, match="lacks some of the planes"):
        read_image(tmp_path / "a.tif")


def test_an_ndtiff_costs_no_more_for_a_wide_gap(tmp_path):
    write_ndtiff(tmp_path, {"a.tif": {(0, 0, -5): pixels(), (0, 2**40, -5): pixels()}})
    assert read_image(tmp_path / "a.tif").shape == pixels(2).shape
