"""Starts the editor and a browser, and works the page as a person would. The benchmark uses it too."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
_ON_SCREEN = """async ([x, y]) => {
    const point = (await import("./camera.js")).toStage().transformPoint({x: x + 0.5, y: y + 0.5});
    const {left, top} = document.getElementById("stage").getBoundingClientRect();
    return [left + point.x / devicePixelRatio, top + point.y / devicePixelRatio];
}"""
_REPAINTED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextmanager
def editor_process(*arguments):
    """Give the page's address and the process, which is killed outright at the end."""
    command = [sys.executable, "-m", "uhdseg", "edit", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("The editor is at "), line + process.stderr.read()
            yield line.split()[-1], process
        finally:
            process.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


class Person:
    """Places are pixels of the video's frame."""

    def __init__(self, page):
        self.page = page

    def open(self, address):
        self.page.goto(address)
        self.page.wait_for_selector("#picture[data-shown$=exact]")

    def settle(self):
        self.page.evaluate(_REPAINTED)
        self.page.wait_for_selector("#loading", state="hidden")

    def sees(self, frame):
        self.page.wait_for_selector(f"#picture[data-shown='{frame} exact']")

    def place(self, point):
        return self.page.evaluate(_ON_SCREEN, [int(value) for value in point])

    def click(self, point, button="left"):
        self.page.mouse.click(*self.place(point), button=button)
        self.settle()

    def drag(self, first, *others):
        self.page.mouse.move(*self.place(first))
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*self.place(point))
        self.page.mouse.up()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def push(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def go_to(self, frame):
        self.page.get_by_label("Frame", exact=True).fill(str(frame))
        self.press("Enter")
        self.sees(frame)

    def track(self, button="Track"):
        self.push(button)
        self.page.wait_for_selector("#job-progress", state="hidden", timeout=120_000)
        self.settle()

    def colour_at(self, point):
        """The RGB that the stage shows."""
        read = """([x, y]) => {
            const canvas = document.getElementById("picture"), {left, top} = canvas.getBoundingClientRect();
            const place = [(x - left) * devicePixelRatio, (y - top) * devicePixelRatio];
            return [...canvas.getContext("2d").getImageData(...place, 1, 1).data].slice(0, 3);
        }"""
        return self.page.evaluate(read, self.place(point))
