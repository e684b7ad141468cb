import csv
import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import EDITS, film, write

from uhdseg import InputError, Library
from uhdseg.library import sampling
from uhdseg.workflows import ingest


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "videos.db") as opened:
        yield opened


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Two films with every edit, another take of the first, and a third film."""
    folder = tmp_path_factory.mktemp("edited")
    for scene in (1, 2):
        frames = film(scene)
        write(folder / f"{scene}-original.mp4", frames, crf=12)
        for name, edit in EDITS.items():
            write(folder / f"{scene}-{name}.mp4", edit(frames))
    write(folder / "take.mp4", film(1, take=1))
    write(folder / "lone.mp4", film(3))
    with Library(folder / "videos.db") as opened:
        assert not opened.add(folder).failed
        yield opened


@pytest.fixture
def folder(edited, tmp_path):
    """A film, a copy of it and another film, to move and to spoil."""
    videos = tmp_path / "videos"
    videos.mkdir()
    for name, source in {"a": "1-original", "b": "1-mirror", "c": "lone"}.items():
        shutil.copy(edited.path.with_name(f"{source}.mp4"), videos / f"{name}.mp4")
    return videos


def stems(groups):
    return sorted(sorted(path.stem for path in group.members) for group in groups)


def test_copies_survive_every_edit_and_another_take_is_only_the_same_scene(edited):
    first, second = (sorted(f"{scene}-{name}" for name in ["original", *EDITS]) for scene in (1, 2))
    assert stems(edited.groups(copies=True)) == [first, second, ["lone"], ["take"]]
    assert stems(edited.groups()) == [[*first, "take"], second, ["lone"]]


def test_find_tells_how_each_edit_relates_to_the_original(edited):
    folder = edited.path.parent
    matches = {match.path.stem: match for match in edited.find(folder / "1-original.mp4")}
    assert {name: match.kind for name, match in matches.items()} == {f"1-{e}": "copy" for e in EDITS} | {
        "take": "scene"
    }
    assert matches["1-trim"].extent == "contains"
    assert matches["1-trim"].own_span == pytest.approx((1.0, 2.6), abs=0.15)
    assert (matches["1-slow"].extent, matches["1-slow"].speed) == ("whole", pytest.approx(1.25, abs=0.06))
    assert edited.find(folder / "take.mp4", copies=True) == []


def test_a_group_names_its_longest_its_best_and_the_space_of_true_copies_only(edited):
    group = edited.groups()[0]
    lengths = [member.video.seconds for member in group.details]
    assert lengths == sorted(lengths, reverse=True)
    assert (group.representative.stem, group.best_quality.stem) == ("1-slow", "1-original")
    copies = [path for path in group.members if path.stem not in ("1-original", "take")]
    assert group.copy_bytes == sum(path.stat().st_size for path in copies)


def test_a_file_is_not_spare_unless_all_of_it_survives_elsewhere(library, tmp_path):
    frames = film(1)
    whole = write(tmp_path / "whole.mp4", frames, crf=12)
    write(tmp_path / "other-ending.mp4", np.concatenate([frames[:58], film(2)[58:]]))
    library.add(tmp_path)
    (group,) = library.groups(copies=True)
    assert (group.copy_bytes, library.find(whole)[0].extent) == (0, "overlap")

    copy = Path(shutil.copy(whole, tmp_path / "copy.mp4"))
    library.add(copy)
    assert library.groups()[0].copy_bytes == copy.stat().st_size
    whole.unlink()
    assert library.groups()[0].copy_bytes == 0
    os.link(copy, whole)
    library.add(whole)
    assert library.groups()[0].copy_bytes == 0


@pytest.mark.parametrize("budget", [10**9, 10**4])
def test_an_excerpt_is_placed_in_a_long_video_even_from_key_frames_alone(library, tmp_path, monkeypatch, budget):
    monkeypatch.setattr(sampling, "_PIXEL_BUDGET", budget)
    frames = np.concatenate([film(scene, count=40) for scene in range(10, 22)])
    long = write(tmp_path / "long.mp4", frames[:, ::2, ::2], rate=5, g=10)
    excerpt = write(tmp_path / "excerpt.mp4", frames[213:258, :, ::-1], rate=5)
    assert len(sampling.sample_video(long).times) == pytest.approx(48 if budget == 10**4 else 96, abs=8)
    library.add(long)
    monkeypatch.undo()
    (match,) = library.find(excerpt)
    assert (match.extent, match.span) == ("excerpt", pytest.approx((42.6, 51.6), abs=0.5))
    library.add(excerpt)
    assert library.groups(copies=True)[0].copy_bytes == 0, "the excerpt has more pixels"


@pytest.mark.parametrize(("name", "options"), [("intra.mov", {"g": 1}), ("short.ts", {"g": 7, "bf": 0}), ("a.avi", {})])
def test_samples_are_evenly_spread_however_the_file_is_coded(tmp_path, name, options):
    samples = sampling.sample_video(write(tmp_path / name, film(1), **options))
    assert samples.seconds == pytest.approx(3.2)
    assert len(samples.times) == pytest.approx(26, abs=1)


def test_episodes_that_share_only_their_opening_are_not_duplicates(library, tmp_path):
    for episode in (1, 2):
        parts = [film(scene, count=20) for scene in (9, *range(10 * episode, 10 * episode + 4))]
        write(tmp_path / f"{episode}.mp4", np.concatenate(parts), rate=5)
    library.add(tmp_path)
    assert stems(library.groups()) == [["1"], ["2"]]


def test_flat_clips_join_only_identical_files(library, tmp_path):
    for name, shade, count in [("black", 0, 10), ("black2", 0, 20), ("dark", 5, 10), ("white", 255, 1)]:
        write(tmp_path / f"{name}.mp4", np.full((count, 48, 64, 3), shade, np.uint8))
    for scene in (1, 2):
        write(tmp_path / f"late{scene}.mp4", np.concatenate([0 * film(scene), film(scene, count=20)]))
    shutil.copy(tmp_path / "black.mp4", tmp_path / "twin.mp4")
    assert not library.add(tmp_path).failed
    assert stems(library.groups()) == [["black", "twin"], ["black2"], ["dark"], ["late1"], ["late2"], ["white"]]


def test_adding_again_reads_only_what_changed(library, folder, monkeypatch):
    assert len(library.add(folder).added) == 3
    read, read_video = [], ingest.read_video
    monkeypatch.setattr(ingest, "read_video", lambda path, concepts: read.append(path) or read_video(path, concepts))
    assert len(library.add(folder).unchanged) == 3
    (folder / "deeper").mkdir()
    moved = (folder / "a.mp4").rename(folder / "deeper" / "A.MP4")
    assert library.add(folder).moved == [moved]
    assert (read, stems(library.groups())) == ([], [["A", "b"], ["c"]])

    write(folder / "b.mp4", film(4, count=20))
    (folder / "c.mp4").unlink()
    report = library.add(folder)
    assert (read, report.changed, report.gone) == ([folder / "b.mp4"], read, [folder / "c.mp4"])
    assert stems(library.groups()) == [["A"], ["b"]]


def test_an_empty_folder_may_be_an_unmounted_disk_and_drops_nothing(library, folder):
    library.add(folder)
    shutil.rmtree(folder)
    folder.mkdir()
    assert (list(library.add(folder).failed), len(library)) == ([folder], 3)


def test_bad_files_are_reported_and_no_file_is_altered(library, folder):
    (folder / "empty.mp4").touch()
    (folder / "text.mkv").write_text("not a video")
    (folder / "notes.txt").write_text("passed over")
    whole = write(folder / "cut.mkv", film(1), g=10).read_bytes()
    (folder / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    report = library.add(folder, folder / "absent.mp4")
    assert sorted(path.name for path in report.failed) == ["absent.mp4", "cut.mkv", "empty.mp4", "text.mkv"]
    assert all(path.name in message for path, message in report.failed.items())
    assert len(library.remove(folder)) == 3
    assert (len(library), {path: path.read_bytes() for path in folder.iterdir()}) == (0, before)


def test_removing_is_all_or_nothing_and_spares_a_folder_with_a_longer_name(library, folder):
    sibling = shutil.copytree(folder, folder.with_name("videos2"))
    library.add(folder, sibling)
    with pytest.raises(InputError, match="nothing was removed"):
        library.remove(folder / "a.mp4", folder / "absent.mp4")
    assert len(library.remove(folder)) == 3
    assert list(library) == sorted(sibling.iterdir())
    assert stems(library.groups()) == [["a", "b"], ["c"]]


def test_a_group_larger_than_a_shortlist_outlives_its_hubs(library, folder, monkeypatch):
    monkeypatch.setattr("uhdseg.library.shortlist._BY_STRUCTURE", 1)
    monkeypatch.setattr("uhdseg.library.shortlist._BY_APPEARANCE", 0)
    paths = [folder / f"{number}.mp4" for number in range(5)]
    for padding, path in enumerate(paths):
        path.write_bytes((folder / "a.mp4").read_bytes() + b"\0\0\0\x08free" * padding)
        library.add(path)
    assert len(library.find(folder / "a.mp4")) == 5
    library.remove(paths[0])
    assert stems(library.groups(copies=True)) == [["1", "2", "3", "4"]]


def test_two_open_libraries_see_each_others_videos_on_any_executor(library, folder):
    library.add(folder / "c.mp4")
    with Library(library.path) as other, ThreadPoolExecutor(2) as executor:
        other.add(folder / "a.mp4", executor=executor)
    library.add(folder / "b.mp4")
    assert stems(library.groups()) == [["a", "b"], ["c"]]


def test_a_dask_cluster_reads_and_this_process_writes(library, folder):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        assert len(library.add(folder, scheduler=cluster.scheduler_address).added) == 3
    assert stems(library.groups()) == [["a", "b"], ["c"]]


def test_a_kill_keeps_every_finished_video(edited, library):
    command = [sys.executable, "-m", "uhdseg", "library", "add", library.path, edited.path.parent, "--workers", "1"]
    with subprocess.Popen(command) as process:
        while (finished := len(library)) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    report = library.add(edited.path.parent)
    assert 3 <= finished <= len(report.unchanged) < len(edited)
    assert stems(library.groups()) == stems(edited.groups())


def test_rerank_leads_with_the_longest_listed_video_of_each_group(edited):
    ranking = [edited.path.with_name(f"{name}.mp4") for name in ("1-trim", "1-grey", "2-trim", "take", "lone")]

    def reranked(**options):
        return [path.stem for path in edited.rerank(ranking, **options)]

    assert reranked(copies=True) == ["1-grey", "2-trim", "take", "lone", "1-trim"]
    assert reranked(novel_only=True)[1:] == ["2-trim", "lone"]
    assert sorted(edited.rerank()) == sorted(edited)


def test_the_levels_of_the_tree_are_groups_too(edited):
    clusters = [sorted(Path(key).stem for key in cluster.members) for cluster in edited.tree().cut(1)]
    assert stems(edited.groups(depth=1)) == sorted(clusters)
    assert len(clusters) > 1


def test_other_files_are_never_taken_for_a_library_or_replaced_by_a_page(edited, folder):
    video, foreign, future = folder / "a.mp4", folder / "foreign.db", folder / "future.db"
    shutil.copy(edited.path, future)
    for path, statement in [(foreign, "CREATE TABLE t (x)"), (future, "PRAGMA user_version = 99")]:
        database = sqlite3.connect(path)
        database.execute(statement)
        database.close()
    for path, cause in [(video, "not a video library"), (foreign, "not a video library"), (future, "later release")]:
        before = path.read_bytes()
        with pytest.raises(InputError, match=cause):
            Library(path)
        with pytest.raises(InputError, match="not a page"):
            edited.write_html(path)
        assert path.read_bytes() == before


def test_a_library_of_the_first_format_still_finds_its_videos(tmp_path):
    database = sqlite3.connect(tmp_path / "old.db")
    database.executescript(Path(__file__).with_name("library_v1.sql").read_text())
    database.close()
    query = write(tmp_path / "query.mp4", EDITS["grey"](film(1, count=10)))
    with Library(tmp_path / "old.db") as old:
        assert stems(old.groups(copies=True)) == [["mirror", "original"]]
        assert sorted(match.path.stem for match in old.find(query, copies=True)) == ["mirror", "original"]


def test_a_phone_video_with_a_rotation_tag_matches_its_upright_copy(library, shared_data, tmp_path):
    source = shared_data / "videos" / "sample_rotate_and_reflect.mp4"
    pictures = sampling.sample_video(source).pictures
    library.add(source)
    assert library.find(write(tmp_path / "upright.mp4", [cv2.resize(p, (90, 160)) for p in pictures], rate=8))


@pytest.mark.parametrize(("name", "least"), [("tmk", 0.95), ("ucf101", 0.75)])
def test_pairwise_f1_on_real_clips(library, shared_data, name, least):
    folder = shared_data / "neardup" / name
    truth = {row["file"]: row["group"] for row in csv.DictReader((folder / "groups.csv").read_text().splitlines())}
    library.add(folder)
    found = {path.name: number for number, group in enumerate(library.groups()) for path in group.members}
    same = np.array([(truth[a] == truth[b], found[a] == found[b]) for a, b in itertools.combinations(truth, 2)])
    assert 2 * same.all(axis=1).sum() / same.sum() >= least


def test_of_identical_files_the_representative_is_the_one_to_keep(library, folder):
    library.add(shutil.copy(folder / "c.mp4", folder / "z.mp4"))
    library.add(folder / "c.mp4")
    (group,) = library.groups()
    assert [(member.video.path.stem, member.spare) for member in group.details] == [("z", False), ("c", True)]
    assert group.best_quality == group.representative
