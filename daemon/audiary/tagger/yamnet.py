"""YAMNet on LiteRT: 0.975 s of audio in, a confidence for each of AudioSet's 521 labels out."""

import math
import threading
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

from audiary.errors import AudiaryError
from audiary.recording.shelf import Pcm, at_full_level, to_floats
from audiary.tagger.fetching import is_yamnet
from audiary.tagger.words import Words
from audiary_pipeline.features.layout import Floats

WINDOW = 15_600
MOST_WINDOWS = 3
INPUT, EMBEDDING, SCORES = 0, 115, 120  # tensors of the one file that the checksum admits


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

    def scores(self, pcm: Pcm) -> Floats:
        """The mean over a few windows, in which the louder ones count for more."""
        samples = _prepared(pcm)
        count = min(math.ceil(len(samples) / WINDOW - 0.3), MOST_WINDOWS)
        windows = [samples[first:][:WINDOW] for first in np.linspace(0, len(samples) - WINDOW, count).astype(int)]
        weights = [window.std() + 1e-9 for window in windows]
        mean: Floats = np.average([self.run(window, SCORES) for window in windows], axis=0, weights=weights)
        return mean

    def embedding(self, pcm: Pcm) -> Floats:
        """A unit vector for the last window. Its square root tells new sounds from routine ones better."""
        root: Floats = np.sqrt(self.run(_prepared(pcm[-WINDOW:]), EMBEDDING) + 128)  # -128 stands for 0
        return root / np.float32(np.linalg.norm(root) or 1)

    def run(self, window: Floats, output: int) -> Floats:
        with self._lock:
            self._interpreter.set_tensor(INPUT, window)
            self._interpreter.invoke()
            values: Floats = self._interpreter.get_tensor(output).ravel().astype(np.float32)
        return values


def _prepared(pcm: Pcm) -> Floats:
    """It takes what is quiet for silence, and what is short is repeated."""
    return np.resize(at_full_level(to_floats(pcm)), max(len(pcm), WINDOW))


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
