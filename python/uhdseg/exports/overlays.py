"""Pictures for a person to check: the overlay, the keypoints with their trails, and the contact sheet."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from uhdseg.errors import InputError
from uhdseg.exports.job import Job
from uhdseg.exports.movies import Encoding, encode
from uhdseg.exports.painting import FONT, WHITE, Painter, fitted, object_colour
from uhdseg.exports.stills import write_image
from uhdseg.frames import Frame
from uhdseg.step import LabelledPoints

H264 = Encoding("libx264", "yuv420p", {"preset": "superfast", "crf": "20"})
_TRAIL_FRAMES = 10
_DOT_WEIGHT = 4
_SHEET_FRAMES = 20
_TILE_SIZE = 480
_CAPTION_HEIGHT = 28
_GAP = 4
_PAPER = 24


def _overlaid(job: Job, number: int, frame: Frame, size: int | None, *, tint: bool = True) -> Painter:
    painter = Painter(frame, fitted(frame.shape, size))
    painter.objects(job.masks(number), job.names, tint=tint)
    return painter


def write_overlay(job: Job, path: Path) -> None:
    pictures = job.each_picture(lambda number, frame: _overlaid(job, number, frame, job.options.size).picture)
    encode(job, path, H264, job.video.colour, pictures)


def write_points(job: Job, path: Path) -> None:
    if next(job.result.points(), None) is None:
        raise InputError(f"{job.result.folder} holds no keypoints. Run `uhdseg segment` with --points to keep them.")

    def pictures() -> Iterator[VideoFrame]:
        painters = job.each_picture(lambda number, frame: _overlaid(job, number, frame, job.options.size, tint=False))
        for painter, recent in zip(painters, _recent_points(job), strict=True):
            if recent:
                _draw_points(painter, recent, [0, *job.names])
            yield painter.picture

    encode(job, path, H264, job.video.colour, pictures())


def _recent_points(job: Job) -> Iterator[deque[LabelledPoints]]:
    """For each frame, its keypoints and those of the frames just before it, newest first."""
    recent: deque[LabelledPoints] = deque(maxlen=_TRAIL_FRAMES)
    stored = job.result.points()
    coming = next(stored, None)
    for frame in job.frames:
        if coming and coming[0] == frame:
            recent.appendleft(coming[1])
            coming = next(stored, None)
        else:
            recent.clear()
        yield recent


def _draw_points(painter: Painter, recent: deque[LabelledPoints], labels: list[int]) -> None:
    now = recent[0]
    trails, alive = [now.position], np.ones(len(now.track), bool)
    for earlier in list(recent)[1:]:
        order = np.argsort(earlier.track)
        rows = order[np.searchsorted(earlier.track, now.track, sorter=order) % len(order)]
        alive &= earlier.track[rows] == now.track
        trails.append(np.where(alive[:, None], earlier.position[rows], trails[-1]))
    paths = np.stack(trails, axis=1)
    for label in labels:
        if len(own := paths[now.label == label]):
            painter.lines(list(own), object_colour(label), weight=0.5)
            painter.lines(list(own[:, [0, 0]]), object_colour(label), weight=_DOT_WEIGHT if label else _DOT_WEIGHT / 2)


def write_sheet(job: Job, path: Path) -> None:
    def tile(number: int, frame: Frame) -> NDArray[np.uint8]:
        picture = _overlaid(job, number, frame, _TILE_SIZE).rgb()
        framed = np.pad(picture, ((_GAP, _CAPTION_HEIGHT), (_GAP, _GAP), (0, 0)), constant_values=_PAPER)
        text = f"frame {number}, {job.video.times[number]:.2f} s"
        cv2.putText(framed, text, (_GAP, len(framed) - _CAPTION_HEIGHT // 3), FONT, 0.5, WHITE, 1, cv2.LINE_AA)
        return framed

    tiles = list(job.each_picture(tile, _spread(job)))
    height, width = tiles[0].shape[:2]
    columns = min(len(tiles), 4 if width >= height else 5)
    sheet = np.full((math.ceil(len(tiles) / columns) * height, columns * width, 3), _PAPER, np.uint8)
    for k, picture in enumerate(tiles):
        sheet[k // columns * height :, k % columns * width :][:height, :width] = picture
    write_image(path, sheet)


def _spread(job: Job) -> list[int]:
    """Frames at about even steps. A key frame close by is preferred, since it is reached without decoding others."""
    even = np.linspace(job.frames.start, job.frames[-1], min(_SHEET_FRAMES, len(job.frames))).round().astype(int)
    slack = len(job.frames) // _SHEET_FRAMES // 2
    keys = [job.video.key_frame(min(number + slack, job.frames[-1])) for number in even.tolist()]
    return sorted(
        {
            key if max(number - slack, job.frames.start) <= key else number
            for number, key in zip(even.tolist(), keys, strict=True)
        }
    )
