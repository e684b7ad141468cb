"""Tiny drawn clips with their true masks, and the optional folder of real data."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from colour_engine import ColourEngine

from uhdseg.cli.app import main
from uhdseg.label import Label
from uhdseg.masks import Masks
from uhdseg.video import VideoWriter

OBJECT_COLOURS = {1: (225, 60, 50), 2: (60, 225, 70), 3: (230, 220, 60)}


@dataclass(frozen=True)
class Clip:
    path: Path
    frames: np.ndarray  # (count, height, width, 3) RGB, before encoding
    truth: np.ndarray  # (count, height, width) ids

    def box(self, frame=0, object_id=1):
        rows, columns = np.nonzero(self.truth[frame] == object_id)
        return int(columns.min()), int(rows.min()), int(columns.max()), int(rows.max())

    def label(self, frame, *ids):
        """The true masks of a frame, for all objects or some."""
        masks = Masks.from_array(self.truth[frame])
        return Label(frame, masks.only(*ids) if ids else masks)

    def scores(self, result, object_id=1):
        """J in each frame of a result."""
        pairs = [(result.masks(n).to_array() == object_id, self.truth[n] == object_id) for n in result.frames]
        return np.array([(found & true).sum() / (found | true).sum() for found, true in pairs])


def draw(count, shape, objects, seed):
    """Textured ellipses in red, green and yellow, each crossing a dark textured background in a lane of its own."""
    height, width = shape
    rng = np.random.default_rng(seed)

    def texture():
        blotches = rng.uniform(-25, 25, (height // 5, width // 5, 1)) + rng.uniform(-5, 5, (height // 5, width // 5, 3))
        return cv2.resize(blotches, (width, height), interpolation=cv2.INTER_NEAREST)

    frames = np.repeat([texture() + np.array([50, 60, 110])], count, axis=0)
    truth = np.zeros((count, height, width), np.uint8)
    rows, columns = np.mgrid[:height, :width]
    for object_id in range(1, objects + 1):
        skin, y = texture() + OBJECT_COLOURS[object_id], height * (object_id - 0.5) / objects
        for number, x in enumerate(np.linspace(0.25 * width, 0.75 * width, count)[:: 1 if object_id % 2 else -1]):
            inside = np.hypot((columns - round(x)) / (0.14 * width), (rows - y) / (height / (2 * objects + 2))) < 1
            frames[number][inside] = np.roll(skin, round(x), axis=1)[inside]
            truth[number][inside] = object_id
    return frames.clip(0, 255).astype(np.uint8), truth


@pytest.fixture(scope="session")
def make_clip(tmp_path_factory):
    """Draw and encode a clip. Further keywords go to `VideoWriter`."""

    def make(count=16, shape=(96, 160), objects=1, seed=0, name="clip.mp4", **encoding):
        frames, truth = draw(count, shape, objects, seed)
        path = tmp_path_factory.mktemp("clip") / name
        with VideoWriter(path, **{"options": {"g": "6"}, **encoding}) as writer:
            for frame in frames:
                writer.write(frame)
        return Clip(path, frames, truth)

    return make


@pytest.fixture(scope="session")
def clip(make_clip):
    """16 frames of 160 x 96 with one object."""
    return make_clip()


@pytest.fixture(scope="session")
def pair_clip(make_clip):
    """16 frames of 160 x 96 with two objects."""
    return make_clip(objects=2)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real clips and labels beside the checkout. Tests that use it are skipped without it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the shared data is absent")
    return folder


@pytest.fixture
def engine(monkeypatch):
    """Make the workflows use `ColourEngine`. `engine.calls` lists what it was asked, and `engine.flaw` can be set."""
    script = SimpleNamespace(calls=[], flaw=None)
    monkeypatch.setattr("uhdseg.workflows.project.make_engine", lambda _: ColourEngine(script.calls, script.flaw))
    return script


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process, and return its exit status, standard output and standard error."""

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["uhdseg", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run
