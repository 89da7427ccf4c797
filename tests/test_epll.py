from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

import napari_hush as hush
from napari_hush.denoisers.epll.kernel import mean_estimate
from napari_hush.denoisers.epll.patches import PatchStep
from napari_hush.denoisers.epll.prior import MOST_COMPONENTS, Prior, patch_order
from napari_hush.denoisers.epll.splitting import HALO, Splitting
from napari_hush.denoisers.epll.tables import WHITE, Grain, tables
from napari_hush.tiling.tile import Tile
from tests.images import best_blur, gain_db, noisy, photo, rms

SHIPPED = Prior.load()
epll = partial(hush.denoise, method="epll")


def serpentine(patch):
    return np.concatenate([column[:: (-1) ** n] for n, column in enumerate(patch.T)])


def equations_7_and_8(y, prior, sigma):
    """Zhang et al.'s five rounds, on every patch and with every component."""
    corners = list(np.ndindex(y.shape[0] - 7, y.shape[1] - 7))
    back = np.argsort(serpentine(np.arange(64).reshape(8, 8)))
    x = y
    for beta in np.array([1, 4, 8, 16, 32]) / sigma**2:
        patches = np.array([serpentine(x[r : r + 8, c : c + 8]) for r, c in corners])
        means = patches.mean(1, keepdims=True)
        noisy_covariances = prior.covariances + np.eye(64) / beta
        likelihoods = [
            multivariate_normal(cov=c).logpdf(patches - means) for c in noisy_covariances
        ]
        best = (np.log(prior.weights)[:, None] + likelihoods).argmax(0)
        totals, coverage = np.zeros_like(y), np.zeros_like(y)
        for (r, c), patch, mean, k in zip(corners, patches, means, best, strict=True):
            z = np.linalg.solve(noisy_covariances[k], prior.covariances[k] @ (patch - mean)) + mean
            totals[r : r + 8, c : c + 8] += z[back].reshape(8, 8)
            coverage[r : r + 8, c : c + 8] += 1
        x = (y / sigma**2 + beta * totals / coverage) / (1 / sigma**2 + beta)
    return x


@pytest.mark.parametrize("components", [[0], [0, 43, 86]])
def test_every_patch_with_no_more_components_than_a_shortlist_is_the_papers_algorithm(components):
    prior = Prior(SHIPPED.weights[components], SHIPPED.covariances[components], "serpentine")
    image = noisy(photo()[40:60, 30:53], 25)
    found = Splitting(PatchStep(prior, stride=1), gain=1, sigma=25)(Tile.whole(image))
    np.testing.assert_allclose(found, equations_7_and_8(image.astype(float), prior, 25), atol=0.02)


def test_the_shortlist_costs_almost_nothing():
    clean = photo()[40:72, 30:62]
    image = noisy(clean, 25)
    found = Splitting(PatchStep(SHIPPED, stride=1), gain=1, sigma=25)(Tile.whole(image))
    assert gain_db(clean, equations_7_and_8(image.astype(float), SHIPPED, 25), found) > -0.06


@pytest.mark.parametrize("grain", [WHITE, Grain(0.4, 0.2, 2)])
def test_pruning_hardly_ever_changes_a_patchs_estimate(grain):
    image = noisy(photo(256), 15)
    corners = np.ravel_multi_index(np.mgrid[:256:8, :256:8].reshape(2, -1), image.shape)
    pruned = tables(SHIPPED, grain, 15.0**2)
    unpruned = pruned._replace(
        least_energies=np.where(np.isfinite(pruned.least_energies), -1, pruned.least_energies),
        far_behind=np.inf,
    )
    found, full = (mean_estimate(image, corners, one) for one in (pruned, unpruned))
    assert (found != full).mean() < 0.003


@pytest.mark.parametrize("grain", [WHITE, Grain(0.4, 0.2, 2)])
def test_a_tile_gives_the_very_bits_of_the_whole_image(grain):
    image = noisy(photo(300))
    splitting = Splitting(PatchStep(SHIPPED, 4, grain), gain=1, sigma=20)
    core = (slice(101, 150), slice(77, 300))
    tile = Tile(image, (0, 0), core).narrowed((HALO, HALO))
    np.testing.assert_array_equal(splitting(tile), splitting(Tile.whole(image))[core])


