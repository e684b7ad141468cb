"""How the default method copes with cuts, long clips, crossings and 4K outlines.

python benches/robustness.py DATASET [cuts] [drift] [crossings] [demo] [edges]
"""

import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from uhdseg import Tracker, threads
from uhdseg.datasets import find_clips
from uhdseg.evaluation import score_mask
from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.scenes import Materials, random_scenes
from uhdseg.scenes.crossing import crossing
from uhdseg.scenes.park import park
from uhdseg.video import VideoWriter, open_video

UHD = (2160, 3840)


def read(clip, count=None):
    with clip.open() as video, closing(clip.read(video)) as frames:
        return [(frame, truth.masks) for _, frame, truth in islice(frames, count)]


def jaccard(step, truth, object_id=1):
    overlap = step.masks.overlap(truth).get(object_id)
    return overlap.jaccard if overlap else 1.0


def cuts(clips):
    """After 10 frames, 12 frames of another clip take the place of the clip's own."""
    empty, returned = [], []
    for clip, other in zip(clips, clips[7:] + clips[:7], strict=True):
        shots = read(clip, 25)
        tracker = Tracker(shots[0][0], shots[0][1].to_array())
        for frame, _ in shots[1:10]:
            tracker.step(frame)
        empty.append(np.mean([not tracker.step(frame).masks.area for frame, _ in read(other, 12)]))
        returned.append([jaccard(tracker.step(frame), truth) for frame, truth in shots[22:]][-1])
    yield "Spliced frames with an empty mask", f"{np.mean(empty):.1%}"
    yield "J on the third frame after the return", f"{np.mean(returned):.3f}"


def drift(clips):
    """Every sixth clip, forth and back for 1,000 frames."""
    first, last = [], []
    for clip in clips[::6]:
        shots = read(clip)
        loop = shots[1:] + shots[-2::-1]
        tracker = Tracker(shots[0][0], shots[0][1].to_array())
        scores = [jaccard(tracker.step(frame), truth) for frame, truth in (loop[n % len(loop)] for n in range(1000))]
        first.append(np.mean(scores[: len(loop)]))
        last.append(np.mean(scores[-len(loop) :]))
    yield "J of the first round trip, and of the last in 1,000 frames", f"{np.mean(first):.3f}, {np.mean(last):.3f}"


def crossings(_):
    """Two figures of one build and one paint walk through each other's place."""
    materials, kept, scores = Materials(), [], []
    for seed in range(20):
        scene = crossing(materials, seed, 50)
        shots = [scene.draw(number, (360, 640)) for number in range(len(scene))]
        tracker = Tracker(*shots[0])
        steps = [(tracker.step(rgb), Masks.from_array(ids)) for rgb, ids in shots[1:]]
        scores += [jaccard(*step, object_id) for step in steps for object_id in (1, 2)]
        kept.append(min(jaccard(*steps[-1], 1), jaccard(*steps[-1], 2)) > 0.5)
    yield "Crossings of look-alikes after which both keep their ids", f"{sum(kept)} of {len(kept)}"
    yield "J during those crossings", f"{np.mean(scores):.3f}"


def compressed(pictures):
    """As a camera delivers them: slightly soft, noisy and in H.264."""
    noise = np.random.default_rng(0).normal(0, 3, (UHD[0] + 99, UHD[1], 3)).astype(np.int8)
    with TemporaryDirectory() as folder:
        with VideoWriter(Path(folder, "clip.mp4"), options={"preset": "superfast", "crf": "21"}) as writer:
            for number, rgb in enumerate(pictures):
                soft = cv2.GaussianBlur(rgb, (5, 5), 1)
                writer.write(Frame.from_rgb(cv2.add(soft, noise[7 * number :][: UHD[0]], dtype=cv2.CV_8U)))
        with open_video(Path(folder, "clip.mp4")) as video:
            return list(video.frames())


def boundary_f(pictures, truth):
    first, *rest = compressed(pictures)
    tracker = Tracker(first, truth[0].to_array())
    found = [tracker.step(frame).masks for frame in rest]
    return np.mean([score_mask(*pair, 1, tolerance=4).f for pair in zip(found, truth[1:], strict=True)])


def demo(_):
    """The stretch of the demo's scene in which the rider meets the post and the walker."""
    scene = park(60)
    pictures, ids = zip(*(scene.draw(number, UHD) for number in range(18, 30)), strict=True)
    found = boundary_f(pictures, [Masks.from_array(one).only(1) for one in ids])
    yield "Boundary F within 4 pixels, on the demo's 4K scene", f"{found:.3f}"


def edges(_):
    """Random 4K scenes, among them camouflage and unlabelled twins."""
    materials, boundary, flicker = Materials(), [], []
    for seed in range(1000, 1048):
        scene = next(random_scenes(materials, np.random.default_rng(seed), 10))
        pictures, truth = zip(*(scene.draw(number, UHD) for number in range(len(scene))), strict=True)
        truth = [Masks.from_array(ids).only(1) for ids in truth]
        if not truth[0].area:
            continue
        boundary.append(boundary_f(pictures, truth))
        if seed % 12 == 0:
            first, *rest = compressed([pictures[0]] * 13)
            tracker = Tracker(first, truth[0].to_array())
            still = [tracker.step(frame).mask for frame in rest][2:]
            outline = sum(map(len, cv2.findContours(truth[0].to_array(), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]))
            flicker.append(np.count_nonzero(np.diff(still, axis=0)) / (len(still) - 1) / outline)
    yield "Boundary F within 4 pixels, on random 4K scenes", f"{np.mean(boundary):.3f}"
    yield "The same on the median scene", f"{np.median(boundary):.3f}"
    yield "Mean movement of a still object's outline between noisy 4K frames", f"{np.mean(flicker):.2f} pixels"


if __name__ == "__main__":
    threads.set_budget()
    trials = {trial.__name__: trial for trial in (cuts, drift, crossings, demo, edges)}
    print("| Trial | Result |\n| --- | --- |")
    for name in sys.argv[2:] or trials:
        for row in trials[name](find_clips(Path(sys.argv[1]))):
            print("| {} | {} |".format(*row), flush=True)
