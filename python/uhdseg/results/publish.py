"""Writes the tables and the manifest from the store."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from operator import attrgetter

from uhdseg.errors import InputError
from uhdseg.masks import Masks
from uhdseg.results.manifest import Manifest
from uhdseg.results.review import find_checks
from uhdseg.results.rows import POINT_COLUMNS, ObjectRow, write_objects
from uhdseg.results.store import Store
from uhdseg.step import State

_MOST_CHECKS = 5


def object_rows(store: Store, object_id: int, times: Sequence[float], frames: range = range(0)) -> Iterator[ObjectRow]:
    """One object's rows in frame order. In any of `frames` where it has no record, it counts as lost."""

    def lost(start: int, stop: int) -> Iterator[ObjectRow]:
        for frame in range(start, min(stop, frames.stop)):
            yield ObjectRow(frame, times[frame], object_id, State.LOST, 0.0)

    following = frames.start
    for frame, state, confidence, region in store.history(object_id):
        yield from lost(following, frame)
        if region:
            yield ObjectRow(frame, times[frame], object_id, state, confidence, region.centroid, region.area, region.box)
        elif state == State.LABELLED:
            yield ObjectRow(frame, times[frame], object_id, state, confidence)
        else:
            yield ObjectRow(frame, times[frame], object_id, State.LOST, 0.0)
        following = frame + 1
    yield from lost(following, frames.stop)


def publish(store: Store, manifest: Manifest, objects: Sequence[int], times: Sequence[float]) -> None:
    folder = store.folder
    complete = bool(objects) and store.agenda.is_empty
    if complete and manifest.damage:
        _close_gaps(store, manifest)

    def rows(object_id: int) -> Iterator[ObjectRow]:
        return object_rows(store, object_id, times, manifest.frames if complete else range(0))

    with folder.replacing(folder.objects) as partial:
        write_objects(partial, heapq.merge(*map(rows, objects), key=attrgetter("frame")), manifest.names)
    if manifest.points:
        with folder.replacing(folder.points) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            file.write(POINT_COLUMNS + "\n")
            file.writelines(map(store.points_csv, manifest.frames))
    checks = (check for object_id in objects for check in find_checks(list(rows(object_id))))
    manifest.to_check = heapq.nlargest(_MOST_CHECKS, checks, attrgetter("weight"))
    manifest.frames_done, manifest.complete = store.frame_count(), complete
    manifest.write(folder)
    for name in folder.label_files() - {label.masks for label in manifest.labels.values()}:
        (folder.labels / name).unlink()
    store.published = True


def _close_gaps(store: Store, manifest: Manifest) -> None:
    """End the result where damage stopped it. Unreadable frames between tracked ones get empty masks."""
    if not (reached := store.frames()):
        raise InputError(f"{manifest.damage} Or label another frame.")
    manifest.frames = range(reached[0], reached[-1] + 1)
    for frame in set(manifest.frames).difference(reached):
        store.put(frame, Masks.empty((manifest.source.height, manifest.source.width)), {})
    store.commit()
