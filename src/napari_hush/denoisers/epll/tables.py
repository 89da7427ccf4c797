"""A prior, worked out for one noise level so that patches need only matrix products."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.models.prior import PIXELS, Prior, patch_order

#: The shortlist keeps the correlations among this many leading directions, and only the variances
#: of the rest.
LEADING = 16
SHORTLIST = 3
#: Two broad components catch what no fitted one explains, such as a spot far brighter than
#: anything in the sample regions, so that it is not dimmed.
_SPARE_WEIGHT = 1e-6
_SPARE_VARIANCES = (300.0**2, 10_000.0**2)


class Tables(NamedTuple):
    #: The row-major pixel for each place in a patch's vector.
    order: Array
    #: The principal directions of all patches, as columns.
    basis: Array
    #: From products of a patch's coordinates to a rough cost of each component.
    rough_costs: Array
    #: For each component, the matrix that gives a patch's noise: the identity less Wiener's.
    noise_filters: Array
    #: Each component's cost for a patch of zeros, which is -2 log likelihood times the variance.
    base_costs: Array


class _Spectra(NamedTuple):
    weights: Array
    variances: Array
    directions: Array
    basis: Array
    covariances_in_basis: Array


@lru_cache(maxsize=4)
def _spectra(prior: Prior) -> _Spectra:
    mean_free = np.eye(PIXELS) - 1 / PIXELS
    fitted = mean_free @ prior.covariances.astype(np.float64) @ mean_free
    basis = np.linalg.eigh(np.tensordot(prior.weights, fitted, 1))[1][:, ::-1]
    covariances = np.concatenate([fitted, np.multiply.outer(_SPARE_VARIANCES, mean_free)])
    variances, directions = np.linalg.eigh(covariances)
    variances = variances.clip(0)
    turned = basis.T @ directions
    return _Spectra(
        np.append(prior.weights, [_SPARE_WEIGHT] * len(_SPARE_VARIANCES)),
        variances,
        directions.astype(np.float32),
        basis,
        turned * variances[:, None] @ turned.mT,
    )


@lru_cache(maxsize=48)
def tables(prior: Prior, variance: float) -> Tables:
    spectra = _spectra(prior)
    rarity = -2 * np.log(spectra.weights)
    totals = spectra.variances + variance
    shares = (variance / totals).astype(np.float32)

    leading = spectra.covariances_in_basis[:, :LEADING, :LEADING] + variance * np.eye(LEADING)
    trailing = np.diagonal(spectra.covariances_in_basis, axis1=1, axis2=2)[:, LEADING:] + variance
    rows, columns = np.triu_indices(LEADING)
    rough_costs = np.column_stack(
        [
            np.linalg.inv(leading)[:, rows, columns] * np.where(rows == columns, 1, 2),
            1 / trailing,
            rarity + np.linalg.slogdet(leading)[1] + np.log(trailing).sum(1),
        ]
    )
    return Tables(
        patch_order(prior.order),
        np.ascontiguousarray(spectra.basis, np.float32),
        np.ascontiguousarray(rough_costs, np.float32),
        spectra.directions * shares[:, None] @ spectra.directions.mT,
        (variance * (rarity + np.log(totals).sum(1))).astype(np.float32),
    )
