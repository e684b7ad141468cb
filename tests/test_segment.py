import csv
import errno
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from PIL import Image

import uhdseg
from uhdseg import InputError, Label, Result
from uhdseg.errors import UhdsegError
from uhdseg.masks import Masks

pytestmark = pytest.mark.usefixtures("engine")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def text(box):
    return ",".join(map(str, box))


def visible(folder):
    files = [folder / "objects.csv", *folder.glob("masks/*")]
    return {file.name: file.read_bytes() for file in files}


def creep(age, mask, confidence):
    """Depends on the engine's memory, so a resumed run shows whether that was kept."""
    return np.roll(mask, age // 2, axis=0), confidence - age / 100


def test_the_command_writes_the_promised_folder(command, clip, out, tmp_path):
    Image.fromarray(clip.truth[0] * 255).save(tmp_path / "mask.png")
    status, printed, said = command("segment", clip.path, "-o", out, "--label", tmp_path / "mask.png", "--json")
    assert status == 0
    assert json.loads(printed)["progress"] == {"complete": True, "frames_done": 16, "frames": 16}
    assert "16 masks of 1 object" in said
    assert sorted(file.name for file in (out / "masks").iterdir()) == [f"{n:05d}.png" for n in range(16)]
    with Image.open(out / "masks" / "00000.png") as first:
        assert first.mode == "P"
        assert (np.array(first) == clip.truth[0]).all()
    assert clip.scores(Result(out)).min() > 0.9
    lines = (out / "objects.csv").read_text().splitlines()
    assert lines[0] == "frame,time_s,object,label,state,confidence,cx,cy,area,left,top,width,height"
    assert lines[1] == f"0,0.000000,1,object 1,labelled,1.000,40.00,48.00,{clip.truth[0].sum()},18,25,45,47"
    assert lines[2].startswith("1,0.040000,1,object 1,tracked,0.900,")
    assert not (out / "points.csv").exists()


def test_objects_labelled_on_different_frames_get_every_frame_in_two_passes(engine, pair_clip, out):
    result = uhdseg.segment(pair_clip.path, labels=[pair_clip.label(4, 1), pair_clip.label(9, 2)], output=out)
    assert min(pair_clip.scores(result, 1).min(), pair_clip.scores(result, 2).min()) > 0.85
    assert len(engine.calls) == len(range(4, 16)) + len(range(10))
    assert [(row.frame, row.object) for row in result.rows() if row.state == "labelled"] == [(4, 1), (9, 2)]


def test_boxes_number_the_objects_and_points_join_the_box_around_them(command, engine, pair_clip, out):
    boxes = ["--box", text(pair_clip.box(15, 2)), "--box", text(pair_clip.box(15, 1))]
    assert command("segment", pair_clip.path, "-o", out, *boxes, "--point", "120,24", "--frame", 15)[0] == 0
    result = Result(out)
    assert [prompt.points for prompt in result.labels[0].prompts.values()] == [(), ((120, 24),)]
    assert result.masks(0).at(np.array([[120.0, 72.0], [40.0, 24.0]])).tolist() == [1, 2]
    assert engine.calls[0] == ("label", 15, 4)


def test_between_two_labels_the_more_confident_side_wins(engine, clip, out):
    engine.flaw = lambda age, mask, confidence: (np.roll(mask, 30, axis=0), 0.3) if age > 8 else (mask, confidence)
    result = uhdseg.segment(clip.path, labels=[clip.label(0), clip.label(15)], output=out)
    assert clip.scores(result).min() > 0.9


def test_a_labelled_frame_keeps_exactly_its_mask(pair_clip, out):
    odd = pair_clip.truth[8] * (pair_clip.truth[8] == 1)
    odd[70:74, 78:82] = 1
    result = uhdseg.segment(pair_clip.path, labels=[pair_clip.label(0), Label(8, Masks.from_array(odd))], output=out)
    assert ((result.masks(8).to_array() == 1) == odd).all()


@pytest.mark.parametrize(("start", "end"), [(5, 10), ("0.2s", "0:00.44")])
def test_a_range_keeps_the_numbers_of_the_video(clip, out, start, end):
    result = uhdseg.segment(clip.path, mask=clip.truth[7], frame=7, start=start, end=end, output=out)
    assert [file.stem for file in sorted(out.glob("masks/*"))] == [f"{n:05d}" for n in range(5, 11)]
    assert clip.scores(result).min() > 0.9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "No object is labelled"),
        (["--box", "500,500,600,600"], "outside the frame"),
        (["--box", "60,60,20,20"], "holds no pixel"),
        (["--box", "1,2,3"], "four numbers"),
        (["--point", "nan,2"], "two numbers"),
        (["--point", "5,5", "--export", "gif"], "gif"),
        (["--background-point", "1,2"], "alone"),
        (["--label", "missing.png"], "missing.png"),
        (["--point", "5,5", "--frame", "16"], "frames 0 to 15"),
        (["--point", "5,5", "--start", "9", "--end", "3"], "No frame lies between"),
        (["--point", "5,5", "--start", "1.5"], "neither a frame nor a time"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(command, clip, out, arguments, cause):
    status, _, said = command("segment", clip.path, "-o", out, *arguments)
    assert (status, len(said.splitlines())) == (1, 1)
    assert cause in said
    assert not out.exists()


def test_a_label_that_the_engine_refuses_leaves_nothing(engine, clip, out):
    def refuse(*_):
        raise InputError("Too few keypoints.")

    engine.flaw = refuse
    with pytest.raises(InputError, match="Too few"):
        uhdseg.segment(clip.path, mask=clip.truth[0], output=out)
    assert not out.exists()


def test_a_finished_result_is_left_alone_but_mended(engine, clip, out):
    uhdseg.segment(clip.path, box=clip.box(), output=out)
    before, times = visible(out), [file.stat().st_mtime_ns for file in sorted(out.glob("[!.]*"))]
    engine.calls.clear()
    uhdseg.segment(clip.path, box=clip.box(), output=out)
    assert [file.stat().st_mtime_ns for file in sorted(out.glob("[!.]*"))] == times
    (out / "masks" / "00003.png").unlink()
    (out / "objects.csv").unlink()
    uhdseg.segment(clip.path, box=clip.box(), output=out)
    assert visible(out) == before
    assert not engine.calls


@pytest.mark.parametrize("pause_after", [1, 5, 13, 14, 20])
def test_a_paused_run_goes_on_where_it_stopped(engine, clip, out, tmp_path, pause_after):
    engine.flaw, labels, cancel = creep, [clip.label(3), clip.label(12)], Event()
    uhdseg.segment(clip.path, labels=labels, output=tmp_path / "whole")
    calls = len(engine.calls)

    def pause(progress):
        if progress.done == pause_after:
            cancel.set()

    assert not uhdseg.segment(clip.path, labels=labels, output=out, on_frame=pause, cancel=cancel).complete
    assert uhdseg.segment(clip.path, labels=labels, output=out).complete
    assert visible(out) == visible(tmp_path / "whole")
    assert len(engine.calls) == 2 * calls


def test_ctrl_c_saves_and_says_how_to_go_on(command, engine, clip, out):
    def interrupt(age, *answer):
        if age == 5:
            signal.raise_signal(signal.SIGINT)
        return answer

    engine.flaw = interrupt
    status, _, said = command("segment", clip.path, "-o", out, "--box", text(clip.box()))
    assert status == 130
    assert "6 of 16 frames" in said


KILLED = """
import os, sys, uhdseg
from colour_engine import ColourEngine
from test_segment import creep
from uhdseg.workflows import project
project.make_engine = lambda _: ColourEngine([], creep)
project._SECONDS_BETWEEN_SAVES = project._WORK_PER_SAVE = -1
os.chdir(sys.argv[2])
uhdseg.segment(sys.argv[1], "out", point=(80, 48), frame=8, on_frame=lambda at: at.done == 12 and os._exit(9))
"""


def test_a_killed_run_ends_like_an_unbroken_one(engine, clip, out, tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED, clip.path, tmp_path], cwd=Path(__file__).parent)
    assert killed.returncode == 9
    engine.flaw = creep
    uhdseg.segment(clip.path, out, point=(80, 48), frame=8)
    assert len(engine.calls) == 6
    uhdseg.segment(clip.path, tmp_path / "whole", point=(80, 48), frame=8)
    assert visible(out) == visible(tmp_path / "whole")


