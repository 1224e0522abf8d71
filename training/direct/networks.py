"""DIRECT's two networks: the body, and the step planner in front of it."""

import torch
from torch import Tensor, nn

from ...inference.direct.step_planner import HISTORY
from ...inference.windowed.inputs import FEET, JOINTS, WINDOW
from ..nn.kinematics import Kinematics, axes_from_two, turn
from ..nn.transformer import Transformer
from ..windowed.features import Baseline, blank_inputs, make_guide, step_features


class Direct(nn.Module):
    def __init__(self, width: int = 256, depth: int = 6, dropout: float = 0.1) -> None:
        super().__init__()
        self.kinematics = Kinematics()
        guide = make_guide(self.kinematics, blank_inputs())
        features, steps = guide.features.shape[-1], step_features(guide, blank_inputs()).shape[-1]
        self.body = Transformer(features + steps, width, depth, WINDOW, dropout)
        self.pose_head = nn.Linear(width, JOINTS * 6 + 3 + FEET * 2)
        nn.init.zeros_(self.pose_head.weight)
        nn.init.zeros_(self.pose_head.bias)
        self.planner = Transformer(features, width // 2, depth // 2, WINDOW, dropout)
        self.step_head = nn.Sequential(
            nn.Linear(width // 2 + (HISTORY + 1) * FEET, width),
            nn.GELU(),
            nn.Linear(width, width),
            nn.GELU(),
            nn.Linear(width, 2**FEET),
        )

    def fill(self, guide: Baseline, x: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """World axes of each joint, the root's position, and contact logits for each heel and ball."""
        out = self.pose_head(self.body(torch.cat([guide.features, step_features(guide, x)], -1), x["valid"]))
        change = out[..., : JOINTS * 6 + 3] * 0.3 * guide.freedom[..., None]
        rough = guide.axes[..., :2, :] + change[..., :-3].reshape(*change.shape[:2], JOINTS, 2, 3)
        axes = turn(axes_from_two(rough[..., 0, :], rough[..., 1, :]), guide.heading)
        contacts = out[..., JOINTS * 6 + 3 :].reshape(*out.shape[:2], FEET, 2)
        return axes, guide.root + turn(change[..., -3:], guide.heading), contacts * 3

    def survey(self, guide: Baseline, x: dict[str, Tensor]) -> Tensor:
        """What the planner makes of the keys, frame by frame."""
        return self.planner(guide.features, x["valid"])

    def next_state(self, survey: Tensor, history: Tensor, lifted: Tensor) -> Tensor:
        """Logits over which feet are planted, as bits.

        `history` is (..., HISTORY, feet): 1 planted, -1 lifted and 0 unknown. `lifted` counts each foot's frames
        in the air since the last whole key.
        """
        return self.step_head(torch.cat([survey, history.flatten(-2), torch.log1p(lifted) / 2], -1)) * 3
