"""Bring a finished motion onto its proxies exactly, easing in before each and out after it."""

from dataclasses import replace

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, interpolate, norm, widen
from ..motion.constraints import Proxy, active, unmet
from ..motion.request import Keys
from ..motion.skeleton import Clip
from ..retarget.figure import Figure
from . import posture
from .keys import freedom
from .posture import joint_of, limb_of

SOLVED_EVERY = 4  # frames of a span
EASE = 10  # frames, and as many again for each half metre or radian of a correction
EXACT = 0.0006  # metres


def _eased(rows: Array, values: Array, fixed: Array, scale: float) -> Array:
    """A correction for every frame: `values` on `rows`, and none on the `fixed` frames or far from the rows."""
    time = np.arange(len(fixed))
    none = fixed | ~widen(np.isin(time, rows), int(EASE * (1 + min(scale * norm(values).max(), 1.5))))
    knots = np.union1d(rows, time[none])
    table = np.zeros((len(knots), values.shape[1]))
    table[np.searchsorted(knots, rows)] = values
    table[fixed[knots]] = 0
    return interpolate(knots, table, time, ease=True)


def meet(clip: Clip, figure: Figure, proxies: list[Proxy], keys: Keys | None) -> Clip:
    """What the animator's `keys` fix stays as it is. A proxy that cannot be met is refused."""
    known = np.zeros((len(clip), len(figure.skeleton) + 1), bool)
    if keys is not None:
        known[keys.frames] = keys.known
    rows = np.unique(np.concatenate([[*each.rows[::SOLVED_EVERY], each.rows[-1]] for each in proxies]))
    bends = [np.zeros(posture.SIZE)]
    for row in rows:
        bends.append(posture.solve(figure, clip[row : row + 1], active(proxies, row), row, bends[-1])[0])
    if np.any(bends):
        trunk = known[:, [-1, *(joint for joint, _ in figure.spine)]].any(1)
        clip = posture.standing_on(figure, *posture.bent(figure, clip, _eased(rows, np.array(bends[1:]), trunk, 1.5)))
    time = np.arange(len(clip))
    clip = snap(clip, figure, proxies, time, known)
    for proxy in proxies:
        rows = proxy.rows
        misses = norm(clip.poses.positions[rows, joint_of(figure, proxy.part)] - proxy.place(rows)) - proxy.tolerance
        if misses.max() > EXACT:
            row = int(rows[misses.argmax()])
            if known[row, joint_of(figure, proxy.part)]:
                raise proxy.refusal(row, "is not where the key pose there puts that part. Move one of them")
            if keys is not None and np.abs(keys.frames - row).min() < EASE:
                raise proxy.refusal(row, "is out of reach of the key pose beside it. Move it, or give it more frames")
            raise unmet(proxy, proxies, row)
    return clip


def covered(proxy: Proxy, times: Array) -> Array:
    """The places among `times` that the proxy holds for."""
    if np.allclose(times, times.round()):
        return np.flatnonzero(np.isin(times.round(), proxy.rows))
    return np.flatnonzero((times > proxy.times[0] - 1e-4) & (times < proxy.times[-1] + 1e-4))


def holds(figure: Figure, proxies: list[Proxy], times: Array) -> dict[int, Array]:
    """For each joint that has proxies: one while they hold, and fading to zero round that."""
    flags: dict[int, Array] = {}
    for proxy in proxies:
        flags.setdefault(joint_of(figure, proxy.part), np.zeros(len(times), bool))[covered(proxy, times)] = True
    return {joint: 1 - freedom(each, EASE) for joint, each in flags.items()}


def snap(clip: Clip, figure: Figure, proxies: list[Proxy], times: Array, known: Array | None = None) -> Clip:
    """Put each part on its proxy, given that the body is near enough. The clip's frames fall at `times`."""
    known = np.zeros((len(clip), len(figure.skeleton) + 1), bool) if known is None else known
    for part in ("HIPS", "HEAD", "FOOT_L", "FOOT_R", "HAND_L", "HAND_R"):
        own = [(each, rows) for each in proxies if each.part == part and len(rows := covered(each, times))]
        if not own:
            continue
        own.sort(key=lambda pair: -pair[0].tolerance)  # so that the strictest has the last word
        joint, limb = joint_of(figure, part), limb_of(figure, part)
        fixed = known[:, list(limb.joints)].any(1) if limb else known[:, -1]
        ankles = clip.poses.positions[:, [leg.end for leg in figure.body.legs]]
        points = clip.poses.positions[:, joint]
        aims, rows = points.copy(), np.unique(np.concatenate([rows for _, rows in own]))
        for proxy, at in own:
            aims[at] = proxy.aim(times[at], aims[at])
        shift = _eased(rows, (aims - points)[rows], fixed, 2.0)
        clip = (
            posture.reaching(figure, clip, limb, points + shift, True)
            if limb
            else replace(clip, root=clip.root + shift)
        )
        if turned := [(proxy, at) for proxy, at in own if proxy.rotations is not None]:
            world, rows = clip.poses.rotations.copy(), np.unique(np.concatenate([at for _, at in turned]))
            turns = np.zeros((len(clip), 3))
            for proxy, at in turned:
                turns[at] = quat.to_rotvec(quat.mul(quat.inv(world[at, joint]), proxy.rotation(times[at])))
            world[:, joint] = quat.mul(
                world[:, joint], quat.from_rotvec(_eased(rows, turns[rows], known[:, joint], 1.0))
            )
            clip = _carrying(clip, world, joint)
        if not limb:
            clip = posture.standing_on(figure, clip, ankles)
    return clip


def _carrying(clip: Clip, world: Array, joint: int) -> Clip:
    """The clip with one joint turned. A foot takes its toe with it."""
    if joint:
        for child in np.flatnonzero(np.array(clip.skeleton.parents) == joint):
            world[:, child] = quat.mul(world[:, joint], clip.rotations[:, child])
    return clip.with_world(world)
