"""The demo's scene: a rider crosses a park, behind a post and past a walker."""

import numpy as np

from uhdseg.scenes.figures import Figure
from uhdseg.scenes.materials import Materials, Paint, Pattern
from uhdseg.scenes.poses import X, Y, move, stretch, turn
from uhdseg.scenes.scene import Scene, Shape, Solid, look, placed, shadows


def park(frames: int) -> Scene:
    """The rider and the horse are object 1, and the walker is object 2."""
    materials, rng, times = Materials(), np.random.default_rng(4), np.arange(frames) - frames / 2

    def paint(pattern: Pattern, colour: tuple[int, int, int], contrast: float, density: float) -> Paint:
        texture = materials.pattern(rng, pattern)
        return Paint(texture, density, materials.tinted(texture, colour, contrast), 0.7)

    def figure(seed: int, *colours: tuple[int, int, int]) -> Figure:
        return Figure(
            np.random.default_rng(seed), materials, times, [paint(Pattern.MOTTLE, c, 14, 1.5) for c in colours]
        )

    rider, walker = (
        figure(8, (150, 92, 52), (200, 55, 50), (225, 190, 160), (45, 50, 75)),
        figure(63, (60, 90, 170), (230, 195, 165)),
    )
    rider.person(rider.animal())
    walker.person()
    route = move(0.045 * times) @ turn(Y, 0.25 + 0.008 * times)
    figures = placed(rider.solids, route, 1) + placed(
        walker.solids, move(0.6 - 0.03 * times, 0, 1.6) @ turn(Y, np.pi) @ stretch(1.1, 1.1, 1.1), 2
    )

    level, bark, leaves = (
        turn(X, np.pi / 2),
        paint(Pattern.MOTTLE, (105, 85, 70), 22, 1.2),
        paint(Pattern.MOTTLE, (62, 112, 52), 28, 0.8),
    )
    props = [Solid(move(0.25, 1.5, -1.1), (0.055, 1.5, 0.055), Shape.DRUM, bark)]
    for x in np.arange(-9, 10, 2.2):
        z, crown = rng.uniform(3.5, 6), materials.pattern(rng, Pattern.BUSH)
        props.append(Solid(move(x, 0.8, z), (0.09, 0.8, 0.09), Shape.DRUM, bark))
        props.append(Solid(move(x, 2.0, z - 0.1), (1.3, 1.2, 1), Shape.CARD, leaves, crown))
    land = [
        Solid(level, (60, 60, 1), Shape.CARD, paint(Pattern.MOTTLE, (104, 146, 70), 20, 0.6)),
        Solid(move(0, 0.001) @ level, (60, 0.75, 1), Shape.CARD, paint(Pattern.MOTTLE, (190, 172, 140), 14, 0.7)),
        Solid(move(z=7), (60, 1.1, 1), Shape.CARD, paint(Pattern.BRICKS, (190, 130, 105), 20, 0.7)),
        Solid(move(z=30), (100, 40, 1), Shape.CARD, paint(Pattern.MOTTLE, (185, 212, 245), 5, 0.01)),
    ]
    light = np.array([-0.5, 1, -0.6])
    eye, target = np.tile([0, 1.3, -5.5], (frames, 1)), route[:, :3, 3] * 0.6 + [0, 0.8, 0]
    return Scene(
        materials, land + props + figures + shadows(figures + props[:1], light, 0.4), look(eye, target), 2, light
    )
