"""Many simulated bodies that follow takes and are pushed about: the environment of the balance policy."""

from typing import Any

import numpy as np

from ...motion import quat
from ...motion.arrays import Array, X, dot, norm
from ...motion.skeleton import FPS
from ...ragdoll import policy
from ...ragdoll.policy import State
from ...ragdoll.reference import Reference
from ...ragdoll.simulator import body as anatomy
from ...ragdoll.simulator import mujoco_model
from ...ragdoll.simulator.body import CHEST, FEET, STEERED, STEERED_ANGLES
from ...ragdoll.simulator.build import Build
from . import references
from .references import CELL, Takes

TILES = 6  # strips of ground that exist at a time, round the body
TILE_DEPTH = 0.2
EPISODE = 10 * FPS
LOST = 1.2  # metres from the reference
PUSHED = 0.4  # the share of episodes with pushes
PUSH_EVERY = 2.5 * FPS
REVISITED = 0.55  # the share of episodes that start shortly before a place where bodies have lately failed
RETURNING = 0.8  # m/s for each metre that a body has strayed, at which it should come back
FORGETTING = 0.9998


def _model(build: Build) -> Any:
    mujoco, spec = mujoco_model.library(), mujoco_model.body_spec(build)
    for geom in spec.geoms:  # an episode is over before anything but a foot or shin reaches the ground
        if not geom.parent.name.startswith(("foot", "shin")):
            geom.conaffinity = 0
            geom.contype *= geom.parent.name == "thigh.R"
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    for _ in range(TILES):
        tile = spec.worldbody.add_body(mocap=True)
        tile.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[1, CELL / 2, TILE_DEPTH], pos=[0, 0, -TILE_DEPTH])
    return spec.compile()


