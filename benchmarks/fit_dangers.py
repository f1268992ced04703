"""Fits the layer that recognises breaking glass and screams, and measures it on takes that it never saw.

    python benchmarks/fit_dangers.py MODEL CORPUS TAKES [--write] [--cache FILE]

It is fitted on the takes, the corpus's speech and music, and synthetic sirens, each played in many made-up homes.
ESC-50's licence forbids commercial use, so its recordings only test. Each class is cut into ten runs of consecutive
takes, since neighbours may come from one session, and each of five folds holds two of the runs out. Every take is
judged by itself here. In the engine, a bout of similar sounds also casts doubt on its members.
"""

import argparse
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
from danger_scenes import DANGERS, Take, hear, read_index
from markdown_table import markdown_table
from sklearn.linear_model import LogisticRegression

from audiary.tagger.yamnet import load
from audiary_pipeline.dangers.layer import KINDS, THRESHOLDS, WEIGHTS, Layer
from audiary_pipeline.hearing.embedding import EMBEDDING

FOLDS = 5
# How often each take is played for fitting. The dangers and what is most like them are played most.
PLAYS = {"glass": 50, "scream": 40, "baby": 30, "keys": 24, "laugh": 20, "dishes": 12, "door": 12, "sneeze": 10}
PLAYS |= {"paper": 8, "music": 30, "voice": 2, "speech": 2, "forest": 1, "electronic": 1}
OTHER_PLAYS = 3
MAIN_SHARE = 0.3  # of a danger's loudest second's energy. Its fainter seconds are neither examples nor counterexamples
FREEDOM = 0.2  # scikit-learn's C. Raising it fits the takes better, and other recordings worse
CUE_SCALE = 0.15  # brings dB to the spread of the embedding, so that one penalty suits all


def in_folds(takes):
    return [take._replace(fold=index * 2 * FOLDS // len(takes) % FOLDS) for index, take in enumerate(takes)]


def listen(args, tagger):
    """What is heard for fitting, of the same takes for testing, and of ESC-50."""
    rng = np.random.default_rng(0)
    takes, corpus = read_index(args.takes), read_index(args.corpus)
    household = [
        take
        for label in takes
        if label not in ("pump", "pump-fault", "forest", "voice")
        for take in in_folds(takes[label])
    ]
    others = takes["voice"], takes["forest"][::3], corpus["speech"], corpus["music"], [Take("electronic", None)] * 900
    esc = [
        take
        for label in corpus
        if label not in ("speech", "music") and not label.startswith("bed-")
        for take in corpus[label]
    ]
    programmes = takes["voice"] + 5 * corpus["music"] + takes["clapping"][::3] + takes["forest"][::30]
    backdrops = [[take.path for take in each] for each in (programmes, takes["hair-dryer"] + takes["water"])]

    def play(takes, count, varied):
        plays = [take for take in takes for _ in range(count(take.label))]
        plays = [plays[index] for index in rng.permutation(len(plays))]
        return hear(tagger, plays, *backdrops, rng, varied=varied)

    fitted = household + [take for each in others for take in in_folds(each)]
    return (
        play(fitted, lambda label: PLAYS.get(label, OTHER_PLAYS), varied=True),
        play(household, lambda label: 10 if label in DANGERS else 5, varied=False),
        play(esc, lambda label: 16 if label in DANGERS else 4, varied=False),
    )


def fit(heard, without_fold=None):
    """The weights, with a row for each kind of danger and then for each other class.

    Telling the other classes apart too lets the layer rule out a baby and a door for different reasons.
    """
    classes = [*sorted({take.label for take in heard.takes}, key=lambda label: (DANGERS.get(label, np.inf), label)), ""]
    labels = np.array([*(classes.index(take.label) for take in heard.takes), len(classes) - 1])[heard.plays]
    used = np.array([*(take.fold != without_fold for take in heard.takes), True])[heard.plays]
    used &= (labels >= len(KINDS)) | (heard.shares > MAIN_SHARE)
    features = heard.features[used, :-1].astype("f4")
    mean = features.mean(axis=0)
    scale = np.where(np.arange(features.shape[1]) < EMBEDDING.width, 1, CUE_SCALE).astype("f4")
    model = LogisticRegression(C=FREEDOM, max_iter=500, tol=3e-4).fit((features - mean) * scale, labels[used])
    weights = model.coef_ * scale
    return np.column_stack([weights, model.intercept_ - weights @ mean]).astype("f4")


def raised(heard, layer):
    """For each play and kind, whether any of its seconds passes the threshold."""
    passes = np.array([layer.odds(row) for row in heard.features.astype("f4")]) >= THRESHOLDS
    found = np.zeros((len(heard.takes) + 1, len(KINDS)), bool)
    np.logical_or.at(found, heard.plays, passes)
    return found[:-1]


def figures(name, heard, found):
    kinds = np.array([DANGERS.get(take.label, -1) for take in heard.takes])
    for index, kind in enumerate(KINDS):
        row = {"other takes raised, %": 100 * found[kinds < 0, index].mean()}
        for place, on in (("caught alone", False), ("caught over a television", True)):
            if (chosen := (kinds == index) & (heard.televisions == on)).any():
                row[place] = found[chosen, index].mean()
        false = Counter(take.label for take, hit in zip(heard.takes, found[:, index] & (kinds < 0), strict=True) if hit)
        print(f"{name}, taken for {kind.label}: {dict(false.most_common())}")
        yield (kind.label, name), [row]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "corpus", "takes"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights that are shipped")
    parser.add_argument("--cache", type=Path, help="keeps what was heard, which takes some minutes")
    args = parser.parse_args()
    tagger = load(args.model)
    if args.cache and args.cache.exists():
        fitting, testing, esc = pickle.loads(args.cache.read_bytes())
    else:
        fitting, testing, esc = listen(args, tagger)
        if args.cache:
            args.cache.write_bytes(pickle.dumps((fitting, testing, esc)))
    weights = fit(fitting)
    if args.write:
        np.save(str(WEIGHTS), weights)
    folds = np.array([[take.fold] for take in testing.takes])
    held_out = np.any(
        [raised(testing, Layer(tagger, fit(fitting, fold))) & (folds == fold) for fold in range(FOLDS)], axis=0
    )
    rows = [
        *figures("takes that it was fitted on", testing, raised(testing, Layer(tagger, weights))),
        *figures("takes held out", testing, held_out),
        *figures("ESC-50", esc, raised(esc, Layer(tagger, weights))),
    ]
    print(markdown_table(["Danger", "Recordings"], dict(sorted(rows, key=lambda row: row[0][0]))))


if __name__ == "__main__":
    main()
