"""4 x 4 transforms, one for each frame where an argument varies over time. In the world x is right, y up, z away."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating]
X, Y, Z = range(3)


def _identities(*values: ArrayLike) -> Floats:
    return np.tile(np.eye(4), (*np.broadcast(*values).shape, 1, 1))


def move(x: ArrayLike = 0, y: ArrayLike = 0, z: ArrayLike = 0) -> Floats:
    pose = _identities(x, y, z)
    pose[..., X, 3], pose[..., Y, 3], pose[..., Z, 3] = x, y, z
    return pose


def stretch(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Floats:
    pose = _identities(x, y, z)
    pose[..., X, X], pose[..., Y, Y], pose[..., Z, Z] = x, y, z
    return pose


def turn(axis: int, angle: ArrayLike) -> Floats:
    pose, first, second = _identities(angle), (axis + 1) % 3, (axis + 2) % 3
    pose[..., first, first] = pose[..., second, second] = np.cos(angle)
    pose[..., second, first] = np.sin(angle)
    pose[..., first, second] = -pose[..., second, first]
    return pose


def flatten(slope_x: float, slope_z: float) -> Floats:
    """Lays solids on the ground as a slanted light would, keeping just enough thickness to be drawn."""
    return np.array([[1, slope_x, 0, 0], [0, 0.002, 0, 0.002], [0, slope_z, 1, 0], [0, 0, 0, 1]])


def wander(rng: np.random.Generator, times: Floats, amplitude: float, rate: float) -> Floats:
    """A smooth random curve; `rate` is about its radians per frame."""
    phase, speed = rng.uniform(0, 7, 2), rate * rng.uniform([0.5, 1.2], [1.2, 2.5])
    return amplitude * (np.sin(phase[0] + speed[0] * times) + 0.35 * np.sin(phase[1] + speed[1] * times))
