"""Fits the layers that recognise breaking glass and screams.

    python benchmarks/fit_dangers.py MODEL CORPUS TAKES GUARD [--babies N]

They are fitted on the takes, the corpus's speech and music, some of the guard's babies, and synthetic sirens and
doorbells, each played in many made-up homes. The licences of the other recordings allow only tests, and
`yardstick/score_guard.py` measures the result on those.
"""

import argparse
from pathlib import Path

import numpy as np
from danger_scenes import DANGERS, Take, hear, read_index
from sklearn.linear_model import LogisticRegression

from audiary.tagger.yamnet import load
from audiary_pipeline.dangers.layer import CLASSES, CUES_USED, WEIGHTS
from audiary_pipeline.hearing.embedding import EMBEDDING

# How often each take is played. The dangers and what is most like them are played most.
PLAYS = {"glass": 50, "scream": 50, "baby": 45, "keys": 24, "laugh": 20, "dishes": 12, "door": 16, "sneeze": 20}
PLAYS |= {"paper": 14, "cough": 8, "music": 30, "voice": 2, "speech": 2, "forest": 1, "electronic": 1, "doorbell": 1}
OTHER_PLAYS = 4
MACHINES = "hair-dryer", "shaver", "water"
CLASS_OF = dict.fromkeys(MACHINES, "appliance") | dict.fromkeys(("voice", "speech", "music", "forest"), "programme")
MAIN_SHARE = 0.3  # of a danger's loudest second's energy. Its fainter seconds are neither examples nor counterexamples
FREEDOM = 0.12  # scikit-learn's C. Raising it fits the takes better, and other recordings worse
CUE_SCALE = 0.15  # brings dB to the spread of the embedding, so that one penalty suits all


def listen(args):
    rng = np.random.default_rng(0)
    takes, corpus, guard = map(read_index, (args.takes, args.corpus, args.guard))
    fitted = [take for label in takes if label not in ("pump", "pump-fault", "forest") for take in takes[label]]
    fitted += guard["baby"][: args.babies] + takes["forest"][::3] + corpus["speech"] + corpus["music"]
    fitted += [Take("electronic", None)] * 1200 + [Take("doorbell", None)] * 400
    programmes = takes["voice"] + 5 * corpus["music"] + takes["clapping"][::3] + takes["forest"][::30]
    backdrops = [[take.path for take in each] for each in (programmes, [it for name in MACHINES for it in takes[name]])]
    plays = [take for take in fitted for _ in range(PLAYS.get(take.label, OTHER_PLAYS))]
    return hear(load(args.model), [plays[index] for index in rng.permutation(len(plays))], *backdrops, rng)


def fit(heard, cues):
    """A row of weights for each class. So a baby and a door are ruled out for different reasons."""
    names = [*(CLASS_OF.get(take.label, take.label) for take in heard.takes), "room"]
    labels = np.array([CLASSES.index(name) for name in names])[heard.plays]
    used = (labels >= len(DANGERS)) | (heard.shares > MAIN_SHARE)
    features = heard.features[used, :-1].astype("f4")
    mean, scale = features.mean(axis=0), np.zeros(features.shape[1], "f4")
    scale[:EMBEDDING], scale[EMBEDDING:][:cues] = 1, CUE_SCALE
    model = LogisticRegression(C=FREEDOM, max_iter=500, tol=4e-4).fit((features - mean) * scale, labels[used])
    weights = model.coef_ * scale
    return np.column_stack([weights, model.intercept_ - weights @ mean]).astype("f4")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "corpus", "takes", "guard"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--babies", type=int, default=38, help="how many of the 58; the rest are held out")
    heard = listen(parser.parse_args())
    np.save(str(WEIGHTS), [fit(heard, cues) for cues in CUES_USED])


if __name__ == "__main__":
    main()
