"""Times the editor in headless Chromium, from a click or key to the repaint that answers it.

    python benches/editor.py VIDEO X,Y

X,Y is a point on an object in frame 0. The targets are for 4K; `benches/pipeline.py --clip` makes such a file.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from uhdseg import threads
from uhdseg.label import Label, Prompt
from uhdseg.settings import Settings
from uhdseg.tracking.engines import make_engine
from uhdseg.video import open_video
from uhdseg.workflows.sweep import neighbours_of

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from editing import CHROMIUM, Person, editor_process

REPEATS = 7
# A person looks at a frame for a moment before acting on it.
PAUSE = 0.3
# Resolves with the milliseconds from the next event of a kind until each condition holds and has been drawn.
STOPWATCH = """async ([kind, conditions]) => {
    const {model, watch} = await import("./model.js");
    const before = {...model};
    const holds = {
        mask: () => model.view !== before.view,
        preview: () => model.picture !== before.picture && model.picture.frame === model.frame,
        exact: () => holds.preview() && model.picture.exact,
    };
    let began;
    addEventListener(kind, (event) => (began = event.timeStamp), {capture: true, once: true});
    const drawn = (done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
    window.times = Promise.all(conditions.map((name) => new Promise((done, fail) => {
        watch(["error"], () => model.error && fail(new Error(model.error)));
        let waiting = true;
        watch(["view", "picture"], () => waiting && !(waiting = !holds[name]()) && drawn(done));
    })));
}"""


@contextmanager
def chromium(profile):
    """Playwright would start it in a session of its own, which Linux schedules apart from the server."""
    flags = ["--headless", "--disable-gpu", "--no-sandbox", "--disable-background-networking", "--no-first-run"]
    command = [
        CHROMIUM,
        *flags,
        "--disable-component-update",
        "--remote-debugging-port=0",
        f"--user-data-dir={profile}",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, sync_playwright() as playwright:
        try:
            line = next(line for line in process.stderr if line.startswith("DevTools listening"))
            yield playwright.chromium.connect_over_cdp(line.split()[-1])
        finally:
            process.terminate()
            process.communicate()


def in_the_page(video, point, folder):
    with editor_process(video, "-o", folder / "out") as (address, process), chromium(folder / "profile") as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 800})
        person, server = Person(page), psutil.Process(process.pid)
        person.open(address)
        last = page.evaluate("async () => (await import('./model.js')).model.state.last")
        times, memory = {}, []

        def measure(names, kind, action, *arguments):
            time.sleep(PAUSE)
            page.evaluate(STOPWATCH, [kind, list(names)])
            action(*arguments)
            for name, milliseconds in zip(names.values(), page.evaluate("times"), strict=True):
                times.setdefault(name, []).append(milliseconds)
            person.settle()
            memory.append(server.memory_info().rss / 1e6)

        def jumps(names, seed):
            for frame in random.Random(seed).sample(range(20, last), REPEATS):
                page.get_by_label("Frame", exact=True).fill(str(frame))
                measure(names, "keydown", page.keyboard.press, "Enter")

        for _ in range(REPEATS):
            measure({"mask": "Click to mask"}, "pointerup", page.mouse.click, *person.place(point))
            person.press("Control+z")
        for key, name in [("ArrowRight", "Step forward"), ("ArrowLeft", "Step back")]:
            for _ in range(2 * REPEATS):
                measure({"exact": name}, "keydown", page.keyboard.press, key)
        jumps({"exact": "Jump, before there are previews"}, 0)
        early = max(memory)
        page.evaluate("""async () => {
            const [{json}, {sleep}] = [await import("./api.js"), await import("./model.js")];
            while (!(await json("state")).previewsMade) await sleep(300);
        }""")
        jumps({"preview": "Jump, to the preview", "exact": "Jump, to the exact frame"}, 1)
        person.press("Home")
        person.click(point)
        page.keyboard.press("t")
        page.get_by_role("button", name="Pause").wait_for()
        page.keyboard.press("Home")
        person.sees(0)
        for _ in range(REPEATS):
            measure({"exact": "Step while tracking"}, "keydown", page.keyboard.press, "ArrowRight")
    return times, early, max(memory)


def in_the_engine(video, point):
    """The part of a click that is `Engine.label`."""
    threads.set_budget()
    with open_video(video) as source:
        frame, neighbours, times = source.frame(0), neighbours_of(source, 0), []
    for _ in range(REPEATS):
        engine, began = make_engine(Settings()), time.perf_counter()
        engine.label(frame, Label(prompts={1: Prompt(points=(point,))}), neighbours)
        times.append(1000 * (time.perf_counter() - began))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("point", type=lambda text: tuple(map(int, text.split(","))))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        times, early, late = in_the_page(given.video, given.point, Path(scratch))
    times = {"Click to mask": [], "Of which the engine": in_the_engine(given.video, given.point)} | times
    targets = {"Click": 150, "Step": 100, "Jump,": 500}
    print("| Action | Median ms | Slowest ms | Target ms |\n| --- | ---: | ---: | ---: |")
    for name, values in times.items():
        print(f"| {name} | {median(values):.0f} | {max(values):.0f} | {targets.get(name.split()[0], '')} |")
    print(f"\nThe server held {early:.0f} MB after the first jumps, and {late:.0f} MB at most, with tracking.")


if __name__ == "__main__":
    main()
