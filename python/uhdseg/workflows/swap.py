"""Exchanges two objects over a range of frames."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from uhdseg.label import Label
from uhdseg.results.store import Store
from uhdseg.workflows.labelling import combined, mentioned, restricted


def swap_objects(store: Store, labels: Mapping[int, Label], first: int, second: int, frames: range) -> list[Label]:
    """Rewrite the masks, records and points, and return the labels that now hold: those inside, and one at each end."""
    other = {first: second, second: first}
    new_ids = np.array([other.get(key, key) for key in range(256)], np.uint8)
    store.published = False
    swapped = []
    for frame in frames:
        if (masks := store.masks(frame)) is None:
            continue
        masks = masks.renumber(other)
        store.put(frame, masks, {other.get(key, key): record for key, record in store.records(frame).items()})
        if len((points := store.points(frame)).label):
            store.put_points(frame, replace(points, label=new_ids[points.label]))
        old = labels.get(frame, Label(frame))
        stated = other.keys() if frame in (frames[0], frames[-1]) else other.keys() & mentioned(old)
        if stated:
            absent = frozenset(other[key] for key in stated if key in old.absent)
            new = Label(frame, masks.only(*(other[key] for key in stated)), absent=absent)
            swapped.append(combined(new, restricted(old, mentioned(old) - other.keys())))
    return swapped
