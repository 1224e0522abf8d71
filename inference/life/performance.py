"""Add a performance to an engine's clip: sampled life, the dials of a walk, overlap, and the drift of moving holds.

Each is a residual on the trunk, head and arms. They are summed, and the legs are then bent to keep the feet.
"""

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, norm, smooth, smoothstep, unit, widen
from ...motion.body import HUMAN
from ...motion.request import Keys, Request
from ...motion.skeleton import FPS, Clip
from . import anatomy, residual
from .features import HELD_WITHIN

LEAN_SHARES = {"hips": 0.5, "spine": 0.25, "spine1": 0.25, "neck": -0.25, "head": -0.3}  # the gaze stays nearly level
HANGING = -0.6  # of the lean, by which the arms turn back to the vertical
LEADS = {"head": 1.0, "neck": 1.0, "chest": 0.7, "spine": 0.7, "upper_arm": -0.7, "forearm": -1.0, "hand": -1.4}
ANTICIPATION, SETTLE = 0.17, 0.22  # of the move, against an eased curve. It goes about 7% past either pose
MOST_LEAD, ON_THE_SPOT = 4.0, 0.3  # frames by which the head leads, and metres that the hips may go
NEARLY_HELD = 0.15  # metres, for every joint, between the two keys of a moving hold
DRIFT = 0.035  # metres that the part which moved most goes on, in a hold of a second or more
SETTLING = {"spine1": 0.4, "chest": 0.4, "head": 0.6}  # a hold with no move beside it sinks forward by these shares


def performed(clip: Clip, request: Request, life: Array | None) -> Clip:
    """`request` has the animator's keys, without those that stand for a style."""
    keys, total = request.keys, np.zeros((len(clip), residual.CHANNELS)) if life is None else life
    directed = (
        _walk_dials(clip, total, request) + _drifts(clip, request) + (0 if life is None else _overlap(clip, request))
    )
    if directed.any():
        directed = residual.zero_on_keys(directed, keys) if keys else directed
        # Life never bends a straight knee much. A bounce must, so its share of the hips' drop is made first.
        clip, directed[:, -1] = anatomy.sunk(clip, directed[:, -1] / residual.SHIFT_SCALE), 0
    elif life is None:
        return clip
    placed = np.zeros(0, int) if keys is None else keys.frames[keys.known[:, -1]]
    return anatomy.on_feet_of(clip, residual.added(clip, anatomy.with_hinged_elbows(clip, total + directed)), placed)


def _moves(keys: Keys) -> Array:
    """The furthest that any joint goes from each key pose to the next."""
    return norm(np.diff(keys.poses.poses.positions, axis=0)).max(1)


def _channels(name: str) -> slice:
    first = 3 * residual.JOINTS.index(HUMAN.skeleton.index(name))
    return slice(first, first + 3)


def _walk_dials(clip: Clip, life: Array, request: Request) -> Array:
    """Bounce, arm swing and lean, on the frames on which the body travels."""
    change = np.zeros((len(clip), residual.CHANNELS))
    if not any(map(request.is_dialled, ("bounce", "arm_swing", "lean"))):
        return change
    clip = residual.added(clip, life)
    bounce, swing, lean = (smooth(request.dial(name), 3.0) for name in ("bounce", "arm_swing", "lean"))
    bob = clip.root[:, 2] - smooth(clip.root[:, 2], 8.0)
    # A leg that is nearly straight cannot lift the hips further, so a change of bounce only ever lowers them.
    rise = (bounce - 1) * bob
    change[:, -1] = (rise - smooth(widen(rise, 12), 6.0)) * residual.SHIFT_SCALE
    for side in "LR":
        for name in (f"clavicle.{side}", f"upper_arm.{side}", f"forearm.{side}"):
            own = quat.unroll(clip.rotations[:, HUMAN.skeleton.index(name)])
            about_mean = quat.to_rotvec(quat.mul(own, quat.inv(unit(smooth(own, 16.0)))))
            change[:, _channels(name)] = (swing - 1)[:, None] * about_mean
        change[:, _channels(f"upper_arm.{side}").start] += HANGING * lean
    for name, share in LEAN_SHARES.items():
        change[:, _channels(name).start] += share * lean
    speeds = norm(np.gradient(smooth(clip.root[:, :2], 5.0), axis=0)) * FPS
    return change * smoothstep((speeds - 0.1) / 0.4)[:, None]


