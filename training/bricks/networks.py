"""BRICKS' three modules, and the way through them. Tensors are (batch, frames or tokens, ...)."""

import torch
from torch import Tensor, nn

from ...inference.bricks.shapes import CODES, HEADS, STRIDE, TOKENS
from ...inference.windowed.inputs import FEET, JOINTS
from ..nn.kinematics import Kinematics, axes_from_two, turn
from ..nn.transformer import Transformer
from ..windowed.features import Baseline, blank_inputs, make_guide, squash
from .tokenizer import CODE_WIDTH, ROOT, Codebooks, Decoder, Encoder, folded

STEM = 128


class RootModule(nn.Module):
    """How long a move takes, and then where the root goes in that time."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.duration = nn.Sequential(
            nn.Linear(JOINTS * 13 + 3, width), nn.GELU(), nn.Linear(width, width), nn.GELU(), nn.Linear(width, TOKENS)
        )
        self.body = Transformer(STRIDE * STEM, width, 2, TOKENS, 0.0)
        self.out = nn.Linear(width, STRIDE * ROOT)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def timing(self, positions: Tensor, headings: Tensor) -> Tensor:
        """Logits over the number of tokens from one pose to another. Inputs are (pairs, 2, ...)."""
        poses = turn(positions - positions[:, :, :1], -headings)
        moved = turn((positions[:, 1] - positions[:, 0])[:, None], -headings[:, :1])[:, 0]
        swing, far = headings[:, 1] - headings[:, 0], torch.sqrt((moved * moved).sum(-1) + 1e-4)
        parts = (poses * 2, squash((poses[:, 1] - poses[:, 0]) * 5), squash(moved), far.log())
        extra = torch.stack([swing.sin(), swing.cos(), far[:, 0]], -1)
        return self.duration(torch.cat([*(part.flatten(1) for part in parts), extra], -1))

    def forward(self, stem: Tensor, valid: Tensor, freedom: Tensor) -> Tensor:
        out = self.out(self.body(folded(stem, STRIDE), valid[:, ::STRIDE]))
        return out.reshape(out.shape[0], -1, ROOT) * 0.3 * freedom[..., None]


class PoseModule(nn.Module):
    def __init__(self, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.context = nn.Linear(STRIDE * (STEM + ROOT), width)
        self.body = Transformer(width + HEADS * (CODE_WIDTH + 1), width, depth, TOKENS, dropout)
        self.out = nn.Linear(width, HEADS * CODES)

    def forward(self, context: Tensor, codes: Tensor, shown: Tensor, valid: Tensor) -> Tensor:
        """Logits for every token, given the codes of those that are `shown`."""
        x = torch.cat([context, (codes * shown[..., None]).flatten(2) * 3, shown], -1)
        return self.out(self.body(x, valid[:, ::STRIDE])).reshape(-1, TOKENS, HEADS, CODES) * 2


class Bricks(nn.Module):
    def __init__(self, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.kinematics = Kinematics()
        self.stem = nn.Linear(make_guide(self.kinematics, blank_inputs()).features.shape[-1], STEM)
        self.encoder, self.codebooks, self.decoder = Encoder(192), Codebooks(), Decoder(width * 3 // 4 + 48, STEM)
        self.root, self.pose = RootModule(128), PoseModule(width, depth, dropout)

    def route(self, guide: Baseline, valid: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The root module's offsets, and all that the other two modules need to know."""
        stem = self.stem(guide.features)
        offsets = self.root(stem, valid, guide.freedom)
        given = offsets.detach()
        conditions = torch.cat([stem, given * 5], -1)
        return offsets, {
            "context": self.pose.context(folded(conditions, STRIDE)),
            "conditions": conditions,
            "axes": guide.axes[..., :2, :],
            "root": guide.root + turn(given[..., :3], guide.heading),
            "heading": guide.heading + given[..., 3],
            "freedom": guide.freedom,
        }

    def decode(self, odds: Tensor, routed: dict[str, Tensor], nudge: Tensor | float = 0.0) -> tuple[Tensor, ...]:
        """World axes, the root and contact logits. `nudge` is zero, but carries the gradient to the encoder."""
        out = self.decoder(self.codebooks.look_up(odds) + nudge, routed["conditions"])
        joints, shift, contacts = out.split([JOINTS * 7, 3, FEET * 2], -1)
        freedom = routed["freedom"][..., None] * 0.3
        joints = (joints * freedom).reshape(out.shape[0], -1, JOINTS, 7)
        # The seventh number says how much of the guide's pose to forget.
        rough = routed["axes"] * (1 - joints[..., 6:, None]) + joints[..., :6].reshape(routed["axes"].shape)
        axes = turn(axes_from_two(rough[..., 0, :], rough[..., 1, :]), routed["heading"])
        root = routed["root"] + turn(shift * freedom, routed["heading"])
        return axes, root, contacts.reshape(out.shape[0], -1, FEET, 2) * 3


def one_hot(tokens: Tensor) -> Tensor:
    """A masked token gives all zeros."""
    return (tokens[..., None] == torch.arange(CODES, device=tokens.device)).float()
