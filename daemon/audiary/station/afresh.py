"""A learned state that knows nothing but the sounds that the user named or ignored.

It goes on from the old one's stream time, since erasing finds what an engine keeps by that time.
"""

from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from audiary.errors import UnreadableState
from audiary.journal import edits, rows
from audiary.journal.writer import Journal
from audiary.settings import Settings
from audiary.sources.clock import StreamClock
from audiary.station.lessons import recall
from audiary.station.station import Station
from audiary.tagger import yamnet
from audiary_pipeline.engine import Engine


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
    engine = Engine(
        old.engine_settings if old else settings.engine,
        new_id=journal.new_id,
        tagger=tagger,
        rooms=old.rooms if old else (),
    )
    engine.gap(seconds, "relearned")
    lost = []
    for sound in [each for each in reader.sounds(source) if each.name or each.ignored]:
        engine.restore((old.engine if old else engine).detach(sound.id))
        engine.name("sound", sound.id, sound.name)
        engine.ignore(sound.id, sound.ignored)
        was_known = engine.knows(sound.id)
        recall(engine, sound.id, reader, clock)
        if sound.name and not was_known:
            for _, lesson in edits.lessons_of(reader, sound.id):
                engine.teach(lesson, sound.name)
        if sound.name and not engine.knows(sound.id):
            lost.append(sound)
    return replace(saved, engine=engine.save()), lost
