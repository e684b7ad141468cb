"""The editor's session and server, without a browser."""

import json
import socket
from http.client import HTTPConnection
from time import sleep
from urllib.parse import urlsplit

import numpy as np
import pytest
from colour_engine import ColourEngine
from editing import editor_process

import uhdseg
from uhdseg.editor import Session, pictures, reel, views
from uhdseg.editor.marks import Mark
from uhdseg.errors import InputError
from uhdseg.exports.formats import FORMATS, Options
from uhdseg.results.agenda import Direction
from uhdseg.video import open_video


@pytest.fixture
def session(engine, monkeypatch, pair_clip, tmp_path):
    monkeypatch.setattr("uhdseg.editor.marks.make_engine", lambda _: ColourEngine([]))
    with Session(pair_clip.path, tmp_path / "out") as session:
        yield session


def box(clip, frame, object_id=1):
    corners = clip.box(frame, object_id)
    return Mark(frame, "box", (corners[:2], corners[2:]))


def finish(session):
    while session.is_working:
        sleep(0.005)
    assert session.job.status.state == "finished", session.job.status.error
    return session.job.status


def test_every_change_can_be_undone_and_redone(session, pair_clip):
    project = session.project

    def picture():
        masks = [project.masks(frame) for frame in (3, 9)]
        labels = {frame: (label.present, dict(label.prompts), label.absent) for frame, label in project.labels.items()}
        return project.names, labels, [one.runs.tolist() if one else [] for one in masks]

    changes = [
        lambda: session.mark(1, box(pair_clip, 3)),
        lambda: session.rename(1, "red"),
        session.add_object,
        lambda: session.mark(2, Mark(3, "brush", ((10, 80), (60, 80)), 9)),
        lambda: session.mark(1, Mark(3, "brush", ((30, 70), (30, 90)), 5)),
        lambda: session.mark(1, Mark(3, "eraser", ((55, 24),), 7)),
        lambda: session.mark(2, box(pair_clip, 9, 2)),
        lambda: session.mark(2, Mark(9, "exclude", ((2, 2),))),
        lambda: session.mark(2, Mark(9, "absent")),
        lambda: session.remove_label(9, 2),
        session.add_object,
        lambda: session.remove_object(1),
        lambda: session.remove_object(3),
    ]
    seen = [picture()]
    for change in changes:
        change()
        assert picture() != seen[-1]
        seen.append(picture())
    for back, expected in [*((True, one) for one in seen[-2::-1]), *((False, one) for one in seen[1:])]:
        session.travel(back=back)
        assert picture() == expected
    with pytest.raises(InputError, match="nothing to redo"):
        session.travel(back=False)


def test_a_missing_mask_cannot_be_confirmed(session, pair_clip):
    session.mark(1, box(pair_clip, 0))
    with pytest.raises(InputError, match="no mask to keep"):
        session.mark(1, Mark(5, "confirm"))
    assert list(session.project.labels) == [0]


