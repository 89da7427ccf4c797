"""The examples in the docs run as they stand."""

import logging
import re
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from distributed import LocalCluster
from napari.components import ViewerModel
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush import training
from napari_hush.cli import main
from tests.images import noisy, photo, stripes

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
IMAGE = noisy(photo(48) + 100)


def examples(page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [
        (kind, code) for kind, code in blocks if kind == "python" or re.search("^hush ", code, re.M)
    ]


class NearbyCluster(LocalCluster):
    """In place of a SLURM cluster. Its jobs are workers in this process."""

    def __init__(self, **_resources):
        super().__init__(
            n_workers=0,
            threads_per_worker=1,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )

    def scale(self, n=0, *, jobs=0):
        return super().scale(min(n or jobs, 2))

    def tasks_done(self):
        return sum(worker.state.executed_count for worker in self.workers.values())


def fit_nothing(_inputs, trainer, *_):
    model = replace(trainer.model.load(), training={"gain_db": 0.0})
    return training.Outcome(model, kept_built_in=False, verdict="", held_out="", remarks=())


@pytest.fixture
def names(tmp_path, monkeypatch):
    """What the examples take for granted. Training has tests of its own."""
    monkeypatch.chdir(tmp_path)
    for folder in ("plate", "clean", "planes", "repeats", "low", "high"):
        Path(folder).mkdir()
    for name in ("cells.tif", "noisy.tif", "plate/a.tif", "planes/z1.tif", "planes/z2.tif"):
        tifffile.imwrite(name, IMAGE)
    for name in ("movie_1.tif", "movie_2.tif", "repeats/a.tif", "low/a.tif", "high/a.tif"):
        tifffile.imwrite(name, np.stack([IMAGE] * 2))
    z_stack = noisy(np.stack([IMAGE] * 5))
    sizes = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", (0.3, 0.1, 0.1), strict=True)}
    tifffile.imwrite("z.ome.tif", z_stack, metadata={"axes": "ZYX", **sizes})
    beads = noisy(gaussian_filter(np.pad([[[1e5]]], 12), 1.2) + 100, 2)
    tifffile.imwrite("beads.tif", beads)
    tifffile.imwrite("clean/a.tif", stripes(64, 0))
    imagecodecs.imwrite("truth.png", photo(48).astype(np.uint8))
    zarr.create_array("slide.zarr", data=IMAGE)
    shutil.copy(ROOT / "tests/stored/recipe-1.json", "recipe.json")
    monkeypatch.setattr(training, "fit", fit_nothing)
    viewer = ViewerModel()
    viewer.add_image(IMAGE, name="cells")
    stack = noisy(np.broadcast_to(IMAGE, (3, 2, 48, 48)))
    return {
        **dict.fromkeys(("image", "control", "treated"), IMAGE),
        **dict.fromkeys(("stack", "other_stack", "stacks"), stack),
        "z_stack": z_stack,
        "beads": beads,
        "hush": hush,
        "viewer": viewer,
        "layer": viewer.add_image(stripes(64, 1)),
        "array": stripes(64, 2),
        "photo": np.dstack([IMAGE] * 3),
        "kernel": np.ones((3, 3)),
        "known_pixels": np.eye(48) == 0,
        "image_with_nan": np.where(np.eye(48), np.nan, IMAGE),
    }


EXAMPLES = {
    f"{page.stem}-{number}": example
    for page in PAGES
    # Those follow on from clicks, and run among the tests of the widgets.
    if page.stem != "walk-throughs"
    for number, example in enumerate(examples(page))
}
ON_SLURM = [name for name, (_, code) in EXAMPLES.items() if "SLURMCluster" in code]
ON_SCHEDULERS = [name for name, (_, code) in EXAMPLES.items() if "--scheduler" in code]


def run_commands(code):
    for line in re.findall("^hush (.*)", code, re.M):
        main(shlex.split(line, comments=True))


@pytest.mark.parametrize("name", [one for one in EXAMPLES if one not in ON_SLURM + ON_SCHEDULERS])
def test_an_example_runs(name, names, capsys):
    (kind, code), before = EXAMPLES[name], dict(names)
    if kind == "python":
        exec(code, names)
    else:
        run_commands(code)
    assert names.keys() - before.keys() - {"__builtins__"} or capsys.readouterr().out


def assert_each_result_is_the_threaded_one(count):
    results = [zarr.open_array(path / "0") for path in Path().glob("*.ome.zarr")]
    np.testing.assert_allclose(results, [hush.denoise(IMAGE)] * count, atol=0.01)


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_the_cluster_example_runs_on_a_cluster(names, monkeypatch):
    (name,) = ON_SLURM
    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=NearbyCluster))
    try:
        exec(EXAMPLES[name][1], names)
        assert names["cluster"].tasks_done()
    finally:
        for started in ("client", "cluster"):
            if started in names:
                names[started].close()
    assert_each_result_is_the_threaded_one(1)


@pytest.mark.usefixtures("names")
def test_the_commands_run_on_their_schedulers():
    (name,) = ON_SCHEDULERS
    code = re.sub(r"--workers \d+", "--workers 1", EXAMPLES[name][1])
    with NearbyCluster() as cluster:
        cluster.scale(1)
        run_commands(re.sub(r"tcp://\S+", cluster.scheduler_address, code))
        assert cluster.tasks_done()
    assert_each_result_is_the_threaded_one(code.count("hush denoise"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall("^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)]+)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []
