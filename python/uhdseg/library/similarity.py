"""Decides whether two videos are copies of the same footage, takes of one scene, or unrelated."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uhdseg.library.alignment import Timeline, detail, flat, likely_crop, likely_timelines, refine
from uhdseg.library.signatures import Signature
from uhdseg.library.sketches import MIRROR, Floats, sketch, unit

LEAST_SIMILARITY = 0.71
"""Pairs below this are unrelated."""
_APPEARANCE_SHARE = 5 / 7
# Below these, neither the grid's best crop nor the colours leave any hope of a match.
_HOPELESS_CROP, _HOPELESS_APPEARANCE = 0.8, 0.65
# A shared opening title must not make copies of two episodes.
_LEAST_OVERLAP = 0.5
_SAME_PICTURES = 0.6
_SAME_MOTION = (0.8, 0.93)
_SAME_RHYTHM = 0.5
# Long videos are sampled too thinly to agree so closely, but no two takes keep in step for this many seconds.
_LONG, _SAME_LONG_RHYTHM = 30, 0.6
# With less change than this over its whole length, a video is a still picture and its motion is noise.
_STILL = 0.004
_SAME_STILL = 0.9
_USUAL_SPEED_BONUS = 0.015


class Link(NamedTuple):
    """How a video relates to another. A copy has a timeline, from its own time to the other's."""

    similarity: float
    timeline: Timeline | None = None
    unbroken: bool = True
    """No stretch along the timeline shows different pictures."""

    def reversed(self) -> Link:
        if self.timeline is None:
            return self
        start, speed = self.timeline
        return self._replace(timeline=Timeline(-start / speed, 1 / speed))


def compare(video: Signature, other: Signature) -> Link | None:
    """The link from `video` to `other`, if there is one. Both must have thumbnails."""
    # Each picture of the more sparsely sampled video has a near neighbour in the other, but not the reverse.
    if (_gap(video), video.thumbnails[0].tobytes()) < (_gap(other), other.thumbnails[0].tobytes()):
        link = compare(other, video)
        return link and link.reversed()
    likeness = video.appearance.likeness(other.appearance)
    shared = int(min(video.seconds, other.seconds) / _gap(video))
    aligned = _align(video, other, shared, hopeful=likeness > _HOPELESS_APPEARANCE)
    if aligned is None:
        return None
    scores = aligned[0] @ aligned[1].T
    layout = float(max(np.median(scores.max(axis=0)), np.median(scores.max(axis=1))))
    copies = []
    for timeline in likely_timelines(scores, video.times, other.times, shared) if scores.max() > _SAME_PICTURES else ():
        start, end = timeline.span(video.seconds, other.seconds)
        if end - start >= _LEAST_OVERLAP * min(other.seconds, video.seconds * timeline.speed):
            pictures, motion, unbroken = _agreement(*aligned, timeline.start + timeline.speed * video.times, other)
            layout = max(layout, pictures)
            if pictures >= _SAME_PICTURES and motion:
                copies.append((motion + _USUAL_SPEED_BONUS * (timeline.speed == 1), pictures, timeline, unbroken))
    if copies:
        _, pictures, timeline, unbroken = max(copies)
        return Link(0.9 + 0.1 * min(pictures, 1), timeline, unbroken)
    # The layout alone can settle it, as for a grey version of another take.
    similarity = max(_APPEARANCE_SHARE * likeness + (1 - _APPEARANCE_SHARE) * layout, 1.5 * layout - 0.5)
    return Link(min(similarity, 1)) if similarity >= LEAST_SIMILARITY else None


def _gap(video: Signature) -> float:
    """The mean time between pictures."""
    return float(np.diff(video.times).mean()) if len(video.times) > 1 else video.seconds


