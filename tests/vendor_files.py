"""Small files in the microscope makers' formats, for which the libraries have no writers."""

import struct
import zlib
from xml.sax.saxutils import quoteattr

import imagecodecs
import mrcfile
import numpy as np


def noise(*shape, dtype="uint16"):
    """No pixel is zero, so that one which was not read shows."""
    return np.random.default_rng(shape).integers(1, 250, shape).astype(dtype)


_CZI_TYPES = {("uint8", 1): 0, ("uint16", 1): 1, ("float32", 1): 2, ("uint8", 3): 3}
_CZI_TYPES |= {("uint16", 3): 4, ("uint8", 4): 9, ("complex64", 1): 10, ("float64", 1): 13}


def czi_block(pixels, *, rgb=False, compression=0, scale=1, level=0, part=0, **more):
    """`more` has its starts by letter, and may have `stack`, `tags` and a `valid` mask."""
    pixels = pixels if rgb else pixels[..., None]
    stack, tags, valid = more.pop("stack", {}), more.pop("tags", ""), more.pop("valid", None)
    rows, columns, samples = pixels.shape[-3:]
    spans = {"X": (columns * scale, columns), "Y": (rows * scale, rows)}
    spans |= {letter: (n, n) for letter, n in reversed(stack.items())}
    spans |= {letter: (1, 1) for letter in more if letter not in spans}
    dimensions = b"".join(
        struct.pack("<4siifi", letter.encode(), more.get(letter, 0), size, 0, stored)
        for letter, (size, stored) in spans.items()
    )
    kind = _CZI_TYPES[pixels.dtype.name, samples]

    def entry(position):
        fields = b"DV", kind, position, part, compression, level, len(spans)
        return struct.pack("<2siqiiB5xi", *fields) + dimensions

    content, mask = _czi_encoded(pixels, compression), b""
    if valid is not None:
        bits = np.packbits(valid, axis=1)
        mask = bytes.fromhex("67eae3cbfc5b2b49a16aece378031448")
        mask += struct.pack("<5i", 16 + bits.size, columns, rows, 0, bits.shape[1]) + bits.tobytes()
    return entry, f"<METADATA><Tags>{tags}</Tags></METADATA>".encode(), content, mask


def _czi_encoded(pixels, compression):
    if compression == 1:
        return imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels.squeeze()))
    if compression == 4:
        return imagecodecs.jpegxr_encode(np.ascontiguousarray(pixels.squeeze()), level=1.0)
    stored = (
        pixels[..., [2, 1, 0, 3][: pixels.shape[-1]]] if pixels.shape[-1] > 1 else pixels
    ).tobytes()
    if compression == 2:
        return imagecodecs.lzw_encode(stored)
    if compression == 5:
        return imagecodecs.zstd_encode(stored)
    if compression == 6:
        return b"\3\1\1" + imagecodecs.zstd_encode(stored[::2] + stored[1::2])
    return stored + b"\0" * (compression >= 100)


def czi_planes(data, **more):
    """The blocks of an array along T, C, Z, Y and X."""
    return [
        czi_block(data[t, c, z], T=t, C=c, Z=z, **more) for t, c, z in np.ndindex(data.shape[:3])
    ]


