"""A rule on a sound that stays away. Only time that was heard, within the rule's hours, counts towards the wait."""

from collections import deque
from datetime import UTC, datetime
from math import inf

from audiary.events import Redated
from audiary.settings.rules import Rule
from audiary.station.tap import TapContext
from audiary.taps.rules.watches import RECOGNITION_SECONDS, Alerts, Watch
from audiary_pipeline.arrays import Floats
from audiary_pipeline.engine import LONG_GAP_SECONDS
from audiary_pipeline.events import Alert, Gap, SoundEnded
from audiary_pipeline.units import TICKS_PER_SECOND

SETTLING_SECONDS = 30.0  # after a start or a gap, for the engine to hear what is in the background
LOOK_SECONDS = 60.0  # between looks at the engine's window, which is longer
QUIETER_DB = 6.0  # a background this far under a sound is the room, however alike the two are
RECENT = 20  # occurrences, of which the longest gives the sound's level


class Wait:
    """The stretches that count, oldest first, in seconds since 1970."""

    def __init__(self) -> None:
        self._stretches: deque[tuple[float, float]] = deque()
        self._seconds = 0.0

    def add(self, start: float, end: float) -> None:
        if self._stretches and abs(start - self._stretches[-1][1]) < 0.01:
            start, before = self._stretches.pop()
            self._seconds -= before - start
        self._stretches.append((start, end))
        self._seconds += end - start

    def restart(self, moment: float) -> None:
        while self._stretches and self._stretches[0][0] < moment:
            start, end = self._stretches.popleft()
            self._seconds -= min(end, moment) - start
            if end > moment:
                self._stretches.appendleft((moment, end))

    def move(self, event: Redated) -> None:
        first, last = event.since.timestamp(), event.until.timestamp()
        self._stretches = deque(
            (start + event.seconds, end + event.seconds) if first <= start <= last else (start, end)
            for start, end in self._stretches
        )

    def reached(self, seconds: float) -> float:
        """The moment at which it had lasted this long: infinite if it has not."""
        for start, end in self._stretches if self._seconds >= seconds else ():
            if end - start >= seconds:
                return start + seconds
            seconds -= end - start
        return inf


class AbsenceWatch(Watch):
    def __init__(self, rule: Rule, context: TapContext) -> None:
        super().__init__(rule, context)
        self._limit = 60 * (rule.absent_minutes or 0.0)
        self._wait = Wait()
        self._since = 0.0  # the stream time at which this absence began
        self._raised = False  # for this absence
        self._cool = self._looked = -inf
        self._recent: deque[tuple[float, float]] = deque(maxlen=RECENT)  # each one's seconds and level
        self._settled = self._next = inf

    def resume(self, first: datetime, heard: datetime) -> None:
        if not self.sounds:
            return
        reader, source = self._context.reader, self._context.source
        sounds = [sound for sound in reader.sounds(source) if sound.id in self.sounds]
        times = [sound.last_heard for sound in sounds if sound.last_heard]
        taught = [sound.discovered for sound in sounds if sound.discovered and sound.discovered <= heard]
        since = max([first, *(times or taught)])
        self._since = max(self._seconds(since), self._context.engine.last_settled(self.sounds))
        self._recall_levels()
        if alert := self._last_alert(since):
            self._raised = self._seconds(alert) > self._since + self._limit
            self._cool = self._seconds(alert) + 60 * self.rule.cooldown_minutes
        start = since.timestamp()
        for gap in reader.gaps(since, heard, source=source):
            self._count(start, gap.start.timestamp())
            start = max(start, gap.end.timestamp())
        self._count(start, heard.timestamp())
        self._wait.restart(self._posix(min(self._since, self._context.engine.seconds)))

    def follow(self, sounds: set[int]) -> None:
        if not self.sounds:
            self._wait, self._since, self._raised = Wait(), self._context.engine.seconds, False
        super().follow(sounds)
        self._recall_levels()

    def on_event(self, event: object) -> Alerts:
        if isinstance(event, SoundEnded) and event.sound in self.sounds:
            self._recent.append((event.end - event.start, event.level))
        elif isinstance(event, Gap) and event.end - event.start > LONG_GAP_SECONDS:  # which empties the window
            self._heard(self._context.engine.last_settled(self.sounds))
        elif isinstance(event, Redated):
            self._wait.move(event)
        return iter(())

    def on_ticks(self, ticks: Floats, start: float) -> Alerts:
        if abs(start - self._next) > 1e-6:
            self._settled = start + min(SETTLING_SECONDS, self._limit)
        self._next = start + len(ticks) / TICKS_PER_SECOND
        if self.sounds:
            end = self._posix(self._next)
            self._count(end - (self._next - start), end)
        return iter(())

    def after_block(self) -> Alerts:
        """It asks the engine and not the events, for the sake of revisions and of sounds that never pause."""
        now = self._context.engine.seconds
        while self.sounds and now > self._cool and (moment := self._wait.reached(self._limit)) < inf:
            due = max(self._settled, self._cool, self._seconds(datetime.fromtimestamp(moment, UTC)))
            if (time := round(due + RECOGNITION_SECONDS, 3)) > now:
                break
            if self._look(due):
                continue
            self._wait.restart(max(moment, self._posix(due)))
            if not self._raised:
                self._raised, self._cool = True, due + 60 * self.rule.cooldown_minutes
                start, sound = round(self._since, 3), min(self.sounds)
                yield Alert(time=time, start=start, end=time, reason="absence", rule=self.rule.title, sound=sound)
        if now >= self._looked + LOOK_SECONDS:
            self._looked = now
            self._look(now - RECOGNITION_SECONDS)

    def _look(self, before: float) -> bool:
        least_db = max(self._recent)[1] - QUIETER_DB if self._recent else -inf
        return self._heard(self._context.engine.last_heard(self.sounds, before, least_db))

    def _heard(self, seconds: float) -> bool:
        """Begin the wait anew, if this is news."""
        if news := seconds > self._since + 0.01:
            self._since, self._raised = seconds, False
            self._wait.restart(self._posix(seconds))
        return news

    def _recall_levels(self) -> None:
        reader, source = self._context.reader, self._context.source
        self._recent.clear()
        for id in self.sounds:
            found = reader.occurrences(source=source, sound=id, limit=RECENT, newest_first=True)
            self._recent += [((it.end - it.start).total_seconds(), it.level) for it in reversed(found)]

    def _count(self, start: float, end: float) -> None:
        for stretch in self._hours.within(start, end):
            self._wait.add(*stretch)
