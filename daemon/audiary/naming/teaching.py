"""Learning a sound from a user's recordings of it."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from audiary import events
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.names import checked, same
from audiary.naming.requests import MOST_EXAMPLE_SECONDS, MOST_EXAMPLES, Teach
from audiary.settings.sources import SourceSettings, named
from audiary.shelf import to_floats
from audiary.sources.items import Samples
from audiary.station.host import Host
from audiary_pipeline.units import RATE, TICK

if TYPE_CHECKING:
    from audiary.station.station import Station

PCM = np.dtype("<i2")
ROOM_DB = -30  # of the noise that is added to a copy of each example, against its loudest tick
USUAL_SOURCES = (SourceSettings().default_name, "recordings")  # of `run` and of `analyze`, when they are given none


def teach(host: Host, request: Teach) -> list[rows.Sound]:
    name, examples = checked(request.name), _decoded(request.examples)
    examples += [_in_a_room(example) for example in examples]
    ids = [_teach_one(host, source, name, examples) for source in _pupils(host, request.sources)]
    return [sound for id in ids if (sound := host.reader.sound(id))]


def _teach_one(host: Host, source: str, name: str, examples: list[Samples]) -> int:
    name = next((sound.name for sound in host.reader.sounds(source) if same(sound.name, name)), None) or name

    def learn(station: "Station") -> int:
        try:
            id, made = station.engine.teach(examples, name)
        except ValueError:
            raise AudiaryError("The examples hold no sound. Give recordings in which it can be heard.") from None
        station.emit(
            [replace(e, name=name) if isinstance(e, events.SoundDiscovered) and e.sound == id else e for e in made]
        )
        return id

    return host.change(source, learn)


def _in_a_room(example: Samples) -> Samples:
    """A room covers the quiet parts of a download or a noise-gated recording, which alone would not be recognised."""
    loudest = np.sqrt(np.add.reduceat(example**2, range(0, len(example), TICK)).max() / TICK)
    white = np.random.default_rng(0).standard_normal(len(example))
    tone = np.convolve(white, 0.9 ** np.arange(64))[: len(white)] + white  # mostly low, as a room's is
    noisy: Samples = (example + tone / np.sqrt(np.mean(tone**2)) * loudest * 10 ** (ROOM_DB / 20)).astype(np.float32)
    return noisy


def _pupils(host: Host, asked: tuple[str, ...]) -> list[str]:
    """A source that was asked for need not have been heard yet."""
    if asked:
        return [source.name for source in named(SourceSettings(name=name) for name in dict.fromkeys(asked))]
    names = [source.name for source in named(host.settings.sources)]
    if not host.running:
        names += [source.name for source in host.reader.sources()]
    return list(dict.fromkeys(names or USUAL_SOURCES))


def _decoded(examples: tuple[bytes, ...]) -> list[Samples]:
    if not 0 < len(examples) <= MOST_EXAMPLES or any(len(example) % PCM.itemsize for example in examples):
        raise AudiaryError(f"Teaching takes 1 to {MOST_EXAMPLES} examples, each of 16-bit samples.")
    if sum(map(len, examples)) > MOST_EXAMPLE_SECONDS * RATE * PCM.itemsize:
        raise AudiaryError(f"The examples may last {MOST_EXAMPLE_SECONDS} s in all. Cut them to the sound itself.")
    if not all(map(any, examples)):
        raise AudiaryError("One of the examples is silent. Give recordings in which the sound can be heard.")
    return [to_floats(np.frombuffer(example, PCM)) for example in examples]
