"""The working state of a result: one SQLite file that records what has been tracked and what is still to do.

The masks and tables that users see are copies of it, so a run that is killed can always be set right. Its
exclusive lock keeps other runs out of the folder, and ends with the process.
"""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from uhdseg._native import masks as native
from uhdseg.errors import InputError
from uhdseg.geometry import Box
from uhdseg.masks import Masks, Region
from uhdseg.results.agenda import Agenda
from uhdseg.results.folder import Folder
from uhdseg.results.rows import format_points, parse_points
from uhdseg.step import LabelledPoints, State

_TABLES = {
    "frames": "(frame INTEGER PRIMARY KEY, png BLOB NOT NULL)",
    "points": "(frame INTEGER PRIMARY KEY, last_track INTEGER, csv BLOB NOT NULL)",
    "records": """(frame INTEGER, object INTEGER, state TEXT, confidence REAL, trust REAL, origin INTEGER,
        area INTEGER, x REAL, y REAL, x0 INTEGER, y0 INTEGER, x1 INTEGER, y1 INTEGER, whole BLOB,
        PRIMARY KEY (frame, object))""",
    "displaced": """(frame INTEGER, object INTEGER, state TEXT, confidence REAL, trust REAL, origin INTEGER, png BLOB,
        PRIMARY KEY (object, frame))""",
    **Agenda.TABLES,
}
_LOCK_SECONDS = 0.3


class Record(NamedTuple):
    """What is known of one object in one frame."""

    state: State
    confidence: float
    trust: float
    """The confidence, lowered by the worst moment on the way from the label."""
    origin: int | None
    """The labelled frame that it was tracked from. None once that label is gone."""


