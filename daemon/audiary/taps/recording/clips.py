"""Clips of alerts and of chosen sounds, if the settings ask for them."""

import time
from dataclasses import dataclass
from pathlib import Path

from audiary import events as ev
from audiary.names import folded
from audiary.sources.items import Samples
from audiary.station.tap import Events, Tap, TapContext
from audiary.taps.recording.keeping import Keeper
from audiary.taps.recording.recent import Recent
from audiary.taps.recording.tidying import keep_quota

QUOTA_SECONDS = 3600  # clips grow old even when no new one comes


@dataclass(eq=False)
class Wanted:
    start: float  # with the pre-roll
    end: float  # and the post-roll
    sound: int | None  # None for an alert
    room: str | None


class Clips(Tap):
    needs_samples = True

    def __init__(self, context: TapContext, state: Path) -> None:
        self._settings = settings = context.settings.clips
        self._reader = context.reader
        self._keeper = Keeper(context, state, "clips")
        self._recent = Recent(
            settings.pre_roll_seconds + settings.longest_seconds + settings.post_roll_seconds, context.rooms
        )
        self._wanted: list[Wanted] = []
        self._open: dict[float, Wanted] = {}  # of the occurrences that go on, by their start
        self._quota_at = 0.0
        now = context.reader.current_sounds()
        self._chosen_ids = {now.get(id, id) for id in settings.sounds if isinstance(id, int)} - {None}
        self._chosen_names = {folded(name) for name in settings.sounds if isinstance(name, str)}
        self._names = context.names

    def on_samples(self, samples: Samples, start: float) -> None:
        if not self._recent.continues(start):
            self.close()
        self._recent.write(samples, start)

    def on_events(self, events: Events) -> None:
        settings = self._settings
        for event in events:
            match event:
                case ev.Alert() if settings.alerts and event.reason != "absence":
                    self._want(max(event.start, event.end - settings.longest_seconds), event.end, None, event.room)
                case ev.SoundStarted() if self._is_chosen(event.sound):
                    self._open[event.time] = self._want(
                        event.time, event.time + settings.longest_seconds, event.sound, event.room
                    )
                case ev.SoundEnded() if clip := self._open.pop(event.start, None):
                    clip.end = min(clip.end, event.end + settings.post_roll_seconds)
                case ev.SourceDown():
                    self.close()
                case ev.SoundMerged() if event.sound in self._chosen_ids:
                    self._chosen_ids.add(event.into)
        self._write([clip for clip in self._wanted if clip.end <= self._recent.end])

    def erase(self, start: float, end: float) -> None:
        self._wanted = [clip for clip in self._wanted if clip.start >= end or clip.end <= start]
        if start < self._recent.end and end > self._recent.start:
            self.close()  # while the others' audio is still there
        self._recent.erase(start, end)

    def close(self) -> Events:
        """The audio has broken off, so the clips end here."""
        self._write(list(self._wanted))
        return []

    def _is_chosen(self, sound: int | None) -> bool:
        name = self._names.get(sound or 0)
        return sound in self._chosen_ids or (name is not None and folded(name) in self._chosen_names)

    def _want(self, start: float, end: float, sound: int | None, room: str | None) -> Wanted:
        clip = Wanted(start - self._settings.pre_roll_seconds, end + self._settings.post_roll_seconds, sound, room)
        self._wanted.append(clip)
        return clip

    def _write(self, clips: list[Wanted]) -> None:
        for clip in clips:
            self._wanted.remove(clip)
            self._keeper.keep(*self._recent.cut(clip.start, clip.end, clip.room), clip.sound)
        if clips or time.monotonic() >= self._quota_at:
            self._quota_at = time.monotonic() + QUOTA_SECONDS
            keep_quota(self._keeper.shelf, self._settings, self._reader.vouched())


def make_tap(context: TapContext) -> Clips | None:
    settings = context.settings.clips
    return Clips(context, context.state) if context.state and (settings.alerts or settings.sounds) else None
