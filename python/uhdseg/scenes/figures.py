"""Jointed people, animals, vehicles and things. Each faces +x, stands on y = 0 and is about one unit large."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from uhdseg.scenes.materials import Materials, Paint, Pattern, random_colour
from uhdseg.scenes.poses import Floats, X, Y, Z, move, turn, wander
from uhdseg.scenes.scene import Shape, Solid


def random_paints(rng: np.random.Generator, materials: Materials, surroundings: Sequence[Floats]) -> list[Paint]:
    """One figure's paints, the main one first. Some borrow a colour of the surroundings, as camouflage."""
    paints = []
    for _ in range(rng.choice([1, 2, 3, 4, 6], p=[0.15, 0.15, 0.2, 0.25, 0.25])):
        borrowed = rng.choice(np.array(surroundings)) * np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.04, 3))
        colour = borrowed if rng.random() < 0.22 else random_colour(rng)
        contrast = rng.choice([5, 12, 25, 50]) * (0.4 + colour.mean() / 170)
        paints.append(materials.paint(rng, colour, contrast, 0.7))
    return paints


class Figure:
    """Collects the solids of one figure; the public methods each build one kind."""

    def __init__(self, rng: np.random.Generator, materials: Materials, times: Floats, paints: Sequence[Paint]) -> None:
        self.solids: list[Solid] = []
        self._rng, self._materials, self._times, self._paints = rng, materials, times, paints
        self._gait = times * rng.choice([0.06, 0.15, 0.3, 0.5]) * rng.uniform(0.7, 1.3) + rng.uniform(0, 7)
        self._stride = rng.uniform(0.1, 0.75)

    def build(self) -> list[Solid]:
        """A figure of a random kind."""
        kinds: list[Callable[[], object]]
        kinds = [self.person, self.animal, self.bird, self.vehicle, self.rider, self.thing, self.ball]
        kinds[self._rng.choice(len(kinds), p=[0.25, 0.18, 0.08, 0.15, 0.14, 0.15, 0.05])]()
        return self.solids

    def person(self, hips: Floats | None = None) -> None:
        rng, uniform = self._rng, self._rng.uniform
        top, trousers, skin, hair, shoes = (self._paint() for _ in range(5))
        wild, girth = rng.choice([0.08, 0.25, 0.8]), uniform(0.8, 1.4)
        seated = hips is not None
        if hips is None:
            hips = move(y=0.62 + 0.02 * np.sin(2 * self._gait)) @ turn(X, self._sway(wild**2))
        hips = hips @ turn(Z, self._sway(1.6 * wild**2, 0.08))
        chest = hips @ turn(Z, -uniform(0, 0.7 if seated else 0.2) + self._sway(0.4 * wild)) @ move(y=0.19)
        self._add(chest, (0.08 * girth, 0.23, 0.115 * girth), top)
        self._add(chest @ move(y=0.11), (0.07 * girth, 0.08, 0.14 * girth), top)
        self._add(hips, (0.08 * girth, 0.1, 0.11 * girth), trousers)
        self._add(chest @ move(0.015, 0.28), (0.058, 0.08, 0.055), skin)
        self._add(chest @ move(-0.012, 0.305), (uniform(0.055, 0.085), uniform(0.05, 0.1), 0.062), hair)
        if rng.random() < 0.3:
            self._add(chest @ move(-0.12, 0.03), uniform(0.06, [0.1, 0.2, 0.12]), shape=self._solid_shape())
        if rng.random() < 0.2:
            self._add(hips @ turn(Z, self._sway(0.3, 0.3)) @ move(y=-0.13), (0.14, 0.2, 0.15), trousers)
        forearm, shin = (top, skin)[rng.integers(2)], (trousers, trousers, skin)[rng.integers(3)]
        for side in (-1, 1):
            swing = side * self._stride * np.sin(self._gait) * (0.2 if seated else 1)
            hip = hips @ move(z=0.055 * side) @ turn(X, self._sway(0.6 * wild) - 0.3 * side * seated)
            knee = self._limb(hip, swing + seated + self._sway(wild), 0.3, 0.052 * girth, trousers)
            bend = -self._stride * (1 + side * np.cos(self._gait)) * 0.7 - seated
            self._add(self._limb(knee, bend, 0.29, 0.038 * girth, shin) @ move(0.03), (0.07, 0.03, 0.035), shoes)
            shoulder = chest @ move(0, 0.14, 0.13 * side * girth) @ turn(X, self._sway(wild) - side * (0.1 + wild))
            elbow = self._limb(shoulder, self._sway(wild) - swing + 0.6 * seated, 0.2, 0.035 * girth, top)
            hand = self._limb(elbow, uniform(0, 1.3) + self._sway(wild), 0.21, 0.027 * girth, forearm)
            if rng.random() < 0.12:
                end = self._limb(hand, uniform(0, 2), uniform(0.1, 0.5), 0.012, self._paint())
                self._add(end, uniform(0.03, 0.12, 3), shape=self._solid_shape())

    def animal(self) -> Floats:
        """Returns the pose of its back."""
        uniform, coat = self._rng.uniform, self._paints[0]
        leg, bulk, length = uniform(0.2, 0.55), uniform(0.12, 0.27), uniform(0.33, 0.5)
        body = move(y=leg + 0.4 * bulk) @ turn(Z, self._sway(0.25 * self._stride, 0.15))
        self._add(body, (length, bulk, 0.8 * bulk), coat)
        for end in (-1, 1):
            self._add(body @ move(0.55 * end * length, uniform(0, 0.04)), (0.45 * length, bulk, 0.8 * bulk), coat)
        neck = body @ move(0.75 * length, 0.2 * bulk) @ turn(Y, self._sway(0.5))
        head = self._limb(neck, uniform(1.3, 2.7) + self._sway(0.3), uniform(0.15, 0.4), uniform(0.4, 0.7) * bulk, coat)
        self._limb(head, uniform(-1.4, -0.3), uniform(0.12, 0.25), uniform(0.3, 0.55) * bulk, self._paint(0.7))
        girth, socks = uniform(0.16, 0.36) * bulk, self._paint(0.6)
        for side in (-1, 1):
            self._limb(head @ turn(X, 0.6 * side), 1.0, uniform(0.08, 0.17), 0.025, self._paint(0.7))
            for end in (-1, 1):
                phase = self._gait + side * np.pi / 2 + end * 0.9
                hip = body @ move(0.65 * end * length, -0.4 * bulk, 0.45 * side * bulk)
                knee = self._limb(hip, self._stride * np.sin(phase), 0.55 * leg, 1.4 * girth, coat)
                self._limb(knee, -0.6 * self._stride * (1 + np.cos(phase)), 0.45 * leg, girth, socks)
        tail = body @ move(-0.95 * length, 0.3 * bulk)
        self._chain(tail, uniform(-2.2, -0.3), 2, uniform(0.03, 0.2), uniform(0.012, 0.05), self._paint(0.6))
        return body @ move(y=bulk)

    def bird(self) -> None:
        rng, uniform, coat = self._rng, self._rng.uniform, self._paints[0]
        leg = rng.choice([0, 0.15, 0.55])
        body = move(y=leg + 0.1) @ turn(Z, self._sway(0.2))
        self._add(body, (0.33, uniform(0.13, 0.2), 0.16), coat)
        self._limb(body @ move(-0.2), uniform(-2, -1.2), 0.28, 0.06, self._paint(0.4))
        neck, girth = uniform(0.06, 0.2), uniform(0.025, 0.06)
        head = self._chain(body @ move(0.25, 0.04), uniform(1.9, 3), 3, neck, girth, self._paint(0.6))
        self._add(head, (0.065, 0.07, 0.055), self._paint(0.5))
        self._limb(head, -1.5, 0.16, 0.02, self._paint())
        flying, span, wing = rng.random() < 0.4, uniform(0.2, 0.4), self._paint(0.5)
        for side in (-1, 1):
            if leg:
                self._chain(body @ move(0, -0.1, 0.05 * side), 0.3 * side * np.sin(self._gait), 2, leg / 2, 0.014, wing)
            if flying:
                flap = body @ turn(X, side * np.sin(2 * self._gait)) @ move(z=side * span)
                self._add(flap, (0.16, 0.02, span), wing)

    def vehicle(self) -> None:
        rng, uniform, coat = self._rng, self._rng.uniform, self._paints[0]
        length, height, width = uniform([0.5, 0.08, 0.2], [0.85, 0.26, 0.3])
        wheel, dark = uniform(0.08, 0.14), self._materials.paint(rng, np.full(3, uniform(10, 60)), 12, 1)
        body = move(y=wheel * 0.8 + height) @ turn(X, self._sway(0.03, 0.3))
        self._add(body, (length, height, width), coat, Shape.BLOCK)
        for end in (-1, 1):
            nose = body @ move(end * length) @ turn(X, np.pi / 2)
            self._add(nose, (uniform(0.03, 0.2), 0.99 * width, height), self._paint(0.6), Shape.DRUM)
        cabin = body @ move(uniform(-0.3, 0.2) * length, height) @ turn(X, np.pi / 2)
        radii = np.array([uniform(0.4, 0.8) * length, 0.92 * width, uniform(0.1, 0.22)])
        shape = (Shape.BLOCK, Shape.DRUM)[rng.integers(2)]
        self._add(cabin, radii, self._paint(0.6), shape)
        self._add(cabin, radii * [0.85, 1.02, 0.85], dark, shape)
        self._add(cabin, radii * [1.03, 0.85, 0.85], dark, shape)
        for _ in range(rng.integers(7)):
            panel = body @ move(uniform(-1, 1) * length, uniform(-0.6, 0.9) * height)
            self._add(panel, uniform([0.03, 0.015, 1.01 * width], [0.25, 0.07, 1.05 * width]), shape=Shape.BLOCK)
        if rng.random() < 0.85:
            for end, side in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
                axle = move(0.68 * end * length, wheel, 0.9 * side * width) @ turn(X, np.pi / 2) @ turn(Y, self._gait)
                self._add(axle, (wheel, 0.045, wheel), dark, Shape.DRUM)
                self._add(axle, (0.55 * wheel, 0.05, 0.55 * wheel), self._paints[-1], Shape.DRUM)

    def rider(self) -> None:
        rng, uniform = self._rng, self._rng.uniform
        if rng.random() < 0.3:
            self.person(self.animal())
            return
        wheel, tyre = uniform(0.13, 0.24), self._materials.paint(rng, np.full(3, uniform(10, 70)), 15, 1)
        frame = turn(X, self._sway(0.2)) @ turn(Z, self._sway(rng.choice([0.02, 0.3]), 0.07))
        spokes = self._materials.pattern(rng, Pattern.WHEEL) if rng.random() < 0.4 else -1
        for end in (-1, 1):
            axle = frame @ move(0.4 * end, wheel) @ turn(Z, -self._gait)
            self._add(axle, (wheel, wheel, 0.05), tyre, Shape.BALL if spokes < 0 else Shape.CARD, spokes)
            self._limb(frame @ move(0.4 * end, wheel), np.pi + 0.45 * end, 0.45, 0.025, self._paint())
        for _ in range(rng.integers(1, 6)):
            part = frame @ move(uniform(-0.35, 0.35), uniform(0.25, 0.5)) @ turn(Z, rng.normal(0, 0.5))
            self._add(part, uniform([0.1, 0.02, 0.03], [0.3, 0.12, 0.1]), shape=self._solid_shape())
        self.person(frame @ move(-0.12, 0.6))

    def thing(self) -> None:
        """A random tree of parts, for all that is neither creature nor vehicle."""
        rng, wild = self._rng, self._rng.choice([0, 0.1, 0.7])
        joints = [move(y=0.45) @ turn(Z, self._sway(rng.choice([0.05, 1]), 0.05)) @ turn(X, self._sway(0.3, 0.05))]
        for index in range(rng.choice([1, 1, 2, 4, 7, 11])):
            radii = rng.uniform(0.03, 0.28, 3) if index else rng.uniform(0.15, 0.5, 3)
            joint = joints[rng.integers(len(joints))]
            if index:
                joint = joint @ turn(Z, rng.uniform(0, 7) + self._sway(wild, 0.2)) @ move(radii[0] + 0.08)
            if rng.random() < 0.3:
                self._add(joint, 1.3 * radii, None, Shape.CARD, self._materials.pattern(rng, Pattern.OUTLINE))
            else:
                self._add(joint, radii, shape=self._solid_shape())
            joints.append(joint)

    def ball(self) -> None:
        centre = move(y=0.4 + self._stride * np.abs(np.sin(self._gait / 2))) @ turn(Z, -self._gait)
        self._add(centre, (0.4, 0.4 * self._rng.choice([1, 1.25]), 0.4), self._paints[0])

    def _paint(self, main_share: float = 0) -> Paint:
        return self._paints[0 if self._rng.random() < main_share else int(self._rng.integers(len(self._paints)))]

    def _solid_shape(self) -> Shape:
        return Shape(int(self._rng.integers(Shape.CARD)))

    def _sway(self, amplitude: float, rate: float = 0.12) -> Floats:
        return wander(self._rng, self._times, amplitude, rate)

    def _add(
        self, pose: Floats, radii: ArrayLike, paint: Paint | None = None, shape: Shape = Shape.BALL, stencil: int = -1
    ) -> None:
        self.solids.append(Solid(pose, np.asarray(radii).tolist(), shape, paint or self._paint(), stencil))

    def _limb(self, joint: Floats, angle: ArrayLike, length: float, girth: float, paint: Paint) -> Floats:
        """Hangs a limb from a joint, swung forward by `angle`, and returns the joint at its end."""
        joint = joint @ turn(Z, angle)
        self._add(joint @ move(y=-length / 2), (girth, 0.62 * length + girth / 2, girth), paint)
        return joint @ move(y=-length)

    def _chain(
        self, joint: Floats, angle: Floats | float, links: int, length: float, girth: float, paint: Paint
    ) -> Floats:
        for link in range(links):
            joint = self._limb(joint, self._sway(0.35) + (0 if link else angle), length, girth, paint)
        return joint