class Store:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._unpublished = folder.work / "unpublished"
        folder.work.mkdir(parents=True, exist_ok=True)
        # From Python 3.12 on, two threads that run the same query can be handed one cached statement.
        self._db = sqlite3.connect(
            folder.work / "state.db", timeout=_LOCK_SECONDS, check_same_thread=False, cached_statements=0
        )
        try:
            # Under an exclusive lock the write-ahead log needs no shared memory, so it works on network drives.
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "BEGIN EXCLUSIVE;"
                + "".join(f"CREATE TABLE IF NOT EXISTS {name} {columns};" for name, columns in _TABLES.items())
                + "COMMIT"
            )
        except sqlite3.Error as error:
            self._db.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"Another run is using {folder.path}. Wait for it to end, or stop it.") from None
            if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise InputError(f"{folder.work} is damaged. Delete it to track again from the labels.") from None
            raise
        self.agenda = Agenda(self._db)

    def close(self) -> None:
        self._db.close()

    def commit(self) -> None:
        self._db.commit()

    def roll_back(self) -> None:
        self._db.rollback()

    def clear(self) -> None:
        self.folder.clear()
        for name in _TABLES:
            self._db.execute(f"DELETE FROM {name}")
        self.commit()

    @property
    def published(self) -> bool:
        """Whether the visible files are known to match the store."""
        return not self._unpublished.exists()

    @published.setter
    def published(self, matching: bool) -> None:
        if matching:
            self._unpublished.unlink(missing_ok=True)
        else:
            self.folder.masks.mkdir(exist_ok=True)
            self._unpublished.touch()

    def repair(self) -> None:
        """Restore missing mask files, and undo what an interrupted run wrote after its last commit."""
        present, known, trusted = self.folder.masked_frames(), self.frames(), self.published
        self.folder.masks.mkdir(exist_ok=True)
        for frame in known:
            if frame in present and trusted:
                continue
            png, path = self._png(frame), self.folder.mask(frame)
            if png and (frame not in present or path.read_bytes() != png):
                self.folder.write(path, png)
        if not trusted:
            for frame in present.difference(known):
                self.folder.mask(frame).unlink()

    def frames(self) -> list[int]:
        return [frame for (frame,) in self._db.execute("SELECT frame FROM frames ORDER BY frame")]

    def frame_count(self) -> int:
        return self._db.execute("SELECT count(*) FROM frames").fetchone()[0]

    def _png(self, frame: int) -> bytes | None:
        row = self._db.execute("SELECT png FROM frames WHERE frame = ?", (frame,)).fetchone()
        return row and row[0]

    def masks(self, frame: int) -> Masks | None:
        png = self._png(frame)
        return Masks(*native.from_png(png)) if png else None

    def records(self, frame: int) -> dict[int, Record]:
        rows = self._db.execute(
            "SELECT object, state, confidence, trust, origin FROM records WHERE frame = ?", (frame,)
        )
        return {object_id: Record(State(state), *rest) for object_id, state, *rest in rows}

    def put(self, frame: int, masks: Masks, records: Mapping[int, Record], without: Collection[int] = ()) -> None:
        """Replace some objects in a frame, and drop others. Where objects overlap, the more trusted one shows."""
        kept = {key: old for key, old in self.records(frame).items() if key not in records and key not in without}
        covered: dict[int, Masks] = {}
        if kept and (shown := self.masks(frame)):
            layers = {key: shown.only(key) for key in kept} | self._covered(frame) | {k: masks.only(k) for k in records}
            records, masks = {**kept, **records}, Masks.empty(masks.shape)
            for key in sorted(records, key=lambda key: (records[key].origin == frame, records[key].trust)):
                masks = layers[key].over(masks)
            covered = {key: layers[key] for key in records if masks.only(key).area < layers[key].area}
        png, regions = masks.to_png(), masks.regions
        if png != self._png(frame):
            self._db.execute("REPLACE INTO frames VALUES (?, ?)", (frame, png))
            self.folder.write(self.folder.mask(frame), png)
        self._db.execute("DELETE FROM records WHERE frame = ?", (frame,))
        for key, (state, *rest) in records.items():
            region, whole = regions.get(key), covered[key].to_png() if key in covered else None
            place = (region.area, *region.centroid, *region.box) if region else (None,) * 7
            row = frame, key, str(state), *rest, *place, whole
            self._db.execute(f"INSERT INTO records VALUES ({', '.join('?' * len(row))})", row)

    def _covered(self, frame: int) -> dict[int, Masks]:
        """The whole masks of objects that others hide in part, to show again when those move away."""
        query = "SELECT object, whole FROM records WHERE frame = ? AND whole IS NOT NULL"
        return {key: Masks(*native.from_png(png)) for key, png in self._db.execute(query, (frame,))}

    def set_aside(self, frame: int, object_id: int) -> None:
        """Keep an object's record and mask in this frame, for `reinstate`."""
        if shown := self.masks(frame):
            mask = self._covered(frame).get(object_id) or shown.only(object_id)
            self._db.execute(
                "REPLACE INTO displaced SELECT frame, object, state, confidence, trust, origin, ?"
                " FROM records WHERE frame = ? AND object = ?",
                (mask.to_png(), frame, object_id),
            )

    def reinstate(self, object_id: int) -> None:
        """Put back all that was set aside for an object."""
        query = "SELECT frame, png, state, confidence, trust, origin FROM displaced WHERE object = ?"
        for frame, png, state, *rest in self._db.execute(query, (object_id,)).fetchall():
            self.put(frame, Masks(*native.from_png(png)), {object_id: Record(State(state), *rest)})
        self.drop_displaced(object_id)

    def drop_displaced(self, object_id: int) -> None:
        self._db.execute("DELETE FROM displaced WHERE object = ?", (object_id,))

    def history(self, object_id: int) -> Iterator[tuple[int, State, float, Region | None]]:
        """One object's frame, state, confidence and place wherever it has a record, in frame order."""
        query = """SELECT frame, state, confidence, area, x, y, x0, y0, x1, y1
            FROM records WHERE object = ? ORDER BY frame"""
        for frame, state, confidence, area, x, y, *box in self._db.execute(query, (object_id,)):
            yield frame, State(state), confidence, Region(area, (x, y), Box(*box)) if area else None

    def is_tracked(self, object_id: int) -> bool:
        query = "SELECT 1 FROM records WHERE object = ? AND origin != frame LIMIT 1"
        return self._db.execute(query, (object_id,)).fetchone() is not None

    def covers(self, object_id: int, frames: range) -> bool:
        """Whether the object has been tracked in all these frames, from labels that still stand."""
        query = "SELECT count(origin) FROM records WHERE frame BETWEEN ? AND ? AND object = ?"
        ends = sorted((frames[0], frames[-1])) if frames else (0, -1)
        return self._db.execute(query, (*ends, object_id)).fetchone()[0] == len(frames)

    def disown(self, object_id: int, origin: int, frames: range) -> None:
        """Mark what was tracked from a label, within these frames, as waiting to be replaced."""
        self._db.execute(
            "UPDATE records SET origin = NULL, state = iif(state = ?, ?, state)"
            " WHERE frame BETWEEN ? AND ? AND object = ? AND origin = ?",
            (str(State.LABELLED), str(State.UNCERTAIN), frames.start, frames.stop - 1, object_id, origin),
        )

    def put_points(self, frame: int, points: LabelledPoints) -> None:
        packed = zlib.compress(format_points(frame, points).encode(), 1)
        self._db.execute("REPLACE INTO points VALUES (?, ?, ?)", (frame, int(points.track.max(initial=0)), packed))

    def points_csv(self, frame: int) -> str:
        row = self._db.execute("SELECT csv FROM points WHERE frame = ?", (frame,)).fetchone()
        return zlib.decompress(row[0]).decode() if row else ""

    def points(self, frame: int) -> LabelledPoints:
        return parse_points(row.split(",") for row in self.points_csv(frame).splitlines())

    def next_track(self) -> int:
        return self._db.execute("SELECT coalesce(max(last_track) + 1, 0) FROM points").fetchone()[0]
