"""Short streams from the yardstick's own composers, and its scorers."""

import importlib
import sys
from pathlib import Path

import numpy as np
import soundfile

sys.path.append(str(Path(__file__).parents[2] / "benchmarks" / "yardstick"))
compose, compose_life, score, score_life = map(
    importlib.import_module, ("compose", "compose_life", "score", "score_life")
)
RATE = compose.RATE


def short(shared, name, minutes, path):
    """Writes the first yardstick's stream of that name, and returns its truth."""
    stream = compose.Stream(shared / "corpus", minutes, np.random.default_rng([4, 0]))
    getattr(compose, name)(stream)
    return _written(stream, path)


def short_takes(shared, path):
    """Half of the activities of `takes`, with half of their takes: nine kinds of sound in half an hour."""
    life = compose_life.Life(shared / "corpus", shared / "takes", np.random.default_rng([4, 0]))
    life.activities = life.activities[:3]
    life.bouts = {label: [bout[: (len(bout) + 1) // 2] for bout in bouts] for label, bouts in life.bouts.items()}
    compose_life.takes(life)
    return _written(life, path)


def _written(stream, path):
    soundfile.write(path, stream.mix.clip(-1, 1), RATE)
    compose.load.cache_clear()
    return {"seconds": stream.seconds, **stream.truth}
