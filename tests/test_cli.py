import imagecodecs
import numpy as np
import pytest
import tifffile

import napari_hush as hush
from napari_hush.cli import main
from tests.images import noisy, photo

STACK = noisy(np.broadcast_to(photo(40), (3, 2, 40, 40)) + 200).astype(np.uint16)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    metadata = {"axes": "ZCYX", "spacing": 0.4, "unit": "um"}
    tifffile.imwrite("a.tif", STACK, imagej=True, resolution=(10, 10), metadata=metadata)
    return tmp_path


def test_without_a_display_the_demo_scores_every_method(monkeypatch, capsys):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    main(["demo"])
    rows = [line.split() for line in capsys.readouterr().out.replace("│", " ").splitlines()]
    scores = {row[0]: row[1] for row in rows if len(row) > 1}
    assert all(float(scores[name]) > float(scores["noisy"]) + 4 for name in hush.methods())
    assert imagecodecs.imread("hush-demo.png").std() > 10


def test_denoise_keeps_axes_and_calibration():
    main(["denoise", "a.tif", "-o", "out", "--method", "nlm", "--search-size", "5", "--volume"])
    with tifffile.TiffFile("out/a.tif") as file:
        assert file.series[0].axes == "ZCYX"
        assert (file.imagej_metadata["spacing"], file.pages.first.resolution) == (0.4, (10, 10))
        options = {"axes": "ZCYX", "search_size": 5, "volume": True, "spacing": (0.4, 0.1, 0.1)}
        np.testing.assert_array_equal(file.asarray(), hush.denoise(STACK, "nlm", **options))


def test_a_deep_colour_png_keeps_its_values():
    imagecodecs.imwrite("b.png", noisy(np.full((40, 40, 3), 2000)).astype(np.uint16))
    main(["denoise", "b.png", "-o", "b.tif"])
    assert tifffile.imread("b.tif").mean() == pytest.approx(2000, abs=2)


def test_float_colour_stays_calibrated_for_imagej(folder):
    options = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}
    tifffile.imwrite("b.tif", np.full((40, 50, 3), (9, 99, 199), np.uint8), **options)
    (folder / "b.tif").write_bytes((folder / "b.tif").read_bytes().replace(b"=um", b"=\xb5m"))
    main(["add-noise", "b.tif", "-o", "c.tif", "--sigma", "1"])
    with tifffile.TiffFile("c.tif") as file:
        assert file.series[0].axes == "CYX"
        # Some releases of tifffile decode the escape, so this looks at the header's own text.
        assert "unit=\\u00b5m" in file.pages.first.description.lower().splitlines()
        assert file.asarray().mean((1, 2)) == pytest.approx([9, 99, 199], abs=0.1)


def test_given_axes_are_written_and_a_thumbnail_is_ignored():
    with tifffile.TiffWriter("b.tif") as file:
        file.write(STACK[:, 0], photometric="minisblack")
        file.write(STACK[0, 0, ::5, ::5], subfiletype=1)
    main(["denoise", "b.tif", "-o", "c.tif", "--axes", "tyx"])
    with tifffile.TiffFile("c.tif") as file:
        assert file.series[0].axes == "TYX"


@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {"metadata": None}])
def test_a_truncated_stack_is_refused(folder, kind):
    tifffile.imwrite("b.tif", STACK.reshape(6, 40, 40), **kind)
    (folder / "b.tif").write_bytes((folder / "b.tif").read_bytes()[:10_000])
    with pytest.raises(SystemExit, match="cannot be read"):
        main(["denoise", "b.tif", "-o", "c.tif"])


def test_add_noise_and_psnr(capsys):
    imagecodecs.imwrite("b.png", photo(200).astype(np.uint8))
    main(["add-noise", "b.png", "-o", "[b].tif", "--sigma", "25.5"])
    main(["psnr", "b.png", "[b].tif"])
    name, score, *rest = capsys.readouterr().out.splitlines()[-1].split()
    assert (name, rest) == ("[b].tif:", ["dB", "(peak", "255)"])
    assert float(score) == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("denoise a.tif -o a.tif --overwrite", "is an input"),
        ("denoise a.tif -o .", "is an input"),
        ("denoise a.tif -o broken.tif", "exists"),
        ("denoise a.tif broken.tif -o c.tif", "Several inputs"),
        ("denoise a.tif -o c.jpg", "End it in .tif"),
        ("denoise a.tif -o c.png", "A PNG holds one plane"),
        ("denoise a.tif -o c.tif --format zarr", "not in the format zarr"),
        ("denoise a.tif -o c.tif --workers 0", "1 or more"),
        ("denoise a.tif -o c.tif --recipe r.json", "no file r.json"),
        ("denoise absent.tif -o c.tif", "no file absent.tif"),
        ("denoise broken.tif -o c.tif", "broken.tif cannot be read"),
        ("denoise a.tif -o c.tif --size 3", "no parameter 'size'"),
        ("add-noise a.tif -o c.tif", "Nothing to add"),
    ],
)
def test_bad_input_is_explained_and_loses_nothing(folder, arguments, message):
    (folder / "broken.tif").write_text("not an image")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(SystemExit, match=message):
        main(arguments.split())
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