def _align(video: Signature, other: Signature, shared: int, *, hopeful: bool) -> tuple[Floats, Floats] | None:
    """Unit vectors of both videos' pictures, cropped and mirrored to show the same."""
    pair = video.thumbnails, other.thumbnails
    ours, theirs = (sketch(thumbnails)[:, 0] for thumbnails in pair)
    plain = np.maximum(ours @ theirs.T, ours * MIRROR @ theirs.T)
    options = likely_crop(pair[0], pair[1], plain, shared), likely_crop(pair[1], pair[0], plain.T, shared)
    outer = int(options[1][0].score > options[0][0].score)
    crop, probes = options[outer]
    if crop.score < _HOPELESS_CROP and not hopeful:
        return None
    whole = detail(pair[1 - outer][..., :: -1 if crop.mirrored else 1])
    cropped = detail(pair[outer], refine(crop, pair[outer][probes], whole))
    return (flat(whole), flat(cropped)) if outer else (flat(cropped), flat(whole))


def _agreement(ours: Floats, theirs: Floats, moments: Floats, other: Signature) -> tuple[float, float, bool]:
    """How alike the pictures are at the same moments, their `_same_motion`, and whether they agree throughout."""
    gap = _gap(other)
    shared = (moments >= other.times[0] - gap) & (moments <= other.times[-1] + gap)
    if not shared.any():
        return 0, 0, False
    ours, moments = ours[shared], moments[shared]
    # The line is right only to about a sample, so each picture takes the closest blend of its neighbours.
    position = np.interp(moments, other.times, np.arange(len(theirs)))
    near = np.clip(position[:, None] + np.linspace(-0.75, 0.75, 7), 0, len(theirs) - 1)
    before = near.astype(np.intp)
    weight = (near - before).astype(np.float32)[..., None]
    blends = unit(theirs[before] * (1 - weight) + theirs[np.minimum(before + 1, len(theirs) - 1)] * weight)
    scores = np.einsum("pi,pbi->pb", ours, blends)
    pictures = float(np.median(scores.max(axis=1)))
    partners = blends[np.arange(len(ours)), scores.argmax(axis=1)]

    # Between two unlike samples anything may have happened, so a poor match there proves nothing.
    earlier = position.astype(np.intp)
    steadiness = np.sum(theirs[earlier] * theirs[np.minimum(earlier + 1, len(theirs) - 1)], axis=1)
    coincide = np.abs(moments - other.times[position.round().astype(np.intp)]) < 0.07
    different = scores.max(axis=1) < pictures * (np.where(coincide, 1, steadiness) - 0.5)
    breaks = np.flatnonzero(different & (np.convolve(different, np.ones(5))[2:-2] >= 3))
    motion = _same_motion(ours, partners, theirs, moments, pictures)
    if len(breaks) and not motion:
        # Another ending, say, drowns the evidence of the part before it.
        start, stop = max(pairwise([-1, *breaks, len(ours)]), key=lambda ends: ends[1] - ends[0])
        if stop - start - 1 >= max(8, _LEAST_OVERLAP * len(ours)):
            part = slice(start + 1, stop)
            motion = _same_motion(ours[part], partners[part], theirs, moments[part], pictures)
    return pictures, motion, not len(breaks)


def _same_motion(ours: Floats, partners: Floats, theirs: Floats, moments: Floats, pictures: float) -> float:
    """How alike the changes in two runs of pictures are, or 0 if they are not those of a copy.

    Two takes from a tripod share nearly all of each picture, so only the changes tell them from copies.
    """
    few = len(ours) < 4
    changes = [each - (theirs if few else each).mean(axis=0) for each in (ours, partners)]
    if max(np.mean(np.sum(change**2, axis=1)) for change in changes) < _STILL:
        return pictures * (pictures >= _SAME_STILL)
    motion = np.sum(unit(changes[0]) * unit(changes[1]), axis=1)
    # Two shows from one studio have the same shots, but do not cut and move at the same times.
    lag = int(np.clip(np.searchsorted(moments, moments[0] + 0.35), 1, max(1, len(ours) // 3)))
    steps = [unit((each[lag:] - each[:-lag]).ravel()) for each in (ours, partners)]
    rhythm = 1 if few else float(steps[0] @ steps[1])
    # Whatever spoils a copy's motion spoils its pictures as much. Another take spoils only the motion.
    close = np.quantile(motion, 0.75) >= np.clip(pictures - 0.03, *_SAME_MOTION) and rhythm >= _SAME_RHYTHM
    lasting = len(ours) >= 16 and moments[-1] - moments[0] >= _LONG and rhythm >= _SAME_LONG_RHYTHM
    return float(motion.mean()) if close or lasting else 0
