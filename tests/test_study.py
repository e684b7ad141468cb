"""The statistics of the study, and the command from drawn clips to a report."""

import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from uhdseg import InputError, threads
from uhdseg.cli.app import app
from uhdseg.datasets.balloons import LIKENESSES, write_likeness

stats = pytest.importorskip("scipy.stats")
pytest.importorskip("matplotlib")

from uhdseg.study.ranking import Contest, holm  # noqa: E402


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    monkeypatch.setattr(threads, "_chosen", 1)
    monkeypatch.setattr(threads, "set_budget", lambda cores: None)


def study(*arguments):
    result = CliRunner().invoke(app, ["study", *map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_friedman_agrees_with_scipy_under_ties():
    scores = np.random.default_rng(0).integers(4, size=(12, 5)) + np.array([0.0, 0, 1, 1, 2])
    contest = Contest.from_scores(np.vstack([scores, [1, 2, np.nan, 4, 5]]))
    assert contest.clips == 12 and contest.friedman() == pytest.approx(tuple(stats.friedmanchisquare(*scores.T)))
    ranks = stats.rankdata(scores, axis=1).mean(axis=0)
    assert contest.pairs()[3][:3] == (1, 5, pytest.approx((ranks[0] - ranks[4]) / np.sqrt(5 * 6 / (6 * 12))))


@pytest.mark.parametrize("value", [1, np.nan])
def test_no_evidence_rejects_nothing(value):
    contest = Contest.from_scores(np.full((3, 5), value, float))
    assert contest.friedman() == (0, 1) and {pair.p_holm for pair in contest.pairs()} == {1}


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_the_papers_wins_give_its_tests(shared_data, tmp_path):
    found = study(shared_data / "paper" / "table1.csv", "-o", tmp_path)["friedman"]
    expected = rows(shared_data / "paper" / "table2.csv")
    assert [round(test["p_holm"], 3) for test in found] == [float(row["p_from_table1"]) for row in expected]
    assert sum(row["p_from_table1"].removesuffix(".0") == row["published_p"] for row in expected) == 6


def test_a_study_of_likenesses(tmp_path):
    clips, output = tmp_path / "clips", tmp_path / "study"
    write_likeness(LIKENESSES[0], clips, 180)
    gist = study(clips, "-o", output, "--preset", "tuned")
    assert min(scores["f-measure"] for scores in gist["methods"].values()) > 0.85
    assert len(rows(output / "frames.csv")) == 2 * 55 and len(rows(output / "delays.csv")) == 5 * 50
    report = (output / "report.md").read_text()
    assert "not its footage" in report and {path.name in report for path in output.glob("*.png")} == {True}
    wins = rows(output / "wins.csv")
    assert len(wins) == 12 * 20
    study(output / "wins.csv", "-o", tmp_path / "again")
    assert rows(tmp_path / "again" / "wins.csv") == wins


def test_other_files_are_never_replaced(tmp_path):
    (tmp_path / "report.md").write_text("Mine")
    with pytest.raises(InputError, match="other than a study"):
        study(tmp_path, "-o", tmp_path)
    with pytest.raises(InputError, match="not empty"):
        study(tmp_path, "-o", tmp_path / "study", "--draw-likenesses")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]


def test_an_incomplete_table_of_wins_is_refused(tmp_path):
    (tmp_path / "wins.csv").write_text(
        "measure,delay,row_frame,column_frame,row_wins,column_wins\naccuracy,1,1,2,5,7\n"
    )
    with pytest.raises(InputError, match="do not add up"):
        study(tmp_path / "wins.csv", "-o", tmp_path / "study")
