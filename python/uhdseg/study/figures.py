"""The paper's figures, each with all four measures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from uhdseg.settings import Method
from uhdseg.study.experiment import MEASURES, METHODS, Trial

_SHOWN_CLIPS = 4
_DELAY_AXIS = "delay between training and testing, in frames"


def mean_of_known(values: NDArray[np.float64], axis: int = 0) -> NDArray[np.float64]:
    """`numpy.nanmean` without its warning where all values are NaN."""
    return np.ma.masked_invalid(values).mean(axis=axis).filled(np.nan)


def draw_figures(folder: Path, trials: Sequence[Trial]) -> dict[str, str]:
    """Write the plots, and return each file's name with its caption."""
    shown = [trials[index] for index in np.linspace(0, len(trials) - 1, min(_SHOWN_CLIPS, len(trials)), dtype=int)]
    mean_loop = mean_of_known(np.stack([trial.loop for trial in trials]))
    mean_frozen = mean_of_known(np.stack([trial.frozen for trial in trials]))
    fuzzy = {trial.name: trial.loop[METHODS.index(Method.KFCM)] for trial in shown}
    plots = [("figure-1.png", "Kernel fuzzy c-means, frame by frame", "frame", fuzzy)]
    for number, trial in enumerate(shown, 2):
        plots.append(
            (f"figure-{number}.png", f"Cluster regularisation on {trial.name}", _DELAY_AXIS, _by_frame(trial.frozen))
        )
    plots.append(
        ("mean-frames.png", "Both methods, mean over the clips", "frame", dict(zip(METHODS, mean_loop, strict=True)))
    )
    plots.append(
        ("mean-delays.png", "Cluster regularisation, mean over the clips", _DELAY_AXIS, _by_frame(mean_frozen))
    )
    for name, caption, across, curves in plots:
        _plot(folder / name, caption, across, curves)
    return {name: caption for name, caption, *_ in plots}


def _by_frame(frozen: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    return {f"trained in frame {frame}": curve for frame, curve in enumerate(frozen, 1)}


def _plot(path: Path, title: str, across: str, curves: Mapping[str, NDArray[np.float64]]) -> None:
    figure = Figure((9, 6))
    figure.subplots_adjust(left=0.07, right=0.98, top=0.88, bottom=0.18, wspace=0.08)
    panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    for column, (panel, measure) in enumerate(zip(panels, MEASURES, strict=True)):
        for curve in curves.values():
            panel.plot(np.arange(1, len(curve) + 1), curve[:, column], ".-", markersize=3, linewidth=1)
        panel.set(title=measure, ylim=(-0.03, 1.03), xlabel=across if column >= 2 else None)
        panel.grid(alpha=0.3)
    figure.suptitle(title, parse_math=False)
    for text in figure.legend(panels[0].lines, curves, loc="lower center", ncols=3, frameon=False).texts:
        text.set_parse_math(False)
    figure.savefig(path)
