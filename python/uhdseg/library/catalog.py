"""The library's SQLite file, and every query on it."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uhdseg.errors import InputError
from uhdseg.library.alignment import Timeline
from uhdseg.library.appearance import Appearance
from uhdseg.library.concepts import QUANTILES, Concepts
from uhdseg.library.files import FileState
from uhdseg.library.reading import Reading
from uhdseg.library.signatures import Signature
from uhdseg.library.similarity import Link
from uhdseg.library.sketches import SIDE, Floats

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"uhdL")
_SECONDS_TO_WAIT_FOR_A_WRITER = 60
_VIDEOS = "SELECT id, path, size, modified_ns, seconds, width, height, picture_share FROM videos"


class StoredVideo(NamedTuple):
    id: int
    path: Path
    size: int
    modified_ns: int
    seconds: float
    width: int
    height: int
    picture_share: float

    @property
    def state(self) -> FileState:
        return FileState(self.size, self.modified_ns)

    @property
    def pixels(self) -> float:
        """Inside any borders."""
        return self.width * self.height * self.picture_share

    @property
    def quality(self) -> float:
        """Ranks copies by their pixels and, less strongly, by their bit rate."""
        return self.pixels * (self.size / self.seconds) ** 0.5


class Catalog:
    """Every method but `close` must be called inside `transaction`."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        if not path.exists() and not create:
            raise InputError(f"There is no library {path}. Check the name, or make one with: uhdseg library add")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the library's file first, such as videos.db.")
        with self._explained():
            self._database = sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None)
        try:
            self._prepare()
        except InputError:
            self.close()
            raise

    def _prepare(self) -> None:
        with self._explained():
            self._run("PRAGMA foreign_keys = ON")
            # A kill during the first transaction leaves an empty file, once this query has rolled it back.
            blank = not self._run("SELECT 1 FROM sqlite_master").fetchall() and not self.path.stat().st_size
        with self.transaction(write=blank):
            if blank and not self._run("SELECT 1 FROM sqlite_master").fetchall():
                for statement in files(__package__).joinpath("schema.sql").read_text("utf-8").split(";\n"):
                    self._run(statement)
                self._run(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._run(f"PRAGMA user_version = {SCHEMA_VERSION}")
                self.set_concepts(Concepts())
            if self._value("PRAGMA application_id") != _APPLICATION_ID:
                raise self._not_a_library()
            if self._value("PRAGMA user_version") > SCHEMA_VERSION:
                raise InputError(f"A later release of uhdseg wrote {self.path}. Upgrade uhdseg.")

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """All or nothing. Another process's writes come wholly before or after."""
        with self._explained(), self._database:
            self._run("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    def outside_changes(self) -> int:
        """Differs from its last value if another connection has written since."""
        return self._value("PRAGMA data_version")

    def concepts(self) -> Concepts:
        return Concepts(**json.loads(self._value("SELECT json FROM settings WHERE name = 'concepts'")))

    def set_concepts(self, concepts: Concepts) -> None:
        self._run("INSERT OR REPLACE INTO settings VALUES ('concepts', ?)", json.dumps(asdict(concepts)))

    def count(self) -> int:
        return self._value("SELECT count(*) FROM videos")

    def next_arrival(self) -> int:
        return self._value("SELECT coalesce(max(arrival), 0) + 1 FROM videos")

    def videos(self) -> list[StoredVideo]:
        """In the order added."""
        return self._videos("ORDER BY arrival, id")

    def video(self, video: int) -> StoredVideo:
        return self._videos("WHERE id = ?", video)[0]

    def at(self, path: Path) -> StoredVideo | None:
        return next(iter(self._videos("WHERE path = ?", os.fsencode(path))), None)

    def under(self, folder: Path) -> list[StoredVideo]:
        prefix = os.fsencode(str(folder).rstrip(os.sep) + os.sep)
        return self._videos("WHERE path > ? AND path < ?", prefix, prefix[:-1] + bytes([prefix[-1] + 1]))

    def with_digest(self, digest: bytes) -> list[StoredVideo]:
        return self._videos("WHERE digest = ?", digest)

    def identical(self, digest: bytes, checksum: int) -> list[StoredVideo]:
        return self._videos("WHERE digest = ? AND checksum = ?", digest, checksum)

    def insert(self, path: Path, reading: Reading, quantiles: Floats, arrival: int) -> int:
        signature, (vector, doubt) = reading.signature, reading.signature.appearance
        facts = (
            signature.seconds,
            reading.width,
            reading.height,
            reading.picture_share,
            reading.digest,
            reading.checksum,
        )
        row = os.fsencode(path), *reading.state, *facts, arrival
        video = self._run("INSERT INTO videos VALUES (NULL,?,?,?,?,?,?,?,?,?,?)", *row).lastrowid or 0
        self.set_quantiles(video, quantiles)
        self._run("INSERT INTO shortlist VALUES (?,?)", video, reading.keys)
        arrays = _packed(vector), _packed(signature.times), signature.thumbnails.tobytes()
        self._run("INSERT INTO signatures VALUES (?,?,?,?,?,?)", video, doubt, reading.poster, *arrays)
        return video

    def move(self, video: int, path: Path, state: FileState) -> None:
        self._run(
            "UPDATE videos SET path = ?, size = ?, modified_ns = ? WHERE id = ?", os.fsencode(path), *state, video
        )

    def delete(self, video: int) -> None:
        self._run("DELETE FROM videos WHERE id = ?", video)

    def set_quantiles(self, video: int, quantiles: Floats) -> None:
        self._run("INSERT OR REPLACE INTO scores VALUES (?,?)", video, _packed(quantiles))

    def quantiles(self, video: int) -> Floats:
        return _unpacked(self._value("SELECT quantiles FROM scores WHERE video = ?", video)).reshape(-1, QUANTILES)

    def all_quantiles(self) -> Floats:
        """Of shape `(videos, concepts, QUANTILES)`, in the order of `videos`."""
        rows = self._run("SELECT quantiles FROM videos JOIN scores ON video = id ORDER BY arrival, id")
        packed = b"".join(row for (row,) in rows)
        return _unpacked(packed).reshape(-1, len(self.concepts().names), QUANTILES)

    def all_keys(self) -> list[tuple[int, bytes]]:
        return self._run("SELECT video, keys FROM shortlist").fetchall()

    def signature(self, video: int) -> Signature:
        query = (
            "SELECT seconds, times, thumbnails, appearance, doubt FROM signatures, videos WHERE video = id AND id = ?"
        )
        seconds, times, thumbnails, vector, doubt = self._run(query, video).fetchone()
        pictures = np.frombuffer(thumbnails, np.uint8).reshape(-1, SIDE, SIDE)
        return Signature(seconds, _unpacked(times), pictures, Appearance(_unpacked(vector), doubt))

    def poster(self, video: int) -> bytes:
        return self._value("SELECT poster FROM signatures WHERE video = ?", video)

    def link(self, video: int, other: int, link: Link) -> None:
        facts = link.similarity, *(link.timeline or (None, None)), link.unbroken
        self._run("INSERT INTO links VALUES (?,?,?,?,?,?)", video, other, *facts)

    def links(self) -> list[tuple[int, int, Link]]:
        return [(video, other, _link(*rest)) for video, other, *rest in self._run("SELECT * FROM links")]

    def neighbours(self, video: int) -> list[int]:
        """The videos linked to this one: its copies, then the rest, each in the order added."""
        query = """SELECT other, start IS NULL FROM links WHERE video = ?
                   UNION SELECT video, start IS NULL FROM links WHERE other = ? ORDER BY 2, 1"""
        return [other for other, _ in self._run(query, video, video)]

    def are_linked(self, video: int, other: int) -> bool:
        query = "SELECT count(*) FROM links WHERE (video = ? AND other = ?) OR (video = ? AND other = ?)"
        return bool(self._value(query, video, other, other, video))

    def _run(self, query: str, *values: object) -> sqlite3.Cursor:
        return self._database.execute(query, values)

    def _value(self, query: str, *values: object) -> Any:
        return self._run(query, *values).fetchone()[0]

    def _videos(self, clause: str, *values: object) -> list[StoredVideo]:
        rows = self._run(f"{_VIDEOS} {clause}", *values)
        return [StoredVideo(video, Path(os.fsdecode(path)), *rest) for video, path, *rest in rows]

    def _not_a_library(self) -> InputError:
        return InputError(f"{self.path} is not a video library. Name the library's file first, such as videos.db.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            cause = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").partition("_")[0]
            if cause == "NOTADB":
                raise self._not_a_library() from None
            remedies = {
                "BUSY": "Wait for the other program that is using it.",
                "CORRUPT": "Restore it from a backup, or add the videos to a new library.",
                "FULL": "Free some disk space.",
                "IOERR": "Check the disk and its free space.",
                "CANTOPEN": "Check that its folder exists and is writable.",
                "READONLY": "Check that it and its folder are writable.",
            }
            if cause not in remedies:
                raise
            raise InputError(f"Cannot use the library {self.path}: {error}. {remedies[cause]}") from None


def _packed(values: Floats) -> bytes:
    return values.astype("<f4").tobytes()


def _unpacked(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f4")


def _link(similarity: float, start: float | None, speed: float, unbroken: int) -> Link:
    return Link(similarity, None if start is None else Timeline(start, speed), bool(unbroken))
