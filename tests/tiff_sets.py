"""OME-TIFF sets, Micro-Manager stacks, and makers' TIFFs, laid out as the real ones are."""

import json
import struct

import numpy as np
import tifffile

from napari_hush.io.reading import list_all

PLANE = (6, 8)


def pixels(*shape, start=0):
    """No two values are the same, so that a misplaced plane shows."""
    shape = (*shape, *PLANE)
    return np.arange(start, start + np.prod(shape)).astype(np.uint16).reshape(shape)


def listed(paths):
    """Each image's entry, by the names of its file and its part."""
    found = {}
    for path, entries in list_all(sorted(paths)):
        if isinstance(entries, ValueError):
            raise entries
        for entry in entries:
            assert (path.name, entry.part) not in found
            found[path.name, entry.part] = entry
    return found


def assert_image(entry, axes, data):
    image = entry.open()
    assert image.axes == axes
    np.testing.assert_array_equal(np.asarray(image.data), data, strict=True)
    return image


def uuid(number):
    return f"urn:uuid:00000000-0000-0000-0000-{number:012d}"


def ome(body, number=None):
    own = "" if number is None else f' UUID="{uuid(number)}"'
    return f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"{own}>{body}</OME>'


def image(inner, *, z=1, c=1, t=1, size=0.2, order="XYZCT", after=""):
    channels = "".join(f'<Channel Name="ch{n}" SamplesPerPixel="1"/>' for n in range(c))
    return (
        f'<Image><Pixels DimensionOrder="{order}" Type="uint16" SizeX="{PLANE[1]}" '
        f'SizeY="{PLANE[0]}" SizeZ="{z}" SizeC="{c}" SizeT="{t}" PhysicalSizeX="{size}" '
        f'TimeIncrement="2">{channels}{inner}</Pixels>{after}</Image>'
    )


def planes_in(name, number, **attributes):
    stated = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f'<TiffData{stated}><UUID FileName="{name}">{uuid(number)}</UUID></TiffData>'


def binary_only(name, number):
    return f'<BinaryOnly MetadataFile="{name}" UUID="{uuid(number)}"/>'


def write(path, data, xml=None, **options):
    tifffile.imwrite(
        path, data, description=xml, metadata=None, photometric="minisblack", ome=False, **options
    )


def _page(at, plane, xml, extra=b'{"Camera":"x"}\0\0'):
    """One page at an offset. Its pointer to the next page is left at zero."""
    text = xml.encode() + b"\0\0"[: 2 - len(xml.encode()) % 2] if xml else b""
    start = at + 6 + 12 * (11 if xml else 10)
    end = start + plane.nbytes
    tags = [
        *((256, 4, 1, plane.shape[1]), (257, 4, 1, plane.shape[0]), (258, 3, 1, 16)),
        *((259, 3, 1, 1), (262, 3, 1, 1), (273, 4, 1, start), (277, 3, 1, 1)),
        *((278, 3, 1, plane.shape[0]), (279, 4, 1, plane.nbytes), (51123, 2, len(extra), end)),
    ]
    if xml:
        tags.append((270, 2, len(text), end + len(extra)))
    table = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *t) for t in sorted(tags))
    return table + bytes(4) + plane.tobytes() + extra + text, at + len(table)


def _chain(stored, planes, xml=""):
    """Appends pages to a file's bytes, and gives the offsets of each page and of its pixels."""
    offsets, pointer = [], 4
    for plane in planes:
        at = len(stored)
        struct.pack_into("<I", stored, pointer, at)
        page, pointer = _page(at, plane, "" if offsets else xml)
        stored += page
        offsets.append((at, pointer + 4))
    return offsets