def write_czi(path, blocks, dimensions="", stamps=None, *, settings="", instrument=""):
    sizes = {"X": 2e-7, "Y": 2.5e-7, "Z": 1e-6}
    scaling = "".join(f'<Distance Id="{a}"><Value>{n}</Value></Distance>' for a, n in sizes.items())
    xml = (
        f"<ImageDocument><Metadata><Scaling><Items>{scaling}</Items></Scaling><Information><Image>"
        f"<Dimensions>{dimensions}</Dimensions>{settings}</Image>{instrument}</Information>"
        "</Metadata></ImageDocument>"
    ).encode()
    with path.open("wb") as file:

        def segment(name, content):
            position = file.tell()
            file.write(struct.pack("<16sqq", name, len(content), len(content)) + content)
            return position

        segment(b"ZISRAWFILE", bytes(512))
        entries = []
        for entry, tags, content, mask in blocks:
            entries.append(entry(file.tell()))
            header = struct.pack("<iiq", len(tags), len(mask), len(content)) + entries[-1]
            segment(b"ZISRAWSUBBLOCK", header.ljust(256, b"\0") + tags + content + mask)
        metadata = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
        attachments = 0
        if stamps:
            entry = struct.pack("<2s10xq20x8s80s", b"A1", file.tell(), b"CZTIMS", b"TimeStamps")
            content = struct.pack(f"<ii{len(stamps)}d", 0, len(stamps), *stamps)
            segment(b"ZISRAWATTACH", struct.pack("<i12x128s112x", len(content), entry) + content)
            attachments = segment(b"ZISRAWATTDIR", struct.pack("<i252x", 1) + entry)
        index = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
        file.seek(32)
        file.write(struct.pack("<ii44xqqiq", 1, 0, index, metadata, 0, attachments))
    return path


def _variant(name, value):
    if isinstance(value, list):
        value = {f"a{number}": one for number, one in enumerate(value)}
    if isinstance(value, dict):
        return f"<{name}>{''.join(_variant(*pair) for pair in value.items())}</{name}>"
    kind = {bool: "bool", int: "lx_int32", float: "double", str: "CLxStringW"}[type(value)]
    return f'<{name} runtype="{kind}" value={quoteattr(str(value))}/>'


def nd2_times(count):
    return 1, {"uiCount": count, "dStart": 0.0, "dPeriod": 2000.0, "dDuration": 0.0}


def nd2_depths(count):
    return 4, {"uiCount": count, "dZStep": 0.5}


def nd2_positions(*names):
    points = [{"dPosX": 100.0 * n, "dPosY": 7.0, "dPosName": one} for n, one in enumerate(names)]
    return 2, {"uiCount": len(names), "Points": points}


def write_nd2(
    path, frames, loops=(), channels=(("GFP", 0x00FF00, 1),), *, zipped=False, ms=None, **more
):
    """`frames` run along frames, Y, X and components. A channel has a name, BGR and components.

    `more` may have further entries of the `picture` and of each `plane`, and a `summary`.
    """
    _, height, width, components = frames.shape
    row_bytes = -(-width * components * frames.itemsize // 4) * 4
    bits = 8 * frames.itemsize
    attributes = {"uiWidth": width, "uiWidthBytes": row_bytes, "uiHeight": height}
    attributes |= {"uiComp": components, "uiBpcInMemory": bits, "uiBpcSignificant": bits}
    attributes |= {"uiSequenceCount": len(frames), "eCompression": 0 if zipped else 2}
    probe = {"m_sName": "dye"}
    planes = [
        {"sDescription": name, "uiColor": color, "uiCompCount": n, "pFluorescentProbe": probe}
        | more.get("plane", {})
        for name, color, n in channels
    ]
    picture = {"bCalibrated": True, "dCalibration": 0.2} | more.get("picture", {})
    picture["sPicturePlanes"] = {"uiCount": len(planes), "sPlaneNew": planes}
    described = {b"ImageAttributesLV!": attributes, b"ImageMetadataSeqLV|0!": picture}
    if "summary" in more:
        described[b"ImageTextInfoLV!"] = {"TextInfoItem_5": more["summary"]}
    experiment = {}
    for kind, parameters in reversed(loops):
        inner = {"ppNextLevelEx": [experiment]} if experiment else {}
        experiment = {"eType": kind, "uLoopPars": parameters, **inner}
    if experiment:
        described[b"ImageMetadataLV!"] = experiment
    chunks = {}
    for number, frame in enumerate(frames):
        rows = b"".join(row.tobytes().ljust(row_bytes, b"\0") for row in frame)
        chunks[b"ImageDataSeq|%d!" % number] = bytes(8) + (zlib.compress(rows) if zipped else rows)
    chunks |= {name: _variant("variant", one).encode() for name, one in described.items()}
    if ms is not None:
        chunks[b"CustomData|AcqTimesCache!"] = np.array(ms, "<f8").tobytes()
    ending = b"ND2 CHUNK MAP SIGNATURE 0000001!"
    with path.open("wb") as file:

        def chunk(name, content, room):
            place = struct.pack("<QQ", file.tell(), len(content))
            file.write(struct.pack(f"<IIQ{room}s", 0x0ABECEDA, room, len(content), name) + content)
            return name + place

        chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32)
        index = b"".join(chunk(name, content, 4072) for name, content in chunks.items())
        index += ending + struct.pack("<Q", file.tell())
        chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", index, 32)
    return path


