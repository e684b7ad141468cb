"""Real label files against the areas that each format's own code gives."""

import csv
import json
from pathlib import Path

import pytest

from uhdseg.label import Prompt
from uhdseg.labels import read_labels
from uhdseg.labels.canvas import Canvas
from uhdseg.labels.files import read_document

LABELS = Path(__file__).parents[2] / "shared" / "data" / "labels"
if not LABELS.is_dir():
    pytest.skip("the real label files are not beside the checkout", allow_module_level=True)
ROWS = list(csv.DictReader((LABELS / "expected.tsv").read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))
DRAWN_BY_A_PERSON = [
    row
    for row in ROWS
    if any(item.get("keyframe", 1) for item in json.loads(row["objects"])) and row["objects"] != "[]"
]


def shape_of(row):
    return int(row["height"] or 2160), int(row["width"] or 3840)


@pytest.mark.parametrize("row", DRAWN_BY_A_PERSON, ids=lambda row: f"{row['file']}:{row['frame']}")
def test_shapes_have_the_expected_names_and_areas(row, monkeypatch):
    # The expected areas are those of each object drawn alone.
    for reader in ("coco", "yolo"):
        monkeypatch.setattr(f"uhdseg.labels.{reader}.smallest_on_top", list)
    sheets = read_document(LABELS / row["file"]).sheets
    [sheet] = [sheet for sheet in sheets if len(sheets) == 1 or row["frame"] in (sheet.image, str(sheet.frame))]
    found = {}
    for k, shape in enumerate(sheet.draw(Canvas(sheet.shape or shape_of(row), shape_of(row)))):
        key = (shape.name or str(shape.number or 1), f"shape {k}" if shape.group is None else shape.group)
        if shape.content:
            found[key] = shape.content.over(found[key]) if key in found else shape.content
    expected = json.loads(row["objects"])
    assert sorted(name for name, _ in found) == sorted(item["label"] or "1" for item in expected)

    for item in expected:
        same_name = [content for (name, _), content in found.items() if name == (item["label"] or "1")]
        prompts = [content for content in same_name if isinstance(content, Prompt)]
        if item["kind"] in ("box", "rectangle"):
            boxes = [prompt.box for prompt in prompts if prompt.box]
            assert any(abs(box.width * box.height - item["area"]) <= box.width + box.height for box in boxes)
        elif item["kind"] == "scribble":
            assert len(set(prompts[0].points)) == pytest.approx(item["area"], rel=0.02)
        elif item["kind"] in ("line", "linestrip", "point", "points", "polyline", "skeleton"):
            assert any(len(prompt.points) >= item.get("points", 1) for prompt in prompts)
        else:
            assert item["area"] in [content.area for content in same_name if content not in prompts]


@pytest.mark.parametrize("row", DRAWN_BY_A_PERSON, ids=lambda row: f"{row['file']}:{row['frame']}")
def test_every_object_reaches_the_label(row):
    frame = int(row["frame"]) if row["frame"].isdecimal() else None
    [label] = read_labels(LABELS / row["file"], shape=shape_of(row), frame=frame, image_names=[row["frame"]])
    assert len(label.present) == sum(item["label"] != "__ignore__" for item in json.loads(row["objects"]))
