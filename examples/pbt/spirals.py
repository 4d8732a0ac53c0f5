"""Trains a small PyTorch network to tell two spirals apart, saving a checkpoint after every epoch."""

from __future__ import annotations

from pathlib import Path

import torch

import trimtab


def spirals(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    random = torch.Generator().manual_seed(seed)
    labels = torch.arange(count) % 2
    radius = torch.rand(count, generator=random).sqrt()
    angle = 3 * torch.pi * radius + torch.pi * labels
    points = radius[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1)
    return 3 * points + 0.15 * torch.randn(count, 2, generator=random), labels


def main() -> None:
    params = trimtab.params(lr=0.05, momentum=0.9, width=64, epochs=20)
    points, labels = spirals(4096, seed=0)
    val_points, val_labels = spirals(2048, seed=1)
    torch.manual_seed(0)
    width = params["width"]
    model = torch.nn.Sequential(
        torch.nn.Linear(2, width),
        torch.nn.ReLU(),
        torch.nn.Linear(width, width),
        torch.nn.ReLU(),
        torch.nn.Linear(width, 2),
    )
    settings = {"lr": params["lr"], "momentum": params["momentum"]}
    optimizer = torch.optim.SGD(model.parameters(), **settings)

    if folder := trimtab.restore():
        state = torch.load(Path(folder, "state.pt"))
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        # That brought back the donor's learning rate and momentum. Without this, a clone would never try its own.
        for group in optimizer.param_groups:
            group.update(settings)

    for epoch in range(trimtab.step() + 1, params["epochs"] + 1):
        for batch in torch.randperm(len(points), generator=torch.Generator().manual_seed(epoch)).split(64):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(points[batch]), labels[batch]).backward()
            optimizer.step()
        with trimtab.checkpoint() as folder:
            torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, Path(folder, "state.pt"))
        with torch.no_grad():
            scores = model(val_points)
        trimtab.report(
            step=epoch,
            val_loss=torch.nn.functional.cross_entropy(scores, val_labels),
            val_acc=(scores.argmax(dim=1) == val_labels).float().mean(),
            lr=optimizer.param_groups[0]["lr"],
        )


if __name__ == "__main__":
    main()
