"""Annotation exports, read back by the formats' own readers and as labels, and where exports may be written."""

import base64
import io
import json
import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from stored import store_result

from uhdseg import InputError, export
from uhdseg.exports.formats import FORMATS
from uhdseg.labels import read_labels
from uhdseg.masks import Masks

NAMES = {1: "=1+1", 3: '<b>"Bär" & co'}
LOST = 5


@pytest.fixture(scope="module")
def truth(pair_clip):
    """Object 1 has a hole and a second part. Object 3 touches the frame's edge, and is lost in one frame."""
    ids = np.choose(pair_clip.truth, [0, 1, 3]).astype(np.uint8)
    for frame, x in zip(ids, np.linspace(40, 120, len(ids)).round().astype(int), strict=True):
        frame[21:27, x - 3 : x + 3] = 0
        frame[1:5, x - 4 : x + 4] = 1
        frame[80:, 160 - x - 5 : 160 - x + 5] = 3
    ids[LOST][ids[LOST] == 3] = 0
    return ids


@pytest.fixture
def result(tmp_path, pair_clip, truth):
    return store_result(tmp_path / "out", pair_clip.path, truth, NAMES)


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("coco", "a.json"),
        ("coco", "a"),
        ("cvat", "a"),
        ("cvat", "a.xml"),
        ("cvat", "a.zip"),
        ("labelme", "a"),
        ("mots", "a"),
    ],
)
def test_masks_names_and_ids_read_back_exactly(result, truth, tmp_path, format, name):
    labels = read_labels(export(result, format, tmp_path / name), shape=result.shape)
    assert np.array_equal([label.masks.to_array() for label in labels], truth)
    assert [label.frame for label in labels] == list(result.frames)
    assert labels[0].names == NAMES


@pytest.mark.parametrize(("format", "polygons"), [("yolo", False), ("labelme", True), ("cvat", True)])
def test_polygons_keep_holes_and_parts_and_tell_their_loss(result, truth, format, polygons):
    said = []
    path = export(result, format, polygons=polygons, report=said.append)
    labels = read_labels(path, shape=result.shape, names=NAMES)
    pairs = zip(labels, truth, strict=True)
    overlaps = [each.jaccard for label, ids in pairs for each in label.masks.overlap(Masks.from_array(ids)).values()]
    assert min(overlaps) > 0.97
    assert f"{min(overlaps):.3f} at worst" in said[0]
    assert labels[0].masks.to_array()[23, 39] == 0
    assert labels[LOST].absent == ({3} if format == "cvat" else set())


def test_pycocotools_reads_coco_and_mots(result, truth):
    data = COCO(export(result, "coco"))
    assert len(data.anns) == 2 * len(truth) - 1
    for annotation in data.anns.values():
        object_id = annotation["attributes"]["track_id"]
        frame = int(data.imgs[annotation["image_id"]]["file_name"].removesuffix(".jpg"))
        assert annotation["segmentation"]["counts"] == encoded(truth[frame] == object_id)
        assert coco_mask.toBbox(annotation["segmentation"]).tolist() == annotation["bbox"]
        assert coco_mask.area(annotation["segmentation"]) == annotation["area"]
        assert data.cats[annotation["category_id"]]["name"] == NAMES[object_id]
    row = (export(result, "mots") / "instances.txt").read_text().splitlines()[1]
    assert row == f"1 2003 2 96 160 {encoded(truth[0] == 3)}"


def encoded(inside):
    return coco_mask.encode(np.asfortranarray(inside))["counts"].decode()


def test_mot_counts_from_one(result, truth, tmp_path):
    box = Masks.from_array(truth[0]).regions[1].box
    start = f"1,1,{box.left + 1},{box.top + 1},{box.width},{box.height},"
    assert export(result, "mot", tmp_path / "a.txt").read_text().startswith(start + "0.900,-1,-1,-1\n")
    assert (export(result, "mot") / "gt" / "gt.txt").read_text().startswith(start + "1,1,1\n")
    label = read_labels(result.folder / "exports" / "mot", shape=result.shape)[0]
    assert (label.frame, label.prompts[1].box, label.names) == (0, box, NAMES)


def test_labelme_finds_its_image_and_a_mask_of_zeros_and_ones(result, truth, pair_clip):
    folder = export(result, "labelme", every=5, png=True)
    assert sorted(path.stem for path in folder.glob("*.json")) == ["00000", "00005", "00010", "00015"]
    document = json.loads((folder / "00010.json").read_text())
    assert np.abs(np.asarray(Image.open(folder / document["imagePath"]), int) - pair_clip.frames[10]).mean() < 5
    (left, top), (right, bottom) = document["shapes"][1]["points"]
    crop = Image.open(io.BytesIO(base64.b64decode(document["shapes"][1]["mask"])))
    assert np.array_equal(crop, truth[10, top : bottom + 1, left : right + 1] == 3)


