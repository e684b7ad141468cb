"""What the benchmarks share: clocks, clips and tables. Needs Linux or macOS."""

import argparse
import itertools
import subprocess
import sys
import time
from typing import NamedTuple

import av
import cv2
import numpy as np

from uhdseg.frames import Frame
from uhdseg.video import VideoWriter, open_video

UHD = (2160, 3840)
# A child's peak memory starts at its parent's, so a small process stands between the two.
_MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, *resource.getrusage(resource.RUSAGE_CHILDREN)[:3])
"""
_DECODE_ALONE = """
import av, pathlib, sys
for path in map(pathlib.Path, sys.argv[1:]):
    with av.open(path / f"%05d{next(path.iterdir()).suffix}" if path.is_dir() else path) as container:
        container.streams.video[0].thread_type = "AUTO"
        for _ in container.decode(video=0): pass
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float | None = None


def parser(description):
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def call(function, *arguments, **options):
    wall, cpu = time.perf_counter(), time.process_time()
    function(*arguments, **options)
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def seconds(function, *arguments, repeats=1, **options):
    return sum(call(function, *arguments, **options).wall for _ in range(repeats)) / repeats


def python(*arguments):
    """The cost of a Python process, with its children."""
    done = subprocess.run([sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    wall, user, system, peak = map(float, done.stdout.split())
    return Cost(wall, user + system, peak / (1e6 if sys.platform == "darwin" else 1e3))


def command(*arguments):
    return python("-m", "uhdseg", *arguments)


def decode_alone(*videos):
    """The cost of a process that only has FFmpeg decode these files, or folders of numbered images."""
    return python("-c", _DECODE_ALONE, *videos)


def print_table(header, rows):
    for cells in itertools.chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def enlarged(source, count, shape=UHD, turn=None):
    """Frames with grain, played back and forth; the first turn comes after `turn` frames or at the end."""
    height, width = shape
    with open_video(source) as video:
        small = list(video.frames(0, turn or count))
    grain = np.random.default_rng(0).normal(0, 3, (height + 64, width + 64)).round().astype(np.int8)
    offsets = np.random.default_rng(1).integers(64, size=(count, 2))
    for frame, (down, across) in zip(itertools.cycle(small + small[-2:0:-1]), offsets):
        noise = grain[down : down + height, across : across + width]
        luma = cv2.add(cv2.resize(frame.luma(), (width, height)), noise, dtype=cv2.CV_8U)
        u, v = (cv2.resize(plane, (width // 2, height // 2)) for plane in frame.chroma())
        yield Frame(luma, u, v, frame.colour)


def encode(frames, target, megabits=50, options=None, **encoding):
    limits = {"g": "25", "maxrate": f"{megabits}M", "bufsize": f"{200 * megabits}k", **(options or {})}
    with VideoWriter(target, bit_rate=megabits * 1_000_000, options=limits, **encoding) as writer:
        for frame in frames:
            writer.write(frame)


def repeat(clip, target, times):
    """Write a clip's packets several times over, which needs no encoding."""
    with open_video(clip) as video:
        length = round(video.duration / video.time_base)
    with av.open(target, "w") as output:
        for turn in range(times):
            with av.open(clip) as source:
                stream = output.streams[0] if turn else output.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux(video=0) if packet.size):
                    packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                    packet.stream = stream
                    output.mux(packet)
