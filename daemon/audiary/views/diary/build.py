"""From the journal to a day's diary."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable
from datetime import date, datetime, timedelta
from functools import cache
from math import inf
from typing import TypedDict

from audiary.describing import QUIET, UNUSUAL, Titles, added, listed, one_line, sound_title
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.views.diary import model
from audiary.views.diary.character import Character, characters, joint_title, unnamed
from audiary.views.diary.days import Zone, at_hour, bounds, clock, local, long_date
from audiary.views.diary.hearing import Hearing, Piece, length, shared
from audiary.views.diary.passages import condense
from audiary.views.diary.summary import summary
from audiary.views.diary.usual import differences

MOST_PASSAGES, FEWEST_PASSAGES = 16, 6  # the sources share the former
MAIN_SOUNDS = 4
NOTABLE_KINDS, NOTABLE_TIMES = 4, 6  # how many kinds of episode are told, and how often a notable one may come
EVERYDAY_SHARE = 0.02  # a sound that fills more of the day makes no notable episode
LOUDNESS_STEPS = (4, 10, 18, 28)  # dB above the background
NIGHT_HOURS = ((0, 8), (22, 24))
NIGHT_SHARE = 0.75  # of a quiet passage that lies in those hours for it to be a night, or outside them for daytime
NAMED_SHARE = 0.03  # of a quiet passage that named sounds may fill, if nobody seems to be about
BRIEF = 900.0  # seconds, under which an unnamed scene shares a line with its neighbours
STRAY_SECONDS = 5.0  # a passage does not list less than this of a sound,
STRAY_SHARE = 0.1  # unless it is this share of the sound's day, as a doorbell's one ring is
AFTERMATH = timedelta(seconds=30)  # an episode this soon after an alert is more of the same
LONG_QUIET = 900.0  # seconds, from which a quiet passage says something about who was there
LEVEL_STEPS = 144
MISSED_FOR = timedelta(days=7)  # after which a source that fell silent is taken to be retired


class Times(TypedDict):
    start: datetime
    end: datetime


def build_diary(reader: Reader, day: date, zone: Zone, source: str | None = None) -> model.Diary:
    reader, over = reader.narrowed(source), bounds(day, zone)[1]
    titles = Titles(reader, source)
    # A room that has left its place may have rows from before it joined, which the place tells.
    sources = [each for each in reader.sources(source) if not each.first_heard or each.first_heard < over]
    hearings = [Hearing(reader, each, day, zone, titles) for each in sources]
    most = max(MOST_PASSAGES // max(sum(bool(each.spans) for each in hearings), 1), FEWEST_PASSAGES)
    start, end = (local(moment.timestamp(), zone) for moment in bounds(day, zone))
    return model.Diary(
        start=start,
        end=end,
        journal=reader.head()[0],
        day=day,
        timezone=str(zone) if zone else None,
        entries=[
            Writer(each, titles).entry(most)
            for each in hearings
            if each.spans or each.gaps or _missed(each) or _begun(each)
        ],
    )


def _missed(hearing: Hearing) -> bool:
    """An outage becomes a gap only when it is over, and until then the source must not just vanish."""
    start, last = hearing.bounds[0], hearing.source.last_heard
    return bool(last and start - MISSED_FOR < last <= start < datetime.now(start.tzinfo))


def _begun(hearing: Hearing) -> bool:
    """A source has nothing to show until its first minute is over."""
    first = hearing.source.first_heard
    return bool(first and hearing.bounds[0] <= first < hearing.bounds[1])


class Writer:
    """Puts what a source heard into words."""

    def __init__(self, hearing: Hearing, titles: Titles) -> None:
        self.hearing, self.titles, self.background = hearing, titles, hearing.background
        self.characters = characters(hearing, titles)

    def entry(self, most_passages: int) -> model.Entry:
        hearing, spans = self.hearing, self.hearing.spans
        found, days_compared = differences(hearing, self.titles) if spans else ([], 0)
        alerts = self._alerts()
        passages = condense(hearing.pieces, self._kind, most_passages)
        seconds = self._seconds(hearing.pieces)
        return model.Entry(
            source=hearing.source.name,
            heard=model.Stretch(**self._times(spans[0][0], spans[-1][1])) if spans else None,
            seconds=round(length(spans), 1),
            active_seconds=round(sum(time for character, time in seconds.items() if character.active), 1),
            summary=summary(hearing, self.titles, seconds, alerts) if spans else self._deaf(),
            passages=[self._passage(pieces) for pieces in passages],
            scenes=[self._scene(piece) for piece in hearing.pieces],
            episodes=self._episodes(alerts),
            alerts=alerts,
            alert_count=model.happenings(alerts),
            backdrops=self._backdrops(),
            masked=[model.Stretch(**self._times(*span)) for span in hearing.masked],
            gaps=[
                model.Gap(**self._times(*gap[:2]), reason=one_line(gap.reason), scheduled=hearing.scheduled(gap))
                for gap in hearing.gaps
            ],
            differences=found,
            days_compared=days_compared,
            sounds=self._sounds(),
            levels=self._levels(spans[0][0], spans[-1][1]) if spans else [],
        )

    def _times(self, start: float, end: float) -> Times:
        return {"start": local(start, self.hearing.zone), "end": local(end, self.hearing.zone)}

    def _deaf(self) -> str:
        if _begun(self.hearing) and not self.hearing.gaps:
            return "Listening has only just begun."
        if self.hearing.gaps or not (last := self.hearing.source.last_heard):
            return "Nothing is known of this day."
        moment = local(last.timestamp(), self.hearing.zone)
        return f"Not listening since {clock(moment)} on {long_date(moment)}, so nothing is known of this day."

    def _seconds(self, pieces: list[Piece]) -> dict[Character, float]:
        return added({self.characters[piece.start]: piece.heard} for piece in pieces)

    def _kind(self, piece: Piece) -> Hashable:
        """Short bouts of one thing after another are one busy stretch, unless the user has named them."""
        character = self.characters[piece.start]
        brief = character.active and not character.named and piece.end - piece.start < BRIEF
        return character.under if brief else character

    def _backdrops(self) -> list[model.Backdrop]:
        return [
            model.Backdrop(**self._times(start, end), sound=sound, title=title, level=level)
            for start, end, sound, level in self.hearing.backdrops
            if sound is not None
            for title in self.titles.several([sound])
        ]

    def _scene(self, piece: Piece) -> model.Scene:
        return model.Scene(
            **self._times(piece.start, piece.end),
            id=piece.scene,
            category=piece.category,
            title=listed(self.characters[piece.start].words),
            sounds=list(self.titles.main(piece.sounds))[:MAIN_SOUNDS],
            level=self.hearing.level(piece.start, piece.end),
            began_earlier=piece.began_earlier,
            goes_on=piece.goes_on,
        )

    def _passage(self, pieces: list[Piece]) -> model.Passage:
        start, end, seconds = pieces[0].start, pieces[-1].end, self._seconds(pieces)
        quiet = all(character.quiet for character in seconds)
        title = self._quiet_title(pieces) if quiet else joint_title(seconds)
        if all(each.active and not each.named for each in seconds) and len(unders := {it.under for it in seconds}) == 1:
            title = unnamed(self.titles, pieces, unders.pop(), active=True).title
        times = added(heard for piece in pieces for heard in (piece.sounds, piece.backdrops))
        if not any(character.active for character in seconds):  # what is faint and sparse is often mistaken
            known = self.titles.sounds
            times = {id: time for id, time in times.items() if id in known and (known[id].name or known[id].backdrop)}
        whole_day = {id: time for id, _, time in self.hearing.totals}
        times = {
            id: time for id, time in times.items() if time >= min(STRAY_SECONDS, STRAY_SHARE * whole_day.get(id, inf))
        }
        under = added(piece.backdrops for piece in pieces)
        backdrops = self.titles.main({id: time for id, time in under.items() if id in times})
        # A backdrop would always come first by its time, so it comes last.
        main = [pair for pair in self.titles.named_first(times).items() if pair[0] not in backdrops][:MAIN_SOUNDS]
        heard = [model.Heard(title=title, seconds=round(time, 1)) for title, time in (*main, *backdrops.items())]
        level = self.hearing.level(start, end)
        return model.Passage(
            **self._times(start, end),
            scenes=len({piece.scene for piece in pieces}),
            title=title,
            sounds=[each.title for each in heard],
            heard=heard,
            level=level,
            loudness=0 if level is None or self.background is None else bisect(LOUDNESS_STEPS, level - self.background),
        )

    def _quiet_title(self, pieces: list[Piece]) -> str:
        """Sleep and absence sound alike, so only the clock tells them apart."""
        start, end, known = pieces[0].start, pieces[-1].end, self.titles.sounds
        if end - start < LONG_QUIET:
            return QUIET
        day, zone = self.hearing.day, self.hearing.zone
        (night,) = shared([(start, end)], ((at_hour(day, a, zone), at_hour(day, b, zone)) for a, b in NIGHT_HOURS))
        if night >= NIGHT_SHARE * (end - start):
            return f"{QUIET} night"
        named = sum(time for piece in pieces for id, time in piece.sounds.items() if id in known and known[id].name)
        empty = night <= (1 - NIGHT_SHARE) * (end - start) and named <= NAMED_SHARE * sum(it.heard for it in pieces)
        people = any(it.reason == "people" and start <= it.start.timestamp() < end for it in self.hearing.alerts)
        return QUIET + ", as if nobody were about" * (empty and not people)

    def _episodes(self, alerts: list[model.Alert]) -> list[model.Episode]:
        """Those that the user has named, and then the rarest. What raised an alert is told there."""
        titles = self.titles
        kinds: defaultdict[str, list[rows.Episode]] = defaultdict(list)
        kind_of = cache(lambda category, first: titles.name(category) or next(iter(titles.several(first)), None))
        for episode in self.hearing.reader.episodes(*self.hearing.bounds, source=self.hearing.source.name):
            if kind := kind_of(episode.category, tuple(episode.sounds[:1])):
                kinds[kind].append(episode)
        names = {titles.sound(id) for id, sound in titles.sounds.items() if sound.name} | {
            *map(titles.name, titles.categories)
        }
        seconds = titles.main({id: time for id, _, time in self.hearing.totals})
        much = max(EVERYDAY_SHARE * length(self.hearing.spans), 120)
        # An episode keeps the sounds that it was reported with, though a refit may since have relabelled them all.
        seldom = {title for title, time in seconds.items() if time <= much}.difference(
            *(character.words for character in self.characters.values())
        )
        rare = [
            kind
            for kind, found in kinds.items()
            if titles.name(found[0].category) or (len(found) <= NOTABLE_TIMES and kind in seldom)
        ]
        notable = [
            model.Episode(
                **self._times(*self.hearing.clip(episode.start.timestamp(), episode.end.timestamp())),
                category=episode.category,
                title=kind,
                sounds=titles.several(episode.sounds),
            )
            for kind in sorted(rare, key=lambda kind: (kind not in names, len(kinds[kind])))[:NOTABLE_KINDS]
            for episode in kinds[kind]
            if not any(
                a.start < episode.end and a.end + AFTERMATH > episode.start and a.reason in ("unusual", "danger")
                for a in alerts
            )
        ]
        return sorted(notable, key=lambda episode: episode.start)

    def _alerts(self) -> list[model.Alert]:
        """An alert belongs to the day on which it began; an absence, to that on which it was noticed."""
        start, end = self.hearing.bounds
        found = [a for a in self.hearing.alerts if start <= (a.end if a.reason == "absence" else a.start) <= end]
        spans = [self.hearing.clip(alert.start.timestamp(), alert.end.timestamp()) for alert in found]
        return [
            model.Alert(
                **self._times(*span),
                title=self._alert_title(alert, heard) + f" in {alert.room}" * bool(alert.room),
                reason=alert.reason,
                sound=alert.sound,
                score=alert.score,
                level=alert.level,
                repeat=alert.repeat,
                rule=alert.rule and one_line(alert.rule),
                id=alert.id,
                urgent=alert.urgent and not alert.normal,
            )
            for alert, span, heard in zip(found, spans, self.hearing.sounds(spans), strict=True)
        ]

    def _alert_title(self, alert: rows.Alert, heard: dict[int | None, float]) -> str:
        """What was unusual then may have become a known sound since."""
        sound = self.titles.sounds.get(next(iter(added([heard])), None) or -1)
        if alert.reason == "unusual" and sound and sound.discovered and sound.discovered >= alert.start:
            if sound.name:
                return sound_title(sound)
            if not alert.label:
                return f"{UNUSUAL} ({sound_title(sound)})"
        return self.titles.alert(alert)

    def _sounds(self) -> list[model.Sound]:
        titles, backdrops = self.titles, self.hearing.backdrops
        totals = {id: (count, time) for id, count, time in self.hearing.totals}
        for each in backdrops:
            count, time = totals.get(each.sound, (0, 0.0))
            totals[each.sound] = count + 1, time + each.end - each.start
        return [
            model.Sound(
                id=id,
                title=title,
                named=bool(titles.sounds[id].name),
                count=count,
                seconds=round(time, 1),
                backdrop=any(each.sound == id for each in backdrops),
            )
            for id, (count, time) in sorted(totals.items(), key=lambda total: -total[1][1])
            if id is not None
            for title in titles.several([id])
        ]

    def _levels(self, start: float, end: float) -> list[float | None]:
        steps = min(LEVEL_STEPS, max(round((end - start) / 60), 1))
        step = (end - start) / steps
        return [
            self.hearing.level(start + place * step, start + (place + 1) * step, inner=False) for place in range(steps)
        ]
