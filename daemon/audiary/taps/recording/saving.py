"""Keeps each sound's examples on disk, if the settings ask for it."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from audiary import events as ev
from audiary.station.tap import Events, Tap
from audiary.taps.recording.examples import PER_SOUND, Examples, Snippet
from audiary.taps.recording.keeping import Keeper

if TYPE_CHECKING:
    from audiary.station.station import Listener

SAVE_SECONDS = 300  # of the stream, so that an example has mostly been refitted before it is written
MOST_FILES = 600  # of one source: at most 65 MB


class Saving(Tap):
    needs_samples = True

    def __init__(self, listener: "Listener", state: Path) -> None:
        self._listener = listener
        self._keeper = Keeper(listener, state, "examples")
        self._tried: WeakKeyDictionary[Snippet, int] = WeakKeyDictionary()  # with the sound that it was tried for
        self._written: dict[Path, Snippet] = {}
        self._merged: dict[int, int] = {}  # which the journal may not know yet
        self._examples: Examples | None = None
        self._due = listener.seconds + SAVE_SECONDS

    def on_events(self, events: Events) -> Events:
        self._examples = self._examples or self._listener.tap(Examples)  # which closes before this tap does
        self._merged |= {event.sound: event.into for event in events if isinstance(event, ev.SoundMerged)}
        if self._listener.seconds >= self._due:
            self._due = self._listener.seconds + SAVE_SECONDS
            self._save()
        return events

    def erase(self, start: float, end: float) -> None:
        held = self._held()
        self._written = {path: each for path, each in self._written.items() if each in held}

    def close(self) -> Events:
        if self._listener.settings.examples.save:  # not if a reload has just switched it off
            self._save()
        return []

    def _held(self) -> dict[Snippet, int]:
        by_sound = self._examples.by_sound if self._examples else {}
        return {each: sound for sound, few in by_sound.items() for each in few}

    def _save(self) -> None:
        """Files from earlier runs stay. One from this run goes if a refit says that it is another sound."""
        held, shelf = self._held(), self._keeper.shelf
        for path, each in list(self._written.items()):
            if each.sound != self._tried[each]:
                path.unlink(missing_ok=True)
            if held.get(each) != self._tried[each]:
                del self._written[path]
        if not (new := [(each, sound) for each, sound in held.items() if self._tried.get(each) != sound]):
            return
        now = self._listener.reader.current_sounds() | self._merged
        counts = Counter(now.get(file.sound or 0, file.sound) for file in shelf.files(self._listener.name))
        for each, sound in new:
            self._tried[each] = sound
            room = counts[sound] < PER_SOUND and counts.total() < MOST_FILES
            if room and (written := self._keeper.keep(*each.audio(), sound)):
                self._written[written] = each
                counts[sound] += 1


def make_tap(listener: "Listener") -> Saving | None:
    return Saving(listener, listener.state) if listener.state and listener.settings.examples.save else None
