"""Damages files at random, and reads each under a cap on memory and processor time.

    python -m tests.vendor_fuzzing ROUNDS FOLDER [FILES]

It prints each case that is neither read nor refused cleanly, and keeps its file in FOLDER. Without
FILES it writes its own. ROUNDS is a number of seeds, or their range as FIRST:END.
A crash or a hang ends it, and leaves that case as FOLDER/damaged.*.
"""

import random
import re
import resource
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
import psutil

from napari_hush import HushError
from napari_hush.io.reading import list_images
from tests import vendor_files as files

MOST_BYTES, MOST_SECONDS = 2**30, 10
#: Damage may change a shape, but must not make an image of nothing.
MOST_GROWTH = 4
NUMBERS = [0, 1, 2, 3, 255, 2**15, 2**16 - 1, 10**5, 2**24, 2**28, 2**31 - 1, -(2**31), -2, -1]
#: Where the structure of a file lies, which is a small part of a real one.
LANDMARKS = re.compile(
    rb"\A|\Z|ZISRAW|DV[\0-\r]\0|\xda\xce\xbe\n|Image\w+[|!]|jp2[ch]|p\0\0\0|D\0i\0m\0I\0D\0"
    rb"|u\0i\0|B\0y\0t\0e\0s\0I\0|<ui|Count|WMPHOTO|\xff\xc0"
)


def samples(folder):
    stack, rgb = files.noise(2, 2, 3, 6, 7), files.noise(20, 20, 3, dtype="uint8")
    tiles = [
        files.czi_block(rgb, rgb=True, M=m, X=18 * m, compression=kind, valid=rgb[..., 0] > 9)
        for m, kind in enumerate([0, 1, 2, 4, 5, 6])
    ]
    section = files.czi_block(stack[0, 0, :, :1], stack={"Z": 3})
    frames, channels = files.noise(8, 6, 7, 2), [("a", 1, 1), ("b", 1, 1)]
    loops = files.nd2_times(2), files.nd2_positions("a", "b"), files.nd2_depths(2)
    scenes = (
        files.lif_image("a", stack, "TCZYX", files.lif_stamps(np.arange(12))),
        files.lif_image("b", stack[0], "MLYX"),
        files.lif_image("c", rgb, "YXS"),
    )
    return [
        files.write_czi(folder / "stack.czi", files.czi_planes(stack), stamps=[1, 2]),
        files.write_czi(folder / "tiles.czi", tiles),
        files.write_czi(folder / "section.czi", [section]),
        files.write_nd2(folder / "plain.nd2", frames, loops, channels, ms=range(8)),
        files.write_nd2(folder / "zipped.nd2", frames, loops, channels, zipped=True),
        files.write_old_nd2(folder / "old.nd2", stack[0]),
        files.write_lif(folder / "scenes.lif", *scenes),
        files.write_dv(folder / "stack.dv", stack, stage=[1, 500]),
        files.write_mrc(folder / "volume.mrc", stack[0, 0], bytes(80)),
    ]


def damaged(content, landmarks, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        near = chance.choice(landmarks) + chance.randrange(-16, chance.choice([48, 240, 900]))
        place = (near if chance.random() < 0.8 else chance.randrange(len(content))) % len(content)
        number, kind = chance.choice(NUMBERS), chance.randrange(6)
        if kind == 0:
            new = bytes([content[place] ^ 1 << chance.randrange(8)])
        elif kind == 1:
            new = chance.choice([bytes, chance.randbytes])(chance.choice([1, 8, 512]))
        elif kind == 2 and (digits := re.compile(rb"\d(\0?)").search(content, place)):
            place, new = digits.start(), bytes([chance.choice(b"0159-")])
        else:
            size = chance.choice([4, 4, 8])
            new = number.to_bytes(size, chance.choice(["little", "little", "big"]), signed=True)
        content[place : place + len(new)] = new[: len(content) - place]
    return content[: chance.randrange(len(content))] if chance.random() < 0.03 else content


def fault_in(path, most_pixels):
    """What went wrong, and how many pixels were read."""
    count = 0
    try:
        for stored in list_images(path, layout_only=True):
            count += stored.open().data.size
            if count > most_pixels:
                return f"it has grown to {count} pixels", count
        for stored in list_images(path):
            stored.open()
    except HushError as refusal:
        causes = [refusal]
        while causes[-1].__cause__:
            causes.append(causes[-1].__cause__)
        # The outermost error only adds the file's name to whatever it caught.
        if not isinstance(causes[1], HushError) or isinstance(causes[-1], MemoryError):
            return repr(causes[-1]), count
    return None, count


def main(rounds, folder, *given):
    warnings.simplefilter("error")
    sound = {path: fault_in(path, np.inf)[1] for path in [*map(Path, given)] or samples(folder)}
    most = psutil.Process().memory_info().vms + MOST_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    for path, count in sound.items():
        content, case = path.read_bytes(), folder / f"damaged{path.suffix}"
        landmarks = [match.start() for match in LANDMARKS.finditer(content)]
        for seed in rounds:
            case.write_bytes(damaged(content, landmarks, random.Random(seed)))
            # Nothing handles this signal, so it ends even a loop in a codec.
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            if fault := fault_in(case, MOST_GROWTH * count)[0]:
                print(case.rename(folder / f"{seed}_{path.name}").name, fault[:200], flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)


if __name__ == "__main__":
    main(range(*map(int, sys.argv[1].split(":"))), Path(sys.argv[2]), *sys.argv[3:])
