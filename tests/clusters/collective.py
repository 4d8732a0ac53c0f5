"""Trials whose workers talk to each other."""

import textwrap

# Workers meet as torch.distributed's do: rank 0 listens at MASTER_ADDR:MASTER_PORT.
COLLECTIVE = """
import json, socket, time
rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])

def connect():
    while True:
        try:
            return socket.create_connection((address, port))
        except ConnectionRefusedError:
            time.sleep(0.02)

if rank == 0:
    server = socket.socket()
    server.bind(("", port))
    server.listen()
links = [server.accept()[0] for _ in range(size - 1)] if rank == 0 else [connect()]
links = [link.makefile("rw", 1) for link in links]

def gather(value):
    '''Every worker's value, by rank. It raises when one of them is gone.'''
    def send(link, message):
        link.write(json.dumps(message) + "\\n")
        link.flush()
    if rank > 0:
        send(links[0], [rank, value])
        return json.loads(links[0].readline())
    values = [value, *(other for _, other in sorted(json.loads(link.readline()) for link in links))]
    for link in links:
        send(link, values)
    return values

def mark(name, text):
    with open(f"{os.environ['GATE']}/{name}", "a") as file:
        file.write(f"{text}\\n")

def await_gate(name):
    while not os.path.exists(f"{os.environ['GATE']}/{name}"):
        time.sleep(0.05)
"""

# On SIGTERM the workers save together. Restored, they report what they had saved.
SAVES_TOGETHER = """
import signal
if path := trimtab.restore():
    trimtab.report(loss=0, saved=open(f"{path}/ranks").read())
    sys.exit()
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
gather(None)
mark("started", rank)
signal.sigwait({signal.SIGTERM})
ranks = gather(rank)
with trimtab.checkpoint() as path, open(f"{path}/ranks", "w") as file:
    file.write(json.dumps(ranks))
trimtab.report(step=1, loss=1, exit=False)
"""


def gang_sweep(bed, python, workers=2, together=False, executor=None, resources=None, **config):
    executor = {**({} if together else bed.one_worker_a_host()), **(executor or {})}
    resources = {"workers": workers, **(resources or {})}
    bed.sweep(python=COLLECTIVE + textwrap.dedent(python), resources=resources, executor=executor, **config)
