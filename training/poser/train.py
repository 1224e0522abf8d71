"""Train the poser on single frames of capture, with random sets of targets."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...inference.poser.features import AIM, JOINTS, PLACE, ROTATION, WIDTH, centres, describe
from ...motion import quat
from ...motion.arrays import Array
from ...motion.body import HUMAN, mirror
from ...motion.skeleton import joined
from ...motion.targets import PARTS
from ..data.corpus import Sample
from ..loop.fit import Schedule, device_name, fit
from ..pack.export import to_onnx
from .network import Poser

BATCH, CHECKED = 1024, 4096
EVERY = 6  # frames between the poses that are kept
RARITY = 0.45  # 0 draws poses as often as they were captured, and 1 draws every kind of pose equally often
ASKEW = 0.45  # radians, the deviation of a body's heading from the one that the poser is told
ROTATION_WEIGHT = 0.12  # metres of position that are worth a radian
GIVEN_WEIGHT = 2.0  # extra, for a joint whose place is given

HANDS, FEET, TRUNK = (
    np.array([name.startswith(starts) for name in PARTS]) for starts in ("HAND", "FOOT", ("HIPS", "CHEST", "HEAD"))
)
# Takes (poses, axes, joints), for one component, to the joints' places about the hips.
_REACH = np.zeros((3, len(HUMAN.skeleton), len(HUMAN.skeleton)), np.float32)
for _joint, _parent in list(enumerate(HUMAN.skeleton.parents))[1:]:
    _REACH[..., _joint] = _REACH[..., _parent]
    _REACH[:, _parent, _joint] += HUMAN.skeleton.offsets[_joint]


@dataclass(frozen=True, eq=False)
class Pool:
    """Poses that stand at the origin and face -Y."""

    axes: Array  # (poses, axes, components, joints)
    places: Array  # (poses, components, joints)
    odds: Array  # summed, from pose to pose

    @classmethod
    def of(cls, samples: list[Sample]) -> "Pool":
        samples = [each for each in samples if each.level_floor] or samples
        clips = [each.clip[::EVERY] for each in samples]
        weights = np.repeat([each.weight for each in samples], [len(each) for each in clips])
        clip = joined(clips)
        turns = quat.yaw(-quat.heading(clip.rotations[:, 0]))
        clip = clip.moved(turns, -quat.rotate(turns, clip.root * [1, 1, 0]))
        sides = [each.poses for each in (clip, mirror(clip))]
        axes = np.concatenate([quat.to_matrix(each.rotations).astype(np.float32) for each in sides])
        places = np.concatenate([each.positions for each in sides]).astype(np.float32)
        odds = np.tile(weights, 2) / _crowding(places, np.tile(weights, 2)) ** RARITY
        return cls(axes.transpose(0, 3, 2, 1).copy(), places.transpose(0, 2, 1).copy(), np.cumsum(odds / odds.sum()))

    def draw(self, given: Array, random: np.random.Generator, device: str) -> list[Tensor]:
        """Features, and then the true axes and places, and which joints' places were given."""
        rows = np.searchsorted(self.odds, random.random(len(given))).clip(max=len(self.odds) - 1)
        turns = quat.to_matrix(quat.yaw(random.normal(0, ASKEW, len(rows)))).astype(np.float32)
        axes, places = turns[:, None] @ self.axes[rows], turns @ self.places[rows]
        targets = places[..., JOINTS].swapaxes(1, 2)
        # Rigs have other proportions than the model's, so their targets are never quite a captured pose's.
        targets = targets + random.normal(size=targets.shape) * 0.03 * random.random((len(rows), 1, 1)) ** 2
        features = describe(targets, axes[..., JOINTS].transpose(0, 3, 2, 1), given)
        placed = np.zeros((len(rows), places.shape[2]))
        placed[:, JOINTS] = given[..., PLACE]
        arrays = (features, axes, places - centres(targets, given)[..., None], placed)
        return [torch.from_numpy(each.astype(np.float32, copy=False)).to(device) for each in arrays]


