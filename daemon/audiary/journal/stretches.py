"""When chosen sounds were heard, whether as occurrences or as backdrops."""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence

from audiary.journal.reader import Reader, Span
from audiary.journal.schema import earliest


def stretches(
    reader: Reader, source: str, groups: Sequence[Sequence[int]], spans: Iterable[Span]
) -> Iterator[list[list[Span]]]:
    """For each span and each group of sounds: their stretches, clipped to the span and in order of start."""
    ids = ", ".join(str(int(id)) for group in groups for id in group)
    # The + keeps SQLite off the indexes by sound, which lack the ends.
    occurrences, backdrops = (
        f"""SELECT sound, max(start, ?2), min({end}, ?3) FROM {table}
        WHERE source = ?1 AND start < ?3 AND +sound IN ({ids}) AND {end} > max(start, ?2)
        AND start >= {earliest(table, "?1", "?2")} ORDER BY start"""
        for table, end in (
            ("occurrences", "end"),
            ("backdrops", "coalesce(end, (SELECT last_heard FROM sources WHERE name = ?1))"),
        )
    )
    for span in spans:
        found: list[list[Span]] = [[] for _ in groups]
        lists = {id: each for group, each in zip(groups, found, strict=True) for id in group}
        for sound, start, end in reader.select(occurrences, source, *span):
            lists[sound].append((start, end))
        for sound, start, end in reader.select(backdrops, source, *span):
            insort(lists[sound], (start, end))
        yield found
