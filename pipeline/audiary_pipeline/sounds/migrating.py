"""Brings the sounds that earlier releases saved up to today's format. Each step works on plain dictionaries."""

from typing import Any

import msgspec
import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Kind
from audiary_pipeline.features import layout
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.saving import Parts, pack
from audiary_pipeline.sounds.catalogue import Catalogue, Sound
from audiary_pipeline.sounds.memory import CLEAR_DB, EXAMPLE, TAKE, TAUGHT, Takes
from audiary_pipeline.sounds.points import centroids
from audiary_pipeline.vectors import LOG_HERTZ, MEL, MEL_WEIGHT, RELEASED, SPECTRUM, STEPS, UNITS, rounded

State = dict[str, Any]

# The dB by which a backdrop's spectrum may differ from its look, which was of its peaks. Higher passes a name to more.
LOOK_DB = {Kind.STEADY: 2.5, Kind.PROGRAMME: 6.0}


def takes_for_segments(state: State) -> State:
    """Version 1 kept single segments, with all their statistics. Those of each take are pooled."""
    count, fields = state["memory"]["count"], state["memory"]["fields"]
    start = np.frombuffer(fields["start"], "<f8")
    take, sound = (np.frombuffer(fields[name], "<i8") for name in ("take", "sound"))
    _, first, take = np.unique(np.column_stack([take, sound]), axis=0, return_index=True, return_inverse=True)
    statistics = np.frombuffer(fields["acoustic"], "<f2").reshape(count, layout.SEGMENT_WIDTH).astype(np.float32)
    spectra, seconds = centroids(_spectra(statistics), np.full(count, 0.5, np.float32), take.ravel())
    vector = np.zeros((len(first), TAKE["vector"].shape[0]), "<f2")
    vector[:, SPECTRUM] = spectra
    pins = {"start": start[first], "end": start[first] + seconds, "sound": sound[first], "vector": vector}
    pins |= {"width": np.full(len(first), SPECTRUM.stop, "<i8"), "wrong": np.zeros(len(first), bool)}
    pins |= {"inherited": start[first] != TAUGHT}
    catalogue = {id: {key: it for key, it in old.items() if key != "taught"} for id, old in state["catalogue"].items()}
    packed = {"count": len(first), "fields": {name: column.tobytes() for name, column in pins.items()}}
    return {"kept": {"catalogue": catalogue, "width": 0, "takes": None, "pins": packed}, "scatter": b"", "pairs": 0.0}


