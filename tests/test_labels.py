"""Label files of each format, and how their shapes get frames and ids."""

import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from uhdseg.errors import InputError
from uhdseg.geometry import Box
from uhdseg.label import Prompt
from uhdseg.labels import read_labels, split_frame
from uhdseg.labels.canvas import Canvas, as_points

SHAPE = (40, 60)
SQUARE = [[10, 10], [20, 10], [20, 20], [10, 20]]
CVAT_SQUARE = 'points="10,10;20,10;20,20;10,20"'
seeded = settings(
    derandomize=True, max_examples=120, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **arguments):
        (tmp_path / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_labels(tmp_path / name, **{"shape": SHAPE, **arguments})

    return read


def shape(label, points=SQUARE, kind="polygon", group=None):
    return {"label": label, "points": points, "shape_type": kind, "group_id": group}


def labelme(*shapes):
    return {"shapes": list(shapes), "imagePath": "x.jpg", "imageHeight": 40, "imageWidth": 60}


def coco(*file_names, **annotation):
    annotation = annotation or {"segmentation": [np.ravel(SQUARE).tolist()]}
    return {
        "images": [{"id": k, "file_name": name, "height": 40, "width": 60} for k, name in enumerate(file_names)],
        "categories": [{"id": 0, "name": "fox"}],
        "annotations": [{"image_id": k, "category_id": 0, **annotation} for k in range(len(file_names))],
    }


def cvat(body):
    return f"<annotations>{body}</annotations>"


def cvat_image(shapes, name="a.png", number=0):
    return f'<image id="{number}" name="{name}" width="60" height="40">{shapes}</image>'


def moved(across):
    return (np.array(SQUARE) + np.array([across, 0])).tolist()


@pytest.mark.parametrize(
    ("name", "content", "area"),
    [
        ("a.json", labelme(shape("fox")), 121),
        ("a.txt", "0 " + " ".join(f"{(x + 0.5) / 60} {(y + 0.5) / 40}" for x, y in SQUARE), 121),
        ("a.json", coco("a.jpg"), 100),
        ("a.xml", cvat(cvat_image(f'<polygon label="fox" {CVAT_SQUARE}/>')), 100),
        ("a.json", coco("a.jpg", segmentation={"size": [40, 60], "counts": [410, 7, 1983]}), 7),
        ("a.xml", cvat(cvat_image('<mask left="10" top="10" width="3" height="2" rle="0, 2, 3, 1"/>')), 3),
    ],
)
def test_each_format_is_drawn_by_its_own_convention(read, name, content, area):
    [label] = read(name, content)
    assert (label.frame, label.masks.area, label.masks.box[:2]) == (0, area, (10, 10))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", labelme(shape("a", [[19, 10], [10, 29]], "rectangle"))),
        ("a.json", coco("a.jpg", bbox=[10, 10, 10, 20], segmentation=[])),
        ("a.txt", f"0 {15 / 60} 0.5 {10 / 60} 0.5"),
        ("a.txt", "1,1,11,11,10,20,1,-1,-1,-1"),
        ("a.xml", cvat(cvat_image('<box xtl="10" ytl="10" xbr="20" ybr="30"/>'))),
        ("a.xml", cvat(cvat_image('<box xtl="5" ytl="15" xbr="25" ybr="25" rotation="90"/>'))),
    ],
)
def test_a_box_is_a_prompt(read, name, content):
    [label] = read(name, content)
    assert (label.frame, label.masks, label.prompts) == (0, None, {1: Prompt(Box(10, 10, 19, 29))})


@seeded
@given(st.lists(st.tuples(st.integers(-900, 7000), st.integers(-900, 5000)), min_size=3, max_size=7))
def test_polygons_fill_the_pixels_that_pycocotools_fills(vertices):
    points = as_points(vertices) / 100
    expected = coco_mask.frPyObjects([points.ravel().tolist()], *SHAPE)[0]["counts"].decode()
    assert Canvas(SHAPE, SHAPE).coco_polygon(points).to_rle(1) == expected


@pytest.mark.parametrize(
    "names", [" ['hen', \"red fox\"]", " {1: red fox}", "\n- hen\n- red fox", " # two\n  0: hen\n  1: 'red fox' # wild"]
)
def test_yolo_classes_are_named_by_the_data_set(read, tmp_path, names):
    (tmp_path / "data.yaml").write_text(f"nc: 2\nnames:{names}\ntrain: images\n")
    (tmp_path / "labels" / "train").mkdir(parents=True)
    assert read("labels/train/a.txt", "1 0.5 0.5 0.2 0.2")[0].names == {1: "red fox"}


def test_an_ellipse_turns_about_its_centre(read):
    [label] = read("a.xml", cvat(cvat_image('<ellipse cx="30" cy="20" rx="15" ry="5" rotation="90"/>')))
    assert label.masks.box == Box(25, 5, 34, 34)
    assert label.masks.area == pytest.approx(np.pi * 15 * 5, rel=0.02)


