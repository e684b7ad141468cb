"""A result's masks and exports as labels for a video that numbers the same frames in another way."""

import numpy as np
import pytest
from PIL import Image
from stored import store_result

import uhdseg
from uhdseg import InputError, export
from uhdseg.video import open_video
from uhdseg.workflows.inputs import Given


@pytest.fixture
def run(clip, tmp_path):
    """A result for the clip's frames `first` to `last`. `video` begins with the clip's frame `offset`."""

    def make(first=0, last=15, video=clip.path, offset=0):
        return store_result(tmp_path / "out", video, clip.truth[first : last + 1], {1: "fox"}, first - offset)

    return make


@pytest.fixture
def folder(clip, tmp_path):
    """Some of the clip's frames as images, numbered from 1 as by FFmpeg unless `shift` is 0."""

    def make(frames=range(16), name="{:05d}.png", shift=1):
        (path := tmp_path / f"images-{frames[0]}-{len(frames)}-{shift}").mkdir()
        for frame in frames:
            Image.fromarray(clip.frames[frame]).save(path / name.format(frame + shift))
        return path

    return make


@pytest.fixture
def landed(clip):
    """For each labelled frame of `video`, the frame of the clip whose mask it got."""

    def read(source, video):
        with open_video(video) as opened:
            labels = Given(source).files(opened, {}, 0, None)
        shown = [(clip.truth == label.masks.to_array()).all(axis=(1, 2)) for label in labels]
        return {label.frame: int(np.flatnonzero(same)[0]) for label, same in zip(labels, shown, strict=True)}

    return read


@pytest.fixture(params=["masks", "coco"])
def as_label(request):
    return lambda result: result.folder if request.param == "masks" else export(result, "coco")


@pytest.mark.parametrize(
    ("first", "last", "every"), [(5, 15, 1), (1, 15, 1), (1, 9, 1), (0, 9, 1), (0, 15, 5), (2, 12, 3)]
)
@pytest.mark.parametrize("from_images", [False, True])
def test_labels_follow_exported_frames(run, folder, landed, as_label, first, last, every, from_images):
    result = run(first, last, folder()) if from_images else run(first, last)
    frames = export(result, "frames", every=every)
    assert landed(as_label(result), frames) == dict(enumerate(range(first, last + 1, every)))


@pytest.mark.parametrize(("first", "last", "length"), [(0, 15, 16), (1, 15, 16), (5, 9, 16), (0, 9, 10), (1, 9, 12)])
def test_labels_keep_their_numbers_on_frames_from_ffmpeg(run, folder, landed, as_label, first, last, length):
    assert landed(as_label(run(first, last)), folder(range(length))) == {k: k for k in range(first, last + 1)}


def test_labels_keep_their_numbers_on_their_own_folder(run, folder, landed, as_label):
    images = folder(range(2, 16), shift=0)
    assert landed(as_label(run(4, 9, images, offset=2)), images) == {k - 2: k for k in range(4, 10)}


def test_one_frame_is_found_or_placed(run, landed):
    result = run(5)
    frames = export(result, "frames", every=2)
    assert landed(result.mask_path(7), frames) == landed(f"{result.folder}@1", frames) == {1: 7}
    assert landed(f"{result.mask_path(7)}@4", frames) == {4: 7}
    with pytest.raises(InputError, match="not among these images"):
        landed(result.mask_path(8), frames)


@pytest.mark.parametrize("name", ["{:05d}.png", "shot_{}.png"])
def test_coco_follows_the_names_of_its_own_images(run, folder, landed, tmp_path, name):
    data = export(run(5, 9, folder(name=name)), "coco", tmp_path / "data")
    assert landed(data, data / "images" / "default") == dict(enumerate(range(5, 10)))


@pytest.mark.parametrize(
    ("first", "last", "frames"), [(0, 15, range(15)), (3, 9, range(15)), (1, 15, range(10)), (0, 15, range(4, 12))]
)
def test_images_that_could_count_from_0_or_1_are_refused(run, folder, landed, as_label, first, last, frames):
    with pytest.raises(InputError, match=r"a video of 16 frames.*nothing tells.*FILE@N"):
        landed(as_label(run(first, last)), folder(frames))


def test_a_cut_of_the_video_is_refused(run, landed):
    result = run(5)
    with pytest.raises(InputError, match="this one has 11 frames"):
        landed(result.mask_path(7), export(result, "overlay"))


def test_labels_of_exported_frames_are_refused_for_the_whole_video(clip, run, folder, landed, as_label):
    result = run(5, 15, folder(range(5, 16), shift=0), offset=5)
    with pytest.raises(InputError, match="a video of 11 frames"):
        landed(as_label(result), clip.path)


@pytest.mark.parametrize("format", ["cvat", "mots", "labelme"])
def test_other_formats_follow_exported_frames(run, landed, format):
    result = run(5)
    assert landed(export(result, format), export(result, "frames")) == dict(enumerate(range(5, 16)))


def test_a_bare_number_that_fits_in_two_ways_is_refused(run, folder, landed):
    mots, images = export(run(6, 8), "mots"), folder(range(5, 16), shift=0)
    with pytest.raises(InputError, match=r"frame 6 could be the image 00006\.png or.* 00011\.png"):
        landed(mots, images)
    assert landed(mots, folder()) == {6: 6, 7: 7, 8: 8}


@pytest.mark.usefixtures("engine")
def test_a_run_on_exported_frames_gives_the_same_masks(clip, tmp_path):
    first = uhdseg.segment(clip.path, tmp_path / "first", labels=clip.label(6), start=4)
    again = uhdseg.segment(export(first, "frames"), tmp_path / "again", labels=first.folder / "labels")
    assert [label.frame for label in again.labels] == [2]
    assert np.array_equal(again.masks(2).to_array(), clip.truth[6])
