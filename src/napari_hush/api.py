"""The public functions. Each takes any kind of array, an image from `read`, or an Image layer."""

import warnings
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from napari_hush.aliases import Progress, no_progress
from napari_hush.arguments import (
    are_from_files,
    comparable_images,
    files_among,
    image_for,
    image_of,
    is_layer,
    photograph_axes,
    pixels_of,
    psfs_of,
    regions_of,
)
from napari_hush.deconvolution import DECONVOLVE
from napari_hush.denoisers.outputs import ERROR, RESULT
from napari_hush.errors import HushError
from napari_hush.image import named
from napari_hush.image.arrays import is_lazy
from napari_hush.image.calibrated import CalibratedImage
from napari_hush.image.image import Image
from napari_hush.io import formats
from napari_hush.io.note import MISFIT
from napari_hush.noise import synthesis
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import check_all, checked_flag, checked_path, checked_progress
from napari_hush.quality import metrics
from napari_hush.quality.check import Check, Comparison
from napari_hush.recipes.choice import AnyRecipe, choose_recipe
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import given_noise
from napari_hush.restoration import RESTORE
from napari_hush.run.checking import Inspection, rerunnable
from napari_hush.run.following import follow, made_from, with_added_noise, with_errors_apart
from napari_hush.run.job import Job
from napari_hush.run.reblurring import as_seen
from napari_hush.run.result import Result, field, settled, stays_lazy
from napari_hush.tiling.graph import in_bulk
from napari_hush.tiling.grid import CHUNKS


def read(
    path: str | PathLike[str], *, scene: str | int | None = None, axes: str | None = None
) -> CalibratedImage:
    """Open a file or a Zarr store lazily, with its axes and calibration.

    Every function takes the image. Those that change it then give a lazy image of
    the same kind, and `save` keeps all that the hush command keeps. It has `data`, a dask array of
    the stored values, and `axes`, `shape`, `dtype`, `pixel_sizes`, `units`, `channel_names`,
    `no_data`, `recipe`, `scene` and `scenes`. `np.asarray(image)` gives its pixels.

    Parameters
    ----------
    scene
        Which image of a file that holds several: its name, or its number from 0. Without it, such
        a file raises an error that names them.
    axes
        A letter of TCZYXS for each axis, in place of the file's own.
    """
    from napari_hush.io.reading import read_scene

    # It stays the same file when the working folder changes.
    return read_scene(checked_path(path).absolute(), scene, axes)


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
    volume: bool | str | None = None,
    spacing: Sequence[float] | None = None,
    remove_doubtful: bool | None = None,
    uncertainty: bool = False,
    progress: Progress | None = None,
    **parameters: Any,
) -> Any:
    """Remove noise, and return the result in the image's own units.

    A NumPy array gives a NumPy array, and a layer gives a new layer. A dask or Zarr array gives a
    lazy dask array, which is computed only when you use it. An image from `read` gives a lazy image
    with its calibration and its recipe.

    Parameters
    ----------
    method
        A name from `methods()`. Further keywords are that method's parameters. The default is
        "deep", or the method that `model` is for.
    sigma, noise
        `sigma` is the noise's standard deviation, for all channels or for each. Raise it to smooth
        more. `noise` is a model from `estimate_noise`. With neither, Hush measures the noise.
    recipe
        The settings of an earlier run: a `Recipe`, its file, or a result's
        `metadata["hush"]["recipe"]`. Keywords override the recipe.
    axes
        A letter of TCZYXS for each axis, such as "ZYX", or ? for an axis without a name. Planes
        along T and Z share one noise measurement. A layer, or an array with named dimensions,
        supplies its own axes.
    chunks
        The edge, in pixels, of the tiles that Hush works on. It does not change the result.
    dtype
        "same" rounds and clips to the input's type. The default is float32, except that float64
        and 8-bit RGB stay as they are.
    color
        Treat RGB as a photograph, in luminance and chrominance, and not as three channels.
    volume
        Whether to use neighbouring planes. By default "deep" uses those along Z, T or an unnamed
        axis where the data show that they help. False keeps it plane by plane, and True insists.
        "T", "Z" and "TZ" choose the axes. "nlm", "gaussian", "median" and "bilateral" use
        neighbours only if told to, along one axis: Z, or for the last three, T if there is no Z.
    spacing
        A voxel's size in ZYX, for `volume=True` with those four methods.
    remove_doubtful
        Also remove the grain, stripes, ripple and lone pixels that cannot be told from the
        specimen. By default they stay, and `estimate_noise(image).doubts` names them.
    uncertainty
        Return a pair: the result, and each pixel's standard error in the image's units. Only
        "deep" gives errors.
    progress
        For a NumPy input, a function that is called with the number of finished tiles and their
        total. It can raise an exception to stop the work.
    """
    common = {"axes": axes, "dtype": dtype, "color": color, "volume": volume, "spacing": spacing}
    of_noise = {"sigma": sigma, "noise": noise, "remove_doubtful": remove_doubtful}
    chosen = choose_recipe(method, recipe, {**of_noise, **common, **parameters})
    progress, uncertainty = checked_progress(progress), checked_flag(uncertainty, "uncertainty")
    return _run(image, chosen, chunks, progress or no_progress, [recipe], uncertainty=uncertainty)


