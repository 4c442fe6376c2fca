"""Trains a classifier with a replica on each worker, and the same on this process's CPU.

Each replica takes a part of every batch. One all-reduce a step averages their gradients, straight
between the workers, so the replicas keep the same weights.
"""

import argparse
import copy
from collections.abc import Iterator

import torch
from torch import nn
from torch.nn.utils import parameters_to_vector

import farhand.torch
from farhand.collectives import all_reduce

FEATURES, CLASSES, ROWS_PER_REPLICA = 32, 10, 64


def batches(rows: int, steps: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Random points, labelled by a fixed linear map."""
    generator = torch.Generator().manual_seed(0)
    teacher = torch.randn(FEATURES, CLASSES, generator=generator)
    for _ in range(steps):
        points = torch.randn(rows, FEATURES, generator=generator)
        yield points, (points @ teacher).argmax(1)


def average_gradients(replicas: list[nn.Module]) -> None:
    """One large all-reduce costs less than one for each parameter."""
    flat = [parameters_to_vector(p.grad for p in replica.parameters()) for replica in replicas]
    for replica, mean in zip(replicas, all_reduce(flat, op="mean"), strict=True):
        parameters = list(replica.parameters())
        for p, part in zip(parameters, mean.split([p.numel() for p in parameters]), strict=True):
            p.grad = part.view_as(p)


def train(replicas: list[nn.Module], rows: int, steps: int) -> Iterator[float]:
    """Yields each step's loss. Reading it is the step's only wait."""
    optimizers = [torch.optim.SGD(replica.parameters(), lr=0.2) for replica in replicas]
    for points, labels in batches(rows, steps):
        losses = []
        for replica, x, y in zip(
            replicas, points.chunk(len(replicas)), labels.chunk(len(replicas)), strict=True
        ):
            device = next(replica.parameters()).device
            loss = nn.functional.cross_entropy(replica(x.to(device)), y.to(device))
            loss.backward()
            losses.append(loss)
        if len(replicas) > 1:
            average_gradients(replicas)
            losses = all_reduce(losses, op="mean")
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        yield losses[0].item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", help="HOST:PORT, with commas. Default: start two here")
    parser.add_argument("--steps", type=int, default=8)
    options = parser.parse_args()
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(FEATURES, 512), nn.ReLU(), nn.Linear(512, CLASSES))

    with farhand.connect(options.workers) if options.workers else farhand.local(2) as session:
        # Every GPU of the session, or every CPU if it has none.
        count = sum("GPU" in device.name for device in session.devices) or len(session.devices)
        replicas = [copy.deepcopy(model).to(f"farhand:{index}") for index in range(count)]
        for place, models in [("this CPU", [model]), (f"{count} replicas", replicas)]:
            losses = train(models, count * ROWS_PER_REPLICA, options.steps)
            print(f"losses on {place}:", *(f"{loss:.4f}" for loss in losses))
        for worker in session.stats():
            print(
                f"{worker['address']} sent {worker['bytes_to_peers']:,} bytes to other workers,"
                f" and {worker['bytes_to_clients']:,} to this program"
            )
        first, *others = (parameters_to_vector(replica.parameters()).cpu() for replica in replicas)
        print("the replicas have the same weights:", all(map(first.equal, others)))


if __name__ == "__main__":
    main()
