"""Unit quaternions, wxyz, over the last axis. Everything broadcasts."""

from typing import Any

import numpy as np

from .arrays import Array, X, Y, Z, along_frames, bracket, by_component, cross, dot, norm, reject, smoothstep, unit

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
_CONJUGATE = np.array([1.0, -1.0, -1.0, -1.0])


def identity(*shape: int) -> Array:
    return np.tile(IDENTITY, (*shape, 1))


def _components(a: Array, b: Array) -> tuple[Any, Any]:
    """Plain numbers where each array holds one item. They are ten times quicker than NumPy, which posing live needs."""
    if a.size == a.shape[-1] and b.size == b.shape[-1]:
        return a.ravel().tolist(), b.ravel().tolist()
    return [a[..., axis] for axis in range(a.shape[-1])], [b[..., axis] for axis in range(b.shape[-1])]


def _joined(components: tuple[Any, ...], dimensions: int) -> Array:
    if isinstance(components[0], float | int):
        return np.array(components, float, ndmin=dimensions)
    out = by_component(components[0].shape, len(components))
    for axis, each in enumerate(components):
        out[..., axis] = each
    return out


def mul(a: Array, b: Array) -> Array:
    """The rotation `b`, then `a`."""
    (aw, ax, ay, az), (bw, bx, by, bz) = _components(a, b)
    product = (
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )
    return _joined(product, max(a.ndim, b.ndim))


def inv(q: Array) -> Array:
    return q * _CONJUGATE


def rotate(q: Array, v: Array) -> Array:
    (w, x, y, z), (vx, vy, vz) = _components(q, v)
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    turned = vx + w * tx + y * tz - z * ty, vy + w * ty + z * tx - x * tz, vz + w * tz + x * ty - y * tx
    return _joined(turned, max(q.ndim, v.ndim))


def from_axis_angle(axis: Array, angle: Array | float) -> Array:
    half = np.asarray(angle) / 2
    out, sine = by_component(np.broadcast_shapes(half.shape, axis.shape[:-1]), 4), np.sin(half)
    out[..., 0] = np.cos(half)
    for component in range(3):
        out[..., component + 1] = axis[..., component] * sine
    return out


def from_rotvec(v: Array) -> Array:
    return from_axis_angle(unit(v), norm(v))


def to_rotvec(q: Array) -> Array:
    """Axis times angle, the short way round."""
    q = np.where(q[..., :1] < 0, -q, q)
    return unit(q[..., 1:]) * (2 * np.arctan2(norm(q[..., 1:]), q[..., 0]))[..., None]


def angle(a: Array, b: Array) -> Array:
    """Radians between two rotations."""
    return norm(to_rotvec(mul(a, inv(b))))


def to_matrix(q: Array) -> Array:
    w, x, y, z = q[..., 0], q[..., 1], q[..., 2], q[..., 3]
    cells = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    ]
    return np.stack(cells, -1).reshape(*q.shape[:-1], 3, 3)


def from_matrix(matrix: Array) -> Array:
    """The rotation of a 3x3 or 4x4 matrix. Scale along its axes is ignored."""
    m = matrix[..., :3, :3]
    m = m / np.maximum(np.sqrt(np.einsum("...ij,...ij->...j", m, m)), 1e-30)[..., None, :]
    xx, yy, zz = m[..., 0, 0], m[..., 1, 1], m[..., 2, 2]
    wx, wy, wz = m[..., 2, 1] - m[..., 1, 2], m[..., 0, 2] - m[..., 2, 0], m[..., 1, 0] - m[..., 0, 1]
    xy, xz, yz = m[..., 0, 1] + m[..., 1, 0], m[..., 0, 2] + m[..., 2, 0], m[..., 1, 2] + m[..., 2, 1]
    squares = [1 + xx + yy + zz, 1 + xx - yy - zz, 1 - xx + yy - zz, 1 - xx - yy + zz]
    # Each row is the answer times one of its own components. The largest component is the safe one to divide by.
    best = np.argmax(np.stack(squares, -1), -1)
    rows = [(squares[0], wx, wy, wz), (wx, squares[1], xy, xz), (wy, xy, squares[2], yz), (wz, xz, yz, squares[3])]
    return unit(np.stack([np.choose(best, row) for row in rows], -1))


def from_axes(x: Array, y: Array, z: Array) -> Array:
    """The rotation that takes the world's axes to these."""
    return from_matrix(np.stack(np.broadcast_arrays(x, y, z), -1))


