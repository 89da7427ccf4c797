import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate1d

from napari_hush.kernels.matrices import packed, product
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.kernels.vectors import (
    Vector,
    arcsinh,
    elementwise,
    exp2_negative,
    log,
    vector_kernel,
)


@elementwise
def functions(values: Vector, factor: Vector) -> tuple[Vector, Vector, Vector]:
    return arcsinh(factor * values), log(abs(values)), exp2_negative(values)


@vector_kernel
def copy_first(source, out):
    out.first[0] = source.first[0]


def random(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def test_functions_agree_with_numpy_over_twelve_decades():
    values = random(12, 1001) * np.float32(10) ** np.arange(-6, 6, dtype=np.float32)[:, None]
    found = functions(values, 2)
    np.testing.assert_allclose(found[0], np.arcsinh(2 * values), rtol=2e-6)
    np.testing.assert_allclose(found[1], np.log(np.abs(values)), atol=3e-6)
    np.testing.assert_allclose(found[2], 2.0 ** -values.clip(0, 64), rtol=1e-5)


@given(st.integers(1, 40))
def test_nothing_is_written_beyond_the_end_of_a_row(width):
    out = np.full((3, 2, 64), 7, np.float32)
    functions(np.ones((2, width)), 0, out=tuple(out[..., :width]))
    assert (out[0, :, :width] == 0).all()
    assert (out[..., width:] == 7).all()


def test_arrays_that_a_kernel_would_misread_are_refused():
    left, out = random(24, 32), random(24, 16)
    for unfit in (left.astype(float)[:, :16], left[:, ::2]):
        with pytest.raises(TypeError, match="contiguous rows"):
            copy_first(unfit, out)
    with pytest.raises(ValueError, match="shape"):
        functions(left, out)


def test_rows_that_each_follow_a_header_are_read_rightly():
    records = np.zeros(5, [("header", np.uint16), ("row", np.float32, 20)])
    records["row"] = random(5, 20)
    np.testing.assert_array_equal(triangle_mean(records["row"], 2), triangle_mean(random(5, 20), 2))


@given(st.integers(1, 24), st.integers(1, 100), st.integers(1, 130))
def test_a_product_of_any_size(rows, depth, columns):
    left, right = random(rows, depth), random(depth, columns)
    out = product(left, packed(right))
    np.testing.assert_allclose(out[:, :columns], left @ right, atol=1e-4)


@given(st.integers(1, 20), st.integers(1, 40), st.integers(1, 33))
def test_a_mean_mirrors_planes_of_any_size(height, width, radius):
    planes, taps = random(2, height, width), triangle_taps(radius)
    expected = correlate1d(correlate1d(planes, taps, -1), taps, -2)
    np.testing.assert_allclose(triangle_mean(planes, radius), expected, atol=1e-5)
