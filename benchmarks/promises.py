"""Check the engine's promises on the yardstick's streams. Times are stream times, which no machine changes.

    python benchmarks/promises.py build/streams build/corpus [--only identity,fan,alarm,live,cut] [--seeds 0 1 2]

Figures are means over the seeds, but for those called "most" or "worst". Each part's docstring defines them.
"""

import argparse
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
from markdown_table import markdown_table
from msgspec import to_builtins
from scipy.signal import butter, sosfilt
from yardstick import compose, score

import audiary
from audiary_pipeline import events as ev
from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import EngineSettings

RATE, HOUR = 16_000, 3600
ONSET = 1500  # of the fan and the alarm, after the learning period
VISITORS = ["rooster", "church-bells", "siren", "cat", "door-knock", "car-horn", "clock-alarm", "crow"]
Rows = Iterator[tuple[str, dict[str, float]]]


def read(args: argparse.Namespace, name: str, seed: int) -> tuple[np.ndarray, dict]:
    path = args.streams / f"{name}-{seed}.flac"
    return soundfile.read(path, dtype="float32")[0], json.loads(path.with_suffix(".truth.json").read_text())


def one_hour(args: argparse.Namespace, name: str, seed: int) -> tuple[np.ndarray, dict]:
    """A shorter stream is followed by itself backwards, so that its level does not jump."""
    samples, truth = read(args, name, seed)
    return np.concatenate([samples, samples[::-1]])[: HOUR * RATE], truth


def hear(parts: Iterable[np.ndarray]) -> list[ev.Event]:
    engine = Engine(EngineSettings())
    return [event for part in parts for event in engine.feed(part)] + engine.close()


def only(kind: type, events: list[ev.Event]) -> list:
    return [event for event in events if isinstance(event, kind)]


def overlap(it: ev.Occurrence, start: float, end: float) -> float:
    return max(min(it.end, end) - max(it.start, start), 0)


def fold(events: list[ev.Event]) -> list[ev.Occurrence]:
    """The occurrences after every revision."""
    found: list = []
    for event in events:
        if isinstance(event, ev.SoundEnded):
            found.append(event)
        elif isinstance(event, ev.SoundRevised):
            found = [it for it in found if not event.start <= it.start < event.end] + list(event.occurrences)
    return found


def identity(args: argparse.Namespace, seed: int) -> Rows:
    """Target: sounds heard ten times, then absent for a day of `home` and `show`, get their old ids back.

    Eight recordings come in varied takes. A sound's id is the one that covers most of its time, merges followed.
    """
    stream = compose.Stream(args.corpus, 60, np.random.default_rng(seed))
    stream.cast |= {label: stream.cast[label][:1] for label in VISITORS}
    stream.room_tone()
    back = 3000
    for turn, label in enumerate(np.concatenate([stream.rng.permutation(VISITORS) for _ in range(10)])):
        stream.sound(60 + 35 * turn, str(label), -35)
    for turn, label in enumerate(VISITORS):
        stream.sound(back + 120 + 50 * turn, label, -35)
    others = cycle((name, other) for other in np.roll(range(5), -seed) for name in ("home", "show"))
    pairs = max(round(args.day_hours / 3), 1)  # a `home` and a `show` last three hours
    away = 3 * HOUR * pairs

    def parts() -> Iterator[np.ndarray]:
        yield stream.mix[: back * RATE]
        yield from (read(args, *other)[0] for other in islice(others, 2 * pairs))
        yield stream.mix[back * RATE :]

    events = hear(parts())
    merges = {event.sound: event.into for event in only(ev.SoundMerged, events)}

    def main_id(found: list, label: str, returned: bool) -> int | None:
        seconds: dict[int | None, float] = {None: 0.0}
        for true in stream.truth["sounds"]:
            if true["label"] == label and (true["start"] > back) == returned:
                for it in found:
                    if shared := overlap(it, true["start"] + away * returned, true["end"] + away * returned):
                        sound = it.sound
                        while sound in merges:
                            sound = merges[sound]
                        seconds[sound] = seconds.get(sound, 0) + shared
        return max(seconds, key=seconds.__getitem__)

    final = fold(events)
    old = [main_id(final, label, False) for label in VISITORS]
    figures = {"had an id of its own": np.mean([id is not None and old.count(id) == 1 for id in old])}
    for name, found in (("as first published", only(ev.SoundEnded, events)), ("in the end", final)):
        new = [main_id(found, label, True) for label in VISITORS]
        figures[f"old id {name}"] = np.mean([a is not None and a == b for a, b in zip(old, new, strict=True)])
    yield f"{len(VISITORS)} sounds, {away // HOUR} h away", figures


