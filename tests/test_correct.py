import shutil
from contextlib import suppress
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from PIL import Image

import uhdseg
from uhdseg import InputError, Label, Result
from uhdseg.label import Prompt
from uhdseg.results.agenda import Direction
from uhdseg.video import open_video
from uhdseg.workflows.project import Project

pytestmark = pytest.mark.usefixtures("engine")


@pytest.fixture(scope="module")
def long_clip(make_clip):
    return make_clip(count=48, objects=2)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def drifted(engine, long_clip, out):
    """A result whose objects are wrong, though confident, in frames 20 to 29."""
    engine.flaw = lambda age, mask, confidence: (np.roll(mask, 40 * (20 <= age < 30), axis=1), confidence)
    uhdseg.segment(long_clip.path, mask=long_clip.truth[0], output=out)
    engine.flaw = None
    engine.calls.clear()
    return out


def test_a_correction_redoes_only_what_it_changes(long_clip, drifted):
    others, visited = long_clip.scores(Result(drifted), 2), []
    result = uhdseg.correct(drifted, labels=[long_clip.label(24, 1)], on_frame=lambda at: visited.append(at.frame))
    assert long_clip.scores(result).min() > 0.85
    assert (min(visited), max(visited)) == (16, 33)
    assert (long_clip.scores(result, 2) == others).all()


def test_a_correction_that_strays_leaves_the_good_frames_beyond_alone(engine, long_clip, out):
    """Each side leaves the object at frame 30, as it would for a look-alike that crosses there."""

    def straying_at(limit):
        return lambda age, mask, confidence: (np.roll(mask, 48 * (age > limit), axis=0), confidence)

    engine.flaw = straying_at(30)
    uhdseg.segment(long_clip.path, labels=long_clip.label(0, 1), output=out)
    engine.flaw = straying_at(10)
    assert long_clip.scores(uhdseg.correct(out, labels=long_clip.label(40, 1))).min() > 0.85


def test_the_first_command_keeps_the_corrections(engine, long_clip, drifted):
    uhdseg.correct(drifted, box=long_clip.box(24), frame=24, object=1)
    engine.calls.clear()
    assert len(uhdseg.segment(long_clip.path, mask=long_clip.truth[0], output=drifted).labels) == 2
    assert not engine.calls


def test_a_plain_mask_goes_to_the_object_named(command, long_clip, drifted, tmp_path):
    Image.fromarray(long_clip.truth[24] == 2).save(mask := tmp_path / "fix.png")
    assert "Which frame" in command("correct", drifted, "--label", mask, "--object", 2)[2]
    assert "Which object" in command("correct", drifted, "--point", "80,72", "--frame", 24)[2]
    assert command("correct", drifted, "--label", f"{mask}@24", "--object", "Object 2")[0] == 0
    assert long_clip.scores(Result(drifted), 2).min() > 0.85


def test_a_label_file_can_be_placed_by_time(long_clip, drifted, tmp_path):
    long_clip.label(25).masks.write_png(mask := tmp_path / "fix.png")
    assert [label.frame for label in uhdseg.correct(drifted, labels=f"{mask}@1s").labels] == [0, 25]


def test_a_new_name_adds_an_object(long_clip, out):
    uhdseg.segment(long_clip.path, labels=long_clip.label(0, 1), output=out)
    result = uhdseg.correct(out, box=long_clip.box(30, 2), frame=30, object="frog")
    assert result.names == {1: "object 1", 2: "frog"}
    assert long_clip.scores(result, 2).min() > 0.85


def test_a_later_label_names_an_object_that_had_no_name(long_clip, drifted):
    for name in ("ball", "other"):
        result = uhdseg.correct(drifted, labels=Label(5, long_clip.label(5, 1).masks, names={1: name}))
        assert result.names == {1: "ball", 2: "object 2"}


