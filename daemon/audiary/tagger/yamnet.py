"""YAMNet on LiteRT: 0.975 s of audio in, a confidence for each of AudioSet's 521 labels out."""

import math
import threading
import zipfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiary.errors import AudiaryError
from audiary.recording.shelf import Pcm, at_full_level, to_floats
from audiary.tagger.fetching import is_yamnet
from audiary.tagger.words import Words
from audiary_pipeline.features.layout import Floats

WINDOW = 15_600
MOST_WINDOWS = 3
INPUT, EMBEDDING, SCORES = 0, 115, 120  # tensors of the one file that the checksum admits


class Hearing(NamedTuple):
    scores: Floats  # one for each label
    points: Floats  # a unit vector for each window, from the model's embedding


class Yamnet:
    """Thread-safe."""

    def __init__(self, path: Path) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError:
            raise AudiaryError("The tagger needs LiteRT. Install audiary[tagger], or remove [tagger].") from None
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
        self._interpreter = Interpreter(model_content=_with_embedding(path.read_bytes()), num_threads=1)
        self._interpreter.allocate_tensors()

    def hear(self, pcm: Pcm) -> Hearing:
        """Over a few windows, of which the louder ones count for more."""
        samples = np.resize(at_full_level(to_floats(pcm)), max(len(pcm), WINDOW))  # what is short is repeated
        count = min(math.ceil(len(samples) / WINDOW - 0.3), MOST_WINDOWS)
        windows = [samples[first:][:WINDOW] for first in np.linspace(0, len(samples) - WINDOW, count).astype(int)]
        scores, embeddings = zip(*map(self._run, windows), strict=True)
        # The square root tells new sounds from routine ones better. -128 stands for 0.
        roots = np.sqrt(np.array(embeddings, np.float32) + 128)
        return Hearing(
            np.average(scores, axis=0, weights=[window.std() + 1e-9 for window in windows]),
            roots / np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1),
        )

    def _run(self, window: Floats) -> tuple[Floats, Floats]:
        with self._lock:
            self._interpreter.set_tensor(INPUT, window)
            self._interpreter.invoke()
            return self._interpreter.get_tensor(SCORES).ravel(), self._interpreter.get_tensor(EMBEDDING).ravel()


def _with_embedding(file: bytes) -> bytes:
    """The published model computes its embedding, but does not list it as an output."""
    import flatbuffers
    from ai_edge_litert.schema_py_generated import ModelT

    model, builder = ModelT.InitFromPackedBuf(file), flatbuffers.Builder()
    model.subgraphs[0].outputs = [SCORES, EMBEDDING]
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@cache
def load(path: Path) -> Yamnet:
    """One for all sources."""
    return Yamnet(path)
