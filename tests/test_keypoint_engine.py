"""The methods kfcm and cluster-reg, from a label to masks."""

import io

import numpy as np
import pytest

from uhdseg.datasets.balloons import LIKENESSES, draw_likeness
from uhdseg.evaluation import score_mask, score_points, simulate_label
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.label import Label, Prompt
from uhdseg.masks import Masks
from uhdseg.settings import Method, Preset, Settings
from uhdseg.step import Origin, State
from uhdseg.tracking.keypoint_engine import KeypointEngine


@pytest.fixture(params=[Method.KFCM, Method.CLUSTER_REG])
def settings(request):
    return Settings(request.param)


@pytest.fixture(scope="module")
def scene(make_clip):
    clip = make_clip(count=24, shape=(180, 320), objects=2)
    return [Frame.from_rgb(frame) for frame in clip.frames], [Masks.from_array(ids) for ids in clip.truth]


def run(engine, frames, label):
    return [engine.label(frames[0], label, frames[1:2]), *map(engine.step, frames[1:])]


def least_j(step, truth):
    return min(score_mask(step.masks, truth, object_id).j for object_id in truth.ids)


@pytest.mark.parametrize("kind", ["mask", "box", "stroke", "clicks"])
def test_two_objects_are_followed_from_any_label(settings, scene, kind):
    frames, truth = scene
    steps = run(KeypointEngine(settings), frames[:12], simulate_label(kind, 0, truth[0], [1, 2]))
    assert least_j(steps[0], truth[0]) >= (1 if kind == "mask" else 0.85)
    assert least_j(steps[-1], truth[11]) > 0.8
    assert [step.objects[2].state for step in steps] == [State.LABELLED] + 11 * [State.TRACKED]
    assert Origin.INHERITED not in steps[0].points.origin and Origin.GIVEN not in steps[1].points.origin


def test_one_click_is_enough_for_a_plain_object(settings):
    picture, truth = next(draw_likeness(LIKENESSES[0], 360))
    label = Label(prompts={1: Prompt(points=(truth.regions[1].centroid,))})
    assert least_j(KeypointEngine(settings).label(Frame.from_rgb(picture), label), truth) > 0.9


def test_a_click_on_one_object_is_background_to_the_others(settings):
    picture = np.full((120, 240, 3), 40, np.uint8)
    picture[40:80, 60:180] = (220, 60, 50)
    clicks = {1: (90.0, 60.0), 2: (150.0, 60.0)}
    label = Label(prompts={key: Prompt(None, (click,), ((5.0, 5.0),)) for key, click in clicks.items()})
    masks = KeypointEngine(settings).label(Frame.from_rgb(picture), label).masks
    assert masks.at(np.array(list(clicks.values()))).tolist() == [1, 2]


def test_the_paper_preset_labels_a_frame_from_a_few_points(settings, scene):
    frames, truth = scene
    engine = KeypointEngine(Settings(settings.method, Preset.PAPER))
    position, _ = engine.recipe.detection.find(frames[5], [])
    inside = truth[5].at(position) == 1
    marks = (tuple(map(tuple, position[side][::5].tolist())) for side in (inside, ~inside))
    points = engine.label(frames[5], Label(prompts={1: Prompt(None, *marks)}), frames[6:7]).points
    inferred = points.origin == Origin.INFERRED
    assert 0.5 < inferred.mean() < 0.81
    assert score_points(position[inferred], points.label[inferred], truth[5].only(1)).f_measure > 0.6


@pytest.mark.parametrize("preset", Preset)
def test_a_cut_loses_the_objects_until_the_next_label(settings, preset, scene, make_clip):
    frames, truth = scene
    other = Frame.from_rgb(make_clip(count=1, shape=(180, 320), objects=3, seed=5).frames[0][::-1, ::-1])
    engine = KeypointEngine(Settings(settings.method, preset))
    steps = run(engine, [frames[5], frames[6], other, other, frames[7]], Label(masks=truth[5]))
    assert [bool(step.masks.area) for step in steps] == [True, True, False, False, False]
    assert {item.state for step in steps[2:] for item in step.objects.values()} == {State.LOST}
    again = run(engine, frames[8:10], Label(masks=truth[8].only(2)))[-1]
    assert again.masks.ids == [2] and set(again.points.label) == {0, 2} and again.objects[1].state == State.LOST


def test_a_label_leaves_the_objects_that_it_does_not_mention(settings, scene):
    frames, truth = scene
    engine = KeypointEngine(settings)
    run(engine, frames[:3], Label(masks=truth[0].only(1)))
    joined = engine.label(frames[3], Label(masks=truth[3].only(2)))
    assert [item.state for item in joined.objects.values()] == [State.TRACKED, State.LABELLED]
    assert least_j(engine.step(frames[4]), truth[4]) > 0.8
    without = engine.label(frames[5], Label(absent=frozenset({1})))
    assert without.masks.ids == [2] and 1 not in without.points.label and without.objects[1].confidence == 0


def test_a_balloon_that_leaves_is_found_again(settings):
    drawn = [entry for entry, _ in zip(draw_likeness(LIKENESSES[10], 270), range(70), strict=False)]
    steps = run(KeypointEngine(settings), [Frame.from_rgb(picture) for picture, _ in drawn], Label(masks=drawn[0][1]))
    assert not drawn[35][1].area and steps[35].objects[1].state == State.LOST
    assert least_j(steps[-1], drawn[-1][1]) > 0.85


@pytest.mark.parametrize("preset", Preset)
def test_a_snapshot_continues_exactly(settings, preset, scene):
    frames, truth = scene
    first, second = (KeypointEngine(Settings(settings.method, preset)) for _ in range(2))
    run(first, frames[:4], Label(masks=truth[0]))
    np.savez(stored := io.BytesIO(), **first.snapshot())
    second.restore(np.load(io.BytesIO(stored.getvalue())), frames[3])
    for frame in frames[4:7]:
        expected, found = first.step(frame), second.step(frame)
        assert np.array_equal(found.masks.runs, expected.masks.runs) and found.objects == expected.objects
        assert np.array_equal(found.points.track, expected.points.track)


@pytest.mark.parametrize("preset", Preset)
@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (9, 201), (33, 47)])
@pytest.mark.parametrize("noise", [1, 256])
def test_tiny_and_blank_frames_keep_their_label(settings, preset, shape, noise):
    frame = Frame.from_rgb(np.random.default_rng(0).integers(noise, size=(*shape, 3), dtype=np.uint8))
    right, bottom = shape[1] - 1, shape[0] - 1
    for prompt in (
        Prompt(Box(0, 0, right, bottom)),
        Prompt(Box(right, 0, right, 0)),
        Prompt(points=((right, bottom),)),
    ):
        first, second = run(
            KeypointEngine(Settings(settings.method, preset)), [frame, frame], Label(prompts={3: prompt})
        )
        assert first.masks.ids == [3] and (second.objects[3].state == State.LOST) == (not second.masks.area)
