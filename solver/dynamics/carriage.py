"""A clip whose body is shifted, and turned about its centre of mass, while its feet stay where the ground has them."""

from dataclasses import replace

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, X, Y, freedom, interpolate, norm, smoothstep
from ...motion.body import Body
from ...motion.skeleton import Clip, Poses
from ...motion.weight.flight import Flight
from ...motion.weight.mass import masses
from ..feet.shoes import shoe_of

FOLDING = 7  # frames in the air over which the legs go from how they left the ground to what the clip has
EASY, STRAIGHT = 0.96, 0.995  # of a leg's length: where its heel starts to rise in a push-off, and the most it reaches
HEELS = np.linspace(0, 0.9, 10)  # radians
FLIP = 2.5  # radians that the hips turn in the air
SETTING_DOWN = 20  # frames
BESIDE = 0.06  # metres over the lower foot, within which the other one pushes off too


def is_flip(hips: Array) -> bool:
    """From the hips' rotation on each frame in the air."""
    return bool(quat.angle(hips[1:], hips[:-1]).sum() > FLIP)


def _through(keys: Array, turns: Array, ankles: Array) -> tuple[Array, Array]:
    """In a flip, the feet go straight from one key to the next. An engine has seen too few flips, and kicks."""
    time = np.arange(len(ankles))
    return quat.interpolate(keys, turns[keys], time, ease=True), interpolate(keys, ankles[keys], time, ease=True)


