"""The saved form of a place's sounds. Numba is not loaded, so a command that only reads can have the model."""

from typing import Any

import msgspec
import numpy as np

from audiary_pipeline import vectors
from audiary_pipeline.saving import Format, Packed, pack, unpack
from audiary_pipeline.sounds import migrating
from audiary_pipeline.sounds.catalogue import Catalogue
from audiary_pipeline.sounds.memory import EXAMPLE, TAKE, Examples, Flutter, Takes
from audiary_pipeline.sounds.model import SoundModel, Space
from audiary_pipeline.vectors import Marks


class Kept(msgspec.Struct):
    catalogue: Catalogue
    marks: Marks  # of the vectors of the takes and the examples
    takes: Packed
    examples: Packed

    @staticmethod
    def of(catalogue: Catalogue, takes: Takes, examples: Examples, marks: Marks) -> "Kept":
        return Kept(dict(catalogue), marks, pack(takes), pack(examples))

    def records(self, marks: Marks) -> tuple[Takes, Examples]:
        """As an engine with these fingerprints can use them."""
        both = unpack(self.takes, TAKE), unpack(self.examples, EXAMPLE)
        for each in both:
            each["width"] = np.minimum(each["width"], vectors.shared_width(marks, self.marks))
        return both[0][both[0]["width"] > 0], both[1][both[1]["width"] > 0]


class SavedSounds(msgspec.Struct):
    kept: Kept
    scatter: bytes  # the upper triangle of the flutter
    pairs: float
    rested: bool = True

    @staticmethod
    def of(kept: Kept, flutter: Flutter, rested: bool) -> "SavedSounds":
        upper = flutter.scatter[np.triu_indices(len(flutter.scatter))].astype("<f4")
        return SavedSounds(kept, upper.tobytes() if flutter.pairs else b"", float(flutter.pairs), rested)

    def flutter(self, marks: Marks) -> Flutter:
        width, saved = vectors.WIDTHS[len(marks)], vectors.WIDTHS[len(self.kept.marks)]
        if not self.pairs or vectors.shared_width(marks, self.kept.marks) < width:
            return Flutter(np.zeros((width, width), np.float32))
        upper = np.zeros((saved, saved), np.float32)
        upper[np.triu_indices(saved)] = np.frombuffer(self.scatter, "<f4")
        return Flutter((upper + np.triu(upper, 1).T)[:width, :width].copy(), self.pairs)


FORMAT = Format("sounds", SavedSounds, migrations=[migrating.takes_for_segments, migrating.examples_for_pins])


def read_detached(data: bytes) -> Kept:
    """A change that release 0.2.0 made can still be undone."""
    state: Any = msgspec.msgpack.decode(data)
    return msgspec.convert(migrating.detached(*state) if isinstance(state, list) else state, Kept, str_keys=False, builtin_types=(bytes,))
