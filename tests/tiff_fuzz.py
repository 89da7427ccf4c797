"""Damages small TIFFs of every kind at random. Each must be refused, or be read and saved.

For a long run: python -m tests.tiff_fuzz FIRST_SEED COUNT
"""

import contextlib
import faulthandler
import logging
import random
import re
import shutil
import struct
import sys
import tempfile
import traceback
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from napari_hush.errors import HushError
from napari_hush.io.reading import list_images
from napari_hush.io.saving import save_image
from napari_hush.io.tiff import reading as tiff_reading
from tests import tiff_sets as sets
from tests.tiff_sets import pixels, write

SECONDS, MORE_MEMORY = 60, 2**30
INTEGERS = (0, 1, 2, 3, 8, 255, 2**16 - 1, 2**16, 2**24, 2**31 - 1, 2**31, 2**32 - 1)
WORDS = (b"0", b"-1", b"2", b"7", b"nan", b"Inf", b"1e999", b"1e-320", b"x", b"true", b"[]", b"")
#: Leaves room to put a long word in place of a number.
ONE = "1".zfill(12)


def write_samples(folder):
    """Each in a folder of its own."""

    def path(name):
        (folder / name).mkdir()
        return folder / name / name

    write(path("plain.tif"), pixels(9), resolution=(40, 40), resolutionunit="CENTIMETER")
    write(path("lzw.tif"), pixels(2), compression="lzw", rowsperstrip=2, predictor=True)
    write(path("big.tif"), pixels(2), bigtiff=True, byteorder=">", compression="zstd")
    colour = np.resize(pixels(), (20, 40, 3)).astype("u1")
    tifffile.imwrite(path("tiles.tif"), colour, tile=(16, 16), compression="jpeg")
    tifffile.imwrite(path("shaped.tif"), pixels(2, 5), metadata={"axes": "TAYX"})
    appended = path("appended.tif")
    for frame in pixels(3, 2):
        tifffile.imwrite(appended, frame, append=True, metadata={"axes": "CYX"})
    numbers = ("spacing", "finterval", "fps", "xorigin", "yorigin", "min", "max", "c0", "c1")
    header = dict.fromkeys(numbers, ONE) | {"axes": "TZCYX", "unit": "um", "cf": 0, "vunit": "a"}
    header |= {"Labels": ["a", "b"] * 4, "Ranges": (0.0, 9.0) * 2, "Info": "a = 1"}
    header |= {"LUTs": [np.ones((3, 256), "u1")] * 2, "ROI": b"Iout", "Properties": {"a": "b"}}
    tifffile.imwrite(path("imagej.tif"), pixels(2, 2, 2), imagej=True, metadata=header)
    write(path("counts.tif"), pixels(2), f"ImageJ=1\nimages={ONE}\nslices=2\nframes={ONE}\n")
    plane = f'<Plane TheZ="{ONE}" TheT="0" TheC="0" DeltaT="{ONE}" PositionX="{ONE}"/>'
    data = f'<TiffData IFD="0" FirstZ="{"0" * 12}" PlaneCount="{"4".zfill(12)}"/>'
    modulo = (
        '<StructuredAnnotations><XMLAnnotation ID="m"><Value><Modulo><ModuloAlongZ Start="0" '
        f'End="{ONE}" Step="{ONE}"/></Modulo></Value></XMLAnnotation></StructuredAnnotations>'
    )
    sizes = {"z": "4".zfill(12), "t": ONE, "size": ONE}
    folded = sets.image(data + plane, after='<AnnotationRef ID="m"/>', **sizes) + modulo
    write(path("modulo.ome.tif"), pixels(4), sets.ome(folded))
    write(path("copied.ome.tif"), pixels(4), sets.ome(sets.image(plane, **sizes)))
    places = {place: pixels() for place in np.ndindex(1, 2, 2, 1)}
    xml = sets.ome(sets.image(sets.planes_in("mm.ome.tif", 0), z=2, t=2))
    sets.write_mmstack(path("mm.ome.tif"), places, xml, Frames=2, Slices=2)
    stored = {place: pixels() for place in np.ndindex(2, 2, 1)}
    sets.write_ndtiff(path("nd.tif").parent, {"nd.tif": stored})
    counts = ("hStackManager.framesPerSlice", "hScan2D.logAverageFactor", "hFastZ.enable")
    settings = dict.fromkeys((*counts, "hRoiManager.scanFramePeriod"), ONE)
    settings |= {"hChannels.channelSave": "[1;2]", "hStackManager.numSlices": "2".zfill(12)}
    sets.write_scanimage(path("scanimage.tif"), pixels(8), settings)
    sets.write_sem(path("fei.tif"), (34682, f"[Scan]\r\nPixelWidth={ONE}\r\n"))
    sets.write_sem(path("zeiss.tif"), (34118, f"AP_IMAGE_PIXEL_SIZE\r\nSize = {ONE} nm\r\n"))
    sets.write_sem(path("gatan.tif"), (65003, "nm"), (65009, 0.5))
    sets.write_lsm(path("a.lsm"), pixels(1, 2, 2, 3))
    sets.write_stk(path("a.stk"), pixels(3))
    write(path("a.svs"), pixels(), f"Aperio Image Library\n8x6|MPP = {ONE}")
    source = list_images(folder / "imagej.tif/imagej.tif")[0].open()
    save_image(source, path("result.tif"))
    return sorted(folder.iterdir())


