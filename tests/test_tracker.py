"""The default method, through the streaming tracker, on drawn scenes."""

import io

import cv2
import numpy as np
import pytest
from conftest import draw

from uhdseg import InputError, Label, Tracker
from uhdseg.evaluation import score_mask, simulate_label
from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.scenes import Materials, random_scenes
from uhdseg.scenes.crossing import crossing
from uhdseg.scenes.park import park
from uhdseg.settings import Settings
from uhdseg.tracking.engines import make_engine

SHAPE = (270, 480)


def jaccard(step, ids, object_id=1):
    found, true = step.mask == object_id, ids == object_id
    return (found & true).sum() / (found | true).sum()


@pytest.fixture(scope="module")
def materials():
    return Materials()


@pytest.fixture(scope="module")
def scene():
    return park(60)


@pytest.fixture(scope="module")
def ride(scene):
    return [scene.draw(number, SHAPE) for number in range(60)]


def sliding_ball(positions, radius=22, pillar=None):
    """A patterned ball at each x, on a still background, and optionally behind a pillar between two columns."""
    rng = np.random.default_rng(1)
    ground, skin = (cv2.resize(rng.uniform(-30, 30, (40, 70, 1)), SHAPE[::-1])[..., None] for _ in range(2))
    rows, columns = np.indices(SHAPE)
    for x in positions:
        ids = np.hypot(columns - x, rows - 140) < radius
        rgb = np.where(
            ids[..., None], np.roll(skin, x, axis=1) + np.array([210, 90, 50]), ground + np.array([70, 120, 90])
        )
        if pillar:
            ids[:, slice(*pillar)], rgb[:, slice(*pillar)] = False, 150
        yield rgb.astype(np.uint8), ids.astype(np.uint8)


def test_a_rider_is_followed_past_a_post_and_a_walker(ride):
    tracker = Tracker(ride[0][0], ride[0][1] == 1)
    assert np.array_equal(tracker.first.mask, ride[0][1] == 1)
    steps = [tracker.step(rgb) for rgb, _ in ride[1:]]
    scores = [jaccard(step, ids) for step, (_, ids) in zip(steps, ride[1:], strict=True)]
    assert np.mean(scores) > 0.87
    assert min(scores) > 0.7
    assert abs(np.mean([step.objects[1].confidence for step in steps]) - np.mean(scores)) < 0.1


@pytest.mark.parametrize("kind", ["box", "stroke", "clicks"])
def test_a_prompt_gives_the_object(ride, kind):
    engine, (first, *others) = make_engine(Settings()), [Frame.from_rgb(rgb) for rgb, _ in ride[:8]]
    step = engine.label(first, simulate_label(kind, 0, Masks.from_array(ride[0][1]), [1]), others[:4])
    assert jaccard(step, ride[0][1]) > 0.75
    assert jaccard([engine.step(frame) for frame in others][-1], ride[7][1]) > 0.8


def test_clicks_are_obeyed_even_against_the_picture():
    (rgb, _), *_ = sliding_ball([100])
    mask = Tracker(rgb, point=[(100, 140), (160, 140)], background_point=(90, 130)).first.mask
    assert (mask[140, 100], mask[140, 160], mask[130, 90]) == (1, 1, 0)


def test_a_cut_loses_the_object_and_its_return_finds_it(ride, materials):
    other = next(random_scenes(materials, np.random.default_rng(5), 12))
    tracker = Tracker(ride[0][0], ride[0][1] == 1)
    for rgb, _ in ride[1:6]:
        tracker.step(rgb)
    for number in range(12):
        step = tracker.step(other.draw(number, SHAPE)[0])
        assert (step.objects[1].state, step.objects[1].confidence, step.masks.area) == ("lost", 0, 0)
    assert jaccard([tracker.step(rgb) for rgb, _ in ride[50:53]][-1], ride[52][1]) > 0.8


@pytest.mark.parametrize(
    ("positions", "pillar"),
    [(range(100, 380, 8), (190, 290)), ([*range(400, 560, 10), *range(-60, 80, 10)], None)],
    ids=["behind a pillar", "out on the right and in on the left"],
)
def test_a_hidden_object_is_lost_and_found_again(positions, pillar):
    first, *shots = sliding_ball(positions, pillar=pillar)
    tracker = Tracker(*first)
    steps = [tracker.step(rgb) for rgb, _ in shots]
    hidden = [step for step, (_, ids) in zip(steps, shots, strict=True) if not ids.any()]
    assert len(hidden) > 5
    assert all(step.objects[1].state == "lost" and not step.masks.area for step in hidden)
    assert jaccard(steps[-1], shots[-1][1]) > 0.9


def test_a_small_ball_that_moves_more_than_its_size_is_followed():
    first, *shots = sliding_ball(range(30, 460, 18), radius=7)
    tracker = Tracker(*first)
    assert min(jaccard(tracker.step(rgb), ids) for rgb, ids in shots) > 0.7


