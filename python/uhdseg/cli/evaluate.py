"""`uhdseg evaluate`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from uhdseg import threads
from uhdseg.cli import display
from uhdseg.settings import Method, Preset, Quality, Settings

Dataset = Annotated[Path, Argument(help="A folder with Annotations/ beside videos/ or JPEGImages/.")]
Sequences = Annotated[list[str] | None, Option("--sequence", metavar="NAME", help="Only this clip; may repeat.")]
Cores = Annotated[int | None, Option("--threads", min=1, help="Cores to use; by default all.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]


class PromptKind(StrEnum):
    MASK = "mask"
    BOX = "box"
    STROKE = "stroke"
    CLICKS = "clicks"


def evaluate(
    dataset: Dataset,
    method: Annotated[Method, Option(help="How to segment.")] = Method.FUSION,
    preset: Annotated[Preset, Option(help="The parameters of kfcm and cluster-reg.")] = Preset.TUNED,
    quality: Annotated[Quality, Option(help="The quality of fusion.")] = Quality.FAST,
    prompt: Annotated[PromptKind, Option(help="The label made from each object's first true mask.")] = PromptKind.MASK,
    sequences: Sequences = None,
    tolerance: Annotated[
        int | None,
        Option(min=0, metavar="PIXELS", help="How near boundaries count as matching; by default 0.8% of the diagonal."),
    ] = None,
    cores: Cores = None,
    as_json: AsJson = False,
) -> None:
    """Score a method on labelled clips: J, F and the keypoint measures."""
    threads.set_budget(cores)
    from uhdseg.datasets import find_clips
    from uhdseg.evaluation import summarise
    from uhdseg.tracking.engines import make_engine
    from uhdseg.workflows.evaluate import evaluate_clip, for_each_clip

    clips = find_clips(dataset, sequences or ())
    engine = partial(make_engine, Settings(method, preset, quality))
    job = partial(evaluate_clip, make_engine=engine, prompt=prompt.value, tolerance=tolerance)
    with display.progress("Scoring", "clips") as report:
        summary = summarise(for_each_clip(job, clips, report))
    if as_json:
        options = {"method": method, "preset": preset, "quality": quality, "prompt": prompt, "tolerance": tolerance}
        display.print_json({"dataset": dataset, **options, **summary})
    else:
        _print_table(summary)


def _print_table(summary: dict[str, Any]) -> None:
    measures = ["accuracy", "sensitivity", "specificity", "point F"] if summary["points"] else []
    rows = [["sequence", "J", "F", "J&F", *measures]]
    for name, scores in [*summary["sequences"].items(), ("mean", summary)]:
        points = (scores["points"] or dict.fromkeys(measures)).values()
        rows.append([name, *map(_figure, [scores["J"], scores["F"], scores["J&F"], *points])])
    first, *widths = (max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print(name.ljust(first - 2) + "".join(map(str.rjust, cells, widths)))
    print(f"\nRank correlation of confidence with J: {_figure(summary['confidence_correlation'])}")


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
