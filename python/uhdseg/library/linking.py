"""Keeps the links between stored videos up to date as they come and go."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from uhdseg.library.alignment import Timeline
from uhdseg.library.catalog import Catalog
from uhdseg.library.reading import Reading
from uhdseg.library.shortlist import Shortlist
from uhdseg.library.similarity import Link, compare
from uhdseg.library.sketches import Floats

IDENTICAL = Link(1.0, Timeline(0.0, 1.0))
_MOST_TWINS = 8
_MOST_COMPARED = 200


class Linker:
    """Call `insert` and `delete` inside `writing`, and `search` inside any transaction."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._shortlist: Shortlist | None = None
        self._outside_changes = 0

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            with self._catalog.transaction(write=True):
                yield
        except BaseException:
            # The shortlist in memory is not rolled back with the file.
            self._shortlist = None
            raise

    def insert(self, path: Path, reading: Reading, quantiles: Floats, arrival: int) -> None:
        links = self.search(reading)
        video = self._catalog.insert(path, reading, quantiles, arrival)
        for other, link in links.items():
            self._catalog.link(video, other, link)
        self._current().add(video, reading.keys)

    def delete(self, video: int) -> None:
        neighbours = self._catalog.neighbours(video)
        self._catalog.delete(video)
        if self._shortlist:
            self._shortlist.remove(video)
        # In a group larger than a shortlist, some were compared with this video and never with each other.
        for one, other in pairwise(neighbours):
            if not self._catalog.are_linked(one, other):
                pair = self._catalog.signature(one), self._catalog.signature(other)
                # Only identical files link a video that has no thumbnails.
                if link := compare(*pair) if len(pair[0].times) and len(pair[1].times) else IDENTICAL:
                    self._catalog.link(one, other, link)

    def search(self, reading: Reading, *, follow_links: bool = False) -> dict[int, Link]:
        """Links to stored videos: enough to join their groups or, following their own links, nearly all."""
        twins = [twin.id for twin in self._catalog.identical(reading.digest, reading.checksum)]
        queue = list(dict.fromkeys(twins[-_MOST_TWINS:] + self._current().candidates(reading.signature)))
        links, seen = {}, set(queue)
        for other in queue:
            if link := IDENTICAL if other in twins else compare(reading.signature, self._catalog.signature(other)):
                links[other] = link
                if follow_links:
                    further = [video for video in self._catalog.neighbours(other) if video not in seen]
                    queue += further[: max(0, _MOST_COMPARED - len(queue))]
                    seen.update(further)
        return links

    def _current(self) -> Shortlist:
        changes = self._catalog.outside_changes()
        if self._shortlist is None or changes != self._outside_changes:
            self._shortlist, self._outside_changes = Shortlist(self._catalog.all_keys()), changes
        return self._shortlist
