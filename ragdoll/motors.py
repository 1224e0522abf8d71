"""Work the motors and the assist for one frame. Every outside force that the body is given is set here."""

from pathlib import Path

import numpy as np

from ..inference.runtime import packs
from ..motion import contacts, stances
from ..motion.arrays import Array, norm, smoothstep
from ..motion.skeleton import Clip
from ..retarget.figure import Figure
from . import policy, reference
from .policy import State
from .recovery import STARTLED
from .reference import Reference
from .results import Mode, SimulationSettings
from .simulator import body, mujoco_model
from .simulator.colliders import THROWN
from .simulator.world import World

BRACE, REST = 0.3, 0.045  # of full strength: while it falls, and once it lies
EFFORT = 2.0  # the motors' strength in a get-up
STEADYING = np.array([0, 0, 0, 0.2, 0.2, 0.1]) * body.WEIGHT  # the most that the pelvis is given in any get-up
LIFT = np.array([0.8, 0.8, 1.3, 0.4, 0.4, 0.2]) * body.WEIGHT  # and the most besides, in one that is failing
SAGGED, FAILING = 0.08, 0.25  # metres that the body is lower than the get-up, from which it has some lift, and all
SLIDING, GLIDING = 0.25, 0.08  # friction in a get-up, and where an assisted source slides its feet
HARD_BLOW = 1.7  # m/s, from which the assist lets go
FLINCH = 45  # frames after a blow in which the assist steadies the body but does not draw it back


def _gliding(figure: Figure, source: Clip) -> Array:
    """Stretches in which no foot holds still, as between hand-keyed poses. Feet that gripped could not follow them."""
    slowest = contacts.speeds(figure.body.soles(source.poses) * [1, 1, 0]).min((1, 2))
    return contacts.tidy(slowest > 0.04 + 0.25 * contacts.speeds(source.root * [1, 1, 0]), 3, 8)


class Drive:
    def __init__(self, figure: Figure, source: Clip, world: World, controls: SimulationSettings, pack: Path) -> None:
        self.world, self.controls, self._gliding = world, controls, _gliding(figure, source)
        self._policy = packs.network(pack, "ragdoll", "policy.onnx")
        self._startled = reference.of_clip(stances.pose([STARTLED] * 2)).targets[0, body.ARMS]
        self._offsets, self._alarm = np.zeros((1, policy.ACTIONS)), 0.0
        self.struck_at = -np.inf  # the last frame with a blow to the body
        self.abandoned = 0.0  # how far the assist has let go

    def lie(self, frame: int, age: int, state: State, wanted: Reference) -> None:
        """`age` is the frames since it began to fall."""
        tone = min(self.controls.strength[frame], BRACE) * (1 - smoothstep(np.array((age - 12) / 18)))
        self.abandoned = 0.0
        self._set(max(float(tone), REST), np.zeros(6), mujoco_model.FRICTION)
        self._step(frame, self._inputs(state, wanted), wanted, fineness=4)

    def rise(self, frame: int, age: int, state: State, wanted: Reference) -> None:
        ramp = float(smoothstep(np.array((age + 1) / 12)))
        need = smoothstep(((wanted.centre - state.centre)[0, 2] - SAGGED) / (FAILING - SAGGED))
        self._set(max(EFFORT * ramp**2, REST), (STEADYING + need * LIFT) * ramp, SLIDING)
        self._step(frame, self._inputs(state, wanted), wanted, fineness=2)

    def balance(self, frame: int, mode: Mode, origin: int, state: State, wanted: Reference, variation: Array) -> None:
        """`origin` is the source's frame that it follows, or -1. `variation` is added to the policy's actions."""
        strength, assist = float(self.controls.strength[frame]), self.controls.assist[frame]
        pull = float(smoothstep(np.array(min(frame - self.struck_at, FLINCH) / FLINCH * 2 - 1)))
        knock = (1 - pull) * norm((state.velocity - wanted.velocity)[0, :2])
        # Nothing saves a body from a hard blow, and a fall that was held back would float.
        self.abandoned = max(self.abandoned - 1 / FLINCH, float(smoothstep((knock - HARD_BLOW) / 0.6)))
        limits = mujoco_model.ASSIST_LIMITS * assist * min(strength, 1) * (1 - self.abandoned**0.5)
        glides = pull == 1 and assist >= 0.1 and origin >= 0 and self._gliding[origin]
        self._set(strength, limits, GLIDING if glides else mujoco_model.FRICTION)
        actions: Array | None = None
        if self.controls.balance:
            seen = policy.observe(state, wanted, self._offsets, lambda points: self.world.ground(points, THROWN))
            # It has learned nothing about lying, crawling or somersaults, and would only twitch.
            height = wanted.centre[0, 2] - wanted.feet[0, :, 2].min()
            actions = (self._policy({"seen": seen})[0] + variation) * smoothstep((height - 0.3) / 0.2)
            actions = actions * self.world.build.trust
        inputs = self._inputs(state, wanted, actions, pull, float(smoothstep((knock - 0.25) / 0.8)))
        if mode == Mode.HALTED:  # the assist brakes it, and does not hurry it on with its own stagger
            inputs[mujoco_model.ASSIST][:2] -= (mujoco_model.ASSIST_DAMPING * wanted.velocities[0, :6])[:2]
        self._step(frame, inputs, wanted, fineness=1)

    def _set(self, strength: float, assist_limits: Array, friction: float) -> None:
        self._strength = strength
        self.world.set_motors(strength, assist_limits)
        self.world.set_friction(friction)

    def _inputs(
        self, state: State, wanted: Reference, actions: Array | None = None, pull: float = 1.0, upset: float = 0.0
    ) -> Array:
        self._offsets = policy.filtered(self._offsets, 0 * self._offsets if actions is None else actions, wanted)
        inputs = policy.inputs(state, wanted, self._offsets, pull)[0]
        # A body that has been knocked off balance throws its arms out, and lowers them slowly.
        self._alarm += (upset - self._alarm) * (0.35 if upset > self._alarm else 0.09)
        inputs[body.ARMS] += self._alarm * (self._startled - inputs[body.ARMS])
        return inputs

    def _step(self, frame: int, inputs: Array, wanted: Reference, fineness: int) -> None:
        push = np.zeros(3) if self.controls.pushes is None else self.controls.pushes[frame]
        inputs[mujoco_model.ASSIST] *= self.world.build.assist_gains
        self.world.step(
            frame, inputs, policy.carried(wanted, self.world.build.damping)[0] * self._strength, push, fineness
        )