def write_old_nd2(path, data):
    """Along Z, C, Y and X."""
    depth, count, height, width = data.shape
    planes = {
        f"_{n:02}": {"OpticalConfigName": f"dye {n}", "Color": 0xFF, "CompCount": 1}
        for n in range(count)
    }
    picture = {"Calibration": 0.2, "Calibrated": True}
    picture["PicturePlanes"] = {"Count": count, "CompCount": count, "Plane": planes}
    stack = {"Count": depth, "ZHome": 0.0, "ZStep": 0.5, "ZLow": 0.0, "ZHigh": 9.0}
    header = struct.pack(">I4siihBB2x", 22, b"ihdr", height, width, 1, 15, 7)
    boxes = [(b"jP  ", b"jP  ", b"\r\n\x87\n"), (b"jp2h", b"jp2h", header)]
    for plane in data.reshape(-1, height, width):
        stream = imagecodecs.jpeg2k_encode(plane, codecformat="j2k", reversible=True)
        boxes.append((b"jp2c", b"LUNK", stream))
    described = [(b"VCAL", {"Version": 1}), (b"VIMD", picture)] * depth
    for kind, one in [*described, (b"AIM1", {"Type": 4, "LoopPars": stack})]:
        boxes.append((b"xml ", kind, _variant("variant", one).encode()))
    content, index = b"", len(boxes).to_bytes(4, "big")
    for box, kind, inner in boxes:
        index += struct.pack("<4s4sQ", box, kind, len(content))
        content += struct.pack(">I4s", 8 + len(inner), box) + inner
    ending = struct.pack("<32sQ", b"LABORATORY IMAGING ND BOX MAP 00", len(index) + 40)
    path.write_bytes(content + index + ending)
    return path


#: Each dimension's number, its origin, its step and their unit. L is the emission and M the tile.
_LIF_DIMENSIONS = {
    "X": (1, 0, 2e-7, "m"),
    "Y": (2, 0, 2.5e-7, "m"),
    "Z": (3, 5e-6, 1e-6, "m"),
    "T": (4, 0, 2, "s"),
    "L": (5, 5e-7, 1e-8, "m"),
    "M": (10, 0, 1, ""),
}


