"""What is known of the optics behind one channel."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from napari_hush.errors import HushError
from napari_hush.parameters import Options, Parameter

WIDEFIELD, CONFOCAL, TWO_PHOTON = "widefield", "confocal", "two_photon"
#: Refractive indices.
MEDIA = {"air": 1.0, "water": 1.333, "silicone": 1.406, "glycerol": 1.47, "oil": 1.518}

MICROSCOPE = Parameter(
    "microscope",
    "Microscope",
    "A spinning disk counts as confocal.",
    str,
    choices=(WIDEFIELD, CONFOCAL, TWO_PHOTON),
)
NA = Parameter(
    "na", "NA", "The objective's numerical aperture, as on its barrel.", float, low=0.02, high=1.7
)
WAVELENGTH = Parameter(
    "wavelength",
    "Wavelength, nm",
    "Of the emitted light, in nm. For a two-photon microscope, give the laser's.",
    float,
    low=200,
    high=2500,
    per_channel=True,
)
IMMERSION = Parameter(
    "immersion",
    "Immersion",
    "The refractive index in front of the objective: "
    + ", ".join(f"{index:g} for {name}" for name, index in MEDIA.items())
    + ".",
    float,
    low=1,
    high=1.8,
    names=tuple(MEDIA.items()),
)
EXCITATION = Parameter(
    "excitation",
    "Excitation, nm",
    "A confocal laser's wavelength. Left alone, the emitted light's stands in for it.",
    float,
    low=200,
    high=2500,
    advanced=True,
    per_channel=True,
)
PINHOLE = Parameter(
    "pinhole",
    "Pinhole, Airy units",
    "A confocal pinhole's diameter. Left alone, it is 1.",
    float,
    low=0.05,
    high=20,
    advanced=True,
)
SAMPLE_INDEX = Parameter(
    "sample_index",
    "Sample's index",
    "The refractive index of the mounting medium. Left alone, it is the immersion's.",
    float,
    low=1,
    high=1.8,
    advanced=True,
    names=tuple(MEDIA.items()),
)
DEPTH = Parameter(
    "depth",
    "Depth, µm",
    "How far the stack's middle lies from the coverslip. It matters if the two indices differ.",
    float,
    high=2000,
    advanced=True,
)
#: In the order of `Optics`. No PSF can be computed without the first four.
_SIZE = Parameter("spacing", "Spacing", "", float, low=0.001, high=20)
PARAMETERS = MICROSCOPE, NA, WAVELENGTH, IMMERSION, EXCITATION, PINHOLE, SAMPLE_INDEX, DEPTH
NEEDED = PARAMETERS[:4]


@dataclass(frozen=True)
class Optics:
    """None is what is not known. The parameters above give the meanings and the units."""

    microscope: str | None = None
    na: float | None = None
    wavelength: float | None = None
    immersion: float | None = None
    excitation: float | None = None
    pinhole: float | None = None
    sample_index: float | None = None
    depth: float | None = None

    @classmethod
    def given(cls, options: Options) -> Self:
        """From what a user typed."""
        return cls(*(one.check(options.get(one.name)) for one in PARAMETERS))

    @property
    def known(self) -> dict[str, Any]:
        values = ((one.name, getattr(self, one.name)) for one in fields(self))
        return {name: value for name, value in values if value is not None}

    @property
    def missing(self) -> list[Parameter]:
        return [one for one in NEEDED if one.name not in self.known]

    def overriding(self, other: Self) -> Self:
        return replace(other, **self.known)

    def require_possible(self) -> None:
        if self.na and self.immersion and self.na >= self.immersion:
            raise HushError(
                f"An NA of {self.na:g} needs an immersion whose index is higher, not "
                f"{self.immersion:g}. Check both on the objective's barrel."
            )


def checked_spacing(given: Any) -> tuple[float, ...]:
    return along_axes(_SIZE, given, "in µm")


def along_axes(parameter: Parameter, given: Any, unit: str) -> tuple[Any, ...]:
    values = given.tolist() if isinstance(given, np.ndarray) else given
    is_listed = isinstance(values, list | tuple) and len(values) in (2, 3)
    if not is_listed or not all(map(parameter.accepts, values)):
        raise HushError(
            f"{parameter.name} must give Z, Y and X, or Y and X, each {unit} as "
            f"{parameter.allowed}, not {given!r:.80}."
        )
    return tuple(map(parameter.type, values))
