"""Overlays, mattes and cut-outs: their pixels, and how they line up with the source."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from stored import store_result

from uhdseg import export
from uhdseg.colour import BT2020, HLG, Colour
from uhdseg.exports.movies import new_picture, planes_of, shift_timecode
from uhdseg.exports.painting import object_colour
from uhdseg.labels import read_labels
from uhdseg.results.rows import POINT_COLUMNS
from uhdseg.video import VideoWriter, open_video

NTSC = Fraction(30000, 1001)
MOVIES = [
    ("overlay", ".mp4"),
    ("matte", ".mov"),
    ("matte", ".mp4"),
    ("matte", ".mkv"),
    ("cutout", ".mov"),
    ("cutout", ".webm"),
]


@pytest.fixture
def result(tmp_path, clip):
    return store_result(tmp_path / "out", clip.path, clip.truth, {1: "fox"})


def decoded(path, layout):
    if path.is_dir():
        return np.array([Image.open(file) for file in sorted(path.iterdir())])
    with av.open(path) as container:
        stream = container.streams.video[0]
        # FFmpeg's own VP9 decoder drops the alpha.
        codec = av.CodecContext.create("libvpx-vp9", "r") if path.suffix == ".webm" else stream.codec_context
        return np.array(
            [f.to_ndarray(format=layout) for packet in container.demux(stream) for f in codec.decode(packet)]
        )


def jaccard(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize("suffix", [".mov", ".mp4", ".mkv", ""])
def test_a_matte_is_white_on_black_with_a_soft_edge(result, clip, tmp_path, suffix):
    matte = decoded(export(result, "matte", tmp_path / f"matte{suffix}"), "gray")
    assert jaccard(matte >= 128, clip.truth > 0) > 0.99
    assert (matte[0, 48, 40], matte[0, 0, -1]) == (255, 0)
    assert ((matte > 20) & (matte < 235)).sum(axis=(1, 2)).min() > 100


@pytest.mark.parametrize("suffix", [".mov", ".webm", ""])
def test_a_cutout_has_straight_alpha_and_the_colours_of_the_source(result, clip, tmp_path, suffix):
    cutout = decoded(export(result, "cutout", tmp_path / f"cutout{suffix}", feather=8), "rgba")
    alpha, error = cutout[..., 3], np.abs(cutout[..., :3].astype(int) - decoded(clip.path, "rgb24"))
    assert jaccard(alpha >= 128, clip.truth > 0) > 0.98
    assert error[alpha > 250].mean() < 4
    assert error[(alpha > 10) & (alpha < 60)].mean() < 6


@pytest.mark.parametrize("format", ["matte", "cutout"])
def test_a_sequence_reads_back_as_a_label(result, clip, tmp_path, format):
    [label] = read_labels(export(result, format, tmp_path / "sequence") / "00007.png", shape=result.shape)
    assert label.frame == 7
    assert jaccard(label.masks.to_array() == 1, clip.truth[7] == 1) > 0.99


def matte_of(tmp_path, clip, maps, **options):
    result = store_result(tmp_path / "out", clip.path, maps, {1: "a"})
    return decoded(export(result, "matte", tmp_path / "matte", **options), "gray") / 255


def left_of(edges):
    return np.array([np.broadcast_to(np.arange(160) < edge, (96, 160)) for edge in edges], np.uint8)


@pytest.mark.parametrize(("feather", "choke"), [(0, 0), (10, 0), (4, 3), (2, -6.5)])
def test_feather_and_choke_are_in_pixels(tmp_path, clip, feather, choke):
    matte = matte_of(tmp_path, clip, left_of([50] * 3), feather=feather, choke=choke)[1]
    assert (matte == matte[48]).all(), "the frame's border is no edge"
    assert matte[48].sum() == pytest.approx(50 - choke, abs=0.05)
    assert ((matte[48] > 0) & (matte[48] < 1)).sum() == pytest.approx(feather, abs=1)


def test_a_trembling_edge_stands_still(tmp_path, clip):
    widths = matte_of(tmp_path, clip, left_of([49, 51] * 4))[1:-1, 48].sum(axis=1)
    assert widths == pytest.approx(50, abs=0.05)


def test_fast_motion_leaves_no_ghost(tmp_path, clip):
    maps = np.array([cv2.circle(np.zeros((96, 160), np.uint8), (x, 48), 9, 1, -1) for x in (15, 30, 70, 140, 60)])
    for matte, ids in zip(matte_of(tmp_path, clip, maps), maps, strict=True):
        assert jaccard(matte > 0.5, ids > 0) > 0.95
        assert not matte[cv2.dilate(ids, np.ones((5, 5))) == 0].any()


@pytest.fixture(scope="module")
def broadcast(tmp_path_factory):
    """A 10-bit HDR ramp of an odd size, at a varying rate, with a timecode and wide pixels."""
    path, colour = tmp_path_factory.mktemp("broadcast") / "clip.mov", Colour(BT2020, False, BT2020, HLG)
    tags = {"colour": colour, "timecode": "01:00:59;28", "pixel_aspect": Fraction(4, 3)}
    codec = {"codec": "prores_ks", "pixel_format": "yuv444p10le", "options": {"profile": "4"}}
    with VideoWriter(path, rate=NTSC, time_base=Fraction(1, 30000), **tags, **codec) as writer:
        for stamp in (0, 1001, 2002, 3003, 6006, 7007, 8008):
            picture, (luma, *chroma) = new_picture((45, 81), "yuv444p10le", colour)
            luma[:], chroma[0][:], chroma[1][:] = 400 + np.arange(81), 500, 530
            writer.write(picture, stamp)
    return path


@pytest.mark.parametrize(("format", "suffix"), MOVIES)
def test_videos_line_up_with_the_source(broadcast, tmp_path, format, suffix):
    result, said = store_result(tmp_path / "out", broadcast, np.ones((7, 45, 81), np.uint8), {1: "a"}), []
    path = export(result, format, tmp_path / f"a{suffix}", report=said.append)
    with open_video(broadcast) as source, open_video(path) as made:
        assert made.times == pytest.approx(source.times, abs=0.001 if suffix in (".mkv", ".webm") else 1e-9)
        assert (made.shape, made.timecode) == (source.shape, "01:00:59;28")
        assert (made.colour.primaries, made.colour.transfer) == (BT2020, HLG)
        assert made.pixel_aspect == Fraction(4, 3) or (suffix in (".mkv", ".webm") and "pixel aspect" in said[1])
    assert "frame rate varies" in said[0]


@pytest.mark.parametrize("suffix", [".mov", ".webm"])
def test_a_cutout_of_turned_full_range_video_is_upright_and_true(tmp_path, clip, suffix):
    with VideoWriter(tmp_path / "turned.mp4", colour=Colour(5, full_range=True)) as writer:
        writer.stream.set_display_rotation(90)
        writer.write(clip.frames[0])
    upright, inside = np.rot90(clip.frames[0]), np.rot90(cv2.erode(clip.truth[0], np.ones((7, 7))))
    result = store_result(tmp_path / "out", tmp_path / "turned.mp4", [inside], {1: "a"})
    [cutout] = decoded(export(result, "cutout", tmp_path / f"a{suffix}"), "rgba")
    assert cutout[inside > 0, :3].mean(axis=0) == pytest.approx(upright[inside > 0].mean(axis=0), abs=4)


def test_part_of_a_clip_keeps_its_depth_and_gets_a_later_timecode(broadcast, tmp_path):
    result = store_result(tmp_path / "out", broadcast, np.ones((3, 45, 81), np.uint8), {1: "a"}, start=2)
    with open_video(export(result, "cutout")) as made:
        assert (len(made), made.stamps[0], made.timecode) == (3, 0, "01:01:00;02")
        luma = planes_of(made.frame(0).stored.reformat(format="yuv444p10le"))[0]
    assert np.abs(luma[20] - (400 + np.arange(81))).mean() < 0.7


@pytest.mark.parametrize(
    ("start", "frames", "rate", "later"),
    [
        ("00:00:00;00", 17982, NTSC, "00:10:00;00"),
        ("00:00:00;00", 1799, NTSC, "00:00:59;29"),
        ("00:00:59;59", 1, 2 * NTSC, "00:01:00;04"),
        ("23:59:59:24", 2, Fraction(25), "00:00:00:01"),
    ],
)
def test_timecodes_count_as_editors_do(start, frames, rate, later):
    assert shift_timecode(start, frames, rate) == later


def test_an_overlay_marks_the_object_and_leaves_the_rest(tmp_path, pair_clip):
    result = store_result(tmp_path / "out", pair_clip.path, pair_clip.truth, {1: "a", 2: "b"})
    overlay, source = decoded(export(result, "overlay"), "rgb24")[0], pair_clip.frames[0]
    inside = np.s_[66:78, 110:130]
    tinted = 0.65 * source[inside].mean(axis=(0, 1)) + 0.35 * np.array(object_colour(2))
    assert overlay[inside].mean(axis=(0, 1)) == pytest.approx(tinted, abs=4)
    assert overlay[60:, :60].mean(axis=(0, 1)) == pytest.approx(source[60:, :60].mean(axis=(0, 1)), abs=3)
    assert decoded(export(result, "overlay", size=100), "rgb24").shape == (16, 60, 100, 3)


def test_points_have_trails_in_the_colour_of_their_label(result):
    rows = [f"{frame},7,{10 + 8 * frame},88,8,0,1,1,inherited\n" for frame in range(16)]
    (result.folder / "points.csv").write_text(POINT_COLUMNS + "\n" + "".join(rows))
    brightness = decoded(export(result, "points"), "rgb24")[12, 88, :, 0]
    assert brightness[40:106].mean() > brightness[115:].mean() + 25
    assert brightness[:28].mean() < brightness[115:].mean() + 15


def test_the_plot_draws_each_path(result):
    plot = np.asarray(Image.open(export(result, "plot")))
    columns = np.flatnonzero((plot[110:, :1020] == object_colour(1)).all(axis=2).any(axis=0))
    assert (columns[0], columns[-1]) == pytest.approx((100 + 920 * 0.25, 100 + 920 * 0.75), abs=10)
