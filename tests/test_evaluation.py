"""The measures, the simulated prompts, the data set layouts and the scoring loop."""

import json
import math
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from uhdseg import InputError
from uhdseg.datasets import find_clips
from uhdseg.evaluation import score_mask, score_points, simulate_label, summarise
from uhdseg.evaluation.summary import rank_correlation
from uhdseg.masks import Masks
from uhdseg.step import ObjectState, State, Step
from uhdseg.workflows.evaluate import evaluate_clip


class HoldStill:
    """Repeats the labelled masks."""

    masks = None

    def label(self, frame, label, neighbours=()):
        self.masks = label.masks.over(self.masks) if self.masks else label.masks
        return self.step(frame)

    def step(self, frame):
        return Step(self.masks, dict.fromkeys(range(1, 9), ObjectState(State.TRACKED, 0.5)))


def blobs(seed, shape=(40, 60)):
    noise = np.random.default_rng(seed).random((5, 7))
    return np.digitize(cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC), [0.55, 0.8]).astype(np.uint8)


def naive_f(guess, actual, tolerance):
    def boundary(mask):
        padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
        return np.argwhere((mask != padded[1:, :-1]) | (mask != padded[:-1, 1:]) | (mask != padded[1:, 1:]))

    near = ((boundary(guess)[:, None] - boundary(actual)) ** 2).sum(axis=2) <= tolerance**2
    precision, recall = near.any(axis=1).mean(), near.any(axis=0).mean()
    return 2 * precision * recall / (precision + recall) if precision else 0


@pytest.mark.parametrize("tolerance", [None, 0, 2, 5, 10**9])
@pytest.mark.parametrize("seed", range(4))
def test_j_and_f_follow_their_definitions(seed, tolerance):
    predicted, truth, void = blobs(seed), blobs(seed + 9), blobs(seed + 19) == 2
    guess, actual = (predicted == 1) & ~void, (truth == 1) & ~void
    masks = Masks.from_array(predicted), Masks.from_array(truth)
    score = score_mask(*masks, 1, void=Masks.from_array(void), tolerance=tolerance)
    assert score.j == pytest.approx((guess & actual).sum() / (guess | actual).sum())
    assert score.f == pytest.approx(naive_f(guess, actual, 1 if tolerance is None else tolerance))


def test_absence_is_right_only_on_both_sides():
    some, none = Masks.from_array(blobs(0)), Masks.empty((40, 60))
    assert score_mask(none, none, 1) == (1, 1)
    assert score_mask(some, none, 1) == score_mask(none, some, 1) == (0, 0)


def test_point_measures():
    truth = Masks.from_array(np.array([[1, 1, 1, 2, 0, 0, 0, 0]], np.uint8))
    position = np.float32([[x, 0] for x in range(8)])
    score = score_points(position, np.array([1, 1, 0, 1, 1, 0, 0, 0]), truth)
    assert score == (5 / 8, 2 / 4, 3 / 4, 2 * 2 / (4 + 4))
    assert score_points(position[4:], np.zeros(4, int), truth).f_measure == 0
    assert math.isnan(score_points(position, np.zeros(8, int), Masks.empty((1, 8))).f_measure)


def test_rank_correlation_shares_tied_ranks():
    assert rank_correlation([(1, 1), (2, 5), (2, 6), (3, 90)]) == pytest.approx(math.sqrt(0.9))
    assert rank_correlation([(1, 1), (1, 2)]) is rank_correlation([]) is None


@pytest.mark.parametrize("kind", ["stroke", "clicks"])
@pytest.mark.parametrize("ids", [blobs(1), blobs(2), np.ones((9, 9)), np.pad([[1]], 5)])
def test_simulated_prompts_lie_on_what_they_name(kind, ids):
    truth = Masks.from_array(ids)
    for object_id, prompt in simulate_label(kind, 0, truth, truth.ids).prompts.items():
        assert set(truth.at(np.array(prompt.points))) == {object_id}
        assert set(truth.at(np.reshape(prompt.background_points, (-1, 2)))) == {0} & set(ids.ravel())
        if kind == "clicks" and ids.size > 1000:
            assert len(prompt.points) + len(prompt.background_points) == 5


