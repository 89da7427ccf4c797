"""ImageJ's header is read and written alike with every release of tifffile."""

import numpy as np
import pytest
import tifffile

from napari_hush.cli import main
from napari_hush.io.reading import read_image


def denoised_header(folder, lines, shape=(20, 30)):
    source, result = folder / "a.tif", folder / "b.tif"
    options = {"metadata": None, "resolution": (4, 4), "photometric": "minisblack"}
    tifffile.imwrite(source, np.ones(shape, "u2"), description=f"ImageJ=1.54f\n{lines}", **options)
    main(["denoise", str(source), "-o", str(result), "--method", "gaussian"])
    return tifffile.tiffcomment(result).splitlines()


@pytest.mark.parametrize(
    ("stored", "written", "unit"),
    [
        (r"\u00B5m", r"\u00B5m", "micrometer"),
        (r"\u005Cu00B5m", r"\u00B5m", "micrometer"),
        (r"1/\u00C5", r"1/\u00C5", "1/Å"),
        (r'"a\u005Cb"', r'"a\u005Cb"', r'"a\b"'),
        (r"\uD835\uDF07", r"\uD835\uDF07", "\U0001d707"),
        ("10", "10", "10"),
    ],
)
def test_a_unit_is_escaped_once(stored, written, unit, tmp_path):
    header = denoised_header(tmp_path, f"unit={stored}\nvunit={stored}\n")
    assert {f"unit={written}", f"vunit={written}"} <= set(header)
    assert read_image(tmp_path / "a.tif").calibration.units["X"] == unit


@pytest.mark.parametrize(("stated", "mode"), [("", "grayscale"), ("mode=composite", "composite")])
def test_channels_are_shown_as_in_the_source(stated, mode, tmp_path):
    header = denoised_header(tmp_path, f"images=2\nchannels=2\n{stated}\n", (2, 20, 30))
    assert [line for line in header if line.startswith("mode=")] == [f"mode={mode}"]
