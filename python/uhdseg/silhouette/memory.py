"""What is remembered of one object. Every update returns a new memory."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from uhdseg._native import dense
from uhdseg.frames import Frame
from uhdseg.silhouette.habit import Habit
from uhdseg.silhouette.network import Fused, Network, take_swatches
from uhdseg.silhouette.window import SIDE, Image, Window, with_channel

BLANK: Image = np.zeros((SIDE, SIDE, 4), np.float32)

_FRAMES_BETWEEN_VIEWS = 4
_VIEW_QUALITY = 0.6
_COLOUR_RATE = 0.15
_FASTEST_SHRINKING = 0.96


@dataclass(frozen=True, slots=True)
class View:
    """The object as seen once: a canvas with the mask as its fourth channel, and what the network makes of it."""

    window: Window
    canvas: Image
    probe: Image
    swatches: Image

    @property
    def mask(self) -> Image:
        return self.canvas[..., 3]


@dataclass(frozen=True, slots=True)
class Sighting:
    """A look at one window of a frame: its cues, and the memory's layers moved onto it."""

    frame: Frame
    window: Window
    canvas: Image
    cues: Image
    history: Image
    plate: Image
    views: tuple[View, View, View]
    """The labelled one, a recent one and the latest."""
    shift: tuple[float, float] = (0, 0)

    def fuse(self, network: Network) -> Fused:
        probes, swatches = [view.probe for view in self.views[:2]], [view.swatches for view in self.views]
        return network.fuse(self.frame, self.window, self.cues, np.array(probes), np.array(swatches))


@dataclass(frozen=True, slots=True)
class Memory:
    latest: View
    """`history` and `plate` lie on its window. Its probe is an earlier view's, since only those are asked."""
    history: Image
    plate: Image
    aim: Window
    """The window that fits the latest mask."""
    velocity: tuple[float, float]
    first: View
    recent: View
    upcoming: View
    """The next `recent`. The delay keeps the frames just before a loss out of it."""
    upcoming_age: int
    first_colours: Image
    recent_colours: Image
    rough: bool
    """Whether `first` came from a prompt."""
    habit: Habit

    @classmethod
    def start(cls, network: Network, frame: Frame, window: Window, mask: Image, rough: bool = False) -> Memory:
        canvas, mask = window.cut(frame), np.ascontiguousarray(mask)
        features = network.describe(frame, window)
        view = View(window, with_channel(canvas, mask), network.probe(features, mask), take_swatches(features, mask))
        colours = dense.count_colours(canvas, mask)
        history, plate = dense.remember(canvas, mask, history_of(mask), BLANK)
        return cls(view, history, plate, window, (0, 0), view, view, view, 0, colours, colours, rough, Habit())

    @property
    def window(self) -> Window:
        return self.latest.window

    @property
    def mask(self) -> Image:
        return self.history[..., 0]

    def after(self, network: Network, sighting: Sighting, fused: Fused) -> Memory:
        """Take in a mask that was found."""
        window, canvas = sighting.window, sighting.canvas
        history, plate = dense.remember(canvas, fused.mask, sighting.history, sighting.plate)
        aim = window.refit(fused.mask) or window
        width, height = _FASTEST_SHRINKING * window.width, _FASTEST_SHRINKING * window.height
        colours = dense.count_colours(canvas, fused.mask)
        swatches = take_swatches(fused.features, fused.mask)
        latest = View(window, with_channel(canvas, fused.mask), self.upcoming.probe, swatches)
        memory = replace(
            self,
            latest=latest,
            history=history,
            plate=plate,
            aim=aim._replace(width=max(aim.width, width), height=max(aim.height, height)),
            velocity=sighting.shift,
            habit=self.habit.after(window, fused.mask, history),
            upcoming_age=self.upcoming_age + 1,
            recent_colours=self.recent_colours + _COLOUR_RATE * (colours - self.recent_colours),
        )
        half_hidden = fused.mask.sum() * window.step**2 < 0.5 * self.habit.area
        if memory.upcoming_age < _FRAMES_BETWEEN_VIEWS or fused.quality < _VIEW_QUALITY or half_hidden:
            return memory
        view = replace(latest, probe=network.probe(fused.features, fused.mask))
        return replace(memory, recent=self.upcoming, upcoming=view, upcoming_age=0)


def marks_of(points: Image | float, kind: Image | float, rough: bool) -> Image:
    """`points` speak for or against the object. `kind` is -1 in a search, 0 when following, 1 or more in a prompt."""
    marks = BLANK.copy()
    marks[..., 0], marks[..., 1], marks[..., 2] = points, kind, rough
    return marks


def history_of(mask: Image) -> Image:
    """The history of an object that has always had this mask."""
    history = BLANK.copy()
    history[..., :2] = mask[..., None]
    return history
