"""The mode-adaptive network: a small gate, which sees the feet and the action, blends several experts."""

import torch
from torch import Tensor, nn

from ...inference.mann import trajectory
from ...motion.body import Body
from ..nn.kinematics import Kinematics
from ..nn.pose_loss import Scaling, positions
from ..nn.transformer import halved

EXPERTS = 6
NOISE = 0.1


class Experts(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.all = nn.Linear(inputs, EXPERTS * outputs)

    def forward(self, x: Tensor, blend: Tensor) -> Tensor:
        # Blending the experts' outputs equals blending their weights.
        return (self.all(x).reshape(len(x), EXPERTS, -1) * blend[..., None]).sum(1)


class Mann(nn.Module):
    seen: Tensor

    def __init__(self, body: Body, width: int = 192) -> None:
        super().__init__()
        self.kinematics = Kinematics(body)
        self.course, self.pose = Scaling(trajectory.WIDTH), Scaling(self.kinematics.layout.width)
        self.feet, limbs = len(body.legs), (*body.legs, *body.arms)
        seen = [*(limb.end for limb in limbs), *(limb.joints[1] for limb in limbs), 0, body.skeleton.index("head")]
        self.register_buffer("seen", torch.tensor(seen), persistent=False)
        action = trajectory.ACTION.stop - trajectory.ACTION.start
        self.gate = nn.Sequential(
            nn.Linear(6 * self.feet + action, 48), nn.ELU(), nn.Linear(48, 48), nn.ELU(), nn.Linear(48, EXPERTS)
        )
        sizes = (trajectory.WIDTH + 6 * len(seen), width, width, self.kinematics.layout.width)
        self.layers = nn.ModuleList(Experts(*pair) for pair in zip(sizes, sizes[1:]))

    def forward(self, path: Tensor, last: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        """The next frame, and the weight of each expert."""
        now, then, rest = (
            positions(self.kinematics, each).index_select(-2, self.seen) for each in (last, before, self.pose.mean)
        )
        body, path = torch.cat([(now - rest) * 4, (now - then) * 12], -1), self.course(path)
        if self.training:
            body = body + NOISE * torch.randn_like(body) * torch.rand_like(body[:, :1, :1]) * 2
        blend = self.gate(torch.cat([body[:, : self.feet].flatten(1), path[:, trajectory.ACTION]], -1)).softmax(-1)
        x = torch.cat([path, body.flatten(1)], -1)
        with halved(self, x):
            for layer in self.layers[:-1]:
                x = nn.functional.elu(layer(x, blend))
        return self.pose.undo(self.layers[-1](x.float(), blend)), blend