def test_an_absent_object_is_gone_from_there_on(command, drifted):
    assert command("correct", drifted, "--absent", "2@40-41")[0] == 0
    result = Result(drifted)
    states = [row.state for row in result.rows() if row.object == 2]
    assert states[39:] == ["tracked", "labelled", "labelled", *["lost"] * 6]
    assert [result.masks(n).ids for n in (39, 40, 47)] == [[1, 2], [1], [1]]
    assert [(check.frame, check.object) for check in result.to_check] == [(47, 2)]
    assert command("correct", drifted, "--absent", "2@47")[0] == 0
    assert not Result(drifted).to_check


def test_a_swap_changes_its_range_alone_and_tracks_nothing(command, engine, long_clip, out):
    first = uhdseg.segment(long_clip.path, labels=[long_clip.label(0), long_clip.label(15, 1)], output=out, points=True)
    before = [first.masks(n).to_array() for n in range(48)]
    engine.calls.clear()
    assert command("correct", out, "--swap", "1,2@10-20")[0] == 0
    result = Result(out)
    for n in range(48):
        assert (result.masks(n).to_array() == np.array([0, 2, 1] if 10 <= n <= 20 else [0, 1, 2])[before[n]]).all()
    assert [(label.frame, label.present) for label in result.labels[1:]] == [(10, [1, 2]), (15, [2]), (20, [1, 2])]
    assert dict(result.points())[18].label.tolist() == [2, 1]
    assert not engine.calls


@pytest.mark.parametrize("arguments", [["--swap", "1,3@5"], ["--swap", "1@5"], ["--absent", "1@48"], ["--absent", "5"]])
def test_a_bad_correction_changes_nothing(command, drifted, arguments):
    before = (drifted / "result.json").read_bytes()
    assert command("correct", drifted, *arguments)[0] == 1
    assert (drifted / "result.json").read_bytes() == before


def test_a_result_without_its_working_state_is_tracked_again(long_clip, drifted):
    shutil.rmtree(drifted / ".tracking")
    assert long_clip.scores(uhdseg.correct(drifted)).min() > 0.85


def test_a_project_is_labelled_and_tracked_step_by_step(engine, long_clip, out):
    with Project.create(open_video(long_clip.path), out) as project:
        ball = project.add_object("ball")
        project.add_labels([Label(20, prompts={ball: Prompt(points=((74, 24),))})])
        assert (project.masks(20), engine.calls) == (None, [])
        assert project.solve(20).ids == [ball]
        project.rename(ball, "red ball")

        def watch(progress):
            assert project.masks(progress.frame).ids == Result(out).masks(progress.frame).ids == [ball]
            with pytest.raises(InputError, match="still running"):
                project.rename(ball, "other")

        assert not project.track([Direction.BACKWARD], on_frame=watch).complete
        assert [row.frame for row in project.rows(ball)] == list(range(21))
    with Project.open(out) as project:
        result = project.track()
    assert (result.complete, result.names) == (True, {1: "red ball"})
    assert long_clip.scores(result).min() > 0.85


def test_a_label_behind_a_paused_run_takes_over_from_it(long_clip, out):
    cancel, visited = Event(), []
    with Project.create(open_video(long_clip.path), out) as project:
        project.add_labels([long_clip.label(0, 1)])
        project.track(on_frame=lambda at: at.frame == 30 and cancel.set(), cancel=cancel)
        project.add_labels([long_clip.label(10, 1)])
        result = project.track(on_frame=lambda at: visited.append(at.frame))
    assert visited == [*range(10, 48), *range(10, 5, -1)]
    assert long_clip.scores(result).min() > 0.85


def test_removing_a_label_or_an_object_takes_back_its_masks(long_clip, out):
    wrong = Label(20, long_clip.label(20, 2).masks.renumber({2: 1}))
    uhdseg.segment(long_clip.path, labels=[long_clip.label(0, 1), wrong], output=out)
    with Project.open(out) as project:
        project.remove_label(20)
        assert long_clip.scores(project.track()).min() > 0.85
        project.add_labels([long_clip.label(5, 2)])
        project.track()
        project.remove_object(1)
    result = Result(out)
    assert {row.object for row in result.rows()} == {*result.masks(30).ids} == {*result.names} == {2}
    assert len(list(out.glob("labels/*"))) == 1


