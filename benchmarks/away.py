"""How soon people are noticed, and how often an empty flat passes for people, with the mode always away.

    python benchmarks/away.py build/life/flat-?.flac [--model FILE]

A visit is a stretch of the household's activities with the television off. Nothing is named. Alerts about unusual
sounds are urgent too, and are not counted here.
"""

import argparse
import json
import statistics
from pathlib import Path

import msgspec

import audiary
from audiary.settings import Settings
from audiary.settings.tagger import TaggerSettings


def visits(truth):
    found = []
    for scene in truth["scenes"]:
        if scene["label"] != "idle" and not any(
            tv["start"] <= scene["start"] < tv["end"] for tv in truth["television"]
        ):
            start = found.pop()[0] if found and scene["start"] - found[-1][1] < 1 else scene["start"]
            found.append((start, scene["end"]))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("streams", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    settings = msgspec.convert({"mode": {"away": [{}]}}, Settings)
    settings = msgspec.structs.replace(settings, tagger=TaggerSettings(model=args.model, enabled=bool(args.model)))
    waits, false, empty = [], [], 0.0
    for path in args.streams:
        truth = json.loads(path.with_suffix(".truth.json").read_text())
        alerts = [each for each in audiary.analyze(path, settings=settings).alerts if each.reason == "people"]
        waits += [min((it.at - a for it in alerts if a <= it.at <= b), default=None) for a, b in visits(truth)]
        occupied = visits(truth) + [(each["start"], each["end"]) for each in truth["television"]]
        empty += truth["seconds"] - sum(b - a for a, b in occupied)
        excused = occupied + [(each["start"], each["end"]) for each in truth["intruders"] + truth["dangers"]]
        false += [it for it in alerts if not any(it.start < b + 5 and it.end > a for a, b in excused)]
    noticed = [wait for wait in waits if wait is not None]
    print(f"Visits noticed: {len(noticed)} of {len(waits)}, after a median of {statistics.median(noticed):.0f} s")
    print(f"False alerts: {len(false)} in {empty / 3600:.1f} empty hours", [it.label for it in false])


if __name__ == "__main__":
    main()
