"""YAMNet on LiteRT: 0.975 s of audio in, a confidence for each of AudioSet's 521 labels out."""

import os
import struct
import tempfile
import threading
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from audiary.errors import AudiaryError
from audiary.extras import needs_extra
from audiary.settings.tagger import own_place, shared_place
from audiary.tagger.fetching import SHA256, is_yamnet
from audiary.tagger.words import Words
from audiary_pipeline import vectors
from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.patches import Patches

# All of these hold for the one file that the checksum admits.
TAPER, BANK, OFFSETS, PATCH, EMBEDDING, WEIGHTS, BIASES = 11, 22, 23, 27, 115, 116, 117  # its tensors
NETWORK = range(13, 44)  # its operators from the patch to the embedding
HOP = 160  # samples between the frames of a patch
# Where its FlatBuffer holds its one input, its one output, its list of operators, and the offset of that list.
INPUT_AT, OUTPUT_AT, OPERATORS_AT, OPERATORS_OFFSET_AT = 3_839_128, 3_839_120, 3_836_244, 3_836_212


class Yamnet:
    """Thread-safe."""

    fingerprint = SHA256[:12]  # no other file is loaded

    def __init__(self, path: Path) -> None:
        with needs_extra("tagger", f"The model {path}"):
            from ai_edge_litert.interpreter import Interpreter
        try:
            if not is_yamnet(path):
                raise AudiaryError(f"{path} is not YAMNet, or is damaged. {_advice(path)}")
        except OSError as error:
            raise AudiaryError(f"Cannot read the model {path}: {error.strerror}. {_advice(path)}") from None
        with zipfile.ZipFile(path) as archive:
            self.labels: Sequence[str] = archive.read(archive.namelist()[0]).decode().splitlines()
        self._words = Words(self.labels)
        self._lock = threading.Lock()
        self._interpreter = Interpreter(model_content=_network_alone(path.read_bytes()), num_threads=1)
        with _without_notices():
            self._interpreter.allocate_tensors()
        self._steps = {each["index"]: each["quantization"] for each in self._interpreter.get_tensor_details()}
        self._patches = Patches(HOP, *map(self._interpreter.get_tensor, (TAPER, BANK, OFFSETS)))
        self._weights, self._biases = self._read(WEIGHTS).T, self._read(BIASES)
        self.directions = _leading_directions(self._weights, vectors.WIDEST - vectors.EMBEDDING.start)

    def _read(self, tensor: int) -> Floats:
        return self._real(tensor, self._interpreter.get_tensor(tensor).astype(np.float32))

    def _real(self, tensor: int, counts: Floats) -> Floats:
        """What a tensor's integers stand for."""
        step, zero = self._steps[tensor]
        values: Floats = (counts - zero) * step
        return values

    def embed(self, windows: Floats) -> Floats:
        patches, counts = self._patches.of(windows), np.empty((len(windows), len(self._weights)), np.float32)
        for patch, row in zip(patches[:, None], counts, strict=True):
            with self._lock:  # for each, so that a long lesson holds up no danger
                self._interpreter.set_tensor(PATCH, patch)
                self._interpreter.invoke()
                row[:] = self._interpreter.get_tensor(EMBEDDING).ravel()
        return self._real(EMBEDDING, counts)

    def scores(self, activations: Floats) -> Floats:
        """The model's last layer. Its own scores come in steps of 1/256, which makes most of them 0."""
        scores: Floats = (1 + np.tanh((activations @ self._weights + self._biases) / 2)) / 2
        return scores

    def effects(self, scores: Floats, *, recurring: bool) -> dict[str, float]:
        return self._words.effects(scores, recurring=recurring)


def _advice(path: Path) -> str:
    if path not in (own_place(), shared_place()):
        return "Take `model` out of [tagger] in the settings, and run `audiary model fetch`."
    return f"Get it again with `{'sudo ' * (path == shared_place())}audiary model fetch`."


def _leading_directions(weights: Floats, count: int) -> Floats:
    """The first left singular vectors, with signs that are the same on every machine."""
    values, right = np.linalg.eigh(weights.T.astype(float) @ weights)
    left = weights @ right[:, : -count - 1 : -1] / np.sqrt(values[: -count - 1 : -1])
    return np.ascontiguousarray(left * np.sign((left**3).sum(axis=0)), np.float32)


def _network_alone(file: bytes) -> bytes:
    """The published model goes from samples to scores. This part of it goes from a patch to the embedding."""
    model = bytearray(file)
    count_at = OPERATORS_AT + 4 * (NETWORK.start - 1)  # a list's length stands just before its first item
    changes = {
        INPUT_AT: PATCH,
        OUTPUT_AT: EMBEDDING,
        count_at: len(NETWORK),
        OPERATORS_OFFSET_AT: count_at - OPERATORS_OFFSET_AT,
    }
    for at, value in changes.items():
        struct.pack_into("<I", model, at, value)
    return bytes(model)


@contextmanager
def _without_notices() -> Iterator[None]:
    """LiteRT's C++ prints a notice that no setting silences. All else that is printed meanwhile is passed on."""
    with tempfile.TemporaryFile() as caught, open(os.dup(2), "wb") as stderr:
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            caught.seek(0)
            stderr.writelines(line for line in caught if not line.startswith(b"INFO: Created"))


@cache
def load(path: Path) -> Yamnet:
    """One for all sources."""
    return Yamnet(path)
