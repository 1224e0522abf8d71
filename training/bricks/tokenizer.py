"""BRICKS' tokenizer: four frames of pose become one code in each of several small codebooks, and back."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...inference.bricks.shapes import CODES, HEADS, STRIDE
from ...inference.windowed.inputs import FEET, JOINTS
from ..nn.kinematics import turn, unit
from ..nn.transformer import halved

CODE_WIDTH = 4
MEMORY = 0.99  # of a codebook's running means
DEAD = 0.1  # a code that is used under this share of its due is moved
ROOT = 4  # what the root module gives for a frame: an offset from the guide's root, and one from its heading


def folded(frames: Tensor, by: int) -> Tensor:
    return frames.reshape(frames.shape[0], frames.shape[1] // by, -1)


class Convolution(nn.Module):
    """A residual block: dilated taps on each channel, then a mix of the channels."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.norm = dilation, nn.LayerNorm(width)
        self.taps = nn.Parameter(torch.randn(3, width) * 0.5)
        self.up, self.down = nn.Linear(width, 3 * width), nn.Linear(3 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        reach, frames = self.dilation, x.shape[1]
        padded = functional.pad(self.norm(x), (0, 0, reach, reach))
        seen = sum(padded[:, tap * reach : tap * reach + frames] * self.taps[tap] for tap in range(3))
        return x + self.down(functional.gelu(self.up(seen)))


class Level(nn.Module):
    def __init__(self, inputs: int, width: int, dilations: tuple[int, ...]) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, width)
        self.blocks = nn.Sequential(*(Convolution(width, dilation) for dilation in dilations))

    def forward(self, x: Tensor) -> Tensor:
        with halved(self, x):
            return self.blocks(self.embed(x).float())


def described(axes: Tensor, positions: Tensor, heading: Tensor, contacts: Tensor) -> Tensor:
    """Each pose as seen from its own hips, so that neither travel nor turning gets into the tokens."""
    pose = turn(positions - positions[:, :, :1], -heading)
    parts = (pose * 4, contacts, pose[..., 2].amin(-1, keepdim=True) * 4, turn(axes[..., :2, :], -heading) * 0.5)
    return torch.cat([part.flatten(2) for part in parts], -1)


class Encoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        frame = JOINTS * 9 + 1 + 2 * FEET
        self.fine, self.coarse = Level(2 * frame, width // 2, (1,)), Level(width, width, (1,))
        self.out = nn.Linear(width, HEADS * CODE_WIDTH)
        self.middle = nn.Parameter(torch.randn(HEADS * CODE_WIDTH) * 1e-3, requires_grad=False)
        # Reading the frames straight back from the codes gives them a meaning long before the decoder has learned.
        self.sketch = nn.Sequential(nn.Linear(HEADS * CODE_WIDTH, width), nn.GELU(), nn.Linear(width, STRIDE * frame))

    def forward(self, frames: Tensor) -> Tensor:
        """(batch, tokens, heads, CODE_WIDTH), each of length one, and centred so that all codes get their turn."""
        x = self.out(self.coarse(folded(self.fine(folded(frames, 2)), 2)))
        middle = x.mean((0, 1)) if self.training else self.middle
        if self.training:
            self.middle.data.lerp_(middle.detach(), 1 - MEMORY)
        return unit((x - middle).reshape(*x.shape[:2], HEADS, CODE_WIDTH))


class Codebooks(nn.Module):
    use: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.codes = nn.Parameter(unit(torch.randn(HEADS, CODES, CODE_WIDTH)), requires_grad=False)
        self.register_buffer("use", torch.full((HEADS, CODES), 1 / CODES), persistent=False)

    def nearest(self, latents: Tensor) -> Tensor:
        return torch.einsum("bthw,hcw->bthc", latents, self.codes).argmax(-1)

    def look_up(self, odds: Tensor) -> Tensor:
        """The expected code, given odds (batch, tokens, heads, codes)."""
        return (odds[..., None] * self.codes.clone()).sum(-2)

    @torch.no_grad()
    def update(self, latents: Tensor, chosen: Tensor) -> None:
        """Each code moves to the running mean of the latents that chose it. A dead one moves onto any latent."""
        latents, chosen = latents.flatten(0, 1), chosen.flatten(0, 1)
        sums = self.codes * self.use[..., None] * MEMORY
        sums += torch.einsum("nhc,nhw->hcw", chosen, latents) * (1 - MEMORY) / len(chosen)
        self.use.lerp_(chosen.mean(0), 1 - MEMORY)
        dead = self.use < DEAD / CODES
        spare = latents[torch.randint(len(latents), (CODES,), device=latents.device)].transpose(0, 1)
        self.codes.copy_(torch.where(dead[..., None], spare, unit(sums)))
        self.use.copy_(torch.where(dead, 0.5 / CODES, self.use))


class Decoder(nn.Module):
    """Two doublings of the frame rate. The root and the key poses enter at every level."""

    def __init__(self, width: int, stem: int) -> None:
        super().__init__()
        fine, side = width * 2 // 3, stem + ROOT
        self.coarse = Level(HEADS * CODE_WIDTH + STRIDE * side, width, (1, 2))
        self.middle = Level(width // 2 + 2 * side, width, (1,))
        self.fine = Level(width // 2 + side, fine, (1, 2))
        self.norm, self.out = nn.LayerNorm(fine), nn.Linear(fine, JOINTS * 7 + 3 + FEET * 2)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, codes: Tensor, conditions: Tensor) -> Tensor:
        x = self.coarse(torch.cat([codes.flatten(2) * 6, folded(conditions, STRIDE)], -1))
        x = self.middle(torch.cat([x.reshape(x.shape[0], x.shape[1] * 2, -1), folded(conditions, 2)], -1))
        x = self.fine(torch.cat([x.reshape(x.shape[0], x.shape[1] * 2, -1), conditions], -1))
        return self.out(self.norm(x))
