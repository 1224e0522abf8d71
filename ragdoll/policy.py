"""What the balance policy sees and does, and the assist. Training and baking share this, for any number of bodies."""

from dataclasses import dataclass

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.body import ANKLE_HEIGHT
from ..motion.path import Ground
from .reference import AHEAD, Reference, in_heading
from .simulator import body, mujoco_model
from .simulator.body import CHEST, FEET, PELVIS, STEERED, STEERED_ANGLES

ACTIONS = len(STEERED)
ACTION_SIZE = 0.5  # radians
FILTER = 0.4  # the share of a new action in the offsets
LEASH = 0.3  # a reference further off than this looks no further
# Where a foot feels for the ground: its heel, its toes, and two points ahead of them.
FEELERS = np.array([0.03, -0.16, -0.3, -0.5])

_AXES = [PELVIS, CHEST, *FEET]
_SWAP = np.array([0, 1, 2, *range(10, 17), *range(3, 10)])
_SWAP_SIGNS = np.array([1.0, -1.0, -1.0, *[1.0] * 14])


@dataclass(frozen=True, eq=False)
class State:
    positions: Array  # (bodies, POSITIONS)
    velocities: Array
    places: Array  # (bodies, segments, 3)
    rotations: Array  # (bodies, segments, 4)
    centre: Array
    velocity: Array
    sole: Array | float = -ANKLE_HEIGHT  # the height of each body's soles from its ankles


def _mirror_table() -> tuple[Array, Array]:
    """Where each number of an observation goes when left and right are exchanged, and its sign."""
    angles = (_SWAP, _SWAP_SIGNS)
    vector = (np.arange(3), np.array([-1.0, 1.0, 1.0]))
    spin = (np.arange(3), np.array([1.0, -1.0, -1.0]))
    pair = (np.array([3, 4, 5, 0, 1, 2]), np.tile(vector[1], 2))
    feelers = (np.roll(np.arange(2 * len(FEELERS)), len(FEELERS)), np.ones(2 * len(FEELERS)))
    blocks = [angles] * 5 + [vector] * 3 + [pair] * 2 + [vector, vector, pair] * 2 + [spin] * 3 + [feelers]
    blocks += [pair, vector, vector] * len(AHEAD)
    starts = np.cumsum([0, *(len(order) for order, _ in blocks)])
    return (
        np.concatenate([order + start for (order, _), start in zip(blocks, starts)]),
        np.concatenate([signs for _, signs in blocks]),
    )


_MIRROR, _MIRROR_SIGNS = _mirror_table()
OBSERVATIONS = len(_MIRROR)


def leashed(error: Array) -> Array:
    return error / np.maximum(norm(error) / LEASH, 1)[:, None]


def observe(state: State, wanted: Reference, offsets: Array, ground: Ground) -> Array:
    """(bodies, OBSERVATIONS). They are mirrored so that the left foot is the one that swings, which halves the task."""
    count = len(offsets)
    angles, rates = wanted.positions[:, STEERED_ANGLES], wanted.velocities[:, 6 + STEERED]
    feet, frames = state.places[:, FEET], quat.to_matrix(state.rotations[:, _AXES])
    stance = feet - state.centre[:, None]
    vectors = [
        leashed(wanted.centre - state.centre)[:, None],
        state.velocity[:, None],
        (wanted.velocity - state.velocity)[:, None],
        stance,
        wanted.feet - wanted.centre[:, None] - stance,
        frames[..., 1],
        frames[..., 2],
    ]
    tilts = quat.mul(wanted.rotations[:, :2], quat.inv(state.rotations[:, :2]))
    tilts = tilts[..., 1:] * np.copysign(2.0, tilts[..., :1])
    spin = frames[:, 0] @ state.velocities[:, 3:6, None]
    vectors += [tilts, spin.swapaxes(1, 2)]
    soles = feet + np.reshape(state.sole, (-1, 1, 1)) * frames[:, 2:, :, 2]
    points = soles[:, :, None] + FEELERS[:, None] * frames[:, 2:, None, :, 1]
    points[:, :, 2:, 2] = points[:, :, 1:2, 2]
    seen = np.hstack(
        [
            angles,
            rates,
            state.positions[:, STEERED_ANGLES] - angles,
            state.velocities[:, 6 + STEERED] - rates,
            offsets,
            in_heading(np.concatenate(vectors, 1), wanted.heading).reshape(count, -1),
            np.clip(points[..., 2] - ground(points), -0.3, 0.3).reshape(count, -1),
            wanted.future.reshape(count, -1),
        ]
    )
    return np.where(wanted.mirrored[:, None], seen[:, _MIRROR] * _MIRROR_SIGNS, seen).astype(np.float32)


def filtered(offsets: Array, actions: Array, wanted: Reference) -> Array:
    """The offsets to the motors' targets, after the policy has acted."""
    actions = np.where(wanted.mirrored[:, None], actions[:, _SWAP] * _SWAP_SIGNS, actions)
    return offsets + FILTER * (np.clip(actions, -3, 3) * ACTION_SIZE - offsets)


def inputs(state: State, wanted: Reference, offsets: Array, pull: float = 1.0) -> Array:
    """For every motor, the assist's included. Its force limits say how much it may do, and `pull` how far it draws
    the body along the ground to the reference."""
    controls = np.empty((len(offsets), body.FREEDOMS + 6))
    controls[:, :-6] = wanted.targets
    controls[:, STEERED] += offsets
    turn = quat.to_rotvec(quat.mul(quat.inv(state.rotations[:, PELVIS]), wanted.rotations[:, PELVIS]))
    error = np.hstack([leashed(wanted.positions[:, :3] - state.positions[:, :3]) * [pull, pull, 1], turn])
    controls[:, mujoco_model.ASSIST] = (
        mujoco_model.ASSIST_STIFFNESS * error + mujoco_model.ASSIST_DAMPING * wanted.velocities[:, :6]
    )
    return controls


def carried(wanted: Reference, damping: Array) -> Array:
    """Joint torques that cancel the damping at the reference's own speed, so that only a departure is damped."""
    return np.hstack([np.zeros((len(wanted), 6)), wanted.velocities[:, 6:] * damping])


def has_fallen(state: State, wanted: Reference) -> Array:
    """Whether the body is past saving: far lower over its feet than it is meant to be, or far more tilted."""
    height = state.centre[:, 2] - state.places[:, FEET, 2].min(1)
    meant = wanted.centre[:, 2] - wanted.feet[..., 2].min(1)
    ups = quat.to_matrix(np.array([state.rotations[:, CHEST], wanted.rotations[:, CHEST]]))[..., 2]
    return np.asarray((height < meant - 0.27) | ((ups[0] * ups[1]).sum(-1) < 0.45))
