import pickle
import shutil
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile

from napari_hush import HushError
from napari_hush.io.reading import (
    images_in,
    list_all,
    list_images,
    read_image,
    read_layout,
)
from napari_hush.io.tiff import reading as tiff_reading
from tests.tiff_sets import (
    assert_image,
    binary_only,
    image,
    listed,
    ome,
    pixels,
    planes_in,
    write,
)

DATA = pixels(2, 4)


@pytest.fixture(autouse=True, params=["at once", "in pieces"])
def _any_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)


def one_image_in_each(folder, data=DATA, uuids=None):
    names = [f"p{n}.ome.tif" for n in range(len(data))]
    body = "".join(image(planes_in(name, n), z=4, size=n + 1) for n, name in enumerate(names))
    for n, name in enumerate(names):
        write(folder / name, data[n], ome(body, uuids[n] if uuids else n))
    return [folder / name for name in names]


def one_channel_in_each(folder, kind):
    body = image(planes_in("c0.ome.tif", 0) + planes_in("c1.ome.tif", 1, FirstC=1), z=4, c=2)
    stubs = {
        "whole": [body, body],
        "master": [body, binary_only("c0.ome.tif", 0)],
        "companion": [binary_only("a.companion.ome", 9)] * 2,
    }
    for n, compression in enumerate([None, "zlib"]):
        xml = ome(stubs[kind][n], n) if kind in stubs else None
        write(folder / f"c{n}.ome.tif", DATA[n], xml, compression=compression, byteorder="<>"[n])
    if kind not in ("whole", "master"):
        (folder / "a.companion.ome").write_text(ome(body, 9))


def test_each_image_has_its_own_file_pixels_and_size(tmp_path):
    paths = one_image_in_each(tmp_path)
    found = listed(paths)
    assert list(found) == [("p0.ome.tif", ""), ("p1.ome.tif", "")]
    for n, entry in enumerate(found.values()):
        assert entry.paths == (paths[n],)
        assert assert_image(entry, "ZYX", DATA[n]).calibration.sizes["X"] == n + 1
        np.testing.assert_array_equal(read_image(paths[n]).data, DATA[n])
        assert read_layout(paths[n]).calibration.sizes["X"] == n + 1


@pytest.mark.parametrize("kind", ["whole", "master", "companion", "companion of plain files"])
def test_an_image_in_several_files_is_listed_once(kind, tmp_path):
    one_channel_in_each(tmp_path, kind)
    paths = images_in(tmp_path)
    ((name, entry),) = listed(paths).items()
    assert name == ("c0.ome.tif", "")
    assert sorted(entry.paths) == sorted(tmp_path.iterdir())
    opened = assert_image(entry, "CZYX", DATA)
    assert [channel["label"] for channel in opened.channels] == ["ch0", "ch1"]
    assert opened.calibration.sizes["X"] == 0.2
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(opened.data)), DATA)
    for path in paths[:1] if "plain" in kind else paths:
        np.testing.assert_array_equal(read_image(path).data, DATA)


@pytest.mark.parametrize("kind", ["whole", "master", "companion"])
def test_renamed_files_are_known_by_their_uuids(kind, tmp_path):
    one_channel_in_each(tmp_path, kind)
    for path in list(tmp_path.iterdir()):
        path.rename(path.with_name(f"new {path.name}"))
    (entry,) = listed(tmp_path.iterdir()).values()
    assert_image(entry, "CZYX", DATA)


def test_swapped_names_keep_their_own_calibration(tmp_path):
    first, second = one_image_in_each(tmp_path)
    first.rename(tmp_path / "x")
    second.rename(first)
    (tmp_path / "x").rename(second)
    assert assert_image(list_images(first)[0], "ZYX", DATA[1]).calibration.sizes["X"] == 2


def test_an_edited_copy_gives_its_own_pixels(tmp_path):
    paths = one_image_in_each(tmp_path)
    write(tmp_path / "q.ome.tif", DATA[0] + 1, tifffile.tiffcomment(paths[0]))
    found = listed(tmp_path.iterdir())
    assert_image(found["p0.ome.tif", ""], "ZYX", DATA[0])
    assert_image(found["q.ome.tif", ""], "ZYX", DATA[0] + 1)