def _crowding(places: Array, weights: Array) -> Array:
    """The weight of all the poses that have their head and hands in about the same places as each."""
    parts = [JOINTS[list(PARTS).index(name)] for name in ("HIPS", "HEAD", "HAND_L", "HAND_R")]
    cells = np.floor(places[:, parts, 1:].reshape(len(places), -1) / 0.3).clip(-8, 7).astype(np.int64) + 8
    cell = np.unique(cells @ 16 ** np.arange(cells.shape[1]), return_inverse=True)[1]
    return np.bincount(cell, weights)[cell] + 10 * weights.mean()


def _random_targets(count: int, random: np.random.Generator) -> Array:
    """Flags for what is given. As when an animator poses, it is mostly the feet and a few other parts."""

    def some(odds: Array | float) -> Array:
        return random.random((count, len(PARTS))) < odds

    busy = random.random((count, 1)) ** 2
    given = np.zeros((count, len(PARTS), 3), bool)
    given[..., PLACE] = some(0.92 * FEET + 0.62 * HANDS + busy * np.where(TRUNK, 0.75, 0.5 * ~(HANDS | FEET)))
    given[:, 0, PLACE] |= ~given[..., PLACE].any(1)
    planted = FEET * (random.random((count, 1)) < 0.6)
    given[..., ROTATION] = some(busy * np.where(HANDS | TRUNK | FEET, 0.4, 0.1) + planted * given[..., PLACE])
    given[..., AIM] = some(0.03 + 0.1 * busy + 0.1 * (np.array(list(PARTS)) == "HEAD"))
    return given


def build(weights: dict[str, Tensor] | None, small: bool) -> Poser:
    """A network of the size that `weights` have. Without any, the full one, or one that a CPU can train."""
    return Poser(len(weights["trunk.embed.bias"]) if weights else 224 if small else 512)


def graphs(net: Poser) -> dict[str, bytes]:
    return {"poser.onnx": to_onnx(net, lambda x: net(x["features"]), {"features": torch.zeros(2, WIDTH)}, True)}


def used(samples: list[Sample]) -> str:
    return (
        f"It learns from every {EVERY}th frame of the takes on a level floor, mirrored too, with rare poses drawn more "
        "often. Each pose is given by a random set of places, rotations and aims. The scores are on the validation "
        "performers, if there are any, drawn in the same way. `any_cm` is the mean distance of a joint from the truth "
        "for random targets. `ends_cm` is that of the hips, head, elbows and knees, given only wrists and ankles."
    )


def _errors(net: Poser, features: Tensor, axes: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """(poses, joints): each joint's distance from the truth, and roughly its angle from it."""
    root, guessed = net(features)
    reach = torch.from_numpy(_REACH).to(features.device).flatten(0, 1)
    missed = root[..., None] + guessed.transpose(1, 2).flatten(2) @ reach - places
    return (missed.square().sum(1) + 1e-5).sqrt(), ((guessed - axes).square().sum((1, 2)) / 2 + 1e-3).sqrt()


def train(net: Poser, samples: list[Sample], plan: Schedule) -> None:
    device, random = device_name(), np.random.default_rng(0)
    training = [each for each in samples if each.split == "train"]
    pool, held_out = Pool.of(training), Pool.of([each for each in samples if each.split == "validation"] or training)
    ends = np.zeros((CHECKED, len(PARTS), 3), bool)
    ends[:, HANDS | FEET, PLACE] = True
    checks = [held_out.draw(given, random, device)[:3] for given in (_random_targets(CHECKED, random), ends)]
    judged = [joint for name, joint in zip(PARTS, JOINTS) if not name.startswith(("HAND", "FOOT", "CHEST"))]
    net.to(device)

    def loss() -> Tensor:
        random = np.random.default_rng(int(torch.randint(2**62, ())))
        features, axes, places, placed = pool.draw(_random_targets(BATCH, random), random, device)
        distances, angles = _errors(net, features, axes, places)
        return 10 * (distances * (1 + GIVEN_WEIGHT * placed) + ROTATION_WEIGHT * angles).mean()

    def scores() -> dict[str, float]:
        at_random, from_ends = (100 * _errors(net, *each)[0] for each in checks)
        found = {"any_cm": float(at_random.mean()), "ends_cm": float(from_ends[:, judged].mean())}
        return {"score": sum(found.values()), **found}

    fit(net, loss, scores, plan, record=False)
