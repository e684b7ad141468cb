"""One object's fate in a frame: followed, searched for, or lost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uhdseg.frames import Frame
from uhdseg.silhouette.edges import Field
from uhdseg.silhouette.following import follow
from uhdseg.silhouette.memory import Memory, Sighting, View
from uhdseg.silhouette.network import Fused, Network
from uhdseg.silhouette.searching import inspect, likely_places
from uhdseg.silhouette.window import Window
from uhdseg.tracking.landmarks import Landmarks
from uhdseg.tracking.scenery import Scenery, scenery_of, strangeness
from uhdseg.tracking.voting import Voters

# Thresholds on the J that the network expects of a mask.
_LOST_BELOW = 0.2
_SEARCH_BELOW = 0.45
_PROMISING = 0.1
_FOUND_AT_HOME, _FOUND_ELSEWHERE = 0.4, 0.75
_BETTER_BY = 0.2

# Thresholds on how strange a frame's colours are.
_HOME, _CUT, _ELSEWHERE = 0.35, 0.45, 0.65

_CHANCE_MATCHES = 0.3
_LEAST_PIXELS = 6
_MOST_SHARED = 0.4
_TURNS = ((1, 1), (1, 1), (1.6, 1), (1, 2), (0.6, 1), (1, 1), (1, 3))


@dataclass(frozen=True, slots=True)
class Target:
    memory: Memory
    landmarks: Landmarks
    outline: Field
    scenery: Scenery
    """Of the last frame in which it was seen."""
    missing: int = 0
    """For how many frames it has been lost."""


@dataclass(frozen=True, slots=True)
class Find:
    sighting: Sighting
    fused: Fused
    searched: bool = False

    @property
    def quality(self) -> float:
        return self.fused.quality if np.count_nonzero(self.fused.logits > 0) >= _LEAST_PIXELS else 0


class Seeker:
    """Looks for objects in the frame `now`."""

    def __init__(self, network: Network, voters: Voters, before: Frame, now: Frame) -> None:
        self._network, self._voters, self._before, self._now = network, voters, before, now
        self.scenery = scenery_of(now)

    def find(self, object_id: int, target: Target, rivals: Sequence[Memory]) -> Find | None:
        followed, strange = None, strangeness(target.scenery, self.scenery)
        cut = strange > _CUT and self._voters.labeller.matched_share < _CHANCE_MATCHES
        if not (target.missing or cut):
            sighting = follow(target.memory, self._before, self._now, self._voters.votes(object_id), rivals)
            followed = Find(sighting, sighting.fuse(self._network))
            if followed.quality >= _SEARCH_BELOW:
                return followed
        found = self._search(target, rivals)
        # In another scene, something that resembles the object is more likely something else.
        enough = np.interp(strange, (_HOME, _ELSEWHERE), (_FOUND_AT_HOME, _FOUND_ELSEWHERE))
        if found and found.quality >= max(enough, followed.quality + _BETTER_BY if followed else 0):
            return found
        return followed if followed and followed.quality >= _LOST_BELOW else None

    def _search(self, target: Target, rivals: Sequence[Memory]) -> Find | None:
        memory = target.memory
        # The labelled view is surely right and a recent one more alike, so they take turns.
        view = memory.first if target.missing % 2 else memory.recent
        finds = [self._inspect(memory, view, place) for place in self._places(target, view)]
        best = max((find for find in finds if not _taken(find, rivals)), key=lambda find: find.quality, default=None)
        if not best or best.quality < _PROMISING:
            return None
        centred = self._inspect(memory, view, best.sighting.window.refit(best.fused.mask) or best.sighting.window)
        return None if _taken(centred, rivals) else centred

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


def _taken(find: Find, rivals: Sequence[Memory]) -> bool:
    """Whether what a search found is another object, which a look-alike would pass for."""
    mask, window = find.fused.mask, find.sighting.window
    return any((window.take(rival.mask, rival.window) * mask).sum() > _MOST_SHARED * mask.sum() for rival in rivals)
