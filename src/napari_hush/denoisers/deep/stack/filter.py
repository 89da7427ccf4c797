"""The deep method on a tile of a stack. Each plane comes out the same in any tile, or alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
from napari_hush.denoisers.deep.stack.neighbours import REACH, Neighbours
from napari_hush.denoisers.deep.stack.runs import Runs
from napari_hush.denoisers.outputs import ERROR, RESULT, Outputs
from napari_hush.image.missing import SHORT_BRIDGE
from napari_hush.networks.cells import Area, to_whole_cells
from napari_hush.networks.forward import forward
from napari_hush.networks.squares import doubled, unfolded
from napari_hush.networks.unet import UNet
from napari_hush.noise.alignment import LARGEST_SHIFT
from napari_hush.noise.defects import without_spikes
from napari_hush.noise.map import NoiseMap
from napari_hush.tiling.tile import Tile

#: Small planes are worked on together, up to about this many pixels.
_PIXELS_AT_ONCE = 2**17
#: Blocks of motion must lie alike in every tile too.
_SMALLEST_CELL = 4
#: Set on held-out volumes and movies. A plane's error is that of the denoised mean, this share of
#: the correction to it, and this much of σ for what differs between planes and goes unseen.
_OF_CORRECTION, _UNSEEN_CHANGE = 0.5, 0.1


class Guess(NamedTuple):
    """The denoised means of planes and their neighbours, with their errors if those are wanted."""

    values: Array
    errors: Array | None


def halo(network: UNet, second: UNet, *, keep_light: bool, both_axes: bool = False) -> int:
    cell = _cell(network, second)
    reach = _reach(network, second) + _whole(_margin(keep_light=keep_light), cell)
    if both_axes:
        reach += _whole(_refiner_reach(second), cell) + _whole(blending.REACH, cell) + cell
    return reach + cell + max(LARGEST_SHIFT, SHORT_BRIDGE)


def _reach(network: UNet, second: UNet) -> int:
    """How far beyond whole cells both networks look together."""
    margins = _refiner_reach(second), _guess_reach(network), blending.REACH
    return sum(_whole(margin, _cell(network, second)) for margin in margins)


def _whole(margin: int, cell: int) -> int:
    return margin + -margin % cell


def _margin(*, keep_light: bool) -> int:
    """How far beyond the core the networks' result is needed."""
    return conserve.reach(keep_light=keep_light) + events.REACH


def _cell(network: UNet, second: UNet) -> int:
    return max(network.architecture.cell, second.architecture.cell, _SMALLEST_CELL)


def _guess_reach(network: UNet) -> int:
    return plane.reach(network) + _whole(conserve.POWER_REACH, network.architecture.cell)


def _refiner_reach(second: UNet) -> int:
    return second.architecture.reach + refiner.MARGIN


class Blended(NamedTuple):
    """Planes with their neighbours, and the first network's result for their means."""

    own: Array
    runs: Runs
    blend: Blend
    guess: Array


def blended_and_guessed(
    network: PlaneNetwork,
    own: Array,
    gathered: Runs,
    noise: NoiseMap,
    shared: float,
    areas: tuple[Area, Area],
    missing: Array | None = None,
    *,
    with_errors: bool = False,
    guess: Guess | None = None,
) -> tuple[Blended, Array | None]:
    """The pixels cover the map's area. The others are what the network sees, and the result's.

    The errors of the guess come with it if they are wanted. A given guess replaces the network's.
    """
    given, (seen, wanted) = noise.area, areas
    blended = blending.blend(own, gathered, noise, shared)

    def cut(planes: Array, step: int = 1) -> Array:
        return wanted.cut_from(planes, given, step)

    if guess is None:
        left = seen.cut_from(blended.variance_left, given, 2)
        holes = None if missing is None else seen.cut_from(missing, given)
        inputs = network_inputs(seen.cut_from(blended.mean, given), noise.within(seen), holes, left)
        wider = wanted.grown(conserve.POWER_REACH, network.architecture.cell, seen)
        found = plane.run_network(network, inputs, seen, wider, with_errors=with_errors)
        # The mean has far less noise than a plane, so it may lose far less.
        of_mean = noise.within(wider).of_mean(doubled(wider.cut_from(left, seen, 2)))
        mean = wider.cut_from(blended.mean, given)
        deviation = of_mean.deviation(np.maximum(mean, mean - found.noise))
        values = mean - conserve.within_the_noise(found.noise, deviation)
        errors = None if found.errors is None else wanted.cut_from(found.errors, wider)
        guess = Guess(wanted.cut_from(values, wider), errors)
    blended = Blend(cut(blended.mean), cut(blended.variance_left, 2), cut(blended.followed))
    return Blended(cut(own), Runs(*map(cut, gathered)), blended, guess.values), guess.errors


