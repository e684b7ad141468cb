"""One object's fate in a frame: followed, searched for, or lost."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uhdseg.frames import Frame
from uhdseg.silhouette.edges import NO_FIELD, Field
from uhdseg.silhouette.following import follow
from uhdseg.silhouette.memory import Memory, Sighting, View
from uhdseg.silhouette.network import Fused, Network
from uhdseg.silhouette.searching import inspect, likely_places
from uhdseg.silhouette.window import Window
from uhdseg.tracking.backdrop import Backdrop
from uhdseg.tracking.landmarks import Landmarks
from uhdseg.tracking.scenery import Scenery, scenery_of, strangeness
from uhdseg.tracking.voting import Voters

# Thresholds on the J that the network expects of a mask.
_LOST_BELOW = 0.2
_SEARCH_BELOW = 0.45
_PROMISING = 0.1
_FOUND_AT_HOME, _FOUND_ELSEWHERE = 0.45, 0.8
_BETTER_BY = 0.2
_WHOLE = 0.65

# Thresholds on how strange a frame's colours are.
_HOME, _CUT, _ELSEWHERE = 0.35, 0.45, 0.65

_CHANCE_MATCHES = 0.3
_LEAST_PIXELS = 6
_FRAGMENT = 0.4
_FASTEST = 0.3
"""In windows a frame."""
_MOST_SHARED = 0.4
_TURNS = ((1, 1), (1, 1), (1.6, 1), (1, 2), (0.6, 1), (1, 1), (1, 3))


@dataclass(frozen=True, slots=True)
class Target:
    memory: Memory
    landmarks: Landmarks
    backdrop: Backdrop
    outline: Field
    scenery: Scenery
    """Of the scene in which it was last seen."""
    fidelity: float
    """The J with which its label is redrawn on the labelled frame itself."""
    missing: int = 0
    """For how many frames it has been lost."""

    def missed(self, scenery: Scenery) -> Target:
        """While the object is lost, its scene goes on changing, until a cut."""
        same_scene = strangeness(self.scenery, scenery) < _HOME
        return replace(
            self, outline=NO_FIELD, scenery=scenery if same_scene else self.scenery, missing=self.missing + 1
        )


@dataclass(frozen=True, slots=True)
class Find:
    sighting: Sighting
    fused: Fused
    searched: bool = False

    @property
    def quality(self) -> float:
        return self.fused.quality if np.count_nonzero(self.fused.logits > 0) >= _LEAST_PIXELS else 0

    @property
    def area(self) -> float:
        return int(np.count_nonzero(self.fused.logits > 0)) * self.sighting.window.step**2


class Seeker:
    """Looks for objects in the frame `now`."""

    def __init__(self, network: Network, voters: Voters, before: Frame, now: Frame) -> None:
        self._network, self._voters, self._before, self._now = network, voters, before, now
        self.scenery = scenery_of(now)

    def find(self, object_id: int, target: Target, rivals: Sequence[Memory]) -> Find | None:
        strange = strangeness(target.scenery, self.scenery)
        cut = strange > _CUT and self._voters.labeller.matched_share < _CHANCE_MATCHES
        followed = None if target.missing or cut else self._follow(object_id, target.memory, rivals)
        fragment = followed and followed.area < _FRAGMENT * target.memory.habit.area
        doubtful = not followed or followed.quality < _SEARCH_BELOW
        if not (doubtful or fragment):
            return followed
        if doubtful and fragment:
            # The last scrap of a vanishing object tends to catch on whatever hides it.
            followed = None
        found = self._search(target, rivals)
        if not found or found.quality < _enough(target, found, strange):
            return followed
        if not followed or found.quality > followed.quality + _BETTER_BY:
            return found
        return found if fragment and found.quality > _WHOLE and found.area > 2 * followed.area else followed

    def _follow(self, object_id: int, memory: Memory, rivals: Sequence[Memory]) -> Find | None:
        sighting = follow(memory, self._before, self._now, self._voters.votes(object_id), rivals)
        fused = sighting.fuse(self._network)
        logits = memory.habit.without_strays(sighting.window, fused.logits, sighting.history)
        followed = Find(sighting, fused.with_logits(logits))
        return followed if followed.quality >= _LOST_BELOW else None

    def _search(self, target: Target, rivals: Sequence[Memory]) -> Find | None:
        memory = target.memory
        # The labelled view is surely right and a recent one more alike, so they take turns.
        view = memory.first if target.missing % 2 else memory.recent
        finds = [self._inspect(memory, view, place) for place in self._places(target, view)]
        best = max((find for find in finds if not _taken(find, rivals)), key=lambda find: find.quality, default=None)
        if not best or best.quality < _PROMISING:
            return None
        centred = self._inspect(memory, view, best.sighting.window.refit(best.fused.mask) or best.sighting.window)
        bystander = _taken(centred, rivals) or target.backdrop.holds(self._now, centred.sighting.window)
        return None if bystander else centred

    def _places(self, target: Target, view: View) -> Iterator[Window]:
        if recognised := target.landmarks.place(*self._voters.everywhere(self._now)):
            yield recognised
        elif target.missing % 3 == 1:
            yield view.window._replace(x=target.memory.aim.x, y=target.memory.aim.y)
        # Other sizes and runners-up get their turn too, at a steady cost for each frame.
        scale, rank = _TURNS[target.missing % len(_TURNS)]
        yield likely_places(target.memory, replace(view, window=view.window.scaled(scale)), self._now, rank)[-1]

    def _inspect(self, memory: Memory, view: View, place: Window) -> Find:
        sighting = inspect(memory, view, self._now, place)
        return Find(sighting, sighting.fuse(self._network), searched=True)


def _enough(target: Target, found: Find, strange: float) -> float:
    """In another scene, or further off than the object can have got, a resemblance is more likely chance."""
    was, now = target.memory.aim, found.sighting.window
    reach = max(was.width, was.height) * (1 + _FASTEST * target.missing)
    if math.hypot(now.x - was.x, now.y - was.y) > reach:
        return _FOUND_ELSEWHERE
    return float(np.interp(strange, (_HOME, _ELSEWHERE), (_FOUND_AT_HOME, _FOUND_ELSEWHERE)))


def _taken(find: Find, rivals: Sequence[Memory]) -> bool:
    """Whether what a search found is another object, which a look-alike would pass for."""
    mask, window = find.fused.mask, find.sighting.window
    return any((window.take(rival.mask, rival.window) * mask).sum() > _MOST_SHARED * mask.sum() for rival in rivals)
