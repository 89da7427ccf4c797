import logging

import dask.array as da
import numpy as np
import psutil
import pytest
import tifffile
import zarr
from distributed import Client

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.io.tiff import reading as tiff_reading
from tests.images import noisy, photo

IMAGE = noisy(np.tile(photo(128), (2, 5, 5)))
EXPECTED = hush.denoise(IMAGE)
pytestmark = pytest.mark.filterwarnings("ignore:Sending large graph")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with Client(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array, lambda a: da.from_array(a).persist()])
@pytest.mark.usefixtures("client")
def test_the_result_is_the_threaded_one(wrap):
    np.testing.assert_allclose(hush.denoise(wrap(IMAGE), chunks=320), EXPECTED, atol=0.01)


def test_no_tile_carries_the_weights():
    from distributed.protocol.pickle import dumps

    graph = dict(hush.denoise(da.zeros((4096, 4096), chunks=512), sigma=1).dask)
    assert {key[:11] for key, task in graph.items() if len(dumps(task)) > 10**5} == {
        "hush-filter",
        "hush-plans-",
    }


def test_a_killed_worker_changes_nothing(client):
    victims = [psutil.Process(next(iter(client.run(lambda: psutil.Process().pid).values())))]

    def kill(done, total):
        if victims and 0 < done < total:
            victims.pop().kill()

    np.testing.assert_allclose(hush.denoise(IMAGE, chunks=64, progress=kill), EXPECTED, atol=0.01)
    assert not victims


def test_the_command_runs_on_a_scheduler(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tiff_reading, "LARGEST_READ", 0)
    tifffile.imwrite("a.tif", IMAGE, compression="zlib")
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    main(
        [
            "denoise",
            "a.tif",
            "-o",
            "b.zarr",
            "--scheduler",
            client.scheduler.address,
            "--workers",
            "2",
        ]
    )
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(after.values()) > sum(before.values())
    np.testing.assert_allclose(zarr.open_array("b.zarr/0"), EXPECTED, atol=0.01)
