"""napari opens grey with alpha as two planes or two columns, not as colour."""

import numpy as np
import pytest
import tifffile

import napari_hush as hush
from tests.placed import opened


@pytest.mark.parametrize(("planarconfig", "axis"), [("contig", -1), ("separate", 0)])
def test_the_alpha_of_a_grey_tiff_passes_through(planarconfig, axis, tmp_path):
    grey, alpha = np.random.default_rng(0).normal(100, 5, (2, 48, 64)).astype(np.uint8)
    layout = {"photometric": "minisblack", "planarconfig": planarconfig}
    stored = np.stack([grey, alpha], axis)
    tifffile.imwrite(tmp_path / "a.tif", stored, extrasamples=["unassalpha"], **layout)
    (layer,) = opened(tmp_path / "a.tif")
    denoised, kept = np.moveaxis(hush.denoise(layer, "gaussian").data, axis, 0)
    assert denoised.std() < 2
    np.testing.assert_array_equal(kept, alpha)
