"""What to call one scene."""

from audiary.describing import QUIET, Titles, added, is_programme, listed
from audiary.journal.reader import Reader, Span, utc
from audiary.views.diary.character import MASKED


def scene_in_words(reader: Reader, titles: Titles, source: str, category: int, span: Span) -> str:
    """Its category's name, or else what was heard in `span`: other scenes of the category may have held other sounds.

    A backdrop counts if it is a programme or masked the time, which is then never quiet.
    """
    if name := titles.name(category):
        return name
    start, end = span
    masked = bool(reader.during("masked", "end", utc(start), utc(end), source, 1))
    backdrops = (
        {sound: min(last or end, end) - max(first, start)}
        for _, first, last, sound in reader.during("backdrops", "end, sound", utc(start), utc(end), source)
        if masked or is_programme(titles.sounds.get(sound))
    )
    seconds = added([{sound: time for sound, _, time in reader.totals(source, [span])[0]}, *backdrops])
    words = listed(titles.words(seconds, max(end - start, 1)))
    return MASKED if masked and words == QUIET else words
