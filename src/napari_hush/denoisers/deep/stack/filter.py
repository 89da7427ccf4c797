"""The deep method on a tile of a stack. Each plane comes out the same in any tile, or alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep import conserve, plane
from napari_hush.denoisers.deep.inputs import network_inputs
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.denoisers.deep.objects.evidence import Neighbourhood
from napari_hush.denoisers.deep.plane import PlaneFilter
from napari_hush.denoisers.deep.stack import blending, depth, events, refiner, runs
from napari_hush.denoisers.deep.stack.blending import Blend
from napari_hush.denoisers.deep.stack.neighbours import Neighbours
from napari_hush.denoisers.deep.stack.runs import Runs
from napari_hush.denoisers.outputs import Outputs
from napari_hush.image.missing import SHORT_BRIDGE
from napari_hush.networks.cells import Area, to_whole_cells
from napari_hush.networks.forward import forward
from napari_hush.networks.squares import doubled, unfolded
from napari_hush.networks.unet import UNet
from napari_hush.noise.alignment import LARGEST_SHIFT
from napari_hush.noise.defects import without_defects
from napari_hush.noise.map import NoiseMap
from napari_hush.tiling.tile import Tile

#: Small planes are worked on together, up to about this many pixels.
_PIXELS_AT_ONCE = 2**17
#: Blocks of motion must lie alike in every tile too.
_SMALLEST_CELL = 4
#: Set on held-out volumes and movies. A plane's error is that of the denoised mean, this share of
#: the correction to it, and this much of σ for what differs between planes and goes unseen.
_OF_CORRECTION, _UNSEEN_CHANGE = 0.5, 0.1


def halo(network: UNet, second: UNet, *, keep_light: bool) -> int:
    cell = _cell(network, second)
    margins = (
        _margin(keep_light=keep_light),
        _refiner_reach(second),
        plane.reach(network),
        blending.REACH,
    )
    return (
        sum(margin + -margin % cell for margin in margins) + cell + max(LARGEST_SHIFT, SHORT_BRIDGE)
    )


def _margin(*, keep_light: bool) -> int:
    """How far beyond the core the networks' result is needed."""
    return conserve.reach(keep_light=keep_light) + events.REACH


def _cell(network: UNet, second: UNet) -> int:
    return max(network.architecture.cell, second.architecture.cell, _SMALLEST_CELL)


def _refiner_reach(second: UNet) -> int:
    return second.architecture.reach + refiner.MARGIN


class FirstPass(NamedTuple):
    """Planes with their neighbours, and the first network's result for their means."""

    own: Array
    runs: Runs
    blend: Blend
    guess: Array


def first_pass(
    network: PlaneNetwork,
    own: Array,
    gathered: Runs,
    noise: NoiseMap,
    shared: float,
    areas: tuple[Area, Area],
    missing: Array | None = None,
    *,
    with_errors: bool = False,
) -> tuple[FirstPass, Array | None]:
    """The pixels cover the map's area. The others are what the network sees, and the result's.

    The errors of the guess come with it if they are wanted.
    """
    given, (seen, wanted) = noise.area, areas
    blended = blending.blend(own, gathered, noise, shared)
    mean, left = seen.cut_from(blended.mean, given), seen.cut_from(blended.variance_left, given, 2)
    holes = None if missing is None else seen.cut_from(missing, given)
    inputs = network_inputs(mean, noise.within(seen), holes, left)
    found = plane.run_network(network, inputs, seen, wanted, with_errors=with_errors)

    def cut(planes: Array, step: int = 1) -> Array:
        return wanted.cut_from(planes, given, step)

    blended = Blend(cut(blended.mean), cut(blended.variance_left, 2), cut(blended.followed))
    runs_ = Runs(*map(cut, gathered))
    return FirstPass(cut(own), runs_, blended, blended.mean - found.noise), found.errors


class _Refined(NamedTuple):
    """What both networks make of an area, with its events put right."""

    result: Array
    #: The mean of many planes, its share of the variance for each pixel, and that mean denoised.
    mean: Array
    variance_left: Array
    guess: Array
    errors_of_guess: Array | None
    noise: NoiseMap


