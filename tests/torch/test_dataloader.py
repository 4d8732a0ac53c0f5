"""The loader under PyTorch's own DataLoader."""

import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from trimtab.data import Loader


@pytest.fixture
def rows(tmp_path):
    for number, ids in enumerate(np.array_split(np.arange(1003), 7)):
        np.save(tmp_path / f"part-{number}.npy", ids)
    return tmp_path


def make(rows):
    return Loader(rows, 50, window="4KB", rank=1, world_size=2)


def listed(batches):
    return [batch["data"].tolist() for batch in batches]


@pytest.mark.parametrize(
    "options",
    [
        {"num_workers": 0},
        {"num_workers": 1},
        {"num_workers": 3},
        {"num_workers": 2, "persistent_workers": True},
        {"num_workers": 2, "persistent_workers": True, "multiprocessing_context": "spawn"},
    ],
)
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_loader_workers_change_neither_batches_nor_epochs(rows, options):
    plain, loader = make(rows), make(rows)
    wrapped = DataLoader(loader, batch_size=None, **options)
    assert len(wrapped) == 11
    for epoch in range(3):
        assert loader.epoch == epoch
        batches = list(wrapped)
        assert isinstance(batches[0]["data"], torch.Tensor)
        assert listed(batches) == listed(plain)
    assert loader.state_dict() == plain.state_dict()


def test_a_pass_by_loader_workers_continues_with_any_number_of_them(rows):
    first, second = (listed(each) for each in [make(rows)] * 2)
    broken, restored = make(rows), make(rows)
    batches = iter(DataLoader(broken, batch_size=None, num_workers=2))
    assert listed(islice(batches, 3)) == first[:3]
    with pytest.raises(RuntimeError, match="taken"):
        broken.state_dict()
    restored.load_state_dict(broken.state_dict(taken=3))
    wrapped = DataLoader(restored, batch_size=None, num_workers=1)
    assert (listed(wrapped), listed(wrapped)) == (first[3:], second)


def test_pytorch_may_be_imported_after_the_loader_is_made(rows):
    program = """
import sys, trimtab
loader = trimtab.data.Loader(sys.argv[1], 50)
assert "torch" not in sys.modules
import torch
print(len(list(torch.utils.data.DataLoader(loader, batch_size=None))))
"""
    assert subprocess.check_output([sys.executable, "-c", program, rows], text=True) == "21\n"
