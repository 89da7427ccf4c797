"""A step's settings in words, each number with its unit."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_hush.parameters import Options

#: How each parameter that may differ between channels reads. Its value goes in the braces.
NUMBERS = {
    "width": "Gaussian width {} pixels",
    "size": "size {} pixels",
    "tolerance": "edge tolerance {} times the noise's standard deviation",
    "patch_size": "patch size {} pixels",
    "search_size": "search size {} pixels",
    "h": "h {} grey levels",
    "alpha": "patch window width {} pixels",
    "stride": "stride {} pixels",
    "strength": "strength factor {}",
    "microscope": "{} microscope",
    "na": "NA {}",
    "wavelength": "wavelength {} nm",
    "immersion": "immersion index {}",
    "excitation": "excitation {} nm",
    "pinhole": "pinhole {} Airy units",
    "sample_index": "sample's index {}",
    "depth": "depth {} µm",
    "offset": "camera's offset {} grey levels",
    "iterations": "{} accelerated Richardson-Lucy iterations before the network",
}
_CHOICES = {
    "variant": "{} weights",
    "aggregation": "{} aggregation of blocks",
    "beta": "{} schedule of β",
}
#: How each switch reads when it is on. Those of restoring are worded with its other settings.
SWITCHES = {
    "color": "in luminance and chrominance",
    "remove_doubtful": "counting as noise what could not be told from the specimen",
    "keep_light": "restoring the light of dim objects that were detected in the noisy data",
}
#: More channels than this are summed up, and not listed.
_MOST_LISTED = 4


def unsaved(name: str) -> str:
    """What a stored recipe has in place of a setting that is not plain data, such as a mask."""
    return f"(a {name} that was not saved)"


def setting_phrases(values: Options, *, restoring: bool) -> list[str]:
    worded = _restoring(values) if restoring else {}
    return [*worded.values(), *(_setting(n, v) for n, v in values.items() if n not in worded)]


def channel_phrases(channels: Sequence[Options], names: Sequence[str]) -> list[str]:
    """Of those of these parameters that were derived for each channel."""
    columns = {name: [channel.get(name) for channel in channels] for name in names}
    return [
        NUMBERS[name].format(by_channel(values))
        for name, values in columns.items()
        if name in NUMBERS and values and all(isinstance(one, int | float | str) for one in values)
    ]


def by_channel(values: Sequence[Any]) -> str:
    """Such as "5", "5, 5 and 7", or "5 to 9"."""
    texts = list(map(_number, values))
    if len(set(texts)) == 1:
        return texts[0]
    if len(values) > _MOST_LISTED:
        return f"{_number(min(values))} to {_number(max(values))}"
    return listing(texts)


def listing(texts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def _number(value: Any) -> str:
    """To four digits, and with no exponent for what a camera counts."""
    return f"{float(f'{value:.4g}'):.10g}" if isinstance(value, float) else str(value)


def _restoring(values: Options) -> dict[str, str]:
    """What was undone and filled in, by the parameter that says so."""
    worded = {}
    if "width" in values:
        width = _number(values["width"])
        worded["width"] = f"undoing a Gaussian blur with a standard deviation of {width} pixels"
    if "psf" in values:
        worded["psf"] = f"undoing the blur of a given PSF{_size(values['psf'])}"
    if "mask" in values:
        worded["mask"] = "filling in pixels that were marked with a mask"
    if "fill_nan" in values or not worded:
        worded["fill_nan"] = "filling in missing (NaN) pixels"
    return worded


def _size(rows: Any) -> str:
    if isinstance(rows, list) and rows and isinstance(rows[0], list):
        return f" of {len(rows)} × {len(rows[0])} pixels"
    return ""


def _setting(name: str, value: Any) -> str:
    if name == "model":
        return "a custom model" if value == unsaved(name) else f"model {Path(str(value)).name}"
    if name == "psf":
        sizes = dict.fromkeys(" × ".join(map(str, one["shape"])) for one in value)
        return f"a given PSF of {listing(list(sizes))} voxels"
    if name == "spacing":
        return f"voxels of {' × '.join(map(_number, value))} µm"
    if isinstance(value, list) and name in NUMBERS:
        return NUMBERS[name].format(by_channel(value))
    if name in SWITCHES:
        return SWITCHES[name]
    return (NUMBERS | _CHOICES).get(name, f"{name} {{}}").format(_number(value))
