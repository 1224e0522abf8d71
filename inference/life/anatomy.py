"""Keep a sampled residual to what a body can do: on its feet, with hinged elbows, and falling freely in the air."""

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, Z, dot, norm, runs, smooth, smoothstep, unit, widen
from ...motion.body import HUMAN, LEG
from ...motion.path import Path
from ...motion.skeleton import FPS, Clip
from ...planning.gaps import SAME_PLACE, lowest
from . import residual

LONGEST_STRIDE_FLIGHT = 6  # frames; longer in the air is a jump
ON_FLOOR_SHARE = 0.25  # of the residual, for a body that rests on more than its feet
RISE_SHARE = 0.7  # of the hips' rise and fall, of which an engine's steps already have most
RESTING_SHARE = 0.1  # of an arm's residual, while its hand rests on the body
TOUCHING = 0.22  # metres from a wrist to the bone inside what it rests on
HANGING_ELBOW, TIGHTEST_ELBOW = 0.6, 2.6  # radians of bend
HOLD_TURN = 0.125  # radians that a joint of the trunk or an arm may stray in a hold
SLACK = 0.05  # metres short of straight, from which a leg takes up all of the hips' movement by bending
PROPS = [0, *(arm.end for arm in HUMAN.arms), *(leg.joints[1] for leg in HUMAN.legs)]  # hips, hands and knees


def leeway(clip: Clip, key_frames: Array) -> Array:
    """(frames, channels): the share of a residual that the clip can take."""
    clearance = clip.poses.positions[:, PROPS, 2].min(1) - lowest(clip)
    share = ON_FLOOR_SHARE + (1 - ON_FLOOR_SHARE) * smooth(smoothstep((clearance - 0.1) / 0.15), 3.0)
    jumping = np.zeros(len(clip))
    for start, stop in runs(np.asarray(clip.contacts).max((1, 2)) < 0.5):
        jumping[start:stop] = stop - start > LONGEST_STRIDE_FLIGHT
    shares = np.tile(share[:, None], residual.CHANNELS)
    shares[:, -3:] *= 1 - smooth(widen(jumping, 4), 2.0)[:, None]
    shares[:, -1] *= RISE_SHARE
    for arm, resting in zip(HUMAN.arms, _resting_hands(clip, key_frames).T):
        joints = np.isin([*residual.JOINTS, -1], [HUMAN.skeleton.parents[arm.joints[0]], *arm.joints])
        shares[:, np.repeat(joints, 3)] *= 1 - (1 - RESTING_SHARE) * smooth(widen(resting, 3), 1.5)[:, None]
    return shares


def held_in(clip: Clip, sampled: Array, key_frames: Array, path: Path | None) -> Array:
    """The residual, kept small between two equal poses. The animator has said that nothing much happens there."""
    moves, limits = norm(np.diff(clip.poses.positions[key_frames], axis=0)).max(1), np.full(len(clip), 10.0)
    for start, end, move in zip(key_frames, key_frames[1:], moves):
        travel = 0 if path is None else path.speeds[start:end].sum() / FPS  # a lap's two ends are equal poses too
        limits[start : end + 1] = HOLD_TURN + 3 * max(move, travel)
    turns = sampled.reshape(len(clip), -1, 3)
    is_head = np.isin([*residual.JOINTS, -1], HUMAN.joints_of("neck", "head"))
    most = smooth(np.minimum(limits, 1.5), 2.0)[:, None] * np.where(is_head, 2.5, 1)
    return (turns / np.sqrt(1 + (norm(turns) / most) ** 2)[..., None]).reshape(sampled.shape)


