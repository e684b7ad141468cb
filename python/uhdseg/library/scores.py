"""The user's own concept scores, from a CSV file."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path

from uhdseg.errors import InputError
from uhdseg.library.concepts import summarise
from uhdseg.library.sketches import Floats
from uhdseg.tables import Row, Table, column_key, read_table

_VIDEO = ("file", "filename", "file_name", "path", "clip", "name", "video_id", "video_name", "video_path")
_MOMENT = ("frame", "frame_number", "frame_index", "time", "time_s", "timestamp", "second", "seconds")
_MISSING = ("", "?", "na", "n/a")


class ScoreTable:
    """Scores from 0 to 1: a column for each concept, or the columns `concept` and `score`.

    A video may have any number of rows, such as one for each frame.
    """

    def __init__(self, path: Path) -> None:
        table = read_table(path, ["video"], aliases=dict.fromkeys(_VIDEO, "video"))
        self.path = path
        self._series: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        long = {"concept", "score"} <= table.columns.keys()
        wide = {
            key: heading
            for key, heading in table.columns.items()
            if key not in ("video", *_MOMENT) and not _holds_remarks(table, key)
        }
        names = {} if long else wide
        for row in table.rows:
            for column in ("video", "concept") if long else ("video",):
                if not row.text(column):
                    raise row.error(column, "is empty. Fill it in on every row")
            series = self._series[_comparable(row.text("video"))]
            for column in ("score",) if long else wide:
                concept = column_key(row.text("concept")) if long else column
                names.setdefault(concept, row.text("concept"))
                if row.text(column).casefold() not in _MISSING:
                    series[concept].append(_score(row, column))
        if not names or not table.rows:
            raise InputError(f"{path} holds no scores. Give a column for each concept, and a row for each video.")
        self.names = tuple(names.values())
        # Written paths are relative to the table.
        self._by_path = {
            _comparable(os.path.realpath(path.parent / row.text("video").replace("\\", "/"))): key
            for row in {row.text("video"): row for row in table.rows}.values()
            for key in [_comparable(row.text("video"))]
        }
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for key in self._series:
            self._by_name[key.rpartition("/")[2]].append(key)

    def _entry_for(self, video: Path) -> str | None:
        """The table's name for a video: its path, the end of its path, or that without the extension."""
        whole = _comparable(str(video))
        if whole in self._by_path:
            return self._by_path[whole]
        for text in whole, _comparable(str(video.with_suffix(""))):
            endings = [key for key in self._by_name.get(text.rpartition("/")[2], ()) if f"/{text}".endswith(f"/{key}")]
            if endings:
                return max(endings, key=len)
        return None

    def match(self, videos: list[Path], names: list[str]) -> dict[Path, Floats]:
        """The quantiles of the concepts `names` for each video that the table lists."""
        claims: dict[str, list[Path]] = defaultdict(list)
        for video in videos:
            if entry := self._entry_for(video):
                claims[entry].append(video)
        found = {}
        for entry, claimants in claims.items():
            exact = [video for video in claimants if self._by_path.get(_comparable(str(video))) == entry]
            video, *others = exact or claimants
            if others:
                raise InputError(f"In {self.path}, {entry!r} could mean {video} or {others[0]}. Write its folder too.")
            found[video] = summarise(self._series[entry][column_key(name)] for name in names)
        return found


def _comparable(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./").casefold()


def _holds_remarks(table: Table, column: str) -> bool:
    """Whether a column has words, and nothing that starts like a number."""
    cells = {row.text(column).casefold() for row in table.rows} - {*_MISSING, "nan"}
    return bool(cells) and all(cell[0].isalpha() for cell in cells)


def _score(row: Row, column: str) -> float:
    score = row.number(column)
    if not 0 <= score <= 1:
        raise row.error(column, "is not between 0 and 1. Scale the scores, or remove the column if it holds none")
    return score