def test_a_thousand_frames_there_and_back_do_not_drift(ride):
    loop = [(Frame.from_rgb(rgb), ids) for rgb, ids in ride[1:11] + ride[9::-1]]
    tracker = Tracker(ride[0][0], ride[0][1] == 1)
    scores = [jaccard(tracker.step(frame), ids) for frame, ids in loop * 50]
    assert np.mean(scores[-20:]) > max(0.85, np.mean(scores[:20]) - 0.02)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_look_alikes_that_cross_keep_their_ids(materials, seed):
    scene = crossing(materials, seed, 40)
    first, *shots = (scene.draw(number, SHAPE) for number in range(40))
    tracker = Tracker(*first)
    last = [tracker.step(rgb) for rgb, _ in shots][-1]
    assert min(jaccard(last, shots[-1][1], object_id) for object_id in (1, 2)) > 0.6


def test_an_object_joins_later_and_one_is_called_absent(ride):
    tracker = Tracker(ride[0][0], ride[0][1] == 1)
    joined = tracker.step(ride[1][0], np.where(ride[1][1] == 2, 2, 0))
    assert [joined.objects[key].state for key in (1, 2)] == ["tracked", "labelled"]
    step = tracker.step(ride[2][0], Label(absent=frozenset({1})))
    assert (step.objects[1].state, step.masks.ids) == ("lost", [2])
    assert jaccard(step, ride[2][1], 2) > 0.7


def test_the_outline_is_sharp_at_4k_and_holds_still_under_noise(scene):
    (first, ids), (rgb, truth) = (scene.draw(number, (2160, 3840)) for number in (0, 1))
    tracker = Tracker(first, ids == 1)
    assert score_mask(tracker.step(rgb).masks, Masks.from_array(truth), 1, tolerance=4).f > 0.9
    noise = np.random.default_rng(0).integers(-6, 7, (2163, 3840, 3), np.int8)
    masks = [tracker.step(cv2.add(rgb, noise[k : k + 2160], dtype=cv2.CV_8U)).masks for k in range(3)]
    assert masks[0].overlap(masks[2])[1].jaccard > 0.999


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (7, 301), (177, 317)])
@pytest.mark.parametrize("whole", [False, True])
def test_odd_frames_and_extreme_masks_give_masks_of_the_frame(shape, whole):
    rgb = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    mask = np.full(shape, whole)
    mask[-1, -1] = True
    for tracker in (Tracker(rgb, mask), Tracker(rgb, point=(0, 0)), Tracker(rgb, box=(0, 0, 0, 0))):
        assert tracker.first.masks.area
        assert [tracker.step(frame).mask.shape for frame in (rgb, 0 * rgb, rgb)] == [shape] * 3


def test_turned_planes_give_the_same_masks_as_upright_ones(ride):
    def turned(rgb):
        frame = Frame.from_rgb(rgb)
        return Frame(*(np.ascontiguousarray(plane[::-1].T).T[::-1] for plane in (frame.luma(), *frame.chroma())))

    upright, other = Tracker(*ride[0]), Tracker(turned(ride[0][0]), ride[0][1])
    for rgb, _ in ride[1:4]:
        assert np.array_equal(upright.step(rgb).mask, other.step(turned(rgb)).mask)


def test_a_restored_engine_goes_on_exactly():
    pictures, truth = draw(14, (96, 160), 2, 0)
    pictures[5:8] = 0
    frames, engine, restored = [*map(Frame.from_rgb, pictures)], make_engine(Settings()), make_engine(Settings())
    engine.label(frames[0], Label(0, Masks.from_array(truth[0])))
    for number, frame in enumerate(frames[1:], 1):
        step = engine.step(frame)
        if number > 1:
            again = restored.step(frame)
            assert (again.objects, again.masks.runs.tolist()) == (step.objects, step.masks.runs.tolist())
        np.savez(file := io.BytesIO(), **engine.snapshot())
        restored = make_engine(Settings())
        restored.restore(dict(np.load(io.BytesIO(file.getvalue()))), frame)
    assert step.masks.ids == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "No object is labelled"),
        ({"mask": np.zeros(SHAPE, bool)}, "empty|no object"),
        ({"mask": np.ones((50, 50), bool)}, "50"),
        ({"box": (500, 10, 600, 50)}, "outside the frame"),
        ({"point": (5, 5), "method": "magic"}, "The choices are"),
        ({"point": (5, 5), "quality": "best", "models": "nowhere"}, "There is no folder"),
    ],
)
def test_bad_labels_are_refused(ride, arguments, message):
    with pytest.raises(InputError, match=message):
        Tracker(ride[0][0], **arguments)


def test_bad_frames_are_refused_and_tracking_goes_on(ride):
    tracker = Tracker(*ride[0])
    for frame, message in ((ride[1][0][:100], "first had"), (ride[1][0] / 255, "uint8"), (ride[1][1], "uint8 RGB")):
        with pytest.raises(InputError, match=message):
            tracker.step(frame)
    assert jaccard(tracker.step(ride[1][0]), ride[1][1]) > 0.85


def test_a_light_that_is_switched_off_is_no_cut(ride):
    tracker = Tracker(ride[0][0], ride[0][1] == 1)
    assert min(jaccard(tracker.step(cv2.convertScaleAbs(rgb, alpha=0.6)), ids) for rgb, ids in ride[1:5]) > 0.7


def test_a_prompt_for_what_is_already_labelled_has_no_confidence():
    (rgb, _), *_ = sliding_ball([100])
    objects = Tracker(rgb, box=[(78, 118, 122, 162), (76, 116, 124, 164)]).first.objects
    assert sorted(round(state.confidence) for state in objects.values()) == [0, 1]