class _Refined(NamedTuple):
    """What both networks make of an area."""

    result: Array
    runs: Runs
    #: The mean of many planes, its share of the variance for each pixel, and that mean denoised.
    mean: Array
    variance_left: Array
    guess: Guess
    noise: NoiseMap

    def errors(self, result: Array) -> Array | None:
        if self.guess.errors is None:
            return None
        unseen = np.float32(_UNSEEN_CHANGE) * self.noise.deviation(result)
        corrected = _OF_CORRECTION * (result - self.guess.values)
        errors: Array = np.sqrt(self.guess.errors**2 + corrected**2 + unseen**2)
        return errors


@dataclass(frozen=True)
class StackFilter:
    #: The filter for a plane without neighbours, whose network and settings it uses.
    alone: PlaneFilter
    second: UNet
    #: The part of the noise's variance that all planes have in common.
    shared: float

    def __call__(self, tile: Tile) -> Outputs:
        """Missing pixels are NaN, and the tile's `guide` is what planes are aligned by."""
        return self.in_places(tile, dict.fromkeys(range(tile.core_shape[0]), Area.of_core(tile)))

    def in_places(self, tile: Tile, places: dict[int, Area]) -> Outputs:
        """For some planes of the core, at least in these areas. Elsewhere the outputs are NaN."""
        names = [RESULT.name, ERROR.name][: 1 + self.alone.with_errors]
        found = {name: np.full(tile.core_shape, np.nan, np.float32) for name in names}
        if not places:
            return found
        numbers, areas = np.array(list(places)), list(places.values())
        neighbours = self.neighbours(tile, numbers + tile.core[0].start)
        at_once = max(_PIXELS_AT_ONCE // tile.pixels[0].size, 1)
        for first in range(0, len(numbers), at_once):
            some = slice(first, first + at_once)
            area, planes = Area.around(areas[some]), tile.planes(numbers[some] + tile.core[0].start)
            outputs = self.filtered(area.as_core_of(planes), neighbours.of(some))
            for name, values in outputs.items():
                area.cut_from(found[name], Area.of_core(tile))[numbers[some]] = values
        return found

    @property
    def cell(self) -> int:
        return _cell(self.alone.network, self.second)

    @property
    def reach(self) -> int:
        return _reach(self.alone.network, self.second) + _whole(blending.REACH, self.cell)

    @property
    def guess_reach(self) -> int:
        """How far beyond a core the guess is needed."""
        margins = _margin(keep_light=self.alone.keep_light), _refiner_reach(self.second)
        return sum(_whole(margin, self.cell) for margin in margins)

    def neighbours(self, tile: Tile, numbers: Array, reach: int = REACH) -> Neighbours:
        assert tile.guide is not None
        # A camera's defects stay in place, and would hold the alignment there.
        guide = without_spikes(tile.guide, self.alone.line)
        return Neighbours.aligned(tile.pixels, numbers, guide, self.alone.line, reach)

    def filtered(self, tile: Tile, neighbours: Neighbours, guess: Guess | None = None) -> Outputs:
        """A plane's own holes are bridged. Those of its neighbours are just left out."""
        tile, missing = plane.with_rims_bridged(tile)
        wide = tile.widened(_margin(keep_light=self.alone.keep_light))
        area, pixels = Area.of_core(wide), wide.pixels[wide.core]
        read = partial(self.alone.noise_map, tile, missing=missing)
        found = self._refined(tile, area, neighbours, missing, read, guess)
        result = events.with_events(pixels, found.result, found.runs, found.noise)
        if missing is not None:
            result = np.where(missing[wide.core], pixels, result)
        stack = None
        if keep_light := self.alone.keep_light:
            around = neighbours.seen_from(area.box_in(Area.of_pixels(tile))[:2])
            evidence = depth.evidence(pixels, around, found.mean, found.variance_left, self.shared)
            stack = Neighbourhood(evidence, found.guess.values)
        result = conserve.conserved(pixels, result, found.noise, keep_light=keep_light, stack=stack)
        errors = found.errors(result)
        return self.alone.outputs(result, errors, found.noise, Area.of_core(tile))

    def guess(self, tile: Tile, means: Tile, variance_left: Array, beside: Neighbours) -> Guess:
        """For `filtered` on this tile, from its means and their neighbours on a second axis."""
        there, (tile, holes) = Area.of_pixels(tile), plane.with_rims_bridged(tile)
        wide = Area.of_core(tile.widened(_margin(keep_light=self.alone.keep_light)))
        area = wide.grown(0, self.cell, there).grown(_refiner_reach(self.second), self.cell, there)
        means, missing = plane.with_rims_bridged(means)

        def read(seen: Area) -> NoiseMap:
            left = to_whole_cells(seen.cut_from(variance_left, Area.of_pixels(means)), self.cell)
            return self.alone.noise_map(tile, seen, holes).of_mean(left)

        found = self._refined(means, area, beside, missing, read)
        return Guess(found.result, found.errors(found.result))

    def gathered(self, tile: Tile, area: Area, neighbours: Neighbours) -> tuple[Array, Runs]:
        """An area's own pixels and their runs of neighbours, in whole cells."""
        there = Area.of_pixels(tile)
        own = area.cut_from(tile.pixels, there)
        found = runs.gather(own, neighbours.seen_from(area.box_in(there)[:2]))
        own, *parts = (to_whole_cells(one, self.cell) for one in (own, *found))
        return own, Runs(*parts)

    def _refined(
        self,
        tile: Tile,
        area: Area,
        neighbours: Neighbours,
        missing: Array | None,
        read: Callable[[Area], NoiseMap],
        guess: Guess | None = None,
    ) -> _Refined:
        network, there, cell = self.alone.network, Area.of_pixels(tile), self.cell
        refined = area.grown(0, cell, there)
        guessed = refined.grown(_refiner_reach(self.second), cell, there)
        seen = guessed if guess else guessed.grown(_guess_reach(network), cell, there)
        blended = seen.grown(blending.REACH, cell, there)

        noise = read(blended)
        holes = None if missing is None else to_whole_cells(blended.cut_from(missing, there), cell)
        first, errors = blended_and_guessed(
            network,
            *self.gathered(tile, blended, neighbours),
            noise,
            self.shared,
            (seen, guessed),
            holes,
            with_errors=self.alone.with_errors,
            guess=guess,
        )
        inputs = refiner.refiner_inputs(*first, noise.within(guessed), self.shared)
        correction = unfolded(forward(self.second, inputs, refined.box_in(guessed)))
        del inputs

        def cut(planes: Array) -> Array:
            return area.cut_from(planes, guessed)

        return _Refined(
            cut(first.guess) + area.cut_from(correction, refined),
            Runs(*map(cut, first.runs)),
            cut(first.blend.mean),
            cut(doubled(first.blend.variance_left)),
            Guess(cut(first.guess), None if errors is None else cut(errors)),
            noise.within(area),
        )
