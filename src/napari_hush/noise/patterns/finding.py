"""Measuring a channel's stripes and ripple on its sample regions."""

from collections.abc import Sequence
from dataclasses import replace

from napari_hush.aliases import Array
from napari_hush.noise.patterns.model import Patterns
from napari_hush.noise.patterns.regions import stacked
from napari_hush.noise.patterns.ripple import find_ripple
from napari_hush.noise.patterns.stripes import column_stripes
from napari_hush.noise.poisson_gaussian import PoissonGaussian


def find_patterns(regions: Sequence[Array], noise: PoissonGaussian) -> tuple[Patterns, Patterns]:
    """Those that are proven, and all that there may be. Unusable pixels are NaN."""
    stack = stacked(regions)
    if not len(stack):
        return Patterns(), Patterns()
    ripple, is_added = find_ripple(stack, noise)
    rows, columns = (column_stripes(one, noise.typical) for one in (stack.swapaxes(1, 2), stack))
    proven = replace(
        ripple if is_added else Patterns(),
        row_stripes=rows.strength * rows.is_proven,
        column_stripes=columns.strength * columns.is_proven,
    )
    return proven, replace(ripple, row_stripes=rows.strength, column_stripes=columns.strength)