def make_recipe(image: Any, method: str | None = None, **settings: Any) -> Recipe:
    """Return the recipe that `denoise` would follow, with all that it measures on the image.

    `make_recipe(control).lock()` treats every image as it would treat the control.
    """
    chosen = choose_recipe(method, settings.pop("recipe", None), settings)
    return Job(image_for(image, chosen), chosen).record()


def check(
    noisy: Any,
    result: Any,
    *,
    labels: Any = None,
    psf: Any = None,
    sigma: ArrayLike | None = None,
    noise: NoiseModel | None = None,
    recipe: AnyRecipe | None = None,
    axes: str | None = None,
    progress: Progress | None = None,
) -> Check:
    """Judge a result without a reference: does noise remain, or was detail removed?

    The noise is measured on the noisy image, unless you give it. The worst channel decides the
    verdict. A large image is judged from samples.

    If you pass the `recipe` that made the result, the check also adds artificial spots to samples
    of the noisy image, and finds how faint a spot may be and still keep its light. A layer from
    Hush brings its own recipe.

    Parameters
    ----------
    labels
        Regions whose raw and denoised traces, or light, are compared: a Labels or Shapes layer, or
        an array of the image's shape, or of its plane or volume. Without them, the check finds the
        regions of a time-lapse itself. It gives them as `regions`, and `save_traces` writes them.
    psf
        For a deconvolved result without a recipe. Such a result is blurred again, and then judged.
    """
    progress = checked_progress(progress) or no_progress
    made = image_of(named.in_order_of(noisy, result), role="result")
    used = rerunnable(made.recipe) if recipe is None else choose_recipe(None, recipe, {})
    if psf is not None:
        used = choose_recipe(DECONVOLVE.name, recipe, {"psf": psfs_of(psf)})
    source = image_of(noisy, axes, "noisy image")
    if used and axes is None and source.shape == made.shape:
        source = image_for(noisy, used)
    pixels = made.masked.data
    if are_from_files(noisy, result):
        from napari_hush.report.checking import paired

        source, pixels, used = paired(source, made, used)
    outlines = None if labels is None else regions_of(labels, noisy, source)
    inspection = Inspection(source, used, given_noise(sigma, noise), progress, outlines)
    seen = as_seen(source, pixels, used, progress)
    comparison = Comparison(inspection.stats, seen, None, outlines, is_reblurred=seen is not pixels)
    verdict, curves = comparison.verdict(progress), inspection.named_curves()
    maps = comparison.maps()
    if not isinstance(noisy, CalibratedImage):
        maps = settled(source, maps, progress)
    if not is_layer(noisy):
        return Check.of(verdict, [maps["residual"], maps["structure"]], curves, comparison.tracing)
    from napari_hush.layers.regions import labels_layer
    from napari_hush.layers.results import map_layers
    from napari_hush.layers.snapshot import Snapshot

    snapshot = Snapshot.of(noisy, axes)
    found = Check.of(verdict, map_layers(snapshot, maps), curves, comparison.tracing)
    if found.labels is None:
        return found
    return replace(found, labels=labels_layer(snapshot, found.labels, inspection.image.axes))


