"""YAMNet on LiteRT: 0.975 s of audio in, a confidence for each of AudioSet's 521 labels out."""

import math
import threading
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

from audiary.errors import AudiaryError
from audiary.recording.shelf import Pcm, to_floats
from audiary.tagger.fetching import is_yamnet
from audiary_pipeline.features.layout import Floats

WINDOW = 15_600
MOST_WINDOWS = 3
PEAK = 0.5  # it takes what is quiet for silence
LEAST_CONFIDENCE = 0.1
EFFECTS = 5
# These tell a person nothing about what made a sound, or a label below them always says more.
VAGUE = (
    "Silence", "Sound effect", "Noise", "Environmental noise", "Field recording", "Reverberation", "Echo",
    "Inside, small room", "Inside, large room or hall", "Inside, public space", "Outside, urban or manmade",
    "Outside, rural or natural", "Animal", "Domestic animals, pets", "Livestock, farm animals, working animals",
    "Wild animals",
)  # fmt: skip
WORDS = {"Walk, footsteps": "footsteps", "Chink, clink": "clink", "Burst, pop": "pop"}


def word(label: str) -> str:
    """The first of a label's synonyms: "Baby cry, infant cry" gives "baby cry"."""
    return WORDS.get(label) or (label if "(" in label else label.split(",")[0]).lower()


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
            labels = archive.read(archive.namelist()[0]).decode().splitlines()
        self.words = [word(label) for label in labels]
        self._telling = np.array([label not in VAGUE for label in labels])
        self._lock = threading.Lock()
        self._interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]

    def scores(self, pcm: Pcm) -> Floats:
        """The mean over a few windows, in which the louder ones count for more."""
        samples = to_floats(pcm)
        samples -= samples.mean()
        samples *= PEAK / (np.abs(samples).max() or 1)
        if len(samples) < WINDOW:
            samples = np.resize(samples, WINDOW)
        count = min(math.ceil(len(samples) / WINDOW - 0.3), MOST_WINDOWS)
        windows = [samples[first:][:WINDOW] for first in np.linspace(0, len(samples) - WINDOW, count).astype(int)]
        weights = [window.std() + 1e-9 for window in windows]
        mean: Floats = np.average([self.run(window) for window in windows], axis=0, weights=weights)
        return mean

    def run(self, window: Floats) -> Floats:
        with self._lock:
            self._interpreter.set_tensor(self._input, window)
            self._interpreter.invoke()
            scores: Floats = self._interpreter.get_tensor(self._output)[0]
        return scores

    def effects(self, scores: Floats) -> dict[str, float]:
        """The few likeliest words with their confidences, best first. Empty if it is sure of nothing."""
        scores = scores * self._telling
        best = np.argsort(-scores, kind="stable")[:EFFECTS]
        found = {self.words[index]: round(float(scores[index]), 2) for index in best if scores[index] >= 0.02}
        return found if scores[best[0]] >= LEAST_CONFIDENCE else {}


@cache
def load(path: Path) -> Yamnet:
    """One for all sources."""
    return Yamnet(path)
