"""The deep method on one plane, or on many small frames at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep import conserve
from napari_hush.denoisers.deep.inputs import (
    DEVIATION,
    MARGIN,
    NOISE,
    SPREAD,
    network_inputs,
    standard_errors,
)
from napari_hush.denoisers.deep.network import PlaneNetwork, built_in
from napari_hush.denoisers.outputs import ERROR, RESULT, Outputs
from napari_hush.image.missing import SHORT_BRIDGE, bridged
from napari_hush.networks.cells import Area, to_whole_cells
from napari_hush.networks.forward import forward
from napari_hush.networks.squares import unfolded
from napari_hush.networks.unet import UNet
from napari_hush.noise.map import NoiseMap
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.traits import Traits
from napari_hush.tiling.tile import Tile

#: In σ, the faint detail that real specimens have beyond the scenes that the network learnt from.
#: It was set on held-out real frames.
_UNSEEN = 0.07
#: In σ, about how well the offset of a row or a column is known.
_STRIPES_LEFT = 0.12


def reach(network: UNet) -> int:
    """How far beyond whole cells the noise that is found depends on the pixels."""
    cell = network.architecture.cell
    return -(-(network.architecture.reach + MARGIN) // cell) * cell


def halo(network: UNet, *, keep_light: bool) -> int:
    return conserve.reach(keep_light=keep_light) + network.architecture.cell - 1 + reach(network)


def with_rims_bridged(tile: Tile) -> tuple[Tile, Array | None]:
    """Each plane by itself. With the tile come its missing pixels, if it has any."""
    if not (missing := np.isnan(tile.pixels)).any():
        return tile, None
    filled = np.empty_like(tile.pixels)
    for index in np.ndindex(filled.shape[:-2]):
        filled[index] = bridged(tile.pixels[index], missing[index], SHORT_BRIDGE)
    return tile.holding(filled), missing


class NetworkOutput(NamedTuple):
    """What the network gives for each pixel."""

    noise: Array
    errors: Array | None


def run_network(
    network: PlaneNetwork, inputs: Array, seen: Area, wanted: Area, *, with_errors: bool
) -> NetworkOutput:
    """The inputs cover `seen`."""
    outputs = forward(network, inputs, wanted.box_in(seen))
    if not with_errors:
        return NetworkOutput(unfolded(outputs[..., NOISE]), None)
    source = outputs if network.gives_errors else forward(built_in(), inputs, wanted.box_in(seen))
    deviation = wanted.cut_from(inputs[..., DEVIATION], seen, 2)[..., None]
    errors = standard_errors(source[..., SPREAD], deviation)
    return NetworkOutput(unfolded(outputs[..., NOISE]), unfolded(errors))


@dataclass(frozen=True)
class PlaneFilter:
    """It removes all the noise. Missing pixels are NaN."""

    network: PlaneNetwork
    line: PoissonGaussian
    traits: Traits
    strength: float
    keep_light: bool
    with_errors: bool

    def __call__(self, tile: Tile) -> Outputs:
        tile, missing = with_rims_bridged(tile)
        wide, there = tile.widened(conserve.reach(keep_light=self.keep_light)), Area.of_pixels(tile)
        area, cell = Area.of_core(wide), self.network.architecture.cell
        wanted = area.grown(0, cell, there)
        seen = wanted.grown(reach(self.network), cell, there)

        def in_cells(planes: Array) -> Array:
            return to_whole_cells(seen.cut_from(planes, there), cell)

        noise = self.noise_map(tile, seen, missing)
        holes = None if missing is None else in_cells(missing)
        inputs = network_inputs(in_cells(tile.pixels), noise, holes)
        found = run_network(self.network, inputs, seen, wanted, with_errors=self.with_errors)
        del inputs

        own, noise = wide.pixels[wide.core], noise.within(area)
        removed = area.cut_from(found.noise, wanted)
        if holes is not None:
            removed[area.cut_from(holes, seen)] = 0
        result = conserve.conserved(own, own - removed, noise, keep_light=self.keep_light)
        errors = None if found.errors is None else area.cut_from(found.errors, wanted)
        return self.outputs(result, errors, noise, Area.of_core(tile))

    def noise_map(self, tile: Tile, area: Area, missing: Array | None) -> NoiseMap:
        read = NoiseMap.read(tile, area, self.line, self.traits, missing)
        return read.times(max(self.strength, 1))

    def outputs(
        self,
        result: Array,
        errors: Array | None,
        noise: NoiseMap,
        core: Area,
        unseen: float = _UNSEEN,
    ) -> Outputs:
        """For the core, from arrays that cover the map's area."""
        result = core.cut_from(result, noise.area)
        if errors is None:
            return {RESULT.name: result}
        powers = np.square(noise.within(core).deviation(result))
        variance = np.square(core.cut_from(errors, noise.area)) + np.float32(unseen**2) * powers
        # Below a strength of 1, the rest of the noise is mixed back in.
        variance += np.float32(max(1 - self.strength, 0) ** 2) * (powers - variance)
        if self.traits.patterns.row_stripes or self.traits.patterns.column_stripes:
            variance += np.float32(_STRIPES_LEFT**2) * powers
        return {RESULT.name: result, ERROR.name: np.sqrt(variance)}
