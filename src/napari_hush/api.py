"""The public functions. Each takes a NumPy, dask or Zarr array, or a napari Image layer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from napari_hush import restoration
from napari_hush.aliases import Progress
from napari_hush.denoisers import find_method, method_for
from napari_hush.errors import HushError
from napari_hush.image.arrays import result_type
from napari_hush.image.axes import Stack
from napari_hush.image.image import Image
from napari_hush.io.values import comparable
from napari_hush.noise import synthesis
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import check_all
from napari_hush.quality import metrics
from napari_hush.quality.check import Check, Comparison
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import given_noise
from napari_hush.restoration import holes
from napari_hush.restoration.psf import checked_psf, gaussian_psf
from napari_hush.run.contract import Pipeline
from napari_hush.run.job import Denoising
from napari_hush.run.result import is_layer, open_source, pixels_of
from napari_hush.tiling.tiles import CHUNKS, Plans, map_tiles

AnyRecipe = Recipe | Mapping[str, Any] | str | PathLike[str]


def denoise(
    image: Any,
    method: str | None = None,
    *,
    sigma: ArrayLike | None = None,
    noise: NoiseModel | None = None,
    recipe: AnyRecipe | None = None,
    axes: str | None = None,
    chunks: int | None = None,
    dtype: DTypeLike | None = None,
    color: bool | None = None,
    volume: bool | None = None,
    spacing: Sequence[float] | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Any:
    """Remove noise, and return the result in the image's own units.

    NumPy gives NumPy, dask or Zarr gives a lazy dask array, and a layer gives a new layer.

    Parameters
    ----------
    method
        A name from `methods()`. Further keywords are that method's parameters. The default is
        "deep", or the method that `model` is for.
    sigma, noise
        The noise's standard deviation, for all channels or for each, or a model from
        `estimate_noise`. By default it is measured. Raise it to smooth more.
    recipe
        A `Recipe`, its file, or a result's `metadata["hush"]["recipe"]`. Keywords override it.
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
        Use neighbouring planes along Z, or else T, too. `spacing` is a voxel's size in ZYX.
    progress
        Called with the finished and total tiles of a NumPy input. It may raise to stop.
    """
    common = {"axes": axes, "dtype": dtype, "color": color, "volume": volume, "spacing": spacing}
    chosen = choose_recipe(method, recipe, {"sigma": sigma, "noise": noise, **common, **parameters})
    source = open_source(image, chosen.settings.get("axes"))
    return source.deliver(Denoising(source, chosen).run(chunks, progress))


def make_recipe(image: Any, method: str | None = None, **settings: Any) -> Recipe:
    """The recipe that `denoise` follows with these arguments, with all it derives from the image.

    `make_recipe(control).lock()` treats every image as it would treat the control.
    """
    chosen = choose_recipe(method, settings.pop("recipe", None), settings)
    return Denoising(open_source(image, chosen.settings.get("axes")), chosen).record()


def choose_recipe(
    method: str | None, recipe: AnyRecipe | None, settings: Mapping[str, Any]
) -> Recipe:
    """A new recipe, or a given one with these settings in place of its own."""
    given = {name: value for name, value in settings.items() if value is not None}
    if recipe is None:
        return Recipe(method_for(given.get("model")) if method is None else method, given)
    if isinstance(recipe, str | PathLike):
        recipe = Recipe.load(recipe)
    elif not isinstance(recipe, Recipe):
        recipe = Recipe.from_dict(recipe)
    if method is not None and find_method(method).name != recipe.method:
        raise HushError(f"The recipe is for {recipe.method}, not {method}. Give only one of them.")
    kept = dict(recipe.settings)
    if given.keys() & {"sigma", "noise"}:
        if recipe.locked:
            raise HushError(
                "The recipe's noise is locked. Leave out sigma and noise, or unlock it."
            )
        kept = recipe.settings_without_noise()
    derived = recipe.derived and replace(recipe.derived, model_sha256=None)
    return replace(
        recipe, settings=kept | given, derived=derived if "model" in given else recipe.derived
    )


def check(
    noisy: Any,
    result: Any,
    *,
    sigma: ArrayLike | None = None,
    noise: NoiseModel | None = None,
    axes: str | None = None,
    progress: Progress | None = None,
) -> Check:
    """Judge a result without a reference: does noise remain, or was detail removed?

    The noise is measured on the noisy image unless it is given. The verdict is that of the worst
    channel. For a lazy image it comes from a bounded sample.
    """
    source = open_source(noisy, axes, "noisy image")
    surveyor = ImageStats(source.stack, given_noise(sigma, noise))
    comparison = Comparison(surveyor, open_source(result, role="result").data)
    verdict = comparison.verdict(progress)
    return Check(verdict.word, verdict.sentence, *source.finish_maps(*comparison.maps(), progress))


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
        raise HushError("psf and width both describe the blur. Give only one.")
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
        raise HushError("There is nothing to restore. Give a blur (psf or width) or a mask.")
    if fills:
        holes.check_in_memory(stack)
    pipeline = Pipeline(
        partial(restoration.build, options, psf, fills),
        restoration.halo(psf, fills=fills),
        result,
        missing="fill" if fills else "keep",
    )
    plans = Plans(partial(restoration.tune, ImageStats(stack, given_noise(sigma, noise))))
    tiles = map_tiles(stack, plans, pipeline, halo=pipeline.reach, dtype=result, chunks=chunks)
    return source.finish(tiles, restoration.LABEL, progress)


def estimate_noise(
    image: Any, *, axes: str | None = None, color: bool = False, progress: Progress | None = None
) -> NoiseModel:
    """Measure how each channel's noise grows with intensity, and how neighbours are correlated.

    It reads fixed sample regions, and leaves out missing, padded and saturated areas.
    """
    return ImageStats(open_source(image, axes).stack, color=color).measure(progress)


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
    noisy = synthesis.Synthesis(**options).apply(stack, result)
    return source.finish(noisy, synthesis.LABEL, progress)


def psnr(reference: Any, image: Any, *, data_range: float | None = None) -> float:
    """The peak signal-to-noise ratio in dB, which is infinite for identical images.

    The peak is `data_range`, or else 255 for an 8-bit reference and its own range for any other.
    Lazy arrays are streamed. Pixels that are missing in either image are left out.
    """
    first, second = _comparable(open_source(reference, role="reference"), open_source(image))
    return metrics.difference(first.data, second.data, data_range).psnr


def ssim(
    reference: Any, image: Any, *, data_range: float | None = None, axes: str | None = None
) -> float:
    """The structural similarity, averaged over planes and channels. The peak is as for `psnr`."""
    first, second = _comparable(open_source(reference, axes, "reference"), open_source(image))
    overall = metrics.difference(first.data, second.data, data_range)
    stacks = [Stack.of(one.data, first.axes) for one in (first, second)]
    return metrics.similarity(stacks[0], stacks[1], overall)


def _comparable(*sources: Any) -> tuple[Image, Image]:
    return comparable(*(Image(s.data, s.stack.input_axes, s.calibration) for s in sources))
