"""A folder of planes as one stack."""

import random
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.image.arrays import is_lazy
from napari_hush.io import plane_stacks, values
from napari_hush.io.plane_order import in_natural_order
from napari_hush.io.plane_stacks import PlaneStack
from napari_hush.io.reading import read_image
from napari_hush.io.tiff import reading as tiff_reading
from tests.images import noisy, photo
from tests.reports import Page, table

STACK = noisy(np.stack([photo(48)[:40] + 100 + 9 * n for n in range(11)])).astype(np.uint16)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(planes, folder="in", **options):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, plane in enumerate(planes):
        tifffile.imwrite(f"{folder}/z{number}.tif", plane, **options)


def denoise(arguments):
    main(["denoise", "--method", "gaussian", *arguments.split()])


def opened(axis="Z"):
    return PlaneStack(list(Path("in").iterdir()), axis).open()


def order_of(stems):
    paths = [Path(f"{stem}.tif") for stem in stems]
    return in_natural_order(random.Random(0).sample(paths, len(paths)))


@pytest.mark.parametrize(
    "names",
    [
        "z8 Z09 z10 z011",
        "img-8 img-9 img-10",
        "img_-0 img_-1 img_-2",
        "z-2 z-1 z0 z+1",
        "z_-3 z_-2 z_-1",
        "z0.25 z0.5 z0.75 z1",
        "z-0,5um z0um z0,5um",
        "exp1.8 exp1.9 exp1.10 exp1.11",
        "A1_c2_z9_x40 A1_c2_z10_x40",
        "9_1200ms 10_1350ms 11_1500ms",
        "9_12-00-01 10_12-00-01 11_12-00-02 12_12-00-02",
        "2024-01-31_23-59-30 2024-02-01_00-00-00 2024-02-01_00-00-30",
        "B2_00d23h00m B2_00d23h30m B2_01d00h00m",
        "z1 z2_retake z3",
        "z1.ome z2.ome",
    ],
)
def test_names_are_put_in_order(names):
    order = order_of(names.split())
    assert ([path.stem for path in order.paths], order.doubt) == (names.split(), "")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.sets(st.integers(-300, 300), min_size=1), st.sampled_from(["z_{}", "{:04}", "z={:.1f}"]))
def test_any_numbers_are_put_in_order(numbers, form):
    names = [form.format(number) for number in sorted(numbers)]
    assert [path.stem for path in order_of(names).paths] == names


@pytest.mark.parametrize(
    ("names", "told"),
    [
        ("z1_c1 z1_c2 z2_c1 z2_c2", "z1_c1.tif, z1_c2.tif, z2_c1.tif"),
        ("dapi_1 dapi_2 gfp_1 gfp_2", "gfp_1"),
        ("1_488 2_561 3_488 4_561", "2_561"),
        ("1_pos1 2_pos1 3_pos2 4_pos2", "3_pos2"),
        ("z1 z2 z3 overview", "overview"),
        ("z1 z2 z02 z3", "z02.tif, z2.tif"),
    ],
)
def test_names_of_several_sequences_are_refused(names, told):
    with pytest.raises(hush.HushError, match=f"not one sequence.*{told}"):
        order_of(names.split())


@pytest.mark.parametrize("inputs", ["in", "in/z*.tif", " ".join(f"in/z{n}.tif" for n in range(11))])
def test_the_result_is_that_of_the_stack(inputs):
    put(STACK)
    Path("in/._z1.tif").write_text("a Mac's companion file")
    denoise(f"{inputs} --stack t -o out")
    result = read_image(Path("out/in.tif"))
    assert result.axes == "TYX"
    np.testing.assert_array_equal(result.data, hush.denoise(STACK, "gaussian", axes="TYX"))


@pytest.mark.parametrize("are_large", [False, True])
def test_a_large_stack_stays_on_disk(monkeypatch, are_large):
    monkeypatch.setattr(plane_stacks, "LARGEST_READ", STACK[0].nbytes - are_large)
    monkeypatch.setattr(tiff_reading, "LARGEST_READ", STACK[0].nbytes - are_large)
    put(STACK)
    data = opened().data
    assert is_lazy(data)
    np.testing.assert_array_equal(data, STACK)


def test_planes_may_have_colours_channels_or_slices():
    put(np.stack([STACK[:3]] * 2), imagej=True, metadata={"axes": "CYX"})
    assert opened().axes == "ZCYX"
    put(np.stack([STACK[:3]] * 2), imagej=True, metadata={"axes": "ZYX"})
    assert opened("T").axes == "TZYX"
    with pytest.raises(hush.HushError, match="3 planes along Z already"):
        opened()
    colours = STACK[:6].reshape(2, 3, 40, 48).astype(np.uint8)
    put(colours, photometric="rgb", planarconfig="separate")
    imagecodecs.imwrite("in/z2.png", np.dstack(colours[0]))
    np.testing.assert_array_equal(opened().data, np.moveaxis(colours[[0, 1, 0]], 1, -1))


