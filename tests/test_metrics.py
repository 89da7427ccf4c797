import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import napari_hush as hush
from napari_hush import HushError
from tests.images import noisy, photo

CLEAN = (photo() / 2).astype(np.uint8)
NOISY = noisy(CLEAN)


def test_the_peak_is_255_for_8_bits_and_else_the_references_range():
    assert hush.psnr(np.zeros((4, 4), np.uint8), np.full((4, 4), 25.5)) == pytest.approx(20)
    twelve_bit = np.array([[100, 4100]], np.uint16)
    assert hush.psnr(twelve_bit, twelve_bit - 40) == pytest.approx(40)
    assert hush.psnr(twelve_bit, twelve_bit + 40, data_range=400) == pytest.approx(20)


@given(st.integers(20, 128), st.integers(20, 128))
def test_psnr_streams_over_any_chunks(first, second):
    expected = peak_signal_noise_ratio(CLEAN.astype(float), NOISY.astype(float), data_range=255)
    lazy = da.from_array(NOISY, chunks=second)
    assert hush.psnr(da.from_array(CLEAN, chunks=first), lazy) == pytest.approx(expected)
    assert hush.psnr(CLEAN, lazy) == pytest.approx(expected)


def test_ssim_is_scikit_images_also_across_blocks():
    clean, image = (np.tile(array, (9, 1)).astype(float) for array in (CLEAN, NOISY))
    expected = structural_similarity(clean, image, data_range=255)
    assert hush.ssim(clean, image, data_range=255) == pytest.approx(expected)
    colour = [np.stack([array] * 3, axis=-1) for array in (clean, image)]
    assert hush.ssim(*colour, data_range=255) == pytest.approx(expected)
    opaque = [np.dstack([array, np.full(clean.shape, 255)]) for array in colour]
    assert hush.ssim(*opaque, data_range=255, axes="YXS") == pytest.approx(expected)


def test_ssim_computes_each_block_of_a_lazy_image_once_for_each_pass():
    reads = []

    def counted(block):
        reads.append(block.shape)
        return block

    stacks = [np.stack([array] * 8) for array in (CLEAN, NOISY)]
    lazy = da.from_array(stacks[1], (8, 128, 128)).map_blocks(counted, meta=NOISY[None, :0])
    assert hush.ssim(stacks[0], lazy) == pytest.approx(hush.ssim(CLEAN, NOISY))
    assert len(reads) == 2


@pytest.mark.parametrize("image", [CLEAN, np.ones((9, 9)), np.array([[1, np.nan]])])
def test_identical_images_are_perfect(image):
    assert hush.psnr(image, image) == np.inf
    assert hush.ssim(image, image) == 1


@pytest.mark.parametrize("metric", ["psnr", "ssim"])
def test_missing_pixels_are_left_out_and_unlike_shapes_named(metric):
    score = getattr(hush, metric)
    holed = NOISY.copy()
    holed[100:] = np.nan
    assert score(CLEAN, holed) == pytest.approx(score(CLEAN[:100], NOISY[:100]))
    holed[100:] = np.finfo(np.float32).min
    assert score(holed, NOISY + 1) == pytest.approx(score(NOISY[:100], NOISY[:100] + 1))
    with pytest.raises(HushError, match=r"\(128, 128\).*\(100, 128\)"):
        score(CLEAN, NOISY[:100])
    with pytest.raises(HushError, match="constant"):
        score(np.ones((128, 128)), NOISY)
