"""Assessing a result that was read from a file."""

from dataclasses import replace

from napari_hush.aliases import AnyArray, Progress
from napari_hush.image.image import Image
from napari_hush.io import values
from napari_hush.io.channel_recipes import RECIPE, of_channels
from napari_hush.io.matching import matched
from napari_hush.quality.regions.outlines import Outlines
from napari_hush.recipes.channels import of_channel
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.steps import steps_of
from napari_hush.recipes.text import methods_sentence
from napari_hush.run.assessment import ChannelAssessment, assess
from napari_hush.run.checking import rerunnable


def assess_stored(
    noisy: Image,
    result: Image,
    recipe: Recipe | None,
    progress: Progress,
    labels: AnyArray | None = None,
) -> list[ChannelAssessment]:
    """With the result's recipe, it also finds how faint an object may be."""
    noisy, pixels, recipe = paired(noisy, result, recipe)
    outlines = None if labels is None else Outlines.of_array(labels, noisy)
    return assess(noisy, pixels, recipe, progress, outlines)


def paired(
    noisy: Image, result: Image, recipe: Recipe | None
) -> tuple[Image, AnyArray, Recipe | None]:
    """The noisy image, the result's pixels laid over it, and the recipe if it holds for those."""
    if recipe and not values.are_coded_alike(noisy.calibration, result.calibration):
        recipe = None if _goes_by_stored_values(recipe) else recipe
    return *matched(noisy, result.checked().masked), recipe


def assess_composite(
    noisy: Image, result: Image, progress: Progress, labels: AnyArray | None = None
) -> list[ChannelAssessment]:
    """Each channel by its own recipe."""
    if noisy.length("C") != result.length("C"):
        # The channel axis is unnamed, or the images do not match, which this will tell.
        return assess_stored(noisy, result, None, progress, labels)
    found = []
    for number, channel in enumerate(result.channels):
        before, after = _channel(noisy, number), _channel(result, number)
        name = channel.get("label") or str(number + 1)
        has_channels = labels is not None and labels.shape == noisy.shape
        own = _channel(replace(noisy, data=labels), number).data if has_channels else labels
        for one in assess_stored(before, after, rerunnable(after.recipe), progress, own):
            title = f"{name} {one.channel}".strip()
            regions = tuple(replace(region, channel=title) for region in one.regions)
            found.append(replace(one, channel=title, regions=regions))
    return found


def composite_methods(result: Image) -> str:
    """A paragraph for each channel that has a recipe."""
    return "\n".join(
        f"Channel {channel.get('label') or number + 1}: {methods_sentence(steps_of(recipe))}"
        for number, channel in enumerate(result.channels)
        if (recipe := _channel(result, number).recipe)
    )


def is_composite(result: Image) -> bool:
    return result.length("C") > 1 and any(of_channels(result.channels))


def _channel(image: Image, number: int) -> Image:
    own = image.channels[number].get(RECIPE) if image.channels else None
    return replace(
        image,
        data=image.data[*[slice(None)] * image.axes.index("C"), number],
        axes=image.axes.replace("C", ""),
        recipe=of_channel(own, image.recipe, number),
    )


def _goes_by_stored_values(recipe: Recipe) -> bool:
    """Such a recipe would do something else to the values that ImageJ measures."""
    in_grey_levels = (p.name for p in recipe.declaration.parameters if p.follows_noise)
    return recipe.noise is not None or any(name in recipe.settings for name in in_grey_levels)
