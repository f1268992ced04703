"""Kill the daemon with SIGKILL at random moments, and check that nothing that it published is lost or contradicted.

    python benchmarks/crashes.py [--kills 100] [--seed 0]

The demo's household is piped in at 100 times real time, going on where the last daemon was killed. One kill in five
comes during start-up. A last daemon then hears the whole hour in peace, and must use the ids that the others gave out.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

import zmq

from audiary.demo.household import Household
from audiary.state import endpoints

AUDIARY = [sys.executable, "-m", "audiary"]
SPEED = 100
ESTABLISHED = 10  # occurrences of a sound, after which it must be heard again in the last hour


def start(state):
    command = [*AUDIARY, "run", "-", "--format", "f32le", "--state", state]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)


def feed(process, blocks, pause):
    with suppress(BrokenPipeError), process.stdin:
        for block in blocks:
            process.stdin.write(block.tobytes())
            time.sleep(pause)


def receive(socket, seconds):
    """All durable events until the time is up and the socket is quiet."""
    events, end = [], time.monotonic() + seconds
    while socket.poll(max(0, end - time.monotonic()) * 1000):
        events.append(json.loads(socket.recv_multipart()[1]))
    return [event for event in events if event["durable"]]


def crash(state, socket, kills, seed):
    """Returns what a subscriber received."""
    chance, published = random.Random(seed), []
    blocks = chain.from_iterable(Household().blocks(seconds=2) for _ in count())
    starting = 1.0
    for kill in range(kills):
        began, process = time.monotonic(), start(state)
        feeder = threading.Thread(target=feed, args=(process, blocks, 2 / SPEED))
        feeder.start()
        if chance.random() < 0.2:
            published += receive(socket, chance.uniform(0, starting))
        else:
            while not (first := receive(socket, 0.05)) and process.poll() is None:
                pass
            starting = time.monotonic() - began
            published += first + receive(socket, chance.uniform(0, 2))
        if process.poll() is not None:
            sys.exit(f"The daemon ended by itself, with status {process.returncode}")
        process.kill()
        process.wait()
        feeder.join()
        published += receive(socket, 0.1)
        print(f"\r{kill + 1} kills, {len(published)} events", end="", file=sys.stderr)
    print(file=sys.stderr)
    return published


def faults(published, journal):
    def of(kind, events=journal):
        return [event for event in events if event["type"] == kind]

    merged = {event["sound"]: event["into"] for event in of("sound.merged")}

    def heard(events):
        return Counter(final(event["sound"]) for event in of("sound.ended", events) if event["sound"] is not None)

    def final(sound):
        return final(merged[sound]) if sound in merged else sound

    stored = {event["seq"]: event for event in journal}
    discovered = [event["sound"] for event in of("sound.discovered")]
    last_hour = heard(journal[of("source.up")[-1]["seq"] :])
    return {
        "published events lost or changed": sum(stored.get(event["seq"]) != event for event in published),
        "sequence numbers reused": len(published) - len({event["seq"] for event in published}),
        "holes in the sequence": journal[-1]["seq"] - len(stored),
        "sound ids given twice": len(discovered) - len(set(discovered)),
        "sound ids changed": sum(n >= ESTABLISHED and not last_hour[sound] for sound, n in heard(published).items()),
        "occurrences left open": len(of("sound.started")) - len(of("sound.ended")),
        "second learning periods": max(0, len(of("source.learned")) - 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as state, zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.rcvhwm, socket.reconnect_ivl = 0, 10
        socket.subscribe(b"")
        socket.connect(endpoints(Path(state)).events)
        published = crash(state, socket, arguments.kills, arguments.seed)
        with start(state) as last:
            feed(last, Household().blocks(), 0)
        lines = subprocess.check_output([*AUDIARY, "listen", "--state", state, "--since", "0", "--json"])
    journal = [json.loads(line) for line in lines.splitlines()]
    sounds = sum(event["type"] == "sound.discovered" for event in journal)
    print(f"{arguments.kills} kills; {len(published)} events published, {len(journal)} journalled; {sounds} sounds")
    found = faults(published, journal)
    for name, number in found.items():
        print(f"{number:6}  {name}")
    sys.exit(any(found.values()) or last.returncode)


if __name__ == "__main__":
    main()
