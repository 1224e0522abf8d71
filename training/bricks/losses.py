"""What BRICKS is trained to minimise. All three modules learn from each batch."""

import torch
from torch import Tensor

from ...inference.bricks.shapes import HEADS, STRIDE, TOKENS
from ..nn.kinematics import heading_of
from ..windowed.batches import Batch
from ..windowed.features import make_guide
from ..windowed.losses import MOTION_WEIGHTS, length, mean, motion_losses
from .networks import Bricks, one_hot
from .tokenizer import described

WEIGHTS = {**MOTION_WEIGHTS, "root": 0.5, "tokens": 0.04, "commitment": 0.02, "sketch": 0.05, "duration": 0.02}
PAIRS = 24  # of poses in each window, for the duration


def curriculum(size: int, device: torch.device) -> Tensor:
    """Which tokens to show: all, none, a random share, or those up to a ragged front, as generation does."""
    kind, draw = torch.rand(2, size, 1, 1, device=device)
    noise = torch.rand(size, TOKENS, HEADS, device=device)
    front = draw * TOKENS - torch.arange(TOKENS, device=device)[:, None]
    shown = torch.where(kind < 0.7, noise < front / 6, noise > (draw * torch.pi / 2).cos())
    return ((shown & (kind > 0.3)) | (kind > 0.88)).float()


def losses(net: Bricks, batch: Batch, shown: Tensor) -> dict[str, Tensor]:
    x, valid = batch.inputs, batch.inputs["valid"]
    with torch.no_grad():
        guide, heading = make_guide(net.kinematics, x), heading_of(x["rotations"][:, :, 0])
    offsets, routed = net.route(guide, valid)
    miss = offsets[..., :3] - guide.local(batch.positions[:, :, 0] - guide.root)
    askew = ((guide.heading + offsets[..., 3] - heading) / 2).sin().abs()

    frames = described(batch.axes, batch.positions, heading, batch.contacts)
    latents = net.encoder(frames)
    chosen, whole = one_hot(net.codebooks.nearest(latents)), valid[:, ::STRIDE]
    codes = net.codebooks.look_up(chosen)
    logs = net.pose(routed["context"], codes, shown, valid).log_softmax(-1)
    # The decoder gets the expected code of each masked token, as it will where nothing is sampled.
    odds = torch.where(shown[..., None] > 0, chosen, logs.exp())
    nudge = latents - latents.detach()
    made = net.decode(odds, routed, nudge * shown[..., None])
    sketch = net.encoder.sketch((codes + nudge).flatten(2) * 2).reshape(frames.shape)
    if net.training:
        net.codebooks.update(latents, chosen * whole[..., None, None])
    return {
        **motion_losses(net.kinematics, batch, guide, *made),
        "root": mean(length(miss) + 0.5 * askew, valid) + 4 * mean(length(miss.diff(dim=1)), valid[:, 1:]),
        "tokens": mean(-(logs * chosen).sum(-1), (1 - shown) * whole[..., None]),
        "commitment": mean((latents - codes).square().sum(-1), whole),
        "sketch": mean(length(sketch - frames), valid),
        "use": (chosen * whole[..., None, None]).sum((0, 1)) / whole.sum(),
        **_durations(net, batch, heading),
    }


def _durations(net: Bricks, batch: Batch, heading: Tensor) -> dict[str, Tensor]:
    """Pairs of poses count by how directly the body went from one to the other: a wait or a detour is no move."""
    size, device, last = len(heading), heading.device, batch.inputs["valid"].sum(1, keepdim=True) - 1
    span, start = torch.rand(2, size, PAIRS, device=device)
    frames = (STRIDE * (last / STRIDE).clamp(min=1) ** span).floor()
    first = (start * (last - frames).clamp(min=0)).floor()
    rows, ends = torch.arange(size, device=device)[:, None, None], torch.stack([first, first + frames], -1).long()
    pairs = batch.positions[rows, ends]
    way = length(batch.positions.diff(dim=1, prepend=batch.positions[:, :1])).mean(-1).cumsum(1)[rows, ends]
    straight = length(pairs[:, :, 1] - pairs[:, :, 0]).mean(-1)
    weights = ((straight / (way[..., 1] - way[..., 0] + 0.02) - 0.55) / 0.2).clamp(0, 1) * (straight > 0.05)
    logs = net.root.timing(pairs.flatten(0, 1), heading[rows, ends].flatten(0, 1)).log_softmax(-1)
    lengths = (torch.arange(TOKENS, device=device) + 1) * STRIDE
    near = (1 - (lengths - frames.reshape(-1, 1)).abs() / STRIDE).clamp(min=0)
    terms = {"duration": mean(-(logs * near).sum(-1), weights.flatten())}
    if not net.training:
        median = ((logs.exp().cumsum(-1) < 0.5).sum(-1).reshape(size, PAIRS) + 1) * STRIDE
        paces = torch.linspace(5, 100, 96, device=device)  # frames to a metre; the guess may take the best of them
        guesses = [mean((straight * pace - frames).abs(), weights) for pace in paces]
        terms |= {"timing": mean((median - frames).abs(), weights), "constant": torch.stack(guesses).min()}
    return terms
