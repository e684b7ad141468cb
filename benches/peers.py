"""J and time per frame of uhdseg and its peers, on the same frames, and the plot of one against the other.

    python benches/peers.py DAVIS [--clips 4] [--frames 14] [--without SAM] [--plot docs/images/peers.png]

Each method starts from the first true mask, and may use every core. Times leave out decoding, loading and the first
frame. The clips are evenly spaced in alphabetical order. SAM takes seconds a frame, hence the short default; without
it and GrabCut, `--clips 30 --frames 100` takes minutes.
"""

import sys
from contextlib import closing
from functools import cache, partial
from itertools import islice
from pathlib import Path
from statistics import mean
from time import perf_counter

from uhdseg import threads

threads.set_budget()
# transformers imports a package named `kernels`, which the script of that name here would hide.
sys.path.append(sys.path.pop(0))

import cv2  # noqa: E402
import numpy as np  # noqa: E402
from harness import parser, print_table  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

from uhdseg import Tracker  # noqa: E402
from uhdseg.datasets import find_clips  # noqa: E402
from uhdseg.masks import Masks  # noqa: E402
from uhdseg.pretrained import fastest_type, load_model  # noqa: E402
from uhdseg.silhouette.advised import PROMPTER  # noqa: E402

PLOT = Path(__file__).parents[1] / "docs" / "images" / "peers.png"


def disc(radius):
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def ours(first, mask, **settings):
    tracker = Tracker(first, mask, **settings)
    return lambda frame: tracker.step(frame).masks


def subtractor(create, first, mask):
    """It learns the first frame with the object painted out, and keeps the blobs that touch its last mask."""
    model, backdrop = create(detectShadows=False), cv2.inpaint(first.rgb(), mask, 3, cv2.INPAINT_TELEA)
    for _ in range(10):
        model.apply(backdrop)

    def step(frame):
        nonlocal mask
        moving = cv2.morphologyEx(model.apply(frame.rgb()), cv2.MORPH_OPEN, disc(1))
        count, blobs = cv2.connectedComponents(cv2.morphologyEx(moving, cv2.MORPH_CLOSE, disc(3)))
        touched = np.zeros(count, np.uint8)
        touched[blobs[mask > 0]], touched[0] = 1, 0
        found = touched[blobs]
        mask = found if found.any() else mask
        return Masks.from_array(found)

    return step


def flow_warping(first, mask):
    flow, soft = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), mask.astype(np.float32)
    grid, before = np.dstack(np.indices(mask.shape, np.float32)[::-1]), np.ascontiguousarray(first.luma())

    def step(frame):
        nonlocal before, soft
        luma = np.ascontiguousarray(frame.luma())
        soft, before = cv2.remap(soft, grid + flow.calc(luma, before, None), None, cv2.INTER_LINEAR), luma
        return Masks.from_array((soft > 0.5).view(np.uint8))

    return step


def grabcut(first, mask):
    """One round on a crop, free to change a band around its last outline."""
    reach = mask.shape[0] // 24

    def step(frame):
        nonlocal mask
        left, top, width, height = cv2.boundingRect(cv2.dilate(mask, np.ones((4 * reach,) * 2, np.uint8)))
        crop = np.s_[top : top + height, left : left + width]
        seeds = cv2.dilate(mask[crop], disc(reach)) * np.uint8(cv2.GC_PR_BGD)
        seeds[mask[crop] > 0] = cv2.GC_PR_FGD
        seeds[cv2.erode(mask[crop], disc(reach)) > 0] = cv2.GC_FGD
        if mask.any() and not mask.all():
            cv2.grabCut(frame.rgb()[crop].copy(), seeds, None, None, None, 1, cv2.GC_INIT_WITH_MASK)
            mask = np.zeros_like(mask)
            mask[crop] = seeds & 1
        return Masks.from_array(mask)

    return step


@cache
def sam_model():
    return load_model("Sam2VideoModel", PROMPTER, purpose="This peer", extra="best").to(fastest_type())


