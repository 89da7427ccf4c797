"""For each patch, the few components that are worth an exact score.

A patch's energy rules out the components that are too broad for it. The others get a rough cost,
and the best three of those stay unless they are far behind.
"""

import math
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.epll.grouping import grouped
from napari_hush.denoisers.epll.prior import PIXELS
from napari_hush.denoisers.epll.products import dot
from napari_hush.denoisers.epll.tables import DISTINCT, LEADING, TERMS, Tables
from napari_hush.kernels.aligned import aligned_zeros
from napari_hush.kernels.matrices import ROWS, block_from, multiply_panel, panel_width
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Memory,
    Row,
    Variable,
    Vector,
    loop,
    maximum,
    minimum,
    sum_of_products,
    transposed,
    vector_kernel,
    where,
)

_LENGTH = 3
#: What even the rough costs of two components without a misfit are allowed.
_LEAST_MISFIT = 0.1


class Shortlists:
    """Makes them for one batch of patches after another.

    Rough costs are worked out for a panel of patches at a time, with a patch in each column.
    """

    def __init__(self, tables: Tables) -> None:
        self._tables, width = tables, panel_width()
        columns = aligned_zeros(PIXELS, width)
        # Without a basis, the patches are their own coordinates.
        coordinates = aligned_zeros(len(tables.basis), width) if len(tables.basis) else columns
        terms = aligned_zeros(TERMS, width)
        terms[-1] = 1
        costs = aligned_zeros(len(tables.rough_costs), width)
        self._panels = (columns, coordinates, terms, costs)
        self._ranking = aligned_zeros(2 * _LENGTH, LANES)

    def __call__(self, patches: Array) -> Array:
        """A column for each patch. The number after the last component's stands for none."""
        tables, none = self._tables, len(self._tables.base_costs)
        counts = np.empty((1, len(patches)), np.int64)
        _count_possible(patches, tables.least_energies, counts)
        by_count = grouped(counts, none)
        shortlists = np.full((_LENGTH, len(patches)), none, np.int64)
        # A patch that is too faint for all but the first component needs no ranking.
        shortlists[0] = 0
        undecided = by_count.members[by_count.ends[1] :]
        _rank(
            patches,
            (undecided, counts),
            (tables.basis, tables.rough_costs, tables.misfits, tables.far_behind),
            self._panels,
            self._ranking,
            shortlists,
        )
        return shortlists


@vector_kernel
def _count_possible(patches: Memory, least_energies: Memory, counts: Memory) -> None:
    for n in loop(0, patches.shape[0]):
        energy, count = dot(patches.row(n), patches.row(n)), Variable(Vector.of(0))
        for first in loop(0, least_energies.shape[0], LANES):
            count.value += where(least_energies.first[first] < energy, 1, 0)
        counts.first.set_integer(n, count.value.total().first_as_integer())


class _Candidate(NamedTuple):
    cost: Vector
    component: Vector


@vector_kernel
def _rank(
    patches: Memory,
    queue: tuple[Memory, Memory],
    tables: tuple[Memory, Memory, Memory, Vector],
    panels: tuple[Memory, Memory, Memory, Memory],
    ranking: Memory,
    shortlists: Memory,
) -> None:
    """`queue` has the patches by rising count of possible components, and each patch's count.

    Values pass between single lanes and whole vectors through `ranking`.
    """
    (members, counts), (basis, rough_costs, misfits, far_behind) = queue, tables
    columns, coordinates, terms, costs = (panel.first for panel in panels)
    width, lanes = panel_width(), ranking.first

    def member(place: Integer) -> Integer:
        """The last one fills up the last panel."""
        return members.first.integer(minimum(place, members.shape[0] - 1))

    for first in loop(0, members.shape[0], width):
        for column in loop(0, width, LANES):
            rows = [patches.row(member(first + column + n)) for n in range(LANES)]
            _as_columns(rows, columns + column)
        _multiply(basis, basis.shape[0], columns, PIXELS, coordinates)
        for column in loop(0, width, LANES):
            _terms(columns + column, coordinates + column, terms + column)
        most = counts.first.integer(member(first + width - 1))
        _multiply(rough_costs, most, terms, TERMS, costs)
        for column in loop(0, width, LANES):
            for lane in loop(0, LANES):
                lanes.set_one(lane, Vector.of(counts.first.integer(member(first + column + lane))))
            for rank, candidate in enumerate(_lowest(costs + column, most, lanes[0])):
                lanes[2 * rank * LANES], lanes[(2 * rank + 1) * LANES] = candidate
            for lane in loop(0, LANES):
                values = [lanes.one(row * LANES + lane) for row in range(2 * _LENGTH)]
                ranked = list(map(_Candidate, values[::2], values[1::2]))
                patch = member(first + column + lane)
                contenders = _contenders(ranked, rough_costs, misfits, far_behind)
                for rank, component in enumerate(contenders):
                    shortlists.row(rank).set_integer(patch, component)


