"""Rotations and forward kinematics of the model skeleton, in torch."""

import numpy as np
import torch
from torch import Tensor, nn

from ...motion import quat
from ...motion.body import HUMAN, Body
from ...motion.travel.rootspace import Layout


def unit(v: Tensor) -> Tensor:
    return v * torch.rsqrt((v * v).sum(-1, keepdim=True) + 1e-12)


def cross(a: Tensor, b: Tensor) -> Tensor:
    (ax, ay, az), (bx, by, bz) = a.unbind(-1), b.unbind(-1)
    return torch.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], -1)


def turn(v: Tensor, heading: Tensor) -> Tensor:
    """Vectors (batch, frames, ..., 3) turned about the vertical by angles (batch, frames)."""
    heading = heading.reshape(*heading.shape, *[1] * (v.dim() - heading.dim() - 1))
    cos, sin = heading.cos(), heading.sin()
    x, y, z = v.unbind(-1)
    return torch.stack([cos * x - sin * y, sin * x + cos * y, z], -1)


def yaw(heading: Tensor) -> Tensor:
    zero = torch.zeros_like(heading)
    return torch.stack([(heading / 2).cos(), zero, zero, (heading / 2).sin()], -1)


def heading_of(q: Tensor) -> Tensor:
    """As `quat.heading`."""
    return 2 * torch.atan(q[..., 3] / torch.where(q[..., 0].abs() < 1e-6, 1e-6, q[..., 0]))


def axes_from_two(x: Tensor, y: Tensor) -> Tensor:
    """Three orthonormal axes, (..., axis, 3), from rough first and second ones."""
    x = unit(x)
    y = unit(y - x * (x * y).sum(-1, keepdim=True))
    return torch.stack([x, y, cross(x, y)], -2)


class Kinematics(nn.Module):
    """A rotation that is not a quaternion is held as its three axes, (..., axis, 3)."""

    product: Tensor
    to_axes: Tensor
    ancestors: Tensor
    lever: Tensor
    sole_points: Tensor

    def __init__(self, body: Body = HUMAN) -> None:
        super().__init__()
        self.layout, skeleton, basis = Layout(body), body.skeleton, np.eye(4)
        count = len(skeleton)
        # Both the product of two quaternions and the axes of one are linear in the sixteen products of components.
        product = quat.mul(basis[:, None], basis[None])
        pure = basis[1:, None, None]
        to_axes = quat.mul(quat.mul(basis[None, :, None], pure), quat.inv(basis)[None, None])[..., 1:]
        lever = np.zeros((count, count, 3))
        for joint, parent in enumerate(skeleton.parents[1:], 1):
            lever[joint] = lever[parent]
            lever[joint, parent] += skeleton.offsets[joint]
        # Pointer doubling: three rounds compose eight levels. The extra joint is the identity.
        hop = np.array([*(parent if parent >= 0 else count for parent in skeleton.parents), count])
        constants = {
            "product": product.reshape(16, 4),
            "to_axes": to_axes.transpose(1, 2, 0, 3).reshape(16, 9),
            "lever": lever.reshape(count, -1),
            "sole_points": np.asarray(body.legs[0].soles),
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)
        self.register_buffer("ancestors", torch.tensor(np.array([hop, hop[hop], hop[hop][hop[hop]]])), persistent=False)

    def mul(self, a: Tensor, b: Tensor) -> Tensor:
        return (a[..., :, None] * b[..., None, :]).flatten(-2) @ self.product

    def world_axes(self, local: Tensor) -> Tensor:
        identity = nn.functional.pad(torch.ones_like(local[..., :1, :1]), (0, 3))
        world = torch.cat([local, identity], -2)
        for hop in self.ancestors.unbind(0):
            world = self.mul(world.index_select(-2, hop), world)
        world = world[..., :-1, :]
        axes = (world[..., :, None] * world[..., None, :]).flatten(-2) @ self.to_axes
        return axes.reshape(*axes.shape[:-1], 3, 3)

    def positions(self, axes: Tensor, root: Tensor) -> Tensor:
        return (axes.flatten(-3, -2).transpose(-1, -2) @ self.lever.T).transpose(-1, -2) + root[..., None, :]

    def soles(self, axes: Tensor, positions: Tensor) -> Tensor:
        """(..., feet, 2, 3)."""
        carried = [
            positions[..., leg.end, None, :] + (self.sole_points[:, :, None] * axes[..., leg.end, None, :, :]).sum(-2)
            for leg in self.layout.body.legs
        ]
        return torch.stack(carried, -3)
