"""One simulation: the body among its colliders, stepped a frame at a time."""

from dataclasses import dataclass, replace

import numpy as np

from ...motion.arrays import Array, Z, norm
from ...motion.body import SIDES
from ...motion.errors import FootfallError
from ...motion.skeleton import FPS
from ..policy import State
from . import body, mujoco_model
from . import colliders as props
from .build import Build
from .colliders import ANIMATED, FIXED, OWN, Collider
from .mujoco_model import ASSIST, BODY, WORLD

HAND = 0.1  # of a forearm's shape
RUNAWAY = 400.0  # m/s or radians a second
CRUSHED = 0.1  # a contact that stays this deep cannot be resolved
SLACK = 0.03  # the share of its damping that a limp joint keeps
STEP_UP = 0.45  # over a point, from where the ground under it is looked for

_POSITIONS, _FREEDOMS = body.POSITIONS, 6 + body.FREEDOMS


@dataclass(frozen=True, eq=False)
class Touch:
    collider: int  # -1 for the level floor
    segment: int
    normal: Array  # the way that it pushes the body
    depth: float


class Diverged(Exception):
    def __init__(self, collider: int) -> None:
        self.collider = collider  # the likeliest cause, or -1


class World:
    def __init__(self, build: Build, colliders: list[Collider], floor: float) -> None:
        self._mujoco = mujoco = mujoco_model.library()
        self.build, spec = build, mujoco_model.body_spec(build)
        for geom in spec.geoms:
            geom.group = OWN
        spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SPECULATIVE  # or what is fast would pass through things
        plane = spec.worldbody.add_body(mocap=True).add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        plane.group = FIXED
        geoms = [props.add(spec, each) for each in colliders]
        try:
            self.model = model = spec.compile()
        except ValueError as error:
            raise FootfallError(
                f"MuJoCo cannot use the shape of one of the colliders ({error}). Give them simpler, thicker meshes."
            ) from error
        self.data, self.colliders = mujoco.MjData(model), colliders
        self._owner = np.full(model.ngeom, -1)
        for number, own in enumerate(geoms):
            self._owner[[geom.id for geom in own]] = number
        self._segment = np.where(model.geom_group == OWN, model.geom_bodyid - 1, -1)
        self.moving = [number for number, each in enumerate(colliders) if each.group != FIXED]
        self._rates = [props.rates_of(colliders[number]) for number in self.moving]
        self._full = [
            each.copy() for each in (model.actuator_gainprm, model.actuator_biasprm, model.actuator_forcerange)
        ]
        self._affinity, self._hit = model.geom_conaffinity.copy(), np.zeros(1, np.int32)
        self._hulls = np.flatnonzero((self._segment >= 0) & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH))
        self._forearms = np.isin(self._segment, [body.SKELETON.index(f"forearm.{side}") for side in SIDES])
        self._forearms[self._hulls] = False
        self._forearm_size = model.geom_size[self._forearms, 1]
        self.set_shapes(False, False)
        self._crushed, self.assist_used = 0, np.zeros(6)
        self._strength, self._friction = 1.0, mujoco_model.FRICTION
        self.touches: list[Touch] = []
        self._place_colliders(0)
        self.set_floor(floor)

    def set_floor(self, height: float) -> None:
        self.floor = self.data.mocap_pos[0, 2] = height
        self._mujoco.mj_kinematics(self.model, self.data)

    def start(self, positions: Array, velocities: Array) -> None:
        self.data.qpos[:_POSITIONS], self.data.qvel[:_FREEDOMS] = positions, velocities
        self._place_colliders(0)
        self._mujoco.mj_forward(self.model, self.data)
        self.touches = self._touches()

    def save(self) -> tuple[Array, int]:
        parts = self._mujoco.mjtState.mjSTATE_INTEGRATION
        saved = np.empty(self._mujoco.mj_stateSize(self.model, parts))
        self._mujoco.mj_getState(self.model, self.data, saved, parts)
        return saved, self._crushed

    def restore(self, saved: tuple[Array, int]) -> None:
        self._mujoco.mj_setState(self.model, self.data, saved[0], self._mujoco.mjtState.mjSTATE_INTEGRATION)
        self._mujoco.mj_forward(self.model, self.data)
        self.touches, self._crushed = self._touches(), saved[1]

    def state(self) -> State:
        data = self.data
        found = (data.qpos[:_POSITIONS], data.qvel[:_FREEDOMS], data.xpos[BODY], data.xquat[BODY])
        moving = (each[None].copy() for each in (*found, data.subtree_com[1] - self.build.rise, data.sensordata))
        return replace(State(*moving), sole=self.build.sole)

    def collider_poses(self) -> Array:
        """(moving colliders, 7): place and rotation."""
        return self.data.qpos[_POSITIONS:].reshape(-1, 7).copy()

    def set_motors(self, strength: float, assist_limits: Array) -> None:
        model = self.model
        model.actuator_forcerange[ASSIST] = (assist_limits * [1, 1, 1, *self.build.assist_gains[3:]])[:, None] * [-1, 1]
        if strength == self._strength:
            return
        self._strength = strength
        for values, full in zip(
            (model.actuator_gainprm, model.actuator_biasprm, model.actuator_forcerange), self._full
        ):
            values[:-6] = full[:-6] * strength
        model.dof_damping[6:_FREEDOMS] = self.build.damping * max(strength, SLACK)

    def set_friction(self, friction: float) -> None:
        if friction == self._friction:
            return
        self._friction, own = friction, self._segment >= 0
        self.model.geom_priority[own], self.model.geom_friction[own, 0] = (
            2 * (friction < mujoco_model.FRICTION),
            friction,
        )

    def set_shapes(self, loose: bool, rising: bool) -> None:
        """A loose body's limbs meet one another and its trunk, where a driven one's go where the animation puts them.

        The skin meets the world, and the cores meet each other. Only a loose body has skin on its legs, hair and tail,
        over which a walk would trip. One that is getting up may cross its legs, and leans on its wrists.
        """
        model, own = self.model, self._segment >= 0
        others = mujoco_model.TRUNK | mujoco_model.LEFT_LEG | mujoco_model.RIGHT_LEG
        meets = np.full(model.ngeom, WORLD) if rising else self._affinity | (others & ~model.geom_contype) * loose
        hulls = sorted(self.build.hulls, key=lambda each: each.segment)
        is_on = [
            loose or not (each.is_loose or each.segment >= body.FEET[0] - 2 or (rising and each.is_hand))
            for each in hulls
        ]
        meets[
            np.isin(self._segment, [each.segment for each, on in zip(hulls, is_on) if on and not each.is_loose])
        ] &= ~WORLD
        meets[self._hulls] = np.array(is_on, int) * WORLD
        model.geom_conaffinity[own] = meets[own]
        model.body_conaffinity[BODY] = np.bitwise_or.reduceat(meets[own], model.body_geomadr[BODY] - np.argmax(own))
        model.geom_size[self._forearms, 1] = np.maximum(self._forearm_size - HAND * rising, 0.01)

    def _place_colliders(self, frame: int) -> None:
        positions, velocities = self.data.qpos[_POSITIONS:].reshape(-1, 7), self.data.qvel[_FREEDOMS:].reshape(-1, 6)
        for row, (number, rates) in enumerate(zip(self.moving, self._rates)):
            each = self.colliders[number]
            if each.places is not None and each.turns is not None and (each.release is None or frame <= each.release):
                positions[row], velocities[row] = (*each.places[frame], *each.turns[frame]), rates[frame]

    def step(self, frame: int, inputs: Array, torques: Array, push: Array, fineness: int = 1) -> None:
        """From `frame` to the next. `push` is a force on the chest."""
        mujoco, model, data = self._mujoco, self.model, self.data
        self._place_colliders(frame)
        data.ctrl[:], data.qfrc_applied[:_FREEDOMS], data.xfrc_applied[1 + body.CHEST, :3] = inputs, torques, push
        steps = mujoco_model.SUBSTEPS * fineness
        model.opt.timestep = 1 / FPS / steps
        before = self.touches, self.collider_poses()[:, :3] - data.qpos[:3]
        try:
            mujoco.mj_step(model, data, steps)
            self.assist_used = data.actuator_force[ASSIST].copy()
            if not (sane := np.abs(data.qvel) < RUNAWAY).all():
                at = int(np.argmin(sane)) - _FREEDOMS
                raise Diverged(self._suspect(*before) if at < 0 else self.moving[at // 6])
            mujoco.mj_forward(model, data)
        except mujoco.FatalError as error:
            raise Diverged(self._suspect(*before)) from error
        self.touches = self._touches()
        self._crushed = (self._crushed + 1) * any(each.depth > CRUSHED for each in self.touches)
        if self._crushed > 3:
            raise Diverged(self._suspect(self.touches, before[1]))

    def _suspect(self, touches: list[Touch], away: Array) -> int:
        """The collider that presses hardest on the body, or else the moving one that is nearest."""
        if pressing := [each for each in touches if each.collider >= 0]:
            return max(pressing, key=lambda each: (each.collider in self.moving, each.depth)).collider
        return self.moving[np.argmin(norm(away))] if self.moving else -1

    def _touches(self) -> list[Touch]:
        """The body's contacts with anything else."""
        contact, found = self.data.contact, []
        geoms, normals = contact.geom, contact.frame[:, :3].copy()
        rows = zip(self._segment[geoms].tolist(), self._owner[geoms].tolist(), normals, contact.dist.tolist())
        for (first, second), owners, normal, distance in rows:
            if (first < 0) != (second < 0) and distance < 0.005:
                found.append(Touch(max(owners), max(first, second), normal if first < 0 else -normal, -distance))
        return found

    def is_still(self, collider: int, frame: int) -> bool:
        if collider < 0 or self.colliders[collider].group == FIXED:
            return True
        rates = self._rates[self.moving.index(collider)]
        return self.colliders[collider].group == ANIMATED and float(norm(rates[frame])) < 0.1

    def _ray(self, start: Array, direction: Array, groups: Array) -> float:
        return self._mujoco.mj_ray(self.model, self.data, start, direction, groups, 1, -1, self._hit)

    def ground(self, points: Array, upto: int = FIXED) -> Array:
        """The height of what is under each point now. Shapes count whose group is `upto` or an earlier one."""
        if not self.colliders:
            return np.full(points.shape[:-1], self.floor)
        groups = (np.arange(6) <= upto).astype(np.uint8)
        starts = points.reshape(-1, 3) + STEP_UP * Z
        drops = np.array([self._ray(start, -Z, groups) for start in starts])
        return np.where(drops < 0, self.floor, starts[:, 2] - drops).reshape(points.shape[:-1])

    def obstacle(self, start: Array, end: Array) -> int | None:
        """The fixed or animated collider that is between two points now, if any."""
        length = float(norm(end - start))
        distance = self._ray(start, (end - start) / length, np.array([1, 1, 0, 0, 0, 0], np.uint8)) if length else -1
        return int(self._owner[self._hit[0]]) if 0 <= distance <= length else None
