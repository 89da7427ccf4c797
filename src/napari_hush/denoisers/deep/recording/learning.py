"""The first pass over a part of a recording: from its raw frames to a `Lesson`."""

from dataclasses import asdict

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep import conserve, plane
from napari_hush.denoisers.deep.inputs import network_inputs
from napari_hush.denoisers.deep.objects.gates import gate
from napari_hush.denoisers.deep.plane import PlaneFilter
from napari_hush.denoisers.deep.recording import blocks, courses, leftovers
from napari_hush.denoisers.deep.recording.canvas import (
    Canvas,
    fill_from_neighbours,
    grain_share,
    noise_ratios,
    take_mean_off,
)
from napari_hush.denoisers.deep.recording.components import (
    ENOUGH_FOR_MAPS,
    Components,
    components_of,
)
from napari_hush.denoisers.deep.recording.flicker import Flicker, wide_lights
from napari_hush.denoisers.deep.recording.lapses import Lapses
from napari_hush.denoisers.deep.recording.lesson import Lesson
from napari_hush.kernels.means import triangle_mean
from napari_hush.networks.cells import Area, to_whole_cells
from napari_hush.noise.map import NoiseMap
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: A gate on the lesson's error, in shares of a frame's variance, from which networks do better.
_BEATEN = 0.015, 0.04
#: Changes that are too weak to be proven leave this error, over the root of the number of frames.
_UNPROVEN = 0.15
#: A frame is dark where its noise has under this share of the usual variance.
_DARK = 0.6
#: Overlapping blocks share what a refit finds, so it is made larger, and is repeated.
_REFITS, _OVERSHOOT = 2, 1.4
_PIXELS_AT_ONCE = 2**20


def learn(frames: Array, alone: PlaneFilter, shared: float) -> Lesson:
    """It uses the frames up. `shared` is the part of the noise that they all have in common."""
    line, canvas = alone.line, Canvas.of(frames, alone.line)
    frames = canvas.placed(frames)
    missing = np.isnan(frames)
    raw_mean, counts = take_mean_off(frames, missing)
    own = np.float32(np.sqrt(1 - shared))
    ratios = noise_ratios(frames, missing, own * line.deviation(triangle_mean(raw_mean, 1)))
    pattern = min(shared, max(grain_share(raw_mean, line) - 1 / len(frames), 0))
    variance_left = ratios * (pattern + (1 - pattern) / counts.clip(1))
    mean, mean_error = _denoised_mean(raw_mean, counts == 0, variance_left, alone)
    by_line = line.deviation(mean)
    deviation = by_line * np.sqrt(ratios) * own
    frames /= deviation
    fill_from_neighbours(frames, missing)

    residuals = _Residuals(frames, missing)
    lapses = Lapses.of(frames, mean, deviation, line)
    for number in np.flatnonzero(lapses.weights).tolist():
        residuals.take_off(at := slice(number, number + 1), lapses.frames(at))
    components, found, costs = _explain(residuals, deviation, line)
    flicker = Flicker.of(residuals.pieces(), mean, deviation, line)
    # For each block and frame, the noise's variance over that at the mean's brightness.
    variances = np.ones((*costs.shape, len(frames)), np.float32)
    for some in residuals.spans:
        residuals.take_off(some, wide := flicker.frames(some))
        if line.gain:
            changes = wide + lapses.frames(some) + blocks.joined(found[..., some], components.maps)
            light = mean + changes * deviation
            relative = line.deviation(light) / by_line
            frames[some] /= relative
            variances[..., some] = blocks.means(relative**2)
    errors = _errors(costs, variances)
    # The neighbours of a lapse would mislead the networks.
    unproven = (1 - lapses.weights) * np.float32(_UNPROVEN / len(frames) ** 0.5)
    in_sigmas = found[:, :, :-1] / components.deviations[:, :, :-1, None].clip(1)
    lacking = leftovers.unexplained(frames, line.gain / deviation, line), leftovers.brief(in_sigmas)
    needs = np.max([gate(np.hypot(errors, unproven), *_BEATEN), *lacking], 0)
    trust = 1 - gate(errors, *_BEATEN)
    return Lesson(
        canvas, mean, mean_error, deviation, components, found, lapses, flicker, costs, trust, needs
    )


class _Residuals:
    """What is left of the frames, worked on in pieces that fit the cache."""

    def __init__(self, frames: Array, missing: Array) -> None:
        self.frames, self._missing = frames, missing
        step = max(_PIXELS_AT_ONCE // frames[0].size, 1)
        self.spans = [slice(start, start + step) for start in range(0, len(frames), step)]

    def pieces(self) -> list[Array]:
        return [self.frames[some] for some in self.spans]

    def take_off(self, some: slice, explained: Array | float) -> None:
        self.frames[some] -= explained
        self.frames[some][self._missing[some]] = 0

    def take_components_off(self, found: Array, maps: Array) -> None:
        for some in self.spans:
            self.take_off(some, blocks.joined(found[..., some], maps))


def _explain(
    left: _Residuals, deviation: Array, line: PoissonGaussian
) -> tuple[Components, Array, Array]:
    """The components, their denoised courses, and their costs. They are taken off."""
    components = components_of(left.frames, line, line.gain / deviation)
    raw = components.courses_in(left.frames)
    found = courses.denoised(raw, components.deviations)
    costs = _costs(components, raw - found)
    # Cells that respond together prove their course together, even where each alone is too dim.
    lights, errors = wide_lights(left.pieces(), deviation, line)
    found[:, :, -1] = courses.denoised(lights, errors) / errors[..., None]
    left.take_components_off(found, components.maps)
    for _ in range(_REFITS):
        added = _OVERSHOOT * components.refitted(left.frames, found, line)
        left.take_components_off(found, added)
        components = components._replace(maps=components.maps + added)
    return components, found, costs


def _costs(components: Components, removed: Array) -> Array:
    """A course's error is what was not removed of its noise, and never under a twentieth of it."""
    variances = components.deviations**2
    errors = np.maximum(variances - np.square(removed).mean(-1), variances / 20)
    costs: Array = (errors + components.map_noise / removed.shape[-1]).sum(-1) / blocks.PIXELS
    return costs


def _errors(costs: Array, variances: Array) -> Array:
    """The components', in each frame. They stand out far more in a dark one."""
    # Few frames give poor maps, whose errors the costs understate.
    understated = max(ENOUGH_FOR_MAPS / variances.shape[-1], 1)
    errors: Array = understated * costs[..., None] / np.minimum(variances / _DARK, 1) ** 2
    return errors


def _denoised_mean(
    mean: Array, missing: Array, variance_left: Array, alone: PlaneFilter
) -> tuple[Array, Array]:
    """With its errors."""
    own, cell = Area(0, 0, *mean.shape), alone.network.architecture.cell
    mean, missing, left = (to_whole_cells(one, cell) for one in (mean, missing, variance_left))
    area = Area(0, 0, *mean.shape)
    noise = NoiseMap(**asdict(alone.line), area=area).of_mean(left).times(max(alone.strength, 1))
    inputs = network_inputs(mean, noise, missing)
    removed, errors = plane.run_network(alone.network, inputs, area, area, with_errors=True)
    assert errors is not None
    result = conserve.conserved(mean, mean - removed, noise, keep_light=alone.keep_light)
    return own.cut_from(result, area), own.cut_from(errors, area)
