"""A clone's optimizer, under PyTorch's schedulers."""

import copy
import io

import pytest
import torch
from torch.optim import lr_scheduler as schedules

from trimtab._optimizer_settings import OptimizerSettings

SCHEDULERS = {
    "warm-up": lambda optimizer, lr: schedules.LambdaLR(optimizer, lambda step: min(step / 8, 1)),
    "milestones": lambda optimizer, lr: schedules.MultiStepLR(optimizer, [2, 7]),
    "cosine": lambda optimizer, lr: schedules.CosineAnnealingLR(optimizer, 12),
    "restarts": lambda optimizer, lr: schedules.CosineAnnealingWarmRestarts(optimizer, 3),
    "one cycle": lambda optimizer, lr: schedules.OneCycleLR(optimizer, [lr, lr / 10], total_steps=12),
    "cyclic": lambda optimizer, lr: schedules.CyclicLR(optimizer, lr, 3 * lr, step_size_up=3),
    "sequence": lambda optimizer, lr: schedules.SequentialLR(
        optimizer, [schedules.LinearLR(optimizer, 0.1), schedules.CosineAnnealingLR(optimizer, 6)], [7]
    ),
}


class Training:
    def __init__(self, make_scheduler, lr, decay, beta=0.99):
        first, second = (torch.nn.Parameter(torch.zeros(1)) for _ in range(2))
        groups = [{"params": [first]}, {"params": [second], "lr": lr / 10, "weight_decay": 0}]
        self.optimizer = torch.optim.AdamW(groups, lr, (0.9, beta), weight_decay=decay)
        self.scheduler = make_scheduler(self.optimizer, lr)
        self.settings = OptimizerSettings([self.optimizer], [self.scheduler])

    def train(self, steps):
        """Returns the settings that each step used."""
        used = []
        for _ in range(steps):
            for group, rate in zip(self.optimizer.param_groups, self.scheduler.get_last_lr(), strict=True):
                used += [group["lr"], rate, group["weight_decay"], *group["betas"]]
            self.optimizer.step()
            self.scheduler.step()
        return used

    def continue_from(self, donor):
        saved = io.BytesIO()
        torch.save(donor.settings.record, saved)
        self.optimizer.load_state_dict(copy.deepcopy(donor.optimizer.state_dict()))
        self.scheduler.load_state_dict(copy.deepcopy(donor.scheduler.state_dict()))
        self.settings.reapply([self.optimizer], [self.scheduler], torch.load(io.BytesIO(saved.getvalue())))
        return self


@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_clone_of_a_clone_follows_the_schedule_of_its_own_settings(name):
    make = SCHEDULERS[name]
    donor, whole = Training(make, 0.1, 0), Training(make, 0.03, 0.2, 0.95)
    donor.train(3)
    between = Training(make, 0.5, 0.1).continue_from(donor)
    between.train(2)
    whole.train(5)
    assert Training(make, 0.03, 0.2, 0.95).continue_from(between).train(6) == pytest.approx(whole.train(6))


@pytest.mark.parametrize("name", SCHEDULERS)
def test_the_same_settings_continue_exactly(name):
    first = Training(SCHEDULERS[name], 0.1, 0.2)
    first.train(5)
    first.optimizer.param_groups[0]["weight_decay"] = 0.7  # as a schedule of the user's own would
    assert Training(SCHEDULERS[name], 0.1, 0.2).continue_from(first).train(6) == first.train(6)


def test_a_rate_that_a_plateau_lowered_stays_lowered():
    donor, clone = (
        Training(lambda optimizer, lr: schedules.ReduceLROnPlateau(optimizer, patience=0), lr, 0) for lr in (1, 3)
    )
    for loss in (1, 2):
        donor.scheduler.step(loss)
    clone.continue_from(donor).scheduler.step(1.5)
    assert [group["lr"] for group in clone.optimizer.param_groups] == pytest.approx([0.03, 0.003])


def test_a_schedulers_own_setting_applies_from_the_rate_that_was_reached():
    donor = Training(lambda optimizer, lr: schedules.ExponentialLR(optimizer, 0.5), 1.0, 0)
    donor.train(2)
    clone = Training(lambda optimizer, lr: schedules.ExponentialLR(optimizer, 0.1), 1.0, 0).continue_from(donor)
    assert clone.train(2)[::10] == pytest.approx([0.25, 0.025])
