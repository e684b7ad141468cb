"""The trainer's parts. Those that need PyTorch skip without `uhdseg[train]`."""

from itertools import chain, islice

import numpy as np
import pytest

from uhdseg.scenes import Materials
from uhdseg.silhouette.network import Network, shipped_network
from uhdseg.training.replay import LEVELS, Replay
from uhdseg.training.rollouts import Rollouts


@pytest.fixture(scope="module")
def examples():
    rollouts = Rollouts(Materials(), np.random.default_rng(2), shipped_network())
    return list(islice(chain.from_iterable(iter(rollouts.clip, None)), 60))


@pytest.fixture
def replay(examples, tmp_path, monkeypatch):
    monkeypatch.setattr("uhdseg.training.replay._CAPACITY", 8)
    replay = Replay(tmp_path)
    for example in examples[::6]:
        replay.add(example)
    return replay


def test_the_shipped_weights_fit_the_cues_and_scenes_of_the_trainer(examples):
    assert np.median([example.overlap for example in examples if example.truth.any()]) > 0.75
    assert max(np.abs(example.sighting.cues).max() for example in examples) < 127 / LEVELS


def test_the_replay_returns_the_latest_examples_or_their_mirror_images(examples, replay):
    latest = [example.truth for example in examples[::6][-8:]]
    truths = np.concatenate([replay.sample(np.random.default_rng(seed), 4)[2] for seed in range(6)]) / LEVELS
    errors = np.array([[min(np.abs(seen - one[:, ::k]).max() for one in latest) for k in (1, -1)] for seen in truths])
    assert (errors.min(axis=1) < 0.02).all()
    assert set(errors.argmin(axis=1)) == {0, 1}


@pytest.mark.filterwarnings("ignore")
def test_learning_lowers_the_loss_and_the_export_answers_as_in_training(examples, replay):
    torch = pytest.importorskip("torch")
    pytest.importorskip("onnx")
    from uhdseg.training.learning import Optimiser, losses
    from uhdseg.training.model import Fusion

    torch.manual_seed(0)
    model, batch, history = Fusion(), [*map(torch.from_numpy, replay.sample(np.random.default_rng(0), 2))], []
    optimiser = Optimiser(model)
    for _ in range(6):
        model.zero_grad()
        (loss := losses(model, *batch).sum()).backward()
        optimiser.step(1)
        history.append(loss.item())
    assert history[-1] < 0.8 * history[0]

    sighting, network = examples[0].sighting, Network(model.export())
    canvas, mask = sighting.canvas, examples[0].truth
    probe = network.probe(network.describe(sighting.frame, sighting.window), mask)
    fused = network.fuse(sighting.frame, sighting.window, sighting.cues, np.stack([probe, probe]))
    views = torch.from_numpy(np.stack([np.dstack([canvas[..., :3], mask])] * 2))
    with torch.no_grad():
        logits, quality, _ = model.eval().rehearse(torch.from_numpy(sighting.cues)[None], views[None])
    inside = canvas[..., 3] > 0
    assert np.abs(logits[0].numpy() - fused.logits)[inside].max() < 1e-3
    assert quality.sigmoid().item() == pytest.approx(fused.quality, abs=1e-3)
