"""How a day differs from the two weeks before it. Only time that was heard counts: deaf or masked is not quiet.

Sounds that have one name are one here, under the least of their ids.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product, zip_longest
from math import inf
from statistics import median, median_low
from typing import NamedTuple

from audiary.describing import Titles, listed
from audiary.journal.reader import Span, utc
from audiary.journal.schema import TALLY_SECONDS
from audiary.phrases import counted, roughly
from audiary.views.diary.days import at_hour, clock, local
from audiary.views.diary.hearing import Hearing, shared
from audiary.views.diary.model import Difference

DAYS_BACK = 14
FEWEST_DAYS = 3
ALL_DAY = "all day"
PARTS = {"at night": (0, 6), "in the morning": (6, 12), "in the afternoon": (12, 18), "in the evening": (18, 24)}
COVERED = 0.8  # of a day or a part must have been heard, for it to be compared
ROUTINE = 0.85  # of the days must have a sound, for it to be missed
LEEWAY = 5400.0  # seconds by which a routine may be early or late
FACTOR = 2.5  # against the median, for more or less than usual
LEAST_SECONDS = 600.0  # a smaller difference in an unnamed sound's time is not worth a line,
LEAST_NAMED_SECONDS = 60.0  # or in that of one which the user cared to name,
LEAST_COUNT = 10  # or in how often it came
MOST_NEW = 2  # unnamed new sounds that get a line each
HIDDEN_SHARE = 0.25  # of a sound's usual time that may be masked or unheard, before nothing is made of hearing it less
COUNTABLE = 100  # of a sound that comes more often, only the time is told


class Amount(NamedTuple):
    times: int
    seconds: float
    first: float  # seconds into the day or the part


class Comparison:
    """The same hours of the day in question and of earlier ones: weekdays with weekdays, if there are enough."""

    def __init__(self, hearing: Hearing, hours: tuple[int, int], heads: dict[int, int]) -> None:
        """`heads` gives the sound that stands for each."""
        reader, source, day = hearing.reader, hearing.source.name, hearing.day
        days = [day - timedelta(days=back) for back in range(DAYS_BACK + 1)]
        spans = {each: (at_hour(each, hours[0], hearing.zone), at_hour(each, hours[1], hearing.zone)) for each in days}
        self.start = spans[day][0]
        heard = zip(spans.items(), reader.listened(source, spans.values()), strict=True)
        covered = [each for (each, (start, end)), seconds in heard if seconds >= COVERED * (end - start)]
        alike = [each for each in covered if _weekend(each) == _weekend(day)]
        chosen = alike if len(alike) > FEWEST_DAYS else covered
        if day not in chosen or len(chosen) <= FEWEST_DAYS:
            chosen = []
        self._hearing, self._heads, self._spans = hearing, heads, [spans[each] for each in chosen]
        tallies = list(map(self._tallies, self._spans, reader.tallied(source, self._spans)))
        self.today, self.earlier = tallies[0] if tallies else {}, tallies[1:]

    def _tallies(self, span: Span, found: list[tuple[int, int, float, float]]) -> dict[int, Amount]:
        hearing, (start, end) = self._hearing, span
        for _, a, b, sound in hearing.reader.during(
            "backdrops", "end, sound", utc(start), utc(end), hearing.source.name
        ):
            if sound is not None:
                found.append((sound, 1, min(b or hearing.last_heard, end) - max(a, start), max(a, start)))
        tallies: dict[int, Amount] = {}
        for sound, times, seconds, first in found:
            head = self._heads.get(sound, sound)
            before = tallies.get(head, Amount(0, 0.0, inf))
            tallies[head] = Amount(before.times + times, before.seconds + seconds, min(before.first, first - start))
        return tallies

    def members(self, head: int) -> list[int]:
        return [sound for sound, its in self._heads.items() if its == head]

    def hidden(self, head: int) -> bool:
        """Whether much of the time at which this sound usually comes was not heard today, or masked by another."""
        hearing, members = self._hearing, self.members(head)
        masked = [] if any(each.sound in members for each in hearing.backdrops) else hearing.masked
        if not masked and hearing.spans == [(hearing.start, hearing.end)]:
            return False
        usual = hidden = 0.0
        for (start, end), sound in product(self._spans[1:], members):
            for first, last, seconds in self._usual_times(sound, start, end):
                today = [(self.start + first - start, self.start + last - start)]
                audible = shared(today, hearing.spans)[0] - shared(today, masked)[0]
                usual += seconds
                hidden += seconds * (1 - audible / (last - first))
        return hidden > HIDDEN_SHARE * usual

    def _usual_times(self, sound: int, start: float, end: float) -> Iterator[tuple[float, float, float]]:
        """Stretches of an earlier day, with the seconds of the sound in each."""
        reader, source = self._hearing.reader, self._hearing.source.name
        for tally in reader.tallies(utc(start), utc(end), source=source, sound=sound):
            yield tally.start.timestamp(), tally.start.timestamp() + TALLY_SECONDS, tally.seconds
        for _, first, last in reader.during("backdrops", "end", utc(start), utc(end), source, sound=sound):
            first, last = max(first, start), min(last or end, end)
            if last > first:
                yield first, last, last - first

    def routines(self) -> dict[int, list[Amount]]:
        """The sounds of nearly every earlier day."""
        sounds = sorted(set().union(*self.earlier))
        found = {sound: [day[sound] for day in self.earlier if sound in day] for sound in sounds}
        return {sound: tallies for sound, tallies in found.items() if len(tallies) >= ROUTINE * len(self.earlier)}


def _weekend(day: date) -> bool:
    return day.weekday() >= 5


def differences(hearing: Hearing, titles: Titles) -> tuple[list[Difference], int]:
    """The differences, those of named sounds first, and how many days they are measured against."""
    firsts: dict[str | int, int] = {}
    heads = {id: firsts.setdefault((sound.name or "").casefold() or id, id) for id, sound in titles.sounds.items()}
    whole = Comparison(hearing, (0, 24), heads)
    parts = {words: Comparison(hearing, hours, heads) for words, hours in PARTS.items()}
    missing = _missing(hearing, titles, {ALL_DAY: whole, **parts})
    kinds: dict[str, list[Difference]] = {"missing": [], "new": [], "more": [], "less": []}
    told = set()
    for each in (*missing, *_new(hearing, titles, heads), *_amounts(titles, whole)):
        if each.sound not in told and titles.several([each.sound]):
            told.add(each.sound)
            kinds[each.kind].append(each)

    def unnamed(difference: Difference) -> bool:
        return not titles.sounds[difference.sound].name

    # The kinds take turns, so that the first few lines have some of each.
    turns = zip_longest(*(sorted(found, key=unnamed) for found in kinds.values()))
    found = sorted((each for turn in turns for each in turn if each), key=unnamed)
    return found, max(len(each.earlier) for each in (whole, *parts.values()))


def _missing(hearing: Hearing, titles: Titles, comparisons: dict[str, Comparison]) -> Iterator[Difference]:
    for words, comparison in comparisons.items():
        for sound, tallies in comparison.routines().items():
            # Among dozens of stray sounds, some skip a morning by chance. A name says that the user cares.
            named = sound in titles.sounds and titles.sounds[sound].name
            often = median(tally.times for tally in tallies) >= LEAST_COUNT
            if sound in comparison.today or not (named or often or words == ALL_DAY):
                continue
            usual = comparison.start + median_low(tally.first for tally in tallies)
            near = (usual - LEEWAY, usual + 1800 + LEEWAY)
            listened = hearing.reader.listened(hearing.source.name, [(usual, usual + 1800)])[0]
            if listened < COVERED * 1800 or hearing.sounds([near])[0].keys() & comparison.members(sound):
                continue
            if comparison.hidden(sound):
                continue
            text = (
                f"No {titles.sound(sound)} {words}. It came on {len(tallies)} of {len(comparison.earlier)} "
                f"earlier days, usually from about {clock(local(usual, hearing.zone))}."
            )
            yield Difference(kind="missing", sound=sound, text=text)


def _new(hearing: Hearing, titles: Titles, heads: dict[int, int]) -> Iterator[Difference]:
    start, end = hearing.bounds
    if not hearing.source.first_heard or hearing.source.first_heard >= start:
        return  # on the first day, everything is new
    counts = Counter({id: count for id, count, _ in hearing.totals}) + Counter(each.sound for each in hearing.backdrops)
    unnamed: list[Difference] = []
    for sound in sorted(titles.sounds.values(), key=lambda each: each.first_heard or start):
        if not ((count := counts.get(sound.id)) and sound.first_heard and sound.discovered):
            continue
        # Both, since the journal may have let earlier days go.
        if start <= sound.first_heard < end and sound.discovered >= start and heads[sound.id] == sound.id:
            first = clock(local(sound.first_heard.timestamp(), hearing.zone))
            text = f"A new sound at {first}: {titles.sound(sound.id)}" + f", {count} times in all" * (count > 1)
            difference = Difference(kind="new", sound=sound.id, text=f"{text}.")
            if sound.name:
                yield difference
            elif not sound.ignored:
                unnamed.append(difference)
    if len(unnamed) > MOST_NEW:
        unnamed.sort(key=lambda each: -counts[each.sound])
        some = listed(titles.several(each.sound for each in unnamed)[:3])
        unnamed = [Difference(kind="new", sound=unnamed[0].sound, text=f"{len(unnamed)} new sounds, such as {some}.")]
    yield from unnamed


def _amounts(titles: Titles, whole: Comparison) -> Iterator[Difference]:
    """Sounds that lie well outside what any earlier day had."""
    for sound, today in whole.today.items():
        earlier = [day.get(sound, Amount(0, 0, 0)) for day in whole.earlier]
        named = sound in titles.sounds and titles.sounds[sound].name
        for value, values, least, words in (
            (
                today.seconds,
                [tally.seconds for tally in earlier],
                LEAST_NAMED_SECONDS if named else LEAST_SECONDS,
                roughly,
            ),
            (
                today.times,
                [tally.times for tally in earlier],
                LEAST_COUNT if today.times < COUNTABLE else inf,
                lambda times: counted(round(times), "time"),
            ),
        ):
            usual = median(values)
            more, less = value > max(*values, FACTOR * usual), value < min(*values, usual / FACTOR)
            if (more or less) and abs(value - usual) >= least and not (less and whole.hidden(sound)):
                against = f"usually {words(usual)}" if usual else "most days have none"
                text = f"{'More' if more else 'Less'} {titles.sound(sound)} than usual: {words(value)} ({against})."
                yield Difference(kind="more" if more else "less", sound=sound, text=text)
                break
