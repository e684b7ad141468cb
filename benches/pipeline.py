"""Times the whole `uhdseg segment` command against decoding alone. Needs Linux or macOS.

    python benches/pipeline.py VIDEO MASK.png [--frames 320] [--clip uhd.mp4] [--batch]

MASK.png labels one object in frame 0. A VIDEO that is not 4K is first enlarged, given grain, played back and forth up
to --frames and encoded as H.264 at 50 Mbit/s; --clip keeps that file for the next time. Other options, such as
--method, go to the command. --batch instead compares one worker with two, on jobs that each segment VIDEO as it is.
"""

import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import cv2
import harness
import numpy as np
from harness import UHD, command, decode_alone, encode, enlarged, print_table
from PIL import Image

from uhdseg.cli.app import app
from uhdseg.masks import Masks
from uhdseg.results.store import Store
from uhdseg.video import open_video
from uhdseg.workflows import project, sweep

FURTHER_OBJECTS = 2
BATCH_JOBS = 24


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


def batch_command(video, mask, folder, jobs, workers):
    folder.mkdir()
    rows = [f'"{video.resolve()}","{mask.resolve()}",{job}' for job in range(jobs)]
    (table := folder / "jobs.csv").write_text("\n".join(["video,label,output", *rows]))
    return "batch", table, "--workers", workers, "--threads", 1


def time_batch(video, mask, options):
    with tempfile.TemporaryDirectory() as scratch:
        commands = {count: batch_command(video, mask, Path(scratch, str(count)), BATCH_JOBS, count) for count in (1, 2)}
        walls = {count: command(*arguments, *options).wall for count, arguments in commands.items()}
    rows = ((count, f"{BATCH_JOBS / wall:.2f}", f"{walls[1] / wall:.2f}") for count, wall in walls.items())
    print_table(("Workers of one thread", "Jobs a second", "Against one worker"), rows)


def main():
    parser = harness.parser(__doc__)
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
                encode(enlarged(given.video, given.frames), clip)
        with open_video(clip) as video:
            count = len(video)
        one = cv2.resize((np.array(Image.open(given.mask).convert("L")) > 0).astype(np.uint8), UHD[::-1])
        several = one
        for extra in range(1, FURTHER_OBJECTS + 1):
            moved = np.roll(one, extra * UHD[1] // (FURTHER_OBJECTS + 1), axis=1) * (extra + 1)
            several = np.where(several, several, moved)
        for name, ids in (("one", one), ("several", several)):
            Masks.from_array(ids).write_png(folder / f"{name}.png")

        def segment(name, label, *more):
            return ["segment", clip, "-o", folder / name, "--label", label, *options, *more]

        floor = decode_alone(clip)
        runs = {"One object": command(*segment("forward", folder / "one.png"))}
        last = folder / "forward" / "masks" / f"{count - 1:05d}.png"
        last = last if Masks.read_png(last).ids else folder / "one.png"
        runs["Backward"] = command(*segment("backward", f"{last}@{count - 1}"))
        runs["Several"] = command(*segment("several", folder / "several.png"))
        short = command(*segment("short", folder / "one.png", "--end", count // 10 - 1))
        stages = stage_seconds(segment("stages", folder / "one.png"))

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
