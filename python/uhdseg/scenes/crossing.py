"""Two look-alikes that pass each other, the hardest case for keeping identities."""

import numpy as np

from uhdseg.scenes.figures import Figure, random_paints
from uhdseg.scenes.materials import Materials, random_colour
from uhdseg.scenes.poses import X, Y, move, turn
from uhdseg.scenes.scene import Scene, Shape, Solid, look, placed


def crossing(materials: Materials, seed: int, frames: int) -> Scene:
    """Objects 1 and 2 have one build and one paint. Either may be in front, and either may stand still."""
    rng, times = np.random.default_rng(seed), np.arange(frames, dtype=float)
    paints, way = random_paints(rng, materials, [random_colour(rng)]), np.linspace(-1.3, 1.3, frames)
    solids = [
        Solid(turn(X, np.pi / 2), (50, 50, 1), Shape.CARD, materials.paint(rng, random_colour(rng), 15, 0.4)),
        Solid(move(z=5), (50, 20, 1), Shape.CARD, materials.paint(rng, None, 0, 0.2)),
    ]
    pace, side = rng.choice([0, 1, 1, 1, 2]), rng.choice([-0.4, 0.4])
    routes = move(pace * way, 0, -side), move((pace - 2) * way, 0, side) @ turn(Y, np.pi)
    for object_id, route in enumerate(routes, 1):
        figure = Figure(np.random.default_rng(seed), materials, times + 11 * object_id, paints)
        solids += placed(figure.build(), route, object_id)
    camera = look(
        np.tile([0, rng.uniform(0.7, 3), -6], (frames, 1)), np.outer(way, [pace - 1, 0, 0]) + np.array([0, 0.5, 0])
    )
    return Scene(materials, solids, camera, 2.2, np.array([0.4, 1, -0.6]))
