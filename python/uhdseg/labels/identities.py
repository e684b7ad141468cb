"""Gives each object of a label file its id: by number, then by a name that only it has."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from uhdseg.errors import InputError
from uhdseg.labels.sheets import Shape, tidy
from uhdseg.masks import MAX_OBJECTS

_NUMBERED_NAME = re.compile(r"(?:object[ _]?)?(\d{1,3})", re.IGNORECASE)
_REMEDY = "Give each object a name of its own, or its id as the group id."


class _Object(NamedTuple):
    """`rank` tells apart the shapes of one frame that share a name and have no group."""

    name: str
    group: Hashable | None
    number: int | None
    rank: int


def assign_ids(frames: Sequence[Sequence[Shape]], in_use: Mapping[int, str]) -> list[list[int]]:
    """The id of each shape of each frame; 0 for void. `in_use` maps the known ids to their names, or to ''."""
    objects = [_objects_of(shapes) for shapes in frames]
    repeated = {item.name for frame in objects for item in frame if item and item.rank}
    firsts = Counter(item.name for frame in objects for item in frame if item and item.group is None and not item.rank)
    if doubtful := [name for name in sorted(repeated) if firsts[name] > 1]:
        raise InputError(f"Several objects are called {doubtful[0]!r}, so its frames cannot be matched up. {_REMEDY}")
    distinct = list(dict.fromkeys(item for frame in objects for item in frame if item))
    spellings = {spelling: item.name for item in distinct for spelling in (item.name.casefold(), item.name)}
    in_use = {k: tidy(name) for k, name in in_use.items()}
    known = {k: spellings.get(name) or spellings.get(name.casefold(), name) for k, name in in_use.items()}
    ids = _match(distinct, {k: "" if name == f"object {k}" else name for k, name in known.items()})
    return [[ids[item] if item else 0 for item in frame] for frame in objects]


def _objects_of(shapes: Sequence[Shape]) -> list[_Object | None]:
    seen: Counter[tuple[str, Hashable]] = Counter()
    objects = []
    for shape in shapes:
        rank = seen[shape.name, None] if shape.group is None else 0
        seen[shape.name, shape.group] += 1
        objects.append(None if shape.void else _Object(shape.name, shape.group, shape.number, rank))
    return objects


def _match(objects: list[_Object], in_use: Mapping[int, str]) -> dict[_Object, int]:
    if len(objects) > MAX_OBJECTS:
        raise _too_many()
    ids: dict[_Object, int] = {}

    def unclaimed(*names: str) -> list[int]:
        return [k for k, name in in_use.items() if k not in ids.values() and (not names or name in names)]

    counts = Counter(item.name for item in objects)
    for item in objects:
        number, name = item.number, item.name
        if number is None and counts[name] == 1 and (match := _NUMBERED_NAME.fullmatch(name)):
            number, name = int(match[1]), ""
        if number is None or not 1 <= number <= MAX_OBJECTS or number in ids.values():
            continue
        if not name or in_use.get(number, "") in ("", name):
            ids[item] = number

    for name in counts:
        rivals = [item for item in objects if item.name == name and item not in ids]
        _pair(rivals, unclaimed(name) if name else unclaimed(), ids)
    _pair([item for item in objects if item not in ids], unclaimed(""), ids)

    spare = (k for k in range(1, MAX_OBJECTS + 1) if k not in in_use and k not in ids.values())
    for item in objects:
        if item not in ids:
            ids[item] = next(spare, 0)
    if 0 in ids.values():
        raise _too_many()
    return ids


def _pair(rivals: list[_Object], candidates: list[int], ids: dict[_Object, int]) -> None:
    if not rivals or not candidates:
        return
    if len(rivals) == len(candidates) == 1:
        ids[rivals[0]] = candidates[0]
        return
    known = ", ".join(map(str, candidates))
    if not rivals[0].name:
        raise InputError(
            f"It does not say which of the objects {known} it shows. "
            "Use the ids as the mask's values, or give `uhdseg correct` an --object."
        )
    raise InputError(f"It is not clear whether {rivals[0].name!r} is one of the known objects ({known}). {_REMEDY}")


def _too_many() -> InputError:
    return InputError(f"It brings the objects to more than {MAX_OBJECTS}. Follow them in several runs.")