class Arena:
    def __init__(self, takes: Takes, count: int, seed: int) -> None:
        from mujoco.batch import MODEL_FIELDS, Batch

        mujoco, builds = mujoco_model.library(), references.bodies()
        models = [_model(each) for each in builds]
        self.sims = Batch(models[0], count, 0)  # on every core
        # A body that starts a take is given the fields in which that take's build differs from the others.
        tables = {name: np.array([getattr(each, name) for each in models]) for name in MODEL_FIELDS if "." not in name}
        self._fields = [(self.sims.expand(name), each) for name, each in tables.items() if (each != each[0]).any()]
        self._rises, self._soles, self._dampings, self._trusts = (
            np.array([getattr(each, name) for each in builds]) for name in ("rise", "sole", "damping", "trust")
        )
        self._bound = [self.sims.bind(name) for name in ("xpos", "xquat", "subtree_com", "sensordata")]
        self._limits = self.sims.expand("actuator_forcerange")
        self._velocity_stage = mujoco.mjtStage.mjSTAGE_VEL.value
        self.takes, self.random = takes, np.random.default_rng(seed)
        self.assist = 0.0  # the most that a new episode gets
        self.push = 0.0  # m/s, the hardest
        self.revisited = REVISITED
        self.take, self.frame, self.stop, self._pushing = (np.zeros(count, int) for _ in range(4))
        self._pushed, self.offsets = np.zeros(count, bool), np.zeros((count, policy.ACTIONS))
        self._uneven, self._trouble = takes.strips.any((1, 2)), np.full(takes.starts[-1] // FPS + 1, 0.01)
        self.restart(np.arange(count))

    def state(self) -> State:
        places, rotations, centres, velocity = self._bound
        body, builds = mujoco_model.BODY, self.takes.builds[self.take]
        moving = self.sims.qpos, self.sims.qvel, places[:, body], rotations[:, body]
        return State(*moving, centres[:, 1] - self._rises[builds], velocity, self._soles[builds])

    def restart(self, which: Array, frames: Array | None = None, length: int = EPISODE) -> None:
        """From the reference's own state, at `frames` or anywhere."""
        starts, motion, random = self.takes.starts, self.takes.motion, self.random
        anywhere = frames is None
        frames = self._draw(len(which)) if frames is None else frames
        self.take[which] = take = np.searchsorted(starts, frames, "right") - 1
        brief = starts[take + 1] - starts[take] <= references.BRIEF
        self.frame[which] = frames = np.where(brief, starts[take], np.minimum(frames, starts[take + 1] - FPS))
        self.stop[which] = np.minimum(frames + length, starts[take + 1] - 1)
        for values, table in self._fields:
            values[which] = table[self.takes.builds[take]]
        self.sims.state[which] = 0
        self.sims.qpos[which], self.sims.qvel[which] = motion.positions[frames], motion.velocities[frames]
        off = anywhere * (~self._uneven[take] & (random.random(len(which)) < 0.4))[:, None]  # as after a stumble
        self.sims.qpos[which, :2] += off * ~brief[:, None] * random.normal(0, 0.12, (len(which), 2))
        self.sims.qvel[which, :2] += off * random.normal(0, 0.15, (len(which), 2))
        self.offsets[which], self._pushing[which] = 0, 0
        self._pushed[which] = random.random(len(which)) < PUSHED
        limits = self.assist * random.random((len(which), 1)) ** 2 * mujoco_model.ASSIST_LIMITS
        self._limits[which, mujoco_model.ASSIST] = limits[..., None] * [-1, 1]
        self._lay_ground()
        self.sims.forward(which, self._velocity_stage)

    def _draw(self, count: int) -> Array:
        random, total = self.random, self.takes.starts[-1]
        weights = np.cumsum(
            np.minimum(self._trouble, 2.0)
        )  # a take that cannot be followed must not crowd out the rest
        hard = (np.searchsorted(weights, random.random(count) * weights[-1]) + random.random(count)) * FPS
        return (
            np.where(random.random(count) < self.revisited, hard.astype(int), random.integers(total, size=count))
            % total
        )

    def _lay_ground(self) -> None:
        hips = self.sims.qpos[:, :2]
        strips = np.clip(
            references.strip_of(hips[:, 1:] + CELL / 2) + np.arange(TILES) - TILES // 2, 0, references.CELLS - 1
        )
        found, places = self.takes.strips[self.take[:, None], strips], self.sims.mocap_pos
        places[..., 0], places[..., 1] = hips[:, :1], references.middle_of(strips)
        places[..., 2] = np.where(self._uneven[self.take, None], found[..., 0], -5.0)
        self.sims.mocap_quat = quat.from_axis_angle(X, np.arctan(found[..., 1]))

    def observe(self) -> Array:
        def ground(points: Array) -> Array:
            return references.heights(self.takes.strips, self.take[:, None, None], points[..., 1])

        self._wanted = self.takes.motion[self.frame]
        return policy.observe(self.state(), self._wanted, self.offsets, ground)

    def _shove(self) -> None:
        forces, random = self.sims.xfrc_applied[:, 1 + CHEST], self.random
        self._pushing -= 1
        forces[self._pushing <= 0] = 0
        new = np.flatnonzero(
            self._pushed & (self._pushing < -FPS) & (random.random(len(forces)) < 1 / (PUSH_EVERY - FPS))
        )
        self._pushing[new] = frames = random.integers(2, 9, len(new))
        angle = random.uniform(0, 2 * np.pi, len(new))
        size = self.push * random.uniform(0.15, 1, len(new)) * np.where(self._uneven[self.take[new]], 0.4, 1)
        forces[new, :2] = (
            np.column_stack([np.cos(angle), np.sin(angle)]) * (anatomy.MASS * size * FPS / frames)[:, None]
        )
        forces[new, 5] = random.normal(size=len(new)) * 0.08 * norm(forces[new, :2])

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """After `observe`. Gives the rewards, which bodies have failed, and which have run out of time."""
        before, ankles, earlier = self.offsets, self.state().places[:, FEET], self._wanted
        builds = self.takes.builds[self.take]
        self.offsets = policy.filtered(before, actions * self._trusts[builds, None], earlier)
        self.sims.ctrl = policy.inputs(self.state(), earlier, self.offsets)
        self.sims.qfrc_applied = policy.carried(earlier, self._dampings[builds])
        self._shove()
        self._lay_ground()
        self.sims.step(None, mujoco_model.SUBSTEPS, self._velocity_stage)
        self.frame += 1
        state, wanted = self.state(), self.takes.motion[self.frame]
        self.strayed = norm(state.centre - wanted.centre)
        failed = policy.has_fallen(state, wanted) | ~(self.strayed < LOST)
        self._trouble *= FORGETTING
        self._trouble[np.maximum(self.frame - 5 * FPS // 2, self.takes.starts[self.take])[failed] // FPS] += 1
        slips = (state.places[:, FEET] - ankles - wanted.feet + earlier.feet) * FPS
        reward = _tracking(state, wanted, earlier, slips, self._uneven[self.take])
        reward -= 0.3 * dot(self.offsets - before, self.offsets - before)
        return np.where(failed, 0.0, reward), failed, self.frame >= self.stop


def _tracking(state: State, wanted: Reference, earlier: Reference, slips: Array, is_uneven: Array) -> Array:
    """From 0 to 1. A tenth is for staying up, so that a stumble far from the reference still beats a fall."""
    miss = state.centre - wanted.centre
    angles = state.positions[:, STEERED_ANGLES] - wanted.positions[:, STEERED_ANGLES]
    rates = state.velocities[:, 6 + STEERED] - earlier.velocities[:, 6 + STEERED]
    # On the level the feet belong under the body, wherever that is. On steps they belong on their treads.
    drift = miss * np.where(is_uneven[:, None], [1, 0, 0], [1, 1, 0])
    stance = (state.places[:, FEET] - wanted.feet - drift[:, None]) * [1, 1, 2]
    turns = 4 * (1 - dot(state.rotations, wanted.rotations) ** 2)  # about the squared angle
    terms = (
        (0.12, norm(miss) / 0.15),
        (0.08, norm(miss) / 0.6),
        (0.1, 2.5 * norm(state.velocity - wanted.velocity + RETURNING * policy.leashed(miss))),
        (0.15, norm(stance).mean(1) / 0.08),
        (0.1, norm(slips).mean(1) / 0.4),
        (0.15, 15 * turns[:, :2].sum(1)),
        (0.05, 12 * turns[:, FEET].mean(1)),
        (0.1, 3 * dot(angles, angles)),
        (0.05, dot(rates, rates) / 25),
    )
    return np.asarray(0.1 + sum(weight * np.exp(-error) for weight, error in terms))
