"""What the running daemon costs and how soon it tells, with default settings and sources that have learned before.

    python benchmarks/live.py build/streams [--only microphone,crowd] [--seconds 40] [--count 50] [--seed 0]

    microphone  One virtual 48 kHz stereo microphone (needs pulseaudio), which has heard the two hours of `home`.
    crowd       Many HTTP streams of 48 kHz stereo AAC, sent in real time by one thread of this process.

Both play the busiest five minutes of `home`. An onset is a true start after a second's pause. Its delay runs from when
it would have sounded at the server until the subscriber has a `sound.started` that starts within a second of it.
"""

import argparse
import json
import socket
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import soundfile
from measuring import RATE, Row, Watched, audiary, print_table, stereo

from audiary.client import listen
from audiary.views.web import access
from support.daemon import posix
from support.microphone import VirtualMicrophone
from support.peers import wait_until

CLIP_SECONDS = 300
PACKET_SECONDS = 1024 / 48_000
SEND_SECONDS = 0.064  # a camera's packet of 16 kHz AAC
LONG_AGO = ("--start", time.strftime("%Y-%m-%dT%H:%M", time.localtime(time.time() - 3 * 3600)))


def busiest(home: Path) -> tuple[np.ndarray, np.ndarray]:
    """Its samples, and the times of its onsets."""
    sounds = json.loads(home.with_suffix(".truth.json").read_text())["sounds"]
    onsets = np.array([it["start"] for last, it in pairwise(sounds) if it["start"] > last["end"] + 1])
    start = onsets[(np.searchsorted(onsets, onsets + CLIP_SECONDS) - np.arange(len(onsets))).argmax()] - 1
    samples = soundfile.read(home, CLIP_SECONDS * RATE, round(start * RATE), dtype="float32")[0]
    return samples, onsets[(start < onsets) & (onsets < start + CLIP_SECONDS - 1)] - start


