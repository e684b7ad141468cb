"""The tracking that a result still needs: labels to start from, and sweeps to go on with."""

from __future__ import annotations

import io
import json
import sqlite3
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray


class Direction(IntEnum):
    FORWARD = 1
    BACKWARD = -1


@dataclass(slots=True)
class Trail:
    """One object on its way from a label."""

    origin: int
    may_settle: bool
    """Whether it stops once it agrees with the masks that are already there."""
    weakest: float = 1.0
    change: float = 0.0
    """How much it differed from the earlier mask beside the label: 1 - J."""
    rival_error: float = 0.0
    """The same, if that mask came from the opposite side, which has then been shown to end up wrong."""
    agreed: int = 0
    closest: float = 0.0
    """Its greatest overlap J so far with the opposite side, counted up to a half."""


@dataclass(slots=True)
class Position:
    """Where a sweep stands, having finished `frame`."""

    frame: int
    first_track: int
    trails: dict[int, Trail] = field(default_factory=dict)
    known: list[int] = field(default_factory=list)
    """The objects that the engine has been shown."""


class Agenda:
    TABLES: ClassVar = {
        "labels": "(frame INTEGER, object INTEGER, digest TEXT, PRIMARY KEY (frame, object))",
        "seeds": """(direction INTEGER, frame INTEGER, object INTEGER, may_settle INTEGER,
            PRIMARY KEY (direction, frame, object))""",
        "sweeps": "(direction INTEGER PRIMARY KEY, position TEXT, snapshot BLOB)",
    }

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @property
    def is_empty(self) -> bool:
        return self._db.execute("SELECT 1 FROM seeds UNION ALL SELECT 1 FROM sweeps LIMIT 1").fetchone() is None

    def digests(self) -> dict[tuple[int, int], str]:
        """The labels that have been taken into account, by frame and object."""
        return {(frame, object_id): text for frame, object_id, text in self._db.execute("SELECT * FROM labels")}

    def set_digest(self, frame: int, object_id: int, digest: str | None) -> None:
        if digest:
            self._db.execute("REPLACE INTO labels VALUES (?, ?, ?)", (frame, object_id, digest))
        else:
            for table in ("labels", "seeds"):
                self._db.execute(f"DELETE FROM {table} WHERE frame = ? AND object = ?", (frame, object_id))

    def sow(self, direction: Direction, frame: int, object_id: int, may_settle: bool) -> None:
        """Ask for an object to be tracked from its label in this frame."""
        self._db.execute(
            "INSERT INTO seeds VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET may_settle = may_settle AND ?4",
            (int(direction), frame, object_id, may_settle),
        )

    def seeds(self, direction: Direction) -> dict[int, dict[int, bool]]:
        """For each frame in order of travel, the objects that wait there and whether they may settle."""
        found: dict[int, dict[int, bool]] = {}
        query = "SELECT frame, object, may_settle FROM seeds WHERE direction = ?1 ORDER BY frame * ?1, object"
        for frame, object_id, may_settle in self._db.execute(query, (int(direction),)):
            found.setdefault(frame, {})[object_id] = bool(may_settle)
        return found

    def drop_seeds(self, direction: Direction, frame: int) -> None:
        self._db.execute("DELETE FROM seeds WHERE direction = ? AND frame = ?", (int(direction), frame))

    def position(self, direction: Direction) -> Position | None:
        row = self._db.execute("SELECT position FROM sweeps WHERE direction = ?", (int(direction),)).fetchone()
        if row is None:
            return None
        saved = json.loads(row[0])
        return Position(**saved | {"trails": {int(key): Trail(**trail) for key, trail in saved["trails"].items()}})

    def snapshot(self, direction: Direction) -> dict[str, NDArray[Any]]:
        (packed,) = self._db.execute("SELECT snapshot FROM sweeps WHERE direction = ?", (int(direction),)).fetchone()
        return dict(np.load(io.BytesIO(packed)))

    def set_position(self, direction: Direction, position: Position | None, snapshot: Any = None) -> None:
        """Record where a sweep stands, with the engine's snapshot if that is new. One without trails is over."""
        if position is None or not position.trails:
            self._db.execute("DELETE FROM sweeps WHERE direction = ?", (int(direction),))
            return
        text = json.dumps(asdict(position))
        if snapshot is None:
            self._db.execute("UPDATE sweeps SET position = ? WHERE direction = ?", (text, int(direction)))
        else:
            np.savez(packed := io.BytesIO(), **snapshot)
            self._db.execute("REPLACE INTO sweeps VALUES (?, ?, ?)", (int(direction), text, packed.getbuffer()))
