"""The tagger's word for a sound, from the takes that are remembered of it."""

import numpy as np

from audiary_pipeline.events import Kind, SoundSuggested
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.sounds.catalogue import Sound
from audiary_pipeline.sounds.memory import Takes

DOUBT_SECONDS = 10.0  # a sound heard for this long has half its score as confidence. Higher trusts new sounds later
# The tagger hears what a television plays and not the set, and for a hum it offers waterfalls and engines. So what
# goes on for minutes gets only these words. Each has a label and the mean score that it needs.
LASTING = {"music": ("Music", 0.5), "rain": ("Rain", 0.3), "crickets": ("Cricket", 0.3), "birdsong": ("Bird", 0.3)}
LASTING |= {
    "wind": ("Wind", 0.3),
    "vacuum cleaner": ("Vacuum cleaner", 0.2),
    "traffic": ("Traffic noise, roadway noise", 0.15),
}
PROGRAMMES = {"television": ("Speech", 0.15)} | LASTING
NEWS_RATIO = 1.25  # the factor by which a confidence must change to be published again. Higher sends fewer events


def effects(takes: Takes, tagger: Tagger) -> dict[str, float]:
    """The tagger's words for the sound of these takes, best first, with their scores."""
    shares = takes["tag_scores"] * (takes["seconds"] / takes["seconds"].sum())[:, None]
    roots = np.bincount(takes["tags"].ravel(), shares.ravel(), len(tagger.labels)).astype(np.float32)
    return tagger.effects(roots**2, recurring=True)


def _of_backdrop(takes: Takes, tagger: Tagger, words: dict[str, tuple[str, float]]) -> dict[str, float]:
    for word, (label, least) in words.items():
        scores = (takes["tag_scores"] ** 2 * (takes["tags"] == tagger.labels.index(label))).sum(axis=1)
        if (score := float(np.average(scores, weights=takes["seconds"]))) >= least:
            return {word: round(score, 2)}
    return {}


def suggest(id: int, sound: Sound, takes: Takes, tagger: Tagger, now: float) -> list[SoundSuggested[float]]:
    """Bring the sound's words up to date, and tell if it has a new one, or a much changed confidence in the old."""
    takes = takes[takes["tag_scores"].any(axis=1)]  # the rest were heard without the model
    if not len(takes):
        return []
    if sound.kind is Kind.PROGRAMME or not takes["foreground"].any():
        found = _of_backdrop(takes, tagger, PROGRAMMES if sound.kind is Kind.PROGRAMME else LASTING)
    else:
        found = effects(takes, tagger)
    if not found:
        return []
    (word, score), before, sound.effects = next(iter(found.items())), next(iter(sound.effects), None), found
    seconds = float(takes["seconds"].sum())
    confidence = round(score * seconds / (seconds + DOUBT_SECONDS), 2)
    low, high = sorted((confidence, sound.confidence))
    if word == before and high <= NEWS_RATIO * low + 0.01:  # a hundredth may be mere rounding
        return []
    sound.confidence = confidence
    return [SoundSuggested(time=now, sound=id, label=word, confidence=confidence)]