@pytest.mark.parametrize("writes", [0, 1, 2, 3, 10, 19, 20])
def test_a_full_disk_leaves_whole_files_and_a_run_that_resumes(monkeypatch, clip, out, writes):
    write, room = Path.write_bytes, iter(range(writes))

    def fill(path, data):
        if next(room, None) is None:
            write(path, data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    with monkeypatch.context() as patch, pytest.raises(UhdsegError, match="No space left"):
        patch.setattr(Path, "write_bytes", fill)
        uhdseg.segment(clip.path, mask=clip.truth[0], output=out)
    assert all(Masks.read_png(file).area for file in out.rglob("*.png"))
    assert clip.scores(uhdseg.segment(clip.path, mask=clip.truth[0], output=out)).min() > 0.9


def test_changes_are_noticed(clip, pair_clip, out, tmp_path):
    video = shutil.copy(clip.path, tmp_path)
    uhdseg.segment(video, mask=clip.truth[0], output=out)
    with pytest.raises(InputError, match="other labels"):
        uhdseg.segment(video, mask=clip.truth[1], output=out)
    with pytest.raises(InputError, match="other settings"):
        uhdseg.segment(video, mask=clip.truth[0], output=out, method="kfcm")
    shutil.copy(pair_clip.path, video)
    with pytest.raises(InputError, match="video has changed"):
        uhdseg.segment(video, mask=clip.truth[0], output=out)
    with pytest.raises(InputError, match="has changed"):
        uhdseg.correct(out)
    uhdseg.segment(video, mask=pair_clip.truth[0], output=out, end=3, overwrite=True)
    assert (len(list(out.glob("masks/*"))), len(list(out.glob("labels/*")))) == (4, 1)


def test_other_files_are_never_deleted(clip, out):
    (out / "labels").mkdir(parents=True)
    (out / "labels" / "00001.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        uhdseg.segment(clip.path, box=clip.box(), output=out)
    assert [entry.name for entry in out.iterdir()] == ["labels"]
    uhdseg.segment(clip.path, box=clip.box(), output=out, overwrite=True)
    assert (out / "labels" / "00001.txt").read_text() == "mine"


def test_a_second_run_is_kept_out(clip, out):
    def intrude(progress):
        if progress.frame == 3:
            with pytest.raises(InputError, match="Another run"):
                uhdseg.segment(clip.path, box=clip.box(), output=out, overwrite=True)

    assert uhdseg.segment(clip.path, box=clip.box(), output=out, on_frame=intrude).complete


def test_a_newer_format_is_refused(clip, out):
    uhdseg.segment(clip.path, box=clip.box(), output=out)
    manifest = out / "result.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="format version 2"):
        uhdseg.segment(clip.path, box=clip.box(), output=out)


def test_a_result_moves_together_with_its_video(clip, tmp_path):
    (tmp_path / "a").mkdir()
    uhdseg.segment(shutil.copy(clip.path, tmp_path / "a"), mask=clip.truth[0], output=tmp_path / "a" / "out")
    result = Result((tmp_path / "a").rename(tmp_path / "b") / "out")
    assert len(result.open_video()) == 16
    assert (result.labels[0].masks.to_array() == clip.truth[0]).all()


def test_a_cut_video_gives_the_frames_before_the_cut(command, make_clip, out):
    clip = make_clip(name="cut.mkv")
    clip.path.write_bytes(clip.path.read_bytes()[: clip.path.stat().st_size * 3 // 4])
    status, _, said = command("segment", clip.path, "-o", out, "--box", text(clip.box()))
    assert (status, "cut short" in said) == (3, True)
    assert 5 < len(Result(out)) < 16
    assert clip.scores(Result(out)).min() > 0.9


@pytest.mark.parametrize(("labelled", "frames"), [([0], range(6)), ([10], range(7, 16)), ([0, 10], range(16))])
def test_an_unreadable_image_stops_the_tracking_that_reaches_it(clip, out, tmp_path, labelled, frames):
    for number, frame in enumerate(clip.frames):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    (tmp_path / "6.png").write_bytes(b"broken")
    result = uhdseg.segment(tmp_path, labels=map(clip.label, labelled), output=out)
    assert (result.frames, result.complete) == (frames, True)
    assert "6.png" in result.damage
    assert [row.frame for row in result.rows() if row.state == "lost"] == [6] * (len(labelled) - 1)


def test_a_disrupted_keypoint_method_asks_for_a_label(command, engine, clip, out):
    engine.flaw = lambda age, mask, confidence: (mask & (age < 9), 0.4 if age == 3 else confidence)
    status, _, said = command("segment", clip.path, "-o", out, "--box", text(clip.box()), "--method", "kfcm")
    assert status == 0
    assert "disrupted at frame 9" in said
    result = Result(out)
    assert [(check.frame, check.reason) for check in result.to_check] == [(9, "lost"), (3, "uncertain")]
    assert (out / "objects.csv").read_text().splitlines()[-1] == "15,0.600000,1,object 1,lost,0.000,,,0,,,,"
    assert [(frame, points.label.tolist()) for frame, points in result.points()] == [(n, [1]) for n in range(16)]


def test_exports_follow_the_run_and_a_correction(command, clip, out):
    printed = command("segment", clip.path, "-o", out, "--box", text(clip.box()), "--export", "coco", "--json")[1]
    exported = Path(json.loads(printed)["exports"]["coco"])
    assert len(json.loads(exported.read_text())["annotations"]) == 16
    assert command("correct", out, "--absent", "12-", "--export", "coco")[0] == 0
    assert len(json.loads(exported.read_text())["annotations"]) == 12


def test_a_name_stays_text(clip, out):
    result = uhdseg.segment(clip.path, labels=Label(0, clip.label(0).masks, names={1: '=1+1,"é"'}), output=out)
    assert result.names == {1: '=1+1,"é"'}
    with (out / "objects.csv").open(encoding="utf-8") as file:
        assert {row["label"] for row in csv.DictReader(file)} == {'\'=1+1,"é"'}


def test_help_imports_nothing_heavy():
    check = "import sys, uhdseg.cli.app; sys.exit(' '.join({'av', 'cv2', 'numpy', 'rich'} & {*sys.modules}) or 0)"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stderr == ""


def exported(out):
    return sorted(path.name for path in (out / "exports").glob("[!.]*"))


def test_overwriting_clears_the_exports_and_loses_no_work(command, clip, out):
    result, exports = uhdseg.segment(clip.path, out, box=clip.box(), end=3), out / "exports"
    for format, name in [("coco", None), ("yolo", None), ("cvat", "cvat-2.zip"), ("mot", "deep/er.txt")]:
        uhdseg.export(result, format, name and exports / name)
    (uhdseg.export(result, "labelme") / "00001.json").write_text("edited")
    (uhdseg.export(result, "frames") / "notes.txt").write_text("added")
    uhdseg.export(result, "frames", overwrite=True)
    (uhdseg.export(result, "mots") / ".notes").write_text("hidden")
    (exports / "mine.txt").write_text("mine")

    arguments = "segment", clip.path, "-o", out, "--box", text(clip.box()), "--end"
    assert command(*arguments, 3)[0] == 0
    assert "coco.json" in exported(out)
    status, _, said = command(*arguments, 2, "--overwrite")
    assert (status, said.count("Moved")) == (0, 4)
    assert (out / "earlier-exports/1/deep/er.txt").exists()
    left = {file.relative_to(exports).as_posix() for file in exports.rglob("*") if file.is_file()}
    assert left == {"mine.txt", "mots/.notes"}
    assert (out / "earlier-exports/1/frames/notes.txt").read_text() == "added"

    (uhdseg.export(out, "labelme") / "00001.json").write_text("edited again")
    assert command(*arguments, 1, "--overwrite")[0] == 0
    kept = sorted(out.glob("earlier-exports/*/labelme/00001.json"))
    assert [file.read_text() for file in kept] == ["edited", "edited again"]


def test_overwriting_clears_an_export_that_fills_the_exports_folder(clip, out):
    uhdseg.export(uhdseg.segment(clip.path, out, box=clip.box(), end=3), "frames", out / "exports")
    uhdseg.segment(clip.path, out, box=clip.box(), end=2, overwrite=True)
    assert exported(out) == []


def test_overwriting_keeps_the_exports_that_the_new_run_reads(clip, out):
    result = uhdseg.segment(clip.path, out, box=clip.box(), end=3)
    frames, labelme, _ = (uhdseg.export(result, format) for format in ("frames", "labelme", "coco"))
    assert uhdseg.segment(frames, out, labels=iter([f"{labelme / '00001.json'}@1"]), overwrite=True).complete
    assert exported(out) == ["frames", "labelme"]


def test_overwriting_keeps_the_exports_of_a_result_inside(clip, out):
    uhdseg.segment(clip.path, out, box=clip.box(), end=1)
    other = uhdseg.export(uhdseg.segment(clip.path, out / "exports" / "second", box=clip.box(), end=1), "coco")
    uhdseg.segment(clip.path, out, box=clip.box(), end=2, overwrite=True)
    assert other.exists()


def test_overwriting_keeps_the_exports_in_a_shared_folder(clip, out, tmp_path):
    uhdseg.segment(clip.path, out, box=clip.box(), end=1)
    other = uhdseg.export(uhdseg.segment(clip.path, tmp_path / "other", box=clip.box(), end=1), "coco")
    (out / "exports").symlink_to(other.parent, target_is_directory=True)
    uhdseg.segment(clip.path, out, box=clip.box(), end=2, overwrite=True)
    assert other.exists()
