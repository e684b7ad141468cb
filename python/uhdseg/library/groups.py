"""Groups of linked videos, the concept hierarchy, and their descriptions."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uhdseg.errors import InputError
from uhdseg.library.catalog import Catalog, StoredVideo
from uhdseg.library.cobweb import Cobweb
from uhdseg.library.concepts import LEVELS
from uhdseg.library.files import FileState
from uhdseg.library.matches import Match
from uhdseg.library.similarity import LEAST_SIMILARITY, Link
from uhdseg.library.traits import Counts, Trait, Value, typical_traits


class Member(NamedTuple):
    video: StoredVideo
    match: Match | None
    """How it relates to another member."""
    spare: bool
    """All of its footage is also in another file, which is kept and has as many pixels."""
    stale: bool
    """The file has changed or gone since it was added. Videos without a duplicate are not checked."""


@dataclass(frozen=True, slots=True)
class Group:
    details: list[Member]
    """Longest first."""
    description: str
    traits: list[Trait]

    @property
    def members(self) -> list[Path]:
        return [member.video.path for member in self.details]

    @property
    def representative(self) -> Path:
        """The longest video."""
        return self.details[0].video.path

    @property
    def best_quality(self) -> Path:
        return max(
            self.details, key=lambda member: (not (member.stale or member.spare), member.video.quality)
        ).video.path

    @property
    def copy_bytes(self) -> int:
        """The disk space that the spare copies take."""
        return sum(member.video.size for member in self.details if member.spare)


def least_similarity(videos: int) -> float:
    """Chance likenesses grow with the square of a library's size and would chain, so a larger one asks for more."""
    return LEAST_SIMILARITY + 0.04 * math.log10(max(videos / 500, 1))


class Snapshot:
    """All that is needed to group a library, read in one transaction."""

    def __init__(self, catalog: Catalog) -> None:
        self.concepts = catalog.concepts()
        self.videos = {video.id: video for video in catalog.videos()}
        self._quantiles = catalog.all_quantiles()
        levels = self.concepts.levels(self._quantiles).tolist()
        pairs = [[(name, level) for level in LEVELS] for name in self.concepts.names]
        self._pairs: dict[int, list[tuple[str, Value]]] = {
            video: [options[level] for options, level in zip(pairs, row, strict=True) if LEVELS[level] != "?"]
            for video, row in zip(self.videos, levels, strict=True)
        }
        self._links: dict[int, dict[int, Link]] = defaultdict(dict)
        for video, other, link in catalog.links():
            self._links[video][other], self._links[other][video] = link, link.reversed()

    def tree(self) -> Cobweb:
        """The seed goes in first, then the rest in the order added. Keys are paths."""
        tree = Cobweb()
        for video in sorted(self.videos.values(), key=lambda video: video.id != self.concepts.seed_id):
            tree.add(str(video.path), dict(self._pairs[video.id]), video.seconds)
        return tree

    def default_ranking(self) -> list[Path]:
        """By likeness to the seed if there is one, else in the order added."""
        paths = [video.path for video in self.videos.values()]
        if self.concepts.seed is None:
            return paths
        distances = np.ma.masked_invalid(self.concepts.seed_distances(self._quantiles)).mean(axis=1).filled(np.inf)
        return [paths[index] for index in np.argsort(distances, kind="stable")]

    def partition(self, *, copies: bool, depth: int | None, similarity: float | None) -> list[list[StoredVideo]]:
        """Largest group first, and in each the longest video first."""
        if copies + (depth is not None) + (similarity is not None) > 1:
            raise InputError("Copies, a depth and a similarity are different ways to group. Choose one.")
        if similarity is not None and not LEAST_SIMILARITY <= similarity <= 1:
            raise InputError(f"The similarity is {similarity}. Give one from {LEAST_SIMILARITY} to 1.")
        parts: Iterable[list[StoredVideo]]
        if depth is None:
            parts = self._components(math.inf if copies else similarity or least_similarity(len(self.videos)))
        else:
            by_path = {str(video.path): video for video in self.videos.values()}
            parts = ([by_path[str(key)] for key in cluster.members] for cluster in self.tree().cut(depth))
        added = {video: rank for rank, video in enumerate(self.videos)}
        ordered = [
            sorted(part, key=lambda video: (-round(video.seconds, 3), -video.quality, added[video.id]))
            for part in parts
        ]
        return sorted(ordered, key=lambda part: (-len(part), str(part[0].path)))

    def groups(self, parts: list[list[StoredVideo]]) -> list[Group]:
        everywhere = self._counts(self.videos.values())
        groups = []
        for part in parts:
            traits = typical_traits(self._counts(part), len(part), everywhere, len(self.videos))
            groups.append(Group(self._members(part), self.concepts.describe(traits), traits))
        return groups

    def _counts(self, videos: Iterable[StoredVideo]) -> Counts:
        return Counter(pair for video in videos for pair in self._pairs[video.id])

    def _components(self, least: float) -> Iterable[list[StoredVideo]]:
        """Videos joined by chains of copies, and of other links that reach `least`."""
        seen: set[int] = set()
        for first in self.videos:
            if first not in seen:
                seen.add(first)
                part = [first]
                for video in part:
                    for other, link in self._links.get(video, {}).items():
                        if other not in seen and (link.timeline or link.similarity >= least):
                            seen.add(other)
                            part.append(other)
                yield [self.videos[video] for video in part]

    def _members(self, part: list[StoredVideo]) -> list[Member]:
        if len(part) == 1:
            return [Member(part[0], None, spare=False, stale=False)]
        place = {video.id: index for index, video in enumerate(part)}
        matches = {
            video.id: {
                other: Match.of(video.seconds, self.videos[other], link)
                for other, link in self._links.get(video.id, {}).items()
                if other in place
            }
            for video in part
        }
        inodes = {video.id: inode for video in part if (inode := _inode_if_unchanged(video))}
        names = Counter(inodes.values())

        # The worst goes first, so that of several whole copies the best is the one left. Of equals, the newest.
        kept, spare = set(inodes), {}
        for video in sorted(part, key=lambda video: (video.quality, -place[video.id])):
            holders = [
                other
                for other, match in matches[video.id].items()
                # A camera's original is not made spare by a small film that it was cut into.
                if other in kept
                and match.extent in ("whole", "excerpt")
                and self.videos[other].pixels > 0.9 * video.pixels
            ]
            # Deleting one of a file's hard links frees nothing.
            if holders and video.id in kept and names[inodes[video.id]] == 1:
                kept.remove(video.id)
                spare[video.id] = holders

        def told(video: int) -> Match | None:
            own = matches[video]
            if video in spare:
                return own[max(spare[video], key=lambda other: (other in kept, self.videos[other].quality))]
            options = [other for other in own if other not in spare and place[other] < place[video]]
            options = (options or list(own)) if place[video] else []
            return max((own[other] for other in options), key=lambda m: (m.kind == "copy", m.similarity), default=None)

        return [Member(video, told(video.id), video.id in spare, video.id not in inodes) for video in part]


def _inode_if_unchanged(video: StoredVideo) -> tuple[int, int] | None:
    try:
        status = video.path.stat()
    except OSError:
        return None
    unchanged = FileState(status.st_size, status.st_mtime_ns) == video.state
    # Some network file systems number every file 0.
    return (status.st_dev, status.st_ino or -video.id) if unchanged else None
