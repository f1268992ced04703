"""The saved form of an engine: MessagePack, with arrays as little-endian bytes."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.alerts.threshold import Peak
from audiary_pipeline.scenes.categories import Category
from audiary_pipeline.sounds.catalogue import Sound

VERSION = 1


class _Versioned(msgspec.Struct):
    version: int


class Saved(_Versioned):
    seconds: float
    heard: float
    runs: int
    sounds: dict[int, Sound]
    exemplars: dict[str, bytes]
    scatter: bytes
    pairs: float
    scene_categories: dict[int, Category]
    episode_categories: dict[int, Category]
    routine: dict[str, bytes]
    strangers: dict[str, bytes]
    peaks: list[Peak]
    learned: bool


def decode(data: bytes) -> Saved:
    version = msgspec.msgpack.decode(data, type=_Versioned).version
    if version != VERSION:
        raise ValueError(f"the learned sounds are in format {version}, and this release reads format {VERSION}")
    return msgspec.msgpack.decode(data, type=Saved)


def _stored(dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
    """Half precision is ample for features, and halves what is written."""
    return np.dtype("<f2") if dtype.base == np.float32 else dtype.base.newbyteorder("<")


def pack(records: NDArray[np.void]) -> dict[str, bytes]:
    return {name: records[name].astype(_stored(records.dtype[name])).tobytes() for name in records.dtype.names or ()}


def unpack(fields: dict[str, bytes], dtype: np.dtype[np.void]) -> NDArray[np.void]:
    arrays = {name: np.frombuffer(data, _stored(dtype[name])) for name, data in fields.items()}
    records = np.zeros(len(arrays["start"]), dtype)
    for name, values in arrays.items():
        records[name] = values.reshape(records[name].shape)
    return records
