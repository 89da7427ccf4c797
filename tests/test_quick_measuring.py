"""The short ways by which noise is measured give what the long ones would."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

from napari_hush.noise import shapes
from napari_hush.noise.defects import without_defects
from napari_hush.noise.flats import in_constant_boxes
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.quantiles import quantiles
from napari_hush.noise.readings import Readings
from napari_hush.noise.regions import Regions
from napari_hush.noise.spectra import ALL_BANDS, band_coefficients, band_filter
from tests.images import cells, noisy

WHITE = noisy(np.zeros((256, 256)), 1)
SPECIMEN = 100 + 150 * cells(288)[:256, :256]


@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 12), st.integers(1, 12)),
    box=st.tuples(st.integers(1, 6), st.integers(1, 6)),
    seed=st.integers(0, 99),
)
def test_constant_boxes_do_not_run_on_into_other_rows_or_planes(shape, box, seed):
    planes = np.random.default_rng(seed).random(shape) < 0.1
    expected = sum(ndimage.binary_opening(planes == v, np.ones((1, *box))) for v in (0, 1)) > 0
    found = in_constant_boxes(planes.astype(np.float32), [box])
    np.testing.assert_array_equal(False if found is None else found, expected)


@pytest.mark.parametrize("shape", [(8, 8), (24, 40), (16, 152)])
def test_bands_are_plain_filters_at_four_places_of_each_cell(shape):
    plane = WHITE[: shape[0], : shape[1]]
    found = band_coefficients(np.stack([-plane, plane]))[:, :, :, 1]
    padded = np.pad(plane, 4, "symmetric")
    for down, across in [(0, 1), (3, 0), (4, 6), (7, 7)]:
        taps = np.outer(band_filter(ALL_BANDS[down]), band_filter(ALL_BANDS[across]))
        filtered = signal.correlate(padded, taps, "valid")
        expected = [filtered[y::8, x::8] for y in (1, 4) for x in (1, 4)]
        np.testing.assert_allclose(found[down, across], expected, atol=1e-4)


def test_periodicity_is_how_few_frequencies_hold_the_power_of_a_window():
    detail = (WHITE[:48, :80] + np.sin(np.arange(80)) * np.arange(48)[:, None] / 8).astype("f4")
    windows = sliding_window_view(np.pad(detail[::2, ::2], 4), (16, 16))[::8, ::8]
    powers = np.abs(np.fft.rfft2(windows * np.outer(*[np.hanning(18)[1:-1]] * 2))) ** 2
    expected = np.log(np.mean(powers**2, (2, 3)) / powers.mean((2, 3)) ** 2 / 2)
    np.testing.assert_allclose(shapes._periodicity(detail)[::2, ::2], expected, atol=1e-4)


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=40), st.floats(0, 1))
def test_quantiles_are_those_of_numpy(values, share):
    values = np.array(values, np.float32)
    expected = np.quantile(values.astype(float), share)
    assert quantiles(values, share)[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("width", [6, 16, 17, 40])
def test_frames_are_mended_each_by_itself(width):
    frames = WHITE[:60, :width].reshape(5, 12, width) + np.float32(50) * np.arange(5)[:, None, None]
    frames = frames.astype(np.float32)
    places = [0, 1, 2, 4], [0, 11, 5, 11], [0, 3, width - 1, width - 1]
    hot = frames.copy()
    hot[places] += [500, -500, 90, 500]
    mended = without_defects(hot, PoissonGaussian(1))
    assert np.count_nonzero(mended != hot) == 4
    np.testing.assert_allclose(mended, frames, atol=5)


def test_regions_of_several_shapes_are_read_as_they_are_alone():
    image = (SPECIMEN + 10 * WHITE).astype(np.float32) / 255
    regions = [image[:64, :64], image[64:127, :65], image[:64, 64:128].copy()]
    regions[2][:9, :9] = np.nan
    together = Readings.of(Regions.of(regions))
    for number, region in enumerate(regions):
        alone, own = Readings.of(Regions.of([region])), together.region == number
        np.testing.assert_allclose(
            together.reading.proven()[own], alone.reading.proven(), rtol=1e-3
        )
        np.testing.assert_array_equal(together.within_region[:, own], alone.within_region)
