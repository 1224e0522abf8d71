"""A transformer over frames, which knows only how far apart they are."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HEAD_WIDTH = 32
KERNEL = 5


def halved(net: nn.Module, x: Tensor) -> torch.autocast:
    """A context in which training uses half precision, if the processor is quicker at that."""
    enabled = net.training and (x.is_cuda or torch.cpu._is_avx512_bf16_supported())
    return torch.autocast(x.device.type, torch.bfloat16, enabled=enabled, cache_enabled=False)


class Block(nn.Module):
    """A short convolution for smoothness, attention for the keys, and a feed-forward layer."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.taps = nn.Parameter(torch.randn(KERNEL, width) * 0.05)
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)
        self.drop = nn.Dropout(dropout)

    def forward(self, x: Tensor, valid: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        batch, frames, width = x.shape
        padded = functional.pad(self.norms[0](x) * valid[..., None], (0, 0, KERNEL // 2, KERNEL // 2))
        for tap in range(KERNEL):
            x = x + padded[:, tap : tap + frames] * self.taps[tap]
        qkv = self.qkv(self.norms[1](x)).reshape(batch, frames, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
        a, b = qkv[:2].chunk(2, -1)
        query, key = torch.cat([a * cos - b * sin, a * sin + b * cos], -1).to(qkv.dtype).unbind(0)
        mask = ((valid - 1) * 1e4)[:, None, None].to(qkv.dtype)
        if x.is_cuda:
            seen = functional.scaled_dot_product_attention(query, key, qkv[2], mask)
        else:  # at this size, the fused kernel is the slower one on a CPU
            seen = (query * HEAD_WIDTH**-0.5 @ key.transpose(-1, -2) + mask).softmax(-1) @ qkv[2]
        x = x + self.mix(seen.transpose(1, 2).reshape(batch, frames, width))
        return x + self.down(self.drop(functional.gelu(self.up(self.norms[2](x)))))


class Transformer(nn.Module):
    cos: Tensor
    sin: Tensor

    def __init__(self, inputs: int, width: int, depth: int, frames: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList(Block(width, dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        angles = torch.arange(frames)[:, None] * torch.logspace(0, -2.7, HEAD_WIDTH // 2)
        self.register_buffer("cos", angles.cos(), persistent=False)
        self.register_buffer("sin", angles.sin(), persistent=False)

    def forward(self, features: Tensor, valid: Tensor) -> Tensor:
        x = self.embed(features)
        with halved(self, x):
            for block in self.blocks:
                x = block(x, valid, self.cos, self.sin)
        return self.norm(x)
