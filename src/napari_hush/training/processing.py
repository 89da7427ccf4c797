"""What people do to frames before they denoise them. Each step treats the truth alike."""

import io
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.fft import dctn, idctn
from scipy.ndimage import convolve, gaussian_filter

from napari_hush.aliases import Array
from napari_hush.training.scenes import Random, log_uniform

#: Takes and gives planes along a first axis: the truth, and then noisy frames of it.
ProcessingStep = Callable[[Array, Random], Array]
_NEAREST, _LINEAR, _CUBIC, _LANCZOS = (
    Image.Resampling[name] for name in ("NEAREST", "BILINEAR", "BICUBIC", "LANCZOS")
)
_CROSS, _SQUARE = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]), np.outer([1, 2, 1], [1, 2, 1])
#: Of one colour, whose pixels lie two apart.
_CURVATURE = np.kron([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], [[1, 0], [0, 0]])[:-1, :-1]


class Resampling(NamedTuple):
    """From a source's pixels to a square of `edge` in its middle."""

    edge: int
    #: From a step in the result to one in the source, in X and Y.
    matrix: Array
    interpolation: Image.Resampling

    @classmethod
    def enlarging(cls, edge: int, rng: Random) -> "Resampling":
        whole = rng.random() < 0.4
        zoom = float(rng.choice([2, 3, 4]) if whole else rng.uniform(1.15, 4.6))
        # A view across planes is stretched along one axis only.
        zooms = [zoom, zoom if rng.random() < 0.88 else 1]
        kind = rng.choice([_NEAREST, _LINEAR, _CUBIC, _LANCZOS], p=[0.14, 0.38, 0.3, 0.18])
        return cls(edge, np.diag(1 / rng.permutation(zooms)), Image.Resampling(kind))

    @classmethod
    def rotating(cls, edge: int, rng: Random) -> "Resampling":
        angle = rng.uniform(0, math.pi / 2) if rng.random() < 0.6 else rng.normal(0, 0.04)
        cosine, sine = math.cos(angle), math.sin(angle)
        return cls(edge, np.array([[cosine, -sine], [sine, cosine]]), _linear_or_cubic(rng))

    @classmethod
    def deskewing(cls, edge: int, rng: Random) -> "Resampling":
        stretch = 1 if rng.random() < 0.5 else rng.uniform(1, 3)
        matrix = np.array([[1, rng.uniform(-1.5, 1.5) / stretch], [0, 1 / stretch]])
        return cls(
            edge, matrix if rng.random() < 0.5 else matrix[::-1, ::-1], _linear_or_cubic(rng)
        )

    @property
    def source_edge(self) -> int:
        return 2 * math.ceil(self.edge * float(np.abs(self.matrix).sum(1).max()) / 2) + 8

    def __call__(self, planes: Array, rng: Random) -> Array:
        size, (across, down) = (self.edge, self.edge), self.matrix
        middle = planes.shape[-1] / 2 + rng.uniform(-0.5, 0.5, 2) * (rng.random() < 0.5)
        left, top = middle - self.matrix.sum(1) * self.edge / 2
        pictures = [Image.fromarray(plane.astype(np.float32)) for plane in planes]
        if across[1] or down[0]:
            terms = (*across, left, *down, top)
            found = [
                p.transform(size, Image.Transform.AFFINE, terms, self.interpolation)
                for p in pictures
            ]
        else:
            box = (left, top, left + across[0] * self.edge, top + down[1] * self.edge)
            found = [picture.resize(size, self.interpolation, box) for picture in pictures]
        return np.stack([np.asarray(picture) for picture in found])


def _linear_or_cubic(rng: Random) -> Image.Resampling:
    return _LINEAR if rng.random() < 0.6 else _CUBIC


def sharpened(planes: Array, rng: Random) -> Array:
    width = log_uniform(rng, 0.6, 3)
    details: Array = planes - gaussian_filter(planes, (0, width, width))
    return planes + log_uniform(rng, 0.4, 4) * details


def demosaiced(planes: Array, rng: Random) -> Array:
    """A colour camera's mosaic, interpolated: one colour, or a mixture of all."""
    y, x = (np.indices(planes.shape[1:]) + rng.integers(2, size=(2, 1, 1))) % 2

    # The colours differ in light and in gain, and so in noise.
    gains = np.array([log_uniform(rng, 0.6, 3), 1, log_uniform(rng, 0.6, 3)])[y + x]
    planes = planes[0] + gains * (planes - planes[0])

    def filtered(values: Array, weights: Array) -> Array:
        found: Array = convolve(values, weights[None] / 4, mode="mirror")
        return found

    green = filtered(planes * (y != x), _CROSS)
    if rng.random() < 0.6:
        # Most cameras take the green's fine detail from the other colours (Malvar et al., 2004).
        green += rng.uniform(0.3, 1) * (y == x) * filtered(planes, _CURVATURE)
    guide = green * (rng.random() < 0.8)
    tints = np.stack([filtered((planes - guide) * (y + x == n), _SQUARE) for n in (0, 2)])
    if guide.any() and rng.random() < 0.6:
        # They also blur the tints, whose noise then lies under the green's as mottle.
        tints = gaussian_filter(tints, rng.uniform(0.4, 2), axes=(2, 3))
    red, blue = guide + tints
    # A correction of the colours may subtract one of them.
    shares = (1 + 3 * (excess := rng.choice([0, 0.2]))) * rng.dirichlet([0.5] * 3) - excess
    mixed: Array = np.tensordot(shares, [red, green, blue], 1)
    if rng.random() < 0.45:
        # Some hide the mosaic's maze under a mean of each pixel and its four sides.
        cross = np.where(_CROSS > 1, rng.uniform(0.3, 3), _CROSS)
        mixed = filtered(mixed, 4 * cross / cross.sum())
    return mixed