def test_a_folder_of_images_keeps_its_file_names(tmp_path, pair_clip, truth):
    names = [f"shot_{k + 1}.png" for k in range(3)]
    (tmp_path / "shots").mkdir()
    for name, frame in zip(names, pair_clip.frames, strict=False):
        cv2.imwrite(tmp_path / "shots" / name, frame)
    result = store_result(tmp_path / "shots" / "out", tmp_path / "shots", truth[:3], {1: "a\x07", 3: "b"})
    path = export(result, "cvat")
    assert [image.get("name") for image in ElementTree.parse(path).iterfind("image")] == names
    assert [label.frame for label in read_labels(path, shape=result.shape, image_names=names)] == [0, 1, 2]
    with pytest.raises(InputError, match="part of the result or of its video"):
        export(result, "frames", tmp_path / "shots", overwrite=True)
    export(result, "labelme", tmp_path / "shots", images=False, overwrite=True)
    assert json.loads((tmp_path / "shots" / "shot_1.json").read_text())["imagePath"] == "shot_1.png"


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "points"])
def test_one_frame_without_any_object_exports(tmp_path, pair_clip, format):
    result = store_result(tmp_path / "out", pair_clip.path, np.zeros((1, 96, 160), np.uint8), {1: "a"}, start=3)
    path = export(result, format)
    assert any(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def test_objects_are_chosen_by_id_or_name(result):
    for wanted in (3, NAMES[3]):
        path = export(result, "coco", objects=[wanted])
        assert path.name == "coco-3.json"
        assert read_labels(path, shape=result.shape)[0].present == [3]


def test_other_content_is_replaced_only_on_request(result, tmp_path):
    (taken := tmp_path / "a.json").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        export(result, "coco", taken)
    assert taken.read_text() == "mine"
    assert json.loads(export(result, "coco", taken, overwrite=True).read_text())["images"]

    folder = export(result, "frames", tmp_path / "frames")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        export(result, "frames", folder)
    export(result, "frames", folder, every=8, overwrite=True)
    assert sorted(path.name for path in folder.iterdir()) == ["00000.jpg", "00008.jpg", "notes.txt"]


def test_the_usual_place_is_refreshed_until_somebody_edits_it(result):
    folder = export(result, "labelme", images=False)
    export(result, "labelme", images=False)
    (folder / "00003.json").write_text("edited by hand")
    with pytest.raises(InputError, match="--overwrite"):
        export(result, "labelme", images=False)


def test_the_video_and_the_masks_are_never_replaced(result):
    for format, path in (("overlay", result.source), ("matte", result.folder / "masks")):
        with pytest.raises(InputError, match="part of the result or of its video"):
            export(result, format, path, overwrite=True)


@pytest.mark.parametrize("name", ["a.mov", "a"])
def test_an_interrupted_export_leaves_nothing(result, tmp_path, name):
    def interrupt(done, total):
        if done == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export(result, "cutout", tmp_path / name, progress=interrupt)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_moved_video_can_be_named(tmp_path, pair_clip, truth):
    result = store_result(tmp_path / "out", shutil.copy(pair_clip.path, tmp_path), truth, NAMES)
    result.source.unlink()
    assert export(result, "coco").exists()
    with pytest.raises(InputError, match="no longer at"):
        export(result, "sheet")
    assert Image.open(export(result, "sheet", video=pair_clip.path)).width > 4 * 160


@pytest.mark.parametrize(
    ("format", "arguments", "message"),
    [
        ("voc", {}, "no export format 'voc'. Choose one of overlay"),
        ("coco", {"feather": 2}, "'feather' is for matte, cutout"),
        ("matte", {"choke": float("nan")}, "choke of nan"),
        ("matte", {"destination": "a.MXF"}, "cannot be a .mxf file"),
        ("cutout", {"destination": "a.tiff"}, "cannot be a .tiff file"),
        ("yolo", {"destination": "a.tar.gz"}, "cannot be a .gz file"),
        ("cutout", {"destination": "a.mp4"}, "cannot be a .mp4 file. Name a .mov file or a .webm file or a folder"),
        ("matte", {"objects": ["fox"]}, "no object 'fox'"),
        ("points", {}, "holds no keypoints"),
    ],
)
def test_bad_requests_are_explained(result, format, arguments, message):
    with pytest.raises(InputError, match=message):
        export(result, format, **arguments)


def test_files_left_by_an_earlier_export_do_not_count_as_the_users(result):
    export(result, "frames")
    export(result, "frames", png=True)
    frames = export(result, "frames")
    (frames / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds other files"):
        export(result, "frames")
