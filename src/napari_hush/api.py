"""The public functions. Each takes a NumPy, dask or Zarr array, or a napari Image layer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from napari_hush import metrics, restoration
from napari_hush.aliases import Progress
from napari_hush.arrays import result_type
from napari_hush.denoisers import DEFAULT_METHOD, find_method
from napari_hush.denoisers.method import across_planes
from napari_hush.noise import synthesis
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import check_all
from napari_hush.pipeline import Job, measure_noise
from napari_hush.restoration import holes
from napari_hush.restoration.psf import checked_psf, gaussian_psf
from napari_hush.source import is_layer, open_source, pixels_of
from napari_hush.stack import Stack
from napari_hush.tiling import CHUNKS


def denoise(
    image: Any,
    method: str = DEFAULT_METHOD,
    *,
    sigma: ArrayLike | None = None,
    noise: NoiseModel | None = None,
    axes: str | None = None,
    chunks: int | None = None,
    dtype: DTypeLike | None = None,
    color: bool = False,
    volume: bool = False,
    spacing: Sequence[float] | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Any:
    """Remove noise, and return the result in the image's own units.

    NumPy gives NumPy, dask or Zarr gives a lazy dask array, and a layer gives a new layer.

    Parameters
    ----------
    method
        A name from `methods()`. Further keywords are that method's parameters.
    sigma, noise
        The noise's standard deviation, for all channels or for each, or a model from
        `estimate_noise`. By default it is measured. Raise it to smooth more.
    axes
        A letter of TCZYXS for each axis, or ? for none. Noise is measured across T and Z.
    chunks
        A tile's edge in pixels. It does not change the result.
    dtype
        "same" rounds and clips to the input's type. The default is float32, except that float64
        and 8-bit RGB stay as they are.
    color
        Treat RGB as a photograph, in luminance and chrominance, and not as three channels.
    volume, spacing
        Use neighbouring planes along Z too. `spacing` is a voxel's size along Z, Y and X.
    progress
        Called with the finished and total tiles of a NumPy input. It may raise to stop.
    """
    chosen = find_method(method)
    options = check_all(chosen.parameters, parameters, chosen.name)
    source = open_source(image, axes)
    stack = source.stack
    if volume:
        if not chosen.volumes:
            raise ValueError(f"{method} works plane by plane. Use nlm for a volume.")
        options["z_step"] = _z_step(stack, source.spacing if spacing is None else spacing)
    elif spacing is not None:
        raise ValueError("spacing only matters for a volume. Pass volume=True as well.")
    reach = chosen.halo(options)
    job = partial(
        Job,
        prepare=partial(chosen.prepare, options),
        # Rounding each part of a halo to whole planes can add one.
        halo=(*(planes + 2 for planes in across_planes(reach, options)), reach, reach),
        dtype=result_type(stack.data.dtype, rgb=stack.rgb, asked=dtype),
        color=color,
    )
    return source.deliver(
        job(stack, noise=_given_noise(sigma, noise)).run(chunks, progress),
        chosen.title,
        overview=lambda level: job(Stack.of(level, source.axes), noise=None).run(chunks, None),
    )


def restore(
    image: Any,
    *,
    psf: Any = None,
    mask: Any = None,
    sigma: ArrayLike | None = None,
    noise: NoiseModel | None = None,
    axes: str | None = None,
    chunks: int | None = None,
    dtype: DTypeLike | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Any:
    """Undo a blur, fill in missing pixels, or both, plane by plane, and remove the noise.

    With neither a blur nor a mask, the NaN pixels are filled. With only a blur, they stay NaN.
    The remaining arguments are as for `denoise` with EPLL.

    Parameters
    ----------
    psf
        The blur, as one plane of up to 65 × 65 pixels. It is scaled to sum to one.
    width
        In place of `psf`, the standard deviation of a Gaussian blur in pixels.
    mask
        An array that is true where pixels are known, or a Labels layer that is painted where they
        are not. Those and the NaN pixels are filled, in holes up to 48 pixels across.
    sigma
        By default the noise is measured. With 0 and no blur, known pixels stay as they are.
    """
    options = check_all(restoration.PARAMETERS, parameters, "restore")
    source = open_source(image, axes)
    stack = source.stack
    if psf is not None and options["width"]:
        raise ValueError("psf and width both describe the blur. Give only one.")
    if psf is not None:
        psf = checked_psf(pixels_of(psf), stack.data.shape[-3:-1])
    elif options["width"]:
        psf = gaussian_psf(options["width"])
    result = result_type(stack.data.dtype, rgb=stack.rgb, asked=dtype)
    fills = mask is not None or psf is None
    if mask is not None:
        known = pixels_of(mask) == 0 if is_layer(mask, "Labels") else pixels_of(mask)
        stack = replace(stack, data=holes.without_unknown(stack, known))
    elif fills and not holes.may_have_holes(stack):
        raise ValueError("There is nothing to restore. Give a blur (psf or width) or a mask.")
    if fills:
        holes.check_in_memory(stack)
    job = Job(
        stack,
        partial(restoration.prepare, options, psf, fills),
        restoration.halo(psf, fills=fills),
        _given_noise(sigma, noise),
        result,
        missing="fill" if fills else "keep",
    )
    return source.deliver(job.run(chunks, progress), restoration.LABEL)


def estimate_noise(
    image: Any, *, axes: str | None = None, progress: Progress | None = None
) -> NoiseModel:
    """Measure white Gaussian noise in each channel, on fixed sample regions.

    Missing, padded and saturated areas are left out. Where noise grows with brightness, the result
    is about its root mean square. Noise that is correlated between pixels reads too low.
    """
    return measure_noise(open_source(image, axes).stack, progress)


def add_noise(
    image: Any,
    sigma: float = 0,
    *,
    gain: float = 0,
    correlation: float = 0,
    salt_pepper: float = 0,
    clip: bool = False,
    seed: int = 0,
    axes: str | None = None,
    chunks: int | None = None,
    dtype: DTypeLike | None = None,
    progress: Progress | None = None,
) -> Any:
    """Add seeded noise, which is the same however the image is chunked.

    Parameters
    ----------
    sigma
        The standard deviation of Gaussian noise.
    gain
        Grey levels per photon, for Poisson noise of variance `gain` × value.
    correlation
        The Gaussian noise's correlation between neighbouring pixels, up to 0.95.
    salt_pepper
        The share of pixels set to the lowest or highest value.
    clip
        Keep values within the integer type's range, or within a float image's own.
    """
    given = {"sigma": sigma, "gain": gain, "correlation": correlation, "salt_pepper": salt_pepper}
    options = check_all(synthesis.PARAMETERS, {**given, "clip": clip, "seed": seed}, "add_noise")
    # Noise is drawn on tiles of its own, so that chunks cannot change it.
    CHUNKS.check(chunks)
    source = open_source(image, axes)
    stack = source.stack
    # Unclipped noise does not fit into 8 bits.
    result = result_type(stack.data.dtype, rgb=stack.rgb and clip, asked=dtype)
    noisy = synthesis.Synthesis(**options).apply(stack, result, progress)
    return source.deliver(noisy, synthesis.LABEL)


def psnr(reference: Any, image: Any, *, data_range: float | None = None) -> float:
    """The peak signal-to-noise ratio in dB, which is infinite for identical images.

    The peak is `data_range`, or else 255 for an 8-bit reference and its own range for any other.
    Lazy arrays are streamed. Pixels that are missing in either image are left out.
    """
    first, second = open_source(reference, role="reference"), open_source(image)
    return metrics.difference(first.data, second.data, data_range).psnr


def ssim(
    reference: Any, image: Any, *, data_range: float | None = None, axes: str | None = None
) -> float:
    """The structural similarity, averaged over planes and channels. The peak is as for `psnr`."""
    first, second = open_source(reference, axes, "reference"), open_source(image)
    overall = metrics.difference(first.data, second.data, data_range)
    return metrics.similarity(first.stack, Stack.of(second.data, first.axes), overall)


def _given_noise(sigma: Any, noise: NoiseModel | None) -> NoiseModel | None:
    if noise is not None and not isinstance(noise, NoiseModel):
        raise ValueError("noise takes a model from estimate_noise. Pass a number as sigma.")
    if sigma is not None and noise is not None:
        raise ValueError("sigma and noise both set the noise level. Give only one.")
    return noise if sigma is None else NoiseModel(sigma)


def _z_step(stack: Stack, spacing: Sequence[float] | None) -> float:
    if "Z" not in stack.axes:
        raise ValueError("A volume needs a Z axis. Name the axes, for example 'ZYX'.")
    sizes = np.asarray((1, 1, 1) if spacing is None else spacing, float)
    if sizes.shape != (3,) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"spacing must be three positive sizes for Z, Y and X, not {spacing!r}.")
    # No method reaches further across planes than within one.
    return max(float(sizes[0] / sizes[1:].mean()), 1)
