"""Gauss-Newton on the terms of flight and balance, against the cost of changing the motion."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ...motion import ik, quat
from ...motion.arrays import Array, X, Y, Z, norm, runs, widen
from ...motion.body import Body
from ...motion.request import Request
from ...motion.skeleton import Clip, Poses
from ...motion.weight import balance, flight
from ...motion.weight.flight import Flight
from ...motion.weight.mass import masses
from ..numerics import banded
from ..residuals import Miss
from ..terms import pose as key_poses
from . import terms
from .carriage import STRAIGHT, Carriage, is_flip
from .terms import ARC, AXES, BEND, HERE, SHIFT, TURN, Rows

# Tolerances, in metres, radians and frames: the value of each kind of row that costs as much as any other.
EXACT, ON_ARC, FALLING = 1e-5, 0.0025, 0.002
SPINNING, STANDING, PUSHING = 0.0001, 0.02, 0.006
USUAL, SMOOTH = (
    np.repeat([0.04, 0.12], 3),
    np.repeat([0.004, 0.015], 3),
)  # of a correction, and of its second difference
RETIMED = np.array([0.5, 0.5, 2, 0.2, 0.2, 0.2])  # of a correction to a jump that is timed anew
LEANING, OVER_FEET, EXTENDED, OVERREACHED = 0.03, 0.04, 0.005, 0.002
TIPTOE = (0.025, 0.065)  # metres that a raised heel adds to a leg as it leaves the ground, and at most
HOPELESS = 0.1  # metres outside the support, beyond which a frame pulls no harder
PUSH, MARGIN = 10, 20  # frames that a push-off takes, and those round a flight that may change
BRAKING = 0.1  # metres a frame that gravity adds to a landing's speed while the legs absorb it
GLANCING = 3
STRAYING = 0.008  # metres from any arc, beyond which a flight's keys loosen its tolerances
TRIES = 10  # other frames for a take-off and a landing, reached by these steps
SHIFTS = ((-1, -1), (1, 1), (1, 0), (-1, 0), (0, 1), (0, -1))
MOST_STEPS, SMALL_STEP, LONGEST_STEP = 8, 0.002, 0.4
REPORTED = 0.02  # metres from its arc


class _Problem:
    def __init__(
        self, clip: Clip, body: Body, request: Request, flights: list[Flight], locked: Array, balances: bool
    ) -> None:
        """`locked` is (frames, 6)."""
        self.body, self.masses, self.pull, self.locked, count = body, masses(body), request.pull, locked, len(clip)
        self.carriage, self.time = Carriage(clip, body, flights, locked.all(1)), np.arange(count)
        self.pulls, self.retimed, self.edges = np.zeros(count), np.zeros(count, bool), np.zeros(count, bool)
        keyed, self.lifts, self.slack = np.flatnonzero(locked[:, 0]), np.full(count, np.nan), np.ones((count, 1))
        for each in flights:
            self.pulls[each.frames] = each.pull
            # Keys that break the laws must not wreck the take-off and the landing as well.
            if len(inside := np.intersect1d(keyed, each.frames)) > 2:
                strays = norm(flight.from_arc(inside, self.carriage.centres[inside], each.pull))
                self.slack[each.take_off : each.landing + 1] = max(strays.max() / STRAYING, 1)
            if each.lift is not None and each.stands:
                self.lifts[each.take_off] = each.lift
            if each.stands:
                first, last = min(each.stands[0], each.take_off - PUSH), max(each.stands[1], each.landing + PUSH)
                first, last = (
                    keyed[keyed <= each.take_off].max(initial=max(first, 0)),
                    keyed[keyed >= each.landing].min(initial=last),
                )
                self.retimed[first + 1 : last] = self.edges[[each.take_off, each.landing]] = True
        self.retimed[-1], self.cost = False, np.inf
        self.aloft, self.tops = self.pulls > 0, [leg.joints[0] for leg in body.legs]
        self.support = balance.support(body, clip.poses, request.surface, self.pull) if balances else None
        spans = norm(clip.poses.positions[:, self.tops] - clip.poses.positions[:, self.carriage.ends])
        straight = STRAIGHT * self.carriage.lengths
        self.longest = np.where(self.carriage.pushing, straight + TIPTOE[1], np.maximum(straight, spans))
        self.planted = (self.carriage.pushing | (np.asarray(clip.contacts).max(2) > 0.5)) & ~self.aloft[:, None]
        self.taut, self.toppling = np.zeros(spans.shape, bool), np.zeros(count, bool)

    def _priors(self, values: Array, centres: Array) -> Iterator[Rows]:
        """A correction is small and smooth, and on the ground it leans the body that it shifts.

        A push-off or a landing that is made anew owes nothing to the old one, so there the motion itself is smooth.
        """
        time, inner, retimed = self.time, self.time[1:-1], self.retimed[:, None]
        yield terms.linear(time, values, HERE, AXES[:6]).over(np.where(retimed, RETIMED, USUAL))
        smooth = np.where(retimed & (np.arange(6) < 3), np.inf, SMOOTH)[inner]
        yield terms.linear(inner, np.diff(values, 2, axis=0), BEND, AXES[:6]).over(smooth)
        pushing = time[self.retimed & ~self.aloft]
        yield terms.accelerating(pushing, centres, np.zeros(3), SHIFT).over(PUSHING)
        lean, frames = np.array([[*X, *-Y], [*Y, *X]]), time[~widen(self.aloft | self.retimed, 2)]
        yield terms.linear(frames, values[frames] @ lean.T, HERE, lean @ AXES[:6]).over(LEANING)

    def _rows(self, values: Array, poses: Poses) -> Iterator[Rows]:
        centres, aloft, carriage = self.masses.centre(poses), self.time[self.aloft], self.carriage
        yield from self._priors(values[:, :6], centres)
        if len(aloft):
            # The arc is exact, and the centre keeps as near to it as the keys allow.
            gravity, arcs = -self.pulls[aloft, None] * Z, carriage.centres + values[:, ARC]
            near = self.time[widen(self.aloft, 1)]
            yield terms.accelerating(aloft, arcs, gravity, ARC).over(EXACT)
            yield terms.accelerating(aloft, centres, gravity, SHIFT).over(FALLING * self.slack[aloft] ** 0.5)
            yield terms.linear(near, (centres - arcs)[near], HERE, AXES[SHIFT] - AXES[ARC]).over(
                ON_ARC * self.slack[near]
            )
            yield terms.spinning(aloft, self.masses, poses).over(SPINNING * self.slack[aloft] ** 0.5)
            # A foot that is only just down carries little, so momentum cannot jump as it leaves or lands.
            edges = self.time[1:-1][(widen(self.aloft, 1) & ~self.aloft & ~self.edges & ~self.locked[:, -1])[1:-1]]
            yield terms.spinning(edges, self.masses, poses).over(GLANCING * SPINNING)
        hips, pivots = poses.positions[:, self.tops], carriage.centres + values[:, SHIFT]
        extended, edges = carriage.lengths + TIPTOE[0], self.time[self.edges]
        yield terms.reaching(edges, hips, carriage.ankles, pivots, extended).over(
            np.where(carriage.pushing[edges] & np.isnan(self.lifts[edges, None]), EXTENDED, np.inf)
        )
        hops = self.time[~np.isnan(self.lifts)]
        yield terms.linear(hops, centres[hops, 2:] - self.lifts[hops, None], HERE, AXES[2:3]).over(EXTENDED)
        feet = carriage.pushing[pushed := edges[carriage.pushing[edges].any(1)], :, None]
        ahead = centres[pushed] - (carriage.ankles[pushed] * feet).sum(1) / feet.sum(1)
        # The ground pushes through the centre, so a body lands behind its feet by as much as it has to brake.
        speeds = centres[pushed] - centres[pushed - 1]
        ahead += self.aloft[pushed - 1, None] * ik.at_most(speeds / (np.abs(speeds[:, 2:]) + BRAKING) * (1 - Z), 0.3)
        yield terms.linear(pushed, ahead[:, :2], HERE, AXES[:2]).over(OVER_FEET)
        # A one-sided row counts from when it is broken until the others pull it well inside.
        over = terms.reaching(self.time, hips, carriage.ankles, pivots, self.longest)
        self.taut = self.planted & (over.values > np.where(self.taut, -1e-5, 1e-5))
        yield over.over(np.where(self.taut, OVERREACHED, np.inf))
        if self.support is not None:
            frames = self.time[self.support.judged & ~widen(self.retimed, 3) & ~self.aloft]
            outside = terms.standing(frames, self.support, self.pull, values[:, SHIFT])
            self.toppling[frames] = outside.values[:, 0] > np.where(self.toppling[frames], -0.005, 0)
            tolerances = STANDING * np.sqrt(np.maximum(outside.values / HOPELESS, 1))
            yield outside.over(np.where(self.toppling[frames, None], tolerances, np.inf))

    def _step(self, rows: list[Rows]) -> Array:
        free = np.column_stack([~self.locked, *[widen(self.aloft, 1)] * 3])
        count, size = free.shape
        bands, right = np.zeros((3, count + 2, size, size)), np.zeros((count + 2, size))
        for each in rows:
            used = np.flatnonzero(each.slopes.any((0, 1, 3)))  # most rows depend on their own frame alone
            for one in used:
                slopes = each.slopes[:, :, one].swapaxes(1, 2)
                right[each.frames + one] -= (slopes @ each.values[..., None])[..., 0]
                for other in used[used >= one]:
                    bands[other - one, each.frames + one] += slopes @ each.slopes[:, :, other]
        bands, beyond = bands[:, 1:-1], np.pad(free, ((0, 2), (0, 0)))
        for gap in range(3):
            bands[gap] *= free[:, :, None] * beyond[gap : gap + count, None]
        bands[0] += np.eye(size) * ~free[:, None]
        return banded.solve_pentadiagonal(bands, right[1:-1] * free)

    def solve(self) -> Clip:
        values, turns = np.zeros((len(self.time), len(AXES))), quat.identity(len(self.time))
        for _ in range(MOST_STEPS):
            rows = list(self._rows(values, self.carriage.posed(values[:, SHIFT], turns)))
            step, self.cost = self._step(rows), sum(float((each.values**2).sum()) for each in rows)
            step *= min(1, LONGEST_STEP / max(np.abs(step[:, TURN]).max(), 1e-9))
            values, turns = values + step, quat.mul(quat.from_rotvec(step[:, TURN]), turns)
            values[:, TURN] = quat.to_rotvec(turns)
            if np.abs(step).max() < SMALL_STEP:
                break
        return self.carriage.finished(self.carriage.posed(values[:, SHIFT], turns))


def _locks(request: Request, body: Body, length: int) -> Array:
    """A key that places the body or poses a leg fixes the body. A guide gives way, if it is in the air."""
    keys, legs = request.keys, [joint for leg in body.legs for joint in leg.joints]
    aloft = np.isin(np.arange(length), np.concatenate([[], *(each.frames for each in request.flights)]))
    keys = keys and keys[~(keys.is_soft & aloft[keys.frames])]
    flags = np.column_stack([key_poses.fixed(keys, [joint, *legs], length) for joint in (-1, 0)])
    for proxy in (each for each in request.proxies if each.part == "HIPS"):
        flags[proxy.rows, 0] = True
    return flags.repeat(3, 1)


def _solved(clip: Clip, body: Body, request: Request, flights: list[Flight], locked: Array, balances: bool) -> Clip:
    """Only the spans that have a free frame are solved."""
    rotations, root, contacts = clip.rotations.copy(), clip.root.copy(), np.array(clip.contacts, float)
    for start, stop in runs(widen(~locked.all(1), 6)):
        own = [each.later(-start) for each in flights if start <= each.take_off and each.landing < stop]
        part = _Problem(clip[start:stop], body, request, own, locked[start:stop], balances).solve()
        rotations[start:stop], root[start:stop], contacts[start:stop] = part.rotations, part.root, part.contacts
    return replace(clip, rotations=rotations, root=root, contacts=contacts)


def _tuned(clip: Clip, body: Body, request: Request, planned: Flight, locked: Array) -> Flight:
    """The planned frames come from the arc alone. The body must also have turned the right way at both ends."""
    if not planned.stands or not (locked[planned.frames, 0].any() or is_flip(clip.poses.rotations[planned.frames, 0])):
        return planned
    start, stop = max(planned.take_off - MARGIN, 0), planned.landing + MARGIN
    inside, locked = planned.frames[locked[planned.frames, 0]], locked[start:stop]

    @cache
    def cost(tried: Flight) -> float:
        first, last = tried.stands or (0, 0)
        if (
            not first < tried.take_off < inside.min(initial=tried.landing - 4)
            or not inside.max(initial=0) < tried.landing < last
        ):
            return np.inf
        own = replace(tried, stands=(max(first, start), min(last, stop - 1))).later(-start)
        (problem := _Problem(clip[start:stop], body, request, [own], locked, False)).solve()
        return problem.cost

    # A push-off that is already short of time keeps its frame.
    best = planned
    for early, late in (each for each in SHIFTS if planned.lift is None or not each[0]):
        while cost.cache_info().currsize <= TRIES:
            if cost(tried := replace(best, take_off=best.take_off + early, landing=best.landing + late)) >= cost(best):
                break
            best = tried
    return best


def weighted(clip: Clip, body: Body, request: Request, everywhere: bool = False) -> tuple[Clip, Request]:
    """The clip with the request's flights on their arcs, and balanced near them, or else `everywhere`."""
    if not request.pull or len(clip) < 4 or not (everywhere or request.flights):
        return clip, request
    near = np.full(len(clip), everywhere)
    for each in request.flights:
        first, last = each.stands or (each.take_off, each.landing)
        near[max(first - MARGIN, 0) : last + MARGIN + 1] = True
    locked = _locks(request, body, len(clip)) | ~near[:, None]
    for each in request.flights:  # one that reaches an end of the clip has nothing else to go by there
        first, last = each.stands or (each.take_off, each.landing)
        locked[0] |= min(first, each.take_off - PUSH * bool(each.stands)) <= 0
        locked[-1] |= max(last, each.landing + PUSH * bool(each.stands)) >= len(clip) - 1
    flights = [_tuned(clip, body, request, each, locked) for each in request.flights]
    return _solved(clip, body, request, flights, locked, not body.is_animal), replace(request, flights=flights)