def zero_filled(planes: Array, rng: Random) -> Array:
    """Without the outer frequencies, as an MRI scanner shows what it measured."""
    spectra = dctn(planes, axes=(1, 2))
    rows, columns = (planes.shape[-1] / rng.uniform(1, 2.4, 2)).astype(int)
    filled: Array = idctn(spectra[:, :rows, :columns], s=planes.shape[1:], axes=(1, 2))
    return filled


def rounded(planes: Array, rng: Random) -> Array:
    """Saved as integers, which gives any noise a white floor."""
    step = log_uniform(rng, 0.03, 1.5) * (planes[1] - planes[0]).std() or 1
    return np.concatenate([planes[:1], step * np.rint(planes[1:] / step)])


def wiener_deconvolved(planes: Array, rng: Random) -> Array:
    squared = (np.pi * np.arange(planes.shape[-1]) / planes.shape[-1]) ** 2
    frequencies = np.add.outer(squared, squared)
    transfer = np.exp(-0.5 * rng.uniform(0.7, 2) ** 2 * frequencies)
    penalty = log_uniform(rng, 0.002, 0.2) * (frequencies**2 if rng.random() < 0.5 else 1)
    filtered: Array = idctn(
        dctn(planes, axes=(1, 2)) * transfer / (transfer**2 + penalty), axes=(1, 2)
    )
    return filtered


def richardson_lucy_deconvolved(planes: Array, rng: Random) -> Array:
    width = rng.uniform(0.7, 2)
    # Blurring by a matrix on each side is many times faster at this size.
    blur = gaussian_filter(np.eye(planes.shape[-1], dtype=np.float32), (width, 0))
    least = 0.02 * planes[1].std()
    observed = (planes - min(planes.min(), 0) * rng.choice([1, 2]) + least).astype(np.float32)
    estimate = blur @ observed @ blur
    for _ in range(round(log_uniform(rng, 4, 30))):
        estimate *= blur @ (observed / (blur @ estimate @ blur)) @ blur
    deconvolved: Array = estimate
    return deconvolved


def compressed(planes: Array, rng: Random) -> Array:
    """Saved as an 8-bit JPEG. The truth is what was there before."""
    low, high = np.quantile(planes[1], [0, 0.999])
    levels = 255 * min(log_uniform(rng, 0.15, 1.4), 1) / max(high - low, 1e-9)
    grey = (planes - low) * levels
    # Noise of a small part of a grey level would leave no trace.
    noise, brightest = (grey[1] - grey[0]).std() + 1e-6, grey[1].max() + 1e-6
    grey *= min(max(1.5 / noise, 1), 255 / brightest)
    quality, shift = int(rng.choice([rng.uniform(45, 96), 75])), rng.integers(8, size=2)
    frames = [grey[0].clip(0, 255)]
    for plane in grey[1:]:
        padded = np.pad(plane, [(before, 0) for before in shift], "reflect")
        file = io.BytesIO()
        Image.fromarray(np.rint(padded).clip(0, 255).astype(np.uint8)).save(
            file, "jpeg", quality=quality
        )
        frames.append(np.asarray(Image.open(file), float)[shift[0] :, shift[1] :])
    return np.stack(frames)


def with_a_curve(planes: Array, rng: Random) -> Array:
    """A gamma or a logarithm, as for display or for absorbance."""
    lifted = planes - planes.min() + log_uniform(rng, 0.3, 5) * (planes[1] - planes[0]).std()
    curved: Array = np.log(lifted) if rng.random() < 0.4 else lifted ** rng.uniform(0.4, 1.6)
    return curved


def without_background(planes: Array, rng: Random) -> Array:
    width = rng.uniform(2, 8)
    flattened: Array = planes - gaussian_filter(planes[0], width)
    return flattened


def padded_with_a_constant(planes: Array, rng: Random) -> Array:
    """As registering, rotating or masking leaves it."""
    outside = side_of_a_line(planes.shape[-1], rng)
    outside = outside if outside.mean() < 0.5 else ~outside
    darkest = planes[0].min() - log_uniform(rng, 0.1, 100) * (planes[1] - planes[0]).std()
    # Interpolation mixes the padding into the outermost pixels.
    share = gaussian_filter(outside * 1.0, rng.choice([0, rng.uniform(0.3, 0.6)]), radius=1)
    fill = darkest if rng.random() < 0.7 else planes[0].mean()
    padded: Array = np.where(share > 0.999, fill, planes + share * (fill - planes))
    return padded


def side_of_a_line(edge: int, rng: Random) -> Array:
    angle = rng.uniform(0, 2 * math.pi) if rng.random() < 0.3 else rng.integers(4) * math.pi / 2
    y, x = np.indices((edge, edge)) - rng.uniform(0.1, 0.9, (2, 1, 1)) * edge
    side: Array = y * math.cos(angle) + x * math.sin(angle) > 0
    return side