def test_later_shapes_cover_earlier_ones_and_groups_join_parts(read):
    parts = shape("fox", group=0), shape("fox", moved(30), group=0)
    [label] = read("a.json", labelme(*parts, shape("hen", moved(5)), shape("__ignore__", moved(35))))
    assert label.names == {1: "fox", 2: "hen"}
    assert {k: region.area for k, region in label.masks.regions.items()} == {1: 110, 2: 121}


@pytest.mark.parametrize(
    ("name", "image", "frame"),
    [("fox.json", "..\\shots\\00120.jpg", 120), ("00007.json", "00120.jpg", 7), ("fox.json", "fox_2.jpg", 0)],
)
def test_a_renamed_labelme_file_keeps_the_frame_of_its_image(read, name, image, frame):
    assert read(name, labelme(shape("fox")) | {"imagePath": image})[0].frame == frame


def test_a_label_of_another_size_is_scaled_or_refused(read):
    said = []
    [label] = read("a.json", coco("a.jpg"), shape=(80, 120), report=said.append)
    assert label.masks.box == Box(20, 20, 39, 39)
    assert said[0].endswith("as COCO: object 1 (fox) in frame 0; scaled from 60 x 40 to 120 x 80.")
    with pytest.raises(InputError, match="60 x 40 pixels, but the video is 40 x 60"):
        read("a.json", coco("a.jpg"), shape=(60, 40))


def test_cvat_tracks_give_key_frames_and_absences(read, tmp_path):
    states = [(2, 1, 0), (3, 0, 0), (6, 1, 0), (9, 1, 1)]
    track = "".join(f'<polygon frame="{n}" keyframe="{k}" outside="{o}" {CVAT_SQUARE}/>' for n, k, o in states)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("annotations.xml", cvat(f'<track id="0" label="fox">{track}</track>'))
    labels = read_labels(tmp_path / "a.zip", shape=SHAPE)
    assert [(label.frame, label.present, label.absent) for label in labels] == [
        (2, [1], set()),
        (6, [1], set()),
        (9, [], {1}),
    ]
    assert [label.frame for label in read_labels(tmp_path / "a.zip", shape=SHAPE, frame=6)] == [6]


def test_a_cvat_mask_in_a_video_is_not_absent_afterwards(read):
    mask = '<mask frame="{}" keyframe="1" outside="{}" left="1" top="1" width="1" height="1" rle="0, 1"/>'
    tracks = (f'<track label="fox">{mask.format(n, 0)}{mask.format(n + 1, 1)}</track>' for n in (0, 7))
    assert [(label.frame, label.present) for label in read("a.xml", cvat("".join(tracks)))] == [(0, [1]), (7, [1])]


def test_scribbles_are_points_with_the_background_shared(read):
    strokes = [{"path": [[0, 0], [0.04, 0]], "object_id": 2}, {"path": [[1, 1]], "object_id": 0}]
    [label] = read("a.json", {"scribbles": [[], strokes]})
    assert (label.frame, label.prompts) == (1, {2: Prompt(None, ((0, 0), (1, 0), (2, 0)), ((59, 39),))})


@pytest.mark.parametrize(
    "text",
    [
        "frame,object,x,y,positive\n3,1,10.5,12,1\n3,1,30,31,0\n",
        "\ufeffClicks\r\n\r\nY;X;Frame;Object ID;Positive\r\n12;10,5;3;1;TRUE\r\n;;;;\r\n31;30;3,0;1;no\r\n",
        "Frame #,x,y,label\n3,10.5,12,1\n3,30,31,0\n",
        "frame,name,x,y,positive\n3,B\u00e4r,10.5,12,1\n3,ba\u0308R ,30,31,0\n",
        "frame,name,x,y\n3,fox,10.5,12\n3,Background,30,31\n",
        "frame\tobject\tx\ty\n3\tfox\t10.5\t12\n3\t0\t30\t31\n",
    ],
)
def test_points_read_as_people_type_them(read, text):
    [label] = read("a.csv", text)
    assert (label.frame, label.prompts) == (3, {1: Prompt(None, ((10.5, 12),), ((30, 31),))})


@pytest.mark.parametrize(
    ("name", "arguments", "frame"),
    [
        ("00012.json", {}, 12),
        ("clip_frame_12.json", {}, 12),
        ("fox_2.json", {}, 0),
        ("000000036086.json", {}, 0),
        ("00012.json", {"frame": 4}, 4),
        ("00012.json", {"image_names": ["00011.JPG", "00012.JPG"]}, 1),
    ],
)
def test_the_name_of_a_file_can_give_its_frame(read, name, arguments, frame):
    assert read(name, labelme(shape("fox")), **arguments)[0].frame == frame


def test_several_images_find_their_frames(read):
    assert [label.frame for label in read("a.json", coco("take/s_30.jpg", "take\\s_4.jpg"))] == [4, 30]
    assert [label.frame for label in read("a.json", coco("b.jpg", "z.jpg"), image_names=["a.png", "b.png"])] == [1]
    from_ffmpeg = "".join(cvat_image(f"<polygon {CVAT_SQUARE}/>", f"{k + 1:04d}.png", k) for k in (0, 5))
    assert [label.frame for label in read("a.xml", cvat(from_ffmpeg))] == [0, 5]


