"""A random place with figures that move through it, filmed as people film."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from uhdseg.scenes.figures import Figure, random_paints
from uhdseg.scenes.materials import Materials, Paint, Pattern, random_colour
from uhdseg.scenes.poses import Floats, X, Y, Z, flatten, move, stretch, turn, wander
from uhdseg.scenes.scene import Scene, Shape, Solid, look, placed, shadows


def random_scenes(materials: Materials, rng: np.random.Generator, frames: int) -> Iterator[Scene]:
    """One random action, in ever new surroundings.

    The camera follows object 1. Further figures, look-alikes among them, have the next ids.
    """
    times = (np.arange(frames) - frames / 2) * rng.choice([0.6, 1, 1, 1, 1.8])
    size = np.exp(rng.uniform(np.log(0.2), np.log(0.95)))
    distance = np.exp(rng.uniform(np.log(2.8), np.log(12)))
    speed = rng.choice([0.002, 0.01, 0.03, 0.07, 0.15, 0.28], p=[0.08, 0.2, 0.28, 0.24, 0.14, 0.06])
    route = _route(rng, times, speed, distance)
    camera = _camera(rng, times, route[:, :3, 3], distance, size)
    focal = size * distance * np.exp(wander(rng, times, rng.choice([0, 0, 0.25]), 0.04))
    land = _land(materials, rng, times, distance, size)
    colours = [(solid.paint.recolour @ [110, 110, 110, 1]).clip(10, 245) for solid in land]
    figures = _figures(materials, rng, times, route, speed, colours)
    while True:
        light = np.array([rng.normal(0, 0.7), rng.uniform(0.6, 1.5), rng.normal(-0.4, 0.6)])
        props = _props(materials, rng, times, distance, size, [solid.paint for solid in land])
        veils = _dust(materials, rng, times, route) if rng.random() < 0.15 else []
        if (ground_effect := rng.random()) < 0.6:
            veils += shadows(figures + props[:6], light, rng.uniform(0.15, 0.75))
        elif ground_effect < 0.7:
            opacity, towards_camera = rng.uniform(0.2, 0.6), flatten(0, -rng.uniform(1, 2.5))
            veils += [replace(solid, opacity=opacity) for solid in placed(figures, towards_camera)]
        yield Scene(materials, land + figures + props + veils, camera, focal, light)
        land = _land(materials, rng, times, distance, size)


def _route(rng: np.random.Generator, times: Floats, speed: float, distance: float) -> Floats:
    """Poses along a curve that passes the origin half way, and never runs into the camera."""
    heading = rng.choice([0, np.pi]) + rng.normal(0, 0.7) + wander(rng, times, rng.choice([0.05, 0.4, 1.1]), 0.05)
    x, z = (np.cumsum(speed * np.gradient(times) * step) for step in (np.cos(heading), -np.sin(heading)))
    x, z = (value - value[len(times) // 2] for value in (x, z))
    x, z = distance * np.tanh(x / distance), np.where(z < 0, 0.5 * distance * np.tanh(2 * z / distance), z)
    jump = np.maximum(wander(rng, times, rng.choice([0, 0, 0, 0.5]), 0.12), 0) + rng.choice([0, 0.8], p=[0.9, 0.1])
    return move(x, jump, z) @ turn(Y, heading)


def _camera(rng: np.random.Generator, times: Floats, subject: Floats, distance: float, size: float) -> Floats:
    pitch = rng.choice([rng.uniform(0.03, 0.2), rng.uniform(0.15, 0.6), rng.uniform(0.6, 1.4)], p=[0.55, 0.35, 0.1])
    view = 1 / size
    eye = np.tile([0, 0.4 + distance * np.sin(pitch), -distance * np.cos(pitch)], (len(times), 1))
    aim = np.array([rng.normal(0, 0.2 * view), 0.5 + rng.normal(0, 0.1 * view), 0])
    if rng.random() < 0.2:
        return look(eye, aim + subject.mean(axis=0))
    eye += subject * [1, 0, 1] * rng.choice([0, 0, 0.5, 1])
    eye[:, X] += wander(rng, times, rng.choice([0, 0.1, 0.6]), 0.04)
    shake, drift = rng.choice([0.001, 0.004, 0.015]) * view, rng.choice([0.02, 0.1, 0.25]) * view
    target = aim + subject * [rng.uniform(0.75, 1), 0.5, 1]
    for axis, share in ((X, 1), (Y, 0.4)):
        target[:, axis] += wander(rng, times, shake, 0.6) + wander(rng, times, share * drift, 0.07)
    return look(eye, target) @ turn(Z, wander(rng, times, rng.choice([0.005, 0.05]), 0.08))


def _surface(materials: Materials, rng: np.random.Generator, density: float, plain_share: float) -> Paint:
    colour = 0.7 * random_colour(rng) + 35 if rng.random() < plain_share else None
    return materials.paint(rng, colour, rng.choice([4, 10, 20, 35]), density)


def _land(materials: Materials, rng: np.random.Generator, times: Floats, distance: float, size: float) -> list[Solid]:
    """The ground, which may flow like water, patches on it, and the backdrop."""
    level, far = turn(X, np.pi / 2), distance * rng.uniform(0.6, 3) + 2
    current = rng.choice([0, 0.02], p=[0.88, 0.12])
    water = move(current * times + wander(rng, times, current, 0.7), 0, wander(rng, times, 2 * current, 0.5))
    scenery = replace(_surface(materials, rng, 0.9 * size * distance / (far + distance), 0.15), shading=0)
    land = [
        Solid(water @ level, (200, 200, 1), Shape.CARD, _surface(materials, rng, 1.1 * size, 0.6)),
        Solid(move(z=far), (300, 100, 1), Shape.CARD, scenery),
    ]
    for layer in range(rng.choice([0, 1, 3])):
        strip = move(rng.normal(0, 2), 0.0005 * (layer + 1), rng.normal(0, 2)) @ turn(Y, rng.normal(0, 0.5)) @ level
        land.append(
            Solid(strip, (50, rng.choice([0.04, 0.5, 1.5]), 1), Shape.CARD, _surface(materials, rng, size, 0.8))
        )
    if rng.random() < 0.4:
        wall = move(z=rng.uniform(1.5, far)) @ turn(Y, rng.normal(0, 0.15))
        land.append(Solid(wall, (60, rng.uniform(0.3, 2), 1), Shape.CARD, _surface(materials, rng, 0.5 * size, 0.4)))
    return land


def _figures(
    materials: Materials, rng: np.random.Generator, times: Floats, route: Floats, speed: float, colours: list[Floats]
) -> list[Solid]:
    paints, seed = random_paints(rng, materials, colours), rng.integers(1 << 62)
    solids = placed(Figure(np.random.default_rng(seed), materials, times, paints).build(), route, 1)
    for object_id in range(2, 2 + rng.choice([0, 1, 2, 4], p=[0.35, 0.3, 0.2, 0.15])):
        if rng.random() < (0.45 if object_id == 2 else 0.2):
            other = Figure(np.random.default_rng(seed), materials, times + rng.uniform(5, 50), paints)
        else:
            other = Figure(rng, materials, times, random_paints(rng, materials, colours))
        # It passes the hero at some moment, in front or behind.
        meeting, heading = rng.integers(len(times)), rng.choice([0, np.pi]) + rng.normal(0, 0.4)
        x, _, z = route[meeting, :3, 3]
        start = move(x + rng.normal(0, 0.4), 0, z + rng.choice([-1, 1, 1]) * rng.uniform(0.5, rng.choice([0.7, 1.8])))
        walk = move(rng.choice([0, speed, 0.03, 0.06, 0.09]) * (times - times[meeting]))
        solids += placed(
            other.build(), start @ turn(Y, heading) @ walk @ stretch(*[rng.uniform(0.7, 1.1)] * 3), object_id
        )
    return solids


def _props(
    materials: Materials, rng: np.random.Generator, times: Floats, distance: float, size: float, paints: list[Paint]
) -> list[Solid]:
    """Poles, boxes, rocks, bushes and fences: a few between the camera and the figures, and more behind them."""
    in_front, behind = rng.choice([0, 1, 2, 5], p=[0.45, 0.25, 0.18, 0.12]), rng.choice([0, 5, 15, 35])
    paints = paints + [_surface(materials, rng, 0.5, 0.7) for _ in range(6)]
    props = []
    for index in range(in_front + behind):
        z = -rng.uniform(0.6, max(0.7, 0.45 * distance)) if index < in_front else 0.9 + rng.exponential(2.5)
        x = rng.normal(0, 1.3) if index < in_front else rng.normal(0, 1.5 + 0.7 / size)
        pose, scale = move(x, 0, z) @ turn(Y, rng.normal(0, 0.4)), 0.7 if index < in_front else rng.uniform(0.6, 1.8)
        paint, kind, stencil = paints[rng.integers(len(paints))], rng.random(), -1
        if kind < (0.45 if index < in_front else 0.3):
            shape, radii = Shape.DRUM, np.array([1, 0, 1]) * np.exp(rng.uniform(-4, -0.8)) + [0, rng.uniform(0.7, 3), 0]
            pose = pose @ turn(Z, rng.normal(0, rng.choice([0.02, 0.3])))
        elif kind < 0.6:
            shape, radii = Shape(int(rng.integers(Shape.CARD))), rng.uniform(0.08, 0.6, 3)
        else:
            pattern = (Pattern.BUSH, Pattern.BUSH, Pattern.FENCE, Pattern.OUTLINE)[rng.integers(4)]
            shape, radii, stencil = Shape.CARD, rng.uniform(0.2, [1.2, 0.8, 1]), materials.pattern(rng, pattern)
            pose = pose @ turn(Z, wander(rng, times, rng.choice([0, 0.04]), 0.25))
        radii *= scale
        props.append(Solid(pose @ move(y=radii[1] * rng.uniform(0.3, 1)), radii.tolist(), shape, paint, stencil))
    return props


def _dust(materials: Materials, rng: np.random.Generator, times: Floats, route: Floats) -> list[Solid]:
    """Puffs of dust or spray that trail the hero."""
    paint, puffs = materials.paint(rng, rng.uniform(130, 240) + rng.normal(0, 6, 3), 25, 0.6), []
    for _ in range(6):
        age = (times * rng.uniform(0.02, 0.07) + rng.random()) % 1
        radius = 0.03 + rng.uniform(0.15, 0.45) * np.sin(np.pi * age)
        pose = route @ move(-0.3 - 1.2 * age, 0.3 * age, rng.normal(0, 0.25)) @ stretch(1.5 * radius, radius, radius)
        puffs.append(Solid(pose, (1, 1, 1), Shape.BALL, paint, opacity=rng.uniform(0.2, 0.8)))
    return puffs
