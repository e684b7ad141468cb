"""`--quality best`, with tiny untrained stand-ins for the pretrained models. Skips without `uhdseg[best]`."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from uhdseg import InputError, Tracker
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.label import Prompt
from uhdseg.silhouette.advised import advised_network


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("models")
    config = transformers.Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, patch_size=14)
    transformers.Dinov2Model(config).save_pretrained(folder / "dinov2-small")
    return str(folder)


def test_without_the_extra_the_message_says_what_to_install(clip, command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    status, _, errors = command("segment", clip.path, "-o", tmp_path / "out", "--point", "40,48", "--quality", "best")
    assert (status, "pip install 'uhdseg[best]'" in errors, (tmp_path / "out").exists()) == (1, True, False)


def test_an_advised_tracker_follows_its_object(clip, models):
    tracker = Tracker(clip.frames[0], clip.truth[0], quality="best", models=models)
    found = [tracker.step(frame).mask for frame in clip.frames[1:7]][-1]
    assert (found & clip.truth[6]).sum() / (found | clip.truth[6]).sum() > 0.85


def test_a_missing_prompt_model_is_named(clip, models):
    with pytest.raises(InputError, match=r"sam2\.1-hiera-tiny"):
        Tracker(clip.frames[0], box=clip.box(), quality="best", models=models)


def test_a_box_goes_to_the_prompt_model_and_comes_back_in_place(models, monkeypatch):
    torch = pytest.importorskip("torch")

    def fill_the_box(pixels, input_boxes, multimask_output):
        left, top, right, bottom = (input_boxes.flatten() / 4).round().int()
        logits = torch.full((1, 1, 1, 256, 256), -8.0)
        logits[..., top:bottom, left:right] = 8
        return SimpleNamespace(pred_masks=logits, iou_scores=torch.ones(1, 1, 1))

    network, box = advised_network(models), Box(700, 100, 899, 399)
    monkeypatch.setitem(vars(network), "_prompter", fill_the_box)
    window, logits = network.answer(Frame.from_rgb(np.zeros((540, 960, 3), np.uint8)), Prompt(box))
    rows, columns = np.nonzero(logits > 0)
    corners = window.to_frame() @ [[columns.min(), columns.max()], [rows.min(), rows.max()], [1, 1]]
    assert corners[:2].T.ravel() == pytest.approx(box, abs=5)


def test_the_command_ends_with_its_own_summary(clip, models, tmp_path):
    clip.label(0).masks.write_png(tmp_path / "label.png")
    arguments = ["-o", tmp_path / "out", "--label", tmp_path / "label.png", "--end", "2", "--models", models]
    command = [sys.executable, "-m", "uhdseg", "segment", clip.path, "--quality", "best", *arguments]
    errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "3 masks" in errors
    assert "leaked" not in errors
