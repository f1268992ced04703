"""A word for a backdrop, from the tagger's mean scores over sparse samples of all its time.

The tagger hears what a television plays and not the set, so its own "Television" score is no use. What shows a
television is talk that goes on as a programme does. For a hum it offers waterfalls and engines, so only a few words
that it gets right are allowed.
"""

import numpy as np

from audiary_pipeline.backdrops.looks import Look
from audiary_pipeline.events import Event, SoundSuggested
from audiary_pipeline.hearing.embedding import Embedder

SAMPLE_AGES = np.array([5.0, 0.0])  # seconds before each beat at which a window ends
FEWEST_WINDOWS = 12  # seconds that the tagger hears before a word is suggested. Higher is surer, and later
REMEMBERED_WINDOWS = 3600  # such seconds that the scores are averaged over. Higher changes the word less readily
# The tagger's label, the mean score that it needs, and the word for a programme and for a steady backdrop. The first
# that fits is taken.
WORDS: tuple[tuple[str, float, str, str | None], ...] = (
    ("Speech", 0.15, "television", None),
    ("Music", 0.5, "music", "music"),
    ("Rain", 0.3, "rain", "rain"),
    ("Cricket", 0.3, "crickets", "crickets"),
    ("Bird", 0.3, "birdsong", "birdsong"),
    ("Wind", 0.3, "wind", "wind"),
    ("Vacuum cleaner", 0.2, "vacuum cleaner", "vacuum cleaner"),
    ("Traffic noise, roadway noise", 0.15, "traffic", "traffic"),
)


def listen(look: Look, embedder: Embedder, now: float) -> list[Event[float]]:
    """Sample the latest seconds of this backdrop, and suggest a word if that gives it a new one."""
    tagger = embedder.tagger
    scores = tagger.scores(embedder.embed(now - SAMPLE_AGES) ** 2).mean(axis=0)
    heard = {label: float(scores[tagger.labels.index(label)]) for label, *_ in WORDS}
    look.windows = min(look.windows + len(SAMPLE_AGES), REMEMBERED_WINDOWS)
    for label, score in heard.items():
        mean = look.scores.get(label, score)
        look.scores[label] = mean + (score - mean) * len(SAMPLE_AGES) / look.windows
    fitting = (
        (words[look.steady], look.scores[label]) for label, least, *words in WORDS if look.scores[label] >= least
    )
    word, confidence = next(((word, score) for word, score in fitting if word), (look.word, 0.0))
    if look.windows < FEWEST_WINDOWS or word is None or word == look.word:
        return []
    look.word = word
    return [SoundSuggested(time=now, sound=look.sound, label=word, confidence=round(confidence, 2))]
