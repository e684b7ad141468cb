"""Turns one gesture on a frame into that frame's label."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.errors import InputError
from uhdseg.geometry import Box
from uhdseg.label import Label, Point, Prompt
from uhdseg.masks import Masks
from uhdseg.workflows.inputs import checked
from uhdseg.workflows.project import Project, make_engine
from uhdseg.workflows.sweep import neighbours_of

Tool = Literal["box", "include", "exclude", "brush", "eraser", "confirm", "absent"]

_ANCHORS = 3
_ANCHOR_GRID = 128


@dataclass(frozen=True, slots=True)
class Mark:
    """`points` are a box's two corners, a click, or the path of a brush that is `width` pixels wide."""

    frame: int
    tool: Tool
    points: tuple[Point, ...] = ()
    width: int = 1


def label_for(mark: Mark, object_id: int, project: Project) -> Label:
    shape = project.video.shape
    shown = (project.masks(mark.frame) or Masks.empty(shape)).only(object_id)
    prompt = project.labels.get(mark.frame, Label()).prompts.get(object_id)

    def prompted(prompt: Prompt) -> Label:
        return checked(Label(mark.frame, prompts={object_id: prompt}), shape, project.manifest.frames)

    def exact(masks: Masks) -> Label:
        return Label(mark.frame, masks) if masks.area else Label(mark.frame, absent=frozenset([object_id]))

    if mark.tool == "confirm" and not shown.area:
        raise InputError(f"This object has no mask to keep in frame {mark.frame}. Click it, or press Not visible here.")
    if mark.tool in ("absent", "confirm"):
        return exact(shown if mark.tool == "confirm" else Masks.empty(shape))
    if not mark.points:
        raise InputError(f"The {mark.tool} tool needs a place in the frame. Give at least one point.")
    if mark.tool == "box":
        return prompted(Prompt(_around(mark.points)))
    if mark.tool == "brush":
        if not (painted := _stroke(mark, object_id, shape)).area:
            raise InputError("That stroke lies outside the picture. Paint on the object.")
        return exact(painted.over(shown))
    if mark.tool == "eraser" and shown.area:
        return exact(_without(shown, _stroke(mark, object_id, shape)))
    if mark.tool != "include" and not (shown.area or (prompt and mark.tool == "exclude")):
        raise InputError("This object has no mask here to take away from. Click it or draw a box around it first.")

    click, include = mark.points[0], mark.tool == "include"
    if prompt or not shown.area:
        prompt = prompt or Prompt()
        if include:
            return prompted(replace(prompt, box=_holding(prompt.box, click), points=(*prompt.points, click)))
        return prompted(replace(prompt, background_points=(*prompt.background_points, click)))

    # A tracked or painted mask is mostly right, so a click changes only the patch that it lands on.
    if bool(shown.at(np.array([click]))[0]) == include:
        raise InputError(
            f"That spot is already {'inside' if include else 'outside'} the mask. "
            "Click where the mask is wrong, or draw a box to start this frame afresh."
        )
    label, video = prompted(_mending_prompt(shown, click, include)), project.video
    engine = make_engine(project.manifest.settings)
    found = engine.label(video.frame(mark.frame), label, neighbours_of(video, mark.frame)).masks
    patch = _patch_at(_without(found, shown) if include else _without(shown, found), click)
    if not patch.area:
        raise InputError("No edge was found around that spot. Use the brush or the eraser there.")
    return exact(patch.over(shown) if include else _without(shown, patch))


def rehearse(project: Project) -> None:
    """Answer a click in the background, since an engine's first answer is its slowest. Faults show at a real one."""
    video, settings = project.video, project.manifest.settings
    label = Label(prompts={1: Prompt(points=((video.shape[1] // 2, video.shape[0] // 2),))})
    background = ThreadPoolExecutor(1, "uhdseg-rehearsal")
    background.submit(lambda: make_engine(settings).label(video.frame(project.manifest.frames[0]), label))
    background.shutdown(wait=False)


def _around(points: tuple[Point, ...], margin: int = 0) -> Box:
    corners = np.rint([np.min(points, axis=0) - margin, np.max(points, axis=0) + margin])
    return Box(*map(int, corners.ravel()))


def _holding(box: Box | None, point: Point) -> Box | None:
    return box and _around((box[:2], box[2:], point))


def _stroke(mark: Mark, object_id: int, shape: tuple[int, int]) -> Masks:
    path = np.rint([mark.points[0], *mark.points]).astype(np.int32)
    ids = np.zeros(shape, np.uint8)
    cv2.polylines(ids, [path], False, object_id, mark.width)
    return Masks.from_array(ids)


def _without(masks: Masks, part: Masks) -> Masks:
    """One object's mask less a part that has the same id."""
    (own,) = masks.ids or [1]
    other = own % 2 + 1
    return part.renumber(dict.fromkeys(part.ids, other)).over(masks).only(own)


def _patch_at(masks: Masks, point: Point) -> Masks:
    """The connected piece under a point."""
    if not (masks.box and masks.at(np.array([point]))[0]):
        return Masks.empty(masks.shape)
    box = masks.box
    ids = masks.to_array(box)
    pieces = cv2.connectedComponents(ids, connectivity=4)[1]
    chosen = pieces[round(point[1]) - box.top, round(point[0]) - box.left]
    return Masks.from_crop(ids * (pieces == chosen), box.left, box.top, masks.shape)


def _mending_prompt(shown: Masks, click: Point, include: bool) -> Prompt:
    """The click, with points deep inside the mask that stand for the rest of it."""
    assert shown.box
    anchors, reach = _anchors(shown, shown.box), max(shown.box.width, shown.box.height)
    distances = np.linalg.norm(anchors - click, axis=1)
    if include:
        return Prompt(points=(click, *((x, y) for x, y in anchors[distances < reach].tolist())))
    # The anchor nearest to the click may lie in the very part that is wrong.
    kept = anchors[distances > distances.min()]
    return Prompt(shown.box, tuple((x, y) for x, y in kept.tolist()), (click,))


def _anchors(masks: Masks, box: Box) -> NDArray[np.float64]:
    step = max(box.width, box.height) // _ANCHOR_GRID + 1
    inside = np.pad(masks.to_array(box)[::step, ::step], 1)
    anchors = []
    for _ in range(_ANCHORS):
        _, depth, _, place = cv2.minMaxLoc(cv2.distanceTransform(inside, cv2.DIST_L2, 3))
        anchors.append(place)
        cv2.circle(inside, place, round(depth), 0, cv2.FILLED)
        if not inside.any():
            break
    return (np.array(anchors, np.float64) - 1).clip(0) * step + box[:2]