def test_mixed_types_and_functions_lose_nothing():
    planes = [STACK[0].astype(np.uint8), 200 * STACK[1], STACK[2] / np.float32(-7)]
    put(planes)
    signed = STACK[3].astype(np.int16) - 500
    tifffile.imwrite("in/z3.tif", signed, imagej=True)
    function = {"cf": 0, "c0": 5.0, "c1": 2.0, "vunit": "photons"}
    tifffile.imwrite("in/z4.tif", STACK[4], imagej=True, metadata=function)
    expected = [*planes, signed, 5 + 2 * STACK[4]]
    np.testing.assert_array_equal(values.measured(opened()).data, expected)


def put_ome(number, **stated):
    Path("in").mkdir(exist_ok=True)
    metadata = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2, "Channel": {"Name": "GFP"}} | stated
    tifffile.imwrite(f"in/z{number}.ome.tif", STACK[number], metadata=metadata)


@pytest.mark.parametrize("stated", [{}, {"PhysicalSizeZ": 0.75}])
def test_the_calibration_comes_along(stated):
    for n in range(3):
        put_ome(n, Plane={"PositionZ": [10 + 1.5 * n], "PositionZUnit": ["µm"]}, **stated)
    denoise("in --stack Z -o out.ome.tif")
    known = read_image(Path("out.ome.tif")).calibration
    assert [known.microns(axis) for axis in "ZYX"] == pytest.approx([1.5, 0.2, 0.2])
    assert (known.origins["Z"], known.channels[0]["label"]) == (10, "GFP")


def test_a_gap_is_told_each_time_and_leaves_no_even_step(capsys):
    for n in range(4):
        put_ome(n, PhysicalSizeZ=2)
    assert opened().calibration.microns("Z") == 2
    Path("in/z2.ome.tif").unlink()
    for _ in range(2):
        denoise("in --stack Z -o out.ome.tif --report qc.html")
        for told in (capsys.readouterr().out, Page("qc.html").text, table("qc.csv")[0]["remark"]):
            assert "gap between z1.ome.tif and z3.ome.tif" in told
    assert read_image(Path("out.ome.tif")).calibration.sizes.keys() == {"X", "Y"}


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda: tifffile.imwrite("in/z0.ome.tif", STACK[0, :30]), r"z0.*48 × 30.*z1.*48 × 40"),
        (lambda: tifffile.imwrite("in/z1.ome.tif", np.dstack(STACK[:3])), "z1.*3 colour samples"),
        (lambda: put_ome(1, PhysicalSizeX=0.4), "z0.*0.2 µm.*z1.*0.4 µm"),
        (lambda: put_ome(1, Channel={"Name": "DAPI"}), "z1.*DAPI.*z0.*GFP"),
        (lambda: Path("in/z2.ome.tif").write_text("no image"), "z2.ome.tif cannot be read"),
    ],
)
def test_unlike_planes_are_named_before_any_work(spoil, told):
    for n in range(3):
        put_ome(n)
    spoil()
    with pytest.raises(SystemExit, match=told):
        denoise("in --stack Z -o out")
    assert not Path("out").exists()


@pytest.mark.parametrize("change", [lambda: put(STACK[:4]), lambda: put(STACK[5:6])])
def test_a_result_among_its_planes_is_done_until_they_change(change, capsys):
    put(STACK[:3])
    denoise("in/z0.tif -o in/trial.tif")
    for _ in range(2):
        denoise("in --stack Z -o in/clean.tif")
    assert "1 already done.\ntrial.tif: Passed over" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="other settings"):
        denoise("in --stack T -o in/clean.tif")
    with pytest.raises(SystemExit, match="is an input"):
        denoise("in --stack Z -o in/z1.tif --overwrite")
    change()
    with pytest.raises(SystemExit, match="was last changed"):
        denoise("in --stack Z -o in/clean.tif")
    denoise("in --stack Z -o in/clean.tif --overwrite")
    assert len(tifffile.imread("in/clean.tif")) == len(list(Path("in").glob("z*")))


def test_each_folder_is_a_stack_with_a_lock_and_a_report():
    put(STACK[:2], "plate/A/1.5")
    put(STACK[:3], "plate/B")
    hush.make_recipe(STACK[0], "gaussian").lock().save("lock.json")
    denoise("plate/**/*.tif --stack Z -o out --recipe lock.json --report qc.html")
    assert [len(tifffile.imread(f"out/{name}.tif")) for name in ("A/1.5", "B")] == [2, 3]
    assert sorted(row["file"] for row in table("qc.csv") if row["verdict"]) == ["A/1.5", "B"]
    assert hush.Recipe.load("out/B.tif").locked


def test_a_stack_gets_its_errors_and_can_be_restored():
    put(STACK[:2])
    main(["denoise", "in", "--stack", "Z", "-o", "in/clean.tif", "--uncertainty"])
    main(["restore", "in", "--stack", "Z", "-o", "sharp.tif", "--width", "1"])
    for name in ("in/clean_error.tif", "sharp.tif"):
        assert tifffile.imread(name).shape == (2, 40, 48)


def test_denoised_planes_keep_their_history():
    put(STACK[:2])
    denoise("in -o planes")
    main(["denoise", "planes", "--stack", "Z", "-o", "out.tif", "--method", "median"])
    assert [step["method"] for step in hush.Recipe.load("out.tif").earlier] == ["gaussian"]


def test_another_axis_is_refused():
    with pytest.raises(SystemExit, match="Z or T"):
        denoise("in --stack C -o out")
