"""VapourSynth's denoisers on one thread, as a program: VapourSynth needs a newer Python than Hush.

For each request on its input it gives the result and the seconds that it took, both pickled.

Releases of VapourSynth after 79 do not load the BM3D plugin.
"""

import pickle
import sys
import time

import numpy as np
import vapoursynth as vs


def bm3d(clip: vs.VideoNode, sigma: float, **options: int) -> vs.VideoNode:
    """In two steps. With a `radius`, it uses so many frames on each side."""
    basic = vs.core.bm3dcpu.BM3Dv2(clip, sigma=sigma, **options)
    return vs.core.bm3dcpu.BM3Dv2(clip, ref=basic, sigma=sigma, **options)


def nlm(clip: vs.VideoNode, sigma: float, **options: int) -> vs.VideoNode:
    return vs.core.nlm_ispc.NLMeans(clip, d=0, h=sigma, **options)


def denoised(name: str, stack: np.ndarray, sigma: float, options: dict) -> tuple[np.ndarray, float]:
    """Frames run from 0 to 1, and strengths from 0 to 255. Converting is not part of the time."""
    low, span = float(stack.min()), float(np.ptp(stack))
    scaled = ((stack - low) / span).astype(np.float32)
    length, height, width = stack.shape
    blank = vs.core.std.BlankClip(width=width, height=height, length=length, format=vs.GRAYS)

    def filled(n: int, f: vs.VideoFrame) -> vs.VideoFrame:
        frame = f.copy()
        np.asarray(frame[0])[:] = scaled[n]
        return frame

    run, start = {"bm3d": bm3d, "nlm": nlm}[name], time.perf_counter()
    clip = run(blank.std.ModifyFrame(blank, filled), sigma * 255 / span, **options)
    # One by one, since `frames()` was seen to spin for ever on a busy machine.
    frames = [clip.get_frame(n) for n in range(length)]
    seconds = time.perf_counter() - start
    return low + span * np.stack([np.array(frame[0]) for frame in frames]), seconds


if __name__ == "__main__":
    vs.core.num_threads = 1
    while sys.stdin.buffer.peek():
        pickle.dump(denoised(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
