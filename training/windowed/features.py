"""From keys to what the in-betweening networks see: a guide motion, and each frame described in the guide's own frame.

This is exported into the ONNX graphs. Tensors are (batch, frames, ...).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...inference.windowed.inputs import INPUTS, JOINTS, WINDOW
from ...motion.body import HUMAN
from ..nn.kinematics import Kinematics, heading_of, turn, unit, yaw

FAR = 1000
ANKLES = [leg.end for leg in HUMAN.legs]
ENDS = [0, HUMAN.skeleton.index("head"), *(limb.end for limb in (*HUMAN.legs, *HUMAN.arms))]


@dataclass(frozen=True)
class Baseline:
    """The keys joined by straight lines, along the path if there is one."""

    axes: Tensor  # each joint's rotation, in the guide's frame
    root: Tensor  # world
    heading: Tensor
    positions: Tensor  # world
    before: Tensor  # the last whole key at or before each frame, or -FAR
    after: Tensor  # the next, or FAR
    features: Tensor

    def local(self, points: Tensor) -> Tensor:
        """World-space vectors in the guide's frame."""
        return turn(points, -self.heading)

    @property
    def freedom(self) -> Tensor:
        """None on a whole key, and one far from any."""
        frames = frame_numbers(self.before)
        return torch.tanh(torch.minimum(frames - self.before, self.after - frames) / 5)


def blank_inputs() -> dict[str, Tensor]:
    return {name: torch.ones(1, WINDOW, *shape) for name, shape in INPUTS.items()}


def frame_numbers(like: Tensor) -> Tensor:
    return torch.arange(like.shape[1], device=like.device).reshape(1, -1, *[1] * (like.dim() - 2))


def neighbours(flags: Tensor) -> tuple[Tensor, Tensor]:
    """For each frame, the last flagged frame up to it and the first from it on."""
    frames = frame_numbers(flags).float()
    before, after = torch.where(flags, frames, -float(FAR)), torch.where(flags, frames, float(FAR))
    reach = 1
    while reach < flags.shape[1]:  # a running maximum by doubling, since ONNX has none
        before = torch.cat([before[:, :reach], torch.maximum(before[:, reach:], before[:, :-reach])], 1)
        after = torch.cat([torch.minimum(after[:, :-reach], after[:, reach:]), after[:, -reach:]], 1)
        reach *= 2
    return before, after


def pick(values: Tensor, frames: Tensor) -> Tensor:
    index = frames.clamp(0, values.shape[1] - 1).long()
    return values.gather(1, index.reshape(*index.shape, *[1] * (values.dim() - index.dim())).expand_as(values))


def joints_of(values: Tensor, joints: list[int]) -> Tensor:
    """Indexing with a list would copy it from the CPU, which a recorded CUDA graph cannot do."""
    return torch.stack([values[:, :, joint] for joint in joints], 2)


