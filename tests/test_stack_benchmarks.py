"""The benchmarks' own measures, on results whose scores are known."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from benchmarks.events import KINDS, event_movie, spot_movie
from benchmarks.stack_sets import Stack, photographed, thinned
from tests.images import photo

STILL = np.stack([photo(48)] * 12)


def mixed(movie, share, step):
    return (1 - share) * movie + share * np.roll(movie, step, 0)


@pytest.mark.parametrize("kind", ["cell, one frame", "small, one frame"])
def test_an_event_that_leaks_into_the_frame_before_is_lower_and_early(kind):
    movie = event_movie(KINDS[kind], 0)
    assert movie.height_and_early(movie.noisy + 7) == pytest.approx((1, 0), abs=0.04)
    found = movie.height_and_early(mixed(movie.noisy, 0.3, -1))
    assert found == pytest.approx((0.7, 0.3), abs=0.04)


@pytest.mark.parametrize("step", [-1, 1])
def test_a_ghost_is_found_behind_a_spot_or_ahead_of_it(step):
    movie = spot_movie(0)
    assert movie.light_and_ghost(movie.noisy) == pytest.approx((1, 0), abs=0.01)
    found = movie.light_and_ghost(mixed(movie.noisy, 0.2, step))
    assert found == pytest.approx((0.8, 0.2), abs=0.01)


def test_the_best_blur_beats_a_grid_of_widths():
    stack = Stack("still", "TYX", *photographed(STILL, 0))
    grid = [(across, within, within) for across in (0, 1, 3, 8) for within in (0, 0.4, 0.7, 1.5)]
    best = max(stack.psnr(gaussian_filter(stack.noisy, widths)) for widths in grid)
    assert stack.psnr(stack.best_blur()) > best - 0.01


def test_flicker_is_forgiven_only_where_the_truth_lacks_it():
    noisy, truth = photographed(STILL, 0)
    flickering = noisy * np.linspace(0.5, 2, len(noisy))[:, None, None] + 3
    plain, fitted = (Stack("", "TYX", noisy, truth, flickers) for flickers in (False, True))
    assert fitted.psnr(flickering) == pytest.approx(fitted.psnr(noisy), abs=1e-3)
    assert plain.psnr(flickering) < plain.psnr(noisy) - 5


def test_thinned_photons_and_their_truth_have_one_mean_and_independent_noise():
    kept, truth = thinned(np.random.default_rng(1).poisson(10, (20, 64, 64)), 0)
    assert [kept.mean(), truth.mean()] == pytest.approx([2, 2], rel=0.01)
    assert truth.var() == pytest.approx(8 / 16 / 15, rel=0.1)
    assert abs(np.corrcoef(kept.ravel(), truth.ravel())[0, 1]) < 0.02
