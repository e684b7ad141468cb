"""One thread budget for FFmpeg, OpenCV, the network, rayon and BLAS."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from uhdseg.errors import InputError

# Each decoding thread holds frames of its own, and past this many the later stages set the pace.
_MOST_CODEC_THREADS = 8
_chosen: int | None = None


def budget() -> int:
    """How many cores this process may keep busy."""
    if _chosen is not None:
        return _chosen
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def for_decoder() -> int:
    """Two more than the cores, since a frame thread often waits for the frame that it refers to."""
    return 1 if budget() == 1 else min(budget() + 2, _MOST_CODEC_THREADS)


def for_stage() -> int:
    """Threads inside one stage of tracking. The stages run beside the decoder, which needs most of the budget."""
    return min(max(1, budget() // 3), 4)


def set_budget(cores: int | None = None) -> None:
    """Size this process's pools for `cores` (by default all), and make their idle threads sleep instead of spin.

    Rayon and BLAS read their size once, so call this before importing NumPy where that is possible.
    """
    global _chosen
    if cores is not None and cores < 1:
        raise InputError(f"The number of threads must be 1 or more, not {cores}.")
    _chosen = cores
    os.environ.update(
        RAYON_NUM_THREADS=str(for_stage()),
        OPENBLAS_NUM_THREADS="1",
        MKL_NUM_THREADS="1",
        VECLIB_MAXIMUM_THREADS="1",
        OMP_WAIT_POLICY="PASSIVE",
        OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER="0",
        OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN="0",
    )
    import cv2

    cv2.setNumThreads(for_stage())


@contextmanager
def within_budget() -> Iterator[None]:
    """Keep OpenCV off the decoder's cores for a while, in a program that has its own settings for it."""
    import cv2

    usual = cv2.getNumThreads()
    cv2.setNumThreads(for_stage())
    try:
        yield
    finally:
        cv2.setNumThreads(usual)
