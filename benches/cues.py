"""Mean J with each group of cues silenced. The network is not retrained, so this shows what it leans on.

python benches/cues.py DATASET
"""

import sys
from functools import partial
from pathlib import Path

from uhdseg import threads
from uhdseg.datasets import find_clips
from uhdseg.evaluation import summarise
from uhdseg.silhouette.network import PROBE_GAIN, WEIGHTS, Network
from uhdseg.tracking.fusion_engine import FusionEngine
from uhdseg.workflows.evaluate import evaluate_clip, for_each_clip

PROBES, SWATCHES = "Appearance probes", "Swatches"
CHANNELS = {
    "Nothing": [],
    "Keypoint votes": [25],
    PROBES: [],
    SWATCHES: [],
    "Colour histograms": [9, 10, 11],
    "Motion against the background": [12, 13, 14, 15, 16],
    "Motion of the body as a whole": [28, 29, 30],
    "Masks of the labelled and the recent view": [7, 8],
    "Background plate": [21, 22],
}


class Silenced(Network):
    def __init__(self, group):
        super().__init__(WEIGHTS.read_bytes(), PROBE_GAIN)
        self.group = group

    def run(self, cues, probes, swatches, advice):
        cues[..., CHANNELS[self.group]] = 0
        return super().run(cues, probes * (self.group != PROBES), swatches * (self.group != SWATCHES), advice)


def engine_without(group):
    return FusionEngine(Silenced(group))


if __name__ == "__main__":
    threads.set_budget()
    print("| Silenced | J |\n| --- | --- |")
    for group in CHANNELS:
        job = partial(evaluate_clip, make_engine=partial(engine_without, group))
        scores = for_each_clip(job, find_clips(Path(sys.argv[1])), lambda *_: None)
        print(f"| {group} | {summarise(scores)['J']:.3f} |", flush=True)
