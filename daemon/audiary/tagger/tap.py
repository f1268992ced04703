"""Suggests a word for each sound from its examples, and labels alerts."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace

from audiary import events as ev
from audiary.sources.items import Samples
from audiary.station.tap import Events, Tap, TapContext
from audiary.tagger.yamnet import Yamnet, load
from audiary.taps.recording.examples import MARGIN, PER_SOUND, Examples, Snippet
from audiary.taps.recording.recent import Recent
from audiary_pipeline.arrays import Floats

ALERT_SECONDS = 3.0  # the end of an alert that is tagged
WINDOWS = 2  # of each example. A third costs as much again, for little


class Tagger(Tap):
    needs_samples = True

    def __init__(self, context: TapContext, model: Yamnet, examples: Examples) -> None:
        self._context, self._model, self._examples = context, model, examples
        self._discovered: list[int] = []
        self._recent = Recent(ALERT_SECONDS)
        self._scores: WeakKeyDictionary[Snippet, list[Floats]] = WeakKeyDictionary()
        self._words = {sound.id: sound.suggestion for sound in context.reader.sounds(context.source)}
        self._earlier = {id for id, word in self._words.items() if word}
        self._settled: set[int] = set()  # the sounds that were judged on a full set of examples
        self._seen: dict[int, list[Snippet]] = {}

    def on_samples(self, samples: Samples, start: float) -> None:
        self._recent.write(samples, start)

    def on_events(self, events: Events) -> None:
        discovered = [event.sound for event in events if isinstance(event, ev.SoundDiscovered)]
        self._words |= dict.fromkeys(discovered)
        self._discovered += discovered

    def report(self) -> Events:
        examples, discovered, self._discovered = self._examples, self._discovered, []
        suggested: Events = []
        if discovered or examples.by_sound is not self._seen:
            seen, self._seen = self._seen, examples.by_sound
            for sound, few in examples.by_sound.items():
                if sound in self._words and (sound in discovered or few != seen.get(sound)):
                    suggested += self._suggest(sound, few)
        return suggested

    def erase(self, start: float, end: float) -> None:
        self._recent.erase(start, end)

    def amend(self, alert: "ev.Alert[Any]") -> "ev.Alert[Any]":
        if alert.reason in ("absence", "danger"):
            return alert
        _, pcm = self._recent.cut(max(alert.start, alert.end - ALERT_SECONDS) - MARGIN, alert.end)
        effects = self._model.effects(self._model.hear(pcm)[0], recurring=False) if len(pcm) else {}
        return replace(alert, label=next(iter(effects), None))

    def _suggest(self, sound: int, few: list[Snippet]) -> Events:
        if sound in self._earlier and len(few) < PER_SOUND:
            return []  # after a restart, one example must not overrule what several said
        if len(few) == PER_SOUND and sound in self._settled and sum(each not in self._scores for each in few) < 2:
            return []  # one better example is not worth the model's time
        if len(few) == PER_SOUND:
            self._settled.add(sound)
        for each in few:
            if each not in self._scores:
                self._scores[each] = list(self._model.hear(each.audio()[1], WINDOWS))
        # The mean of the roots, so that what is heard in all windows outweighs a wild guess about one.
        scores = np.sqrt([scores for each in few for scores in self._scores[each]]).mean(axis=0) ** 2
        effects = self._model.effects(scores, recurring=True)
        if not effects:
            return []
        self._context.engine.describe(sound, effects)
        word, confidence = next(iter(effects.items()))
        if word == self._words[sound]:
            return []
        self._words[sound] = word
        time = self._context.clock.utc(self._context.engine.seconds)
        return [ev.SoundSuggested(time=time, sound=sound, label=word, confidence=confidence)]


def make_tap(context: TapContext, examples: Examples) -> Tagger | None:
    path = context.settings.tagger.model
    return Tagger(context, load(path), examples) if path else None
