"""Learning a sound from a user's recordings of it."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.names import checked
from audiary.naming import similar
from audiary.naming.editing import Begin, Editing
from audiary.naming.history import follow_in_examples, reconsider
from audiary.naming.requests import MOST_EXAMPLE_SECONDS, MOST_EXAMPLES, Teach
from audiary.phrases import counted
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings, gathered, named
from audiary.shelf import to_floats
from audiary.sources.items import Samples
from audiary.station import lessons
from audiary.station.host import Host
from audiary_pipeline.units import RATE

if TYPE_CHECKING:
    from audiary.station.station import Station
    from audiary.tagger.yamnet import Yamnet

PCM = np.dtype("<i2")
USUAL_SOURCES = (SourceSettings().default_name, "recordings")  # of `run` and of `analyze`, when they are given none


def teach(
    host: Host, request: Teach, begin: Begin = Editing, heard: tuple[datetime, datetime] | None = None
) -> list[rows.Sound]:
    """`heard` is the time of examples that came from a source's own audio, so that erasing it reaches them."""
    from audiary_pipeline.sounds.lessons import Lesson, lesson_of  # which loads Numba

    name, examples = checked(request.name), _decoded(request.examples)
    sources = _pupils(host, request.sources)
    try:
        lesson = lesson_of(examples, _tagger(host.settings, host.reader))
    except ValueError:
        raise AudiaryError("The examples hold no sound. Give recordings in which it can be heard.") from None
    vectors = msgspec.msgpack.decode(lesson, type=Lesson).vectors
    edit, nearest = host.journal.new_id("edit"), similar.ranked(host.reader, vectors)

    def learn(station: "Station") -> int:
        editing, known = begin(station), {sound.id: sound.name for sound in host.reader.sounds(station.name)}
        id = lessons.learn(station, edit, name, lesson, for_all=not request.sources, heard=heard)
        editing.record.taught, editing.record.told = vectors, [id]
        if id not in known:
            editing.made(id, name)
        elif not known[id]:
            editing.name(id, None, name)
        editing.relabel(reconsider(editing, nearest, into=[id]))
        editing.finish(edit, f'Taught "{name}" from {counted(len(examples), "recording")}.')
        return id

    ids = []
    for source in sources:
        ids.append(host.change(source, learn))
        follow_in_examples(host, source)
    return [sound for id in ids if (sound := host.reader.sound(id))]


def vector_of_recording(pcm: bytes, settings: Settings, reader: Reader) -> bytes:
    """For a search by a recording of one sound: 16 kHz mono, 16-bit little-endian."""
    from audiary_pipeline.sounds.lessons import vector_of

    try:
        return vector_of(to_floats(np.frombuffer(pcm, PCM)), _tagger(settings, reader))
    except ValueError:
        raise AudiaryError("That recording holds no sound. Give one in which it can be heard.") from None


def _tagger(settings: Settings, reader: Reader) -> "Yamnet | None":
    """The model of the settings, or else that of a source which was imported under other settings."""
    from audiary.tagger import yamnet

    saved = (reader.saved(source.name) for source in reader.sources())
    used = (Path(model) for each in saved if each and (model := each.resume.get("model")))
    path = settings.tagger.file or next(filter(Path.exists, used), None)
    return yamnet.load(path) if path and settings.tagger.enabled else None


def _pupils(host: Host, asked: tuple[str, ...]) -> list[str]:
    """A source that was asked for need not have been heard yet."""
    if asked:
        places, given = host.reader.places(), named(SourceSettings(name=name) for name in dict.fromkeys(asked))
        return list(dict.fromkeys(places.get(source.name, source.name) for source in given))
    host.write([])
    names = [source.name for source in gathered(host.settings.sources)] + [row.name for row in host.reader.sources()]
    return list(dict.fromkeys(names or USUAL_SOURCES))


def _decoded(examples: tuple[bytes, ...]) -> list[Samples]:
    if not 0 < len(examples) <= MOST_EXAMPLES or any(len(example) % PCM.itemsize for example in examples):
        raise AudiaryError(f"Teaching takes 1 to {MOST_EXAMPLES} examples, each of 16-bit samples.")
    if sum(map(len, examples)) > MOST_EXAMPLE_SECONDS * RATE * PCM.itemsize:
        raise AudiaryError(f"The examples may last {MOST_EXAMPLE_SECONDS} s in all. Cut them to the sound itself.")
    if not all(map(any, examples)):
        raise AudiaryError("One of the examples is silent. Give recordings in which the sound can be heard.")
    return [to_floats(np.frombuffer(example, PCM)) for example in examples]
