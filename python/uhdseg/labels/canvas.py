"""Turns a file's coordinates into masks and prompts at the video's size, by each format's own convention.

In labelme and YOLO a whole coordinate is a pixel's centre and outlines are part of the shape. In COCO and CVAT it
is a pixel's top left corner. The square from (10, 10) to (20, 20) has 121 pixels in the former and 100 in the latter.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from uhdseg.errors import InputError
from uhdseg.geometry import Box
from uhdseg.label import Point, Prompt
from uhdseg.masks import Masks

Points = NDArray[np.float64]

MAX_SIDE = 16_384
_ASPECT_TOLERANCE = 0.01
_FARTHEST_COORDINATE = 4 * MAX_SIDE
_LONGEST_STROKE = 1_000_000
_COCO_STEPS = 5


def as_points(values: Sequence[Any] | NDArray[Any]) -> Points:
    """Flat or paired coordinates as an `(n, 2)` array."""
    points = np.asarray(values, np.float64).reshape(-1, 2)
    if not points.size or not (np.abs(points) <= _FARTHEST_COORDINATE).all():
        raise InputError("A shape has no coordinates, or ones that lie far outside any frame. Draw it again.")
    return points


def check_size(height: int, width: int) -> None:
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise InputError(f"It is {width} x {height} pixels, and each side must be from 1 to {MAX_SIDE}. Resize it.")


def same_aspect(shape: tuple[int, int], other: tuple[int, int]) -> bool:
    return abs(shape[0] * other[1] - shape[1] * other[0]) <= _ASPECT_TOLERANCE * shape[0] * other[1]


class Canvas:
    """`source` is the height and width that the file's coordinates refer to, and `shape` the video's."""

    def __init__(self, source: tuple[int, int], shape: tuple[int, int]) -> None:
        check_size(*source)
        if not same_aspect(source, shape):
            raise InputError(
                f"It is for a picture of {source[1]} x {source[0]} pixels, but the video is {shape[1]} x {shape[0]}. "
                "Label an upright, uncropped frame of this video."
            )
        self.source, self.shape = source, shape
        self.size = np.array(shape[::-1])
        self._scale = self.size / source[::-1]

    def raster(self, masks: Masks) -> Masks:
        if masks.shape != self.source:
            raise InputError(f"A mask has the shape {masks.shape} in a picture of {self.source}. Export it again.")
        if self.source == self.shape:
            return masks
        resized = cv2.resize(masks.to_array(), self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return Masks.from_array(np.asarray(resized, np.uint8))

    def crop(self, pixels: NDArray[Any], left: int, top: int) -> Masks:
        return self.raster(Masks.from_crop(pixels.astype(bool).view(np.uint8), left, top, self.source))

    def labelme_polygon(self, points: Points) -> Masks:
        return self._with_pillow(ImageDraw.ImageDraw.polygon, points)

    def labelme_circle(self, centre: Points, radius: float) -> Masks:
        return self._with_pillow(ImageDraw.ImageDraw.ellipse, np.array([centre - radius, centre + radius]))

    def yolo_polygon(self, fractions: Points) -> Masks:
        vertices = (fractions.astype(np.float32) * self.size.astype(np.float32)).astype(np.int32)
        left, top, width, height = cv2.boundingRect(vertices)
        crop = np.zeros((height, width), np.uint8)
        cv2.fillPoly(crop, [vertices], (1,), offset=(-left, -top))
        return Masks.from_crop(crop, left, top, self.shape)

    def coco_polygon(self, points: Points) -> Masks:
        """COCO traces the outline on a finer grid, and flips each column of pixels where the outline crosses it."""
        height, width = self.shape
        starts = np.trunc(points * self._scale * _COCO_STEPS + 0.5)
        ends = np.roll(starts, -1, axis=0)
        steep = np.abs(ends - starts).argmax(axis=1)
        backward = np.take_along_axis(ends < starts, steep[:, None], axis=1)
        starts, ends = np.where(backward, ends, starts), np.where(backward, starts, ends)

        sides = np.sort([starts[:, 0], ends[:, 0]], axis=0)
        first, stop = np.clip(np.ceil(sides / _COCO_STEPS - 0.5), 0, width).astype(np.int64)
        edge = np.repeat(np.arange(len(points)), stop - first)
        column = np.arange(len(edge)) - (np.cumsum(stop - first) - stop)[edge]
        (x0, y0), (dx, dy) = starts[edge].T, (ends - starts)[edge].T
        across = (column + 0.5) * _COCO_STEPS - x0
        down = across * dy / dx
        fine_y = np.where(
            steep[edge],
            y0 + np.where(dx > 0, np.ceil(down) - 1, np.floor(down)),
            np.trunc(y0 + dy / dx * (across - 0.5 * np.sign(dy)) + 0.5),
        )
        row = np.ceil(np.clip((fine_y + 0.5) / _COCO_STEPS - 0.5, 0, height)).astype(np.int64)
        flips = np.sort(column * height + row)
        return Masks.from_rle(np.diff(flips, prepend=0, append=height * width).tolist(), self.shape)

    def box(self, corners: Points) -> Prompt:
        """The box around points that are pixel corners."""
        low = np.rint(corners.min(axis=0) * self._scale)
        high = np.maximum(np.rint(corners.max(axis=0) * self._scale) - 1, low)
        if (high < 0).any() or (low >= self.size).any():
            raise self._outside("A box")
        return Prompt(Box(*np.clip([low, high], 0, self.size - 1).astype(int).ravel().tolist()))

    def clicks(self, points: Points) -> tuple[Point, ...]:
        centres = self._centres(points)
        inside = ((centres >= -1) & (centres <= self.size)).all(axis=1)
        if not inside.any():
            raise self._outside("The point ({:g}, {:g})".format(*points[0]))
        return tuple((x, y) for x, y in np.clip(centres[inside], 0, self.size - 1).tolist())

    def stroke(self, points: Points) -> tuple[Point, ...]:
        """Every pixel along a line through the points."""
        if np.abs(np.diff(points, axis=0)).sum() > _LONGEST_STROKE:
            raise InputError(f"A stroke is longer than {_LONGEST_STROKE:,} pixels. Draw the object as a polygon.")
        legs = [np.linspace(a, b, int(np.abs(b - a).max()) + 1) for a, b in pairwise(np.rint(points))]
        return tuple(dict.fromkeys(self.clicks(np.rint(np.concatenate(legs or [points])))))

    def _centres(self, points: Points) -> Points:
        return points if self.source == self.shape else (points + 0.5) * self._scale - 0.5

    def _with_pillow(self, paint: Callable[..., None], points: Points) -> Masks:
        centres = self._centres(points)
        low, high = np.clip([centres.min(axis=0) - 1, centres.max(axis=0) + 2], 0, self.size).astype(int)
        image = Image.new("L", tuple(np.maximum(high - low, 1).tolist()))
        paint(ImageDraw.Draw(image), (centres - low).ravel().tolist(), fill=1, outline=1)
        return Masks.from_crop(np.asarray(image), int(low[0]), int(low[1]), self.shape)

    def _outside(self, what: str) -> InputError:
        return InputError(
            f"{what} lies outside the {self.source[1]} x {self.source[0]} frame. "
            "Give pixels of the upright frame, x before y."
        )