def _overlap(clip: Clip, request: Request) -> Array:
    """A move from or to a held pose draws back first, and settles last. The head leads it and the hands follow.

    Capture has too few such moves for the life model to learn this.
    """
    change, time = np.zeros((len(clip), residual.CHANNELS)), np.arange(len(clip))
    if request.keys is None or (whole := request.keys[request.keys.whole]).frames.size < 3:
        return change
    is_held = np.pad(_moves(whole) < HELD_WITHIN, 1)
    stays, lengths = norm(np.diff(whole.poses.root[:, :2], axis=0)) < ON_THE_SPOT, np.diff(whole.frames)
    is_soft = ~np.isin(whole.frames, request.impacts)
    is_move = ~is_held[1:-1] & (is_held[:-2] | is_held[2:]) & stays & is_soft[:-1] & is_soft[1:] & (lengths <= 2 * FPS)
    shift, amount = np.zeros(len(clip)), np.minimum(request.dial("life"), 1.5)
    for gap in np.flatnonzero(is_move):
        frames, share = slice(*whole.frames[gap : gap + 2]), np.arange(lengths[gap]) / lengths[gap]
        shift[frames] = min(0.2 * lengths[gap], MOST_LEAD) * np.sin(np.pi * share) ** 2 * amount[frames]
        back, beyond = (np.sin(np.pi * np.clip(each, 0, 1)) ** 2 for each in (share / 0.42, (1 - share) / 0.46))
        further = SETTLE * beyond * is_held[gap + 2] - ANTICIPATION * back * is_held[gap]
        move = residual.between(whole.poses[gap : gap + 1], whole.poses[gap + 1 : gap + 2])[:, 3:-3]
        change[frames, 3:-3] = np.outer(further * amount[frames] * smoothstep((lengths[gap] - 6) / 8), move)
    for role, lead in LEADS.items() if shift.any() else ():
        for joint in HUMAN.joints_of(role):
            shifted = quat.interpolate(time, clip.rotations[:, joint], time + lead * shift)
            change[:, _channels(HUMAN.skeleton.names[joint])] += quat.to_rotvec(
                quat.mul(shifted, quat.inv(clip.rotations[:, joint]))
            )
    return change


def _drifts(clip: Clip, request: Request) -> Array:
    """In a moving hold, the body goes on a little in the way that it came, and settles back onto the second key."""
    change = np.zeros((len(clip), residual.CHANNELS))
    if request.keys is None or not len(request.drifts):
        return change
    whole = request.keys[request.keys.whole]
    marked = np.isin(whole.frames, request.drifts)
    for gap in np.flatnonzero((_moves(whole) < NEARLY_HELD) & (marked[:-1] | marked[1:])):
        start, end = whole.frames[gap : gap + 2]
        share = np.linspace(0, 1, end - start + 1)
        shape = np.sin(np.pi * share**0.7) ** 2 * min((end - start) / FPS, 1) ** 0.5
        change[start : end + 1] = shape[:, None] * _onward(whole, int(gap))
    return change


def _onward(whole: Keys, gap: int) -> Array:
    """The residual that carries a held pose on from the move before it, or else away from the move after it."""
    for held, others in ((gap, np.arange(gap)[::-1][:8]), (gap + 1, np.arange(gap + 2, len(whole.frames))[:8])):
        pose = whole.poses[held : held + 1]
        moves = norm(whole.poses[others].poses.positions - pose.poses.positions).max(1) if len(others) else np.zeros(1)
        if moves.max() > 0.005:
            origin = others[np.argmax(moves >= min(NEARLY_HELD / 2, moves.max()))]
            away = -residual.between(pose, whole.poses[origin : origin + 1])
            away[:, :3] = away[:, -3:] = 0  # the hips stay over the feet
            if (
                reach := norm(residual.added(pose, 0.1 * away).poses.positions - pose.poses.positions).max() * 10
            ) > 0.004:
                return away[0] * DRIFT / reach
    sinking = np.zeros(residual.CHANNELS)
    for name, share in SETTLING.items():
        sinking[_channels(name).start] = 3 * DRIFT * share
    return sinking
