import argparse
import json
import os

import model

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
lr = parser.parse_args().lr

state = {"epoch": 0, "fit": [0.0, 0.0]}
if os.path.exists("state/last.json"):
    with open("state/last.json") as file:
        state = json.load(file)
os.makedirs("state", exist_ok=True)
while state["epoch"] < 10:
    state = {"epoch": state["epoch"] + 1, "fit": model.step(*state["fit"], lr)}
    with open("state/last.tmp", "w") as file:
        json.dump(state, file)
    os.replace("state/last.tmp", "state/last.json")
print("loss", model.loss(*state["fit"]))
