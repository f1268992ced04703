"""Keeps each sound's examples on disk, if the settings ask for it."""

from collections import Counter
from pathlib import Path
from weakref import WeakKeyDictionary

from audiary import events as ev
from audiary.shelf import moved
from audiary.sources.items import Samples
from audiary.station.tap import Events, Tap, TapContext
from audiary.taps.recording.examples import PER_SOUND, Examples, Snippet
from audiary.taps.recording.keeping import Keeper

SAVE_SECONDS = 300  # of the stream, so that an example has mostly been refitted before it is written
MOST_FILES = 600  # of one source: at most 65 MB


class Saving(Tap):
    needs_samples = True

    def __init__(self, context: TapContext, state: Path, examples: Examples) -> None:
        self._context, self._examples = context, examples
        self._keeper = Keeper(context, state, "examples")
        self._tried: WeakKeyDictionary[Snippet, int] = WeakKeyDictionary()  # with the sound that it was tried for
        self._written: dict[Path, Snippet] = {}
        self._merged: dict[int, int] = {}  # which the journal may not know yet
        self._now = context.engine.seconds
        self._due = self._now + SAVE_SECONDS

    def on_samples(self, samples: Samples, start: float) -> None:
        self._now = start

    def on_events(self, events: Events) -> None:
        self._merged |= {event.sound: event.into for event in events if isinstance(event, ev.SoundMerged)}
        for event in events:
            if isinstance(event, ev.Redated):
                self._written = {moved(path, event): each for path, each in self._written.items()}

    def report(self) -> Events:
        if self._now >= self._due:
            self._due = self._now + SAVE_SECONDS
            self._save()
        return []

    def erase(self, start: float, end: float) -> None:
        self._written = {path: each for path, each in self._written.items() if not each.touches(start, end)}

    def close(self) -> Events:
        if self._context.settings.examples.save:  # not if a reload has just switched it off
            self._save()
        return []

    def _held(self) -> dict[Snippet, int]:
        return {each: sound for sound, few in self._examples.by_sound.items() for each in few}

    def _save(self) -> None:
        """Files from before the start stay. A later one goes if a refit says that it is another sound."""
        held, shelf = self._held(), self._keeper.shelf
        for path, each in list(self._written.items()):
            if each.sound != self._tried[each]:
                path.unlink(missing_ok=True)
            if held.get(each) != self._tried[each]:
                del self._written[path]
        if not (new := [(each, sound) for each, sound in held.items() if self._tried.get(each) != sound]):
            return
        now = self._context.reader.current_sounds() | self._merged
        counts = Counter(now.get(file.sound or 0, file.sound) for file in shelf.files(self._context.source))
        for each, sound in new:
            self._tried[each] = sound
            room = counts[sound] < PER_SOUND and counts.total() < MOST_FILES
            if room and (written := self._keeper.keep(*each.audio(), sound)):
                self._written[written] = each
                counts[sound] += 1


def make_tap(context: TapContext, examples: Examples) -> Saving | None:
    return Saving(context, context.state, examples) if context.state and context.settings.examples.save else None