def test_an_object_shows_again_when_a_label_that_covered_it_is_removed(pair_clip, out):
    before = uhdseg.segment(pair_clip.path, mask=pair_clip.truth[0], output=out).masks(8).to_array()
    with Project.open(out) as project:
        project.add_labels([Label(8, pair_clip.label(8, 2).masks.renumber({2: 1}))])
        project.remove_label(8)
        assert (project.track().masks(8).to_array() == before).all()


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_edits_pauses_and_crashes_ends_with_the_right_masks(pair_clip, out, seed):
    rng = np.random.default_rng(seed)
    true_labels = [pair_clip.label(int(rng.integers(16)), object_id) for object_id in (1, 2)]
    with Project.create(open_video(pair_clip.path), out) as project:
        for _ in range(8):
            frame, object_id, steps = (int(rng.integers(1, stop)) for stop in (16, 3, 14))
            cancel, crash = Event(), rng.random() < 0.3

            def stop(progress, steps=steps, cancel=cancel, crash=crash):
                if progress.done == steps:
                    cancel.set()
                    if crash:
                        raise KeyboardInterrupt

            wrong = pair_clip.label(frame, 3 - object_id).masks.renumber({3 - object_id: object_id})
            project.add_labels([Label(frame, wrong) if rng.random() < 0.7 else Label(frame, absent={object_id})])
            with suppress(KeyboardInterrupt):
                project.track(list(Direction)[:: rng.choice([1, -1])], on_frame=stop, cancel=cancel)
            if rng.random() < 0.3:
                project.remove_label(frame)
        mistakes = [(frame, key) for frame, label in project.labels.items() for key in (*label.present, *label.absent)]
        project.add_labels(true_labels)
        for frame, key in mistakes:
            if frame != true_labels[key - 1].frame:
                project.remove_label(frame, key)
        result = project.track()
    assert result.complete
    assert [np.flatnonzero(pair_clip.scores(result, key) < 0.85).tolist() for key in (1, 2)] == [[], []]


@pytest.fixture
def named(pair_clip, out):
    """A result labelled in frame 3. One object has no name, and the other's is typed untidily."""
    return uhdseg.segment(pair_clip.path, out, labels=replace(pair_clip.label(3), names={2: "red  fox"}))


@pytest.mark.parametrize(
    ("source", "frames"),
    [
        (lambda result: result, range(16)),
        (lambda result: result.folder / "masks", range(16)),
        (lambda result: f"{result.folder}@5", [5]),
        (lambda result: result.mask_path(5), [5]),
        (lambda result: result.folder / "labels", [3]),
        (lambda result: next((result.folder / "labels").iterdir()), [3]),
        (lambda result: result.labels, [3]),
    ],
)
def test_a_result_read_as_a_label_keeps_its_names_and_frames(pair_clip, named, tmp_path, source, frames):
    again = uhdseg.segment(pair_clip.path, tmp_path / "again", labels=source(named))
    assert {k: name.split() for k, name in again.names.items()} == {1: ["object", "1"], 2: ["red", "fox"]}
    assert [label.frame for label in again.labels] == list(frames)
    assert uhdseg.correct(named, labels=source(named)).names == {1: "object 1", 2: "red  fox"}


def test_another_results_objects_are_matched_by_name(pair_clip, named, tmp_path):
    other = uhdseg.segment(pair_clip.path, tmp_path / "other", labels=replace(pair_clip.label(0, 2), names={2: "hen"}))
    assert uhdseg.correct(named, labels=other.mask_path(8)).names == {1: "hen", 2: "red  fox"}


