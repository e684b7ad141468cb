"""Draws on a copy of a frame, plane by plane, so that no picture has to pass through RGB."""

from __future__ import annotations

import colorsys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.exports.movies import new_picture
from uhdseg.exports.outlines import outlines
from uhdseg.frames import Frame, Plane, contiguous
from uhdseg.masks import Masks

Rgb = tuple[int, int, int]

FONT = cv2.FONT_HERSHEY_SIMPLEX
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
_FIRST_COLOURS = [(255, 64, 96), (32, 200, 255), (255, 208, 32), (80, 230, 96), (200, 112, 255), (255, 136, 32)]
_TINT = 0.35
_FRACTION_BITS = 4
_LONGEST_NAME = 32
# The signal level of paper white in HDR. Full white would dazzle.
_HDR_WHITE = 0.6


def object_colour(object_id: int) -> Rgb:
    """Brighter than the palette of the mask files, to stand out on a picture. The background is white."""
    if object_id <= len(_FIRST_COLOURS):
        return [WHITE, *_FIRST_COLOURS][object_id]
    red, green, blue = (round(255 * level) for level in colorsys.hsv_to_rgb(object_id * 0.618 % 1, 0.7, 1))
    return red, green, blue


def caption(object_id: int, name: str) -> str:
    text = "".join(filter(str.isprintable, name))
    text = text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "..."
    return text if text.endswith(f" {object_id}") else f"{object_id} {text}"


def fitted(shape: tuple[int, int], size: int | None) -> tuple[int, int]:
    """The shape reduced so that its longer side is at most `size`, in even numbers as players want."""
    if size is None or size >= max(shape):
        return shape
    height, width = (max(2, round(side * (size // 2) / max(shape)) * 2) for side in shape)
    return height, width


class Painter:
    """Positions are in pixels of the full-size frame, whatever the `shape` of the picture that is made."""

    def __init__(self, frame: Frame, shape: tuple[int, int]) -> None:
        self._colour, self._size = frame.colour, np.array(frame.shape[::-1])
        self.picture, self._planes = new_picture(shape, "yuv420p", frame.colour)
        level = max(0, (frame.width // shape[1]).bit_length() - 1)
        for plane, source in zip(self._planes, (frame.luma(level), *frame.chroma(level + 1)), strict=True):
            source = contiguous(source)
            plane[:] = source if source.shape == plane.shape else cv2.resize(source, plane.shape[::-1])
        self._pen = max(1, round(max(shape) / 800))

    def rgb(self) -> NDArray[np.uint8]:
        y, u, v = self._planes
        return Frame(y, u, v, self._colour).rgb()

    def objects(self, masks: Masks, names: Mapping[int, str], *, tint: bool = True) -> None:
        regions = masks.regions
        for object_id, region in regions.items():
            rings = outlines(masks, object_id, region.box)
            if tint:
                self._tint(rings, object_colour(object_id))
            self.lines(rings, object_colour(object_id), closed=True)
        for object_id in regions:
            top, left = masks.only(object_id).runs[0, :2].tolist()
            self._tag(caption(object_id, names[object_id]), (left, top), object_colour(object_id))

    def lines(self, paths: Sequence[NDArray[Any]], rgb: Rgb, *, closed: bool = False, weight: float = 1) -> None:
        ends = np.cumsum([len(path) for path in paths])[:-1]
        for plane, level in self._inks(rgb):
            thickness = max(1, round(weight * self._pen * plane.shape[1] / self.picture.width))
            placed = np.split(self._placed(np.concatenate(paths), plane), ends)
            cv2.polylines(plane, placed, closed, (level,), thickness, cv2.LINE_AA, _FRACTION_BITS)

    def _tint(self, rings: Sequence[NDArray[Any]], rgb: Rgb) -> None:
        for plane, level in self._inks(rgb):
            placed = [self._placed(ring, plane) >> _FRACTION_BITS for ring in rings]
            left, top, width, height = cv2.boundingRect(np.concatenate(placed).clip(0))
            part = plane[top : top + height, left : left + width]
            solid = part.copy()
            cv2.fillPoly(solid, placed, (level,), offset=(-left, -top))
            part[:] = cv2.addWeighted(part, 1 - _TINT, solid, _TINT, 0)

    def _tag(self, text: str, above: tuple[int, int], rgb: Rgb) -> None:
        scale = max(0.4, self._pen * 0.3)
        (width, height), below = cv2.getTextSize(text, FONT, scale, 1)
        pad = 2 * self._pen
        ink = np.zeros((height + below + pad, width + 2 * pad), np.uint8)
        cv2.putText(ink, text, (pad, height + pad // 2), FONT, scale, (255,), 1, cv2.LINE_AA)
        luma = self._planes[0]
        ink = ink[: luma.shape[0], : luma.shape[1]]
        x, y = self._placed(np.array(above), luma) >> _FRACTION_BITS
        left, top = (
            np.clip([x - ink.shape[1] // 2, y - len(ink) - pad], 0, np.subtract(luma.shape, ink.shape)[::-1]) // 2 * 2
        )
        for (plane, paper), (_, dark) in zip(self._inks(rgb), self._inks(BLACK), strict=True):
            step = 1 if plane is luma else 2
            part = ink[::step, ::step]
            plane[top // step :, left // step :][: len(part), : part.shape[1]] = paper + part * (
                (dark - paper) / 255
            ) * (plane is luma)

    def _placed(self, points: NDArray[Any], plane: Plane) -> NDArray[np.int32]:
        on_plane = (points + 0.5) * (plane.shape[::-1] / self._size) - 0.5
        return np.rint(on_plane * (1 << _FRACTION_BITS)).astype(np.int32)

    def _inks(self, rgb: Rgb) -> Iterator[tuple[Plane, float]]:
        affine = self._colour.yuv_to_rgb
        yuv = np.linalg.solve(affine[:, :3], np.multiply(rgb, _HDR_WHITE if self._colour.is_hdr else 1) - affine[:, 3])
        return zip(self._planes, yuv.clip(0, 255).round().tolist(), strict=True)
