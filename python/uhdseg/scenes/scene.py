"""Solids, a light and a camera over time, drawn at any size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uhdseg.scenes.materials import Materials, Paint
from uhdseg.scenes.poses import Floats, X, Y, flatten, move, stretch, turn


class Shape(IntEnum):
    BALL = 0
    BLOCK = 1
    DRUM = 2
    CARD = 3


@dataclass(frozen=True, slots=True)
class Solid:
    pose: Floats
    radii: Sequence[float]
    shape: Shape
    paint: Paint
    stencil: int = -1
    id: int = 0
    opacity: float = 1


def placed(solids: Sequence[Solid], pose: Floats, object_id: int = 0) -> list[Solid]:
    return [replace(solid, pose=pose @ solid.pose, id=object_id) for solid in solids]


def shadows(solids: Sequence[Solid], light: Floats, darkness: float) -> list[Solid]:
    ground, black = flatten(-light[0] / light[1], -light[2] / light[1]), Paint(0, 1, np.zeros((3, 4)), 0)
    return [replace(solid, paint=black, opacity=darkness) for solid in placed(solids, ground)]


def look(eye: Floats, target: Floats) -> Floats:
    """The pose of a level camera for each row of `eye` and `target`."""
    x, y, z = (target - eye).T
    return move(*eye.T) @ turn(Y, np.arctan2(x, z)) @ turn(X, -np.arctan2(y, np.hypot(x, z)))


class Scene:
    """`camera` has one pose for each frame; `focal` is in frame heights; `light` points at the light."""

    def __init__(
        self, materials: Materials, solids: Sequence[Solid], camera: Floats, focal: ArrayLike, light: Floats
    ) -> None:
        self._renderer = materials.renderer
        to_camera = stretch(1, -1, 1) @ np.linalg.inv(camera)
        poses = [(to_camera @ solid.pose * [*solid.radii, 1])[:, :3] for solid in solids]
        self._poses = np.stack(poses, axis=1).astype(np.float32)
        self._light = to_camera[:, :3, :3] @ (light / np.linalg.norm(light))
        self._focal = np.broadcast_to(focal, len(camera))
        offsets = np.random.default_rng(0).uniform(0, 2, (len(solids), 2))
        self._paints = np.array([_packed(*pair) for pair in zip(solids, offsets, strict=True)], np.float32)

    def __len__(self) -> int:
        return len(self._poses)

    def draw(self, frame: int, shape: tuple[int, int]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """The RGB picture of one frame, and the object id of each of its pixels."""
        focal, light = float(self._focal[frame] * shape[0]), self._light[frame].tolist()
        rgb, ids = self._renderer.draw(self._poses[frame].ravel(), self._paints.ravel(), shape, focal, light)
        return rgb.reshape(*shape, 3), ids.reshape(shape)


def _packed(solid: Solid, offset: Floats) -> list[float]:
    paint = solid.paint
    repeat = [radius * paint.density for radius in solid.radii]
    kinds = [solid.shape, solid.id, paint.texture, solid.stencil]
    return [*kinds, *repeat, *offset, paint.shading, solid.opacity, *paint.recolour.ravel()]
