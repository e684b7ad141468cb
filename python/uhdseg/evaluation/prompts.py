"""Stands in for a person who draws a box, two strokes or five clicks without having seen a result."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.label import Label, Point, Prompt
from uhdseg.masks import Masks

_OBJECT_CLICKS, _BACKGROUND_CLICKS = 3, 2
_STROKE_BENDS = 6
# The background is marked this far from the object, as a share of the square root of its area.
_CLEARANCE = 0.25

Pixels = NDArray[np.intp]


def simulate_label(kind: str, frame: int, truth: Masks, ids: list[int]) -> Label:
    """A label of the kind `mask`, `box`, `stroke` or `clicks` for these objects. It depends on the truth alone."""
    if kind == "mask":
        return Label(frame, truth.only(*ids))
    if kind == "box":
        return Label(frame, prompts={object_id: Prompt(truth.regions[object_id].box) for object_id in ids})
    everything = truth.to_array()
    draw = {"stroke": _strokes, "clicks": _clicks}[kind]
    prompts = {}
    for object_id in ids:
        inside = everything == object_id
        depth = _distance_to_zero(np.pad(inside, 1))[1:-1, 1:-1]
        on_object, on_background = draw(depth, _surroundings(inside, everything == 0))
        prompts[object_id] = Prompt(points=_as_points(on_object), background_points=_as_points(on_background))
    return Label(frame, prompts=prompts)


def _clicks(depth: NDArray[np.float32], around: Pixels) -> tuple[Pixels, Pixels]:
    """The middle of the thickest part, then thick parts far from earlier clicks; the background on opposite sides."""
    pixels, thickness = _pixels(depth > 0), depth[depth > 0]
    gaps = np.full(len(pixels), np.inf)
    clicks = [pixels[thickness.argmax()]]
    while len(clicks) < _OBJECT_CLICKS:
        gaps = np.minimum(gaps, np.hypot(*(pixels - clicks[-1]).T))
        clicks.append(pixels[(gaps * thickness).argmax()])
    places = (np.arange(_BACKGROUND_CLICKS) + 0.5) * len(around) / _BACKGROUND_CLICKS
    return np.array(clicks), around[places.astype(np.intp)] if len(around) else around


def _strokes(depth: NDArray[np.float32], around: Pixels) -> tuple[Pixels, Pixels]:
    """A line along the object's longer axis that keeps to its thick parts, and an arc a third of the way round it."""
    pixels, thickness = _pixels(depth > 0), depth[depth > 0]
    centred = pixels - pixels.mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    order = np.argsort(along, kind="stable")
    slices = np.array_split(order[len(order) // 20 : len(order) - len(order) // 20], _STROKE_BENDS)
    bends = np.array([pixels[part[thickness[part].argmax()]] for part in slices if len(part)])
    line = np.rint(np.concatenate([bends[:1], *map(np.linspace, bends[:-1], bends[1:])])).astype(np.intp)
    return line[depth[line[:, 1], line[:, 0]] > 0], around[: (len(around) + 2) // 3 : 1 + len(around) // 600]


def _surroundings(inside: NDArray[np.bool_], background: NDArray[np.bool_]) -> Pixels:
    """Background pixels along a path around the object, in order."""
    distance = _distance_to_zero(~inside)
    clearance = min(max(2.0, _CLEARANCE * float(np.sqrt(inside.sum()))), float(distance.max()) / 2)
    contours, _ = cv2.findContours((distance <= clearance).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    path = np.asarray(max(contours, key=len), np.intp).reshape(-1, 2)
    x, y = path.T
    # Where the frame's edge cuts the path short, it runs close to the object.
    return path[background[y, x] & (distance[y, x] > clearance - 2)]


def _distance_to_zero(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5), np.float32)


def _pixels(mask: NDArray[np.bool_]) -> Pixels:
    return np.argwhere(mask)[:, ::-1]


def _as_points(pixels: Pixels) -> tuple[Point, ...]:
    return tuple(dict.fromkeys((float(x), float(y)) for x, y in pixels.tolist()))
