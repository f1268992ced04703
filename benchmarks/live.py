"""What the running daemon costs and how soon it tells, with default settings and sources that have learned before.

    python benchmarks/live.py build/streams [--model FILE] [--life build/life] [--only microphone,television,crowd]
                              [--seconds 40] [--count 100] [--seed 0]

    microphone  One virtual 48 kHz stereo microphone (needs pulseaudio), which has heard the two hours of `home`.
    television  The same with the model. It has heard `flat` until a television has been on for a while, and hears more.
    crowd       Many HTTP streams of 48 kHz stereo AAC, sent in real time by one thread of this process.

The first and last play the busiest five minutes of `home`. An onset is a true start after a second's pause. Its delay
runs from when it would have sounded at the server until the subscriber has a `sound.started` that starts within a
second of it. Private memory is what no file backs, so that the system could not drop it and read it in again.
"""

import argparse
import json
import socket
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
WATCHED_SECONDS = 1200  # of television that the source has heard before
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
    clip = stereo(args.inputs / f"busiest-{args.seed}.wav", busiest(args.home)[0], "pcm_s16le", 48_000)
    with listening(folder, "", args.home, clip) as daemon:
        yield "first event after start", f"{daemon.events[0]['received'] - daemon.began:.1f} s", "<= 4 s"
        yield "the same, until `source.up`", f"{daemon.of('source.up')[0]['received'] - daemon.began:.1f} s", ""
        yield from costs("one microphone", daemon, args.seconds, 180)
        viewed = f"{share_with_viewer(daemon, 10):.2%}, {daemon.megabytes():.0f} MB"
        yield "the same while a browser shows the page", viewed, ""


def television(args: argparse.Namespace, folder: Path) -> Iterator[Row]:
    flat = args.life / f"flat-{args.seed}.flac"
    start = round(json.loads(flat.with_suffix(".truth.json").read_text())["television"][0]["start"]) + WATCHED_SECONDS
    soundfile.write(folder / "before.wav", soundfile.read(flat, start * RATE, dtype="int16")[0], RATE)
    samples = soundfile.read(flat, CLIP_SECONDS * RATE, start * RATE, dtype="float32")[0]
    clip = stereo(args.inputs / f"television-{args.seed}.wav", samples, "pcm_s16le", 48_000)
    settings = f"tagger.model = {json.dumps(str(args.model.absolute()))}"
    with listening(folder, settings, folder / "before.wav", clip) as daemon:
        yield from costs("model on, television on", daemon, args.seconds, 240)


@contextmanager
def listening(folder: Path, settings: str, past: Path, clip: Path) -> Iterator[Watched]:
    """A daemon that has learned from `past`, on a virtual microphone that plays `clip`."""
    state, config = folder / "state", folder / "settings.toml"
    config.write_text(settings)
    audiary("analyze", past, "--json", "--config", config, "--state", state, "--source", "microphone", *LONG_AGO)
    with VirtualMicrophone(folder) as device:
        device.start().play(clip)
        for timed in (False, True):  # the first start fills the caches
            with Watched(state, "default", "--config", config, env=device.env) as daemon:
                daemon.wait_for("source.up")
                if timed:
                    yield daemon


def costs(what: str, daemon: Watched, seconds: float, megabytes: int) -> Iterator[Row]:
    used = shares(daemon, seconds)
    yield f"{what}: a core", f"{used.sum():.2%} ({used[1:].sum():.2%} in capture)", "<= 2%"
    parts = f"{daemon.megabytes('pss'):.0f} MB proportional, {daemon.private_megabytes():.0f} MB private"
    yield f"{what}: resident memory", f"{daemon.megabytes():.0f} MB ({parts})", f"<= {megabytes} MB"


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
        quarters = [(shares(daemon, args.seconds / 4), daemon.megabytes("pss")) for _ in range(4)]
        used, memory = np.mean([share for share, _ in quarters], axis=0), quarters[-1][1]
        end, after, own = time.time(), daemon.status(), time.process_time() - own
        in_capture = memory - daemon.processes()[0].memory_full_info().pss / 1e6
        faults = [it for it in daemon.events if it["type"] in ("gap", "source.down")]
    station.stopped.set()
    # Each source has one gap that is due: the time since it was last heard.
    yield f"{args.count} streams: gaps and outages", str(len(faults) - args.count), "0"
    yield "until all are heard", f"{start - daemon.began:.1f} s", ""
    parts = f"{used[1:].sum():.0%} in capture; the server and subscriber take {own / args.seconds:.0%} more"
    yield "share of a core", f"{used.sum():.0%} ({parts})", ""
    parts = f"{memory / args.count:.1f} MB a stream, of which {in_capture / args.count:.1f} in capture"
    yield "proportional memory", f"{memory:.0f} MB ({parts})", "<= 1500 MB, with 100"
    yield "the same after each quarter of the time", ", ".join(f"{each:.0f}" for _, each in quarters), "flat"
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
            yield from {"microphone": microphone, "television": television, "crowd": crowd}[name](args, Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=["microphone", "television", "crowd"])
    parser.add_argument("--life", type=Path, default=Path("build/life"))
    parser.add_argument("--model", type=Path, help="YAMNet's file, for `television`")
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--inputs", type=Path, default=Path("build/inputs"))
    args = parser.parse_args()
    if "television" in args.only and not args.model:
        parser.error("give --model, or leave television out of --only")
    args.home = args.streams / f"home-{args.seed}.flac"
    args.inputs.mkdir(parents=True, exist_ok=True)
    print_table(["Measure", "Figure", "Target"], rows(args))


if __name__ == "__main__":
    main()