def sam(first, mask):
    """The video model with its memory, in bfloat16 where that is faster."""
    import torch
    from transformers import Sam2VideoInferenceSession

    model, (height, width) = sam_model(), mask.shape
    size = (model.config.image_size,) * 2
    session = Sam2VideoInferenceSession(video_height=height, video_width=width, dtype=model.dtype)
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, torch.from_numpy(cv2.resize(mask, size))[None, None])
    session.obj_with_new_inputs = [1]

    def step(frame):
        pixels = (cv2.resize(frame.rgb(), size) - np.float32([123.7, 116.3, 103.5])) / np.float32([58.4, 57.1, 57.4])
        with torch.inference_mode():
            logits = model(session, frame=torch.from_numpy(pixels).permute(2, 0, 1).to(model.dtype)).pred_masks
        return Masks.from_array((cv2.resize(logits[0, 0].float().numpy(), (width, height)) > 0).view(np.uint8))

    step(first)
    return step


OURS = {
    "fusion": ours,
    "fusion, best": partial(ours, quality="best"),
    "kfcm, tuned": partial(ours, method="kfcm"),
    "kfcm, paper": partial(ours, method="kfcm", preset="paper"),
    "cluster-reg, paper": partial(ours, method="cluster-reg", preset="paper"),
}
PEERS = {
    "MOG2": partial(subtractor, cv2.createBackgroundSubtractorMOG2),
    "KNN": partial(subtractor, cv2.createBackgroundSubtractorKNN),
    "Flow-warping": flow_warping,
    "GrabCut": grabcut,
    "SAM 2.1 tiny": sam,
}


def score(start, clip, count):
    """Mean J and milliseconds a frame, for all of a clip's objects as one. As in DAVIS, the last frame is left out."""
    with clip.open() as video, closing(clip.read(video)) as reading:
        _, frames, truths = zip(*islice(reading, min(count, len(video) - 1)), strict=True)
    truths = [truth.masks.renumber(dict.fromkeys(truth.masks.ids, 1)) for truth in truths]
    step, began = start(frames[0], truths[0].to_array()), perf_counter()
    found = [step(frame) for frame in frames[1:]]
    milliseconds = 1e3 * (perf_counter() - began) / len(found)
    overlaps = [masks.overlap(truth).get(1) for masks, truth in zip(found, truths[1:], strict=True)]
    return mean(overlap.jaccard if overlap else 1 for overlap in overlaps), milliseconds


def plot(results, title, path):
    figure = Figure((7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for methods, label, colour, marker in ((OURS, "uhdseg", "#0b62c4", "o"), (PEERS, "Peers", "#666666", "s")):
        shown = {name: results[name][::-1] for name in methods if name in results}
        axes.plot(*zip(*shown.values(), strict=True), marker, color=colour, label=label)
        for name, place in shown.items():
            axes.annotate(name, place, (6, -3), textcoords="offset points", color=colour, fontsize=9)
    axes.set(xscale="log", ylim=(0, 1), xlabel="Milliseconds a frame", ylabel="J", title=title)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.margins(x=0.22)
    axes.grid(alpha=0.25)
    axes.legend(loc="lower right")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def main():
    options = parser(__doc__)
    options.add_argument("dataset", type=Path, metavar="DAVIS")
    options.add_argument("--clips", type=int, default=4)
    options.add_argument("--frames", type=int, default=14, help="of each clip, at most")
    options.add_argument("--without", action="append", default=[], metavar="WORD", help="skip methods with this word")
    options.add_argument("--plot", type=Path, default=PLOT)
    given = options.parse_args()
    clips = find_clips(given.dataset)
    clips = clips[:: max(1, len(clips) // given.clips)][: given.clips]
    results = {}
    for name, start in (OURS | PEERS).items():
        if not any(word.lower() in name.lower() for word in given.without):
            cv2.setNumThreads(threads.for_stage() if name in OURS else threads.budget())
            results[name] = np.mean([score(start, clip, given.frames) for clip in clips], axis=0)
            print(name, results[name], file=sys.stderr)
    title = f"The first {given.frames} frames of {len(clips)} clips, on {threads.budget()} cores"
    print(f"{title}: {', '.join(clip.name for clip in clips)}\n")
    ranked = sorted(results.items(), key=lambda item: -item[1][0])
    print_table(("Method", "J", "ms a frame"), ((name, f"{j:.3f}", f"{ms:.1f}") for name, (j, ms) in ranked))
    plot(results, title, given.plot)


if __name__ == "__main__":
    main()
