"""Files with a place and times, and napari's way of opening them."""

import numpy as np
import tifffile
from napari.components import ViewerModel
from napari.layers import Layer
from npe2 import PluginManager

from napari_hush.image.image import Image
from napari_hush.io.saving import save_image
from napari_hush.layers import tracing
from napari_hush.layers.snapshot import Snapshot

TIMES = [0.0, 30.0, 75.0, 90.0]


def write_recorded(path, axes="TCYX"):
    """Four uneven frames of two channels, at 1 mm along X and 2 mm along Y."""
    shape = [{"T": 4, "C": 2}[axis] for axis in axes[:2]]
    places = [dict(zip(axes, index, strict=False)) for index in np.ndindex(*shape)]
    stage = {"PositionX": 1.0, "PositionXUnit": "mm", "PositionY": 2.0, "PositionYUnit": "mm"}
    units = {"DeltaTUnit": "s", "ExposureTimeUnit": "ms"}
    metadata = {
        "axes": axes,
        "PhysicalSizeX": 0.2,
        "PhysicalSizeY": 0.2,
        "Channel": {
            "Name": ["DAPI", "GFP"],
            "EmissionWavelength": [461, 510],
            "Color": [65535, 16711935],
        },
        "Plane": [
            {
                "DeltaT": TIMES[at["T"]] + at["C"] / 2,
                "ExposureTime": 10.0 + at["C"],
                **stage,
                **units,
            }
            for at in places
        ],
    }
    data = np.random.default_rng(0).integers(0, 255, (*shape, 6, 8), np.uint8)
    tifffile.imwrite(path, data, photometric="minisblack", metadata=metadata)
    return path


def opened(paths, **options):
    """The layer list of a new viewer."""
    PluginManager.instance().discover()
    viewer = ViewerModel()
    viewer.open(paths, **{"plugin": "napari", **options})
    return viewer.layers


def watched(paths, **options):
    """As `opened`, in a viewer that Hush has met, as it has once a panel was open."""
    tracing.watch(layers := opened(paths, **options))
    return layers


def written(image, path, **options):
    """Save a layer, a part of one or an array, and give what the format could not keep."""
    if isinstance(image, Layer):
        image = Snapshot.of(image)
    image = image.for_saving() if isinstance(image, Snapshot) else Image.of(image)
    return save_image(image, path, **options)
