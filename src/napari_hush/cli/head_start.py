"""A guess, before the command has loaded, at how many helper processes a batch will want.

Loading takes over a second, in the command and in each helper. So they should do it at one time.
A wrong guess costs only that second.
"""

import argparse
import glob
import os
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from napari_hush.processes import FILES_PER_PROCESS

_BATCH_COMMANDS = ("denoise", "deconvolve", "restore", "add-noise")
#: The batch starts any more itself, once it knows that there is memory for them.
_MOST_AHEAD = 3


def helpers_wanted(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--workers", type=int, default=os.cpu_count() or 1)
    for names in (["-o", "--output"], ["--scheduler"], ["--stack"]):
        parser.add_argument(*names)
    try:
        options, others = parser.parse_known_args(arguments[1:])
    except argparse.ArgumentError:
        return 0
    if not others or arguments[0] not in _BATCH_COMMANDS or options.scheduler or options.stack:
        return 0
    patterns = (f"{glob.escape(word)}/*" if Path(word).is_dir() else word for word in others)
    files = chain.from_iterable(glob.iglob(one, recursive=True) for one in patterns)  # noqa: PTH207
    count = len(list(islice(files, (_MOST_AHEAD + 1) * FILES_PER_PROCESS)))
    processes: int = min(options.workers, count // FILES_PER_PROCESS)
    return max(processes - 1, 0)