def held(before: Tensor, after: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The two frames to blend, and the share of the second. Past the outermost key, both are that key."""
    first, last = torch.where(before < 0, after, before), torch.where(after >= FAR, before, after)
    return first, last, (frame_numbers(first) - first) / (last - first).clamp(min=1) * (last > first)


def clock(frames: Tensor) -> Tensor:
    """A count of frames, at several scales. A missing one reads as far away."""
    frames = frames.clamp(max=200.0)
    waves = [
        wave(frames / scale) * (frames < 200)
        for scale in (1.5, 3.0, 6.0, 12.0, 24.0)
        for wave in (torch.sin, torch.cos)
    ]
    return torch.stack([frames / 60, torch.exp(-frames / 2), torch.exp(-frames / 10), *waves], -1)


def step(values: Tensor, valid: Tensor) -> Tensor:
    """The change to the next frame."""
    change = (values[:, 1:] - values[:, :-1]) * valid[:, 1:].reshape(*valid[:, 1:].shape, *[1] * (values.dim() - 2))
    return torch.cat([change, change[:, -1:]], 1)


def squash(values: Tensor) -> Tensor:
    return values * torch.rsqrt(1 + values * values / 9)


def make_guide(kinematics: Kinematics, x: dict[str, Tensor]) -> Baseline:
    valid, known = x["valid"], x["known"] * x["valid"][..., None]
    whole = known.mean(-1, keepdim=True) > 0.999
    before, after = neighbours(torch.cat([known > 0.5, whole], -1))
    first, last, share = held(before, after)
    path = x["path"] * x["path_given"][..., None]
    on_path = torch.cat([path[..., :2], torch.zeros_like(path[..., :1])], -1)

    hips = kinematics.mul(yaw(-path[..., 2]), x["rotations"][:, :, 0])
    keys = torch.cat([hips[:, :, None], x["rotations"][:, :, 1:]], 2)
    a, b = pick(keys, first[..., :JOINTS]), pick(keys, last[..., :JOINTS])
    b = torch.where((a * b).sum(-1, keepdim=True) < 0, -b, b)
    local = unit(a + (b - a) * share[..., :JOINTS, None])
    off_path = turn(x["root"] - on_path, -path[..., 2])
    a, b = pick(off_path, first[..., JOINTS]), pick(off_path, last[..., JOINTS])
    root = turn(a + (b - a) * share[..., JOINTS, None], path[..., 2]) + on_path
    twist = heading_of(local[:, :, 0])
    heading = twist + path[..., 2]
    axes = kinematics.world_axes(
        torch.cat([kinematics.mul(yaw(-twist), local[:, :, 0])[:, :, None], local[:, :, 1:]], 2)
    )
    pose = kinematics.positions(axes, torch.zeros_like(root))
    positions = turn(pose, heading) + root[:, :, None]

    # Heights count from the keys' own lowest point, so that standing on a box is just standing.
    first, last, share, shares = first[..., -1], last[..., -1], share[..., -1], share[..., :-1]
    lowest = (
        torch.minimum(kinematics.soles(axes, pose)[..., 2].amin((-1, -2)), pose[..., 2].amin(-1) - 0.02) + root[..., 2]
    )
    base = torch.where(whole[..., 0], lowest, float(FAR)).amin(1, keepdim=True)
    start, end = pick(positions, first), pick(positions, last)
    gap = (last - first).clamp(min=1)
    travel = turn(end - start, -heading)
    moved = turn(step(joints_of(positions, ENDS), valid), -heading)
    spin = step(heading, valid)
    swing = pick(heading, last) - pick(heading, first)
    frames = frame_numbers(valid)
    targets = turn(x["targets"] - positions, -heading) * x["targets_given"][..., None]
    parts = [
        axes[..., :2, :],
        pose * 2,
        squash(joints_of(travel, ENDS) * 2),
        squash(travel[:, :, :1] / 4),
        squash((travel - travel[:, :, :1]) * 4),
        squash(joints_of(travel, ENDS) * 20 / gap[..., None, None]),
        squash(turn(joints_of(start - positions, ENDS), -heading) * 3),
        squash(turn(joints_of(end - positions, ENDS), -heading) * 3),
        squash(moved * 20),
        torch.stack([root[..., 2] - base, pick(lowest, first) - base, pick(lowest, last) - base], -1) * 3,
        torch.stack([spin.sin() * 15, swing.sin(), swing.cos(), share, share * (1 - share) * 4], -1),
        clock(frames - before[..., -1]),
        clock(after[..., -1] - frames),
        known,
        shares - share[..., None],
        torch.stack([x["path_given"], x["ground_given"], (x["ground"] - base) * x["ground_given"] * 3], -1),
        squash(turn(on_path - root, -heading)[..., :2] * 4) * x["path_given"][..., None],
        x["style"],
        squash(targets * 4),
        x["targets_given"],
    ]
    features = torch.cat([part.flatten(2) for part in parts], -1) * valid[..., None]
    return Baseline(axes, root, heading, positions, before[..., -1], after[..., -1], features)


def since_key(guide: Baseline, amounts: Tensor) -> tuple[Tensor, Tensor]:
    """The sum of `amounts` from the last whole key to each frame, and to the next whole key."""
    total = amounts.cumsum(1)
    start = pick(total, guide.before)
    return total - start, pick(total, guide.after) - start


def step_features(guide: Baseline, x: dict[str, Tensor]) -> Tensor:
    """What a schedule of steps tells each frame: the phase of each foot, and roughly where that puts it."""
    given = (x["planted_given"] * x["valid"])[..., None]
    planted = x["planted"] * given
    lifted = given - planted
    state = planted - lifted
    changed = torch.cat([torch.ones_like(state[:, :1]), (state[:, 1:] - state[:, :-1]).abs()], 1) > 0.5
    began, next_change = neighbours(changed)
    ends = torch.cat([next_change[:, 1:], torch.full_like(next_change[:, :1], FAR)], 1)
    ends = torch.minimum(ends, x["valid"].sum(1)[:, None, None])
    frames = frame_numbers(state)
    phase = (frames - began + 0.5) / (ends - began).clamp(min=1)

    # A foot covers its ground only while it is in the air.
    first, last, _ = held(guide.before, guide.after)
    ankles = joints_of(guide.positions, ANKLES)
    done, total = since_key(guide, lifted * (phase * (1 - phase)).clamp(min=0).sqrt())
    start, end = pick(ankles, first), pick(ankles, last)
    by_share = start + (end - start) * (done / total.clamp(min=1e-3))[..., None] - ankles
    by_share = by_share * (last > first)[..., None, None]
    # Or it stands under where the hips are in the middle of its stance.
    middle = (began + ends - 1) / 2
    by_stance = torch.stack([pick(guide.root, middle[..., foot]) - guide.root for foot in range(len(ANKLES))], 2)
    parts = [
        given,
        state,
        *(wave(phase * torch.pi) * flag for wave in (torch.sin, torch.cos) for flag in (planted, lifted)),
        *(torch.exp(-(frames - began) / scale) * state for scale in (3, 12)),
        *(torch.exp(-(ends - frames).clamp(min=0) / scale) * state for scale in (3, 12)),
        (ends - began).clamp(0, 60) / 20,
        squash(guide.local(by_share) * 4),
        squash(guide.local(by_stance) * 4) * planted[..., None],
        squash(guide.local(by_stance) * 4) * lifted[..., None],
    ]
    return torch.cat([part.flatten(2) for part in parts], -1) * given