def _resting_hands(clip: Clip, key_frames: Array) -> Array:
    """(frames, arms): 1 between two keys that have a hand in one place on the body, as folded arms do."""
    poses, resting = clip.poses[key_frames], np.zeros((len(clip), len(HUMAN.arms)))
    parents = np.array(HUMAN.skeleton.parents)
    for side, arm in enumerate(HUMAN.arms):
        shoulder, elbow, wrist = (poses.positions[:, joint] for joint in arm.joints)
        bones = np.setdiff1d(np.arange(1, len(parents)), arm.joints)
        starts, spans = (
            poses.positions[:, parents[bones]],
            poses.positions[:, bones] - poses.positions[:, parents[bones]],
        )
        away = wrist[:, None] - starts
        distances = norm(away - spans * (dot(away, spans) / dot(spans, spans)).clip(0, 1)[..., None])
        is_bent = dot(unit(elbow - shoulder), unit(wrist - elbow)) < np.cos(HANGING_ELBOW)
        touching = (distances < TOUCHING) & is_bent[:, None]
        places = quat.rotate(quat.inv(poses.rotations[:, parents[bones]]), away)
        stays = (touching[1:] & touching[:-1] & (norm(np.diff(places, axis=0)) < SAME_PLACE)).any(1)
        for start, end in zip(key_frames[:-1][stays], key_frames[1:][stays]):
            resting[start : end + 1, side] = 1
    return resting


def with_hinged_elbows(clip: Clip, sampled: Array) -> Array:
    """The residual, with each forearm only twisting, and bending within its range."""
    turns = sampled.reshape(len(clip), -1, 3).copy()
    for arm in HUMAN.arms:
        elbow, straight = arm.joints[1], unit(HUMAN.skeleton.offsets[arm.end])
        along, turn = quat.rotate(clip.rotations[:, elbow], straight), turns[:, residual.JOINTS.index(elbow)]
        bent = np.arctan2(dot(along, np.cross(arm.hinge, straight)), dot(along, straight))
        bend = dot(turn, arm.hinge)
        room = np.maximum(np.where(bend < 0, bent, TIGHTEST_ELBOW - bent), 1e-6)
        turn[:] = (room * np.tanh(bend / room))[:, None] * arm.hinge + dot(turn, along)[:, None] * along
    return turns.reshape(sampled.shape)


def sunk(clip: Clip, rise: Array) -> Clip:
    """The clip with its hips raised by so much on each frame, and its legs bent to keep the feet where they were."""
    world, positions = clip.poses.rotations.copy(), clip.poses.positions + rise[:, None, None] * Z
    for leg in HUMAN.legs:
        ik.reach(world, positions, leg.joints, leg.hinge, clip.poses.positions[:, leg.end])
    return clip.with_world(world, positions[:, 0])


def on_feet_of(base: Clip, moved: Clip, key_frames: Array) -> Clip:
    """`moved`, with its legs bent to put the feet where `base` has them.

    A knee that is nearly straight turns a long way for a small change of reach. So the hips ride over such a leg while
    it bears weight, and while it swings its foot goes with the hips.
    """
    tops, ankles = [leg.joints[0] for leg in HUMAN.legs], base.poses.positions[:, [leg.end for leg in HUMAN.legs]]
    before, after = (norm(each.poses.positions[:, tops] - ankles) for each in (base, moved))
    slack = np.maximum(LEG - before, 1e-6)
    change = (after - before) * np.clip(slack / SLACK, 0.2, 1)
    allowed = before + np.where(change > 0, 0.7 * slack * np.tanh(change / (0.7 * slack)), change)
    planted = smooth(widen(np.asarray(base.contacts).max(-1), 2), 1.5)
    rise = (allowed - after + (1 - planted) * SLACK).min(1) * planted.max(1)
    rise = residual.pinned(smooth(np.minimum(rise, smooth(rise, 1.0)), 1.0)[:, None], key_frames)

    world = moved.poses.rotations.copy()
    for foot, leg in enumerate(HUMAN.legs):
        joints, top = [*leg.joints, leg.toe], moved.poses.positions[:, tops[foot]] + rise * Z
        world[:, joints] = base.poses.rotations[:, joints]
        positions = base.poses.positions + (top - base.poses.positions[:, tops[foot]])[:, None]
        reach = allowed[:, foot] + planted[:, foot] * (LEG - allowed[:, foot]).clip(min=0)
        ik.reach(world, positions, leg.joints, leg.hinge, top + ik.at_most(ankles[:, foot] - top, reach))
    return moved.with_world(world, moved.root + rise * Z)
