"""The page in a real browser."""

import json
import socket
from threading import Semaphore, Thread

import numpy as np
import pytest
import uvicorn
from editing import CHROMIUM, Person, chromium, editor_process
from playwright.sync_api import expect

from uhdseg.editor import Session
from uhdseg.editor.server import make_app
from uhdseg.masks import Masks
from uhdseg.results import Result
from uhdseg.video import open_video

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium, which scripts/test installs")
expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)> & 'co'"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def person(browser):
    """Fails the test if a script throws, or the page asks anything of another server."""
    page = browser.new_page(viewport={"width": 1024, "height": 600})
    faults = []
    page.on("pageerror", lambda error: "The editor has stopped" in error.message or faults.append(error.message))
    page.on("request", lambda sent: "http://127.0.0.1:" in sent.url or faults.append(sent.url))
    page.faults = faults
    yield Person(page)
    page.close()
    assert not faults


@pytest.fixture
def session(engine, person, clip, tmp_path):
    """The page, open on a server in this process whose engine can be scripted."""
    with Session(clip.path, tmp_path / "out") as session, socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(make_app(session, "key"), log_config=None, ws="none", lifespan="off"))
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            person.open(f"http://127.0.0.1:{listener.getsockname()[1]}/#key")
            yield session
        finally:
            server.should_exit = True
            thread.join()


def centre(clip, frame, object_id=1):
    left, top, right, bottom = clip.box(frame, object_id)
    return (left + right) // 2, (top + bottom) // 2


def test_label_track_correct_reload_and_export(person, make_clip, tmp_path):
    clip, out, page = make_clip(count=12, shape=(180, 320), objects=2), tmp_path / "out", person.page

    def stored(frame):
        return Masks.read_png(out / "masks" / f"{frame:05d}.png").to_array()

    with editor_process(clip.path, "-o", out) as (address, _):
        person.open(address)
        expect(page.locator("#guide")).to_contain_text("Click the object")
        person.go_to(4)
        plain = person.colour_at(centre(clip, 4, 2))
        person.drag(clip.box(4)[:2], clip.box(4)[2:])
        page.get_by_label("Object name").fill(MARKUP)
        person.press("Enter")
        person.push("Add object")
        person.drag(clip.box(4, 2)[:2], clip.box(4, 2)[2:])
        person.click(centre(clip, 4, 2))
        person.click((5, 5), "right")
        assert [stored(4)[centre(clip, 4, key)[::-1]] for key in (1, 2)] == [1, 2]
        beside_the_click = np.add(centre(clip, 4, 2), (15, 0))
        assert person.colour_at(beside_the_click)[2] > plain[2] + 30

        person.track()
        assert min(clip.scores(Result(out), key).min() for key in (1, 2)) > 0.7

        before, (x, y) = [stored(frame) for frame in range(12)], centre(clip, 8)
        person.go_to(8)
        person.press("1", "e")
        person.drag((x - 10, y), (x + 10, y))
        assert not stored(8)[y, x - 10 : x + 10].any()
        person.press("Control+z")
        assert (stored(8) == before[8]).all()
        person.press("b")
        person.drag((x, y), (x + 60, y))
        person.track("Update masks")
        corrected = stored(8)
        assert (corrected[y, x : x + 60] == 1).all() and not before[8][y, x + 59]
        assert all((stored(frame) == before[frame]).all() for frame in range(5))

        page.reload()
        person.sees(8)
        expect(page.get_by_label("Object name").first).to_have_value(MARKUP)
        person.go_to(1)
        person.push("Looks right")

    person.page.keyboard.press("ArrowRight")
    expect(page.get_by_role("alert")).to_contain_text("The editor has stopped")

    with editor_process(out) as (address, _):
        person.open(address)
        expect(page.get_by_label("Object name")).to_have_count(2)
        person.push("Export…")
        page.get_by_text("COCO", exact=True).click()
        person.push("Export")
        expect(page.locator("#export-note")).to_contain_text("Saved as")
        with page.expect_download() as download:
            person.push("Download")
        assert download.value.path().read_bytes() == (out / "exports" / "coco.json").read_bytes()
        assert page.locator("img").count() == 1

    result, coco = Result(out), json.loads((out / "exports" / "coco.json").read_text())
    assert result.complete and [label.frame for label in result.labels] == [1, 4, 8]
    assert (stored(8) == corrected).all()
    assert coco["categories"][0]["name"] == MARKUP
    exported = [Masks.from_rle(entry["segmentation"]["counts"], result.shape).area for entry in coco["annotations"]]
    assert sorted(exported) == sorted(row.area for row in result.rows()) and len(exported) == 24