def aim(direction: Array, side: Array, to_direction: Array, to_side: Array) -> Array:
    """The rotation that takes `direction` exactly to `to_direction`, and `side` as near as it can to `to_side`."""

    def frame(first: Array, second: Array) -> Array:
        first = unit(first)
        second = unit(reject(second, first))
        return from_axes(first, second, cross(first, second))

    return mul(frame(to_direction, to_side), inv(frame(direction, side)))


def between(a: Array, b: Array) -> Array:
    """The shortest rotation from direction `a` to direction `b`. No rotation if either is zero."""
    a, b = np.broadcast_arrays(unit(a), unit(b))
    q = np.concatenate([1 + dot(a, b)[..., None], cross(a, b)], -1)
    opposite = q[..., :1] < 1e-10
    if opposite.any():
        spare = cross(a, np.where(np.abs(a[..., :1]) < 0.9, X, Y))
        q = np.where(opposite, np.concatenate([np.zeros_like(q[..., :1]), spare], -1), q)
    return unit(q)


def slerp(a: Array, b: Array, share: Array | float) -> Array:
    if isinstance(share, float) and share == 0.5:  # as most constraints blend
        return unit(a + b * np.copysign(1, dot(a, b))[..., None])
    return mul(from_rotvec(to_rotvec(mul(b, inv(a))) * np.asarray(share)[..., None]), a)


def interpolate(knots: Array, values: Array, times: Array, ease: bool = False) -> Array:
    before, after, share = bracket(knots, times)
    return slerp(values[before], values[after], along_frames(smoothstep(share) if ease else share, values[..., 0]))


def mean(q: Array) -> Array:
    """The average over the first axis, whatever the signs."""
    return np.linalg.eigh(np.einsum("t...i,t...j->...ij", q, q))[1][..., -1]


def unroll(q: Array) -> Array:
    """The same rotations, with signs that do not jump from frame to frame."""
    signs = np.cumprod(np.where(dot(q[1:], q[:-1]) < 0, -1.0, 1.0), axis=0)
    return np.concatenate([q[:1], q[1:] * signs[..., None]])


def heading(q: Array) -> Array:
    """The twist about the vertical, in radians. It stays meaningful for a body that leans or lies."""
    return 2 * np.arctan2(q[..., 3] * np.copysign(1.0, q[..., 0]), np.abs(q[..., 0]))


def yaw(radians: Array | float) -> Array:
    return from_axis_angle(Z, radians)


def from_euler(angles: Array, order: str) -> Array:
    """Blender's convention: `angles` are x, y, z, and the first letter of `order` is applied first."""
    first, second, third = (from_axis_angle(np.eye(3)[i], angles[..., i]) for i in map("XYZ".index, order))
    return mul(third, mul(second, first))


def to_euler(q: Array, order: str) -> Array:
    """The inverse of `from_euler`, with the middle angle within a quarter turn."""
    i, j, k = map("XYZ".index, order)
    sign = 1.0 if (j - i) % 3 == 1 else -1.0
    m = to_matrix(q)
    level = np.hypot(m[..., i, i], m[..., j, i])
    locked = level < 1e-7
    angles = np.empty((*q.shape[:-1], 3))
    angles[..., i] = np.where(
        locked, np.arctan2(-sign * m[..., j, k], m[..., j, j]), np.arctan2(sign * m[..., k, j], m[..., k, k])
    )
    angles[..., j] = np.arctan2(-sign * m[..., k, i], level)
    angles[..., k] = np.where(locked, 0.0, np.arctan2(sign * m[..., j, i], m[..., i, i]))
    return angles


def wrap(radians: Array | float) -> Array:
    return (np.asarray(radians) + np.pi) % (2 * np.pi) - np.pi


def other_euler(angles: Array, order: str) -> Array:
    """The second set of angles that gives the same rotation."""
    other = angles + np.pi
    middle = "XYZ".index(order[1])
    other[..., middle] = np.pi - angles[..., middle]
    return other


def to_euler_curves(q: Array, order: str) -> Array:
    """Euler angles over frames that take the smallest step each frame, as Blender's Euler filter gives."""
    angles = to_euler(q, order)
    other = other_euler(angles, order)
    stay = np.abs(wrap(angles[1:] - angles[:-1])).sum(-1)
    swap = np.abs(wrap(other[1:] - angles[:-1])).sum(-1)
    swapped = np.concatenate(
        [np.zeros_like(stay, bool, shape=(1, *stay.shape[1:])), np.cumsum(swap < stay, 0) % 2 == 1]
    )
    return np.unwrap(np.where(swapped[..., None], other, angles), axis=0)


def to_transforms(turns: Array, shifts: Array) -> Array:
    """(n, 4, 4) matrices that turn, and then shift."""
    matrices = np.tile(np.eye(4), (len(turns), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = to_matrix(turns), shifts
    return matrices