def tag_fields(path):
    """The offsets of each tag's code, type, count and value, and of each link to a page."""
    if path.suffix == ".index":
        return list(range(path.stat().st_size))
    with tifffile.TiffFile(path) as file:
        form = file.tiff
        ends = (0, 2, 4, form.tagsize - form.offsetsize, form.tagsize)
        tags = [tag for page in file.pages for tag in page.aspage().tags]
        return [tag.offset + n for tag in tags for n in ends] + [tag.valueoffset for tag in tags]


def damaged(stored, fields, rng):
    stored = bytearray(stored)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, kind = rng.randrange(len(stored) + 1), rng.randrange(12)
        numbers = list(re.finditer(rb"(?<=[=\"\[ ])\d[\d.]*", stored))
        if kind < 4 and numbers:
            start, end = rng.choice(numbers).span()
            word = rng.choice((*WORDS, *[b"9" * (end - start)] * 4))
            stored[start:end] = word.ljust(end - start)[: end - start]
        elif kind < 9:
            at = rng.choice(fields) if kind < 8 else at
            value = rng.choice((*INTEGERS, rng.randrange(20), *rng.choices(fields, k=4)))
            packed = struct.pack(">I" if stored[:1] == b"M" else "<I", value)
            length = rng.choice((2, 4))
            stored[at : at + length] = packed[:length]
        elif kind == 9:
            stored[at : at + 1] = rng.randbytes(1)
        elif kind == 10:
            stored[at:] = bytes(len(stored) - at)
        else:
            del stored[at:]
    return stored


def read_and_save(path, target):
    try:
        for entry in list_images(path)[:3]:
            image = entry.open().checked()
            save_image(replace(image, data=np.asarray(image.data)), target, overwrite=True)
    except HushError as error:
        # Running out of memory is reported as any other damage is, but must not come to pass.
        if isinstance(error.__cause__, MemoryError):
            raise


def limit_memory():
    """Where the system tells what is in use."""
    with contextlib.suppress(ImportError, OSError):
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + MORE_MEMORY,) * 2)


def run(seeds, folder):
    """The seeds that failed."""
    samples, work, failed = write_samples(folder), folder / "work", []
    fields = {path: tag_fields(path) for sample in samples for path in sample.iterdir()}
    for sample in samples:
        # Or else nothing would be tested but the refusal.
        assert list_images(sample / sample.name)[0].open().data.any(), sample.name
    limit_memory()
    for seed in seeds:
        rng, sample = random.Random(seed), samples[seed % len(samples)]
        shutil.copytree(sample, work, dirs_exist_ok=True)
        victim = rng.choice(sorted(sample.iterdir()))
        (work / victim.name).write_bytes(damaged(victim.read_bytes(), fields[victim], rng))
        # Every other round reads lazily.
        tiff_reading.LARGEST_READ = 2**25 * (seed // len(samples) % 2)
        print(f"seed {seed}: {sample.name}", flush=True)
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        try:
            read_and_save(work / sample.name, work / rng.choice(("out.tif", "out.ome.tif")))
        except Exception:
            traceback.print_exc(file=sys.stdout)
            failed.append(seed)
        shutil.rmtree(work)
    faulthandler.cancel_dump_traceback_later()
    return failed


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    faulthandler.enable()
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as name:
        failed = run(range(first, first + count), Path(name))
    sys.exit(f"Failed: {failed}" if failed else 0)