class Carriage:
    def __init__(self, clip: Clip, body: Body, flights: list[Flight], keyed: Array) -> None:
        """`keyed` flags the frames whose poses must stay."""
        self.clip, self.body, self.flights, self.keyed = clip, body, flights, keyed
        self.centres, self.ends = masses(body).centre(clip.poses), [leg.end for leg in body.legs]
        self.turns, self.ankles = clip.poses.rotations[:, self.ends], clip.poses.positions[:, self.ends]
        self.lengths = np.column_stack([leg.length(clip.poses) for leg in body.legs])
        self.levels = body.soles(clip.poses)[..., 2].min(2)
        self.pushing = np.zeros(self.lengths.shape, bool)  # the feet that are held for a push-off or a landing
        for each in flights:
            for stand, edge, floor in zip(each.stands or (), (each.take_off, each.landing), each.floors):
                self._hold(stand, edge, floor)
        # A foot rolls about its ball if it has a toe to bend, and else about its tip.
        shoes = [shoe_of(body, leg) for leg in body.legs]
        self.pivots = np.array(
            [each.pivots[1] - Y * each.overhang * (leg.toe is None) for each, leg in zip(shoes, body.legs)]
        )
        self.lifting = self.pushing * freedom(keyed, 1)[:, None]

    def _hold(self, stand: int, edge: int, floor: float) -> None:
        if stand == edge and edge in (0, len(self.clip) - 1):
            return
        frames, feet = (
            np.arange(min(stand, edge), max(stand, edge) + 1),
            self.levels[stand] < self.levels[stand].min() + BESIDE,
        )
        # Feet that an engine has left hovering on the way to a jump are put down, with the steps that lead there.
        time, hover = np.arange(len(self.clip)), np.maximum(self.levels[stand, feet] - floor, 0) * ~self.keyed[stand]
        fade = (
            (1 - smoothstep(np.abs(time - stand) / SETTING_DOWN)) * ~self.keyed * ((time - stand) * (edge - stand) <= 0)
        )
        drops = np.minimum(np.outer(fade, hover), np.maximum(self.levels[:, feet] - floor, 0))
        self.ankles[:, feet, 2] -= drops
        self.levels[:, feet] -= drops
        held = np.ix_(frames, feet)
        self.turns[held], self.ankles[held], self.pushing[held] = (
            self.turns[stand, feet],
            self.ankles[stand, feet],
            True,
        )
        self.levels[held] = self.levels[stand, feet]

    def _on_tiptoe(self, hips: Array) -> tuple[Array, Array, Array]:
        """Each foot's rotation, its ankle and the bend of its toe. A heel rises as a push-off straightens its leg."""
        turns, ankles, bends = self.turns.copy(), self.ankles.copy(), np.zeros(self.lifting.shape)
        frames, feet = np.nonzero(self.lifting)
        balls = self.pivots[feet]
        turn, ankle, hip, length = (
            turns[frames, feet],
            ankles[frames, feet],
            hips[frames, feet],
            self.lengths[frames, feet],
        )
        ball, span = ankle + quat.rotate(turn, balls), norm(hip - ankle) / length
        wanted = np.minimum(span, EASY + (STRAIGHT - EASY) * np.tanh(np.maximum(span - EASY, 0) / (STRAIGHT - EASY)))
        tried = quat.mul(turn[:, None], quat.from_axis_angle(X, HEELS))
        spans = np.minimum.accumulate(norm(hip[:, None] - ball[:, None] + quat.rotate(tried, balls[:, None])), 1)
        heels = np.array([np.interp(-one, -own, HEELS) for one, own in zip(wanted * length, spans)])
        turns[frames, feet] = quat.mul(turn, quat.from_axis_angle(X, heels))
        ankles[frames, feet] = ball - quat.rotate(turns[frames, feet], balls)
        bends[frames, feet] = heels
        for each in self.flights:
            for edge in (each.take_off, each.landing):
                bends[each.frames] += (
                    bends[edge] * 0.4 ** np.abs(each.frames - edge)[:, None] * ~self.keyed[each.frames, None]
                )
        return turns, ankles, bends

    def _in_flight(self, flight: Flight, carried: Poses, turns: Array, ankles: Array) -> None:
        """Put the feet, in place, where the body carries them, but for how far they were from that on the ground."""
        span, hips = slice(flight.take_off, flight.landing + 1), carried.rotations[:, :1]
        back, root = quat.inv(hips[span]), carried.positions[span, :1]
        own_turns, own = (
            quat.mul(back, carried.rotations[span][:, self.ends]),
            quat.rotate(back, carried.positions[span][:, self.ends] - root),
        )
        set_turns, set_places = quat.mul(back, turns[span]), quat.rotate(back, ankles[span] - root)
        if flight.stands and len(keys := np.flatnonzero(self.keyed[flight.frames]) + 1) and is_flip(hips[span, 0]):
            own_turns, own = _through(keys, own_turns, own)
        new_turns, new, count = own_turns, own, flight.landing - flight.take_off
        for end, way in ((0, 1), (-1, -1)):
            since = np.arange(count + 1)[::way]
            reach = since[self.keyed[span] & (since > 0)].min(
                initial=min(FOLDING, count * (0.6 if flight.stands else 1))
            )
            share = 1 - smoothstep(since / reach)[:, None]
            if flight.stands and self.pushing[span][end].any():  # the clip's own legs are timed for another take-off
                share = 1 - smoothstep((since - 1) / (reach - 1))[:, None] if reach > 3 else share  # they stay straight
                new_turns, new = (
                    quat.slerp(new_turns, set_turns[end], share),
                    new + (set_places[end] - new) * share[..., None],
                )
            else:
                turned = quat.to_rotvec(quat.mul(set_turns[end], quat.inv(own_turns[end])))
                new_turns = quat.mul(quat.from_rotvec(turned * share[..., None]), new_turns)
                new = new + (set_places[end] - own[end]) * share[..., None]
        frames = flight.frames
        turns[frames], ankles[frames] = (
            quat.mul(hips[span], new_turns)[1:-1],
            (root + quat.rotate(hips[span], new))[1:-1],
        )
        soles = np.array([leg.soles for leg in self.body.legs])
        lowest = (ankles[frames, :, None] + quat.rotate(turns[frames, :, None], soles))[..., 2].min(2)
        floor = self.levels[[flight.take_off, flight.landing]].min()
        ankles[frames, :, 2] += np.maximum(floor - lowest, 0) * ~self.keyed[frames, None]

    def posed(self, shifts: Array, turns: Array) -> Poses:
        source, skeleton = self.clip.poses, self.clip.skeleton
        world = quat.mul(turns[:, None], source.rotations)
        places = (self.centres + shifts)[:, None] + quat.rotate(
            turns[:, None], source.positions - self.centres[:, None]
        )
        feet, ankles, bends = self._on_tiptoe(places[:, [leg.joints[0] for leg in self.body.legs]])
        for each in self.flights:
            self._in_flight(each, Poses(world, places), feet, ankles)
        for foot, leg in enumerate(self.body.legs):
            hip, own = places[:, leg.joints[0]], norm(np.diff(places[:, [leg.joints[0], leg.end]], axis=1))[:, 0]
            span = ik.at_most(ankles[:, foot] - hip, np.maximum(STRAIGHT * self.lengths[:, foot], own))
            ik.reach(world, places, leg.joints, leg.hinge, hip + span)
            below, change = (
                np.flatnonzero(skeleton.carries[leg.end]),
                quat.mul(feet[:, foot], quat.inv(world[:, leg.end])),
            )
            world[:, below] = quat.mul(change[:, None], world[:, below])
            if leg.toe is not None:
                world[:, leg.toe] = quat.mul(world[:, leg.toe], quat.from_axis_angle(X, -bends[:, foot]))
        return Poses(world, skeleton.place(world, places[:, 0], self.clip.offsets))

    def finished(self, poses: Poses) -> Clip:
        """With contacts that agree with the flights."""
        contacts = np.array(self.clip.contacts, float)
        heels = np.diff(self.body.soles(poses)[..., 2], axis=2)[..., 0] > -0.015
        contacts[self.pushing] = np.stack([heels, np.ones_like(heels)], 2)[self.pushing]
        for each in self.flights:
            contacts[each.frames] = 0
        return replace(self.clip.with_world(poses.rotations, poses.positions[:, 0]), contacts=contacts)
