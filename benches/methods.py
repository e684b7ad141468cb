"""Prints the accuracy table of docs/method.md. It takes some minutes.

python benches/methods.py LIKENESSES DAVIS
"""

import argparse
from functools import partial
from pathlib import Path

from uhdseg import threads
from uhdseg.cli import display
from uhdseg.datasets import find_clips
from uhdseg.evaluation import summarise
from uhdseg.settings import Method, Preset, Settings
from uhdseg.tracking.engines import make_engine
from uhdseg.workflows.evaluate import evaluate_clip, for_each_clip

ROWS = {
    **{
        f"{method}, {preset}": Settings(method, preset)
        for preset in (Preset.PAPER, Preset.TUNED)
        for method in (Method.KFCM, Method.CLUSTER_REG)
    },
    "fusion": Settings(Method.FUSION),
}


def cells(settings, dataset):
    with display.progress(dataset.name, "clips") as report:
        job = partial(evaluate_clip, make_engine=partial(make_engine, settings))
        summary = summarise(for_each_clip(job, find_clips(dataset), report))
    values = summary["J"], summary["F"], summary["points"] and summary["points"]["f_measure"]
    return ["-" if value is None else f"{value:.3f}" for value in values]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--method", choices=list(Method), action="append", help="only these rows")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    threads.set_budget(options.threads)
    header = ["Method", *(cell for dataset in options.datasets for cell in (f"{dataset.name}: J", "F", "point F"))]
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for name, settings in ROWS.items():
        if settings.method in (options.method or Method):
            row = [cell for dataset in options.datasets for cell in cells(settings, dataset)]
            print(f"| {name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
