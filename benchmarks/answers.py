"""What a user's answers are worth on `house`: 30 to `review`'s questions in each room.

    python benchmarks/answers.py build/house/*.truth.json [--model MODEL]

After two days the 40 sounds that were heard most are named, as the yardstick does. Then each question is answered from
the truth of those days, in turn the most heard sound that has no name and the best occurrence to check. The third day
is scored. Of its occurrences with a `sure` of 0.7 to 0.9, `sure` is the mean, and `right` the share with a true name.
"""

import argparse
import json
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from markdown_table import markdown_table
from mechanisms import changed, score_house, tagger_at, what_is_heard
from replay import replay

from audiary_pipeline import vectors
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds.catalogue import Sound
from audiary_pipeline.sounds.questions import questions

ANSWERS, SOUND_EVERY = 30, 3


class User:
    def __init__(self, truth, answers):
        self.truth, self.answers, self.days, self.names = truth, answers, 0, {}
        self.labels = sorted({it["label"] for it in truth["sounds"]})
        self.edges = np.array([(it["start"], it["end"], self.labels.index(it["label"])) for it in truth["sounds"]])
        self.rarity = np.bincount(self.edges[:, 2].astype(int), self.edges[:, 1] - self.edges[:, 0])

    def shares(self, spans):
        start, end, label = self.edges.T
        shared = sum((np.minimum(end, it.end) - np.maximum(start, it.start)).clip(0) for it in spans)
        return np.bincount(label.astype(int), shared) / sum(it.end - it.start for it in spans)

    def label(self, spans):
        """As the yardstick's user names a sound: for what it mostly holds, and of two such things the rarer."""
        if (shares := self.shares(spans)).max() < score_house.LEAST_SHARE:
            return None
        return self.labels[np.where(shares >= score_house.NEARLY * shares.max(), self.rarity, np.inf).argmin()]

    def __call__(self, engine, fold):
        self.days += 1
        if self.days != 2:
            return
        heard = {}
        for it in fold.occurrences + fold.backdrops:
            heard.setdefault(fold.now("sound", it.sound), []).append(it)
        seconds = Counter({id: sum(it.end - it.start for it in spans) for id, spans in heard.items() if id})
        waiting = [id for id, _ in seconds.most_common()]
        for _ in range(min(score_house.NAMES, len(waiting))):
            self.name(engine, id := waiting.pop(0), self.label(heard[id]))
        told = [it for it in fold.occurrences if it.sound and it.vector]
        values = vectors.decode([it.vector for it in told], engine._sounds.marks)[0]
        own, checked = np.array([fold.now("sound", it.sound) for it in told]), np.zeros(len(told), bool)
        for number in range(self.answers):
            if waiting and number % SOUND_EVERY == 0:
                self.name(engine, id := waiting.pop(0), self.label(heard[id]))
                continue
            asked = questions(engine._sounds.model, values, own, np.isin(own, list(self.names)) & ~checked, checked, 1)
            for row in asked[0]:
                it, checked[row] = told[row], True
                before = engine.classify([it.vector for it in told]).sound
                sound = self.sound_for(engine, own[row], self.label([it]))
                engine.correct(it.vector, it.start, it.end, sound=sound, wrong=None if sound else int(own[row]))
                after = engine.classify([it.vector for it in told]).sound
                own = np.where(after != before, after, own)

    def name(self, engine, id, name):
        if name:
            self.names[id] = name
            engine.name("sound", id, name)

    def sound_for(self, engine, own, name):
        if name and self.names[own] != name and name not in self.names.values():
            self.name(engine, id := 10**6 + len(self.names), name)
            engine._sounds.catalogue[id] = Sound(announced=True, name=name)
        return name and int(own if self.names[own] == name else next(id for id, it in self.names.items() if it == name))


def reviewed(truth_path, model, folder, answers, changes):
    truth, timelines, sure = json.loads(truth_path.read_text()), {}, []
    early = [it for it in truth["sounds"] if it["start"] < truth["named_from"]]
    for room in truth["rooms"]:
        path, user = truth_path.with_name(truth_path.name.removesuffix(".truth.json")) / room, User(truth, answers)
        with changed(changes):
            fold = replay(*what_is_heard(path, model, folder), EngineSettings(), tagger_at(model), user)
        names = {fold.now("sound", id): name for id, name in user.names.items()}
        later = [it for it in fold.occurrences + fold.backdrops if it.start >= truth["named_from"]]
        named = [(it, name) for it in later if (name := names.get(fold.now("sound", it.sound)))]
        # The scorer takes each name for a sound, and finds what it stands for from the first two days.
        spans = [it | {"sound": it["label"]} for it in early]
        timelines[room] = {
            "occurrences": spans + [{"start": it.start, "end": it.end, "sound": name} for it, name in named]
        }
        right = ((it, user.shares([it])[user.labels.index(name)] >= 0.3) for it, name in named)
        sure += [(it.sure, is_right) for it, is_right in right if 0.7 <= (getattr(it, "sure", 0) or 0) <= 0.9]
    return score_house.sounds(timelines, truth) | dict(zip(("sure", "right"), np.mean(sure, axis=0), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truths", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--keep", type=Path, default=Path("build/heard"), help="the folder for what was heard")
    parser.add_argument("--answers", type=int, nargs="+", default=[0, ANSWERS])
    parser.add_argument("--try", dest="tries", action="append", help="as for mechanisms.py")
    args, table = parser.parse_args(), {}
    with ProcessPoolExecutor() as pool:
        for changes in args.tries or [""]:
            for answers in args.answers:
                jobs = [pool.submit(reviewed, path, args.model, args.keep, answers, changes) for path in args.truths]
                table[f"{answers} {changes}",] = [job.result() for job in jobs]
    print(markdown_table(["Answers"], table))


if __name__ == "__main__":
    main()
