"""Run the body through a shot, and decide from frame to frame what it is trying to do."""

from copy import copy, deepcopy
from dataclasses import fields, replace
from pathlib import Path as FilePath

import numpy as np

from ..motion import quat
from ..motion.arrays import norm, unit
from ..motion.request import Progress, no_progress
from ..motion.skeleton import FPS, Clip, Poses
from ..retarget.figure import Figure
from ..retarget.transfer import transfer
from . import attachment, catch_steps, policy, reference, rewind
from .motors import FLINCH, Drive
from .policy import State
from .recovery import Generate, Plan, Planner, heading
from .results import Event, Failed, Mode, SimulationSettings, Trace
from .simulator.body import FEET, PELVIS, SKELETON
from .simulator.world import Diverged, Touch, World

LIMP = 0.08  # a strength under this does not try to stand
RISING = 0.4  # the strength that getting up needs
SETTLED = 10  # frames of lying still before it gets up
LONGEST_DOWN = 4 * FPS
REACH = 0.24  # metres: the furthest off that the body is shown its plan
STRAYED, TURNED = 0.45, 1.1  # metres and radians from the plan at which it makes a new one
TIPPED, UPSET = 0.05, 0.15  # metres beyond its feet, and m/s from its plan, at which it has to step
ASTRAY = 0.12  # metres by which its stance may differ from the plan's, once it has halted or to get a new plan
STEADIED = 0.3  # the assist that holds a landing or a sudden stop
SITTING, TO_A_SEAT = 0.2, 0.8  # metres that the hips of a body are about to sink, and to go, if it is sitting down
TOPPLED = 0.45  # metres that it leans out from its feet, more than its plan does


