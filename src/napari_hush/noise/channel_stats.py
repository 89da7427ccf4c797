"""What is measured once on a channel."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from napari_hush.noise import findings
from napari_hush.noise.contrast import MODEL_CONTRAST, contrast
from napari_hush.noise.diagnosis import Diagnosis, diagnose, plain_regions
from napari_hush.noise.differences import StackNoise, measure_across
from napari_hush.noise.line import Estimate
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.regions import Regions
from napari_hush.noise.sampling import SampledRegions
from napari_hush.noise.scale import FAINTEST_NOISE, Scale
from napari_hush.noise.sequences import AlignedExcerpt, Excerpt
from napari_hush.noise.strength import is_as_strong
from napari_hush.noise.traits import ChannelNoise, Traits

#: Where planes differ by less than this share of the σ that was read in them, that was texture.
#: Where they differ by more than its inverse, the map was too low.
_MOSTLY_STILL = 0.7


@dataclass(frozen=True)
class ChannelStats:
    """A channel's measurements, in normalised units unless they say otherwise."""

    #: Before it is known whether the image is inverted.
    upright: Scale
    #: In the channel's own units.
    sampled: SampledRegions
    #: The noise in the channel's own units, if it is not to be measured.
    given: ChannelNoise | None
    #: Along the axis whose neighbouring planes are used, if any are.
    excerpts: tuple[Excerpt, ...] = ()
    #: Whether what cannot be told from the specimen counts as noise.
    remove_doubtful: bool = False
    #: With a given noise, `sampled` is only a glance. This searches a blank slide in full.
    search: Callable[[], SampledRegions] | None = None

    @classmethod
    def of(
        cls,
        sampled: SampledRegions,
        given: ChannelNoise | None,
        excerpts: tuple[Excerpt, ...] = (),
        remove_doubtful: bool = False,
    ) -> Self:
        scale = Scale.of(sampled.live or sampled.regions, given.line.typical if given else 0)
        return cls(scale, sampled, given, excerpts, remove_doubtful)

    @cached_property
    def specimen(self) -> SampledRegions:
        """For settings that follow from what the image shows, however small a part of it."""
        return self.search() if self.search and not self.sampled.live else self.sampled

    def without_given(self) -> Self:
        return self.of(self.sampled, None, self.excerpts, self.remove_doubtful)

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        return diagnose(self.sampled, self.upright, remove_doubtful=self.remove_doubtful)

    @property
    def estimate(self) -> Estimate:
        """What single planes of the image show, in the channel's own units."""
        return self._diagnosis.estimate

    @cached_property
    def _in_planes(self) -> ChannelNoise:
        return self.given or self._diagnosis.description

    @cached_property
    def scale(self) -> Scale:
        return replace(self.upright, inverts=self._in_planes.line.gain < 0)

    @cached_property
    def regions(self) -> Regions:
        """Sample regions without patterns, with NaN for missing, padded and saturated pixels."""
        if self.given or self._diagnosis.regions is None:
            return self._plain(self.specimen.live)
        upright = self._diagnosis.regions
        return upright.holding(-upright.stack) if self.scale.inverts else upright

    def _plain(self, regions: Regions) -> Regions:
        traits = self._in_planes.traits.rescaled(1 / self.scale.step)
        return plain_regions(self.scale.normalise_regions(regions), traits, self._within_planes)

    @cached_property
    def _within_planes(self) -> PoissonGaussian:
        return self.scale.normalise_noise(self._in_planes.line)

    @cached_property
    def sequences(self) -> list[AlignedExcerpt]:
        return [
            AlignedExcerpt.of(
                {lag: self._plain(Regions.of([plane]))[0] for lag, plane in planes.items()},
                centre,
                self._within_planes,
            )
            for planes, centre in self.excerpts
        ]

    @cached_property
    def across_planes(self) -> StackNoise:
        is_doubted = findings.GRAIN in self._in_planes.doubts
        return measure_across(self.sequences, self._within_planes, is_doubted=is_doubted)

    @cached_property
    def description(self) -> ChannelNoise:
        """In the channel's own units."""
        if self.given:
            return self._as_it_holds(self.given)
        found, across = self._in_planes, self.across_planes.noise
        if found.traits.sparse or across is self._within_planes:
            return found
        share = float(across.sigma / self._within_planes.deviation(np.array(across.level)))
        is_sure = findings.GRAIN not in found.doubts
        if found.traits.mapped and is_sure and _MOSTLY_STILL < share < 1 / _MOSTLY_STILL:
            return found
        traits = replace(found.traits, mapped=False)
        if share:
            # A place that was read by itself would bring the doubt back.
            traits = replace(traits, finest_share=is_sure * traits.finest_share / share**2)
        # The differences between planes have settled how much of the grain is noise.
        doubts = tuple(one for one in found.doubts if one != findings.GRAIN)
        line = self.scale.denormalise_noise(across)
        return ChannelNoise(line, traits, tuple(findings.of_traits(traits)), doubts)

    def _as_it_holds(self, given: ChannelNoise) -> ChannelNoise:
        """A measured noise gives way at odd places, as it did in the image that it came from.

        In an image of another strength every place is odd, and a lock that gave way would fix
        nothing. So there it stands everywhere, and the user is told that it does not fit.
        """
        if given.traits.mapped or not given.traits.finest_share:
            return given
        if is_as_strong(self.without_given().own_noise, given.line, self.sampled.live):
            return given
        return given.without_odd_places()

    @property
    def own_noise(self) -> PoissonGaussian:
        return self.description.line

    @property
    def traits(self) -> Traits:
        return self.description.traits

    @cached_property
    def noise(self) -> PoissonGaussian:
        return self.scale.normalise_noise(self.own_noise)

    @cached_property
    def sigma(self) -> float:
        """The noise's root mean square."""
        if not (self.noise.gain and self.regions):
            return self.noise.sigma
        mean = self.regions.some_values().mean()
        return float(self.noise.deviation(mean))

    @cached_property
    def contrast(self) -> float:
        everything = map(self.scale.normalise, self.sampled.regions)
        return contrast(self.regions.stacks()) or contrast(everything)

    @cached_property
    def grey_sigma(self) -> float:
        """The noise as it would be in an 8-bit picture of this image, once it is stabilised."""
        noise = self.noise
        spread = noise.gain and noise.typical * contrast(
            map(noise.stabilised, self.regions.stacks())
        )
        spread = max(spread or self.contrast, noise.typical, FAINTEST_NOISE)
        return MODEL_CONTRAST * noise.typical / spread