def lif_image(name, data, axes, attachments="", padding=0):
    """`axes` are those of `data` as it is stored. S holds blue, green and red.

    `padding` is the number of unused values after each row.
    """
    x = axes.index("X")
    rows = np.pad(data.reshape(*data.shape[:x], -1), [(0, 0)] * x + [(0, padding)])
    strides = np.empty_like(rows, order="C").strides[:x] + np.array(data, order="C").strides[x:]
    strides = dict(zip(axes, strides, strict=True))
    dimensions = channels = ""
    for axis, length in zip(axes, data.shape, strict=True):
        if axis in _LIF_DIMENSIONS:
            kind, origin, step, unit = _LIF_DIMENSIONS[axis]
            dimensions += (
                f'<DimensionDescription DimID="{kind}" NumberOfElements="{length}" Unit="{unit}" '
                f'Origin="{origin}" Length="{step * (length - 1)}" BytesInc="{strides[axis]}" '
                'BitInc="0"/>'
            )
    colour = "S" if "S" in axes else "C"
    for number in range(data.shape[axes.index(colour)] if colour in axes else 1):
        channels += (
            f'<ChannelDescription DataType="{int(data.dtype.kind == "f")}" '
            f'ChannelTag="{3 - number if colour == "S" else 0}" Resolution="{8 * data.itemsize}" '
            f'LUTName="{["Green", "Magenta", "Blue"][number]}" '
            f'BytesInc="{number * strides.get(colour, 0)}" BitInc="0" IsLUTInverted="0" '
            'NameOfMeasuredQuantity="" Min="0" Max="255" Unit=""/>'
        )
    description = f"<Channels>{channels}</Channels><Dimensions>{dimensions}</Dimensions>"
    image = f"<Image><ImageDescription>{description}</ImageDescription>{attachments}</Image>"
    return name, image, rows.tobytes()


def lif_stamps(seconds):
    """They count tenths of a microsecond from the year 1601."""
    stamps = (f"{132 * 10**15 + round(1e3 * one) * 10**4:x}" for one in np.ravel(seconds))
    return f"<TimeStampList>{' '.join(stamps)}</TimeStampList>"


def write_lif(path, *images):
    elements = blocks = b""
    for number, (name, image, content) in enumerate(images):
        memory = f'<Memory Size="{len(content)}" MemoryBlockID="Block_{number}"/>'
        elements += (
            f"<Element Name={quoteattr(name)}><Data>{image}</Data>{memory}</Element>".encode()
        )
        key = f"Block_{number}".encode("utf-16-le")
        header = struct.pack(
            "<IIBQBI", 0x70, 14 + len(key), 0x2A, len(content), 0x2A, len(key) // 2
        )
        blocks += header + key + content
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Data><Experiment/></Data>'
        f"<Children>{elements.decode()}</Children></Element></LMSDataContainerHeader>"
    ).encode("utf-16-le")
    path.write_bytes(struct.pack("<IIBI", 0x70, 5 + len(xml), 0x2A, len(xml) // 2) + xml + blocks)
    return path


def write_dv(path, data, order="CTZ", byte_order="<", stage=None):
    """Along T, C, Z, Y and X. `stage` is X at each time point, and asks for an extended header."""
    times, count, depth, height, width = data.shape
    stored = ["TCZ".index(axis) for axis in order]
    extended = b""
    if stage is not None:
        floats = np.zeros((times, count, depth, 40), f"{byte_order}f4")
        floats[..., 9], floats[..., 10] = (
            3.0 * np.arange(times)[:, None, None],
            np.c_[stage][..., None],
        )
        floats[..., 18] = 488
        extended = floats.transpose(*stored, 3).tobytes()
    header = bytearray(1024)
    for place, layout, values in [
        (0, "4i", (width, height, times * count * depth, 6)),
        (40, "3f", (0.2, 0.25, 1)),
        (92, "iH", (len(extended), 0xC0A0)),
        (128, "2h", (8, 32)),
        (180, "2H", (min(times, 2**16 - 1), ["CTZ", "TZC", "TCZ"].index(order))),
        (196, "3h", (count, 525, 632)),
    ]:
        struct.pack_into(byte_order + layout, header, place, *values)
    content = data.transpose(*stored, 3, 4).astype(f"{byte_order}u2").tobytes()
    path.write_bytes(header + extended + content)
    return path


def write_mrc(path, data, extended=b"", **fields):
    with mrcfile.new(path, data) as file:
        file.voxel_size = 2, 3, 4
        file.set_extended_header(np.frombuffer(extended, "V1"))
        for name, value in fields.items():
            file.header[name] = value
    return path


def patch(path, place, content):
    with path.open("r+b") as file:
        file.seek(place)
        file.write(content)
    return path
