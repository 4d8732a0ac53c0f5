"""Scores the best trial's network on rows that no trial has seen."""

import argparse
import json
from pathlib import Path

from network import accuracy, read_rows

parser = argparse.ArgumentParser()
parser.add_argument("weights", type=Path)
parser.add_argument("test", type=Path)
parser.add_argument("report", type=Path)
parser.add_argument("--lr", type=float, required=True)
args = parser.parse_args()

scores = {"accuracy": accuracy(json.loads(args.weights.read_text()), read_rows(args.test)), "lr": args.lr}
(args.report / "scores.json").write_text(json.dumps(scores) + "\n")