def test_a_prior_of_the_most_components_finds_the_only_likely_one():
    few = Prior(SHIPPED.weights[:1], SHIPPED.covariances[:1], "serpentine")
    weights = np.append(np.full(MOST_COMPONENTS - 1, 1e-30), few.weights)
    many = Prior(weights, np.tile(SHIPPED.covariances, (4, 1, 1))[::-1], "serpentine")
    tile = Tile.whole(noisy(np.zeros((40, 40)), 25))
    found, expected = (PatchStep(prior, 4)(tile, 625.0, 0, 0) for prior in (many, few))
    np.testing.assert_allclose(found, expected, atol=0.001)


def test_serpentine_neighbours_are_neighbours_in_the_patch():
    rows, columns = np.divmod(patch_order("serpentine"), 8)
    assert (np.abs(np.diff(rows)) + np.abs(np.diff(columns)) == 1).all()
    assert list(patch_order("column")[:10]) == [0, 8, 16, 24, 32, 40, 48, 56, 1, 9]
    assert SHIPPED.order == "serpentine"


def test_a_prior_in_column_order_denoises_alike(tmp_path):
    places = np.argsort(patch_order("serpentine"))[patch_order("column")]
    Prior(SHIPPED.weights, SHIPPED.covariances[:, places][:, :, places], "column").save(
        tmp_path / "c"
    )
    image = noisy(photo(64))
    assert rms(epll(image, model=tmp_path / "c") - epll(image)) < 0.02
    mislabelled = Prior(SHIPPED.weights, SHIPPED.covariances, "column")
    assert rms(epll(image, model=mislabelled) - epll(image)) > 2


def test_estimated_betas_follow_the_noise_left_and_tiles_agree():
    clean = photo()
    image = noisy(clean, 25)
    betas = Splitting(PatchStep(SHIPPED, 4), gain=1, sigma=25).estimated_betas([image])
    # The first round keeps half of the noise, and the second a fifth to a quarter.
    assert betas[:3] == pytest.approx((1, 4, 20), rel=0.3)
    result = epll(image, beta="estimated", chunks=128)
    assert gain_db(clean, best_blur(clean, image), result) > 1.5
    assert rms(result - epll(image)) > 0.5
    assert rms(result - epll(image, beta="estimated", chunks=45)) < 0.02


def test_it_beats_blur_and_nlm():
    clean = photo(192)
    image = noisy(clean, 25)
    result = epll(image)
    assert gain_db(clean, best_blur(clean, image), result) > 2
    assert gain_db(clean, hush.denoise(image, "nlm"), result) > 0.2
    assert gain_db(clean, result, epll(image, stride=1)) > 0.02


@given(st.integers(1, 8), st.integers(8, 40), st.integers(8, 40), st.integers(0, 4))
def test_every_pixel_is_covered_in_every_round(stride, height, width, round_):
    image = noisy(np.zeros((height, width)), 1)
    estimate = PatchStep(SHIPPED, stride)(Tile.whole(image), 625.0, round_, 0)
    assert (estimate != image).all()


@pytest.mark.parametrize("stride", [1, 3, 8])
def test_tiles_agree_at_any_stride(stride):
    image = noisy(photo(100))
    whole = epll(image, stride=stride, chunks=100)
    assert rms(epll(image, stride=stride, chunks=43) - whole) < 0.02


def test_a_lone_bright_spot_keeps_its_intensity():
    image = noisy(np.zeros((1100, 1100)), 1)
    image[3, 3] += 500
    assert epll(image, stride=8)[3, 3] == pytest.approx(500, abs=5)


def test_it_is_told_the_correlation():
    clean = photo(192)
    image = hush.add_noise(clean, 20, correlation=0.5)
    assert gain_db(clean, epll(image, sigma=20), epll(image)) > 2
