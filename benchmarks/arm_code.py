"""The hot loops as Apple's processors would run them: python -m benchmarks.arm_code

It times nothing. It generates the code, and counts the vectors that do not fit the registers.
"""

import os
import re
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import llvmlite.binding as llvm
import numpy as np

_HOT = ("run_layer", "accumulate", "_rank", "_best_noise", "_filter", "_match")
_SPILL = re.compile(r"\b(?:ld|st)u?[rp]\s+q\d+.*\[(?:sp|x29)")


def _kernels() -> dict[str, str]:
    """The LLVM code of those that the three fast methods run."""
    import napari_hush as hush
    from napari_hush.kernels import compiled

    dispatchers, declare = [], compiled._compile

    def noting(*arguments: Any, **options: Any) -> Any:
        dispatchers.append(declare(*arguments, **options))
        return dispatchers[-1]

    image = np.random.default_rng(0).normal(size=(64, 64))
    with patch.object(compiled, "_compile", noting):
        hush.denoise(image, "nlm", patch_size=7, search_size=21)
        for method in ("epll", "deep"):
            hush.denoise(image, method)
    return {
        one.__name__: code
        for one in dispatchers
        if one.__name__.startswith(_HOT)
        for code in one.inspect_llvm().values()
    }


def _loops(code: str) -> Iterator[list[str]]:
    """The instructions of each block that jumps back to its own start."""
    target = llvm.Target.from_triple("arm64-apple-macos")
    machine, module = target.create_target_machine("apple-m1", opt=3), llvm.parse_assembly(code)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    parts = re.split(r"^(LBB\w+):.*$", machine.emit_assembly(module), flags=re.MULTILINE)
    for label, block in zip(parts[1::2], parts[2::2], strict=True):
        if back := re.search(rf"\b{label}\b", block):
            yield block[: back.end()].strip().splitlines()


def main() -> None:
    with TemporaryDirectory() as folder:
        # As for any processor without AVX-512, and never from the cache, which holds no LLVM code.
        os.environ.update(NUMBA_CACHE_DIR=folder, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
        kernels = _kernels()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    print("| kernel | spills of instructions, in each loop of over 30 |\n| --- | --- |")
    for name, code in kernels.items():
        loops = [lines for lines in _loops(code) if len(lines) > 30]
        counts = (f"{sum(map(bool, map(_SPILL.search, one)))} of {len(one)}" for one in loops)
        print(f"| {name} | {', '.join(counts)} |")


if __name__ == "__main__":
    main()
