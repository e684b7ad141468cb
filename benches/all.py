"""Times every feature through the command, the Python call and the editor, ranked by distance from its floor.

    python benches/all.py DAVIS INPUTS [AREA...] [--cpu]

DAVIS holds that data set's training clips, and the inputs made from them are kept in the folder INPUTS. The floor is
the work that no program could skip: decoding, encoding or the disk, and for a command also starting Python.
"""

import json
import shutil
import sys
import tempfile
import time
from functools import cache, partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from uhdseg import threads

threads.set_budget()
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import cv2  # noqa: E402
import psutil  # noqa: E402
from editing import editor_process  # noqa: E402
from exports import MOVIES, PICTURES, TEXT, codecs_alone, describe  # noqa: E402
from harness import Cost, call, command, decode_alone, parser, print_table, python  # noqa: E402
from inputs import CLIPS, Inputs  # noqa: E402
from pipeline import batch_command  # noqa: E402

import uhdseg  # noqa: E402
from uhdseg.masks import Masks  # noqa: E402
from uhdseg.video import open_video  # noqa: E402

COMMAND, PYTHON, EDITOR = "command", "Python", "editor"
_serials = count()


class Row(NamedTuple):
    feature: str
    interface: str
    cost: Cost
    floor_name: str
    floor: Cost


def total(*costs, times=1):
    return Cost(times * sum(cost.wall for cost in costs), times * sum(cost.cpu for cost in costs))


@cache
def starting(modules="av"):
    return min(python("-c", f"import {modules}") for _ in range(3))


@cache
def decoding(*videos):
    return total(decode_alone(*videos), total(starting(), times=-1))


def flags(options):
    """The command's spelling of the keywords of a Python call."""
    for key, value in options.items():
        name = {"labels": "label"}.get(key, key)
        yield f"--no-{name}" if value is False else f"--{name}" if value is True else f"--{name}={value}"


def by_command(feature, floor_name, floor, *arguments):
    return Row(feature, COMMAND, command(*arguments), floor_name, total(floor, starting()))


def fresh(scratch, suffix=""):
    return scratch / f"{next(_serials)}{suffix}"