@pytest.mark.parametrize("inner", ["<TiffData/>", planes_in("old name.tif", 5)])
def test_files_with_the_same_xml_are_not_one_set(inner, tmp_path):
    for n in range(2):
        write(tmp_path / f"{n}.tif", DATA[n], ome(image(inner, z=4)))
    for entry, data in zip(listed(tmp_path.iterdir()).values(), DATA, strict=True):
        assert_image(entry, "ZYX", data)


def test_one_header_copied_into_every_file(tmp_path):
    paths = one_image_in_each(tmp_path, uuids=[0, 0])
    for entry, data in zip(listed(paths).values(), DATA, strict=True):
        assert_image(entry, "ZYX", data)
    paths[0].unlink()
    assert assert_image(list_images(paths[1])[0], "ZYX", DATA[1]).calibration.sizes["X"] == 2


def test_a_link_finds_the_rest_of_its_set(tmp_path):
    (tmp_path / "real").mkdir()
    one_channel_in_each(tmp_path / "real", "master")
    (tmp_path / "c1.ome.tif").symlink_to(tmp_path / "real/c1.ome.tif")
    np.testing.assert_array_equal(read_image(tmp_path / "c1.ome.tif").data, DATA)


@pytest.mark.parametrize(
    ("kind", "lost"),
    [("whole", "c0.ome.tif"), ("master", "c0.ome.tif"), ("companion", "a.companion.ome")],
)
def test_a_missing_file_is_named(kind, lost, tmp_path):
    one_channel_in_each(tmp_path, kind)
    (tmp_path / lost).unlink()
    with pytest.raises(HushError, match=f"{lost}.*missing|missing.*{lost}"):
        read_image(tmp_path / "c1.ome.tif")


def test_another_sets_file_of_the_same_name_is_not_taken(tmp_path):
    one_channel_in_each(tmp_path, "whole")
    write(tmp_path / "c1.ome.tif", DATA[0], ome(image("<TiffData/>", z=4), 77))
    with pytest.raises(HushError, match=r"missing, with c1\.ome\.tif"):
        read_image(tmp_path / "c0.ome.tif")


def test_an_image_does_not_need_the_other_images_files(tmp_path):
    paths = one_image_in_each(tmp_path)
    paths[0].unlink()
    np.testing.assert_array_equal(read_image(paths[1]).data, DATA[1])


def test_a_companion_gives_the_images_whose_files_were_not_given(tmp_path):
    body = "".join(image(planes_in(f"p{n}.tif", n), z=4) for n in range(3))
    (companion := tmp_path / "a.ome").write_text(ome(body, 9))
    for n in range(2):
        write(tmp_path / f"p{n}.tif", DATA[n], ome(binary_only("a.ome", 9), n))
    found = listed([companion, tmp_path / "p0.tif"])
    assert list(found) == [("a.ome", "1"), ("a.ome", "2"), ("p0.tif", "")]
    assert_image(found["a.ome", "1"], "ZYX", DATA[1])
    with pytest.raises(HushError, match=r"missing, with p2\.tif"):
        found["a.ome", "2"].open()


@pytest.mark.parametrize("lost", [1, 200])
def test_a_truncated_member_is_refused(lost, tmp_path):
    one_channel_in_each(tmp_path, "whole")
    member = tmp_path / "c1.ome.tif"
    member.write_bytes(member.read_bytes()[:-lost])
    with pytest.raises(HushError, match="truncated"):
        read_image(tmp_path / "c0.ome.tif")


def test_an_image_without_planes_does_not_lend_its_calibration(tmp_path):
    body = image("<MetadataOnly/>", size=7) + image("<TiffData/>", z=4, size=3)
    write(tmp_path / "a.tif", DATA[0], ome(body))
    assert read_image(tmp_path / "a.tif").calibration.sizes["X"] == 3