def on_arcs(clip: Clip, body: Body, request: Request) -> Clip:
    """For a clip whose limbs have been moved since it was weighted. Only the frames in the air change."""
    if not request.flights:
        return clip
    free = np.isin(np.arange(len(clip)), np.concatenate([each.frames for each in request.flights]))
    for proxy in request.proxies:
        free[proxy.rows] = False
    flights = [replace(each, stands=None) for each in request.flights]
    return _solved(clip, body, request, flights, _locks(request, body, len(clip)) | ~free[:, None], False)


def misses(clip: Clip, body: Body, request: Request) -> Iterator[Miss]:
    """The flights that are not as gravity would have them."""
    for each in request.flights:
        frames, centres = (
            each.landing - each.take_off,
            masses(body).centre(clip[each.frames].poses),
        )
        off, middle = flight.off_arc(centres, request.pull), each.take_off + frames // 2
        has, needs = (round(count / request.rate) for count in (frames, each.needs or frames))
        timing = f"Its flight has {has} frames, and needs {needs}"
        if off > REPORTED:
            keyed = f"Its flight needs {needs} frames, and no arc passes through its key poses. Move or soften one"
            remedy = timing if has != needs else keyed
            yield Miss("The jump", "off the arc that gravity gives", middle, off, remedy)
        elif has != needs:
            yield Miss(
                "The jump", "changed in height", middle, request.pull * abs(each.needs**2 - frames**2) / 8, timing
            )


def mixed(source: Clip, changed: Clip, body: Body, shares: Array) -> Clip:
    """So much of a change on each frame. Feet that both clips plant stay planted."""
    if (shares == 1).all():
        return changed
    rotations = quat.slerp(source.rotations, changed.rotations, shares[:, None])
    clip = replace(changed, rotations=rotations, root=source.root + (changed.root - source.root) * shares[:, None])
    world, ends = clip.poses.rotations.copy(), [leg.end for leg in body.legs]
    old, new = source.poses.positions[:, ends], changed.poses.positions[:, ends]
    for foot, leg in enumerate(body.legs):
        ik.reach(
            world, clip.poses.positions, leg.joints, leg.hinge, (old + (new - old) * shares[:, None, None])[:, foot]
        )
    return clip.with_world(world)
