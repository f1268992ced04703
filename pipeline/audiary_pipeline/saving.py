"""How the engine's trackers are saved: MessagePack, with arrays as little-endian bytes, and no pickle.

Each tracker saves its own *part*, with its own version. To
change what a tracker saves, change its state's type and add a migration to its `Format`.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from audiary_pipeline.arrays import Records
from audiary_pipeline.released import split_format_1

VERSION = 2  # of the envelope around the parts

State = TypeVar("State", bound=msgspec.Struct)
Migration = Callable[[dict[str, Any]], dict[str, Any]]


class Part(msgspec.Struct):
    version: int
    state: Any


Parts = dict[str, Part]


class Format(Generic[State]):
    """The saved form of one tracker. Its version is one more than the number of its migrations."""

    def __init__(self, name: str, state: type[State], *, migrations: Sequence[Migration] = ()) -> None:
        self._name, self._state, self._migrations = name, state, migrations

    def dump(self, state: State) -> Parts:
        return {self._name: Part(len(self._migrations) + 1, state)}

    def load(self, parts: Parts) -> State | None:
        """None if the part is absent, so that the tracker starts afresh."""
        if (part := parts.get(self._name)) is None:
            return None
        if not 1 <= part.version <= len(self._migrations) + 1:
            raise ValueError(f"its {self._name} are in format {part.version}, from a newer Audiary")
        state = part.state
        for migration in self._migrations[part.version - 1 :]:
            state = migration(state)
        return msgspec.convert(state, self._state, str_keys=False, builtin_types=(bytes,))


def encode(parts: Parts) -> bytes:
    return msgspec.msgpack.encode({"version": VERSION, "parts": parts})


def decode(data: bytes) -> Parts:
    """Raises ValueError for anything that cannot be read, as `Format.load` and `unpack` do."""
    saved = msgspec.msgpack.decode(data, type=dict[str, Any])
    version = saved.get("version")
    if version not in (1, VERSION):
        raise ValueError(f"the learned sounds are in format {version}, and this release reads up to format {VERSION}")
    try:
        parts = split_format_1(saved) if version == 1 else saved["parts"]
    except KeyError as error:
        raise ValueError(f"the learned sounds lack their {error}") from None
    return msgspec.convert(parts, Parts)


class Packed(msgspec.Struct):
    """A structured array."""

    count: int
    fields: dict[str, bytes]


def _stored(dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
    """Half precision is ample for features, and halves what is written."""
    return np.dtype("<f2") if dtype.base == np.float32 else dtype.base.newbyteorder("<")


def pack(records: Records) -> Packed:
    fields = {name: records[name].astype(_stored(records.dtype[name])).tobytes() for name in records.dtype.names or ()}
    return Packed(len(records), fields)


def unpack(packed: Packed, dtype: np.dtype[np.void]) -> Records:
    if differing := packed.fields.keys() ^ set(dtype.names or ()):
        raise ValueError(f"the saved records differ in {', '.join(sorted(differing))}, and no migration covers it")
    records = np.zeros(packed.count, dtype)
    for name in dtype.names or ():
        records[name] = np.frombuffer(packed.fields[name], _stored(dtype[name])).reshape(records[name].shape)
    return records
