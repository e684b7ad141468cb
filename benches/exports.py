"""The speed of mask files and of every export at 4K, on a short clip and on one ten times as long.

    python benches/exports.py uhd.mp4 [FORMAT...]

The clip needs 300 frames. The masks are two drawn objects that cover a tenth of the frame. Video exports are compared
with their own encoder when it is fed pictures that are already made, plus opening the source and, unless it is a
matte, decoding it.
"""

import io
import itertools
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from uhdseg import threads

threads.set_budget()
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import cv2  # noqa: E402
import numpy as np  # noqa: E402
from harness import Cost, call, seconds  # noqa: E402
from PIL import Image  # noqa: E402
from pycocotools import mask as coco  # noqa: E402
from stored import store_result  # noqa: E402

from uhdseg import export  # noqa: E402
from uhdseg.exports import mattes, movies, overlays  # noqa: E402
from uhdseg.masks import Masks  # noqa: E402
from uhdseg.video import open_video  # noqa: E402

PICTURE_FRAMES, TEXT_FRAMES = 3, 30
MOVIES = (".mov", ".mp4", ".mkv", ".webm")
TEXT = [
    ("coco", ".json", {}),
    ("cvat", ".xml", {}),
    ("cvat", ".xml", {"polygons": True}),
    ("labelme", "", {"images": False}),
    ("labelme", "", {"images": False, "polygons": True}),
    ("yolo", "", {"images": False}),
    ("mot", "", {}),
    ("mots", "", {}),
    ("plot", ".png", {}),
]
PICTURES = [
    ("overlay", ".mp4", {}),
    ("overlay", ".mp4", {"size": 1280}),
    ("sheet", ".jpg", {}),
    *(("matte", suffix, {}) for suffix in (".mov", ".mp4", ".mkv", "")),
    *(("cutout", suffix, {}) for suffix in (".mov", ".webm", "")),
    ("frames", "", {}),
]


def describe(format, suffix, options):
    return " ".join(filter(None, [format, suffix, *(f"{key}={value}" for key, value in options.items())]))


def drawn(frame, shape):
    ids, angles = np.zeros(shape, np.uint8), np.linspace(0, 2 * np.pi, 400)
    for object_id, (x, radius) in enumerate([(0.35, 0.22), (0.65, 0.09)], 1):
        reach = radius * shape[0] * (1 + 0.25 * np.sin(5 * angles + frame / 9) + 0.03 * np.sin(41 * angles))
        centre = np.array([x + 0.1 * np.sin(frame / 30), 0.5]) * shape[::-1]
        outline = centre + reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        cv2.fillPoly(ids, [outline.astype(np.int32)], object_id)
    return ids


def kernels(shape, scratch):
    ids = drawn(0, shape)
    masks, path = Masks.from_array(ids), scratch / "mask.png"
    masks.write_png(path)
    picture, columns = Image.open(path).copy(), np.asfortranarray(ids == 1)
    print("| Mask | Time | Against its peer |\n| --- | --- | --- |")
    for name, ours, peer, theirs in [
        ("Write PNG", masks.to_png, "Pillow", lambda: picture.save(io.BytesIO(), "PNG", bits=2, compress_level=1)),
        ("Read PNG", lambda: Masks.read_png(path), "Pillow", lambda: Image.open(path).load()),
        ("COCO run lengths", lambda: masks.to_rle(1), "pycocotools", lambda: coco.encode(columns)),
    ]:
        own = seconds(ours, repeats=50)
        print(f"| {name} | {own * 1e3:.2f} ms | {seconds(theirs, repeats=5) / own:.1f} times as fast as {peer} |")


def codecs_alone(result, format, destination, options):
    """The time that decoding and encoding take without any drawing."""
    spent = []

    def encode(job, path, encoding, colour, pictures):
        # ProRes codes each picture on its own, so a few of these large ones can stand for all.
        kept = list(itertools.islice(pictures, PICTURE_FRAMES if "prores" in encoding.codec else None))
        ready = itertools.islice(itertools.cycle(kept), len(result))
        spent.append(call(movies.encode, job, path, encoding, colour, ready))

    with (
        patch.object(mattes, "encode", encode),
        patch.object(overlays, "encode", encode),
        patch.object(movies.Stock, "recycling", lambda _, pictures: pictures),
    ):
        export(result, format, destination, overwrite=True, **options)

    def decode():
        with result.open_video() as video:
            sum(1 for _ in video.frames(0, 0 if format == "matte" else len(result)))

    decoding = call(decode)
    return Cost(spent[0].wall + decoding.wall, spent[0].cpu + decoding.cpu)


def exports(source, shape, scratch, wanted):
    print("\n| Export | Frames | Frames/s | Ten times as long | Time over the codecs' |\n" + "| --- " * 5 + "|")
    for cases, count in ((TEXT, TEXT_FRAMES), (PICTURES, PICTURE_FRAMES)):
        results = [
            store_result(scratch / f"{count}-{n}", source, (drawn(k, shape) for k in range(n)), {1: "a", 2: "b"})
            for n in (count, 10 * count)
        ]
        for format, suffix, options in (case for case in cases if not wanted or case[0] in wanted):
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                short, long = (
                    seconds(export, r, format, Path(folder, f"{len(r)}{suffix}"), **options) for r in results
                )
                ratio = ""
                if suffix in MOVIES:
                    ratio = f"{long / codecs_alone(results[1], format, Path(folder, f'a{suffix}'), options).wall:.2f}"
            name = describe(format, suffix, options)
            print(f"| {name} | {count} | {count / short:.1f} | {10 * count / long:.1f} | {ratio} |", flush=True)


def main():
    source = Path(sys.argv[1])
    with open_video(source) as video, tempfile.TemporaryDirectory() as scratch:
        kernels(video.shape, Path(scratch))
        exports(source, video.shape, Path(scratch), sys.argv[2:])


if __name__ == "__main__":
    main()
