"""The saved form of a source's sounds.

Takes whose vectors lack a block that the engine now has, as when the model is added, cannot be clustered with new ones.
They come back as inherited pins, which keep their sounds' ids and names in use.
"""

from typing import Any

import msgspec
import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.blocks import record_type
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import ACOUSTIC
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.saving import Format, Packed, pack, unpack
from audiary_pipeline.sounds import memory
from audiary_pipeline.sounds.catalogue import Sound
from audiary_pipeline.sounds.clustering import centroids
from audiary_pipeline.sounds.describing import BLOCKS, blocks_for, shared_width, spectrum_of, width_for
from audiary_pipeline.sounds.metric import Noise
from audiary_pipeline.sounds.pins import PIN, TAUGHT, Pins, pins_of
from audiary_pipeline.sounds.takes import Takes, take_type

MOST_INHERITED = 40  # pins that each sound inherits. Higher recognises it better, and makes labelling slower


class Kept(msgspec.Struct):
    catalogue: dict[int, Sound]
    blocks: list[str]  # the fingerprints of the blocks of the takes' vectors,
    width: int  # which are this wide
    pin_blocks: list[str]  # pins may have more of them
    takes: Packed
    pins: Packed

    @staticmethod
    def of(catalogue: dict[int, Sound], takes: Takes, pins: Pins, tagger: Tagger | None) -> "Kept":
        blocks, pin_blocks = ([block.fingerprint for block in each] for each in (blocks_for(tagger), BLOCKS))
        return Kept(dict(catalogue), blocks, width_for(tagger), pin_blocks, pack(takes), pack(pins))

    def records(self, tagger: Tagger | None) -> tuple[Takes, Pins]:
        """As an engine with this tagger holds them."""
        saved, pins = unpack(self.takes, take_type(self.width)), unpack(self.pins, PIN)
        pins["width"] = np.minimum(pins["width"], shared_width(self.pin_blocks))
        usable, width = shared_width(self.blocks), width_for(tagger)
        if usable < width:
            pins = np.concatenate([pins, _inherited(saved[saved["label"] != UNKNOWN], usable)])
            saved = saved[:0]
        takes = np.zeros(len(saved), take_type(width))
        for field in takes.dtype.names or () if len(takes) else ():
            takes[field] = saved[field][:, :width] if field == "vector" else saved[field]
        return takes, pins[pins["width"] > 0]


def _inherited(takes: Takes, width: int) -> Pins:
    takes = takes[memory.rank_within(takes["label"], memory.luck(takes["run"]) / takes["seconds"]) < MOST_INHERITED]
    pins = pins_of(takes["vector"][:, :width], takes["label"], takes["start"], takes["end"])
    pins["inherited"] = takes["start"] != TAUGHT
    return pins


class SavedSounds(msgspec.Struct):
    kept: Kept
    scatter: bytes  # the upper triangle of the noise
    pairs: float

    @staticmethod
    def of(kept: Kept, noise: Noise) -> "SavedSounds":
        scatter = noise.scatter[np.triu_indices(kept.width)].astype("<f4").tobytes() if noise.pairs else b""
        return SavedSounds(kept, scatter, float(noise.pairs))

    def noise(self, width: int) -> Noise:
        if not self.pairs or shared_width(self.kept.blocks) < width:
            return Noise(np.zeros((width, width), np.float32))
        upper = np.zeros((self.kept.width, self.kept.width), np.float32)
        upper[np.triu_indices(self.kept.width)] = np.frombuffer(self.scatter, "<f4")
        return Noise((upper + np.triu(upper, 1).T)[:width, :width].copy(), self.pairs)


def _takes_in_place_of_segments(state: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept single segments, with the acoustic block alone. Those of each take are pooled."""
    fields = [("start", "f8"), ("run", "i8"), ("take", "i8"), ("sound", "i8"), ("foreground", "?")]
    segments = unpack(msgspec.convert(state["memory"], Packed), record_type(fields, [ACOUSTIC]), [ACOUSTIC])
    segments = segments[~np.isnan(segments["acoustic"][:, 0])]
    _, first, take = np.unique(segments[["take", "sound"]], return_index=True, return_inverse=True)
    spectra: Floats = spectrum_of(segments["acoustic"])
    takes = np.zeros(len(first), take_type(spectra.shape[1]))
    takes["vector"], takes["seconds"] = centroids(spectra, np.ones(len(spectra), np.float32), take)
    takes["start"], takes["run"], takes["label"] = (segments[field][first] for field in ("start", "run", "sound"))
    takes["end"] = takes["start"] + takes["seconds"]
    catalogue = {id: {k: v for k, v in sound.items() if k != "taught"} for id, sound in state["catalogue"].items()}
    kept = {"catalogue": catalogue, "blocks": [BLOCKS[0].fingerprint], "width": spectra.shape[1], "pin_blocks": []}
    kept |= {"takes": msgspec.structs.asdict(pack(takes)), "pins": msgspec.structs.asdict(pack(np.zeros(0, PIN)))}
    return {"kept": kept, "scatter": b"", "pairs": 0.0}


FORMAT = Format("sounds", SavedSounds, migrations=[_takes_in_place_of_segments])
