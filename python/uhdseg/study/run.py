"""Runs the study and fills its folder."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from uhdseg.datasets import LabelledClip
from uhdseg.datasets.balloons import LIKENESSES, write_likeness
from uhdseg.errors import InputError
from uhdseg.evaluation.summary import mean
from uhdseg.settings import Preset
from uhdseg.study import report, sheets
from uhdseg.study.experiment import MEASURES, METHODS, run_trial
from uhdseg.study.figures import draw_figures
from uhdseg.study.ranking import Case, Contest, judge
from uhdseg.workflows.evaluate import for_each_clip

DELAYS = 1, 5, 10
_REPORT = "report.md"

Progress = Callable[[int, int], None]


def check_output(folder: Path) -> None:
    """A study may replace an earlier one, and nothing else."""
    page = folder / _REPORT
    if _is_taken(folder) and not (page.is_file() and page.read_bytes().startswith(report.TITLE.encode())):
        raise InputError(f"{folder} already holds something other than a study. Choose a new or empty folder.")


def draw_likenesses(dataset: Path, height: int, progress: Progress) -> None:
    """Make `dataset` a folder of the twelve balloon likenesses. An interruption leaves no half of it."""
    if _is_taken(dataset):
        raise InputError(
            f"{dataset} is not empty. Name a new folder, or leave out --draw-likenesses to study this one."
        )
    dataset.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=dataset) as scratch:
        for_each_clip(partial(write_likeness, dataset=Path(scratch), height=height), LIKENESSES, progress)
        for part in list(Path(scratch).iterdir()):
            part.rename(dataset / part.name)


def study_clips(clips: Sequence[LabelledClip], folder: Path, preset: Preset, progress: Progress) -> dict[str, Any]:
    """Write the tables, figures and report, and return their gist."""
    trials = for_each_clip(partial(run_trial, preset=preset), clips, progress)
    frozen = np.stack([trial.frozen for trial in trials])
    contests = {
        Case(measure, delay): Contest.from_scores(frozen[:, :, delay - 1, column])
        for (column, measure), delay in product(enumerate(MEASURES), DELAYS)
    }
    _begin(folder)
    sheets.write_scores(folder, trials)
    figures = report.describe_figures(draw_figures(folder, trials))
    means = {
        method: {
            measure: mean(mean(trial.loop[row, :, column]) for trial in trials)
            for column, measure in enumerate(MEASURES)
        }
        for row, method in enumerate(METHODS)
    }
    return {"methods": means, **_finish(folder, contests, report.describe_trials(trials, preset), figures)}


def study_wins(table: Path, folder: Path) -> dict[str, Any]:
    """Only the tests, from a table of pairwise wins such as the paper's."""
    contests = sheets.read_wins(table)
    _begin(folder)
    return _finish(folder, contests, ["From a table of wins alone, which allows no correction for ties."], [])


def _is_taken(folder: Path) -> bool:
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def _begin(folder: Path) -> None:
    """The title marks the folder as a study's, so that an interrupted one can be run again."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _REPORT).write_text(report.TITLE, encoding="utf-8")


def _finish(folder: Path, contests: Mapping[Case, Contest], before: list[str], after: list[str]) -> dict[str, Any]:
    verdicts = judge(contests)
    sheets.write_tests(folder, contests, verdicts)
    parts = [report.TITLE, *before, *report.describe_tests(contests, verdicts), *after]
    (folder / _REPORT).write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return {
        "friedman": [case._asdict() | verdict._asdict() for case, verdict in verdicts.items()],
        "report": folder / _REPORT,
    }
