"""Mask images and arrays, in the ways that editors save them."""

import cv2
import numpy as np
import pytest
from PIL import Image

from uhdseg.errors import InputError
from uhdseg.labels import label_from_array, read_labels
from uhdseg.masks import Masks

SHAPE = (90, 160)


def disc(x, radius=22):
    fine = cv2.circle(np.zeros((720, 1280), np.uint8), (8 * x, 360), 8 * radius, 255, -1)
    return cv2.resize(fine, SHAPE[::-1], interpolation=cv2.INTER_AREA)


LEFT, RIGHT = disc(45), disc(115)
ONE = (LEFT >= 128).astype(np.uint8)
TWO = ONE + 2 * (RIGHT >= 128).astype(np.uint8)
PHOTO = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 16, 3), np.uint8), SHAPE[::-1])


def painted(ids, *colours):
    return Image.fromarray(np.array(colours, np.uint8)[ids])


def softly(*colours):
    return Image.fromarray((np.dstack([LEFT, RIGHT]) / 255 @ np.array(colours)).round().astype(np.uint8))


def indexed(ids, *palette):
    image = Image.fromarray(ids)
    image.putpalette(palette)
    return image


def read(tmp_path, image, name="mask.png", **arguments):
    image.save(tmp_path / name, quality=80)
    return read_labels(tmp_path / name, shape=SHAPE, **arguments)[0]


CASES = {
    "ids.png": (Image.fromarray(TWO), TWO),
    "ids.tif": (Image.fromarray(TWO.astype(np.uint16)), TWO),
    "void.png": (Image.fromarray(np.where(TWO == 2, np.uint8(255), TWO)), ONE),
    "palette void.png": (indexed(np.where(TWO == 2, np.uint8(255), TWO), *range(3), *[200, 0, 9] * 255), ONE),
    "white.png": (Image.fromarray(ONE * 255), ONE),
    "one bit.png": (Image.fromarray(ONE > 0), ONE),
    "sixteen bits.png": (Image.fromarray(LEFT.astype(np.uint16) * 257), ONE),
    "soft.png": (Image.fromarray(LEFT), ONE),
    "feathered.png": (Image.fromarray(cv2.GaussianBlur(LEFT, (0, 0), 3)), ONE),
    "soft.jpg": (Image.fromarray(LEFT), ONE),
    "soft.webp": (Image.fromarray(LEFT), ONE),
    "soft.gif": (Image.fromarray(LEFT), ONE),
    "optimised.png": (Image.fromarray(LEFT).convert("RGB").quantize(16), ONE),
    "white first.png": (indexed(1 - ONE, 255, 255, 255, 0, 0, 0), ONE),
    "opaque.png": (Image.fromarray(ONE * 255).convert("RGBA"), ONE),
    "cutout.png": (Image.fromarray(np.dstack([PHOTO, LEFT])), ONE),
    "black brush.png": (painted(ONE, (0, 0, 0, 0), (0, 0, 0, 100)), ONE),
    "layer.png": (painted(TWO, (9, 9, 9, 0), (0, 0, 255, 255), (255, 0, 0, 255)), TWO),
    "davis colours.png": (painted(TWO, (0, 0, 0), (128, 0, 0), (0, 128, 0)), TWO),
    "davis colours.jpg": (painted(TWO, (0, 0, 0), (128, 0, 0), (0, 128, 0)), TWO),
    "on white.png": (painted(TWO, (255, 255, 255), (0, 0, 255), (255, 0, 0)), TWO),
    "red.jpg": (softly((255, 0, 0), (0, 0, 0)), ONE),
    "colours.png": (softly((0, 90, 255), (255, 200, 0)), TWO),
    "colours.jpg": (softly((0, 90, 255), (255, 200, 0)), TWO),
}


@pytest.mark.parametrize("name", CASES)
def test_a_picture_gives_the_objects_that_a_person_sees(tmp_path, name):
    image, expected = CASES[name]
    overlaps = read(tmp_path, image, name).masks.overlap(Masks.from_array(expected))
    assert min(overlap.jaccard for overlap in overlaps.values()) > 0.96


@pytest.mark.parametrize("name", ["greys.png", "greys.jpg"])
def test_two_soft_greys_are_two_objects(tmp_path, name):
    masks = read(tmp_path, softly((128,) * 3, (255,) * 3), name).masks
    assert [region.area for region in masks.regions.values()] == pytest.approx([int(ONE.sum())] * 2, rel=0.03)


def test_the_reading_is_reported(tmp_path):
    said = []
    read(tmp_path, Image.fromarray(LEFT), report=said.append)
    assert said == [f"Read {tmp_path / 'mask.png'} as mask image, soft edges cut at half: object 1 in frame 0."]


def test_a_white_mask_is_the_only_known_object(tmp_path):
    assert read(tmp_path, Image.fromarray(LEFT), names={7: "fox"}).present == [7]
    with pytest.raises(InputError, match="which of the objects 1, 2"):
        read(tmp_path, Image.fromarray(LEFT), names={1: "fox", 2: "hen"})


@pytest.mark.parametrize("name", ["photo.png", "photo.jpg"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_photograph_is_no_mask(tmp_path, name, mode):
    with pytest.raises(InputError, match="photograph"):
        read(tmp_path, Image.fromarray(PHOTO).convert(mode), name)


def test_other_colours_than_those_of_davis_become_names(tmp_path):
    label = read(tmp_path, painted(TWO, (0, 0, 0), (0, 0, 255), (255, 0, 0)))
    assert label.names == {1: "#0000ff", 2: "#ff0000"}


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (ONE > 0, ONE),
        (ONE * 255, ONE),
        (LEFT / 255, ONE),
        (TWO.astype(np.int64) * 100, TWO * 100),
        (TWO.astype(float)[..., None], TWO),
        (np.asfortranarray(TWO), TWO),
        (TWO.tolist(), TWO),
    ],
)
def test_arrays_read_like_pictures(array, expected):
    assert np.array_equal(label_from_array(array, shape=SHAPE).masks.to_array(), expected)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (0 * ONE, "empty"),
        (ONE.T, r"shape \(160, 90\)"),
        (ONE[::2, ::2], r"frames have \(90, 160\)"),
        (ONE - 1.0, "negative"),
        (ONE.ravel(), r"shape \(14400,\)"),
    ],
)
def test_bad_arrays_are_explained(array, message):
    with pytest.raises(InputError, match=message):
        label_from_array(array, shape=SHAPE)
