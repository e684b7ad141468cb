"""Hamming search, detection, tracks and labelled points."""

import cv2
import numpy as np
import pytest

import uhdseg
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.keypoints import Detection, Matching, detect
from uhdseg.masks import Masks
from uhdseg.step import Origin
from uhdseg.tracking.points import PointLabeller


def texture(shape, seed=0, blot=6):
    blots = np.random.default_rng(seed).integers(
        256, size=(shape[0] // blot + 1, shape[1] // blot + 1, 3), dtype=np.uint8
    )
    return cv2.resize(blots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def test_hamming_search_agrees_with_opencv_also_when_split_over_threads():
    query, train = np.random.default_rng(0).integers(256, size=(2, 2500, 32), dtype=np.uint8)
    index, distance = uhdseg.hamming_nearest(np.asfortranarray(query), train[::2])
    matches = cv2.BFMatcher(cv2.NORM_HAMMING).match(query, train[::2])
    assert [(match.trainIdx, match.distance) for match in matches] == list(zip(index, distance, strict=True))


def test_hamming_search_refuses_what_it_cannot_answer():
    some = np.zeros((3, 32), np.uint8)
    assert len(uhdseg.hamming_nearest(some[:0], some)[0]) == 0
    for train, cause in [(some[:0], "no descriptors"), (some[:, :16], r"\(3, 16\)"), (some.astype(float), "float64")]:
        with pytest.raises(uhdseg.InputError, match=cause):
            uhdseg.hamming_nearest(some, train)


@pytest.mark.parametrize("levels", [1, 3])
def test_the_focus_gets_half_the_points(levels):
    gray, box = texture((240, 320))[..., 0], Box(0, 0, 159, 119)
    for focus, (least, most) in [((), (15, 35)), ([box], (50, 75))]:
        positions, descriptors = detect(gray, 100, levels=levels, focus=focus)
        assert descriptors.shape == (len(positions), 32) and 90 <= len(positions) <= 100
        assert least <= (positions < (160, 120)).all(axis=1).sum() <= most


@pytest.mark.parametrize("detection", [Detection(), Detection(levels=8), Detection(side=None)])
@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (9, 300), (70, 70)])
def test_tiny_and_blank_frames(detection, shape):
    tracker = uhdseg.KeypointTracker(detection)
    points = tracker.step(texture(shape, blot=2), [Box(-9, -9, 4, 4)])
    assert (points.position < shape[::-1]).all()
    assert len(tracker.step(np.zeros((*shape, 3), np.uint8)).track) == 0


@pytest.mark.parametrize("setup", [(Detection(side=320), Matching()), (Detection(side=None), Matching.paper())])
def test_tracks_measure_a_pan_in_full_size_pixels(setup):
    scene, tracker = texture((360, 700)), uhdseg.KeypointTracker(*setup, history=3)
    for left in range(0, 24, 6):
        points = tracker.step(scene[:, left : left + 640])
    assert points.matched_share > 0.6
    assert np.median(points.step, axis=0) == pytest.approx((-6, 0), abs=0.3)
    histories, old = tracker.histories(), points.age == 3
    trails = np.array([histories[track] for track in points.track[old]])
    assert trails.shape[1:] == (3, 2) and np.array_equal(trails[:, -1], points.position[old])
    assert tracker.step(texture((360, 640), seed=1)).matched_share < 0.15


def test_the_paper_constants():
    assert Matching.paper() == Matching(0.6, 0.02, 0.009, 0.9, 1.1, 0.03, 64, follow_neighbours=False)


def test_labels_are_inherited_and_inferred_for_several_objects(pair_clip):
    labeller, frames = PointLabeller.for_fusion(), map(Frame.from_rgb, pair_clip.frames)
    assert not labeller.step(next(frames)).membership.any()
    points = labeller.step(next(frames))
    known = np.arange(len(points.track)) % 4 > 0
    given = labeller.assign(Masks.from_array(pair_clip.truth[1]).at(points.position), known)
    assert np.array_equal(given.origin, np.where(known, Origin.GIVEN, Origin.INFERRED)) and given.membership.all()

    twin, frame = PointLabeller.for_fusion(), next(frames)
    twin.restore(labeller.snapshot())
    points = labeller.step(frame)
    assert np.array_equal(twin.step(frame).membership, points.membership)
    inherited, before = points.origin == Origin.INHERITED, dict(zip(given.track, given.label, strict=True))
    assert all(before.get(track, label) == label for track, label in zip(points.track, points.label, strict=True))
    assert set(points.label[inherited]) == {0, 1, 2} and not inherited.all()
    assert (points.label == Masks.from_array(pair_clip.truth[2]).at(points.position)).mean() > 0.85
