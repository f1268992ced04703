"""A rule on a sound that stays away. Only time that was heard, within the rule's hours, counts towards the wait.

Time in which a backdrop hid the sound does not count. That is known only minutes later, so an alert waits for it.
A rule that is held up in this way says so, since its silence would pass for good news.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from math import inf

from audiary.describing import UNCHECKED, listed
from audiary.events import Redated
from audiary.journal import rows
from audiary.phrases import roughly
from audiary.settings.rules import Rule
from audiary.station.tap import TapContext
from audiary.taps.rules.clarity import Clarity
from audiary.taps.rules.watches import RECOGNITION_SECONDS, Alerts, Watch
from audiary_pipeline.arrays import Floats
from audiary_pipeline.engine import LONG_GAP_SECONDS
from audiary_pipeline.events import Alert, BackdropEnded, Gap, Masked, Occurrence, SoundEnded, SoundRevised
from audiary_pipeline.units import TICKS_PER_SECOND

SETTLING_SECONDS = 30.0  # after a start or a gap, for the engine to hear what is in the background
LOOK_SECONDS = 60.0  # between looks at the engine's window, which is longer
QUIETER_DB = 6.0  # a background this far under a sound is the room, however alike the two are
HIDDEN_DB = 6.0  # a sound that is less far over a backdrop is hidden by it. Higher counts less time as absence
BRIEF_SECONDS = (
    300.0  # a source that is down for less in all raises no alert by that; raising it tells of fewer outages
)
DEAF_SECONDS = 30.0  # for which one room must have been unheard, before an absence mentions it
RECALLED = 500  # of a sound's latest occurrences, which are read from the journal
HIDDEN_SECONDS = 6 * 3600.0  # of hidden time, after which an overdue rule is grave. Less is an evening's television
HIDDEN_SECONDS_AWAY = 600.0  # the same while away
LULL_SECONDS = 600.0  # with no word of hidden time, after which it is over. Masked time is reported minutes late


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

    def remove(self, first: float, last: float) -> None:
        later = []
        while self._stretches and self._stretches[-1][1] > first:
            later.append(self._stretches.pop())
            self._seconds -= later[-1][1] - later[-1][0]
        for start, end in reversed(later):
            for part in (start, min(end, first)), (max(start, last), end):
                if part[1] > part[0]:
                    self.add(*part)

    def move(self, event: Redated) -> None:
        first, last = event.since.timestamp(), event.until.timestamp()
        self._stretches = deque(
            (start + event.seconds, end + event.seconds) if first <= start <= last else (start, end)
            for start, end in self._stretches
        )

    @property
    def seconds(self) -> float:
        return self._seconds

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
        self._hidden = Wait()  # the time that backdrops took from it, at any hour
        self._hidden_until = -inf
        self._since = 0.0  # the stream time at which this absence began
        self._raised = False  # for this absence
        self._cool = self._looked = -inf
        self._window = 60 * context.engine_settings.window_minutes
        self._clarity = Clarity(rule, self._window)
        self._settled = self._next = inf
        self._decided = -inf  # the last time at which an alert had to wait for word of a backdrop
        self._level = inf  # that the sound had when it was last a backdrop
        self._usual_room = self.room  # of the sound, in which alone a backdrop hides it
        self._deaf = defaultdict[str, Wait](Wait)  # the time in which single rooms were not heard
        self._down_at: float | None = None  # the latest moment at which the source was known to be down
        self._unheard = 0.0  # seconds of outages that would have counted; -inf once the present one has been told

    def resume(self, first: datetime, heard: datetime) -> None:
        reader, source = self._context.reader, self._context.source
        window = reader.occurrences(heard - timedelta(seconds=self._window), heard, source=source)
        self._clarity.replace(0.0, inf, [_timed(each, self._seconds) for each in filter(self.concerns, window)])
        if not self.sounds:
            return
        sounds = [sound for sound in reader.sounds(source) if sound.id in self.sounds]
        counted = self._clarity.last_counting(self._recall())
        times = [] if counted is None else [datetime.fromtimestamp(counted, UTC)]
        times += [it.end or heard for it in self._latest_backdrops()]
        taught = [sound.discovered for sound in sounds if sound.discovered and sound.discovered <= heard]
        since = max([first, *(times or taught)])
        self._since = self._seconds(since)
        self._since = max(self._since, self._last_settled())
        if alert := self._last_alert(since):
            self._raised = self._seconds(alert) > self._since + self._limit
            self._cool = self._seconds(alert) + 60 * self.rule.cooldown_minutes
        start = since.timestamp()
        deaf = reader.room_gaps(source, since, heard)
        for gap in deaf:
            self._deaf[gap.source].add(gap.start.timestamp(), gap.end.timestamp())
        gaps = reader.gaps(since, heard, source=source) + [gap for gap in deaf if gap.source == self.room]
        for gap in sorted(gaps, key=lambda gap: gap.start):
            self._count(start, gap.start.timestamp())
            start = max(start, gap.end.timestamp())
        self._count(start, heard.timestamp())
        hidden = [(it.start, it.end) for it in reader.masked(since, heard, source=source) if self._is_near(it)]
        hidden += [
            (it.start, it.end or heard) for it in reader.backdrops(since, heard, source=source) if self._hides(it)
        ]
        for begins, ends in sorted(hidden):
            self._hide(begins.timestamp(), ends.timestamp())
        self._wait.restart(self._posix(min(self._since, self._context.engine.seconds)))

    def follow(self, sounds: set[int]) -> None:
        if not self.sounds:
            self._wait, self._since, self._raised = Wait(), self._context.engine.seconds, False
        super().follow(sounds)
        self._recall()

    def on_event(self, event: object) -> Alerts:
        if isinstance(event, SoundEnded):
            ended = Occurrence(start=event.start, end=event.end, sound=event.sound, level=event.level, sure=event.sure)
            self._clarity.replace(event.start, event.start, [ended])
            if event.sound in self.sounds:
                self._clarity.learn(ended)
                self._usual_room = self._usual_room or event.room
        elif isinstance(event, SoundRevised):
            self._clarity.replace(event.start, event.end, [*filter(self.concerns, event.occurrences)])
        elif isinstance(event, Gap) and event.end - event.start > LONG_GAP_SECONDS:  # which empties the window
            self._look(event.start)
            self._heard(self._last_settled())
        elif isinstance(event, Masked) and self._is_near(event):
            self._hide(self._posix(event.start), self._posix(event.end))
        elif isinstance(event, BackdropEnded):
            self._under(
                Occurrence(
                    start=event.start,
                    end=event.end or event.time,
                    sound=event.sound,
                    level=event.level,
                    room=event.room,
                )
            )
        elif isinstance(event, Redated):
            self._wait.move(event)
            for wait in self._hidden, *self._deaf.values():
                wait.move(event)
            self._hidden_until += event.seconds
        return iter(())

    def on_ticks(self, ticks: Floats, start: float) -> Alerts:
        if self._context.muted:
            return iter(())
        if abs(start - self._next) > 1e-6:
            self._settled = start + min(SETTLING_SECONDS, self._limit)
        self._down_at, self._unheard = None, max(self._unheard, 0.0)
        self._next = start + len(ticks) / TICKS_PER_SECOND
        if self.sounds:
            end = self._posix(self._next)
            self._count(end - (self._next - start), end)
            for room in self._context.deaf if self.room is None else ():
                self._deaf[room].add(end - (self._next - start), end)
        return iter(())

    def on_down(self, now: datetime) -> list[Alert[datetime]]:
        """An outage is no absence. But whoever relies on the rule must not take its silence for good news."""
        moment = now.timestamp()
        if self._down_at is not None and self._applies(moment):
            self._unheard += min(max(moment - self._down_at, 0), LOOK_SECONDS)  # more is a step of the clock
        self._down_at = moment
        due = max(self._limit - self._wait.seconds, min(BRIEF_SECONDS, self._limit))
        if not self.sounds or self._raised or self._unheard < due:
            return []
        self._unheard, rule, sound = -inf, self.rule.title, min(self.sounds)
        return [
            Alert(
                time=now, start=now, end=now, reason="absence", rule=rule, sound=sound, label=UNCHECKED, room=self.room
            )
        ]

    def after_block(self) -> Alerts:
        now, engine = self._context.engine.seconds, self._context.engine
        if backdrop := next(filter(self.concerns, [engine.backdrop]), None):
            self._under(backdrop)
        while self.sounds and now > self._cool and (moment := self._wait.reached(self._limit)) < inf:
            reached = self._seconds(datetime.fromtimestamp(moment, UTC))
            involved = backdrop and (backdrop.sound in self.sounds or self._hides(backdrop))
            if involved or reached > engine.undecided_since:
                self._decided = now
                break
            due = max(self._settled, self._cool, self._decided, reached)
            if (time := round(due + RECOGNITION_SECONDS, 3)) > now:
                break
            if self._look(due):
                continue
            self._wait.restart(max(moment, self._posix(due)))
            if not self._raised:
                self._raised, self._cool = True, due + 60 * self.rule.cooldown_minutes
                start, sound = round(self._since, 3), min(self.sounds)
                rule, label = self.rule.title, self._unheard_rooms()
                yield Alert(
                    time=time,
                    start=start,
                    end=time,
                    reason="absence",
                    rule=rule,
                    sound=sound,
                    label=label,
                    room=self.room,
                )
        if now >= self._looked + LOOK_SECONDS:
            self._looked = now
            self._look(now - RECOGNITION_SECONDS)
            self.hindrances = self._hindrances(self._posix(now))

    def _unheard_rooms(self) -> str | None:
        """The sound may have been in a room that was deaf meanwhile, and the alert must say so."""
        for wait in self._deaf.values():
            wait.restart(self._posix(self._since))
        long = [f"{room} for {roughly(it.seconds)}" for room, it in self._deaf.items() if it.seconds >= DEAF_SECONDS]
        return listed(long) or None

    def _is_near(self, hiding: Masked[float] | rows.Masked | Occurrence[float] | rows.Backdrop) -> bool:
        return hiding.room in (None, self._usual_room)

    def _latest_backdrops(self) -> list[rows.Backdrop]:
        found = (self._context.reader.backdrops(source=self._context.source, sound=id) for id in self.sounds)
        return [it for each in found for it in [*filter(self.concerns, each)][-1:]]

    def _hide(self, start: float, end: float) -> None:
        self._wait.remove(start, end)
        if end > self._hidden_until:
            self._hidden.add(max(start, self._hidden_until), end)
            self._hidden_until = end

    def _hindrances(self, now: float) -> dict[str, bool]:
        """It is grave once the rule would have fired but for a backdrop that outlasts any evening."""
        began = self._mode_since(now) if self.sounds and not self._raised else None
        self._hidden.restart(since := now if began is None else max(began, self._posix(self._since)))
        if not self._hidden.seconds or now > self._hidden_until + LULL_SECONDS:
            return {}
        bearable = (
            HIDDEN_SECONDS_AWAY if self._context.modes.is_away(now, self._context.source, self.room) else HIDDEN_SECONDS
        )
        waited = accumulate(end - start for start, end in self._hours.within(since, now))
        is_grave = self._hidden.seconds >= bearable and any(seconds >= self._limit for seconds in waited)
        text = f'a television or another lasting sound holds up the rule "{self.rule.title}"'
        return {text: is_grave} if is_grave or now in self._hours else {}

    def _under(self, backdrop: Occurrence[float]) -> None:
        if backdrop.sound in self.sounds:
            self._heard(backdrop.end)
        elif self._hides(backdrop):
            self._hide(self._posix(backdrop.start), self._posix(backdrop.end))

    def _hides(self, backdrop: Occurrence[float] | rows.Backdrop) -> bool:
        """Only one backdrop is followed at a time, so a louder one hides the rest, and a hum hides no television."""
        level = self._level if self._clarity.level == -inf else self._clarity.level
        return level < backdrop.level + HIDDEN_DB and self._is_near(backdrop)

    def _look(self, before: float) -> bool:
        """It asks the engine as well as the events, for the sake of sounds that never pause."""
        engine = self._context.engine
        as_background = engine.last_heard(self.sounds, before, self._clarity.level - QUIETER_DB)
        return self._heard(
            max(self._clarity.last_heard(self.sounds, [*filter(self.concerns, engine.going_on)], before), as_background)
        )

    def _last_settled(self) -> float:
        """The same for what has left the window. An occurrence is judged by itself, so it gives 0 here."""
        if not (seconds := self._context.engine.last_settled(self.sounds)):
            return 0.0
        time, near = self._context.clock.utc(seconds), timedelta(seconds=1)
        journalled = self._context.reader.occurrences(time - near, time + near, source=self._context.source)
        return 0.0 if journalled or self._clarity.covers(seconds) else seconds

    def _heard(self, seconds: float) -> bool:
        """Begin the wait anew, if this is news."""
        if news := seconds > self._since + 0.01:
            self._since, self._raised, self._unheard = seconds, False, min(self._unheard, 0.0)
            for wait in self._wait, *self._deaf.values():
                wait.restart(self._posix(seconds))
        return news

    def _recall(self) -> list[Occurrence[float]]:
        """Learn what the sound is usually like. Returns its latest occurrences, timed in seconds since 1970."""
        reader, source = self._context.reader, self._context.source
        latest = (reader.occurrences(source=source, sound=id, limit=RECALLED, newest_first=True) for id in self.sounds)
        own, backdrops = [it for each in latest for it in each if self.concerns(it)], self._latest_backdrops()
        found = sorted((_timed(each, datetime.timestamp) for each in own), key=lambda each: each.start)
        rooms = Counter(each.room for each in own) + Counter(each.room for each in backdrops)
        self._usual_room = self.room or max(rooms, key=rooms.__getitem__, default=None)
        self._level = min((it.level for it in backdrops), default=inf)
        lengths = [sound.profile.seconds for id in self.sounds if (sound := reader.sound(id)) and sound.profile]
        self._clarity.recall(found, min(lengths, default=0.0))
        return found

    def _count(self, start: float, end: float) -> None:
        """The wait begins anew with the rule's mode, since who comes home has not been absent."""
        began = self._mode_since(end)
        self._wait.restart(end if began is None else began)
        for stretch in () if began is None else self._hours.within(max(start, began), end):
            self._wait.add(*stretch)


def _timed(row: rows.Occurrence, seconds: Callable[[datetime], float]) -> Occurrence[float]:
    return Occurrence(start=seconds(row.start), end=seconds(row.end), sound=row.sound, level=row.level, sure=row.sure)