@dataclass(frozen=True)
class StackFilter:
    #: The filter for a plane without neighbours, whose network and settings it uses.
    alone: PlaneFilter
    second: UNet
    #: The part of the noise's variance that all planes have in common.
    shared: float

    def __call__(self, tile: Tile) -> Outputs:
        """Missing pixels are NaN, and the tile's `guide` is what planes are aligned by."""
        assert tile.guide is not None
        wanted, line = range(len(tile.pixels))[tile.core[0]], self.alone.line
        # A camera's defects stay in place, and would hold the alignment there.
        guide = without_defects(tile.guide, line)
        neighbours = Neighbours.aligned(tile.pixels, wanted, guide, line)
        at_once = max(_PIXELS_AT_ONCE // tile.pixels[0].size, 1)
        found = []
        for first in range(0, len(wanted), at_once):
            some = slice(first, first + at_once)
            pixels = tile.pixels[tile.core[0]][some]
            origin, core = (0, *tile.origin[1:]), (slice(0, len(pixels)), *tile.core[1:])
            found.append(self._planes(Tile(pixels, origin, core), neighbours.of(some)))
        return {name: np.concatenate([outputs[name] for outputs in found]) for name in found[0]}

    def _planes(self, tile: Tile, neighbours: Neighbours) -> Outputs:
        """A plane's own holes are bridged. Those of its neighbours are just left out."""
        tile, missing = plane.with_rims_bridged(tile)
        wide = tile.widened(_margin(keep_light=self.alone.keep_light))
        area, pixels = Area.of_core(wide), wide.pixels[wide.core]
        result, mean, left, guess, errors, noise = self._refined(tile, area, neighbours, missing)
        if missing is not None:
            result = np.where(missing[wide.core], pixels, result)
        stack = None
        if keep_light := self.alone.keep_light:
            around = neighbours.seen_from(area.box_in(Area.of_pixels(tile))[:2])
            stack = Neighbourhood(depth.evidence(pixels, around, mean, left, self.shared), guess)
        result = conserve.conserved(pixels, result, noise, keep_light=keep_light, stack=stack)
        if errors is not None:
            unseen = np.float32(_UNSEEN_CHANGE) * noise.deviation(result)
            errors = np.sqrt(errors**2 + np.square(_OF_CORRECTION * (result - guess)) + unseen**2)
        return self.alone.outputs(result, errors, noise, Area.of_core(tile))

    def _refined(
        self, tile: Tile, area: Area, neighbours: Neighbours, missing: Array | None
    ) -> _Refined:
        network, there = self.alone.network, Area.of_pixels(tile)
        cell = _cell(network, self.second)
        refined = area.grown(0, cell, there)
        guessed = refined.grown(_refiner_reach(self.second), cell, there)
        seen = guessed.grown(plane.reach(network), cell, there)
        blended = seen.grown(blending.REACH, cell, there)

        own = blended.cut_from(tile.pixels, there)
        gathered = runs.gather(own, neighbours.seen_from(blended.box_in(there)[:2]))
        gathered = Runs(*(to_whole_cells(one, cell) for one in gathered))
        noise = self.alone.noise_map(tile, blended, missing)
        holes = None if missing is None else to_whole_cells(blended.cut_from(missing, there), cell)
        first, errors = first_pass(
            network,
            to_whole_cells(own, cell),
            gathered,
            noise,
            self.shared,
            (seen, guessed),
            holes,
            with_errors=self.alone.with_errors,
        )
        inputs = refiner.refiner_inputs(*first, noise.within(guessed), self.shared)
        correction = unfolded(forward(self.second, inputs, refined.box_in(guessed)))
        del inputs

        def cut(planes: Array) -> Array:
            return area.cut_from(planes, guessed)

        guess, noise = cut(first.guess), noise.within(area)
        result = guess + area.cut_from(correction, refined)
        result = events.with_events(cut(first.own), result, Runs(*map(cut, first.runs)), noise)
        mean, left = cut(first.blend.mean), cut(doubled(first.blend.variance_left))
        return _Refined(result, mean, left, guess, None if errors is None else cut(errors), noise)
