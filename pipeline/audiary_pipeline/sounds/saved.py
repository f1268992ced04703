"""The saved form of a place's sounds. Numba is not loaded, so a command that only reads can have the model."""

import math
from typing import Any

import msgspec
import numpy as np

from audiary_pipeline import vectors
from audiary_pipeline.saving import Format, Packed, decode, pack, unpack
from audiary_pipeline.sounds import migrating
from audiary_pipeline.sounds.catalogue import Catalogue
from audiary_pipeline.sounds.fitting import fit, space_for
from audiary_pipeline.sounds.memory import EXAMPLE, TAKE, Examples, Flutter, Takes
from audiary_pipeline.sounds.model import FINE_GRAIN, SoundModel, Space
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
    centre: bytes = b""
    whitener: bytes = b""  # its upper triangle

    @staticmethod
    def of(kept: Kept, flutter: Flutter, space: Space | None, rested: bool) -> "SavedSounds":
        upper = flutter.scatter[np.triu_indices(len(flutter.scatter))].astype("<f4")
        saved = SavedSounds(kept, upper.tobytes() if flutter.pairs else b"", float(flutter.pairs), rested)
        if space and kept.takes.count:
            saved.centre = space.centre.astype(np.int8).tobytes()
            saved.whitener = (space.whitener[np.triu_indices(len(space.centre))] * FINE_GRAIN).astype("<i2").tobytes()
        return saved

    def space(self, marks: Marks) -> Space | None:
        if not len(self.centre) == vectors.shared_width(marks, self.kept.marks) == vectors.WIDTHS[len(marks)]:
            return None
        whitener = np.zeros((len(self.centre), len(self.centre)))
        whitener[np.triu_indices(len(whitener))] = np.frombuffer(self.whitener, "<i2") / FINE_GRAIN
        return Space(np.frombuffer(self.centre, np.int8).astype(float), whitener)

    def flutter(self, marks: Marks) -> Flutter:
        width, saved = vectors.WIDTHS[len(marks)], math.isqrt(len(self.scatter) // 2)
        if min(saved, vectors.shared_width(marks, self.kept.marks)) < width:
            return Flutter(np.zeros((width, width), np.float32))
        upper = np.zeros((saved, saved), np.float32)
        upper[np.triu_indices(saved)] = np.frombuffer(self.scatter, "<f4")
        return Flutter((upper + np.triu(upper, 1).T)[:width, :width].copy(), self.pairs)


FORMAT = Format("sounds", SavedSounds, migrations=[migrating.takes_for_segments, migrating.examples_for_pins])


def read_model(saved: bytes) -> tuple[SoundModel | None, Marks]:
    """The model that an engine would have, from all that it saved, and the fingerprints of the vectors it takes."""
    if not (sounds := FORMAT.load(decode(saved))):
        return None, ()
    takes, examples = sounds.kept.records(sounds.kept.marks)
    width = takes["width"][-1] if len(takes) else examples["width"].max(initial=0)
    marks = sounds.kept.marks[: vectors.WIDTHS.index(width)]
    if not marks:
        return None, ()
    space = sounds.space(marks) or space_for(takes, examples, sounds.flutter(marks))
    return fit(space, takes, examples, sounds.kept.catalogue), marks


def read_detached(data: bytes) -> Kept:
    """A change that release 0.2.0 made can still be undone."""
    state: Any = msgspec.msgpack.decode(data)
    plain, looks = migrating.detached(*state) if isinstance(state, list) else (state, [])
    kept = msgspec.convert(plain, Kept, str_keys=False, builtin_types=(bytes,))
    migrating.add_looks(kept.catalogue, looks)
    return kept
