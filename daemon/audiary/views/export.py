"""Occurrences, backdrops and scenes as tables for other programs, read a day at a time to need little memory."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import timedelta
from functools import cache, lru_cache
from itertools import product
from typing import Literal, NamedTuple, TextIO

from audiary.describing import Titles, one_line
from audiary.journal.reader import Reader, Span, utc
from audiary.views.diary.days import Zone

What = Literal["occurrences", "backdrops", "scenes"]
Format = Literal["csv", "audacity", "dcase"]
Item = tuple[str, float, float, int | None, float | None]  # source or room, start, end, sound or category, and level

CHUNK_SECONDS = 86400.0
SIXTY = [f"{number:02}" for number in range(60)]
# Where a formula could start, with the full-width signs too. Some spreadsheets also split cells at these separators.
FORMULA = re.compile(r"(?:^|(?<=[;,]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


class Origin(NamedTuple):
    """What the times of labels count from."""

    name: str
    source: str
    start: float
    end: float


def cell(text: str) -> str:
    """A spreadsheet runs text that looks like a formula, unless it starts with an apostrophe."""
    return FORMULA.sub("'", text)


def _fields(*values: object) -> str:
    """A part of a line of CSV."""
    csv.writer(text := io.StringIO(), lineterminator="").writerow(values)
    return text.getvalue()


class Export:
    def __init__(self, reader: Reader, what: What) -> None:
        self._reader, self._what = reader, what
        titles = Titles(reader)
        self._title = cache(titles.sound if what != "scenes" else lambda id: titles.category(id))
        self._places = reader.places()
        self._last_heard = {each.name: each.last_heard.timestamp() for each in reader.sources() if each.last_heard}

    def items(self, span: Span, source: str | None) -> Iterator[Item]:
        """What overlaps the span, whole and in order of start."""
        columns = "end, sound, level, room" if self._what != "scenes" else "end, category, NULL, NULL"
        start, end = span[0], min(span[1], max(self._last_heard.values(), default=0) + 1)
        while start < end:
            until = min(start + CHUNK_SECONDS, end)
            for name, a, b, id, level, room in self._reader.during(self._what, columns, utc(start), utc(until), source):
                b = b or self._last_heard.get(name, a)  # a scene or backdrop that goes on
                if a >= start or (start == span[0] and b > start):
                    yield room or name, a, b, id, level
            start = until

    def csv(self, file: TextIO, span: Span, source: str | None, zone: Zone) -> None:
        """A year has a million rows, so they are put together from parts whose text is made once."""
        sounds = self._what != "scenes"

        @lru_cache(64)
        def quarter(index: int) -> tuple[list[str], str]:
            """The local text of each of its minutes, and its offset in hours. Clocks change only on a quarter hour."""
            moment = utc(index * 900).astimezone(zone)
            hour, offset = moment.isoformat(" ")[:13], (moment.utcoffset() or timedelta()) / timedelta(hours=1)
            return [f"{hour}:{minute}:" for minute in SIXTY[moment.minute :][:15]], str(round(offset, 2))

        called = cache(lambda id: _fields(id, cell(self._title(id))))
        length = lru_cache(65_536)(lambda milliseconds: str(milliseconds / 1000))
        ending = lru_cache(16_384)(lambda level: f",{'' if level is None else level}" * sounds + "\r\n")
        seconds = list(map(".".join, product(SIXTY, [f"{part:03}" for part in range(1000)])))  # by millisecond
        headings = "sound,title,level" if sounds else "category,title"

        # Excel reads a CSV file as UTF-8 only if it starts with the mark.
        file.write(f"\ufeffsource,start,end,utc_offset,seconds,{headings}\r\n")
        for name, a, b, id, level in self.items(span, source):
            a, b = int(a * 1000 + 0.5), int(b * 1000 + 0.5)
            (starts, offset), (ends, _) = quarter(a // 900_000), quarter(b // 900_000)
            file.write(
                f"{name},{starts[a // 60_000 % 15]}{seconds[a % 60_000]},{ends[b // 60_000 % 15]}{seconds[b % 60_000]},"
                f"{offset},{length(b - a)},{called(id)}{ending(level)}"
            )

    def labels(self, recording: Origin, span: Span) -> Iterator[tuple[str, str, str]]:
        """Start, end and title, in seconds from the recording's start and clipped to it."""
        origin, end = recording.start, recording.end
        within = max(origin, span[0]), min(end, span[1])
        place = self._places.get(recording.source)
        for room, a, b, id, _ in self.items(within, place or recording.source):
            if id is not None and (not place or room in (place, recording.source)):
                yield f"{max(a - origin, 0):.3f}", f"{min(b, end) - origin:.3f}", self._title(id)

    def audacity(self, file: TextIO, recording: Origin, span: Span) -> None:
        file.writelines("\t".join(label) + "\n" for label in self.labels(recording, span))

    def dcase(self, file: TextIO, recordings: list[Origin], span: Span) -> None:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(("filename", "onset", "offset", "event_label" if self._what != "scenes" else "scene_label"))
        safe = cache(cell)
        for recording in recordings:
            name = cell(one_line(recording.name))
            writer.writerows((name, start, end, safe(title)) for start, end, title in self.labels(recording, span))
