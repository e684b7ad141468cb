import io
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco

from uhdseg.errors import InputError
from uhdseg.geometry import Box
from uhdseg.masks import Masks, Overlap, Region

seeded = settings(derandomize=True, max_examples=40, deadline=None)


@st.composite
def maps(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    coarse = rng.integers(0, draw(st.sampled_from([1, 3, 15, 254])) + 1, (draw(st.integers(1, 9)),) * 2, np.uint8)
    size = draw(st.integers(1, 2500)), draw(st.integers(1, 12))
    return cv2.resize(coarse, size, interpolation=cv2.INTER_NEAREST)


@seeded
@given(maps())
def test_png_opens_in_other_readers(ids):
    file = Masks.from_array(ids).to_png()
    image = Image.open(io.BytesIO(file))
    assert image.mode == "P"
    assert image.getpalette()[:6] == [0, 0, 0, 128, 0, 0]
    assert np.array_equal(image, ids)
    assert np.array_equal(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB), image.convert("RGB"))
    assert zlib.decompress(file[file.index(b"IDAT") + 4 : -16])


@seeded
@given(maps())
def test_run_lengths_equal_those_of_pycocotools(ids):
    counts = coco.encode(np.asfortranarray(ids == 1))["counts"].decode()
    assert Masks.from_array(ids).to_rle(1) == counts
    assert np.array_equal(Masks.from_rle(counts, ids.shape).to_array(), ids == 1)


def test_a_4k_file_is_small_and_reads_back(tmp_path):
    ids = cv2.circle(np.zeros((2160, 3840), np.uint8), (1900, 1000), 600, 1, -1)
    Masks.from_array(ids).write_png(path := tmp_path / "mask.png")
    assert path.stat().st_size < 12_000
    assert np.array_equal(Masks.read_png(path).to_array(), ids)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="not a whole PNG"):
        Masks.read_png(path)


def test_measures_and_edits():
    masks = Masks.from_array(np.array([[0, 1, 1, 2], [0, 1, 1, 0]], np.uint8))
    assert masks.regions == {1: Region(4, (1.5, 0.5), Box(1, 0, 2, 1)), 2: Region(1, (3, 0), Box(3, 0, 3, 0))}
    assert masks.to_array(Box(2, -1, 4, 0)).tolist() == [[0, 0, 0], [1, 2, 0]]
    assert masks.at(np.array([[2.6, 0.2], [-1, 0], [1, 1], [np.nan, 0]], np.float32)).tolist() == [2, 0, 1, 0]
    assert masks.renumber({1: 2, 2: 1}).to_array()[0].tolist() == [0, 2, 2, 1]
    assert masks.renumber({2: 1}).runs.tolist() == [[0, 1, 4, 1], [1, 1, 3, 1]]
    assert masks.overlap(masks.only(1)) == {1: Overlap(4, 4), 2: Overlap(0, 1)}
    patch = Masks.from_crop(np.full((3, 3), 7, np.uint8), -1, 1, masks.shape)
    assert patch.over(masks).to_array().tolist() == [[0, 1, 1, 2], [7, 7, 1, 0]]
