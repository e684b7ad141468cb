import json

import numpy as np
import pytest
from PIL import Image

from uhdseg import InputError, Result
from uhdseg.geometry import Box
from uhdseg.results import ObjectRow
from uhdseg.results.review import find_checks
from uhdseg.step import State

# Every later release must open this as it stands.
VERSION_1 = {
    "format_version": 1,
    "source": {
        "path": "/a.mp4",
        "relative_path": "../a.mp4",
        "fingerprint": "1f",
        "frames": 9,
        "width": 4,
        "height": 2,
    },
    "first_frame": 3,
    "last_frame": 4,
    "settings": {"method": "kfcm", "preset": "paper", "quality": "fast", "models": None},
    "points": True,
    "request": "2e",
    "objects": [{"id": 1, "name": "dog"}],
    "progress": {"complete": True, "frames_done": 2, "frames": 2},
    "damage": None,
    "frames_to_check": [{"frame": 4, "object": 1, "reason": "lost", "first": 4, "last": 4, "weight": 1.0}],
    "labels": [
        {
            "frame": 3,
            "masks": None,
            "prompts": {"1": {"box": [1, 0, 2, 1], "points": [[1.0, 1.0]], "background_points": []}},
            "absent": [],
        }
    ],
}


def test_a_folder_of_format_version_1_opens_whole(tmp_path):
    (tmp_path / "result.json").write_text(json.dumps(VERSION_1))
    (tmp_path / "objects.csv").write_text(
        "frame,time_s,object,label,state,confidence,cx,cy,area,left,top,width,height\n"
        "3,0.120000,1,dog,labelled,1.000,1.50,0.50,4,1,0,2,2\n4,0.160000,1,dog,lost,0.000,,,0,,,,\n"
    )
    (tmp_path / "points.csv").write_text(
        "frame,track,x,y,dx,dy,object,membership,origin\n3,7,1.5,1.0,0,0,1,1.0,given\n"
    )
    (tmp_path / "masks").mkdir()
    mask = Image.fromarray(np.array([[0, 1, 1, 0]] * 2, np.uint8))
    mask.putpalette([0, 0, 0, 128, 0, 0])
    mask.save(tmp_path / "masks" / "00003.png")

    result = Result(tmp_path)
    assert (result.frames, result.shape, result.names, result.to_check[0].frame) == (range(3, 5), (2, 4), {1: "dog"}, 4)
    assert result.labels[0].prompts[1].box == result.masks(3).box == Box(1, 0, 2, 1)
    assert [(row.state, row.box) for row in result.rows()] == [("labelled", Box(1, 0, 2, 1)), ("lost", None)]
    assert [(frame, points.position.tolist()) for frame, points in result.points()] == [(3, [[1.5, 1.0]])]
    with pytest.raises(InputError, match=r"00004\.png is missing"):
        result.masks(4)


@pytest.mark.parametrize("content", ["", "[]", '{"format_version": 1}', '{"score": 3}'])
def test_another_programs_result_json_is_refused(tmp_path, content):
    (tmp_path / "result.json").write_text(content)
    with pytest.raises(InputError, match="not written by uhdseg"):
        Result(tmp_path)


def test_checks_point_at_the_edge_of_a_loss_and_the_bottom_of_a_dip():
    confidences = [0, 0, 0, 0.9, 0.9, 0.7, 0.6, 0.7, 0.9, 0.9, 0.9, 0, 0]
    rows = [ObjectRow(n, 0, 1, State.TRACKED if value else State.LOST, value) for n, value in enumerate(confidences)]
    found = [(check.frame, check.reason, check.first, check.last) for check in find_checks(rows)]
    assert found == [(2, "lost", 0, 2), (6, "uncertain", 5, 7), (11, "lost", 11, 12)]


@pytest.mark.parametrize(
    ("states", "frames"), [("tAxxx", [4]), ("tAxxt", [3]), ("xxxAt", [0]), ("txxAt", [1]), ("tAxxAt", [])]
)
def test_a_loss_beside_an_absence_is_checked_at_its_other_end(states, frames):
    kinds = {"t": State.TRACKED, "A": State.LABELLED, "x": State.LOST}
    rows = [ObjectRow(n, 0, 1, kinds[letter], float(letter != "x")) for n, letter in enumerate(states)]
    assert [check.frame for check in find_checks(rows)] == frames
