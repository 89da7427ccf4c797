"""The examples in the docs run as they stand."""

import re
import shlex
import shutil
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from napari.components import ViewerModel

import napari_hush as hush
from napari_hush.cli import images, main
from napari_hush.denoisers.deep.unet import UNet
from napari_hush.denoisers.epll.prior import Prior
from napari_hush.denoisers.learned_nlm.network import Network
from napari_hush.training.trainers import TRAINERS
from tests.images import noisy, photo, stripes

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
IMAGE = noisy(photo(48) + 100)


def examples(page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [
        (kind, code) for kind, code in blocks if kind == "python" or re.search("^hush ", code, re.M)
    ]


@pytest.fixture
def names(tmp_path, monkeypatch):
    """What the examples take for granted. Training and clusters have tests of their own."""
    monkeypatch.chdir(tmp_path)
    for folder in ("plate", "clean"):
        Path(folder).mkdir()
    for name in ("cells.tif", "noisy.tif", "plate/a.tif"):
        tifffile.imwrite(name, IMAGE)
    tifffile.imwrite("clean/a.tif", stripes(64, 0))
    imagecodecs.imwrite("truth.png", photo(48).astype(np.uint8))
    zarr.create_array("slide.zarr", data=IMAGE)
    shutil.copy(ROOT / "tests/stored/recipe-1.json", "recipe.json")
    for kind in (Prior, Network, UNet):
        shipped = replace(TRAINERS[kind.METHOD], fit=lambda *_, kind=kind: kind.load(kind.SHIPPED))
        monkeypatch.setitem(TRAINERS, kind.METHOD, shipped)
    for module in ("dask_jobqueue", "dask.distributed"):
        monkeypatch.setitem(sys.modules, module, Mock())
    monkeypatch.setattr(images, "running_on", lambda *_: nullcontext())
    viewer = ViewerModel()
    viewer.add_image(IMAGE, name="cells")
    stack = noisy(np.broadcast_to(IMAGE, (3, 2, 48, 48)))
    return {
        **dict.fromkeys(("image", "control", "treated"), IMAGE),
        **dict.fromkeys(("stack", "other_stack"), stack),
        "hush": hush,
        "viewer": viewer,
        "layer": viewer.add_image(stripes(64, 1)),
        "array": stripes(64, 2),
        "photo": np.dstack([IMAGE] * 3),
        "kernel": np.ones((3, 3)),
        "known_pixels": np.eye(48) == 0,
        "image_with_nan": np.where(np.eye(48), np.nan, IMAGE),
    }


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        pytest.param(*one, id=f"{page.stem}-{n}")
        for page in PAGES
        for n, one in enumerate(examples(page))
    ],
)
def test_an_example_runs(kind, code, names, capsys):
    before = dict(names)
    if kind == "python":
        exec(code, names)
    else:
        for line in re.findall("^hush (.*)", code, re.M):
            main(shlex.split(line, comments=True))
    assert names.keys() - before.keys() - {"__builtins__"} or capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
