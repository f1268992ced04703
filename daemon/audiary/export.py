"""Occurrences and scenes as tables for other programs. They are read a day at a time, to need little memory."""

import csv
import re
from collections.abc import Iterator
from datetime import timedelta
from functools import cache, lru_cache
from typing import Literal, NamedTuple, TextIO

from audiary.describing import Titles, one_line
from audiary.diary.days import Zone, local
from audiary.journal.reader import Reader, Span, utc

What = Literal["occurrences", "scenes"]
Format = Literal["csv", "audacity", "dcase"]

CHUNK_SECONDS = 86400.0
# Where a formula could start, with the full-width signs too. Some spreadsheets also split cells at these separators.
FORMULA = re.compile(r"(?:^|(?<=[;,]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


class Item(NamedTuple):
    source: str
    start: float
    end: float
    id: int | None  # of the sound or the category
    level: float | None


class Recording(NamedTuple):
    """What the times of labels count from."""

    name: str
    source: str
    start: float
    end: float


def cell(text: str) -> str:
    """A spreadsheet runs text that looks like a formula, unless it starts with an apostrophe."""
    return FORMULA.sub("'", text)


class Export:
    def __init__(self, reader: Reader, what: What) -> None:
        self._reader, self._what = reader, what
        titles = Titles(reader)
        self._title = cache(titles.sound if what == "occurrences" else lambda id: titles.category(id))
        self._last_heard = {each.name: each.last_heard.timestamp() for each in reader.sources() if each.last_heard}

    def items(self, span: Span, source: str | None) -> Iterator[Item]:
        """What overlaps the span, whole and in order of start."""
        columns = "end, sound, level" if self._what == "occurrences" else "end, category, NULL"
        start, end = span[0], min(span[1], max(self._last_heard.values(), default=0) + 1)
        while start < end:
            until = min(start + CHUNK_SECONDS, end)
            for name, a, b, id, level in self._reader.during(self._what, columns, utc(start), utc(until), source):
                b = b or self._last_heard.get(name, a)  # a scene that goes on
                if a >= start or (start == span[0] and b > start):
                    yield Item(name, a, b, id, level)
            start = until

    def csv(self, file: TextIO, span: Span, source: str | None, zone: Zone) -> None:
        sounds = self._what == "occurrences"
        text = cache(lambda id: cell(self._title(id)))

        @lru_cache(4096)
        def minute(index: int) -> tuple[str, float]:
            """Its local text and its offset in hours. Asking the zone about every row would be slow."""
            moment = local(index * 60, zone)
            return f"{moment:%Y-%m-%d %H:%M}", round((moment.utcoffset() or timedelta()).total_seconds() / 3600, 2)

        def wall(seconds: float) -> tuple[str, float]:
            index, milliseconds = divmod(round(seconds * 1000), 60_000)
            words, offset = minute(index)
            return f"{words}:{milliseconds / 1000:06.3f}", offset

        writer = csv.writer(file)
        headings = ("source", "start", "end", "utc_offset", "seconds", "sound" if sounds else "category", "title")
        writer.writerow(headings + ("level",) * sounds)
        for name, a, b, id, level in self.items(span, source):
            start, offset = wall(a)
            writer.writerow((name, start, wall(b)[0], offset, round(b - a, 3), id, text(id)) + (level,) * sounds)

    def labels(self, recording: Recording, span: Span) -> Iterator[tuple[str, str, str]]:
        """Start, end and title, in seconds from the recording's start and clipped to it."""
        origin, end = recording.start, recording.end
        within = max(origin, span[0]), min(end, span[1])
        for item in self.items(within, recording.source):
            if item.id is not None:
                yield f"{max(item.start - origin, 0):.3f}", f"{min(item.end, end) - origin:.3f}", self._title(item.id)

    def audacity(self, file: TextIO, recording: Recording, span: Span) -> None:
        file.writelines("\t".join(label) + "\n" for label in self.labels(recording, span))

    def dcase(self, file: TextIO, recordings: list[Recording], span: Span) -> None:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(
            ("filename", "onset", "offset", "event_label" if self._what == "occurrences" else "scene_label")
        )
        for recording in recordings:
            name = cell(one_line(recording.name))
            writer.writerows((name, start, end, cell(title)) for start, end, title in self.labels(recording, span))
