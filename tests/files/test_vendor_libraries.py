"""Hush against the formats' own libraries, on the tests' files and on real microscopes' files."""

from pathlib import Path

import czifile
import liffile
import mrc
import mrcfile
import nd2
import numpy as np
import pytest

from napari_hush.io.reading import list_images
from tests import vendor_files as files

REAL = Path(__file__).parents[3] / "shared" / "data" / "vendors"
STACK, RGB = files.noise(3, 2, 4, 9, 11), files.noise(9, 11, 3, dtype="uint8")


def in_order(data, axes):
    """Along TCZYXS, without the axes of length one."""
    long = [axis for axis, length in zip(axes, data.shape, strict=True) if length > 1]
    return np.squeeze(data).transpose([long.index(axis) for axis in "TCZYXS" if axis in long])


def by_czifile(path):
    with czifile.CziFile(path) as file:
        # Its release for Python 3.11 has scenes as an axis.
        if not hasattr(file, "scenes"):
            data, axes = file.asarray(max_workers=1), file.axes.replace("S", "").replace("0", "S")
            scenes = np.moveaxis(data, file.axes.index("S"), 0) if "S" in file.axes else [data]
            return [in_order(scene, axes) for scene in scenes]
        return [in_order(scene.asarray(), scene.dims) for scene in file.scenes.values()]


def by_liffile(path):
    with liffile.LifFile(path) as file:
        return [in_order(image.asarray(), image.dims) for image in file.images]


def by_nd2(path):
    with nd2.ND2File(path) as file:
        return [in_order(file.asarray(), list(file.sizes))]


def by_mrc(path):
    with mrc.DVFile(path) as file:
        return [in_order(file.asarray(squeeze=False), file.axes)]


def by_mrcfile(path):
    with mrcfile.open(path) as file:
        return [in_order(file.data, ["XYZ"[file.header[f"map{n}"] - 1] for n in "src"])]


def assert_agrees(path):
    libraries = {".czi": by_czifile, ".lif": by_liffile, ".nd2": by_nd2, ".dv": by_mrc}
    expected = libraries.get(path.suffix, by_mrcfile)(path)
    for lazy in (False, True):
        for stored, pixels in zip(list_images(path, layout_only=lazy), expected, strict=True):
            image = stored.open().with_true_axes()
            found = in_order(np.asarray(image.data), image.axes)
            np.testing.assert_array_equal(found, pixels, strict=True)


WRITERS = {
    "a.czi": lambda path: files.write_czi(path, files.czi_planes(STACK), stamps=[1, 2, 3]),
    "a.lif": lambda path: files.write_lif(
        path,
        files.lif_image("stack", STACK, "TCZYX"),
        files.lif_image("interleaved", STACK.swapaxes(1, 2), "TZCYX"),
        files.lif_image("section", STACK[0] / np.float32(2), "CYZX"),
        files.lif_image("colour", RGB, "YXS"),
    ),
    "a.nd2": lambda path: files.write_nd2(
        path,
        files.noise(12, 9, 11, 2),
        [files.nd2_times(3), files.nd2_depths(4)],
        [("a", 1, 1), ("b", 1, 1)],
    ),
    "old.nd2": lambda path: files.write_old_nd2(path, STACK[:, :, 0]),
    "a.dv": lambda path: files.write_dv(path, STACK, "TZC", stage=[1, 1, 1]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_libraries_find_the_same_pixels_in_the_tests_files(name, tmp_path):
    assert_agrees(WRITERS[name](tmp_path / name))


#: The first image's true axes, and its sizes and its origins along those that have one.
REAL_FILES = {
    "CellDivision_T3_Z5_CH2_X240_Y170.czi": (
        "TCZYX",
        {"T": 59.995, "Z": 0.32, "Y": 0.090577, "X": 0.090577},
        {"Z": 1114.49, "Y": 18621.489 - 84.5 * 0.090577, "X": 16977.153 - 119.5 * 0.090577},
    ),
    "xyz__multiple_images.czi": (
        "ZYX",
        {"Z": 0.3, "Y": 0.19564, "X": 0.19564},
        {"Z": 4016.68, "Y": 7132.4 - 125 * 0.19564, "X": -7512.8 - 125 * 0.19564},
    ),
    "FRC_GaAsP_AU04.nd2": ("YX", {"Y": 0.05179, "X": 0.05179}, {"Y": 3652.5, "X": 7011.3}),
    "cluster.nd2": (
        "TCZYX",
        {"T": 10.6475, "Z": 0.5, "Y": 0.16781, "X": 0.16781},
        {"Z": 3912.3375, "Y": -4155.463, "X": -26056.951},
    ),
    # Its stage is swapped, so X is the stage's Y.
    "xz-example.lif": (
        "TCZYX",
        {"T": 0.53, "Z": 0.14028, "X": 0.14028},
        {"Z": 4.413, "X": 14743.054},
    ),
    "toxo.dv": ("CZYX", {"Z": 0.3, "Y": 0.13262, "X": 0.13262}, {}),
    "EMD-3001.map": ("ZYX", {"Z": 0.45875, "Y": 0.3925, "X": 0.44825}, {"Y": -4.71, "X": -9.413}),
}


@pytest.mark.filterwarnings("ignore:Setting the dtype")  # mrcfile does, with NumPy 2.5.
@pytest.mark.skipif(not REAL.is_dir(), reason="The real files are not in the repository.")
@pytest.mark.parametrize("name", REAL_FILES)
def test_a_real_file_has_the_librarys_pixels_and_its_calibration(name):
    assert_agrees(REAL / name)
    axes, sizes, origins = REAL_FILES[name]
    image = list_images(REAL / name)[0].open().with_true_axes()
    assert image.axes == axes
    assert image.calibration.sizes == pytest.approx(sizes, rel=1e-4)
    assert image.calibration.origins == pytest.approx(origins, abs=0.002)
