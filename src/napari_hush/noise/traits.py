"""What is known of a channel's noise besides its line, and changes how it is removed."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from napari_hush.noise.patterns import Patterns
from napari_hush.noise.poisson_gaussian import PoissonGaussian


@dataclass(frozen=True)
class Traits:
    #: Whether the line does not fit, so that the noise is read at each place.
    mapped: bool = False
    #: Whether it is a colour camera's raw mosaic, whose four phases are taken apart.
    mosaic: bool = False
    #: Whether much of it holds only lone photons, so that a constant area is no padding.
    sparse: bool = False
    hot_pixels: bool = False
    patterns: Patterns = field(default_factory=Patterns)
    #: The share of the line's variance that the samples' finest detail has. Where a place has
    #: another, its noise is read. It is 0 for a noise that stands everywhere, as a typed one does.
    finest_share: float = 0

    @property
    def step(self) -> int:
        """A filter works on the images that every n-th row and column make."""
        return 2 if self.mosaic else 1

    @property
    def is_read(self) -> bool:
        """Whether the noise may be read from each tile: everywhere, or where it is odd."""
        return self.mapped or bool(self.finest_share)

    def rescaled(self, factor: float) -> Self:
        return replace(self, patterns=self.patterns.rescaled(factor))


class ChannelNoise(NamedTuple):
    line: PoissonGaussian
    traits: Traits = Traits()
    #: What was found beyond the line, in words.
    findings: tuple[str, ...] = ()
    #: What looks like noise, but stays since it may be the specimen, in words.
    doubts: tuple[str, ...] = ()

    def without_odd_places(self) -> Self:
        """Its line then stands everywhere, and no place is searched for another strength."""
        return self._replace(traits=replace(self.traits, finest_share=0))


#: Those with which a filter looks furthest. They stand in for a channel that is yet to be measured.
WIDEST = Traits(mapped=True, mosaic=True, hot_pixels=True, patterns=Patterns(1, 1, 1, 0.1, 0.1))