def test_pause_cancel_and_the_next_frame_to_check(person, session, engine, clip):
    page, allowed = person.page, Semaphore(5)

    def flaw(age, mask, confidence):
        allowed.acquire(timeout=0.3)
        return mask & (age not in (12, 13)), 0.3 if age == 9 else confidence

    engine.flaw = flaw
    person.click(centre(clip, 0))
    person.push("Track")
    page.wait_for_selector("#picture:not([data-shown^='0 '])")
    page.keyboard.press("t")
    expect(page.get_by_role("button", name="Go on tracking")).to_be_enabled()
    paused = session.job.status.frame
    person.sees(paused)
    assert session.project.masks(paused).area and session.project.masks(15) is None

    allowed.release(100)
    person.track("Go on tracking")
    expect(page.locator("#check-count")).to_have_text("Next to check (2)")
    person.press("Home", "n")
    person.sees(9)
    expect(page.locator("#guide")).to_contain_text("may be wrong")
    person.press("n")
    person.sees(12)
    expect(page.locator("#guide")).to_contain_text("is lost here")

    allowed = Semaphore(0)
    person.click(centre(clip, 12))
    page.keyboard.press("t")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Go on tracking")).to_be_enabled()
    person.sees(12)
    assert not session.project.manifest.complete


def test_zoom_shows_exact_pixels_and_play_shows_the_cut_out(person, session, clip):
    page, (x, y) = person.page, centre(clip, 7)
    ruler = page.locator("#ruler")
    along = {"x": ruler.bounding_box()["width"] * 10.5 / 16, "y": 10}
    ruler.drag_to(ruler, source_position={"x": 20, "y": 10}, target_position=along)
    person.sees(10)
    person.press("ArrowRight", *["ArrowLeft"] * 4)
    person.sees(7)
    page.mouse.move(*person.place((x, y)))
    with page.expect_response(lambda response: "box=" in response.url):
        page.mouse.wheel(0, -2000)
    page.evaluate("async () => { const m = await import('./model.js'); while (!m.model.detail) await m.sleep(20); }")
    person.settle()
    with open_video(clip.path) as video:
        rgb = video.frame(7).rgb()
    for dx, dy in [(0, 0), (1, 0), (-3, 2)]:
        assert person.colour_at((x + dx, y + dy)) == rgb[y + dy, x + dx].tolist()

    person.press("b", "[", "[")
    person.click((x + 1, y))
    assert session.project.masks(7).runs.tolist() == [[y, x + 1, x + 2, 1]]
    assert person.colour_at((x + 1, y)) != rgb[y, x + 1].tolist() and person.colour_at((x, y)) == rgb[y, x].tolist()

    person.press("0")
    person.track()
    person.press("c", "Space")
    person.sees(15)
    assert person.colour_at(np.add(centre(clip, 15), (5, 5)))[0] > 170
    assert person.colour_at((10, 10))[2] < 80 < rgb[10, 10, 2]
    with page.expect_response(lambda response: "points=true" in response.url) as asked:
        person.push("Keypoints")
    assert len(asked.value.json()["points"]) == 1


def test_marks_go_where_they_were_meant_while_the_server_is_behind(person, session, clip):
    page = person.page
    person.press("b")
    person.click((20, 20))
    with session._turn:
        page.keyboard.press("a")
        page.keyboard.press("b")
        page.mouse.click(*person.place((60, 60)))
    person.settle()
    with session._turn:
        page.mouse.click(*person.place((80, 60)))
        page.keyboard.press("1")
    person.settle()
    person.click((100, 60))
    places = np.array([(20, 20), (60, 60), (80, 60), (100, 60)], float)
    assert session.project.masks(0).at(places).tolist() == [1, 2, 2, 1]

    unanswered = []
    page.route("**/picture?*", lambda route: unanswered.append(route))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("g")
    assert page.evaluate("async () => (await import('./model.js')).model.edits") == 0
    assert list(session.project.labels) == [0]


def test_errors_and_shortcuts_are_on_the_page(person, session):
    page = person.page
    person.click((20, 20), "right")
    expect(page.get_by_role("alert")).to_contain_text("no mask here")
    assert not session.project.names
    person.press("?")
    expect(page.locator("#help")).to_contain_text("Next frame worth checking")
    page.goto(page.url.replace("#key", "#stale"))
    expect(page.get_by_role("alert")).to_contain_text("Open the whole address")
    assert len(page.faults) == 2
    page.faults.clear()
