"""A description of an image's noise, channel by channel."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.calibrated import image_from
from napari_hush.noise.patterns import Patterns
from napari_hush.noise.placed import deviations
from napari_hush.noise.poisson_gaussian import HIGHEST_CORRELATION, PoissonGaussian
from napari_hush.noise.traits import ChannelNoise, Traits
from napari_hush.parameters import checked_flag
from napari_hush.tiling.scheduling import compute

#: Squares of these still fit a float.
_LARGEST = 1e100
_STRENGTH = (0, _LARGEST, "a finite number, zero or more")
_ANY = (-_LARGEST, _LARGEST, "a finite number")
_CORRELATION = (0, HIGHEST_CORRELATION, f"a number from 0 to {HIGHEST_CORRELATION}")
_FREQUENCY = (-1, 1, "a number from -1 to 1")
_LINE = {
    "sigma": _STRENGTH,
    "gain": _ANY,
    "level": _ANY,
    "correlation_y": _CORRELATION,
    "correlation_x": _CORRELATION,
    "falloff": (1, 2, "a number from 1 to 2"),
}
_PATTERNS = {
    "row_stripes": _STRENGTH,
    "column_stripes": _STRENGTH,
    "ripple": _STRENGTH,
    "ripple_y": _FREQUENCY,
    "ripple_x": _FREQUENCY,
}
_FLAGS = ("mapped", "mosaic", "sparse", "hot_pixels")
_NUMBERS = _LINE | _PATTERNS | {"finest_share": _STRENGTH}
_PER_CHANNEL = (*_NUMBERS, *_FLAGS)
#: More channels than this are summed up, and not listed.
_MOST_LISTED = 4


@dataclass(frozen=True, eq=False, repr=False)
class NoiseModel:
    """Noise whose variance at an intensity is sigma² + gain × (intensity - level).

    This formula is the noise line. In a measured model, `level` is the image's mean, so `sigma` is
    the noise's root mean square. For a known camera, give the read noise as `sigma` and the offset
    as `level`, both in grey levels.

    For an image of several channels, any value may be an array with one entry for each channel.
    Its axes are those of the image without T, Z, Y and X, with red, green and blue last.

    Parameters
    ----------
    gain
        Grey levels per photon, times the excess noise factor squared (2 for an EMCCD). It is below
        zero where the noise falls with brightness, as in an inverted image.
    correlation_y, correlation_x, falloff
        How strongly the noise of adjacent pixels correlates along Y and along X. At a distance of
        k pixels, the correlation is that value to the power k ** falloff.
    mapped
        Whether the noise needs a map. The line is then only a summary, and methods read the noise
        at each place.
    mosaic, sparse
        Whether the image is a colour camera's raw mosaic, and whether it holds lone photons.
    hot_pixels
        Whether lone pixels far from their neighbours are the camera's defects, and are replaced.
    row_stripes, column_stripes
        The standard deviation of offsets that whole rows or columns share.
    ripple, ripple_y, ripple_x
        The amplitude of electrical interference, and its frequency along Y and X in cycles a pixel.
    finest_share
        The share of the line's variance that Hush measured in the finest detail. Methods read the
        noise at places that have quite another. At 0, the line holds everywhere.
    findings, doubts
        In words, what Hush found of the noise, such as "column stripes", and what looks like noise
        but stays, since it may be the specimen. They change no result.
    color
        Whether the last channels are luminance and chrominance, as `color=True` measures them.
    """

    sigma: float | Array
    _: KW_ONLY
    gain: float | Array = 0
    level: float | Array = 0
    correlation_y: float | Array = 0
    correlation_x: float | Array = 0
    falloff: float | Array = 2
    mapped: bool | Array = False
    mosaic: bool | Array = False
    sparse: bool | Array = False
    hot_pixels: bool | Array = False
    row_stripes: float | Array = 0
    column_stripes: float | Array = 0
    ripple: float | Array = 0
    ripple_y: float | Array = 0
    ripple_x: float | Array = 0
    finest_share: float | Array = 0
    findings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    color: bool = False

    def __post_init__(self) -> None:
        for name in _PER_CHANNEL:
            check = _checked_flags if name in _FLAGS else _checked
            object.__setattr__(self, name, check(name, getattr(self, name)))
        shapes = {np.shape(getattr(self, name)) for name in _PER_CHANNEL} - {()}
        if len(shapes) > 1:
            raise HushError(f"The noise model's values have different shapes: {sorted(shapes)}.")
        object.__setattr__(self, "color", checked_flag(self.color, "color"))
        for name in ("findings", "doubts"):
            texts = getattr(self, name)
            if not (isinstance(texts, list | tuple) and all(isinstance(one, str) for one in texts)):
                raise HushError(f"{name} must be a list of texts, not {texts!r:.80}.")
            object.__setattr__(self, name, tuple(texts))

    @classmethod
    def of(cls, channels: Sequence[ChannelNoise], shape: Index, *, color: bool = False) -> Self:
        rows = [
            asdict(line) | vars(traits) | asdict(traits.patterns) for line, traits, *_ in channels
        ]
        values: dict[str, Any] = {
            name: np.reshape([row[name] for row in rows], shape)
            for name in _PER_CHANNEL
            if name in _LINE or any(row[name] for row in rows)
        }
        findings = _joined([one.findings for one in channels])
        doubts = _joined([one.doubts for one in channels])
        return cls(**values, findings=findings, doubts=doubts, color=color)

    @property
    def shape(self) -> Index:
        """That of the channels, or () if one set of values serves all."""
        shapes: list[Index] = [np.shape(getattr(self, name)) for name in _PER_CHANNEL]
        return max(shapes, key=len)

    @property
    def constant(self) -> float | Array:
        """The variance at an intensity of zero. A camera's offset can make it negative."""
        return self.sigma**2 - self.gain * self.level

    def variance(self, intensity: ArrayLike) -> Array:
        """The variance at these intensities. They broadcast against the channels."""
        variance: Array = np.maximum(self.constant + self.gain * np.asarray(intensity), 0)
        return variance

    def map(self, image: Any, *, axes: str | None = None) -> AnyArray:
        """The noise's standard deviation at each pixel of a NumPy, dask or Zarr array.

        It is read from the image if this model is `mapped`, and at odd places if it was measured.
        Otherwise it follows from the line.
        """
        if self.color:
            raise HushError("Luminance and chrominance have no map. Measure without color=True.")
        source = image_from(image, axes).masked
        tiles = deviations(source, self.channels(source.channel_shape))
        return tiles if is_lazy(source.data) else compute(tiles, None)

    def require_shape(self, shape: Index) -> None:
        if (own := self.shape) and own != shape:
            raise HushError(
                f"The noise (sigma) is for channels of shape {own}, but the image's have shape "
                f"{shape}. Give one number, or one for each channel."
            )

    def channels(self, shape: Index) -> list[ChannelNoise]:
        """Each channel's noise, in row-major order."""
        self.require_shape(shape)

        def rows(names: Iterable[str]) -> Iterator[tuple[Any, ...]]:
            columns = (np.broadcast_to(getattr(self, n), shape).ravel().tolist() for n in names)
            return zip(*columns, strict=True)

        return [
            ChannelNoise(
                PoissonGaussian(*line),
                Traits(mapped, mosaic, sparse, hot_pixels, Patterns(*patterns), finest_share),
            )
            for line, (mapped, mosaic, sparse, hot_pixels, finest_share), patterns in zip(
                rows(_LINE), rows((*_FLAGS, "finest_share")), rows(_PATTERNS), strict=True
            )
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, without those at their defaults."""
        return {
            field.name: np.asarray(value).tolist()
            for field in fields(self)
            if np.any((value := getattr(self, field.name)) != field.default)
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NoiseModel) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"NoiseModel({', '.join(f'{n}={value!r}' for n, value in self.to_dict().items())})"

    def __str__(self) -> str:
        parts = [f"σ {_listed(self.sigma, '.4g')}"]
        # The slope of a line that only sums a map up may be chance.
        if np.any(self.gain) and not np.all(self.mapped):
            way = "falling" if np.all(self.gain <= 0) else "growing"
            parts.append(f"{way} with brightness (gain {_listed(self.gain, '.3g')})")
        if np.any(self.correlation_y) or np.any(self.correlation_x):
            across, down = (_listed(c, ".2g") for c in (self.correlation_x, self.correlation_y))
            parts.append(f"neighbours correlated ({across} along X; {down} along Y)")
        kept = (
            [f"kept, since it may be the specimen: {', '.join(self.doubts)}"] if self.doubts else []
        )
        return "; ".join([", ".join(parts), *self.findings, *kept])


def _checked(name: str, given: Any) -> float | Array:
    low, high, allowed = _NUMBERS[name]
    try:
        values = np.asarray(given)
    except ValueError:
        values = np.array(None)
    if values.dtype.kind in "uif" and values.size:
        values = values.astype(float)
        if ((low <= values) & (values <= high)).all():
            return values if values.ndim else float(values)
    raise HushError(f"{name} must be {allowed}, not {given!r:.80}.")


def _checked_flags(name: str, given: Any) -> bool | Array:
    flags = np.asarray(given, object)
    if not (flags.size and all(isinstance(flag, bool | np.bool_) for flag in flags.flat)):
        raise HushError(f"{name} must be true or false, not {given!r:.80}.")
    return flags.astype(bool) if flags.ndim else bool(flags)


def _joined(channels: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Each once, with the channels that show it unless all do."""
    places: dict[str, list[int]] = {}
    for number, channel in enumerate(channels, 1):
        for finding in channel:
            places.setdefault(finding, []).append(number)
    joined = []
    for finding, numbers in places.items():
        if len(numbers) == len(channels):
            joined.append(finding)
        elif len(numbers) > _MOST_LISTED:
            joined.append(f"{finding} in {len(numbers)} channels")
        else:
            noun = "channel" if len(numbers) == 1 else "channels"
            joined.append(f"{finding} in {noun} {', '.join(map(str, numbers))}")
    return tuple(joined)


def _listed(values: float | Array, style: str) -> str:
    flat = np.ravel(values)
    if len(flat) > _MOST_LISTED:
        return f"{flat.min():{style}} to {flat.max():{style}}"
    return ", ".join(f"{value:{style}}" for value in flat)
