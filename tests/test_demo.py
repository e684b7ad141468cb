import json

from uhdseg.video import open_video

SMALL = ("--height", 270, "--frames", 8)


def test_the_demo_tracks_its_clip_and_can_run_again(command, tmp_path):
    for _ in range(2):
        status, output, _ = command("demo", "-o", tmp_path / "demo", *SMALL, "--json")
        assert status == 0
    report = json.loads(output)
    assert report["J"] > 0.85
    with open_video(report["preview"]) as preview:
        assert len(preview) == len(list((tmp_path / "demo/result/masks").iterdir())) == 8


def test_the_demo_leaves_other_files_alone(command, tmp_path):
    (tmp_path / "clip.mp4").write_text("mine")
    status, _, errors = command("demo", "-o", tmp_path, *SMALL)
    assert (status, "holds other files" in errors) == (1, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("clip.mp4", "mine")]