def test_masks_outlive_a_damaged_manifest(pair_clip, named, tmp_path):
    (named.folder / "result.json").write_text("{")
    assert len(uhdseg.segment(pair_clip.path, tmp_path / "again", labels=named.folder).names) == 2


def test_an_array_without_ids_is_matched_like_a_file(pair_clip, named, tmp_path):
    second = pair_clip.truth[8] == 2
    with pytest.raises(InputError, match="which of the objects 1, 2"):
        uhdseg.correct(named, mask=second, frame=8)
    assert uhdseg.correct(named, mask=second, frame=8, object=2).labels[-1].present == [2]
    alone = uhdseg.segment(pair_clip.path, tmp_path / "alone", labels=pair_clip.label(0, 2))
    assert list(uhdseg.correct(alone, mask=second, frame=8).names) == [2]


def test_a_file_beside_a_box_goes_to_the_object_named_too(pair_clip, named, tmp_path):
    Image.fromarray(pair_clip.truth[8] == 2).save(mask := tmp_path / "fix.png")
    result = uhdseg.correct(named, labels=f"{mask}@8", box=pair_clip.box(12, 2), frame=12, object=2)
    assert [(label.frame, label.present) for label in result.labels] == [(3, [1, 2]), (8, [2]), (12, [2])]


@pytest.mark.parametrize("format", ["labelme", "cvat", "coco", "mots"])
def test_a_file_that_states_frame_0_can_correct_it(named, tmp_path, format):
    path = uhdseg.export(named, format, tmp_path / "review", **({} if format == "mots" else {"every": 100}))
    if format == "mots":
        (path := path / "instances.txt").write_text("\n".join(path.read_text().splitlines()[:2]))
    assert [label.frame for label in uhdseg.correct(named, labels=path).labels] == [0, 3]


@pytest.mark.parametrize("prompt", [{"box": "0.4,0.2,0.6,1"}, {"point": [(80, 72), (0.5, 0.5)]}])
def test_fractions_of_the_frame_are_not_taken_for_pixels(named, prompt):
    with pytest.raises(InputError, match="not in fractions"):
        uhdseg.correct(named, frame=8, object=2, **prompt)


@pytest.mark.parametrize("who", [2, "RED  Fox"])
def test_export_takes_an_object_as_correct_does(named, who):
    rows = (uhdseg.export(named, "mot", objects=who) / "gt" / "gt.txt").read_text().splitlines()
    assert {row.split(",")[1] for row in rows} == {"2"}


@pytest.mark.parametrize(
    "options",
    [
        ["--object", "2"],
        ["--object", "hen"],
        ["--object", "2", "--swap", "1,2@5"],
        ["--object", "2", "--absent", "1@5"],
        ["--frame", "5"],
        ["--frame", "5", "--absent", "1@6"],
    ],
)
def test_an_option_with_nothing_to_apply_to_is_refused(command, named, options):
    before = (named.folder / "result.json").read_bytes()
    status, _, said = command("correct", named.folder, *options)
    assert (status, f"{options[0]} says" in said) == (1, True)
    assert (named.folder / "result.json").read_bytes() == before


@pytest.mark.parametrize("absent", ["5", "2@5"])
def test_the_object_named_can_be_the_absent_one(named, absent):
    assert uhdseg.correct(named, object="red  fox", absent=absent).labels[-1].absent == {2}


@pytest.mark.parametrize(("who", "boxed"), [(2, 2), ("hen", 4)])
def test_a_file_of_several_objects_beside_a_box_keeps_its_ids(pair_clip, named, tmp_path, who, boxed):
    Image.fromarray(np.array([0, 1, 3], np.uint8)[pair_clip.truth[8]]).save(mask := tmp_path / "fix.png")
    result = uhdseg.correct(named, labels=f"{mask}@8", box=pair_clip.box(12, 2), frame=12, object=who)
    assert [(label.frame, label.present) for label in result.labels] == [(3, [1, 2]), (8, [1, 3]), (12, [boxed])]