def write_mmstack(path, planes, xml="", **planned):
    """`planes` are by (position, t, z, c). The index lies in front, with room to spare."""
    summary = json.dumps({"MicroManagerVersion": "2", "Prefix": "a", "Frames": 1, **planned})
    summary = summary.encode() + b" " * (len(summary) % 2)
    index, room = 40 + len(summary), len(planes) + 2
    fields = (0, 54773648, index, 483765892, 0, 99384722, 0, 2355492, len(summary))
    stored = bytearray(b"II*\0" + struct.pack("<9I", *fields) + summary)
    stored += struct.pack("<2I", 3453623, room) + bytes(20 * room)
    offsets = _chain(stored, planes.values(), xml)
    for row, ((position, t, z, c), (at, _)) in enumerate(zip(planes, offsets, strict=True)):
        struct.pack_into("<5I", stored, index + 8 + 20 * row, c, z, t, position, at)
    path.write_bytes(stored)


def write_ndtiff(folder, files):
    """`files` have planes by (position, t, z) under each name."""
    index = b""
    for name, planes in files.items():
        stored = bytearray(b"II*\0" + struct.pack("<6I", 0, 483729, 3, 0, 2355492, 2) + b"{}")
        for place, (_, start) in zip(planes, _chain(stored, planes.values()), strict=True):
            axes = json.dumps(dict(zip(("position", "time", "z"), place, strict=True)))
            for text in (axes, name):
                index += struct.pack("<I", len(text)) + text.encode()
            index += struct.pack("<8I", start, PLANE[1], PLANE[0], 1, 0, 0, 0, 0)
        (folder / name).write_bytes(stored)
    (folder / "NDTiff.index").write_bytes(index)


def write_scanimage(path, pages, settings, first_frame=1):
    """As from version 2016 on: a BigTIFF with the settings in each page's Software tag."""
    software = "".join(f"SI.{key} = {value}\n" for key, value in settings.items())
    options = {"software": software, "resolution": (2e4, 4e4), "resolutionunit": "CENTIMETER"}
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for page in pages:
            description = f"frameNumbers = 9999\nframeNumberAcquisition = {first_frame}\n"
            file.write(page, description=description, metadata=None, **options)


def write_old_scanimage(path, pages, description):
    """A classic TIFF of evenly spaced pages, with the settings in each one's description."""
    with tifffile.TiffWriter(path) as file:
        for page in pages:
            file.write(page, description=description, metadata=None)


def write_sem(path, *tags):
    """Each tag is a code and its text or number. The resolution is one for printing."""
    extra = [(c, "d", 1, v) if isinstance(v, float) else (c, "s", 0, v) for c, v in tags]
    write(path, pixels(), resolution=(64, 64), resolutionunit="INCH", extratags=extra)


def write_lsm(path, data):
    """`data` are by tile, position, Z and C. A thumbnail follows each page."""
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    info["MagicNumber"], info["StructureSize"] = 0x0400494C, info.nbytes
    for name, length in zip(["M", "P", "Z", "Channels", "Y", "X"], data.shape, strict=True):
        info[f"Dimension{name}"] = length
    tags = [(34412, "B", info.nbytes, info.tobytes(), True)]
    grey = {"photometric": "minisblack", "planarconfig": "separate", "metadata": None}
    with tifffile.TiffWriter(path) as file:
        for page in data.reshape(-1, *data.shape[-3:]):
            file.write(page, extratags=tags, **grey)
            file.write(np.ones((4, 5, 3), np.uint8), subfiletype=1, metadata=None)


def write_stk(path, data):
    """One page, which the other planes follow without tags."""
    # Each plane has a Z distance, and days and times of creation and change.
    rows = [value for n in range(len(data)) for value in (1, 2, 2455000, n, 2455000, n)]
    tags = [(33628, "I", 2, (0, 0), True), (33629, "2I", len(rows) // 2, rows, True)]
    write(path, data[0], extratags=tags)
    with tifffile.TiffFile(path) as file:
        entries = [file.pages.first.tags[code].offset for code in (33628, 33629)]
    stored = bytearray(path.read_bytes() + data[1:].tobytes())
    for entry, count in zip(entries, (1, len(data)), strict=True):
        struct.pack_into("<I", stored, entry + 4, count)
    path.write_bytes(stored)
