import csv
import socket
import threading
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from uhdseg import InputError
from uhdseg.colour import BT709, BT2020, HLG, PQ, Colour
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.video import VideoWriter, open_video, reverse

FORMS = {
    "b_frames.mp4": {"options": {"g": "6", "bf": "3", "b_strategy": "0"}},
    "open_gop.ts": {"options": {"g": "6", "bf": "3", "b_strategy": "0", "x264-params": "open-gop=1"}},
    "b_frames.avi": {"options": {"g": "6", "bf": "3", "b_strategy": "0"}},
    "raw.h264": {},
    "ten_bit.mkv": {"pixel_format": "yuv422p10le"},
    "full_range.mp4": {"colour": Colour(BT709, full_range=True)},
    "bt601.mov": {"colour": Colour()},
    "odd.webm": {"codec": "libvpx-vp9", "shape": (95, 157), "options": {"g": "6", "deadline": "realtime", "crf": "8"}},
    "odd.mp4": {"shape": (95, 157)},
}


def numbers(frames, clip):
    """Which of the drawn frames each one is."""
    return [np.abs(clip.frames - frame.rgb().astype(int)).sum(axis=(1, 2, 3)).argmin() for frame in frames]


def remux(source, target, keep=lambda number: True, prepare=lambda stream: None, **options):
    with av.open(source) as old, av.open(target, "w", options=options) as new:
        prepare(stream := new.add_stream_from_template(old.streams.video[0]))
        for number, packet in enumerate(old.demux(video=0)):
            if packet.size and keep(number):
                packet.stream = stream
                new.mux(packet)
    return target


@pytest.mark.parametrize("name", FORMS)
def test_frames_come_in_order_from_anywhere_and_in_the_right_colours(make_clip, name):
    clip = make_clip(name=name, **FORMS[name])
    with open_video(clip.path) as video:
        assert (len(video), video.shape, video.damage) == (16, clip.truth.shape[1:], None)
        assert video.times == pytest.approx(np.arange(16) / 25)
        assert numbers(video.frames(), clip) == list(range(16))
        assert numbers(video.frames_backward(2, 15), clip) == list(range(14, 1, -1))
        order = [15, 5, 6, 6, 11, 0, 12, 4]
        assert numbers(map(video.frame, order), clip) == order
        error = video.frame(0).rgb() - clip.frames[0].astype(float)
    assert np.abs(error[40:56, 32:48].mean(axis=(0, 1))).max() < 3


@pytest.mark.parametrize(("degrees", "mirror"), [(90, False), (180, False), (270, False), (0, True), (90, True)])
def test_frames_are_upright_also_from_the_scratch_file(monkeypatch, clip, tmp_path, degrees, mirror):
    monkeypatch.setattr(reverse, "_MEMORY_BYTES", 0)
    monkeypatch.setattr(reverse, "_DISK_BYTES", 3 * 160 * 96 * 3 // 2)
    turned = remux(clip.path, tmp_path / "a.mp4", prepare=lambda new: new.set_display_rotation(degrees, hflip=mirror))
    expected = [
        np.rot90(frame.rgb(), degrees // 90)[:, :: -1 if mirror else 1] for frame in open_video(clip.path).frames()
    ]
    video = open_video(turned)
    for frames in (list(video.frames()), list(video.frames_backward(scratch=tmp_path))[::-1]):
        assert np.abs(np.array([frame.rgb() for frame in frames], int) - expected).max() <= 3


@pytest.mark.parametrize("name", ["old.mkv", "old.mp4"])
def test_tags_need_not_be_utf8(clip, tmp_path, name):
    path = remux(clip.path, tmp_path / name, prepare=lambda new: new.container.metadata.update(title="caf? noir"))
    assert b"caf? noir" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"caf? noir", "café noir".encode("latin-1")))
    with open_video(path) as video:
        assert len(video) == 16
        assert {type(video.rate), type(video.time_base), type(video.pixel_aspect)} == {Fraction}


@pytest.mark.parametrize("name", ["a%d.jpg", "100% é.mp4", "-a.txt"])
def test_a_name_means_nothing(clip, tmp_path, name):
    (tmp_path / name).write_bytes(clip.path.read_bytes())
    assert len(open_video(tmp_path / name)) == 16


