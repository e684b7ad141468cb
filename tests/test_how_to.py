"""Runs every command of the how-to pages."""

import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import av
import pytest
from PIL import Image

from uhdseg.labels import read_labels
from uhdseg.results import Result

DOCS = Path(__file__).parents[1] / "docs"
SHAPE = (180, 320)


@pytest.fixture
def follow(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def follow(page):
        for line in blocks(page, "sh").splitlines():
            program, *arguments = shlex.split(line)
            status, _, said = command(*arguments)
            assert (program, status) == ("uhdseg", 0), f"{line}\n{said}"
        return Result("out")

    return follow


@pytest.fixture(scope="module")
def two(make_clip):
    return make_clip(shape=SHAPE, objects=2)


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))


def test_annotators(follow, two):
    shutil.copy(two.path, "clip.mp4")
    boxes = (
        '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(name, *two.box(0, k))
        for k, name in ((1, "fox"), (2, "hen"))
    )
    with zipfile.ZipFile("job.zip", "w") as archive:
        image = f'<image id="0" name="frame_000000" width="320" height="180">{"".join(boxes)}</image>'
        archive.writestr("annotations.xml", f"<annotations>{image}</annotations>")
    result = follow("how-to-annotators.md")
    assert [label.frame for label in result.labels] == [0, 10]
    last = read_labels("masks.zip", shape=SHAPE)[-1]
    assert (last.frame, last.names) == (15, {1: "fox", 2: "hen"})
    assert last.masks.overlap(two.label(15).masks)[2].jaccard > 0.7
    assert all(
        Path("images", image["file_name"]).exists()
        for image in json.loads(Path("instances.json").read_text())["images"]
    )


def test_editors(follow, make_clip):
    shot = make_clip(shape=SHAPE, name="shot.mov")
    shutil.copy(shot.path, "shot.mov")
    Image.fromarray(shot.truth[12] * 255).save("painted.png")
    follow("how-to-editors.md")
    with av.open("shot_matte.mov") as container:
        mattes = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    assert len(mattes) == 16
    assert ((mattes[12] > 127) != shot.truth[12]).mean() < 0.01


def test_labs(follow, two):
    shutil.copy(two.path, "arena.mp4")
    Path("animals.csv").write_text(blocks("how-to-labs.md", "csv"))
    assert follow("how-to-labs.md").names == {1: "mouse A", 2: "mouse B"}
    assert [row.split(",")[1] for row in Path("tracks.txt").read_text().splitlines() if row.startswith("16,")] == ["1"]
    assert Path("with-points/exports/points.mp4").exists()


def test_the_command_prints_where_it_wrote(follow, command, clip):
    command("segment", clip.path, "-o", "out", "--box", ",".join(map(str, clip.box())))
    status, printed, _ = command("export", "out", "--format", "PLOT", "-o", "folder", "--json")
    assert (status, Path(json.loads(printed)["path"])) == (0, Path("folder/plot.png"))
    status, _, said = command("export", "out", "--format", "plot", "-o", "folder")
    assert (status, said.count("\n")) == (1, 1)
