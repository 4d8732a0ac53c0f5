"""One trial: trains a network, reports after each epoch, and saves the weights."""

import argparse
import json
import random
from pathlib import Path

from network import accuracy, learn, read_rows

import trimtab

parser = argparse.ArgumentParser()
parser.add_argument("data", type=Path)
parser.add_argument("model", type=Path)
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--hidden", type=int, required=True)
args = parser.parse_args()

rng = random.Random(0)
units = [[rng.gauss(0, 1) for _ in range(4)] for _ in range(args.hidden)]
train, validation = read_rows(args.data / "train.csv"), read_rows(args.data / "validation.csv")
for epoch in range(1, 11):
    for row in rng.sample(train, len(train)):
        learn(units, row, args.lr)
    trimtab.report(step=epoch, val_acc=accuracy(units, validation))
(args.model / "weights.json").write_text(json.dumps(units))
