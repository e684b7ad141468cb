"""Parts of the dense stage, each on an input with a known answer."""

import cv2
import numpy as np
import pytest

from uhdseg.evaluation import score_mask
from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.silhouette.edges import BEST_DETAIL, FAST_DETAIL, Field, shipped_sharpener
from uhdseg.silhouette.network import FEATURE_SIDE, FEATURES, SWATCH_GRID, take_swatches
from uhdseg.silhouette.window import SIDE, Window


def test_swatches_keep_the_object_and_the_rest_of_each_square_apart():
    features = np.random.default_rng(0).random((FEATURES, FEATURE_SIDE, FEATURE_SIDE), np.float32)
    mask = np.zeros((SIDE, SIDE), np.float32)
    mask[16:32, 48:56] = 1
    swatches = take_swatches(features.reshape(FEATURES, -1), mask).reshape(FEATURES, SWATCH_GRID, SWATCH_GRID, 2)
    assert swatches[:, 1, 3, 0] == pytest.approx(features[:, 4:8, 12:14].sum(axis=(1, 2)))
    assert swatches[:, 1, 3, 1] == pytest.approx(features[:, 4:8, 14:16].sum(axis=(1, 2)))
    assert np.count_nonzero(swatches[0, ..., 0]) == 1


@pytest.mark.parametrize("seed", range(5))
def test_specks_go_exactly_where_opencv_finds_light_pieces(seed):
    logits = 60 * cv2.GaussianBlur(np.random.default_rng(seed).standard_normal((160, 208), np.float32), (0, 0), 1.5)
    logits[40:120, 50:150] += 30
    cleaned = logits.copy()
    for sign, connectivity in ((1, 8), (-1, 4)):
        side = sign * cleaned > 0
        _, pieces = cv2.connectedComponents(side.view(np.uint8), connectivity=connectivity)
        cleaned[side & (np.bincount(pieces.ravel(), np.abs(cleaned).ravel()) < 100)[pieces]] = -sign
    expected = cleaned > 0
    assert (expected & (logits < 0)).any() and (~expected & (logits > 0)).any()

    full_size, reduced = Field(logits.copy(), (0, 0), 0), Field(logits.copy(), (0, 0), 2)
    full_size.remove_specks()
    reduced.remove_specks()
    assert np.array_equal(full_size.logits, logits)
    assert np.array_equal(reduced.logits > 0, expected)


@pytest.mark.parametrize(("detail", "level"), [(FAST_DETAIL, 2), (BEST_DETAIL, 1)])
def test_sharpening_moves_a_misplaced_4k_outline_onto_the_edge(detail, level):
    ids = cv2.ellipse(np.zeros((2160, 3840), np.uint8), ((1900, 1100), (1300, 900), 20), 1, cv2.FILLED)
    frame, truth = Frame.from_rgb(np.array([[60, 110, 70], [190, 90, 60]], np.uint8)[ids]), Masks.from_array(ids)
    window = Window.around_box(truth.box)
    logits = 12 * cv2.GaussianBlur(window.moved(9, 7).draw(truth), (0, 0), 1.5) - 6
    rough, sharp = Field.of(frame, window, logits, 0), shipped_sharpener().refine(frame, window, logits, detail)
    before, after = (score_mask(field.trace(frame.shape, 1), truth, 1, tolerance=4).f for field in (rough, sharp))
    assert sharp.level == level
    assert before < 0.4 and after > 0.95
