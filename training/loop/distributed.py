"""Train in several processes at once, as `torchrun` starts them. Alone, each of these does nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn

SIZE, RANK = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))


@contextmanager
def joined() -> Iterator[None]:
    if SIZE == 1:
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # The others wait while the first prepares the corpus.
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo", timeout=timedelta(hours=6)
    )
    try:
        yield
    finally:
        distributed.destroy_process_group()


def agreed(value: float) -> float:
    """The first process's value, once all have come this far."""
    if SIZE == 1:
        return value
    distributed.all_reduce(shared := torch.tensor([value * (RANK == 0)], dtype=torch.float64))
    return float(shared)


class _Loss(nn.Module):
    def __init__(self, net: nn.Module, loss: Callable[[], Tensor]) -> None:
        super().__init__()
        self.net, self.loss = net, loss

    def forward(self, number: int) -> Tensor:
        torch.manual_seed(number)
        return self.loss()


def gradients(net: nn.Module, loss: Callable[[], Tensor], batches: int) -> Callable[[int], Tensor]:
    """A function that fills the gradients for a step, from `batches` batches that the processes share out.

    Each batch is drawn from a seed of its own, so the sum is the same however many processes there are. What follows
    the data and not the gradient, such as a codebook, is the same for every batch of a step, and learns from the first.
    """
    model: nn.Module = _Loss(net, loss)
    if SIZE > 1:
        model = nn.parallel.DistributedDataParallel(model, find_unused_parameters=True, broadcast_buffers=False)
    mine = range(RANK, batches, SIZE)
    running = [
        each.data
        for each in (*net.parameters(), *net.buffers())
        if batches > 1 and each.is_floating_point() and not each.requires_grad
    ]

    def step(seed: int) -> Tensor:
        net.zero_grad()
        before, after = [each.clone() for each in running], list[Tensor]()
        for batch in mine:
            with model.no_sync() if SIZE > 1 and batch != mine[-1] else nullcontext():  # type: ignore[operator]
                ((value := model(seed * batches + batch)) / len(mine)).backward()
            after = after or [each.contiguous().clone() for each in running]
            for each, old in zip(running, before):
                each.copy_(old)
        for each, new in zip(running, after):
            if SIZE > 1:
                distributed.broadcast(new, 0)
            each.copy_(new)
        return value.detach()

    return step
