"""Where the body will roughly be, and how it stands, as far as can be told before an engine has run."""

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, Z, bracket, interpolate, norm
from ..motion.body import Body
from ..motion.path import Path, heading_of
from ..motion.request import Keys
from ..motion.skeleton import Clip
from ..motion.stances import pose, stand
from ..retarget.figure import Figure
from ..retarget.transfer import MODEL_FIGURE, transfer

WALKS = 1.2  # metres between two keys, from which the body turns to face its way


def expected_poses(body: Body, rest: Clip, keys: Keys | None, path: Path | None, rows: Array) -> Clip:
    """On a path, the body at `rest` stands on it. Between keys, it is a blend of those on either side."""
    if path is not None:
        return rest[0 * rows].moved(quat.yaw(path.headings[rows]), path.places[rows])
    assert keys is not None
    whole = keys[keys.whole]
    before, after, share = bracket(whole.frames, rows)
    ends = whole.poses.root[after] - whole.poses.root[before]
    # A walk is quickest in the middle, but less so than an eased curve.
    root = np.mean([interpolate(whole.frames, whole.poses.root, rows, ease) for ease in (False, True)], 0)
    blend = Clip(body.skeleton, quat.interpolate(whole.frames, whole.poses.rotations, rows, ease=True), root)
    turn = quat.wrap(heading_of(ends) - body.heading(blend.poses)) * (norm(ends) > WALKS) * (np.abs(share - 0.5) < 0.3)
    return blend.moved(quat.yaw(turn), root - quat.rotate(quat.yaw(turn), root))


def spot_of(figure: Figure, poses: Clip) -> Array:
    """Where one pose stands: x, y, heading and height."""
    ankles = poses.poses.positions[0, [leg.end for leg in figure.body.legs], :2].mean(0)
    return np.array([*ankles, quat.heading(poses.rotations[0, 0]), figure.body.soles(poses.poses)[..., 2].min()])


def rest_pose(figure: Figure, keys: Keys | None) -> Clip:
    """The animator's own way of standing, if a key pose shows one with the arms down."""
    if figure.body.is_animal:
        return Clip(
            figure.skeleton,
            quat.identity(1, len(figure.skeleton)),
            -figure.body.soles(figure.body.rest_pose)[:, 0, 0] * Z,
        )
    found = transfer(pose([stand()]), MODEL_FIGURE, figure)
    if keys is not None and keys.whole.any():
        whole = keys[keys.whole].poses
        positions, arms = whole.poses.positions, figure.body.arms
        hanging = [(positions[:, arm.joints[0]] - positions[:, arm.end]) @ Z / arm.length(whole.poses) for arm in arms]
        tall = figure.body.centre(whole.poses)[:, 2] - figure.body.soles(whole.poses)[..., 2].min((1, 2))
        upright = tall > 0.93 * figure.body.centre(found.poses)[0, 2]
        usable = np.flatnonzero(figure.body.stands(whole.poses) & upright & (np.min(hanging, 0) > 0.8))
        found = whole[usable[:1]] if len(usable) else found
    spot = spot_of(figure, found)
    return found.moved(quat.yaw(-spot[2]), -quat.rotate(quat.yaw(-spot[2]), spot[[0, 1, 3]]))