class Station(threading.Thread):
    """Serves a clip at /0, /1 and so on, each from another place in it and over and over."""

    def __init__(self, path: Path, streams: int) -> None:
        super().__init__(daemon=True)
        with av.open(str(path)) as container:
            self.packets = [bytes(packet) for packet in container.demux() if packet.size]
        self.period = len(self.packets) * PACKET_SECONDS
        self.shifts = [index * len(self.packets) // streams for index in range(streams)]
        self.server = socket.create_server(("127.0.0.1", 0), backlog=streams)
        self.server.setblocking(False)
        self.began, self.stopped = time.time(), threading.Event()

    def run(self) -> None:
        clients, sent = {}, 0
        while not self.stopped.wait(SEND_SECONDS):
            with suppress(BlockingIOError):
                while client := self.server.accept()[0]:
                    clients[client] = self.shifts[int(client.recv(4096).split()[1][1:])]
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: audio/aac\r\n\r\n")
            due = int((time.time() - self.began) / PACKET_SECONDS)
            for client, shift in list(clients.items()):
                try:
                    client.sendall(b"".join(self.packets[(at + shift) % len(self.packets)] for at in range(sent, due)))
                except OSError:
                    del clients[client]
                    client.close()
            sent = due

    def sounded(self, index: int, onsets: np.ndarray, start: float, end: float) -> Iterator[float]:
        for turn in count():
            if (origin := self.began - self.shifts[index] * PACKET_SECONDS + turn * self.period) > end:
                return
            yield from (time for time in origin + onsets if start < time < end)


def shares(daemon: Watched, seconds: float) -> np.ndarray:
    before = daemon.cpu_seconds()
    time.sleep(seconds)
    return (daemon.cpu_seconds() - before) / seconds


def share_with_viewer(daemon: Watched, seconds: int) -> float:
    """While the Live view is asked for twice a second, as by a browser that shows it."""
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    page = browser.open(access.link(daemon.state, access.read(daemon.state, access.ADDRESS))).url
    before, began = daemon.cpu_seconds(), time.monotonic()
    for _ in range(2 * seconds):
        time.sleep(0.5)
        browser.open(f"{page}live/now?pictures=microphone").read()
    return (daemon.cpu_seconds() - before).sum() / (time.monotonic() - began)


def delays(daemon: Watched, onsets: dict[str, list[float]]) -> np.ndarray:
    """Infinite for an onset that no event starts near."""
    found = []
    for source, times in onsets.items():
        told = [(posix(event["time"]), event["received"]) for event in daemon.of("sound.started", source)]
        found += [min((at for start, at in told if abs(start - onset) < 1), default=np.inf) - onset for onset in times]
    return np.array(found)


def microphone(args: argparse.Namespace, folder: Path) -> Iterator[Row]:
    state, config = folder / "state", folder / "defaults.toml"
    config.touch()
    audiary("analyze", args.home, "--json", "--config", config, "--state", state, "--source", "microphone", *LONG_AGO)
    clip = stereo(args.inputs / f"busiest-{args.seed}.wav", busiest(args.home)[0], "pcm_s16le", 48_000)
    with VirtualMicrophone(folder) as device:
        device.start().play(clip)
        for timed in (False, True):  # the first start fills the caches
            with Watched(state, "default", "--config", config, env=device.env) as daemon:
                heard = daemon.wait_for("source.up")["received"] - daemon.began
                if timed:
                    first = daemon.events[0]
                    yield "first event after start", f"{first['received'] - daemon.began:.1f} s", "<= 4 s"
                    yield "the same, until `source.up`", f"{heard:.1f} s", ""
                    used = shares(daemon, args.seconds)
                    yield "one microphone: a core", f"{used.sum():.2%} ({used[1:].sum():.2%} in capture)", "<= 2%"
                    memory = f"{daemon.megabytes():.0f} MB ({daemon.megabytes('pss'):.0f} MB proportional)"
                    yield "one microphone: resident memory", memory, "<= 350 MB"
                    viewed = f"{share_with_viewer(daemon, 10):.2%}, {daemon.megabytes():.0f} MB"
                    yield "the same while a browser shows the page", viewed, ""


def crowd(args: argparse.Namespace, folder: Path) -> Iterator[Row]:
    samples, onsets = busiest(args.home)
    state, config, names = folder / "state", folder / "crowd.toml", [f"s{index}" for index in range(args.count)]
    station = Station(stereo(args.inputs / f"busiest-{args.seed}.aac", samples, "aac", 48_000), args.count)
    address = f"http://127.0.0.1:{station.server.getsockname()[1]}"
    config.write_text("".join(f'[[sources]]\nname = "{name}"\ninput = "{address}/{name[1:]}"\n' for name in names))
    soundfile.write(folder / "clip.wav", samples, RATE)
    for path in (paths := [folder / f"{name}.wav" for name in names]):
        path.hardlink_to(folder / "clip.wav")
    audiary("analyze", *paths, "--each", "--json", "--config", config, "--state", state, *LONG_AGO)
    station.start()
    with Watched(state, "--config", config) as daemon:
        wait_until(lambda: len({event["source"] for event in daemon.of("level")}) == args.count, "every stream", 240)
        start, before, own = time.time(), daemon.status(), time.process_time()
        used = shares(daemon, args.seconds)
        end, after, own = time.time(), daemon.status(), time.process_time() - own
        memory = daemon.megabytes("pss")
        faults = [it for it in daemon.events if it["type"] in ("gap", "source.down")]
    station.stopped.set()
    # Each source has one gap that is due: the time since it was last heard.
    yield f"{args.count} streams: gaps and outages", str(len(faults) - args.count), "0, with 50"
    yield "until all are heard", f"{start - daemon.began:.1f} s", ""
    parts = f"{used[1:].sum():.0%} in capture; the server and subscriber take {own / args.seconds:.0%} more"
    yield "share of a core", f"{used.sum():.0%} ({parts})", ""
    yield "proportional memory", f"{memory:.0f} MB, {memory / args.count:.0f} MB a stream", ""
    every = delays(daemon, {name: list(station.sounded(int(name[1:]), onsets, start, end - 4)) for name in names})
    median, high, most = np.percentile(told := every[np.isfinite(every)], [50, 99, 100])
    yield "onset to subscriber, 99th percentile", f"{high:.2f} s (median {median:.2f}, most {most:.2f})", "<= 2.2 s"
    yield "onsets told, and refits meanwhile", f"{len(told)} of {len(every)}, {after.refits - before.refits}", ""
    began = time.perf_counter()
    events = sum(1 for _ in listen(state, since=0, follow=False))
    yield "replay, as typed events", f"{events / (time.perf_counter() - began):,.0f} a second ({events:,} events)", ""


def rows(args: argparse.Namespace) -> Iterator[Row]:
    for name in args.only:
        with TemporaryDirectory() as folder:
            yield from {"microphone": microphone, "crowd": crowd}[name](args, Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=["microphone", "crowd"])
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--inputs", type=Path, default=Path("build/inputs"))
    args = parser.parse_args()
    args.home = args.streams / f"home-{args.seed}.flac"
    args.inputs.mkdir(parents=True, exist_ok=True)
    print_table(["Measure", "Figure", "Target"], rows(args))


if __name__ == "__main__":
    main()
