"""Drawn three-dimensional clips with exact masks, for training, tests and the demo."""

from uhdseg.scenes.materials import Materials
from uhdseg.scenes.random_scene import random_scenes
from uhdseg.scenes.scene import Scene

__all__ = ["Materials", "Scene", "random_scenes"]