def fan(args: argparse.Namespace, seed: int) -> Rows:
    """Target: a quiet fan that starts at 25 minutes and stays on raises one alert at most, and becomes background.

    Alerts about true intruders are not counted. "occupied" is the share of the last 20 minutes that is not background,
    as first published: it should be what it is with no fan.
    """
    time = np.arange((HOUR - ONSET) * RATE) / RATE
    noise = sosfilt(
        butter(1, (80, 900), "band", fs=RATE, output="sos"), np.random.default_rng(seed).normal(size=len(time))
    )
    hum = noise / noise.std() + 0.4 * np.sin(2 * np.pi * 100 * time) + 0.2 * np.sin(2 * np.pi * 200 * time)
    hum = (hum / hum.std() * np.minimum(time, 1)).astype("f4")
    for name in ("steady", "watch"):
        samples, truth = one_hour(args, name, seed)
        before, after = np.split(samples, [ONSET * RATE])
        room = np.percentile(before[-120 * RATE :].reshape(-1, RATE // 2).std(axis=1), 25)
        for db in (None, 3, 6, 12):
            events = hear([before, after if db is None else after + hum * np.float32(room * 10 ** (db / 20))])
            alerts = sum(
                alert.time > ONSET and not any(it["start"] <= alert.time <= it["end"] + 3 for it in truth["intruders"])
                for alert in only(ev.Alert, events)
            )
            occupied = sum(overlap(it, HOUR - 1200, HOUR) for it in only(ev.SoundEnded, events)) / 1200
            case = f"{name}, no fan" if db is None else f"{name}, fan {db} dB above the room"
            yield case, {"alerts": alerts, "most alerts": alerts, "occupied": occupied}


def alarm(args: argparse.Namespace, seed: int) -> Rows:
    """Target: a smoke alarm (3.1 kHz at -20 dBFS, for 30 minutes) is raised at once, and again every few minutes."""
    time = np.arange(1800 * RATE) / RATE
    tone = 0.14 * np.sin(2 * np.pi * 3100 * time)
    for name in ("steady", "watch"):
        for pattern, gate in (("three beeps", (time % 4 < 3) & (time % 1 < 0.5)), ("unbroken", 1)):
            samples, _ = one_hour(args, name, seed)
            samples[ONSET * RATE :][: len(time)] += tone * gate
            raised = [it.time - ONSET for it in only(ev.Alert, hear([samples])) if 0 <= it.time - ONSET <= 1800]
            waits = np.diff([0, *raised, 1800])
            yield (
                f"{name}, {pattern}",
                {"alerts": len(raised), "first after, s": waits[0], "worst wait, s": waits.max()},
            )


def live(args: argparse.Namespace, seed: int) -> Rows:
    """Targets: a known sound within 2 s, a scene boundary within 90 s, live accuracy within 0.03 of the final.

    Blocks are 100 ms. Sounds are the second half's true occurrences that follow a pause or another class, and count as
    told by a `sound.started` with an id, starting within a second of them. A true boundary counts as told by a scene
    event that starts within 15 s of it. Delays run from the true start, and are of those told.
    """
    for name in ("show", "home"):
        samples, truth = read(args, name, seed)
        engine, half = Engine(EngineSettings()), truth["seconds"] // 2
        blocks = enumerate(samples.reshape(-1, RATE // 10), 1)
        timed = [(count / 10, event) for count, block in blocks for event in engine.feed(block)]
        timed += [(truth["seconds"], event) for event in engine.close()]
        onsets = [
            it["start"]
            for last, it in zip(truth["sounds"], truth["sounds"][1:], strict=False)
            if it["start"] > half and (it["label"] != last["label"] or it["start"] > last["end"] + 1)
        ]
        sounds = [(at, it.time) for at, it in timed if isinstance(it, ev.SoundStarted) and it.sound]
        scenes = [(at, it.start) for at, it in timed if isinstance(it, ev.SceneEvent)]
        figures = {}
        for kind, starts, told, near, limit in (
            ("sounds", onsets, sounds, 1, 2),
            ("boundaries", [it["start"] for it in truth["scenes"][1:]], scenes, score.BOUNDARY_SECONDS, 90),
        ):
            at, said = np.array(told).T
            delays = np.array([at[abs(said - start) <= near].min(initial=np.inf) - start for start in starts])
            delays = delays[np.isfinite(delays)]
            figures[f"{kind} told"] = len(delays) / len(starts)
            figures |= {f"within {limit} s": np.mean(delays <= limit), f"{kind}: median, s": np.median(delays)}
        events = [event for _, event in timed]
        first = to_builtins([it for it in only(ev.SoundEnded, events) if it.sound])
        final = to_builtins(audiary.analyze(args.streams / f"{name}-{seed}.flac").occurrences)
        for kind, found in (("live", first), ("final", final)):
            timeline = {"occurrences": from_time(found, half), "sounds": []}
            later = {"seconds": half, "sounds": from_time(truth["sounds"], half), "key": []}
            figures[f"{kind} accuracy"] = score.sounds(timeline, later)["accuracy"]
        yield name, figures


def from_time(spans: list[dict], time: float) -> list[dict]:
    return [it | {"start": max(it["start"] - time, 0), "end": it["end"] - time} for it in spans if it["end"] > time]


def cut(args: argparse.Namespace, seed: int) -> Rows:
    """Target: cutting a file short changes no alert before the cut. Cuts fall at random, and just around alerts."""
    samples, _ = one_hour(args, "watch", seed)
    rng = np.random.default_rng(seed)
    whole = audiary.analyze(samples, RATE).alerts
    around = [alert.at + shift for alert, shift in zip(whole, (-0.35, 0.05, 0.45), strict=False)]
    cuts = [*around, *rng.uniform(1300, HOUR, 2)]
    changed = compared = 0
    for end in cuts:
        short = audiary.analyze(samples[: int(end * RATE)], RATE).alerts
        a, b = ([(it.at, it.start, it.end, it.score) for it in alerts if it.at < end] for alerts in (whole, short))
        changed, compared = changed + len(set(a) ^ set(b)), compared + len(a)
    yield "watch", {"cuts": len(cuts), "alerts compared": compared, "most changed": changed}


PARTS: dict[str, Callable[..., Rows]] = {part.__name__: part for part in (identity, fan, alarm, live, cut)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=list(PARTS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--day-hours", type=int, default=24, help="how long the sounds of `identity` stay away")
    args = parser.parse_args()
    for name in args.only:
        rows: dict[tuple[str, ...], list[dict[str, float]]] = {}
        for seed in args.seeds:
            for case, figures in PARTS[name](args, seed):
                rows.setdefault((case,), []).append(figures)
        for runs in rows.values():
            worst = {key: max(run[key] for run in runs) for key in runs[0] if key.startswith(("most", "worst"))}
            runs[:] = [run | worst for run in runs]
        print(f"{PARTS[name].__doc__.splitlines()[0]}\n\n{markdown_table([name], rows)}\n", flush=True)


if __name__ == "__main__":
    main()