def test_time_stamps_and_tags_survive_writing(clip, tmp_path):
    stamps, tags = [0, 40, 80, 500, 540], {"pixel_aspect": Fraction(4, 3), "timecode": "01:00:00:05"}
    with VideoWriter(tmp_path / "a.mov", time_base=Fraction(1, 1000), **tags) as writer:
        for frame, stamp in zip(clip.frames, stamps, strict=False):
            writer.write(frame, stamp)
    video = open_video(tmp_path / "a.mov")
    assert video.times * 1000 == pytest.approx(stamps)
    assert {key: getattr(video, key) for key in tags} == tags


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_cut_file_gives_only_frames_from_before_the_cut(make_clip, tmp_path, name):
    clip = make_clip(name="whole.mp4", **FORMS["b_frames.mp4"])
    whole = remux(clip.path, tmp_path / name, **({"movflags": "faststart"} if name == "a.mp4" else {})).read_bytes()
    for share in (0.55, 0.7, 0.85):
        (tmp_path / name).write_bytes(whole[: int(len(whole) * share) | 1])
        with open_video(tmp_path / name) as video:
            assert "cut short" in video.damage
            assert numbers(video.frames(), clip) == list(range(len(video)))


def test_a_recording_joined_midway_starts_at_its_first_whole_frame(make_clip, tmp_path):
    clip = make_clip(name="whole.ts", options={"g": "6", "bf": "0", "sc_threshold": "0"})
    video = open_video(remux(clip.path, tmp_path / "late.ts", keep=lambda number: number >= 2))
    assert (len(video), numbers(video.frames(), clip)) == (10, list(range(6, 16)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"Shot list.\n" * 500, "not a video"), (b"ffconcat version 1.0\nfile a.mp4\n", "not a video")],
    ids=["empty", "text", "playlist"],
)
def test_what_is_no_video_is_refused(clip, tmp_path, content, cause):
    (tmp_path / "a.mp4").write_bytes(clip.path.read_bytes())
    (tmp_path / "b.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_video(tmp_path / "b.txt")


def test_a_playlist_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError):
            open_video(tmp_path / "a.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_image_folder_is_ordered_by_number_and_turned_upright(clip, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for number, frame in enumerate(clip.frames):
        Image.fromarray(np.rot90(frame)).save(tmp_path / f"IMG_{number}.JPG", exif=exif)
    (tmp_path / "._IMG_1.JPG").write_text("no picture")
    video = open_video(tmp_path)
    assert numbers(video.frames(), clip) == numbers(video.frames_backward(), clip)[::-1] == list(range(16))


@pytest.mark.parametrize("bits", [12, 16])
def test_deep_grey_images_keep_their_contrast(tmp_path, bits):
    Image.fromarray(np.linspace(0, 2**bits - 1, 64 * 64).reshape(64, 64).astype(np.uint16)).save(tmp_path / "0.png")
    assert len(np.unique(open_video(tmp_path).frame(0).luma())) > 100


def test_a_budget_of_one_core_decodes_on_the_callers_thread(monkeypatch, clip):
    monkeypatch.setattr("uhdseg.threads.budget", lambda: 1)
    before = threading.active_count()
    assert [threading.active_count() for _ in open_video(clip.path).frames()] == [before] * 16


def test_leaving_early_stops_the_decoding_thread(clip):
    before = threading.active_count()
    frames = open_video(clip.path).frames()
    next(frames)
    frames.close()
    assert threading.active_count() == before


@pytest.mark.parametrize("level", [0, 1, 2])
def test_a_box_of_rgb_is_that_part_of_the_whole(clip, level):
    frame, box = Frame.from_rgb(clip.frames[0, :95, :157]), Box(21, 33, 156, 94)
    assert (frame.rgb(level, box) == frame.rgb(level)[33 >> level :, 21 >> level :]).all()


@pytest.mark.parametrize(("transfer", "white", "grey"), [(PQ, 0.58, 0.38), (HLG, 0.75, 0.38)])
def test_hdr_white_and_mid_grey_look_as_in_sdr(transfer, white, grey):
    # The signal levels of ITU-R BT.2408: 203 and 26 nits.
    yuv = np.array([[[round(16 + 219 * signal), 128, 128] for signal in (white, grey)]], np.uint8)
    shown = Colour(BT2020, False, BT2020, transfer).to_rgb(yuv)[0]
    assert shown[0].min() > 240
    assert shown[1] == pytest.approx([255 * (26 / 203) ** (1 / 2.4)] * 3, abs=3)


def test_real_clips_have_their_known_length_and_size(shared_data):
    with (shared_data / "videos" / "expected.tsv").open() as table:
        for name, *figures in [row[:4] for row in csv.reader(table, delimiter="\t")][1:]:
            with open_video(shared_data / "videos" / name) as video:
                assert [len(video), *video.shape[::-1], video.damage] == [*map(int, figures), None], name


@pytest.mark.parametrize("shape", [(3, 9), (4, 4), (37, 131), (270, 480)])
def test_a_reduction_does_not_depend_on_which_levels_were_asked_for_first(shape):
    rgb = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    direct, stepwise = Frame.from_rgb(rgb), Frame.from_rgb(rgb)
    stepwise.luma(1)
    assert np.array_equal(direct.luma(2), stepwise.luma(2))
