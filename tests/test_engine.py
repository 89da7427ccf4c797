"""What the engine offers a method: further outputs, and a halo for each axis."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cloudpickle
import dask
import dask.array as da
import numpy as np
import pytest

import napari_hush as hush
from napari_hush import denoisers
from napari_hush.denoisers.method import SIGMA, Method
from napari_hush.denoisers.outputs import RESULT, Output
from napari_hush.image.image import Image
from napari_hush.run.job import Job
from napari_hush.tiling.grid import TileShape, tile_sizes
from napari_hush.tiling.tile import in_plane
from tests.images import noisy, photo

IMAGE = noisy(photo(64) + 1000).astype(np.uint16)
COPY = Method(
    name="copy",
    title="Copy",
    description="",
    citation="",
    parameters=(SIGMA,),
    halo=lambda _: in_plane(1),
    build=lambda *_: lambda tile: tile.pixels[tile.core],
)


@pytest.fixture
def declare(monkeypatch):
    def listed(**fields):
        monkeypatch.setattr(denoisers, "_METHODS", (*denoisers._METHODS, replace(COPY, **fields)))

    return listed


@pytest.fixture
def with_error(declare):
    """Outputs of a method whose error is everywhere a hundredth of the noise's σ."""

    def build(_setup, noise, _scale):
        return lambda tile: {
            "result": tile.pixels[tile.core],
            "error": np.full(tile.core_shape, noise.sigma / 100, np.float32),
        }

    declare(build=build, outputs=(RESULT, Output("error", "spread")))

    def outputs(image, **settings):
        return (
            Job(Image.of(image, settings.get("axes")), hush.Recipe("copy", settings))
            .tiles(24)
            .compute()
        )

    return outputs


def test_a_spread_takes_the_gain_but_neither_offset_nor_rounding(with_error):
    found = with_error(IMAGE, sigma=20, dtype="same")
    np.testing.assert_array_equal(found["result"], IMAGE, strict=True)
    assert found["error"].dtype == np.float32
    np.testing.assert_allclose(found["error"], 0.2, rtol=1e-5)
    np.testing.assert_allclose(with_error(3.0 * IMAGE - 1e5, sigma=60)["error"], 0.6, rtol=1e-5)


def test_a_missing_pixel_has_no_spread(with_error):
    image = np.where(np.eye(64), -np.inf, IMAGE)
    found = with_error(image, sigma=20)
    np.testing.assert_array_equal(np.isnan(found["error"]), np.isinf(image))
    np.testing.assert_allclose(found["result"], image, rtol=1e-6)


def test_a_spread_comes_back_from_luminance_and_chrominance(with_error):
    found = with_error(
        np.dstack([IMAGE, IMAGE.T, IMAGE[::-1], IMAGE]), sigma=20, color=True, axes="YXS"
    )
    np.testing.assert_allclose(found["error"][..., :3], 0.2, rtol=1e-4)
    assert not found["error"][..., 3].any()


def planes_read_for_one(dtype):
    read = set()

    def plane(block_id=None):
        read.add(block_id[0])
        return IMAGE[np.newaxis].astype(dtype)

    stack = da.map_blocks(plane, chunks=((1,) * 99, 64, 64), meta=np.empty((0, 0, 0), dtype))
    settings = {"axes": "ZYX", "volume": True, "width": 1, "sigma": 20}
    job = Job(Image.of(stack, "ZYX"), hush.Recipe("gaussian", settings))
    job.record()
    read.clear()
    job.tiles(within=np.s_[50:51, :, :]).compute()
    return read


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_gaussian_volume_reads_only_the_planes_within_its_reach(dtype):
    assert planes_read_for_one(dtype) == set(range(46, 55))


@pytest.mark.parametrize(
    ("method", "settings"), [("gaussian", {"width": 1}), ("nlm", {"search_size": 5})]
)
def test_a_volume_with_holes_has_no_seams_between_its_slabs(method, settings):
    stack = noisy(photo(32) + 3 * np.arange(40)[:, np.newaxis, np.newaxis])
    stack[np.random.default_rng(0).random(stack.shape) < 0.02] = np.nan
    stack[11:18, 8:20, 8:20] = stack[[14, 29]] = np.nan
    settings = {**settings, "axes": "ZYX", "volume": True, "sigma": 20}
    job = Job(Image.of(stack, "ZYX"), hush.Recipe(method, settings))
    # A window's slabs start where it does, so these two are cut at other planes.
    whole, shifted = job.tiles(), job.tiles(20, within=np.s_[5:, :, :])
    assert whole.numblocks[0] > 1
    assert whole.chunks[0][0] != 5 + shifted.chunks[0][0]
    np.testing.assert_array_equal(np.isnan(whole), np.isnan(stack))
    np.testing.assert_allclose(shifted, whole[5:], atol=0.01)


@pytest.mark.parametrize(
    ("side", "workers", "tiles"),
    [(3072, 1, 9), (3072, 2, 12), (3072, 3, 9), (1024, 4, 4), (200, 4, 1)],
)
def test_few_tiles_come_out_even_among_the_workers(side, workers, tiles):
    image = Image(np.broadcast_to(np.float32(0), (side, side)), "YX")
    with dask.config.set(num_workers=workers):
        rows, columns = tile_sizes(image, image.spans(None), None, TileShape(1024))
    assert len(rows) * len(columns) == tiles


def test_a_users_pool_that_works_on_copies_gives_the_same_result():
    class AsIfInProcesses(ThreadPoolExecutor):
        def submit(self, *call):
            return super().submit(*pickle.loads(cloudpickle.dumps(call)))

    with AsIfInProcesses(1) as pool, dask.config.set(pool=pool):
        found = hush.denoise(IMAGE, "gaussian", chunks=32)
    np.testing.assert_array_equal(found, hush.denoise(IMAGE, "gaussian", chunks=32))
