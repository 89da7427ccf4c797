import subprocess
import sys
import threading
import time

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from threadpoolctl import threadpool_info

import napari_hush as hush
from napari_hush import HushError
from napari_hush.image.arrays import convert
from napari_hush.image.image import Image
from napari_hush.tiling.graph import map_tiles
from napari_hush.tiling.scheduling import compute
from napari_hush.tiling.tile import in_plane
from napari_hush.tiling.work import Plans, TileWork
from tests.images import noisy, photo

IMAGE = noisy(photo(64))


def test_the_core_imports_neither_qt_nor_napari():
    program = (
        "import sys, numpy, napari_hush as hush\n"
        "image = hush.add_noise(numpy.zeros((20, 20)), 1)\n"
        "[hush.psnr(image, hush.denoise(image, name)) for name in hush.methods()]\n"
        "print(sorted({'napari', 'qtpy', 'magicgui', 'tensorflow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (IMAGE, {"method": "bm3d"}, "no method 'bm3d'.*nlm"),
        (IMAGE, {"patch_size": 7}, "no parameter 'patch_size', which belongs to nlm"),
        (IMAGE, {"strenght": 1}, "Is it 'strength'"),
        (np.broadcast_to(IMAGE, (10**6, 64, 64)), {}, "Name their axis"),
        (np.broadcast_to(np.uint8(0), (10**6, 10**6)), {}, "GiB of memory"),
        (IMAGE, {"method": "epll", "stride": 9}, "stride must be a whole number from 1 to 8"),
        (IMAGE, {"method": "median", "size": 4}, "odd"),
        (IMAGE, {"method": "nlm", "h": np.nan}, "h must be"),
        (IMAGE, {"sigma": -1}, "sigma must be"),
        (IMAGE, {"sigma": "25"}, "sigma must be"),
        (IMAGE, {"sigma": [1, 2]}, "one for each channel"),
        (IMAGE, {"sigma": 1, "noise": hush.NoiseModel(1)}, "only one"),
        (IMAGE, {"axes": "ZYX"}, "names 3 axes, but the image has 2"),
        (IMAGE, {"axes": "YY"}, "twice"),
        (IMAGE, {"axes": "YQ"}, "unknown letter 'Q'"),
        (IMAGE, {"axes": "ZX"}, "Y and X"),
        (IMAGE, {"chunks": 0}, "chunks must be"),
        (IMAGE, {"dtype": "uint8"}, "'same'"),
        (IMAGE, {"color": True}, "RGB"),
        (IMAGE, {"method": "nlm", "volume": True}, "Z axis"),
        (IMAGE[None], {"method": "epll", "volume": True, "axes": "ZYX"}, "plane by plane"),
        (IMAGE[0], {}, "two axes"),
        (IMAGE[:0], {}, "empty"),
        (IMAGE > 0, {}, "bool"),
        (IMAGE * 1j, {}, "complex"),
        ("cells.tif", {}, "is a file name"),
        (zarr.group(), {}, "Zarr group"),
    ],
)
def test_bad_input_names_its_cause(image, options, message):
    with pytest.raises(HushError, match=message):
        hush.denoise(image, **options)


def test_a_small_last_axis_is_colour_only_where_napari_says_so():
    assert Image.of(np.zeros((31, 31, 3))).rgb
    assert not Image.of(np.zeros((30, 31, 3))).rgb


def test_masked_pixels_count_as_missing():
    masked = np.ma.masked_greater(IMAGE, 150)
    np.testing.assert_array_equal(np.isnan(hush.denoise(masked, "nlm")), masked.mask)
    lazy = hush.denoise(da.from_array(masked, chunks=20, asarray=False), "nlm")
    np.testing.assert_array_equal(np.isnan(lazy.compute()), masked.mask)


@pytest.mark.parametrize("name", ["i1", "u2", "i8", "u8"])
def test_conversion_never_wraps(name):
    low, high = convert(np.array([-1e30, 1e30]), np.dtype(name))
    assert low == np.iinfo(name).min
    assert high == pytest.approx(np.iinfo(name).max)


def tiles_of(array, apply, **options):
    image = Image.of(array)
    work = TileWork(image, in_plane(0), Plans(str), apply)
    return map_tiles(image, lambda: work, array.dtype, **options)


def test_progress_counts_tiles_and_raising_stops_the_work():
    seen = []
    hush.denoise(IMAGE, "gaussian", chunks=16, progress=lambda *counts: seen.append(counts))
    assert (seen[0], seen[-1]) == ((0, 16), (16, 16))

    filtered = []

    def work(_plan, tile):
        filtered.append(tile.origin)
        time.sleep(0.01)
        return tile.pixels

    def stop(done, _total):
        if done:
            raise KeyError

    with dask.config.set(num_workers=2), pytest.raises(KeyError):
        compute(tiles_of(IMAGE, work, chunks=8), stop)
    assert len(filtered) <= 3


def test_numpy_input_runs_in_parallel_and_leaves_blas_as_it_was():
    before = threadpool_info()
    together = threading.Barrier(2, timeout=30)

    def work(_plan, tile):
        together.wait()
        assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"} == {1}
        return tile.pixels

    with dask.config.set(num_workers=2):
        compute(tiles_of(np.zeros((300, 300)), work))
    assert threadpool_info() == before


def test_processes_give_the_same_result():
    with dask.config.set(scheduler="processes", num_workers=2):
        result = hush.denoise(da.from_array(IMAGE, chunks=40), chunks=32).compute()
    np.testing.assert_allclose(result, hush.denoise(IMAGE), atol=1e-3)


def test_a_lazy_result_goes_to_zarr_as_it_is(tmp_path):
    image = noisy(np.zeros((1030, 40)))
    hush.denoise(zarr.array(image), "nlm").to_zarr(tmp_path / "clean.zarr")
    saved = zarr.open_array(tmp_path / "clean.zarr")
    np.testing.assert_allclose(saved, hush.denoise(image, "nlm"), atol=1e-3)


def test_one_tile_of_a_large_slide_reads_little_of_it():
    reads = []

    def read(block_id=None):
        reads.append(block_id)
        return noisy(np.zeros((256, 256)), seed=block_id)

    slide = da.map_blocks(read, chunks=((256,) * 80,) * 2, meta=IMAGE[:0, :0])
    result = hush.denoise(slide, "nlm")
    assert result[:100, :100].compute().std() < 10
    assert len(reads) < 50


@pytest.mark.parametrize("typed", ["NLM", " nlm", "Non-local means", "non-local Means"])
def test_a_name_is_taken_as_people_type_it(typed):
    recipe = hush.make_recipe(IMAGE, typed, variant="Pixelwise")
    assert (recipe.method, recipe.settings) == ("nlm", {"variant": "pixelwise"})
    expected = hush.denoise(IMAGE, "nlm", variant="pixelwise")
    np.testing.assert_array_equal(hush.denoise(IMAGE, typed, recipe=recipe), expected)
    assert hush.Recipe("Learned-NLM").method == "learned_nlm"
