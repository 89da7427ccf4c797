"""The kernels of the stack's path against plain NumPy, at widths that end within a vector."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, maximum_filter

from napari_hush.denoisers.deep.objects.evidence import SpotEvidence
from napari_hush.denoisers.deep.objects.matching import Triangles, _axis_precisions, best_matches
from napari_hush.denoisers.deep.objects.search import _RADII, _WIDER, _responses
from napari_hush.denoisers.deep.stack import motion, runs
from napari_hush.denoisers.deep.stack.neighbours import REACH, Neighbours
from napari_hush.kernels.maxima import highest_within
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.alignment import Landmarks, Match, match, moved
from napari_hush.noise.poisson_gaussian import PoissonGaussian

NOISE = PoissonGaussian(1)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def texture(*shape):
    return 60 * gaussian_filter(normal(*shape), 2)


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (20, 7), (5, 16), (30, 45)])
def test_the_best_match_is_that_of_mirrored_triangle_means(shape):
    own, result = normal(2, 2, *shape)
    spills = _responses(_WIDER) / _responses(_RADII)
    triangles = Triangles(_RADII, _WIDER, tuple(spills.tolist()))
    found = best_matches(SpotEvidence.alone(own), result[None], np.ones_like(own), triangles, NOISE)
    scores = []
    for radius, wider, spill in zip(*triangles, strict=True):
        bump = (triangle_mean(result, radius) - triangle_mean(result, wider)) / (1 - spill)
        precisions = np.outer(*(_axis_precisions(length, radius, NOISE) for length in shape))
        scores.append((triangle_mean(own - result, radius) + bump) * precisions)
    np.testing.assert_allclose(found.scores[0], np.max(scores, 0).clip(0), atol=1e-4)


@pytest.mark.parametrize("width", [5, 16, 37])
def test_a_run_is_the_weighted_mean_of_its_known_pixels(width):
    planes, matches = normal(3, 9, width), {2: Match(1, -3, 1.25, 0.5), 3: Match(-2, 4)}
    planes[1, 4, 1] = np.nan
    around = Neighbours.unmoved(planes, 1, np.zeros(2, int), np.array([2, 3]), np.array([1, 2]))
    for distance, one in matches.items():
        around.places[0, REACH + distance, 1:] = one[:2]
        around.brightness[0, REACH + distance] = one[2:]
    means, counts = runs.gather(planes[:1], around)

    shown = np.array([moved(planes[distance - 1], one) for distance, one in matches.items()])
    weights = np.isfinite(shown) / np.array([1.25, 1])[:, None, None]
    mean = np.nansum(shown * weights, 0) / np.maximum(weights.sum(0), 1e-9)
    np.testing.assert_allclose(counts[1, 1, 0], weights.sum(0), atol=1e-6)
    np.testing.assert_allclose(means[1, 1, 0], np.where(weights.any(0), mean, planes[0]), atol=1e-5)
    assert np.count_nonzero(counts.any((2, 3, 4))) == 1


def test_each_plane_and_side_follows_its_own_motion():
    scene, moves = texture(70, 94), [[(5, -5), (0, 0)], [(-2, 1), (3, 4)]]
    own = np.stack([scene[5:65, 5:89]] * 2)
    others = np.array([[scene[5 + y : 65 + y, 5 + x : 89 + x] for y, x in side] for side in moves])
    inner = np.s_[..., 20:-20, 20:-20]
    np.testing.assert_array_equal(motion.followed(own, others, NOISE)[inner], [own[inner]] * 2)


def test_many_pairs_are_matched_at_once_around_holes():
    scene, shifts = texture(100, 110), [(0, 0), (7, -13), (0, 0), (-1, 2)]
    planes = np.array([scene[15 - y : 85 - y, 15 - x : 90 - x] for y, x in shifts])
    planes[2] = (planes[2] - 5) / 1.25
    planes += np.random.default_rng(1).normal(size=planes.shape)
    planes[1, 30:40, 20:50] = np.nan
    found, brightness = match(Landmarks(planes, NOISE), np.array([0, 0, 0, 1]), np.r_[1:4, 0])
    assert found.tolist() == [[7, -13], [0, 0], [-1, 2], [-7, 13]]
    np.testing.assert_allclose(brightness, [[1, 0], [1.25, 5], [1, 0], [1, 0]], rtol=0.02)


@given(st.tuples(*[st.integers(0, 7)] * 3))
def test_local_maxima_are_scipys(reach):
    values = np.random.default_rng(0).random((5, 9, 20))
    expected = maximum_filter(values, [2 * n + 1 for n in reach])
    np.testing.assert_array_equal(highest_within(values, reach), expected)
