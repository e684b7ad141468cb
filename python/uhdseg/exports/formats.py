"""The list of export formats and their options. It imports nothing heavy."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import NamedTuple

from uhdseg.errors import InputError

FOLDER = ""
MAX_FEATHER = 200
MAX_CHOKE = 100
MIN_SIZE = 64


class Format(NamedTuple):
    """The ending of the destination's name chooses among `suffixes`; the first is the default."""

    summary: str
    suffixes: tuple[str, ...]
    options: tuple[str, ...] = ()


_WATCHABLE = (".mp4", ".mov", ".mkv")
FORMATS = {
    "overlay": Format("the video with the masks drawn on it", _WATCHABLE, ("size",)),
    "points": Format("the video with the keypoints and their trails, coloured by label", _WATCHABLE, ("size",)),
    "sheet": Format("a contact sheet of overlaid frames", (".jpg", ".jpeg", ".png")),
    "plot": Format("a plot of each object's path", (".png",)),
    "matte": Format("a soft grey matte", (".mov", ".mp4", ".mkv", FOLDER), ("feather", "choke")),
    "cutout": Format("the objects on a transparent background", (".mov", ".webm", FOLDER), ("feather", "choke")),
    "frames": Format("the video's frames, numbered like the masks", (FOLDER,), ("every", "png")),
    "coco": Format("COCO JSON with run-length masks", (".json", FOLDER), ("every",)),
    "cvat": Format("CVAT XML 1.1", (".xml", ".zip", FOLDER), ("every", "polygons")),
    "labelme": Format("labelme JSON beside each frame", (FOLDER,), ("every", "polygons", "images", "png")),
    "yolo": Format("a YOLO segmentation data set", (FOLDER,), ("every", "images", "png")),
    "mot": Format("MOTChallenge boxes", (FOLDER, ".txt")),
    "mots": Format("MOTS run-length masks", (FOLDER, ".txt")),
}


@dataclass(frozen=True, slots=True)
class Options:
    """`uhdseg.export` describes each."""

    size: int | None = None
    feather: float | None = None
    choke: float = 0
    every: int = 1
    polygons: bool = False
    images: bool = True
    png: bool = False

    def check(self, format: str) -> None:
        for field in fields(self):
            if getattr(self, field.name) != field.default and field.name not in FORMATS[format].options:
                users = ", ".join(name for name, other in FORMATS.items() if field.name in other.options)
                raise InputError(f"The option '{field.name}' is for {users}, not for {format}. Leave it out.")
        if not 0 <= (self.feather or 0) <= MAX_FEATHER:
            raise InputError(f"A feather of {self.feather} cannot be drawn. Give 0 to {MAX_FEATHER} pixels.")
        if not abs(self.choke) <= MAX_CHOKE:
            raise InputError(f"A choke of {self.choke} cannot be drawn. Give -{MAX_CHOKE} to {MAX_CHOKE} pixels.")
        if self.size is not None and self.size < MIN_SIZE:
            raise InputError(f"A size of {self.size} pixels is too small. Give {MIN_SIZE} or more.")
        if self.every < 1:
            raise InputError(f"The option 'every' is {self.every}. Give 1 or more.")


def find_format(name: str) -> str:
    """The key in `FORMATS` for a name in any letter case."""
    key = {"yolo-seg": "yolo", "contact-sheet": "sheet", "trajectory": "plot"}.get(name.lower(), name.lower())
    if key not in FORMATS:
        raise InputError(f"There is no export format {name!r}. Choose one of {', '.join(FORMATS)}.")
    return key
