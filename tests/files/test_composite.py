"""Several layers saved as the channels of one file."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer

import napari_hush as hush
from napari_hush.cli import main
from napari_hush.io.reading import read_image, read_note
from napari_hush.layers.tracing import recipe_of
from tests.channels import CELLS, COLOURS, NAMES, open_channels, write_cells

pytestmark = pytest.mark.filterwarnings("ignore:Other programs will not find the (exposure|look)")
STORED = Path(__file__).parents[1] / "stored"
PLANE = CELLS[0, 0]


@pytest.fixture
def sources(tmp_path):
    viewer, layers = open_channels(write_cells(tmp_path / "cells.ome.tif"))
    yield layers
    del viewer


def methods_of(layers):
    return [recipe and recipe["method"] for recipe in map(recipe_of, layers)]


def finest(layer):
    return np.asarray(layer.data[0] if layer.multiscale else layer.data)


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif", "b.ome.zarr"])
def test_a_composite_opens_as_its_layers_were(name, sources, tmp_path):
    layers = [hush.denoise(sources[0], "gaussian"), sources[1], hush.denoise(sources[2], "median")]
    layers[0].colormap, layers[1].contrast_limits = "viridis", (1900, 2100)
    hush.save(layers[::-1], tmp_path / name)
    _, opened = open_channels(tmp_path / name)
    assert [layer.name for layer in opened] == [f"{one} · b" for one in NAMES]
    assert methods_of(opened) == ["gaussian", None, "median"]
    for before, after in zip(layers, opened, strict=True):
        np.testing.assert_array_equal(finest(after), before.data)
        assert recipe_of(after) == json.loads(json.dumps(recipe_of(before)))
        assert after.contrast_limits == pytest.approx(before.contrast_limits)
        assert (list(after.scale), list(after.translate)) == ([2, 0.25, 0.5], [0, 50, 100])
        levels = np.linspace(0, 1, 256)
        np.testing.assert_allclose(
            *(one.colormap.map(levels) for one in (before, after)), atol=0.01
        )
    exposures = read_image(tmp_path / name).calibration.planes["ExposureTime"]["values"]
    assert np.ravel(exposures).tolist() == [0.1, 0.2, 0.3]


def test_other_programs_find_each_channels_recipe(sources, tmp_path):
    layers = [hush.denoise(sources[0], "gaussian"), *sources[1:]]
    hush.save(layers, tmp_path / "b.tif")
    hush.save(layers, tmp_path / "b.ome.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        header = file.imagej_metadata
    first, second, _ = header["Info"].splitlines()
    assert (header["mode"], second) == ("composite", "Hush channel 2 (GFP) = no recipe")
    assert hush.Recipe.from_dict(json.loads(first[first.index("{") :])).method == "gaussian"
    described = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "b.ome.tif"))
    assert described["OME"]["Image"]["Description"] == header["Info"]


def test_a_later_run_on_the_whole_file_is_each_channels_next_step(sources, tmp_path):
    hush.save([hush.denoise(sources[0], "median"), *sources[1:]], tmp_path / "b.tif")
    main(["denoise", str(tmp_path / "b.tif"), "-o", str(tmp_path / "c.tif"), "--method", "nlm"])
    _, opened = open_channels(tmp_path / "c.tif")
    first, second, _ = (hush.Recipe.from_dict(recipe_of(layer)) for layer in opened)
    assert ([step["method"] for step in first.earlier], second.earlier) == (["median"], ())
    assert second.derived.noise.sigma == pytest.approx(40, rel=0.1)
    replayed = hush.denoise(sources[1], recipe=second)
    np.testing.assert_allclose(replayed.data, opened[1].data, atol=0.01)


def test_a_composite_is_a_recipe_only_if_its_channels_agree(sources, tmp_path):
    results = [hush.denoise(layer, "gaussian") for layer in sources]
    hush.save(results, tmp_path / "b.tif")
    assert hush.Recipe.load(tmp_path / "b.tif").method == "gaussian"
    hush.save([results[0], hush.denoise(sources[1], "median")], tmp_path / "c.tif")
    with pytest.raises(hush.HushError, match="different recipes"):
        hush.Recipe.load(tmp_path / "c.tif")


def test_a_models_folder_is_not_told(sources, tmp_path):
    result, model = hush.denoise(sources[0], "gaussian"), tmp_path / "models/mine.hush"
    result.metadata["hush"]["recipe"]["settings"]["model"] = str(model)
    hush.save([result, sources[1]], tmp_path / "b.tif")
    stored = (tmp_path / "b.tif").read_bytes()
    assert not any(tmp_path.name.encode(code) in stored for code in ("utf-8", "utf-16-le"))
    assert recipe_of(open_channels(tmp_path / "b.tif")[1][0])["settings"]["model"] == str(model)


def test_names_that_the_user_gave_and_a_channel_that_is_there_twice(sources, tmp_path):
    sources[0].name = "nuclei"
    layers = [hush.denoise(sources[0], "median"), sources[1], hush.denoise(sources[1], "median")]
    hush.save(layers, tmp_path / "b.tif")
    labels = [channel["label"] for channel in read_image(tmp_path / "b.tif").channels]
    assert labels == ["nuclei", "GFP · cells", "GFP · cells (Median)"]


def test_results_go_in_the_order_of_their_sources_in_the_list(tmp_path):
    viewer = ViewerModel()
    a, b = viewer.add_image(CELLS[0, :2], channel_axis=0, name=["a", "b"])
    viewer.layers.selection = [viewer.add_layer(hush.denoise(one, "median")) for one in (b, a)]
    with pytest.warns(UserWarning, match="pixel size of .* is unknown"):
        hush.save(viewer.layers.selection, tmp_path / "b.tif")
    found = [(one["label"], one["color"]) for one in read_image(tmp_path / "b.tif").channels]
    assert found == [("a", "FF00FF"), ("b", "00FF00")]


@pytest.mark.parametrize(
    ("types", "common"),
    [("u1 u2", "u2"), ("u2 f4", "f4"), ("i4 f4", "f8"), ("u2 i2", "i4"), ("i1 i1", "i2")],
)
def test_the_common_type_loses_nothing(types, common, tmp_path):
    arrays = [np.full((4, 4), np.iinfo(t).max if t != "f4" else 0.1, t) for t in types.split()]
    hush.save(list(map(ImageLayer, arrays)), tmp_path / "b.tif")
    saved = tifffile.imread(tmp_path / "b.tif")
    assert (saved.dtype, saved.tolist()) == (common, [array.tolist() for array in arrays])


@pytest.mark.parametrize(
    ("data", "state", "message"),
    [
        (PLANE[1:], {}, "their shapes are"),
        (PLANE, {"translate": (0, 1)}, "differ in scale, translation"),
        (PLANE, {"scale": (1, 1.1)}, "differ in scale, translation"),
        (PLANE, {"units": "um"}, "or units"),
        (PLANE, {"axis_labels": ("X", "Y")}, "their axes are YX and XY"),
        (PLANE.astype("i8"), {}, "no type holds both"),
        (np.zeros((40, 48, 3), "u1"), {}, "several channels of its own"),
    ],
)
def test_layers_that_do_not_fit_together(data, state, message, tmp_path):
    layers = [ImageLayer(PLANE.astype("f4")), ImageLayer(data, name="other", **state)]
    with pytest.raises(hush.HushError, match=f"'other'.*{message}"):
        hush.save(layers, tmp_path / "b.tif")
    assert not list(tmp_path.iterdir())


def test_lazy_layers_are_written_tile_by_tile_and_once(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_hush.io.writing.LARGEST_IN_MEMORY", 0)
    made, pixels = [], np.arange(2 * 256 * 256, dtype="f4").reshape(2, 256, 256)
    tiles = da.from_array(pixels, (1, 128, 128))
    lazy = tiles.map_blocks(lambda block: made.append(block.shape) or block, meta=tiles._meta)
    layers = [ImageLayer(one, contrast_limits=(0, 1), visible=False) for one in (-pixels, lazy)]
    made.clear()
    hush.save(layers, tmp_path / "b.tif")
    assert made == [(1, 128, 128)] * 8
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "b.tif"), np.stack([-pixels, pixels], 1)
    )


def test_a_stored_composite_opens_whole():
    _, layers = open_channels(STORED / "composite-3.tif")
    assert read_note(STORED / "composite-3.tif")["version"] == 3
    assert methods_of(layers) == ["gaussian", None, "median"]
    channels = read_image(STORED / "composite-3.tif").channels
    assert [(one["label"], one["color"]) for one in channels] == [*zip(NAMES, COLOURS, strict=True)]


def test_a_result_of_the_second_note_version_opens_whole():
    _, layers = open_channels(STORED / "result-2.ome.tif")
    assert read_note(STORED / "result-2.ome.tif")["version"] == 2
    assert methods_of(layers) == ["gaussian"] * 3
    assert (layers[1].name, list(layers[1].scale)) == ("GFP · result-2", [2, 0.25, 0.5])


def test_a_composite_that_is_worked_on_again_keeps_its_whole_history(
    sources, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    hush.save([hush.denoise(layer, "gaussian") for layer in sources], "once.tif")
    main(["denoise", "**/*.tif", "-o", "all", "--method", "gaussian"])
    assert "once.tif: Passed over" in capsys.readouterr().out
    main(["denoise", "once.tif", "-o", "twice.tif", "--method", "median"])
    for start in ("cells.ome.tif", "once.tif"):
        main(["denoise", start, "-o", f"again/{start}", "--recipe", "twice.tif"])
        again, twice = (read_image(Path(name)) for name in (f"again/{start}", "twice.tif"))
        np.testing.assert_allclose(again.in_order(twice.axes).data, twice.data, atol=0.01)
    main(["add-noise", "once.tif", "-o", "spoilt.tif", "--sigma", "5"])
    assert methods_of(open_channels(Path("spoilt.tif"))[1]) == [None] * 3