def write_images(root, clip, truth, resolution=""):
    images, annotations = (root / folder / resolution / "walk" for folder in ("JPEGImages", "Annotations"))
    images.mkdir(parents=True)
    annotations.mkdir(parents=True)
    for number, (frame, ids) in enumerate(zip(clip.frames, truth, strict=False)):
        Image.fromarray(frame).save(images / f"{5 * number:05}.jpg")
        Image.fromarray(ids).save(annotations / f"{5 * number:05}.png")
    return annotations


def still_j(truth, object_id):
    first, *later = truth == object_id
    return np.mean([(first & mask).sum() / (first | mask).sum() for mask in later[:-1]])


@pytest.mark.parametrize(("resolution", "value"), [("", 1), ("480p", 1), ("Full-Resolution", 255)])
def test_davis_layouts_skip_the_first_and_last_frame(tmp_path, clip, resolution, value):
    write_images(tmp_path, clip, clip.truth[:5] * np.uint8(value), resolution)
    (found,) = find_clips(tmp_path)
    assert summarise([evaluate_clip(found, HoldStill)])["J"] == pytest.approx(still_j(clip.truth[:5], 1))


def test_the_benchmark_resolution_is_the_default(tmp_path, clip):
    for resolution in ("1080p", "480p"):
        write_images(tmp_path, clip, clip.truth[:2], resolution)
    assert find_clips(tmp_path)[0].video.parent.name == "480p"
    assert find_clips(tmp_path / "JPEGImages" / "1080p")[0].annotations.parent.name == "1080p"


def test_void_is_not_scored_and_late_objects_are(tmp_path, pair_clip):
    truth = pair_clip.truth[:6].copy()
    truth[:2][truth[:2] == 2] = 0
    truth[1:][(truth[1:] == 1) != (truth[0] == 1)] = 255
    write_images(tmp_path, pair_clip, truth)
    objects = summarise([evaluate_clip(*find_clips(tmp_path), HoldStill)])["sequences"]["walk"]["objects"]
    assert objects["1"] == {"J": 1, "F": 1, "J&F": 1}
    assert objects["2"]["J"] == pytest.approx(still_j(truth[2:], 2))


def test_bad_data_sets_name_the_cause(tmp_path, clip):
    with pytest.raises(InputError, match="no data set"):
        find_clips(tmp_path)
    annotations = write_images(tmp_path, clip, clip.truth[:3])
    with pytest.raises(InputError, match=r"no sequence 'run'.*walk"):
        find_clips(tmp_path, ["run"])
    Image.new("L", (7, 5)).save(annotations / "00005.png")
    with pytest.raises(InputError, match="7 x 5 pixels"):
        evaluate_clip(*find_clips(tmp_path), HoldStill)
    Image.new("L", (7, 5)).save(annotations / "00099.png")
    with pytest.raises(InputError, match="belongs to no frame"):
        evaluate_clip(*find_clips(tmp_path), HoldStill)


def test_the_command_scores_clips_side_by_side(tmp_path, pair_clip):
    annotations = write_images(tmp_path, pair_clip, pair_clip.truth[:5])
    for folder in (annotations, tmp_path / "JPEGImages" / "walk"):
        shutil.copytree(folder, folder.with_name("again"))
    command = [sys.executable, "-m", "uhdseg", "evaluate", tmp_path, "--method", "kfcm", "--prompt", "box"]
    found = json.loads(subprocess.check_output([*command, "--threads", "2", "--json"]))
    assert found["sequences"]["walk"] == found["sequences"]["again"]
    assert found["J"] > 0.75 and found["points"]["f_measure"] > 0.75
    table = subprocess.check_output([*command, "--sequence", "walk"], text=True).splitlines()
    assert [line.split()[:2] for line in table[1:3]] == [[name, f"{found['J']:.3f}"] for name in ("walk", "mean")]
