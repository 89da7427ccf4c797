"""What a channel's samples prove about its noise, and what they leave in doubt."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_hush.noise import findings
from napari_hush.noise.counting import sparse_photons
from napari_hush.noise.defects import lone_pixels, without_defects
from napari_hush.noise.line import Estimate
from napari_hush.noise.patterns import find_patterns, is_mosaic, without_patterns
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.random_noise import random_noise
from napari_hush.noise.regions import Regions
from napari_hush.noise.sampling import SampledRegions
from napari_hush.noise.scale import FAINTEST_NOISE, Scale
from napari_hush.noise.traits import ChannelNoise, Traits


class Diagnosis(NamedTuple):
    """In the channel's own units."""

    estimate: Estimate
    traits: Traits = Traits()
    findings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    #: The live samples as `plain_regions` gives them, in normalised units, if they are at hand.
    regions: Regions | None = None

    @property
    def description(self) -> ChannelNoise:
        return ChannelNoise(self.estimate.noise, self.traits, self.findings, self.doubts)


def diagnose(samples: SampledRegions, scale: Scale, *, remove_doubtful: bool = False) -> Diagnosis:
    if counted := sparse_photons(samples.regions):
        traits = Traits(sparse=bool(counted.gain))
        return Diagnosis(Estimate(counted), traits, tuple(findings.of_traits(traits)))
    whole = scale.normalise_regions(samples.live)
    mosaic = is_mosaic(whole)
    regions = whole.phases() if mosaic else whole
    random = random_noise(regions, are_phases=mosaic, remove_doubtful=remove_doubtful)
    sigma = random.estimate.noise.typical
    if sigma <= FAINTEST_NOISE or (samples.mostly_blank and _is_smooth(regions, sigma)):
        return Diagnosis(Estimate(PoissonGaussian(0)))

    # Against a floor, sharp spots would stand out as defects do.
    line = random.unproven or random.estimate.noise
    proven, possible = _structured_noise(regions, line)
    structured = replace(possible if remove_doubtful else proven, mosaic=mosaic)
    if structured.patterns or possible.hot_pixels:
        regions = measured = plain_regions(whole, structured, line)
        if not structured.hot_pixels and possible.hot_pixels:
            # Lone pixels that stay are not random noise either, and would raise the line.
            measured = regions.holding(without_defects(regions.stack, line))
        # A specimen that has lost its sharpest spots would pass for noise.
        if random.unproven is None:
            random = random_noise(measured, are_phases=mosaic, remove_doubtful=remove_doubtful)
    line, intensities, variances = random.estimate
    traits = replace(
        structured, mapped=random.traits.mapped, finest_share=random.traits.finest_share
    )

    words = list(findings.of_traits(traits))
    if traits.mapped and random.readings:
        places = [place for place in samples.places for _ in range(traits.step**2)]
        words = findings.of_readings(random.readings, line, places) + words
    doubts = [findings.GRAIN] if random.is_in_doubt else []
    doubts += [one for one in findings.of_traits(possible) if one not in words]
    estimate = Estimate(
        scale.denormalise_noise(line), scale.denormalise(intensities), variances * scale.unit**2
    )
    return Diagnosis(estimate, traits.rescaled(scale.step), tuple(words), tuple(doubts), regions)


def _is_smooth(regions: Regions, sigma: float) -> bool:
    """Whether what measured as `sigma` is the curvature of simulated objects on a blank field.

    Noise dips at every third pixel, and single photons have no steps smaller than itself.
    """
    steps = np.diff(regions.stack, append=np.nan).ravel()
    sizes = np.abs(steps[np.abs(steps) > 0])
    dips = np.count_nonzero((steps[:-1] < 0) & (steps[1:] > 0))
    return bool(dips < 0.02 * len(sizes) and np.quantile(sizes, 0.05) < sigma)


def _structured_noise(regions: Regions, line: PoissonGaussian) -> tuple[Traits, Traits]:
    """The patterns and hot pixels that are proven, and all that there may be."""
    proven, possible = find_patterns(regions, line)
    lone = lone_pixels(regions.stack, line)
    return (
        Traits(hot_pixels=lone.are_defects, patterns=proven),
        Traits(hot_pixels=lone.may_be_defects, patterns=possible),
    )


def plain_regions(regions: Regions, traits: Traits, line: PoissonGaussian) -> Regions:
    """As a filter sees them: a mosaic's phases apart, and without patterns and hot pixels."""
    if traits.mosaic:
        regions = regions.phases()
    if traits.patterns:
        regions = Regions.of(without_patterns(one, traits.patterns, (0, 0)) for one in regions)
    return regions.holding(without_defects(regions.stack, line)) if traits.hot_pixels else regions
