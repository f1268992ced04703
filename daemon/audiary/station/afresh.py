"""A learned state that knows nothing but the sounds that the user named or ignored.

It goes on from the old one's stream time, since erasing finds what an engine keeps by that time.
"""

from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from audiary.errors import UnreadableState
from audiary.journal import edits, moments, rows
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.settings import Settings
from audiary.sources.clock import StreamClock
from audiary.station.station import Station
from audiary.tagger import yamnet
from audiary_pipeline.engine import Engine

RECALLED = 20  # of a sound's latest occurrences, which stand in for what could not be read


def learned_afresh(
    source: str, settings: Settings, journal: Journal, state: Path
) -> tuple[rows.Saved, list[rows.Sound]]:
    """The state to save, and the named sounds of which nothing could be kept. The source must have no station."""
    reader = journal.reader
    try:
        old = (
            Station(settings.source(source), settings, journal, state, hearing=False) if reader.saved(source) else None
        )
    except UnreadableState:
        old = None
    if old:
        saved, seconds, clock, tagger = old.take(save=True)[1][0], old.engine.seconds, old.clock, old.engine.tagger
    else:
        [heard], now = reader.sources(source), datetime.now(UTC)
        first, last = heard.first_heard or now, heard.last_heard or now
        seconds, clock = max((last - first).total_seconds(), 0.0), StreamClock(first)
        tagger = yamnet.load(model) if (model := settings.tagger.file) else None
        resume = {"clock": clock.save().decode(), "settings": msgspec.to_builtins(settings.engine)}
        saved = rows.Saved(source=source, engine=b"", resume=resume)
    engine = Engine(old.engine_settings if old else settings.engine, new_id=journal.new_id, tagger=tagger)
    engine.gap(seconds, "relearned")
    lost = []
    for sound in [each for each in reader.sounds(source) if each.name or each.ignored]:
        engine.restore((old.engine if old else engine).detach(sound.id))
        engine.name("sound", sound.id, sound.name)
        engine.ignore(sound.id, sound.ignored)
        if sound.name and not (old or _recall(engine, sound, reader, clock)):
            lost.append(sound)
    return replace(saved, engine=engine.save()), lost


def _recall(engine: Engine, sound: rows.Sound, reader: Reader, clock: StreamClock) -> bool:
    """Teach a named sound from the journal. Returns whether that holds anything of it."""
    lessons = msgspec.msgpack.decode(edits.former(reader, sound), type=edits.Former).lessons
    for _, lesson in lessons:
        engine.teach(lesson, sound.name or "")
    latest = moments.latest_before(reader, None, sound.id, RECALLED)
    vectors = moments.vectors(reader, (each.id for each in latest))
    for each in latest:
        for start, end in clock.stretches(each.start, each.end) if each.id in vectors else ():
            engine.correct(vectors[each.id], start, end, sound=sound.id, wrong=None)
    return bool(lessons or vectors)
