"""A link between two videos, in the terms that people ask about."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from uhdseg.library.catalog import StoredVideo
from uhdseg.library.similarity import Link

Span = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Match:
    """How a video relates to the one at `path`. Times are in seconds, and only copies have them."""

    path: Path
    kind: Literal["copy", "scene"]
    similarity: float
    extent: Literal["whole", "excerpt", "contains", "overlap"] | None = None
    """The video is all of `path`, an excerpt of it, contains it, or shares only some footage with it."""
    span: Span | None = None
    """Where the shared footage lies in `path`."""
    own_span: Span | None = None
    """Where it lies in the video itself."""
    speed: float | None = None
    """How many times faster than `path` the video plays."""

    @classmethod
    def of(cls, seconds: float, other: StoredVideo, link: Link) -> Match:
        similarity = round(link.similarity, 3)
        if link.timeline is None:
            return cls(other.path, "scene", similarity)
        start, end = link.timeline.span(seconds, other.seconds)
        own_start, own_end = ((moment - link.timeline.start) / link.timeline.speed for moment in (start, end))
        span, own_span = (round(start, 2), round(end, 2)), (round(abs(own_start), 2), round(own_end, 2))
        extent: Literal["whole", "excerpt", "contains", "overlap"]
        if not link.unbroken:
            extent = "overlap"
        elif _is_all(own_span, seconds):
            extent = "whole" if _is_all(span, other.seconds) else "excerpt"
        else:
            extent = "contains" if _is_all(span, other.seconds) else "overlap"
        return cls(other.path, "copy", similarity, extent, span, own_span, round(link.timeline.speed, 2))

    def describe(self, name: str) -> str:
        """Completes a sentence about the video, with `name` for the other one."""
        if not (self.span and self.own_span and self.speed):
            return f"same scene as {name}"
        there, here = (f"{clock(start)} to {clock(end)}" for start, end in (self.span, self.own_span))
        phrases = {
            "whole": f"copy of {name}",
            "excerpt": f"excerpt of {name}, from {there}",
            "contains": f"contains {name}, from {here}",
            "overlap": f"shares footage with {name}, between {clock(self.span[0])} and {clock(self.span[1])}",
        }
        return phrases[str(self.extent)] + (
            f", at {self.speed:g} times its speed" if abs(self.speed - 1) > 0.07 else ""
        )


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths // 10:02}" if hours else f"{minutes}:{tenths / 10:04.1f}"


def _is_all(span: Span, seconds: float) -> bool:
    """Allows for the error of a timeline."""
    return seconds - (span[1] - span[0]) <= min(0.12 * seconds, max(1.5, seconds / 1000))
