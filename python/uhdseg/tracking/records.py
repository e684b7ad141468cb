"""Nested dataclasses of arrays and numbers as flat named arrays, for snapshots that need no pickling."""

from dataclasses import is_dataclass
from typing import Any, TypeVar, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from uhdseg.tracking.engine import Snapshot

Record = TypeVar("Record")


def flatten(record: Any, name: str) -> dict[str, NDArray[Any]]:
    if not is_dataclass(record):
        return {name: np.asarray(record)}
    parts = (flatten(getattr(record, field), f"{name}.{field}") for field in record.__dataclass_fields__)
    return {key: array for part in parts for key, array in part.items()}


def rebuild(kind: type[Record], arrays: Snapshot, name: str) -> Record:
    make: Any = get_origin(kind) or kind
    if is_dataclass(kind):
        return make(**{field: rebuild(hint, arrays, f"{name}.{field}") for field, hint in get_type_hints(kind).items()})
    if make is np.ndarray:
        return np.array(arrays[name])  # type: ignore[return-value]
    return getattr(make, "_make", make)(arrays[name].tolist())
