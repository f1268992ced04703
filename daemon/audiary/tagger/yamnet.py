"""YAMNet on LiteRT: 0.975 s of audio in, a confidence for each of AudioSet's 521 labels out."""

import math
import os
import struct
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiary.errors import AudiaryError
from audiary.extras import needs_extra
from audiary.shelf import Pcm, at_full_level, to_floats
from audiary.tagger.fetching import is_yamnet
from audiary.tagger.words import Words
from audiary_pipeline.features.layout import Floats

WINDOW = 15_600
INPUT, EMBEDDING, LOGITS = 0, 115, 118  # tensors of the one file that the checksum admits
OUTPUTS_AT = 3_836_216  # where that file's FlatBuffer holds the offset of its list of outputs


class Hearing(NamedTuple):
    scores: Floats  # one for each label
    point: Floats  # a unit vector, from the model's embedding


class Yamnet:
    """Thread-safe."""

    def __init__(self, path: Path) -> None:
        with needs_extra("tagger", "[tagger]"):
            from ai_edge_litert.interpreter import Interpreter
        try:
            if not is_yamnet(path):
                raise AudiaryError(f"{path} is not YAMNet, or is damaged. Get it with `audiary model fetch`.")
        except OSError as error:
            raise AudiaryError(
                f"Cannot read the tagger's model {path}: {error.strerror}. Get it with `audiary model fetch`."
            ) from None
        with zipfile.ZipFile(path) as archive:
            self.words = Words(archive.read(archive.namelist()[0]).decode().splitlines())
        self._lock = threading.Lock()
        self._interpreter = Interpreter(model_content=_with_inner_outputs(path.read_bytes()), num_threads=1)
        with _without_notices():
            self._interpreter.allocate_tensors()
        self._step, self._zero = self._interpreter.get_output_details()[0]["quantization"]

    def hear(self, pcm: Pcm, most: int = 1) -> list[Hearing]:
        """Of its `most` loudest windows, loudest first."""
        samples = np.resize(at_full_level(to_floats(pcm)), max(len(pcm), WINDOW))  # what is short is repeated
        firsts = np.linspace(0, len(samples) - WINDOW, math.ceil(len(samples) / WINDOW - 0.3)).astype(int)
        windows = sorted((samples[first:][:WINDOW] for first in firsts), key=lambda each: -float(each @ each))
        return [self._hear(window) for window in windows[:most]]

    def _hear(self, window: Floats) -> Hearing:
        with self._lock:
            self._interpreter.set_tensor(INPUT, window)
            self._interpreter.invoke()
            logits, embedding = (self._interpreter.get_tensor(index).ravel() for index in (LOGITS, EMBEDDING))
        # The model's own scores come in steps of 1/256, which makes most of them 0.
        scores = 1 / (1 + np.exp(self._step * (self._zero - logits.astype(np.float32))))
        # The square root tells new sounds from routine ones better. -128 stands for 0.
        roots = np.sqrt(embedding.astype(np.float32) + 128)
        return Hearing(scores, roots / max(np.linalg.norm(roots), 1))


def _with_inner_outputs(file: bytes) -> bytes:
    """The published model computes its logits and embedding, but does not list them as outputs. It gets a new list."""
    model = bytearray(file) + bytes(-len(file) % 4)
    struct.pack_into("<I", model, OUTPUTS_AT, len(model) - OUTPUTS_AT)
    return bytes(model) + struct.pack("<3i", 2, LOGITS, EMBEDDING)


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