def test_planes_are_put_where_the_xml_says(tmp_path):
    order = np.random.default_rng(0).permutation(8)
    inner = "".join(
        f'<TiffData IFD="{page}" FirstT="{n // 4}" FirstZ="{n % 4}"/>'
        for page, n in enumerate(order)
    )
    write(tmp_path / "a.tif", pixels(8)[order], ome(image(inner, z=4, t=2, order="XYTCZ")))
    assert_image(list_images(tmp_path / "a.tif")[0], "ZTYX", DATA.swapaxes(0, 1))


def test_xml_that_no_longer_fits_leaves_a_plain_tiff(tmp_path):
    write(tmp_path / "cropped.tif", DATA[0, :, :5], ome(image("<TiffData/>", z=4)))
    assert_image(list_images(tmp_path / "cropped.tif")[0], "?YX", DATA[0, :, :5])
    write(tmp_path / "bare.tif", DATA[0, 0], ome(image("", size=3)))
    assert read_image(tmp_path / "bare.tif").calibration.sizes["X"] == 3


@pytest.mark.parametrize(
    "along",
    [
        '<ModuloAlongC Type="angle" Start="0" Step="0.1" End="0.3"/>',
        f'<ModuloAlongC Type="angle">{"<Label>a</Label>" * 4}</ModuloAlongC>',
    ],
)
def test_modulo_folds_separate_images_into_an_axis(along, tmp_path):
    references = '<AnnotationRef ID="other"/><AnnotationRef ID="m"/>'
    annotation = f'<XMLAnnotation ID="m"><Value><Modulo>{along}</Modulo></Value></XMLAnnotation>'
    body = image("<TiffData/>", c=8, after=references)
    body += f"<StructuredAnnotations>{annotation}</StructuredAnnotations>"
    write(tmp_path / "a.tif", DATA, ome(body))
    entries = list_images(tmp_path / "a.tif")
    assert [entry.part for entry in entries] == [f"angle{n}" for n in range(4)]
    for n, entry in enumerate(entries):
        channels = assert_image(entry, "CYX", DATA[:, n]).channels
        assert [channel["label"] for channel in channels] == [f"ch{n}", f"ch{n + 4}"]


@pytest.mark.parametrize("layout", ["contig", "separate"])
def test_colour_pages_with_channels(layout, tmp_path):
    data, axes = pixels(2, 5, 3), "ZCSYX"
    if layout == "contig":
        data, axes = np.moveaxis(data, 2, -1), "ZCYXS"
    options = {"photometric": "rgb", "planarconfig": layout, "metadata": {"axes": axes}}
    tifffile.imwrite(tmp_path / "a.ome.tif", data, **options)
    assert_image(list_images(tmp_path / "a.ome.tif")[0], axes, data)


def test_a_path_that_is_given_twice_is_listed_once(tmp_path):
    path, _ = one_image_in_each(tmp_path)
    assert [len(entries) for _, entries in list_all([path, path])] == [1, 0]


@pytest.mark.parametrize("layout", ["a file for each image", "one file", "one image"])
def test_work_grows_with_the_set_and_not_with_its_square(layout, tmp_path, monkeypatch):
    def counting(owner, name):
        def count(*arguments, **options):
            calls[name] += 1
            return real(*arguments, **options)

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, count)

    def work(size):
        (folder := tmp_path / "set").mkdir()
        if layout == "a file for each image":
            one_image_in_each(folder, pixels(size, 4))
        elif layout == "one file":
            body = "".join(image(f'<TiffData IFD="{n}"/>') for n in range(size))
            write(folder / "a.tif", pixels(size), ome(body))
        else:
            body = image("".join(planes_in(f"{n}.tif", n, FirstT=n) for n in range(size)), t=size)
            for n in range(size):
                write(folder / f"{n}.tif", pixels(1), ome(body, n))
        calls.clear()
        for entry in listed(folder.iterdir()).values():
            np.asarray(entry.open().data)
        shutil.rmtree(folder)
        return Counter(calls)

    calls = Counter()
    counting(tifffile.FileHandle, "seek")
    counting(ElementTree, "fromstring")
    small, large = work(10), work(100)
    assert large["seek"] <= 11 * small["seek"]
    assert large["fromstring"] <= 1