def _as_columns(patches: list[Row], panel: Row) -> None:
    for part in loop(0, PIXELS, LANES):
        for n, values in enumerate(transposed([patch[part] for patch in patches])):
            panel[(part + n) * panel_width()] = values


def _multiply(matrix: Memory, rows: Integer, panel: Row, depth: int, out: Row) -> None:
    for first in loop(0, rows, ROWS):
        block = block_from(first)
        targets = [out + row * panel_width() for row in block]
        sources = [matrix.first + row * depth for row in block]
        multiply_panel(sources, panel, depth, panel_width(), targets)


def _terms(pixels: Row, coordinates: Row, terms: Row) -> None:
    """The products of all pairs of leading coordinates, the squares of more, and what is left."""
    width = panel_width()
    leading = [coordinates[n * width] for n in range(LEADING)]
    pairs = list(zip(*np.triu_indices(LEADING), strict=True))
    for term, (first, second) in enumerate(pairs):
        terms[term * width] = leading[first] * leading[second]
    further = [coordinates[n * width] for n in range(LEADING, DISTINCT)]
    for term, value in enumerate(further, len(pairs)):
        terms[term * width] = value * value
    whole, known = [pixels[n * width] for n in range(PIXELS)], leading + further
    rest = sum_of_products(whole, whole) - sum_of_products(known, known)
    terms[(TERMS - 2) * width] = maximum(rest, 0)


def _lowest(costs: Row, most: Integer, counts: Vector) -> list[_Candidate]:
    """In each lane, the best among its own count of components, whatever its neighbours need."""
    ranks = [(Variable(Vector.of(math.inf)), Variable(Vector.of(0))) for _ in range(_LENGTH)]
    number = Variable(Vector.of(0))
    for row in loop(0, most):
        component = number.value
        cost = where(component < counts, costs[row * panel_width()], math.inf)
        for held_cost, held_component in ranks:
            other_cost, other = held_cost.value, held_component.value
            is_better = cost < other_cost
            held_cost.value = minimum(cost, other_cost)
            held_component.value = where(is_better, component, other)
            cost, component = maximum(other_cost, cost), where(is_better, other, component)
        number.value += 1
    return [_Candidate(cost.value, component.value) for cost, component in ranks]


def _contenders(
    ranked: list[_Candidate], rough_costs: Memory, misfits: Memory, far_behind: Vector
) -> list[Integer]:
    """The components, with none in place of those that an exact score would not bring ahead.

    A rough cost is too high by the component's misfit on average. Its error grows with the root of
    that misfit, and with how far out in the component the patch lies, which is 1 for a typical one.
    """

    def misfit(candidate: _Candidate) -> Vector:
        return misfits.first.one(candidate.component.first_as_integer())

    def distance(candidate: _Candidate) -> Vector:
        constant = rough_costs.row(candidate.component.first_as_integer()).one(TERMS - 1)
        return (candidate.cost - constant) / PIXELS

    best, *others = ranked
    kept, none = [best.component], Vector.of(misfits.shape[0])
    for other in others:
        behind = other.cost - misfit(other) - best.cost
        spread = (misfit(other) + misfit(best) + _LEAST_MISFIT).sqrt()
        spread *= maximum(distance(other), distance(best))
        kept.append(where(behind < far_behind * spread, other.component, none))
    return [component.first_as_integer() for component in kept]
