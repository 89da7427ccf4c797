"""The image contract along the axis of a stack."""

import cloudpickle
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_hush as hush
from napari_hush.aliases import no_progress
from napari_hush.image.image import Image
from napari_hush.run.region import RegionRunner
from tests import stacks
from tests.stacks import photographed

SHIFTS = np.random.default_rng(0).integers(-5, 6, (36, 2))
#: A small share of the noise's σ of about 3.5. Rounding may tip the choice of a block's motion.
CLOSE = 0.02


@pytest.fixture(scope="module")
def movie():
    noisy = photographed(stacks.shaken(SHIFTS, 48) * np.linspace(1, 0.6, 36)[:, None, None])
    return noisy, hush.denoise(noisy, axes="TYX")


def test_a_plane_wider_than_the_halo_has_no_seams():
    noisy = photographed(stacks.shaken(SHIFTS[:3] * 3, 610)[:, :75])
    noisy[1, 20:30, 290:320] = np.nan
    whole, tiled = (hush.denoise(noisy, axes="TYX", chunks=edge) for edge in (1000, 101))
    np.testing.assert_allclose(tiled, whole, atol=CLOSE)


@pytest.mark.parametrize("chunks", [(1, 48, 48), (7, 20, 33)])
def test_a_lazy_stack_gives_the_same_pixels(movie, chunks):
    noisy, result = movie
    lazy = hush.denoise(da.from_array(noisy, chunks), axes="TYX")
    np.testing.assert_allclose(
        cloudpickle.loads(cloudpickle.dumps(lazy)).compute(), result, atol=CLOSE
    )


@settings(max_examples=8)
@given(plane=st.integers(0, 35), top=st.integers(0, 40), left=st.integers(0, 40))
def test_a_view_of_one_plane_has_the_full_runs_pixels(movie, plane, top, left):
    noisy, result = movie
    window = np.s_[plane : plane + 1, top : top + 8, left:48]
    view = RegionRunner(Image(noisy, "TYX")).run(hush.Recipe("deep", {}), window, no_progress)
    np.testing.assert_allclose(view.pixels, result[window], atol=CLOSE)


@settings(max_examples=5)
@given(gain=st.sampled_from([1e-6, 0.5, 300]), offset=st.integers(-1000, 1000))
def test_the_result_follows_gain_and_offset(gain, offset):
    noisy = photographed(stacks.volume(6, 48)).astype(float)
    scaled = hush.denoise(gain * (noisy + offset), axes="ZYX") / gain - offset
    np.testing.assert_allclose(scaled, hush.denoise(noisy, axes="ZYX"), atol=0.1)


@given(shape=st.tuples(st.integers(1, 4), st.integers(1, 20), st.integers(1, 20)))
def test_the_smallest_stacks_keep_their_shape_and_their_light(shape):
    noisy = photographed(np.full(shape, 50))
    result = hush.denoise(noisy, axes="ZYX", volume=True)
    assert result.shape == shape
    np.testing.assert_allclose(result.mean((1, 2)), noisy.mean((1, 2)), rtol=0.02)


def test_the_axis_may_lie_anywhere(movie):
    noisy, result = movie
    np.testing.assert_allclose(
        hush.denoise(noisy.transpose(1, 2, 0), axes="YXT"), result.transpose(1, 2, 0), atol=CLOSE
    )


@pytest.mark.parametrize("axes", ["TYX", None])
def test_a_recipe_and_its_lock_give_the_same_pixels_again(axes):
    noisy = photographed(stacks.still(6, 64))
    recipe, result = hush.make_recipe(noisy, axes=axes), hush.denoise(noisy, axes=axes)
    np.testing.assert_allclose(hush.denoise(noisy, recipe=recipe), result, atol=CLOSE)
    # A locked line holds even where a place seems odd by chance.
    assert np.std(hush.denoise(noisy, recipe=recipe.lock()) - result) < CLOSE


@pytest.mark.parametrize("axes", ["TYX", None])
def test_one_plane_of_a_long_movie_reads_only_its_span_and_some_samples(axes):
    scene, read = stacks.scene(48), set()

    def frame(block_id):
        read.add(block_id[0])
        return photographed(scene, block_id[0])[None]

    lazy = da.map_blocks(frame, chunks=((1,) * 9000, (48,), (48,)), meta=np.empty((0, 0, 0), "f4"))
    result = hush.denoise(lazy, axes=axes)
    assert not read
    assert np.std(result[2200].compute() - scene) < 0.25 * np.std(photographed(scene) - scene)
    assert len(read) < 1500 + 400