def test_a_click_on_a_tracked_mask_mends_only_its_patch(session, engine, pair_clip):
    def flaw(age, mask, confidence):
        mask[:20], mask[85:90, 5:10], mask[85:90, 150:155] = False, True, True
        return mask, confidence

    engine.flaw = flaw
    session.mark(1, box(pair_clip, 0))
    session.track([Direction.FORWARD])
    finish(session)
    left, top, right, _ = pair_clip.box(6)
    session.mark(1, Mark(6, "include", (((left + right) // 2, top + 4),)))
    session.mark(1, Mark(6, "exclude", ((7, 87),)))
    mask = session.project.masks(6).to_array()
    assert not mask[85:90, 5:10].any() and mask[85:90, 150:155].all()
    assert (mask[:40] != (pair_clip.truth[6][:40] == 1)).sum() < 40


def test_it_opens_and_corrects_what_the_command_made(engine, clip, tmp_path):
    uhdseg.segment(clip.path, tmp_path / "out", labels=[clip.label(2)], start=2, end=14)
    with Session(tmp_path / "out") as session:
        frames = session.project.manifest.frames
        assert views.timeline(session.project)["lanes"][1]["states"] == "L" + "t" * (len(frames) - 1)
        session.rename(1, "ball")
        assert views.state(session)["complete"]
        with pytest.raises(InputError, match="no frame 0"):
            session.mark(1, box(clip, 0))
        session.mark(1, Mark(3, "confirm"))
        session.track(list(Direction))
        assert finish(session).done < len(frames) - 2
    assert "ball" in (tmp_path / "out" / "objects.csv").read_text()


def test_each_format_exports_and_replaces_nothing(session, pair_clip):
    session.mark(1, box(pair_clip, 5))
    paths = set()
    for name in [*FORMATS, "coco"]:
        session.export(name, FORMATS[name].suffixes[0], None, Options())
        paths.add(finish(session).path)
    exports = session.project.folder.resolve() / "exports"
    assert paths == {str(path) for path in exports.glob("[!.]*")} and len(paths) == len(FORMATS) + 1
    with pytest.raises(InputError, match="cannot be"):
        session.export("coco", "/../../stray.json", None, Options())


def test_the_result_lies_beside_the_video_and_only_if_it_holds_work(engine, make_clip):
    clip = make_clip(count=3)
    with Session(clip.path):
        pass
    assert list(clip.path.parent.iterdir()) == [clip.path]
    with Session(clip.path) as session:
        session.mark(1, box(clip, 1))
    with Session(clip.path) as session:
        assert session.project.folder.name == "clip-result" and list(session.project.labels) == [1]


def test_the_reel_gives_exact_frames_from_bounded_memory(monkeypatch, make_clip):
    monkeypatch.setattr(reel, "_MEMORY_BYTES", 0)
    path = make_clip(count=40, options={"g": "15"}).path
    with open_video(path) as video, reel.Reel(open_video(path)) as cached:
        true = [frame.luma().tobytes() for frame in video.frames()]
        for number in [*np.random.default_rng(0).integers(0, 40, 60).tolist(), *range(39, -1, -1)]:
            assert cached.frame(number).luma().tobytes() == true[number]
            cached.prepare_around(number)
        assert [frame.luma().tobytes() for frame in cached.frames(1)] == true[1:]
        assert [frame.luma().tobytes() for frame in cached.frames_backward(3, 30)] == true[29:2:-1]
        assert cached.frame(5).luma().tobytes() == true[5]
        assert len(cached._kept) <= cached.capacity < 40


def test_the_reel_passes_a_damaged_frame(monkeypatch, clip):
    with open_video(clip.path) as video:
        true, reach = video.frame(4).luma().tobytes(), video._reach
        monkeypatch.setattr(video, "_reach", lambda decoder, number: None if number == 2 else reach(decoder, number))
        with reel.Reel(video) as cached:
            with pytest.raises(InputError, match="frame 2"):
                cached.frame(2)
            assert cached.frame(4).luma().tobytes() == true


@pytest.mark.parametrize(("most", "nearest"), [(16, 7), (3, 6)])
def test_a_long_video_gets_previews_of_key_frames_only(monkeypatch, clip, most, nearest):
    monkeypatch.setattr(pictures, "_MOST_PREVIEWS", most)
    with open_video(clip.path) as video:
        previews = pictures.Previews(video, range(16), lambda: True)
        while not previews.finished:
            sleep(0.005)
        assert previews.nearest(7)[0] == nearest


@pytest.fixture(scope="module")
def ask(clip, tmp_path_factory):
    """Send a request to a running editor, by default as its page would."""
    with editor_process(clip.path, "-o", tmp_path_factory.mktemp("served") / "out") as (address, _):
        parts = urlsplit(address)
        assert parts.hostname == "127.0.0.1"

        def ask(path, body=None, **headers):
            connection = HTTPConnection(parts.netloc)
            headers = {"Authorization": f"Bearer {parts.fragment}", "Content-Type": "application/json", **headers}
            connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
            with connection.getresponse() as response:
                answer = response.status, response.read().decode()
            connection.close()
            return answer

        yield ask


def test_the_api_needs_the_token_and_the_page_does_not(ask):
    assert ask("/api/state")[0] == ask("/", Authorization="")[0] == 200
    for wrong in ["", "Bearer ", "Bearer wrong", "Bearer é"]:
        assert ask("/api/state", Authorization=wrong)[0] == ask("/api/objects", {}, Authorization=wrong)[0] == 403
    assert json.loads(ask("/api/state")[1])["objects"] == []


@pytest.mark.parametrize("path", ["/", "/api/state"])
def test_a_foreign_host_or_origin_is_refused(ask, path):
    assert ask(path, Host="localhost:9", Origin="http://localhost:9")[0] == 200
    for host in ["other.example", "127.0.0.1.other.example"]:
        assert ask(path, Host=host)[0] == 403
    for origin in ["http://other.example", "null", "http://127.0.0.1:1"]:
        assert ask(path, Origin=origin)[0] == 403


def test_only_the_page_is_served(ask):
    for path in ["/../server.py", "/%2e%2e/server.py", "/api/../../server.py", "/result.json", "/docs"]:
        assert ask(path)[0] == 404


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("frames/99/picture", None, "no frame 99"),
        ("frames/0/picture?box=0&box=0&box=999&box=5", None, "not inside the frame"),
        ("objects/1/labels/0", {"tool": "include", "points": [[900, 5]]}, "outside the frame"),
        ("objects/1/labels/0", {"tool": "box"}, "needs a place"),
        ("objects/1/labels/0", {"tool": "lasso"}, "tool is wrong"),
        ("track", {"directions": [1]}, "No object is labelled"),
        ("export", {"format": "coco", "suffix": ".json", "options": {"every": 0}}, "1 or more"),
        ("export/file", None, "no exported file"),
    ],
)
def test_bad_requests_name_their_cause(ask, path, body, cause):
    status, text = ask(f"/api/{path}", body)
    assert status == 400 and cause in json.loads(text)["error"]


def test_the_command_explains_a_missing_video_and_a_taken_port(engine, command, clip, tmp_path):
    status, _, message = command("edit", tmp_path / "none.mp4", "--no-browser")
    assert status == 1 and "none.mp4" in message
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, message = command("edit", clip.path, "-o", tmp_path / "out", "--port", taken.getsockname()[1])
    assert status == 1 and "Choose another --port" in message
    assert not list(tmp_path.iterdir())
