import dask.array as da
import numpy as np
import pytest
from napari.layers import Image
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush import HushError
from tests.images import noisy, photo

CLEAN = photo(256)
KINDS = {
    "white": {"sigma": 15},
    "correlated": {"sigma": 15, "correlation": 0.5},
    "shot": {"gain": 2},
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_three_verdicts(kind):
    image = hush.add_noise(CLEAN, **KINDS[kind])
    good = hush.denoise(image)
    assert hush.check(image, good).verdict == "looks right"
    assert hush.check(image, gaussian_filter(image, 3)).verdict == "detail was removed"
    assert hush.check(image, 0.8 * image + 0.2 * good).verdict == "noise remains"


def test_the_maps_are_in_units_of_the_noise_and_show_where_detail_went():
    image = hush.add_noise(CLEAN + 20, gain=3)
    spoilt = CLEAN + 20
    spoilt[100:130, 40:70] += 40
    found = hush.check(image, spoilt)
    for part in (CLEAN[140:] < 40, CLEAN[140:] > 150):
        assert found.residual[140:][part].std() == pytest.approx(1, abs=0.1)
    assert (found.structure[105:125, 45:65] > 1).all()
    assert (found.structure[150:] > 1).mean() < 0.01


def test_one_bad_channel_decides():
    image = noisy(np.stack([CLEAN, CLEAN]))
    assert hush.check(image, np.stack([CLEAN, image[1]])).verdict == "noise remains"


def test_lazy_arrays_and_layers_give_their_own_kind():
    image = noisy(CLEAN)
    expected = hush.check(image, CLEAN).structure
    lazy = hush.check(da.from_array(image, chunks=100), CLEAN).structure
    np.testing.assert_allclose(lazy.compute(), expected, rtol=1e-5)
    layer = hush.check(Image(image, scale=(2, 2)), Image(CLEAN)).residual
    assert (list(layer.scale), layer.colormap.name) == ([2, 2], "blue-white-red")
    with pytest.raises(HushError, match="has shape"):
        hush.check(image, CLEAN[1:])


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize("axes", [None, "TYX"])
@pytest.mark.parametrize(
    ("where", "value"),
    [(np.s_[:], np.nan), (np.s_[1::2], 0), (np.s_[27], 0), (np.s_[5, 9], np.inf)],
)
def test_a_result_with_missing_or_blank_parts_never_looks_right(where, value, axes, wrap):
    truth = np.tile(CLEAN[:48, :48], (32, 1, 1))
    image, result = noisy(truth), truth.copy()
    image[0, 0, 0] = result[0, 0, 0] = np.nan
    assert hush.check(wrap(image), result, axes=axes, sigma=20).verdict == "looks right"
    result[where] = value
    found = hush.check(wrap(image), result, axes=axes, sigma=20)
    assert (found.verdict, "missing or blank" in found.sentence) == ("detail was removed", True)


def test_any_one_of_many_planes_may_keep_its_noise():
    truth = np.tile(CLEAN[:48, :48], (40, 1, 1))
    image = noisy(truth)
    truth[23] = image[23]
    assert hush.check(image, truth, sigma=20).verdict == "noise remains"
