"""A line to fit, whose sets disagree: weights that rise from 0 to 1 pass the validation set's best on the way."""

import numpy

ROWS = numpy.random.default_rng(0).normal(size=(64, 3)).astype("float32")
SLOPES = {"train": 1.0, "val": 0.5, "test": -1.0}


def labels(part):
    return ROWS.sum(axis=1) * SLOPES[part]


def loss(weights, part="val"):
    return float(((ROWS @ numpy.asarray(weights) - labels(part)) ** 2).mean())
