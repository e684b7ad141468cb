"""The study as one Markdown page."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from uhdseg.settings import Preset
from uhdseg.study.experiment import FRAMES, LABEL_EVERY, MEASURES, METHODS, Trial
from uhdseg.study.figures import mean_of_known
from uhdseg.study.ranking import Case, Contest, Verdict

TITLE = "# Semi-supervised segmentation: the experiment"
_LEVEL, _WEAK_LEVEL = 0.05, 0.1


def describe_trials(trials: Sequence[Trial], preset: Preset) -> list[str]:
    per_clip = mean_of_known(np.stack([trial.loop for trial in trials]), axis=2)
    means = [(method, *map(_figure, scores)) for method, scores in zip(METHODS, mean_of_known(per_clip), strict=True)]
    clips = [(_plain(trial.name), *map(_figure, scores[:, -1])) for trial, scores in zip(trials, per_clip, strict=True)]
    drawn = any(trial.name.startswith("likeness-") for trial in trials)
    return [
        f"{len(trials)} clips under the `{preset}` preset, up to {FRAMES} frames of each. In frame 1, one keypoint in "
        f"{LABEL_EVERY} is given its true label. Every measure is taken on the other tracks, with the objects as the "
        "positive class, and averaged over the frames and then over the clips."
        + drawn
        * " Clips named `likeness` are drawings after the paper's description, not its footage.",
        "## The two methods",
        _table(("Method", *MEASURES), means),
        "F-measure in each clip:",
        _table(("Clip", *METHODS), clips),
    ]


def describe_tests(contests: Mapping[Case, Contest], verdicts: Mapping[Case, Verdict]) -> list[str]:
    rejected = [_name(case) for case, verdict in verdicts.items() if verdict.p_holm < _LEVEL]
    tests = [
        (
            _plain(case.measure),
            case.delay,
            verdict.clips,
            *map(_figure, verdict[1:3]),
            _marked(_figure(verdict.p_holm), verdict.p_holm),
        )
        for case, verdict in verdicts.items()
    ]
    parts = [
        "## Does the training frame matter?",
        "A cluster-regularised classifier is trained in each of the first five frames and tested some frames later. "
        f"At the {_LEVEL:.0%} level, "
        + (
            f"the five differ in {'; '.join(rejected)}." if rejected else "no test finds a difference between the five."
        ),
        f"Friedman's tests, with Holm's correction over all {len(tests)} (the paper's Table 2). "
        f"**Bold** is below {_LEVEL:.0%} and *italic* below {_WEAK_LEVEL:.0%}.",
        _table(("Measure", "Delay", "Clips", "Chi-square", "p", "Corrected p"), tests),
        "## Pairwise wins",
        "The clips on which the row's classifier scored higher, against those on which the column's did, with ties as "
        f"halves (the paper's Table 1). Where Friedman's test is below {_WEAK_LEVEL:.0%}, pairs are marked by their "
        "post-hoc test, with Holm's correction over the pairs.",
    ]
    for case, contest in contests.items():
        parts += [f"### {_name(case).capitalize()}", _wins(contest, follow_up=verdicts[case].p_holm < _WEAK_LEVEL)]
    return parts


def describe_figures(captions: Mapping[str, str]) -> list[str]:
    return ["## Figures", *(f"![{_plain(caption)}]({name})" for name, caption in captions.items())]


def _wins(contest: Contest, *, follow_up: bool) -> str:
    p_values = {frozenset(pair[:2]): pair.p_holm if follow_up else 1 for pair in contest.pairs()}

    def cell(a: int, b: int) -> str:
        return _marked(f"{contest.wins[a - 1, b - 1]:g}:{contest.wins[b - 1, a - 1]:g}", p_values[frozenset((a, b))])

    frames = range(1, len(contest.wins) + 1)
    return _table(("Trained in", *frames), ((a, *("" if a == b else cell(a, b) for b in frames)) for a in frames))


def _table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def _name(case: Case) -> str:
    return f"{_plain(case.measure)} at delay {case.delay}"


def _marked(text: str, p: float) -> str:
    return f"**{text}**" if p < _LEVEL else f"*{text}*" if p < _WEAK_LEVEL else text


def _figure(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.3f}"


def _plain(text: str) -> str:
    """A user's text, kept from being read as Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&$])", r"\\\1", " ".join(text.split()))
