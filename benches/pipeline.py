"""Times the whole `uhdseg segment` command against decoding alone. Needs Linux or macOS.

    python benches/pipeline.py VIDEO MASK.png [--frames 320] [--clip uhd.mp4] [--batch]

MASK.png labels one object in frame 0. A VIDEO that is not 4K is first enlarged, given grain, played back and forth up
to --frames and encoded as H.264 at 50 Mbit/s; --clip keeps that file for the next time. Other options, such as
--method, go to the command. --batch instead compares one worker with two, on jobs that each segment VIDEO as it is.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image

from uhdseg.cli.app import app
from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.results.store import Store
from uhdseg.video import VideoWriter, open_video
from uhdseg.workflows import project, sweep

UHD = (2160, 3840)
FURTHER_OBJECTS = 2
BATCH_JOBS = 24
DECODE_ALONE = """
import av, sys
container = av.open(sys.argv[1])
container.streams.video[0].thread_type = "AUTO"
for _ in container.decode(video=0): pass
"""
# A child's peak memory starts at its parent's, so a small process stands between the two.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - began, *resource.getrusage(resource.RUSAGE_CHILDREN)[:3])
"""


def enlarge(source, target, count):
    height, width = UHD
    with open_video(source) as video:
        small = list(video.frames(0, count))
    grain = np.random.default_rng(0).normal(0, 3, (height + 64, width + 64)).round().astype(np.int8)
    offsets = np.random.default_rng(1).integers(64, size=(count, 2))
    with VideoWriter(target, bit_rate=50_000_000, options={"g": "25", "maxrate": "50M", "bufsize": "10M"}) as writer:
        for frame, (down, across) in zip(itertools.cycle(small + small[-2:0:-1]), offsets):
            noise = grain[down : down + height, across : across + width]
            luma = cv2.add(cv2.resize(frame.luma(), (width, height)), noise, dtype=cv2.CV_8U)
            u, v = (cv2.resize(plane, (width // 2, height // 2)) for plane in frame.chroma())
            writer.write(Frame(luma, u, v, frame.colour))


def measure(*arguments):
    """Wall seconds, CPU seconds and peak MB of a Python process."""
    done = subprocess.run([sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    wall, user, system, peak = map(float, done.stdout.split())
    return wall, user + system, peak / (1e6 if sys.platform == "darwin" else 1e3)


def stage_seconds(arguments):
    """CPU seconds of each stage, in a run inside this process."""
    spent = Counter()

    def timed(stage, function):
        def run(*args):
            began = time.thread_time()
            value = function(*args)
            spent[stage] += time.thread_time() - began
            return value

        return run

    def timed_engine(settings, make=project.make_engine):
        engine = timed("Loading the engine", make)(settings)
        label, step = timed("Tracking", engine.label), timed("Tracking", engine.step)
        return SimpleNamespace(label=label, step=step, snapshot=engine.snapshot)

    project.make_engine = timed_engine
    sweep.Sweep._merge = timed("Writing masks", sweep.Sweep._merge)
    Store.put_points = timed("Writing points", Store.put_points)
    project.Project._save = timed("Checkpoints", project.Project._save)
    process, main = time.process_time(), time.thread_time()
    app(list(map(str, arguments)), standalone_mode=False)
    process, main = time.process_time() - process, time.thread_time() - main
    return {"Decoding, with all other threads": process - main, **spent, "Indexing and the rest": main - spent.total()}


def time_batch(video, mask, options):
    seconds = {}
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as scratch:
            rows = [f'"{video.resolve()}","{mask.resolve()}",{job}' for job in range(BATCH_JOBS)]
            (table := Path(scratch) / "jobs.csv").write_text("\n".join(["video,label,output", *rows]))
            seconds[workers] = measure("-m", "uhdseg", "batch", table, "--workers", workers, "--threads", 1, *options)[
                0
            ]
    print("| Workers of one thread | Jobs a second | Against one worker |\n| --- | --- | --- |")
    for workers, wall in seconds.items():
        print(f"| {workers} | {BATCH_JOBS / wall:.2f} | {seconds[1] / wall:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("mask", type=Path)
    parser.add_argument("--frames", type=int, default=320)
    parser.add_argument("--clip", type=Path)
    parser.add_argument("--batch", action="store_true")
    given, options = parser.parse_known_args()
    if given.batch:
        return time_batch(given.video, given.mask, options)
    with tempfile.TemporaryDirectory() as scratch:
        folder, clip = Path(scratch), given.video
        with open_video(clip) as video:
            if video.shape != UHD and not (clip := given.clip or folder / "uhd.mp4").exists():
                enlarge(given.video, clip, given.frames)
        with open_video(clip) as video:
            count = len(video)
        one = cv2.resize((np.array(Image.open(given.mask).convert("L")) > 0).astype(np.uint8), UHD[::-1])
        several = one
        for extra in range(1, FURTHER_OBJECTS + 1):
            moved = np.roll(one, extra * UHD[1] // (FURTHER_OBJECTS + 1), axis=1) * (extra + 1)
            several = np.where(several, several, moved)
        for name, ids in (("one", one), ("several", several)):
            Masks.from_array(ids).write_png(folder / f"{name}.png")

        def command(name, label, *more):
            return ["segment", clip, "-o", folder / name, "--label", label, *options, *more]

        floor = measure("-c", DECODE_ALONE, clip)
        runs = {"One object": measure("-m", "uhdseg", *command("forward", folder / "one.png"))}
        last = folder / "forward" / "masks" / f"{count - 1:05d}.png"
        last = last if Masks.read_png(last).ids else folder / "one.png"
        runs["Backward"] = measure("-m", "uhdseg", *command("backward", f"{last}@{count - 1}"))
        runs["Several"] = measure("-m", "uhdseg", *command("several", folder / "several.png"))
        short = measure("-m", "uhdseg", *command("short", folder / "one.png", "--end", count // 10 - 1))
        stages = stage_seconds(command("stages", folder / "one.png"))

    forward = runs["One object"][0]
    print(f"{count} frames of 4K on {os.cpu_count()} cores\n")
    print("| Run | Frames/s | Time over decoding alone | CPU ms a frame | Peak MB |\n| --- | --- | --- | --- | --- |")
    for name, (wall, cpu, peak) in {"Decoding alone": floor, **runs}.items():
        name = {"Several": f"{FURTHER_OBJECTS + 1} objects", "Backward": "One object, backward"}.get(name, name)
        print(f"| {name} | {count / wall:.1f} | {wall / floor[0]:.2f} | {1e3 * cpu / count:.1f} | {peak:.0f} |")
    further = (runs["Several"][0] - forward) / FURTHER_OBJECTS / floor[0]
    print(f"\nEach further object adds {further:.2f} of the decoding time.", end=" ")
    print(f"Backward takes {runs['Backward'][0] / forward:.2f} times as long as forward.", end=" ")
    print(f"A tenth of the frames peaks at {short[2]:.0f} MB.\n\n| Stage | CPU ms a frame |\n| --- | --- |")
    for stage, seconds in stages.items():
        print(f"| {stage} | {1e3 * seconds / count:.2f} |")


if __name__ == "__main__":
    main()
