"""An agent on stdin and stdout whose trials are no processes. Each reports once a second, and never ends."""

import json
import os
import random
import select
import time
from typing import Any


def send(**message: object) -> None:
    os.write(1, json.dumps(message).encode() + b"\n")


class Agent:
    def __init__(self) -> None:
        self.due: dict[int, float] = {}
        self.records: dict[int, int] = {}

    def record(self, trial: int, **body: object) -> None:
        index = self.records[trial] = self.records.get(trial, -1) + 1
        send(trial=trial, attempt=0, index=index, time=int(1000 * time.time()), **body)

    def take(self, message: dict[str, Any]) -> None:
        if message["type"] == "hello":
            host = {"name": "simulated", "cpus": 64, "memory": 1 << 38}
            send(type="welcome", version=message["version"], host=host, home="/simulated")
        elif message["type"] == "ping":
            send(type="pong", time=int(1000 * time.time()))
        elif message["type"] == "start" and message["trial"] not in self.due:
            self.record(message["trial"], type="spawned", pid=1)
            self.due[message["trial"]] = time.monotonic() + random.random()

    def run(self) -> None:
        os.write(1, b"trimtab: ready\n")
        unread = b""
        while True:
            for trial, due in self.due.items():
                if due <= time.monotonic():
                    self.due[trial] += 1
                    self.record(trial, type="report", metrics={"loss": random.random(), "accuracy": random.random()})
            patience = max(0, min(self.due.values()) - time.monotonic()) if self.due else None
            if not select.select([0], [], [], patience)[0]:
                continue
            if not (more := os.read(0, 1 << 16)):
                return
            *lines, unread = (unread + more).split(b"\n")
            for line in lines:
                self.take(json.loads(line))


if __name__ == "__main__":
    Agent().run()
