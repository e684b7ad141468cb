"""result.json: what a result was made from, and how far it has come."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from uhdseg.errors import InputError
from uhdseg.geometry import Box
from uhdseg.label import Label, Prompt
from uhdseg.masks import Masks
from uhdseg.results.folder import Folder
from uhdseg.results.review import Check
from uhdseg.settings import Method, Preset, Quality, Settings
from uhdseg.video import Video, open_video

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Source:
    """The video's identity. Its path is also kept relative to the result, so that the two can move together."""

    path: str
    relative_path: str | None
    fingerprint: str
    frames: int
    width: int
    height: int

    @classmethod
    def of(cls, video: Video, folder: Path) -> Source:
        path, relative = video.path.resolve(), None
        with suppress(ValueError):  # Windows has no relative path to another drive.
            relative = Path(os.path.relpath(path, folder.resolve())).as_posix()
        return cls(str(path), relative, video.fingerprint, len(video), video.shape[1], video.shape[0])

    @property
    def identity(self) -> tuple[str, int, int, int]:
        return self.fingerprint, self.frames, self.width, self.height

    def locate(self, folder: Path) -> Path:
        nearby = (folder.resolve() / self.relative_path).resolve() if self.relative_path else None
        return nearby if nearby and nearby.exists() else Path(self.path)

    def open(self, folder: Path, path: Path | None = None) -> Video:
        """Open the video, by default where it was last seen, and refuse it if it has changed."""
        path = path or self.locate(folder)
        if not path.exists():
            raise InputError(f"The video of {folder} is no longer at {path}. Put it back there.")
        video = open_video(path)
        if Source.of(video, folder).identity != self.identity:
            video.close()
            raise InputError(f"{path} has changed since {folder} was made. Restore it, or segment it again.")
        return video


@dataclass(frozen=True, slots=True)
class StoredLabel:
    """A label whose masks lie in a file named after their content, so that no edit changes a file in use."""

    frame: int
    masks: str | None
    prompts: dict[int, Prompt]
    absent: list[int]

    @classmethod
    def of(cls, label: Label) -> StoredLabel:
        name = None
        if label.masks and label.masks.ids:
            name = f"{label.frame:05d}-{digest(label.masks.runs.tobytes())}.png"
        return cls(label.frame, name, dict(sorted(label.prompts.items())), sorted(label.absent))

    @classmethod
    def parse(cls, entry: dict[str, Any]) -> StoredLabel:
        prompts = {
            int(object_id): Prompt(
                prompt["box"] and Box(*prompt["box"]),
                *(tuple((x, y) for x, y in prompt[side]) for side in ("points", "background_points")),
            )
            for object_id, prompt in entry["prompts"].items()
        }
        return cls(int(entry["frame"]), entry["masks"] and Path(entry["masks"]).name, prompts, list(entry["absent"]))

    def load(self, folder: Folder) -> Label:
        try:
            masks = Masks.read_png(folder.labels / self.masks) if self.masks else None
        except OSError as error:
            raise InputError(f"Cannot read the label {error.filename}: {error.strerror}. Restore it.") from None
        return Label(self.frame, masks, self.prompts, frozenset(self.absent))


@dataclass(slots=True)
class Manifest:
    source: Source
    settings: Settings
    frames: range
    points: bool = False
    request: str | None = None
    """A digest of the labels and range that the result was started with, which corrections leave alone."""
    names: dict[int, str] = field(default_factory=dict)
    labels: dict[int, StoredLabel] = field(default_factory=dict)
    frames_done: int = 0
    complete: bool = False
    damage: str | None = None
    to_check: list[Check] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "source": asdict(self.source),
            "first_frame": self.frames.start,
            "last_frame": self.frames.stop - 1,
            "settings": asdict(self.settings),
            "points": self.points,
            "request": self.request,
            "objects": [{"id": object_id, "name": name} for object_id, name in sorted(self.names.items())],
            "progress": {"complete": self.complete, "frames_done": self.frames_done, "frames": len(self.frames)},
            "damage": self.damage,
            "frames_to_check": [check._asdict() for check in self.to_check],
            "labels": [asdict(self.labels[frame]) for frame in sorted(self.labels)],
        }

    def write(self, folder: Folder) -> None:
        folder.write(folder.manifest, json.dumps(self.to_json(), indent=2).encode() + b"\n")

    @classmethod
    def read(cls, folder: Folder) -> Manifest:
        if not folder.manifest.is_file():
            raise InputError(f"{folder.path} holds no result.json. Give a folder that `uhdseg segment` wrote.")
        try:
            document = json.loads(folder.manifest.read_bytes())
            if (version := document["format_version"]) <= FORMAT_VERSION:
                return cls._parse(document)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{folder.manifest} is damaged or was not written by uhdseg ({type(error).__name__}: {error}). "
                "Restore it, or start again with `uhdseg segment --overwrite`."
            ) from None
        raise InputError(
            f"{folder.path} has format version {version}, and this uhdseg reads up to version {FORMAT_VERSION}. "
            "Upgrade uhdseg to open this newer result."
        )

    @classmethod
    def _parse(cls, document: dict[str, Any]) -> Manifest:
        chosen, progress = document["settings"], document["progress"]
        return cls(
            Source(**document["source"]),
            Settings(Method(chosen["method"]), Preset(chosen["preset"]), Quality(chosen["quality"]), chosen["models"]),
            range(document["first_frame"], document["last_frame"] + 1),
            document["points"],
            document["request"],
            {int(entry["id"]): str(entry["name"]) for entry in document["objects"]},
            {label.frame: label for label in map(StoredLabel.parse, document["labels"])},
            progress["frames_done"],
            progress["complete"],
            document["damage"],
            [Check(**entry) for entry in document["frames_to_check"]],
        )


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
