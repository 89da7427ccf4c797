"""V-BM3D on one thread: python vbm3d.py NOISY.npy RESULT.npz STRENGTH RADIUS, for noise of σ 1.

It is a program of its own, since VapourSynth needs a newer Python than Hush does.
"""

import sys
import time

import numpy as np
import vapoursynth as vs


def denoised(stack: np.ndarray, strength: float, radius: int) -> np.ndarray:
    """In two steps, with `radius` frames on each side."""
    low, span = float(stack.min()), float(np.ptp(stack))
    length, height, width = stack.shape
    blank = vs.core.std.BlankClip(width=width, height=height, length=length, format=vs.GRAYS)

    def filled(n: int, f: vs.VideoFrame) -> vs.VideoFrame:
        frame = f.copy()
        np.asarray(frame[0])[:] = (stack[n] - low) / span
        return frame

    clip = blank.std.ModifyFrame(blank, filled)
    options = {"sigma": strength * 255 / span, "block_step": 4, "radius": radius}
    basic = vs.core.bm3dcpu.BM3Dv2(clip, **options)
    final = vs.core.bm3dcpu.BM3Dv2(clip, ref=basic, **options)
    return low + span * np.stack([np.array(frame[0]) for frame in final.frames()])


if __name__ == "__main__":
    vs.core.num_threads = 1
    source, target, strength, radius = sys.argv[1:]
    noisy, start = np.load(source), time.process_time()
    result = denoised(noisy, float(strength), int(radius))
    np.savez(target, result=result, seconds=time.process_time() - start)
