"""What OME-XML says of where its images' planes lie. No file is opened here."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tifffile import TiffPage

from napari_hush.errors import HushError


class FileReference(NamedTuple):
    """With neither a name nor a UUID, it means the file that holds the XML."""

    name: str = ""
    uuid: str = ""

    @property
    def base_name(self) -> str:
        # This splits at either kind of slash.
        return PureWindowsPath(self.name).name


class PlaneRun(NamedTuple):
    """A TiffData element: pages that follow each other in one file."""

    file: FileReference
    first_page: int
    #: None stands for all of the file's pages.
    plane_count: int | None
    #: Its first plane's index along Z, C and T.
    start: dict[str, int]


@dataclass(frozen=True)
class OmeImage:
    element: Element
    pixels: Element
    runs: list[PlaneRun]
    #: For each of Z, C and T that has another axis folded into it, that axis's type and length.
    modulo: dict[str, tuple[str, int]]

    @property
    def files(self) -> list[FileReference]:
        return list(dict.fromkeys(run.file for run in self.runs))

    def lengths(self, samples: int) -> dict[str, int]:
        """Of Z, C and T in pages, the slowest first. SizeC counts each sample of a page."""
        order = reversed(self.pixels.attrib["DimensionOrder"][2:])
        lengths = {axis: int(self.pixels.attrib[f"Size{axis}"]) for axis in order}
        if lengths["C"] % samples == 0:
            lengths["C"] //= samples
        return lengths

    @property
    def samples(self) -> int | None:
        channel = self.pixels.find("{*}Channel[@SamplesPerPixel]")
        return None if channel is None else int(channel.attrib["SamplesPerPixel"])

    def describes(self, page: TiffPage) -> bool:
        size = int(self.pixels.attrib["SizeY"]), int(self.pixels.attrib["SizeX"])
        same_samples = self.samples in (None, page.samplesperpixel)
        return same_samples and size == (page.imagelength, page.imagewidth)

    def parts(self) -> Iterator[tuple[str, dict[str, slice]]]:
        """The separate images that Modulo folded into it: a name, and a share of Z, C and T."""
        for indices in product(*(range(length) for _, length in self.modulo.values())):
            names, shares = [], {}
            for (axis, (kind, length)), index in zip(self.modulo.items(), indices, strict=True):
                names.append(f"{kind}{index}")
                shares[axis] = slice(index, None, length)
            yield "_".join(names), shares


class Description:
    def __init__(self, root: Element) -> None:
        stub = root.find("{*}BinaryOnly")
        #: Where the real description is, if this one only points to it.
        self.elsewhere: FileReference | None = None
        if stub is not None:
            self.elsewhere = FileReference(stub.get("MetadataFile", ""), stub.get("UUID", ""))
        self.embeds_pixels = any(data.text for data in root.iterfind(".//{*}Pixels/{*}BinData"))
        annotations = root.iterfind("{*}StructuredAnnotations/{*}XMLAnnotation")
        by_id = {annotation.get("ID"): annotation for annotation in annotations}
        self.images = [_image(element, by_id) for element in root.iterfind("{*}Image")]
        instruments = root.findall("{*}Instrument")
        for image in self.images:
            # An Image element is handed on without the root, so it takes its objective along.
            image.element.extend(_objective(image.element, instruments))
        #: The numbers of the images that have planes in each file.
        self.images_in: dict[FileReference, list[int]] = defaultdict(list)
        for number, image in enumerate(self.images):
            for file in image.files:
                self.images_in[file].append(number)
        self._by_name: dict[str, list[FileReference]] = defaultdict(list)
        self._by_uuid: dict[str, list[FileReference]] = defaultdict(list)
        for file in self.images_in:
            self._by_name[file.base_name].append(file)
            self._by_uuid[file.uuid].append(file)

    def named(self, name: str) -> list[FileReference]:
        return self._by_name.get(name, [])

    def identified(self, uuid: str) -> FileReference | None:
        """A UUID that a careless program gave to several files identifies none."""
        files = self._by_uuid.get(uuid, [])
        return files[0] if uuid and len(files) == 1 else None


@lru_cache(maxsize=2)
def parse(xml: str) -> Description:
    try:
        return Description(ElementTree.fromstring(xml))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise HushError(f"its OME-XML is damaged ({error}).") from error


def _image(element: Element, annotations: Mapping[str | None, Element]) -> OmeImage:
    (pixels,) = element.findall("{*}Pixels")
    runs = [run for data in pixels.iterfind("{*}TiffData") if (run := _run(data)).plane_count != 0]
    modulo = {}
    for reference in element.iterfind(".//{*}AnnotationRef"):
        for along in annotations.get(reference.get("ID"), Element("")).iterfind(".//{*}Modulo/*"):
            if (length := _modulo_length(along)) > 1:
                # The type goes into a file's name.
                kind = "".join(filter(str.isalnum, along.get("Type", "other")))
                modulo[along.tag[-1]] = kind, length
    return OmeImage(element, pixels, runs, modulo)


def _objective(image: Element, instruments: Sequence[Element]) -> list[Element]:
    """The one that the image names, or else its instrument's only one. Empty if that is open."""
    if (used := image.find("{*}InstrumentRef")) is not None:
        instruments = [one for one in instruments if one.get("ID") == used.get("ID")]
    listed = [lens for one in instruments for lens in one.iterfind("{*}Objective")]
    if (settings := image.find("{*}ObjectiveSettings")) is not None:
        listed = [lens for lens in listed if lens.get("ID") == settings.get("ID")]
    elif used is None:
        return []
    return listed if len(listed) == 1 else []


def _run(data: Element) -> PlaneRun:
    file = FileReference()
    if (uuid := data.find("{*}UUID")) is not None:
        file = FileReference(uuid.get("FileName", ""), (uuid.text or "").strip())
    count = data.get("PlaneCount") or data.get("NumPlanes") or ("1" if "IFD" in data.attrib else "")
    start = {axis: int(data.get(f"First{axis}", 0)) for axis in "ZCT"}
    return PlaneRun(file, int(data.get("IFD", 0)), int(count) if count else None, start)


def _modulo_length(along: Element) -> int:
    if labels := along.findall("{*}Label"):
        return len(labels)
    span = float(along.attrib["End"]) - float(along.attrib["Start"])
    # A step such as 0.1 leaves the quotient a hair under a whole number.
    return math.floor(round(span / (float(along.get("Step", 1)) or math.inf), 6)) + 1


def narrowed(image: OmeImage, kept: Mapping[str, Sequence[int]]) -> Element:
    """A new Image element, for the planes at the indices that are kept of Z, C and T."""
    places = {axis: {old: new for new, old in enumerate(kept[axis])} for axis in "ZCT"}
    pixels = Element(image.pixels.tag, image.pixels.attrib)
    for axis in "ZCT":
        samples = (image.samples or 1) if axis == "C" else 1
        pixels.set(f"Size{axis}", str(len(kept[axis]) * samples))
    channels = image.pixels.findall("{*}Channel")
    pixels.extend(channel for number, channel in enumerate(channels) if number in places["C"])
    for plane in image.pixels.iterfind("{*}Plane"):
        place = {f"The{axis}": places[axis].get(int(plane.get(f"The{axis}", 0))) for axis in "ZCT"}
        if None not in place.values():
            moved = {key: str(index) for key, index in place.items()}
            pixels.append(Element(plane.tag, plane.attrib | moved))
    element = Element(image.element.tag, image.element.attrib)
    element.extend(pixels if child is image.pixels else child for child in image.element)
    return element
