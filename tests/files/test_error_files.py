"""The file of standard errors beside a result."""

import shutil
from concurrent.futures import CancelledError
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

import napari_hush as hush
from napari_hush import batch
from napari_hush.batch import operations
from napari_hush.cli import main
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image
from napari_hush.io import values, writing
from napari_hush.io.reading import read_image
from napari_hush.run.contract import ContractFilter
from tests.channels import open_channels
from tests.images import noisy, photo

IMAGE = noisy(photo(96) + 200).astype(np.uint16)
RUN = ["denoise", "in", "-o", "out"]
WITH_ERRORS = [*RUN, "--uncertainty"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", IMAGE, imagej=True, resolution=(4, 4), metadata={"unit": "um"})


@pytest.fixture
def tiles(monkeypatch):
    """The tiles that are filtered from here on."""
    seen, apply = [], ContractFilter.__call__

    def watched(self, plans, tile):
        seen.append(tile.origin)
        return apply(self, plans, tile)

    monkeypatch.setattr(ContractFilter, "__call__", watched)
    return seen


def pixels(name):
    return np.asarray(read_image(Path(name)).data)


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize(
    ("result", "errors", "largest"),
    [
        ("r.tif", "r_error.tif", 2**27),
        ("r.ome.tif", "r_error.ome.tif", 100),
        ("r.ome.zarr", "r_error.ome.zarr", 2**27),
        ("r.png", "r_error.tif", 2**27),
    ],
)
def test_one_pass_gives_both_files(monkeypatch, tiles, result, errors, largest):
    monkeypatch.setattr(writing, "LARGEST_IN_MEMORY", largest)
    main(["denoise", "in/a.tif", "-o", f"out/{result}", "--uncertainty", "--chunks", "48"])
    assert len(tiles) == 4
    assert names_in("out") == [result, errors]
    clean, error = hush.denoise(IMAGE, uncertainty=True)
    np.testing.assert_allclose(
        pixels(f"out/{result}"), clean, atol=0.51 if "png" in result else 0.01
    )
    stored = read_image(Path("out", errors))
    np.testing.assert_allclose(stored.data, error, atol=0.01)
    assert (stored.data.dtype, stored.calibration.microns("X")) == (np.float32, pytest.approx(0.25))


def test_a_stopped_run_goes_on_from_its_chunks(tiles):
    tifffile.imwrite("in/a.tif", noisy(np.tile(photo(128), (2, 3))))

    def stop_after_three(done, _total):
        if done >= 3:
            raise CancelledError

    operation = operations.following(hush.Recipe(), 128, uncertainty=True)
    with pytest.raises(CancelledError):
        batch.run([Path("in")], "out", operation, batch.Summary(), stop_after_three, kind="zarr")
    assert names_in("out") == ["a_error.ome.zarr.partial"]
    tiles.clear()
    main([*WITH_ERRORS, "--format", "zarr", "--chunks", "128"])
    assert len(tiles) <= 3
    assert names_in("out") == ["a.ome.zarr", "a_error.ome.zarr"]
    expected = hush.denoise(tifffile.imread("in/a.tif"), uncertainty=True)
    found = pixels("out/a.ome.zarr"), pixels("out/a_error.ome.zarr")
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize(("lost", "kept"), [("a.tif", "a_error.tif"), ("a_error.tif", "a.tif")])
def test_only_what_is_missing_is_written(capsys, lost, kept):
    main(WITH_ERRORS)
    before, written = pixels(f"out/{lost}"), Path("out", kept).stat().st_mtime_ns
    Path("out", lost).unlink()
    for arguments in (WITH_ERRORS, WITH_ERRORS, RUN):
        main(arguments)
    assert capsys.readouterr().out.count("1 already done") == 2
    assert Path("out", kept).stat().st_mtime_ns == written
    np.testing.assert_allclose(pixels(f"out/{lost}"), before, atol=1e-3)


def test_a_file_in_the_way_stops_both():
    Path("out").mkdir()
    Path("out/a_error.tif").write_text("mine")
    with pytest.raises(SystemExit, match=r"a_error\.tif exists"):
        main(WITH_ERRORS)
    assert (names_in("out"), Path("out/a_error.tif").read_text()) == (["a_error.tif"], "mine")


def test_errors_replace_no_input_and_no_other_result():
    shutil.copy("in/a.tif", "in/a_error.tif")
    with pytest.raises(SystemExit, match="is an input"):
        main(["denoise", "in/a_error.tif", "-o", "in/a.tif", "--uncertainty", "--overwrite"])
    with pytest.raises(SystemExit, match=r"would be written to out.a_error\.tif"):
        main([*WITH_ERRORS, "--overwrite"])
    main(RUN)
    assert names_in("out") == ["a.tif", "a_error.tif"]


def test_errors_are_never_taken_for_an_image_or_a_recipe():
    main(WITH_ERRORS)
    for found in ("out", "out/*.tif"):
        main(["denoise", found, "-o", "again", "--method", "median"])
        assert names_in("again") == ["a.tif"]
    shutil.copy("out/a_error.tif", "renamed.tif")
    for arguments in (
        ["denoise", "renamed.tif", "-o", "x.tif"],
        ["check", "in/a.tif", "renamed.tif"],
    ):
        with pytest.raises(SystemExit, match="holds the standard errors"):
            main(arguments)
    with pytest.raises(SystemExit, match="holds no recipe"):
        main(["denoise", "in", "-o", "x", "--recipe", "out/a_error.tif"])


@pytest.mark.parametrize("kind", ["tif", "zarr"])
def test_errors_go_with_the_result_that_is_replaced(kind):
    main([*WITH_ERRORS, "--format", kind])
    main([*RUN, "--format", kind, "--method", "median", "--overwrite"])
    assert len(names_in("out")) == 1


def test_errors_go_with_a_result_that_is_saved_over():
    main(WITH_ERRORS)
    hush.save(IMAGE, "out/a.tif", overwrite=True)
    assert names_in("out") == ["a.tif"]


def test_errors_of_another_result_stay_and_are_pointed_out(capsys):
    main(WITH_ERRORS)
    main([*RUN, "--method", "median", "--format", "png"])
    assert names_in("out") == ["a.png", "a.tif", "a_error.tif"]
    assert "These errors" not in capsys.readouterr().out
    Path("out/a.tif").unlink()
    main([*RUN, "--method", "median"])
    assert "a_error.tif: These errors are those of a result that" in capsys.readouterr().out


def test_another_method_is_refused_before_any_work():
    with pytest.raises(SystemExit, match="Only deep"):
        main([*WITH_ERRORS, "--method", "nlm"])
    assert not Path("out").exists()


@pytest.mark.parametrize("dtype", ["same", "float32"])
def test_errors_are_in_the_units_that_imagej_measures(dtype):
    function = {"cf": 0, "c0": 700.0, "c1": -0.5, "vunit": "photons"}
    tifffile.imwrite("in/a.tif", IMAGE, imagej=True, metadata=function)
    main([*WITH_ERRORS, "--dtype", dtype])
    stored = values.measured(read_image(Path("out/a_error.tif")))
    np.testing.assert_allclose(stored.data, hush.denoise(IMAGE, uncertainty=True)[1] / 2, atol=0.01)
    assert stored.calibration.values["unit"] == "photons"


def test_errors_of_luma_and_chroma_add_up_as_those_of_colours():
    coding = {"weights": [0.299, 0.587, 0.114], "reference": [0, 255, 128, 255, 128, 255]}
    error = np.float32([1, 2, 3])
    noise = np.random.default_rng(0).normal(128, error, (200, 200, 3))
    image = Image(noise, "YXS", Calibration(values={"ycbcr": coding}))
    found = values.measured_error(image, noise[:1, :1], error[None, None])
    np.testing.assert_allclose(found[0, 0], values.measured(image).data.std((0, 1)), rtol=0.02)


def test_a_colour_picture_gets_errors_that_are_not_rounded():
    picture = noisy(np.dstack([photo(64)] * 3), 3).clip(0, 255).astype(np.uint8)
    imagecodecs.imwrite("b.png", picture)
    main(["denoise", "b.png", "-o", "clean.png", "--uncertainty"])
    errors, expected = read_image(Path("clean_error.tif")), hush.denoise(picture, uncertainty=True)
    np.testing.assert_allclose(errors.samples_as_channels("YXC").data, expected[1], atol=1e-3)


def test_errors_that_are_open_as_a_layer_keep_their_result_from_being_replaced():
    main(WITH_ERRORS)
    viewer, (errors,) = open_channels(Path("out/a_error.tif"))
    other = viewer.add_image(IMAGE, scale=(2, 2))
    with pytest.raises(hush.HushError, match="would delete its errors"):
        hush.save(other, "out/a.tif", overwrite=True)
    viewer.layers.remove(errors)
    hush.save(other, "out/a.tif", overwrite=True)
    assert not Path("out/a_error.tif").exists()