def _spectra(statistics: Floats) -> Floats:
    mean, deviation = statistics[:, : layout.VALUES], statistics[:, layout.VALUES :]
    bands = deviation[:, layout.LOG_MEL].reshape(len(mean), layout.MEL_BANDS // 4, 4).mean(axis=2)
    outline = mean[:, : layout.MFCC.start], mean[:, layout.BAND_RATIO.start : layout.FEATURES]
    spectra = np.hstack([*outline, mean[:, layout.LOG_MEL] * MEL_WEIGHT, deviation[:, : layout.MFCC.stop], bands])
    spectra[:, layout.BRIGHTNESS : layout.BANDWIDTH + 1] -= LOG_HERTZ
    return spectra


def examples_for_pins(state: State) -> State:
    """Version 2 had *pins*: the user's examples, and takes that it had `inherited` from narrower vectors."""
    return state | {"kept": _kept(state["kept"])}


def _kept(old: State) -> State:
    pins = _records(old["pins"], EXAMPLE, ("start", "end", "sound", "width", "wrong"), EXAMPLE["vector"].shape[0])
    pins["count"], inherited = 1, np.frombuffer(old["pins"]["fields"]["inherited"], bool)
    takes = np.zeros(0, TAKE)
    if old["takes"]:
        same = "start", "end", "energy", "run", "cluster", "sound", "seconds", "foreground", "unbroken", "tags"
        takes = _records(old["takes"], TAKE, (*same, "tag_scores"), old["width"])
        takes["width"] = old["width"]
        takes = takes[~np.frombuffer(old["takes"]["fields"]["held"], bool) & (takes["cluster"] >= 0)]
    narrow, shared = np.zeros(inherited.sum(), TAKE), ["start", "end", "sound", "width", "vector"]
    narrow[shared], narrow["run"] = pins[inherited][shared], -1 - np.arange(len(narrow))
    narrow["seconds"], narrow["cluster"] = (
        narrow["end"] - narrow["start"],
        takes["cluster"].max(initial=0) + 1 + narrow["sound"],
    )
    narrow["foreground"] = [not old["catalogue"].get(id, {}).get("ambient") for id in narrow["sound"].tolist()]
    takes = np.sort(np.concatenate([takes, narrow[narrow["sound"] != UNKNOWN]]), order="start", kind="stable")
    takes["height"] = takes["foreground"] * 2 * CLEAR_DB  # it is not known, so none of them is hidden as faint

    catalogue, now = {}, float(takes["end"].max(initial=0))
    for id, sound in old["catalogue"].items():
        catalogue[id] = sound | {"faint": sound.get("ambient", False), "described": sound.get("described", 0) / 2}
        catalogue[id] |= {"shaped_at": now} if sound.get("shaped") else {}
    packed = {"takes": pack(takes), "examples": pack(pins[~inherited])}
    return {
        "catalogue": catalogue,
        "marks": RELEASED,
        **{name: msgspec.structs.asdict(it) for name, it in packed.items()},
    }


def _records(packed: State, dtype: np.dtype[np.void], names: tuple[str, ...], width: int) -> Takes:
    records = np.zeros(packed["count"], dtype)
    for name in names:
        stored = "<f2" if dtype[name].base == np.float32 else dtype[name].base
        records[name] = np.frombuffer(packed["fields"][name], stored).reshape(records[name].shape)
    vectors = np.frombuffer(packed["fields"]["vector"], "<f2").reshape(len(records), width)
    records["vector"][:, :width] = rounded(vectors.astype(np.float32) * STEPS)
    return records


def looks_in(parts: Parts) -> list[State]:
    """Release 0.2 kept its backdrops apart, each as a *look*: a level in each of twenty bands."""
    looks: list[State] = parts["backdrops"].state["looks"] if "backdrops" in parts else []
    return looks


def add_looks(catalogue: Catalogue, looks: list[State]) -> None:
    for look in looks:
        sound = catalogue.setdefault(look["sound"], Sound(announced=True, last_heard=look["last_heard"]))
        sound.kind = sound.told_kind = Kind.STEADY if look["steady"] else Kind.PROGRAMME
        sound.looks.append(look["traits"][:-1])
        if look.get("pinned"):
            sound.shaped_at = max(sound.shaped_at, look["last_heard"])


def heirs_of_looks(takes: Takes, catalogue: Catalogue) -> dict[int, int]:
    """Give each old backdrop the takes of the new sound that it was, and return those merges. That spends the look."""
    merges: dict[int, int] = {}
    for id, old in catalogue.items():
        for look in old.looks:
            apart = {UNKNOWN: LOOK_DB.get(old.kind, 0.0)}
            for other in set(takes["sound"].tolist()) & catalogue.keys() - {id}:
                sound, own = catalogue[other], takes[takes["sound"] == other]
                if sound.kind is old.kind and not sound.announced and not sound.shaped and own["height"].any():
                    mel = (
                        np.average(own["vector"][:, MEL], 0, own["seconds"])
                        * UNITS[layout.LOG_MEL]
                        / MEL_WEIGHT
                        / STEPS
                    )
                    apart[other] = float((mel.reshape(len(look), -1).mean(axis=1) - look).std())
            if heir := min(apart, key=apart.__getitem__):
                merges[heir] = id
                for column in (takes["sound"], takes["spell"]):
                    column[column == heir] = id
                old.shaped_at = float(takes["start"].max()) if old.shaped else old.shaped_at
                old.looks = [each for each in old.looks if each is not look]
    return merges


def detached(learned: bytes, looks: list[State]) -> tuple[State, list[State]]:
    """What release 0.2 kept in order to undo a merge."""
    return _kept(msgspec.msgpack.decode(learned)), looks