def restore(
    image: Any,
    *,
    psf: Any = None,
    mask: Any = None,
    sigma: ArrayLike | None = None,
    noise: NoiseModel | None = None,
    recipe: AnyRecipe | None = None,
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
        are not. The unknown and the NaN pixels are filled, in holes up to 48 pixels across.
    sigma
        By default the noise is measured. With 0 and no blur, known pixels stay as they are.
    """
    mask = named.in_order_of(image, mask)
    known = pixels_of(mask) == 0 if is_layer(mask, "Labels") else pixels_of(mask)
    given = {"psf": pixels_of(psf), "mask": known, "sigma": sigma, "noise": noise}
    settings = {**given, "axes": axes, "dtype": dtype, **parameters}
    chosen = choose_recipe(RESTORE.name, recipe, settings)
    progress = checked_progress(progress) or no_progress
    return _run(image, chosen, chunks, progress, [psf, mask, recipe])


def deconvolve(
    image: Any,
    *,
    psf: Any = None,
    strength: float | None = None,
    spacing: Sequence[float] | None = None,
    sigma: ArrayLike | None = None,
    noise: NoiseModel | None = None,
    recipe: AnyRecipe | None = None,
    axes: str | None = None,
    chunks: int | None = None,
    dtype: DTypeLike | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Any:
    """Undo the microscope's blur, in 3D or in single planes, and remove the noise.

    Without a `psf`, each channel's is computed from the optics that its file states. Further
    keywords, as for `make_psf`, add to those or replace them. The camera's offset stays in the
    result, which never goes below it. The remaining arguments are as for `denoise`.

    Parameters
    ----------
    psf
        An image of one point of light, or a list with one for each channel. It may be off centre
        or on a background. If both it and the image are calibrated, it is resampled. A PSF of one
        plane works plane by plane, and one of several takes an unnamed axis for Z.
    strength
        1 goes as far as the noise allows. Less keeps some of the blur, and more is sharper and
        noisier.
    spacing
        A voxel's size in µm along Z, Y and X, in place of the image's own.
    """
    given = {"psf": psfs_of(psf), "strength": strength, "spacing": spacing}
    given |= {"sigma": sigma, "noise": noise}
    settings = {**given, "axes": axes, "dtype": dtype, **parameters}
    chosen = choose_recipe(DECONVOLVE.name, recipe, settings)
    inputs = [*(psf if isinstance(psf, list | tuple) else [psf]), recipe]
    return _run(image, chosen, chunks, checked_progress(progress) or no_progress, inputs)


def estimate_noise(
    image: Any,
    *,
    axes: str | None = None,
    color: bool = False,
    remove_doubtful: bool = False,
    progress: Progress | None = None,
) -> NoiseModel:
    """Measure how each channel's noise grows with intensity, and how neighbours are correlated.

    It reads fixed sample regions, and leaves out missing, padded and saturated areas. Along T or
    Z, the differences between neighbouring planes are used where they help. What cannot be told
    from the specimen is only named, under `doubts`, unless you pass `remove_doubtful=True`.
    """
    color = checked_flag(color, "color")
    source = image_of(image, photograph_axes(image) if color and axes is None else axes)
    remove_doubtful = checked_flag(remove_doubtful, "remove_doubtful")
    stats = ImageStats.using_neighbours(source, color=color, remove_doubtful=remove_doubtful)
    return stats.measure(checked_progress(progress))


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
    """Add noise. The same `seed` gives the same noise, however the image is chunked.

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
    # Noise is drawn on tiles of its own, so that chunks cannot change it.
    CHUNKS.check(chunks)
    checked_progress(progress)
    source = image_of(image, axes)
    options = check_all(synthesis.PARAMETERS, {**given, "clip": clip, "seed": seed}, "add_noise")
    if isinstance(image, CalibratedImage):
        return made_from(image, partial(with_added_noise, source, options, dtype))
    tiles = synthesis.with_noise(source, options, dtype)
    noisy = settled(source, tiles, progress, in_viewer=is_layer(image))
    if not is_layer(image):
        return noisy
    from napari_hush.layers.results import new_layer
    from napari_hush.layers.snapshot import Snapshot

    return new_layer(Snapshot.of(image, axes), Result(noisy, synthesis.LABEL))


def psnr(reference: Any, image: Any, *, data_range: float | None = None) -> float:
    """The peak signal-to-noise ratio in dB, which is infinite for identical images.

    The peak is `data_range`, or else 255 for an 8-bit reference and its own range for any other.
    Lazy arrays are read piece by piece. Pixels that are missing in either image are left out.
    """
    first, second = comparable_images(reference, image, None)
    return metrics.compared(first, second, data_range).psnr


def ssim(
    reference: Any, image: Any, *, data_range: float | None = None, axes: str | None = None
) -> float:
    """The structural similarity, averaged over planes and channels. The peak is as for `psnr`."""
    first, second = comparable_images(reference, image, axes)
    overall = metrics.compared(first, second, data_range)
    return metrics.similarity(first, second.masked.data, overall)


def save(
    image: Any,
    path: str | PathLike[str],
    *,
    axes: str | None = None,
    recipe: Recipe | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> None:
    """Write an image of any size to OME-Zarr (.zarr), TIFF, HDF5 (.h5), MRC (.mrc, .mrcs) or PNG.

    A layer, at its finest level, or an image from `read` is saved with its calibration and its
    recipe. Several layers become the channels of one composite, in their source's order. A warning
    says what the format could not keep. If `progress` raises or the writing fails, nothing is left
    behind and an existing file is untouched. `overwrite` never replaces an input.
    """
    from napari_hush.io.saving import save_image

    target, overwrite = checked_path(path), checked_flag(overwrite, "overwrite")
    progress = checked_progress(progress) or no_progress
    if not isinstance(recipe, Recipe | None):
        raise HushError(f"recipe must be a Recipe, such as make_recipe gives, not {recipe!r:.80}.")
    layers = list(image) if isinstance(image, Sequence | Set) else [image]
    losses: Sequence[str] = ()
    note: dict[str, Any] = {}
    if isinstance(image, CalibratedImage):
        if image.rounded and formats.written_format(target) == formats.PNG:
            image = image.rounded()
        source, note = image.image.checked(axes), image.note
    elif any(isinstance(one, CalibratedImage) for one in layers):
        raise HushError("Save each image from hush.read to a file of its own.")
    elif any(map(is_layer, layers)):
        from napari_hush.layers.composite import in_channel_order
        from napari_hush.layers.saving import image_to_save

        if not all(map(is_layer, layers)):
            raise HushError("A composite is made of layers alone. Make a layer of each array.")
        source, losses = image_to_save(in_channel_order(layers, axes), target)
    else:
        source = Image.of(image, axes)
        source = replace(source, data=in_bulk(source.data))
    if recipe:
        source = replace(source, recipe=recipe.to_dict())
    written = save_image(source, target, overwrite=overwrite, progress=progress, note=note)
    if remarks := [*losses, *written]:
        warnings.warn(" ".join(remarks), stacklevel=2)


def _run(
    image: Any,
    recipe: Recipe,
    chunks: int | None,
    progress: Progress,
    other_inputs: Sequence[Any],
    *,
    uncertainty: bool = False,
) -> Any:
    for remark in recipe.remarks():
        warnings.warn(remark, stacklevel=3)
    if is_layer(image):
        from napari_hush.layers.errors import error_layer
        from napari_hush.layers.results import new_layer, run_recipe
        from napari_hush.layers.snapshot import Snapshot

        snapshot = Snapshot.of(image, recipe.axes).also_from(filter(is_layer, other_inputs))
        made = run_recipe(snapshot, recipe, chunks, progress, uncertainty=uncertainty)
        layer = new_layer(snapshot, made)
        return (layer, error_layer(layer, made)) if uncertainty else layer
    source = image_for(image, recipe)
    if isinstance(image, CalibratedImage):
        source = replace(source, paths=(*source.paths, *files_among(other_inputs)))
        make = partial(follow, source, recipe, chunks, progress)
        result = made_from(image, make, uncertainty=uncertainty)
        if misfit := result.note.get(MISFIT):
            warnings.warn(misfit, stacklevel=3)
        return with_errors_apart(result) if uncertainty else result
    job = Job(source, recipe, uncertainty=uncertainty)
    tiles = job.tiles(chunks, browsed=is_lazy(source.data))
    if not stays_lazy(source, tiles):
        job.measure(lambda *_: progress(0, tiles.npartitions))
    found = settled(source, tiles, progress)
    return (field(found, RESULT), field(found, ERROR)) if uncertainty else found
