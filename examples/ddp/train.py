"""One worker of a DDP trial. It also runs alone, under `torchrun --nproc-per-node 2 train.py rows`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

import trimtab
from trimtab.data import Loader

STEPS_PER_EPOCH = 3


def loss_of(model: torch.nn.Module, batch: dict[str, Any], reduction: str = "mean") -> torch.Tensor:
    points = torch.stack([torch.tensor(batch["x"]), torch.tensor(batch["y"])], dim=1)
    return torch.nn.functional.cross_entropy(model(points), torch.tensor(batch["label"]), reduction=reduction)


def over_all_workers(amount: float) -> float:
    total = torch.tensor(amount, dtype=torch.float64)
    dist.all_reduce(total)
    return float(total)


def validate(model: torch.nn.Module, rows: Loader) -> float:
    """Each row counts once, so the result does not depend on the number of workers."""
    with torch.no_grad():
        return over_all_workers(sum(float(loss_of(model, batch, "sum")) for batch in rows)) / rows.rows


def train(folder: Path) -> None:
    params = trimtab.params(lr=0.01, batch_size=256, epochs=3)
    loader = Loader(folder / "train", params["batch_size"], window="256KB", seed=0)
    val_rows = Loader(folder / "val", 4096, shuffle=False)
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(2, 64), torch.nn.ReLU(), torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 2)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=params["lr"])
    step, batches, rows_before, own_rows = trimtab.step(), 0, 0, 0
    if checkpoint := trimtab.restore():  # every rank has a copy
        state = torch.load(Path(checkpoint, "state.pt"))
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        loader.load_state_dict(state["loader"])
        batches, rows_before = state["batches"], state["rows"]
    shared = torch.nn.parallel.DistributedDataParallel(model)

    while step < STEPS_PER_EPOCH * params["epochs"]:
        for batch in loader:  # after a restore, the rest of that epoch
            optimizer.zero_grad()
            loss_of(shared, batch).backward()
            optimizer.step()
            batches, own_rows = batches + 1, own_rows + len(batch["label"])
            if batches * STEPS_PER_EPOCH < (step + 1) * len(loader):
                continue
            step += 1
            rows = rows_before + int(over_all_workers(own_rows))
            if dist.get_rank() == 0:
                state = {
                    "model": model.state_dict(),
                    "optimizer": optimizer.state_dict(),
                    "loader": loader.state_dict(),
                }
                with trimtab.checkpoint() as checkpoint:
                    torch.save({**state, "batches": batches, "rows": rows}, Path(checkpoint, "state.pt"))
            # Every rank reports, so that all stop here together. Rank 0's values count.
            trimtab.report(step=step, val_loss=validate(model, val_rows), rows=rows)


if __name__ == "__main__":
    dist.init_process_group("gloo")
    try:
        train(Path(sys.argv[1]))
    finally:
        dist.destroy_process_group()