class Director:
    def __init__(
        self,
        figure: Figure,
        source: Clip,
        world: World,
        controls: SimulationSettings,
        pack: FilePath,
        generate: Generate,
    ) -> None:
        self.figure, self.world, self.controls, count = figure, world, controls, len(source)
        self.planner = Planner(figure, source, world, pack, generate, controls.seed)
        self.drive = Drive(figure, source, world, controls, pack)
        self.plan = Clip(source.skeleton, source.rotations.copy(), source.root.copy())
        self.wanted, attached = self._fitted(source)
        self.retakes = rewind.Retakes(max(count, 15 * FPS) * controls.retakes, controls.seed)
        self.take = Trace(
            Poses(np.zeros((count, len(SKELETON), 4)), np.zeros((count, len(SKELETON), 3))),
            attached,
            np.zeros(count, int),
            np.arange(count),
            np.zeros((count, 6)),
            np.zeros((count, len(world.moving), 7)),
        )
        self.mode = Mode.FOLLOWING
        self.since = self.made_up_until = self.left_at = self.still = self.staggering_until = 0
        self.touched, self.touched_at = -1, -np.inf  # the last collider, even if it only stubbed a toe

    def _fitted(self, clip: Clip) -> tuple[reference.Reference, attachment.Attachment]:
        build = self.world.build
        wanted = reference.of_clip(transfer(clip, self.figure, build.figure), build)
        segments = Poses(wanted.rotations, build.skeleton.place(wanted.rotations, wanted.positions[:, :3]))
        return wanted, attachment.measure(self.figure, clip, segments)

    def _adopt(self, frame: int, plan: Plan, mode: Mode, event: Event | None = None) -> None:
        """From `frame` to the end. A plan that runs out holds its last pose."""
        rows = np.minimum(np.arange(len(self.plan) - frame), len(plan.clip))
        clip = plan.clip[np.minimum(np.arange(rows[-1] + 1), len(plan.clip) - 1)]
        wanted, attached = self._fitted(clip)
        # A retake may want the old ones back.
        self.plan = Clip(clip.skeleton, self.plan.rotations.copy(), self.plan.root.copy())
        self.wanted, self.take = deepcopy((self.wanted, self.take))
        self.take.events.extend([event] if event else [])
        self.plan.rotations[frame:], self.plan.root[frame:] = clip.rotations[rows], clip.root[rows]
        for each in fields(wanted):
            getattr(self.wanted, each.name)[frame:] = getattr(wanted, each.name)[rows]
        self.take.attachment.go_on_with(frame, attachment.Attachment(attached.turns[rows], attached.shifts[rows]))
        self.take.origins[frame:] = plan.origins[np.minimum(rows, len(plan.origins) - 1)]
        self.mode, self.since, self.made_up_until = mode, frame, frame + int((plan.origins < 0).sum())
        self.world.set_shapes(mode == Mode.DOWN, mode == Mode.RISING)

    def _actual(self, frame: int) -> Clip:
        now = slice(frame, frame + 1)
        return attachment.carry(self.figure, self.take.attachment[now], self.take.segments[now])

    def _planned(self, frame: int) -> Clip:
        """The plan's pose, put where the body is and turned as it is."""
        pose, actual = self.plan[frame : frame + 1], self._actual(frame)
        turn = quat.yaw(heading(actual) - heading(pose))
        soles = [self.figure.body.soles(each.poses)[..., 2].min() for each in (actual, pose)]
        shift = np.append((actual.root - quat.rotate(turn, pose.root))[0, :2], soles[0] - soles[1])
        return pose.moved(turn, shift * [1, 1, abs(shift[2]) > 0.08])

    def _name(self, collider: int) -> str:
        return self.world.colliders[collider].name if collider >= 0 else ""

    def run(self, progress: Progress = no_progress) -> Trace:
        frame, count = 0, len(self.plan)
        self._start()
        while frame < count:
            progress(frame / count)
            if frame % rewind.MARK_EVERY == 0 and self.mode <= Mode.HALTED:
                self.retakes.mark(frame, (vars(self) | {"drive": copy(self.drive)}, self.world.save()))
            state = self.world.state()
            fallen = self.mode <= Mode.HALTED and self._is_falling(frame, state)
            if (earlier := self._retake(frame, fallen)) is not None:
                frame = earlier
                continue
            self.take.segments.rotations[frame], self.take.segments.positions[frame] = (
                state.rotations[0],
                state.places[0],
            )
            self.take.colliders[frame] = self.world.collider_poses()
            if frame + 1 < count:
                self._decide(frame, state, fallen)
                try:
                    self._drive(frame, state)
                except Diverged as error:
                    raise Failed("diverged", frame + 1, self._name(error.collider)) from None
            self.take.modes[frame] = self.mode
            frame += 1
        return replace(self.take, retakes=self.retakes.count)

    def _is_falling(self, frame: int, state: State) -> bool:
        """A body that a blow has toppled gives way at once, or it would go down as stiff as a plank."""
        wanted = self.wanted[frame : frame + 1]
        if frame - self.drive.struck_at < FLINCH:
            lean = (state.centre - state.places[:, FEET].mean(1) - wanted.centre + wanted.feet.mean(1))[0, :2]
            if norm(lean) > TOPPLED and lean @ (state.velocity - wanted.velocity)[0, :2] > 0.6 * norm(lean):
                return True
        return bool(policy.has_fallen(state, wanted)[0])

    def _retake(self, frame: int, fallen: bool) -> int | None:
        """The frame that it has gone back to, if it was about to fall and need not have."""
        if self.mode > Mode.HALTED or self.drive.abandoned > 0.5 or self.controls.strength[frame] < RISING:
            self.retakes.forget()
        elif fallen and (found := self.retakes.rewind(frame)):
            earlier, (own, world) = found
            vars(self).update(own, drive=copy(own["drive"]))
            self.world.set_shapes(False, False)
            self.world.restore(world)
            return earlier
        return None

    def _start(self) -> None:
        """A pose that is a little way into the ground is lifted out of it."""
        positions, velocities = self.wanted.positions[0].copy(), self.wanted.velocities[0]
        self.world.start(positions, velocities)
        touches = self.world.touches
        for touch in touches:
            if touch.collider >= 0 and touch.depth > (0.12 if touch.normal[2] > 0.7 else 0.07):
                raise Failed("inside", 0, self._name(touch.collider))
        positions[2] += max((touch.depth for touch in touches if touch.normal[2] > 0.7), default=0.0)
        self.world.start(positions, velocities)

    def _decide(self, frame: int, state: State, fallen: bool) -> None:
        strength = self.controls.strength[frame]
        self.left_at = max(self.left_at, int(self.take.origins[frame]))
        blows = [each for each in self.world.touches if each.collider >= 0 and abs(each.normal[2]) < 0.7]
        for touch in blows if self.mode <= Mode.HALTED else ():
            self.touched_at, self.touched = frame, touch.collider
            if touch.segment not in FEET and (
                self.mode == Mode.FOLLOWING or not self.world.is_still(touch.collider, frame)
            ):
                self.drive.struck_at = frame
        if self.mode == Mode.DOWN:
            self._lie(frame, state, strength)
        elif strength < LIMP or fallen:
            self._fall(frame, strength < LIMP)
        elif self.mode == Mode.RISING:
            if frame >= self.made_up_until:
                self._adopt(frame, Plan.made_up(self._planned(frame)), Mode.HALTED, Event(frame, "rose"))
                self._go_back(frame, 0.0)
        elif not (self._halts(frame, state, blows) or self._staggers(frame, state)):
            self._keep_up(frame, state)

    def _fall(self, frame: int, limp: bool) -> None:
        culprit = self.touched if frame - self.touched_at < 3 * FPS and not limp else -1
        event = Event(frame, "limp" if limp else "fell", self._name(culprit))
        self.planner.tripped_by.append(culprit)
        self._adopt(frame, self.planner.slump(self._actual(frame), not limp), Mode.DOWN, event)
        self.still = 0

    def _lie(self, frame: int, state: State, strength: float) -> None:
        calm = norm(state.velocity[0]) < 0.2 and norm(state.velocities[0, 3:6]) < 1.0
        self.still = self.still + 1 if calm else 0
        overdue = frame - self.since > LONGEST_DOWN and norm(state.velocity[0]) < 0.6
        if strength >= RISING and (self.still >= SETTLED or overdue):
            self._adopt(frame, self.planner.get_up(self._actual(frame)), Mode.RISING)

    def _halts(self, frame: int, state: State, blows: list[Touch]) -> bool:
        """Stop, if the body has met something that stands still and that its plan goes through."""
        walls = [each for each in blows if self.world.is_still(each.collider, frame)]
        if self.mode != Mode.FOLLOWING or not walls:
            return False
        ahead = 8 if frame < self.made_up_until else 20  # a way round bends, and a long look would cut its corner
        here, later = state.places[0, PELVIS], self.wanted.positions[min(frame + ahead, len(self.plan) - 1), :3]
        soon = self.wanted.positions[frame : frame + 2 * FPS, :3] - here
        if ((soon[:, 2] < -SITTING) & (norm(soon[:, :2]) < TO_A_SEAT)).any():  # a seat is meant to be met
            return False
        blocker = self.planner.blocker(here, later + 0.05 * unit((later - here) * [1, 1, 0]))
        wall = next((each for each in walls if each.collider == blocker), None)
        # A toe or a hand that arrives first does not stop it yet.
        if wall is None or self.planner.blocker(here, here - 0.33 * unit(wall.normal * [1, 1, 0])) is None:
            return False
        event = Event(frame, "blocked", self._name(wall.collider))
        self._adopt(frame, self.planner.halt(self._planned(frame), unit(wall.normal * [1, 1, 0])), Mode.HALTED, event)
        return True

    def _staggers(self, frame: int, state: State) -> bool:
        """Step, if the body is tipping over while its plan stands still, or has halted with its feet astray."""
        soon = self.wanted[frame : frame + 8]
        if frame < self.staggering_until or not self.controls.balance or norm(soon.feet - soon.feet[0]).max() > 0.05:
            return False
        unharmed = self.mode == Mode.FOLLOWING and frame - self.drive.struck_at > FLINCH
        if unharmed and (self.controls.assist[frame] >= STEADIED or frame + catch_steps.FRAMES > len(self.plan)):
            return False  # the assist will catch it or the range will end, and steps would displace the animation
        standing = soon.centre[0, 2] - soon.feet[0, :, 2].max() > 0.7
        upset = norm((state.velocity - soon.velocity[:1])[0, :2]) > UPSET
        astray = norm(np.diff(state.places[0, FEET] - soon.feet[0], axis=0))[0] > ASTRAY
        untidy = (
            astray and self.mode == Mode.HALTED and frame == self.made_up_until and frame > self.staggering_until + FPS
        )
        if (
            not (standing and (untidy or (upset and catch_steps.overbalance(state) > TIPPED)))
            or self.drive.abandoned > 0.5
        ):
            return False
        clip = catch_steps.steps(self.figure, self._actual(frame), self._planned(frame), state, self.world.ground)
        self._adopt(frame, Plan.made_up(clip), Mode.HALTED)
        self.staggering_until = frame + catch_steps.FIRST + catch_steps.SECOND
        return True

    def _has_strayed(self, frame: int, state: State) -> bool:
        """Not while it is still reeling, unless that has carried it far."""
        wanted = self.wanted[frame : frame + 1]
        turn = quat.wrap(quat.heading(state.rotations[0, PELVIS]) - quat.heading(wanted.rotations[0, PELVIS]))
        if norm((state.centre - wanted.centre)[0, :2]) < STRAYED and abs(turn) < TURNED:
            return False
        upright = quat.rotate(wanted.rotations[0, PELVIS], np.eye(3)[2])[2] > 0.7
        far = norm((state.centre - wanted.centre)[0]) > 2 * STRAYED and self.drive.abandoned < 0.5
        # A new plan starts in the old one's stance. Feet that are elsewhere would be dragged into that.
        stance = quat.rotate(quat.yaw(turn), np.diff(wanted.feet[0], axis=0)) - np.diff(state.places[0, FEET], axis=0)
        is_steady = norm((state.velocity - wanted.velocity)[0]) < 0.6 and norm(stance)[0] < ASTRAY
        return bool(upright and (far or is_steady))

    def _keep_up(self, frame: int, state: State) -> None:
        """A body that is far from its plan is not pulled to it. It gets a new plan, from where it is."""
        free = frame - self.since > FPS // 2 and frame > self.staggering_until
        if free and frame % 3 == 0 and self._has_strayed(frame, state):
            if not self._go_back(frame, float(norm(self.wanted.velocity[frame, :2]))):
                self._adopt(frame, self.planner.halt(self._planned(frame), np.zeros(3)), Mode.HALTED)
        elif self.mode == Mode.HALTED and frame >= self.made_up_until and frame % 10 == 0:
            self._go_back(frame, 0.0)

    def _go_back(self, frame: int, speed: float) -> bool:
        is_caught = frame - self.touched_at < FPS // 2 and self.world.is_still(self.touched, frame)
        plan = self.planner.way_back(frame, self._planned(frame), speed, min(self.left_at, frame), is_caught)
        if plan is not None:
            self._adopt(frame, plan, Mode.FOLLOWING)
        return plan is not None

    def _within_reach(self, frame: int, state: State) -> reference.Reference:
        """The plan, brought near enough that the body walks back to it and does not lunge.

        One that is only to stand is put over its feet, wherever they have come down.
        """
        wanted = self.wanted[frame : frame + 1]
        if self.mode == Mode.HALTED:
            return wanted.shifted((state.places[0, FEET] - wanted.feet[0]).mean(0) * [1, 1, 0])
        away = (state.centre - wanted.centre)[0] * [1, 1, 0]
        beyond = norm(away) - REACH
        return wanted.shifted(unit(away) * beyond) if beyond > 0 and self.mode == Mode.FOLLOWING else wanted

    def _drive(self, frame: int, state: State) -> None:
        wanted, origin = self._within_reach(frame, state), self.take.origins[frame]
        if self.mode == Mode.DOWN:
            self.drive.lie(frame, frame - self.since, state, wanted)
        elif self.mode == Mode.RISING:
            self.drive.rise(frame, frame - self.since, state, wanted)
        else:
            self.drive.balance(frame, self.mode, origin, state, wanted, self.retakes.variation(frame))
        self.take.assist[frame] = self.world.assist_used
