"""Hush's figures against their targets: python -m benchmarks.targets DATA [PART...]"""

import sys
from pathlib import Path

import cyclopts
import psutil

from benchmarks import (
    chart,
    growth,
    kernels,
    quality,
    scale,
    speed,
    stacks,
    time_lapses,
    trust,
    viewer,
)
from benchmarks.adapting import adapting
from benchmarks.any_noise import noise_kinds, processed_fmd
from benchmarks.deconvolution import (
    deconvolution,
    deconvolution_cost,
    deconvolution_seams,
    deconvolved_light,
)
from benchmarks.error_bars import error_bars, error_cost
from benchmarks.events import events
from benchmarks.harm import even_light, lookalike_verdicts, lookalikes
from benchmarks.many_files import many_files, report_cost
from benchmarks.movie_verdicts import movie_verdicts
from benchmarks.noise2void import noise2void
from benchmarks.objects import dim_objects, objects, pure_noise, spots_in_stacks
from benchmarks.protocol import Figure, processor, table
from benchmarks.restoration import restoration
from benchmarks.verdicts import verdicts

PARTS = {
    part.__name__: part
    for part in (
        *(
            quality.default_only,
            quality.white_noise,
            quality.real_noise,
            quality.learned,
            quality.tiles,
            restoration,
        ),
        *(lookalikes, lookalike_verdicts, even_light, noise_kinds, processed_fmd),
        *(stacks.stacks, events, stacks.stack_peers, stacks.stack_cost),
        *(time_lapses.traces, time_lapses.long_recordings, time_lapses.real_repeats),
        *(time_lapses.four_dimensions, time_lapses.recording_cost),
        *(deconvolution, deconvolved_light, deconvolution_seams, deconvolution_cost),
        *(adapting, noise2void),
        *(objects, dim_objects, spots_in_stacks, pure_noise),
        *(trust.noise_level, verdicts, movie_verdicts, error_bars, error_cost),
        *(
            speed.fast_peers,
            speed.other_calls,
            speed.peers,
            speed.threads,
            speed.volume,
            kernels.kernels,
        ),
        *(speed.start, speed.first_call),
        *(scale.scale, many_files, report_cost, growth.growth, viewer.viewer, chart.chart),
    )
}
QUICK = ("default_only", "lookalikes", "even_light", "traces", "fast_peers", "other_calls")


def main(
    data: Path, *parts: str, quick: bool = False, output: Path = Path("build/benchmarks.md")
) -> None:
    """Run the named parts, or all, write their tables, and fail if a target is missed.

    --quick adds the parts that are worth running before each change. They take four minutes.
    """
    parts += QUICK * quick
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()}. Choose from {', '.join(PARTS)}.")
    output.parent.mkdir(parents=True, exist_ok=True)
    blocks, met = [f"{processor()}, {psutil.cpu_count()} cores"], True
    for name in parts or PARTS:
        figures = list(PARTS[name](data))
        blocks.append(table([name, "measured", "target", ""], map(Figure.row, figures)))
        print(blocks[-1], "\n", flush=True)
        output.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
        met &= all(figure.met for figure in figures)
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    cyclopts.run(main)