@pytest.mark.parametrize(
    ("shapes", "known", "names"),
    [
        ([shape("hen"), shape("owl", moved(20))], {1: "fox", 2: "hen"}, {2: "hen", 3: "owl"}),
        ([shape("hen", group=2)], {1: "hen", 2: "hen"}, {2: "hen"}),
        ([shape(" hen")], {1: "fox", 2: "Hen"}, {2: "hen"}),
        ([shape("hen")], {4: ""}, {4: "hen"}),
        ([shape("hen")], {4: "object 4"}, {4: "hen"}),
        ([shape("2")], {1: "fox", 2: "hen"}, {2: "2"}),
        ([shape("hen"), shape("hen", moved(20))], {}, {1: "hen", 2: "hen"}),
    ],
)
def test_objects_keep_their_ids_from_file_to_file(read, shapes, known, names):
    assert read("a.json", labelme(*shapes), names=known)[0].names == names


@pytest.mark.parametrize(
    ("name", "content", "arguments", "message"),
    [
        ("a.json", labelme(shape("hen")), {"names": {1: "hen", 2: "hen"}}, "not clear whether 'hen'"),
        ("a.json", labelme(shape("hen")), {"names": {1: "", 2: ""}}, "not clear whether 'hen'"),
        ("a.txt", "1 0.5 0.5 0.2 0.2", {"names": {1: "", 2: ""}}, "not clear whether '1'"),
        ("00100.json", labelme(shape("hen")), {"frame_count": 9}, "for frame 100, .* from 0 to 8"),
        ("a.json", labelme(), {}, "empty"),
        ("a.json", labelme(shape("hen", moved(100))), {}, "empty"),
        ("a.json", labelme(shape("hen", moved(100), "rectangle")), {}, "box lies outside"),
        ("a.json", labelme(*(shape(f"hen {k}") for k in range(255))), {}, "more than 254"),
        ("a.json", labelme({"label": "hen"}), {}, "field 'points' is missing"),
        ("a.json", coco("a.jpg", "b.jpg"), {}, "names do not give each a frame"),
        ("a.json", coco("1.jpg", "2.jpg"), {"frame": 3}, "but not frame 3"),
        ("a.json", coco("a.jpg", segmentation={"size": [40, 60], "counts": [5]}), {}, "expected 2400, found 5"),
        ("a.json", {**labelme(), "imageWidth": 10**9}, {}, "from 1 to 16384"),
        ("a.json", '{"shapes": [', {}, "damaged .*line 1 column 13"),
        pytest.param("a.json", "[" * 200_000, {}, "nested more deeply", id="deep"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations/>', {}, "entities"),
        ("a.xml", "<annotation/>", {}, "not a CVAT file"),
        ("a.zip", "text", {}, "damaged"),
        ("a.txt", "0 10 10 20 10 20 20", {}, "Line 1 is not a YOLO row"),
        ("a.csv", "x,y\n5,5\n70,5", {}, "line 3: x '70' lies outside"),
        ("a.csv", "x,y,positive\n5,5,0", {}, "only background points"),
        ("a.csv", "x,y,object,positive\n5,5,0,1", {}, "Number the objects from 1"),
        ("a.csv", "time,x,y\n1.5,5,5", {}, "'time' but none called 'frame'"),
        ("a.png", "text", {}, "not a picture"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(read, name, content, arguments, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(name, content, **arguments)


def test_a_zip_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("uhdseg.labels.files.MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("annotations.xml", cvat(" " * 10**6))
    with pytest.raises(InputError, match="more than 1 MB"):
        read_labels(tmp_path / "a.zip", shape=SHAPE)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@seeded
@given(st.data())
def test_any_wrong_value_gives_a_sound_label_or_a_message(read, data):
    documents = [
        labelme(shape("a"), shape("b", SQUARE[:2], "circle"), shape("c", SQUARE[:2], "line", 3)),
        coco("a.jpg", segmentation={"size": [40, 60], "counts": [410, 7, 1983]}, bbox=[1, 2, 3, 4]),
        coco("1.jpg", "2.jpg"),
        {"scribbles": [[{"path": [[0.1, 0.2], [0.3, 0.4]], "object_id": 1}]]},
    ]
    document = json.loads(json.dumps(data.draw(st.sampled_from(documents))))
    node, key = data.draw(st.sampled_from(list(places(document))))
    node[key] = data.draw(st.sampled_from([None, -1, 0, 60_000, 2**70, 1e308, float("nan"), "", "7", [], [[]], {}]))
    with suppress(InputError):
        for label in read("a.json", document):
            assert label.present and min(label.present) >= 1 and max(label.present) <= 254
            assert label.masks is None or label.masks.to_array().shape == SHAPE


def test_the_frame_follows_an_at_sign_unless_the_name_has_one(tmp_path):
    (named := tmp_path / "mask@2").touch()
    assert split_frame(f"{named}@15") == (named, "15")
    assert split_frame(str(named)) == (named, None)