def prompts_for(mask):
    region = Masks.read_png(mask).regions[1]
    left, top, right, bottom = region.box
    return f"{left},{top},{right},{bottom}", ((left + right) // 2, (top + bottom) // 2)


def start(inputs, scratch):
    for arguments in (["--help"], ["segment", "--help"]):
        yield Row(" ".join(arguments), COMMAND, min(command(*arguments) for _ in range(3)), "starting", starting("sys"))
    yield Row("import uhdseg", PYTHON, python("-c", "import uhdseg"), "starting", starting("sys"))


def segment(inputs, scratch):
    mask = inputs.mask("4K")
    cases = [(name, name, {"labels": inputs.mask(name)}) for name in CLIPS] + [
        ("4K, 5 objects", "4K", {"labels": inputs.discs("4K", 5, 400)}),
        ("1080p, 20 objects", "1080p", {"labels": inputs.discs("1080p", 20, 160)}),
        ("4K, an object of 20 pixels", "4K", {"labels": inputs.discs("4K", 1, 20)}),
        ("4K, most of the frame", "4K", {"labels": inputs.discs("4K", 1, 3400)}),
        ("4K, backward", "4K", {"labels": mask, "frame": CLIPS["4K"].frames - 1}),
        ("4K, from a box", "4K", {"box": prompts_for(mask)[0]}),
        ("4K, kfcm", "4K", {"labels": mask, "method": "kfcm"}),
        ("1080p, cluster-reg", "1080p", {"labels": inputs.mask("1080p"), "method": "cluster-reg"}),
    ]
    uhdseg.segment(inputs.video("480p"), fresh(scratch), labels=inputs.mask("480p"), end=1)
    for feature, name, options in cases:
        video, feature = inputs.video(name), f"segment {feature}, {CLIPS[name].frames} frames"
        yield by_command(feature, "decoding", decoding(video), "segment", video, "-o", fresh(scratch), *flags(options))
        yield Row(feature, PYTHON, call(uhdseg.segment, video, fresh(scratch), **options), "decoding", decoding(video))


def long(inputs, scratch):
    for times in (2, 20):
        feature = f"segment 4K, {times * CLIPS['4K'].frames:,} frames"
        floor = total(decoding(inputs.looped("4K", 2)), times=times / 2)
        arguments = inputs.looped("4K", times), "-o", fresh(scratch), "--label", inputs.mask("4K")
        yield by_command(feature, "decoding", floor, "segment", *arguments)


def correct(inputs, scratch):
    def stream(video, mask):
        with open_video(video) as source:
            frames = (frame.rgb() for frame in source.frames())
            tracker = uhdseg.Tracker(next(frames), Masks.read_png(mask).to_array())
            for frame in frames:
                tracker.step(frame)

    for name in ("480p", "4K"):
        video, mask = inputs.video(name), inputs.mask(name)
        yield Row(f"Tracker on RGB arrays, {name}", PYTHON, call(stream, video, mask), "decoding", decoding(video))
        first = uhdseg.segment(video, fresh(scratch), labels=mask).folder
        second = shutil.copytree(first, fresh(scratch))
        options = {"box": prompts_for(first / "masks" / "00020.png")[0], "frame": 20}
        yield by_command(f"correct {name}", "decoding", decoding(video), "correct", first, *flags(options))
        yield Row(f"correct {name}", PYTHON, call(uhdseg.correct, second, **options), "decoding", decoding(video))


def export_floor(result, format, written, options, scratch):
    if written.suffix in MOVIES:
        return "codecs", codecs_alone(result, format, fresh(scratch, written.suffix), options)
    files = [file for file in (written, *written.rglob("*")) if file.is_file()]
    reading = call(lambda: [Masks.read_png(file) for file in (result.folder / "masks").iterdir()])
    writing = call(lambda: [shutil.copy(file, fresh(scratch)) for file in files])
    if not (pictures := [file for file in files if file.suffix in (".png", ".jpg")]):
        return "disk", total(reading, writing)
    each = call(cv2.imencode, pictures[0].suffix, cv2.imread(pictures[0], cv2.IMREAD_UNCHANGED))
    encoding = Cost(each.wall * -(-len(pictures) // threads.budget()), each.cpu * len(pictures))
    with result.open_video() as video:
        decoded = call(lambda: sum(1 for _ in video.frames(0, 0 if format in ("matte", "plot") else len(result))))
    return "codecs", total(reading, writing, encoding, decoded)


def export(inputs, scratch):
    for name, interface, pictured in (("480p", COMMAND, 25), ("4K", PYTHON, 6)):
        run = partial(uhdseg.segment, inputs.video(name), labels=inputs.mask(name), points=True)
        for cases, frames in ((TEXT, CLIPS[name].frames), ([*PICTURES, ("points", ".mp4", {})], pictured)):
            result = run(fresh(scratch), end=frames - 1)
            for format, suffix, options in cases:
                written = fresh(scratch, suffix)
                if interface == COMMAND:
                    cost = command("export", result.folder, "-f", format, "-o", written, *flags(options))
                else:
                    cost = call(uhdseg.export, result, format, written, **options)
                floor_name, floor = export_floor(result, format, written, options, scratch)
                floor = total(floor, starting()) if interface == COMMAND else floor
                feature = f"export {describe(format, suffix, options)}, {frames} frames of {name}"
                yield Row(feature, interface, cost, floor_name, floor)


def evaluate(inputs, scratch):
    names = ["dog-agility", "rollerblade"]
    chosen = [f"--sequence={name}" for name in names]
    floor = decoding(*(path for name in names for path in (inputs.clips[name].video, inputs.clips[name].annotations)))
    yield by_command("evaluate, 2 clips of 480p", "decoding", floor, "evaluate", inputs.dataset, *chosen)
    yield by_command(
        "study, 2 clips of 480p", "decoding", floor, "study", inputs.dataset, "-o", fresh(scratch), *chosen
    )


def batch(inputs, scratch):
    video, jobs = inputs.video("480p"), 12
    for workers in (1, 2):
        arguments = batch_command(video, inputs.mask("480p"), fresh(scratch), jobs, workers)
        floor = total(decoding(video), times=jobs)
        yield by_command(f"batch --workers {workers}, {jobs} clips of 480p", "decoding", floor, *arguments)


def library(inputs, scratch):
    videos = [clip.video for clip in inputs.clips.values()]
    small, floor = f"{len(videos)} clips of 480p", decoding(*videos)
    for workers in (1, 2):
        file = fresh(scratch, ".db")
        arguments = "library", "add", file, *videos, "--workers", workers
        yield by_command(f"library add --workers {workers}, {small}", "decoding", floor, *arguments)
    reading, query = call(file.read_bytes), inputs.video("1080p")
    for action in ("groups", "tree", "rerank"):
        yield by_command(f"library {action}, {small}", "disk", reading, "library", action, file)
    yield by_command("library find, 1080p", "decoding", decoding(query), "library", "find", file, query)
    yield by_command("library remove", "disk", reading, "library", "remove", file, videos[0])
    with uhdseg.Library(fresh(scratch, ".db")) as opened:
        yield Row(f"library add, {small}", PYTHON, call(opened.add, videos), "decoding", floor)
        yield Row("library find, 1080p", PYTHON, call(opened.find, query), "decoding", decoding(query))
        for name in ("4K", "8K", "4K HEVC 10-bit"):
            video = inputs.video(name)
            yield Row(f"library add, {name}", PYTHON, call(opened.add, video), "decoding", decoding(video))


class Editor:
    """Makes the page's requests. editor.py times the page itself."""

    def __init__(self, address, process):
        self._address, self._process = urlsplit(address), psutil.Process(process.pid)
        self._connection = HTTPConnection(self._address.netloc)

    def ask(self, path, body=None):
        headers = {"Authorization": f"Bearer {self._address.fragment}", "Content-Type": "application/json"}
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        self._connection.request(method, f"/api/{path}", content, headers)
        answer = self._connection.getresponse()
        content = answer.read()
        assert answer.status == 200, content
        return content

    def time(self, path, body=None, *, job=False):
        began, cpu = time.perf_counter(), sum(self._process.cpu_times()[:2])
        self.ask(path, body)
        while job and (status := json.loads(self.ask("state"))["job"])["state"] != "finished":
            assert status["state"] == "running", status
            time.sleep(0.03)
        return Cost(time.perf_counter() - began, sum(self._process.cpu_times()[:2]) - cpu)


def editor(inputs, scratch):
    for name in ("480p", "4K", "8K", "4K HEVC 10-bit", "4K JPEG folder"):
        video, far = inputs.video(name), CLIPS[name].frames - 3
        with open_video(video) as source:
            seeking, first = call(source.frame, far), call(lambda: list(source.read(0, 5)))
        with editor_process(video, "-o", fresh(scratch)) as started:
            page, level = Editor(*started), max(0, round(CLIPS[name].shape[0] / 1080).bit_length() - 1)
            page.ask(f"frames/0/picture?level={level}")
            key = next((one["id"] for one in json.loads(page.ask("state"))["objects"]), None)
            key = key or json.loads(page.ask("objects", {}))["object"]
            corners = list(map(int, prompts_for(inputs.mask(name))[0].split(",")))
            box = {"tool": "box", "points": [corners[:2], corners[2:]]}
            yield Row(f"box to mask, {name}", EDITOR, page.time(f"objects/{key}/labels/0", box), "decoding", first)
            jump = page.time(f"frames/{far}/picture?level={level}")
            yield Row(f"jump to a frame, {name}", EDITOR, jump, "decoding", seeking)
            tracking = page.time("track", {"directions": [1]}, job=True)
            yield Row(f"track {name}, {CLIPS[name].frames} frames", EDITOR, tracking, "decoding", decoding(video))


AREAS = {area.__name__: area for area in (start, segment, long, correct, export, evaluate, batch, library, editor)}


def main():
    options = parser(__doc__)
    options.add_argument("dataset", type=Path, metavar="DAVIS")
    options.add_argument("inputs", type=Path, metavar="INPUTS")
    options.add_argument("areas", nargs="*", metavar="AREA", help=f"only some of: {', '.join(AREAS)}")
    options.add_argument("--cpu", action="store_true", help="compare CPU time, which suits a busy machine")
    given = options.parse_intermixed_args()
    if unknown := set(given.areas) - AREAS.keys():
        options.error(f"there is no area {min(unknown)}")
    inputs, rows, clock = Inputs(given.dataset, given.inputs), [], "cpu" if given.cpu else "wall"
    for name in given.areas or AREAS:
        began = time.perf_counter()
        with tempfile.TemporaryDirectory() as scratch:
            rows += AREAS[name](inputs, Path(scratch))
        print(f"{name}: {time.perf_counter() - began:.0f} s", file=sys.stderr)

    def ratio(row):
        return getattr(row.cost, clock) / getattr(row.floor, clock)

    def cells(row):
        spent, peak = f"{getattr(row.cost, clock):.2f}", f"{row.cost.peak_mb:.0f}" if row.cost.peak_mb else ""
        return row.feature, row.interface, spent, row.floor_name, f"{ratio(row):.2f}", peak

    header = "Feature", "Through", "CPU seconds" if given.cpu else "Seconds", "Floor", "Times the floor", "Peak MB"
    print_table(header, map(cells, sorted(rows, key=ratio, reverse=True)))


if __name__ == "__main__":
    main()
