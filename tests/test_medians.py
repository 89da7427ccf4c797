import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter

from napari_hush.kernels.medians import medians_within

VALUES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "few levels": lambda rng, shape: rng.integers(3, size=shape),
    "wide range": lambda rng, shape: 10 ** rng.uniform(-30, 30, shape),
    "neighbouring floats": lambda rng, shape: 1 + rng.integers(4, size=shape) * 2.0**-23,
}


@pytest.mark.parametrize("kind", VALUES)
@given(
    sides=st.lists(st.tuples(st.integers(1, 20), st.integers(0, 3)), min_size=2, max_size=3),
    seed=st.integers(0, 99),
)
def test_medians_are_scipys(kind, sides, seed):
    shape, radii = np.array(sides).T
    padded = VALUES[kind](np.random.default_rng(seed), shape + 2 * radii).astype(np.float32)
    expected = median_filter(padded, 2 * radii + 1)[*map(slice, radii, radii + shape)]
    np.testing.assert_array_equal(medians_within(padded, tuple(radii)), expected)
