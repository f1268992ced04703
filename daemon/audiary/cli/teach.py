import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from audiary.cli.options import Config, State
from audiary.describing import listed
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.names import checked, same
from audiary.naming.editing import called
from audiary.naming.requests import MOST_EXAMPLE_SECONDS, MOST_EXAMPLES, Teach
from audiary.naming.similar import Learned
from audiary.naming.teaching import PCM
from audiary.running.host import send
from audiary.shelf import to_pcm
from audiary.sources.convert import NOTHING
from audiary.sources.files import read_file
from audiary.sources.items import Audio, Notice
from audiary.state import JOURNAL, default_state
from audiary.tables import counted
from audiary_pipeline.units import RATE

log = logging.getLogger(__name__)
TIMEOUT = 600  # every source refits in turn


def teach(
    name: str,
    /,
    *files: Annotated[Path, Parameter(name="FILE")],
    state: State = None,
    source: list[str] | None = None,
    config: Config = None,
) -> None:
    """Learn a sound from a few recordings of it, or add them to the sound of that name.

    Parameters
    ----------
    name
        What to call it.
    files
        Recordings of that sound alone, best made with the same microphone. Five are usually enough.
    source
        Teach only this source, which need not have been heard yet. May be repeated.
    """
    if not 0 < len(files) <= MOST_EXAMPLES:
        raise AudiaryError(f"Give a name and 1 to {MOST_EXAMPLES} recordings, as in: audiary teach doorbell ring*.wav")
    if Path(name).suffix.lower() == files[0].suffix.lower() != "" and os.path.isfile(name):
        raise AudiaryError(f"{name} is a file. The name comes first, as in: audiary teach doorbell ring*.wav")
    name, state = checked(name), state or default_state()
    examples = read_examples(files)
    if not (state / JOURNAL).exists():
        Journal(state).close()
    request = Teach(name=name, examples=tuple(examples), sources=tuple(source or ()))
    sounds = send(state, request, list[rows.Sound], config=config, timeout=TIMEOUT)
    pupils = listed([f"{sound.source} (sound {sound.id})" for sound in sounds])
    print(f'Taught "{name}" from {counted(len(files), "recording")} to {pupils}.')
    if heard := sum(sound.count for sound in sounds):
        print(f"The journal has {counted(heard, 'occurrence')} of it.")
    for sound in sounds:
        _warn_of_twins(Reader(state), sound)
    print("Only those sources know it." if source else "A source that you add later learns it too.")


def _warn_of_twins(reader: Reader, sound: rows.Sound) -> None:
    twins = (reader.sound(id) for id in Learned(reader, sound.source).twins(sound.id))
    if others := [called(each) for each in twins if each and each.count and not same(each.name, sound.name or "")][:3]:
        print(
            f"In {sound.source} it is hard to tell from {listed(others)}, so it may be missed or taken for that. "
            "If they are the same, `audiary merge` them. If not, teach it from recordings made in that room."
        )


def read_examples(files: Iterable[Path]) -> list[bytes]:
    examples: list[bytes] = []
    for path in files:
        examples.append(_read(path, MOST_EXAMPLE_SECONDS * RATE - sum(map(len, examples)) // PCM.itemsize))
    return examples


def _read(path: Path, room: int) -> bytes:
    parts = [NOTHING]
    for item in read_file(path):
        if isinstance(item, Notice):
            log.warning("%s", item.text)
        elif isinstance(item, Audio):
            parts.append(item.samples)
            if (room := room - len(item.samples)) < 0:
                raise AudiaryError(
                    f"With {path} the examples last over {MOST_EXAMPLE_SECONDS} s. Cut them to the sound itself."
                )
    samples = np.concatenate(parts)
    if not (peak := float(np.abs(samples).max(initial=0))):
        raise AudiaryError(f"{path} is silent. Give recordings in which the sound can be heard.")
    return to_pcm(samples / max(peak, 1)).astype(PCM).tobytes()
