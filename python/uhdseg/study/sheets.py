"""The study's CSV files."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import permutations
from pathlib import Path

import numpy as np

from uhdseg.errors import InputError
from uhdseg.study.experiment import MEASURES, METHODS, TRAINING_FRAMES, Trial
from uhdseg.study.ranking import Case, Contest, Pair, Verdict
from uhdseg.tables import read_table, safe_cell

_WINS = "measure", "delay", "row_frame", "column_frame", "row_wins", "column_wins"


def read_wins(path: Path) -> dict[Case, Contest]:
    """Read a table of pairwise wins, in which each pair may stand once or both ways round."""
    tables: dict[Case, np.ndarray] = {}
    for row in read_table(path, _WINS).rows:
        case = Case(row.text("measure").casefold(), row.integer("delay"))
        wins = tables.setdefault(case, np.where(np.eye(TRAINING_FRAMES), 0, np.nan))
        a, b = row.integer("row_frame") - 1, row.integer("column_frame") - 1
        if a == b or min(a, b) < 0 or max(a, b) >= TRAINING_FRAMES:
            raise row.error(
                "row_frame", f"and its column_frame must be two different frames from 1 to {TRAINING_FRAMES}"
            )
        for cell, column in (((a, b), "row_wins"), ((b, a), "column_wins")):
            count = row.number(column)
            if count < 0 or not (np.isnan(wins[cell]) or wins[cell] == count):
                raise row.error(column, "is negative or contradicts an earlier line. Correct it")
            wins[cell] = count
    if not tables:
        raise InputError(f"{path} has no rows. Give one for each measure, delay and pair of frames.")
    for case, wins in tables.items():
        totals = (wins + wins.T)[np.triu_indices(TRAINING_FRAMES, 1)]
        if not (totals == totals[0].round()).all():
            raise InputError(
                f"{path}: the wins for {case.measure} at delay {case.delay} do not add up. "
                "Give every pair of frames, each over the same number of clips."
            )
    return {case: Contest(wins) for case, wins in tables.items()}


def write_tests(folder: Path, contests: Mapping[Case, Contest], verdicts: Mapping[Case, Verdict]) -> None:
    wins = (
        (*case, a + 1, b + 1, contest.wins[a, b], contest.wins[b, a])
        for case, contest in contests.items()
        for a, b in permutations(range(len(contest.wins)), 2)
    )
    _write(folder / "wins.csv", _WINS, wins)
    _write(folder / "friedman.csv", Case._fields + Verdict._fields, (case + verdicts[case] for case in contests))
    pairs = (case + pair for case, contest in contests.items() for pair in contest.pairs())
    _write(folder / "pairs.csv", Case._fields + Pair._fields, pairs)


def write_scores(folder: Path, trials: Sequence[Trial]) -> None:
    loop = (row for trial in trials for row in _score_rows(trial.name, METHODS, trial.loop))
    _write(folder / "frames.csv", ("clip", "method", "frame", *MEASURES), loop)
    frozen = (row for trial in trials for row in _score_rows(trial.name, range(1, TRAINING_FRAMES + 1), trial.frozen))
    _write(folder / "delays.csv", ("clip", "trained_in", "delay", *MEASURES), frozen)


def _score_rows(clip: str, names: Iterable[object], curves: np.ndarray) -> Iterator[tuple[object, ...]]:
    for name, curve in zip(names, curves, strict=True):
        yield from ((clip, name, at, *scores) for at, scores in enumerate(curve, 1) if not np.isnan(scores).all())


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *(map(_cell, row) for row in rows)])


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.6g}"
    return safe_cell(value) if isinstance(value, str) else value
