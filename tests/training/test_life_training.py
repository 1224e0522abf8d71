"""The life model's network, keying and trainer."""

import numpy as np
import pytest

from footfall.inference.life.features import BANDS
from footfall.inference.life.residual import CHANNELS
from footfall.inference.runtime import packs
from footfall.motion import quat
from footfall.motion.arrays import norm
from footfall.motion.skeleton import Clip
from footfall.motion.stances import Stance, pose, stand

torch = pytest.importorskip("torch", reason="needs the train extra")

from footfall.training.life import keying, train
from footfall.training.life.examples import Example
from footfall.training.life.network import Timeline
from footfall.training.pack import export


@pytest.fixture(scope="module")
def shipped():
    weights = export.read_weights(packs.SHIPPED / "life", "life")
    net = train.build(weights, False)
    net.load_state_dict({name: weights[name] for name in net.state_dict()})
    return net


def test_bands_add_up_and_separate_slow_from_fast():
    time = torch.arange(400.0)[:, None] / 10
    waves = torch.sin(2 * torch.pi * time * torch.tensor([3.5, 1.2, 0.6, 0.1]))
    bands = Timeline().split(waves)
    assert torch.allclose(bands.sum(1), waves, atol=1e-5)
    assert bands.std(0).argmax(0).tolist() == list(range(BANDS))
    assert torch.allclose(Timeline().merged(waves[:, None].expand(-1, BANDS, -1)), waves, atol=1e-5)


def test_packed_examples_give_what_the_shipped_graph_gives_for_each(shipped):
    random, width = np.random.default_rng(0), shipped.encoder.embed.in_features
    examples = [
        Example(random.normal(size=(count, width)) / 2, np.zeros((count, CHANNELS)), np.ones(CHANNELS, bool))
        for count in (3, 50, 17)
    ]
    batch, noise = train.Batch.of(examples, "cpu"), random.normal(size=(70, BANDS, CHANNELS))
    with torch.no_grad():
        together = sum(shipped.sample(batch.features, torch.from_numpy(noise).float(), batch.timeline)).numpy()
    graph = packs.network(packs.SHIPPED / "life", "life", "life.onnx")
    for example, rows in zip(examples, (slice(3), slice(3, 53), slice(53, 70))):
        alone = sum(graph({"features": example.features, "noise": noise[rows]}))
        assert np.abs(alone - together[rows]).max() < 1e-3 * np.abs(alone).max()


def test_it_learns_the_size_of_a_residual_from_its_features():
    torch.manual_seed(0)
    net, random = train.build(None, True), np.random.default_rng(0)
    optimiser = torch.optim.Adam(net.parameters(), 1e-3)

    def batch():
        features = np.ones((60, net.encoder.embed.in_features))
        examples = [
            Example(features * sign, random.normal(size=(60, CHANNELS)) * size, np.ones(CHANNELS, bool))
            for sign, size in ((1, 0.1), (-1, 0.02))
        ]
        return train.Batch.of(examples, "cpu")

    for _ in range(80):
        optimiser.zero_grad()
        terms = train.losses(net, batch())
        (terms["prior"] + terms["flow"]).backward()
        optimiser.step()
    unseen = batch()
    sampled = sum(net.sample(unseen.features, torch.randn(120, BANDS, CHANNELS), unseen.timeline)).detach()
    assert 0.07 < sampled[:60].std() < 0.14 and 0.014 < sampled[60:].std() < 0.028


def test_keys_fall_on_holds_and_extremes_and_a_hold_becomes_one_pose():
    knots = np.array([0, 40, 55, 70, 110])
    poses = pose([stand(), Stance(lean=2), Stance(arms_forward=(90, 0)), stand(), Stance(lean=-2)])
    time = np.arange(111)
    clip = Clip(poses.skeleton, quat.interpolate(knots, poses.rotations, time, ease=True), poses.root[0 * time])
    frames = keying.on_extremes(clip, 0.15)
    assert np.abs(frames[:, None] - knots).min(0).max() <= 3
    held = keying.with_holds(clip, frames)[frames]
    same = norm(np.diff(held.poses.positions, axis=0)).max(1) < 1e-9
    assert same[[0, -1]].all() and not same[1:-1].any()


@pytest.mark.parametrize("seed", range(5))
def test_uneven_keys_span_the_clip_and_keep_apart(seed):
    frames = keying.unevenly(40 + 20 * seed, 9.0, np.random.default_rng(seed))
    assert frames[0] == 0 and frames[-1] == 39 + 20 * seed and np.diff(frames).min() >= keying.SHORTEST_GAP
