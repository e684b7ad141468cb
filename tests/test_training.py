"""The trainer's parts. Those that need PyTorch skip without `uhdseg[train]`."""

from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pytest

from uhdseg.scenes import Materials
from uhdseg.silhouette.memory import Memory
from uhdseg.silhouette.network import MOTION_X, WEIGHTS, Network, shipped_network
from uhdseg.training.actors import actors
from uhdseg.training.records import LEVELS, area_beyond, packed
from uhdseg.training.rollouts import Rollouts


@pytest.fixture(scope="module")
def examples():
    rollouts = Rollouts(Materials(), np.random.default_rng(2), shipped_network())
    return list(islice(chain.from_iterable(iter(rollouts.clip, None)), 60))


@pytest.fixture
def torch():
    pytest.importorskip("onnx")
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


def test_the_shipped_weights_fit_the_cues_and_scenes_of_the_trainer(examples):
    assert np.median([example.overlap for example in examples if example.truth.any()]) > 0.75
    assert max(np.abs(example.sighting.cues).max() for example in examples) < 127 / LEVELS


def test_records_keep_an_example_to_within_a_step(examples):
    example = replace(examples[5], beyond=3000)
    _, record = records = packed([examples[0], example])
    assert np.abs(record["cues"] / LEVELS - example.sighting.cues).max() < 0.51 / LEVELS
    assert np.abs(record["views"][2] / LEVELS - example.sighting.views[2].canvas).max() < 0.51 / LEVELS
    assert np.abs(record["truth"] / LEVELS - example.truth).max() < 0.51 / LEVELS
    assert area_beyond(records["beyond"])[1] == pytest.approx(3000, rel=0.06)


def test_actors_hand_over_each_clip_once_and_report_their_end(tmp_path, monkeypatch):
    monkeypatch.setattr("uhdseg.threads._chosen", 1)
    with actors([], WEIGHTS, [0]) as finished:
        first, second = (np.concatenate([np.array(clip["truth"]) for clip in finished(wait=True)]) for _ in range(2))
    assert first.any()
    assert not np.array_equal(first[0], second[0])
    with actors([], tmp_path / "missing.onnx", [0]) as finished, pytest.raises(RuntimeError, match="stopped"):
        list(finished(wait=True))


def test_the_replay_returns_the_latest_examples(examples, torch):
    from uhdseg.training.replay import Replay, unpacked

    replay, records = Replay(8), packed(examples[::6])
    replay.add(records[:6])
    replay.add(records[6:])
    seen = {truth.numpy().tobytes() for truth in unpacked(replay.sample(100))[2]}
    assert seen == {truth.tobytes() for truth in records["truth"][2:]}


def test_varying_mirrors_half_of_a_batch_and_changes_only_colours(examples, torch):
    from uhdseg.training.replay import unpacked, vary

    records = packed(examples[5:7])
    cues, views, truth, _ = unpacked(torch.from_numpy(records.view("i1").reshape(2, -1).copy()))
    vary(cues, views, truth)
    for name in ("cues", "views"):
        records[name][0] = np.flip(records[name][0], -2)
    records["cues"][0, ..., MOTION_X] *= -1
    assert np.array_equal(truth, [records["truth"][0, :, ::-1], records["truth"][1]])
    for varied, expected in ((cues.numpy(), records["cues"]), (views.numpy(), records["views"])):
        assert np.array_equal(varied[..., 3:], expected[..., 3:])
        assert np.mean(varied[..., :3] != expected[..., :3]) > 0.5
        assert np.corrcoef(varied[0, ..., 0].ravel(), expected[0, ..., 0].ravel())[0, 1] > 0.8


@pytest.mark.filterwarnings("ignore")
def test_learning_lowers_the_loss_and_the_export_answers_as_in_training(examples, torch):
    from uhdseg.training.learning import Learner, losses
    from uhdseg.training.model import Fusion
    from uhdseg.training.replay import unpacked

    learner = Learner(Fusion(), lambda model, rows: losses(model, *unpacked(rows)))
    batch = torch.from_numpy(packed(examples[5:7]).view("i1").reshape(2, -1))
    history = [learner.step(batch, 1).sum() for _ in range(6)]
    assert history[-1] < 0.8 * history[0]

    sighting, network = examples[5].sighting, Network(learner.model.export())
    memories = (Memory.start(network, one.sighting.frame, one.sighting.window, one.truth) for one in examples[2:5])
    views = tuple(memory.first for memory in memories)
    fused = replace(sighting, views=views).fuse(network)
    cues, canvases = torch.from_numpy(sighting.cues), torch.from_numpy(np.stack([view.canvas for view in views]))
    with torch.no_grad():
        logits, quality, _ = learner.model.eval().rehearse(cues[None], canvases[None])
    assert np.abs(logits[0].numpy() - fused.logits)[sighting.canvas[..., 3] > 0].max() < 1e-3
    assert quality.sigmoid().item() == pytest.approx(fused.quality, abs=1e-3)
