"""What is saved of all that the alerts have learned."""

from typing import Any

import msgspec
import numpy as np

from audiary_pipeline import vectors
from audiary_pipeline.alerts.novelty import HEARD
from audiary_pipeline.alerts.steady import STATE
from audiary_pipeline.alerts.threshold import BEAT
from audiary_pipeline.features import layout
from audiary_pipeline.saving import Format, Packed, pack
from audiary_pipeline.units import BEAT_SECONDS

State = dict[str, Any]


class Normal(msgspec.Struct, frozen=True):
    """What the user called normal, and when it was heard."""

    start: float
    end: float
    vector: bytes


class SavedAlerts(msgspec.Struct):
    heard: float  # seconds
    marks: vectors.Marks  # of the routine's vectors, which the beats' peaks were measured on
    routine: Packed
    beats: Packed
    normal: list[Normal]
    steady: dict[str, tuple[Packed, list[float]]]  # each room's states and distances


def _add_steady(state: State) -> State:
    """Version 1 had no steady sound, and nothing could be called normal."""
    routine = {"count": 0, "fields": dict.fromkeys(("start", "status", "point"), b"")}
    histories = [{"count": state["heard"] // BEAT_SECONDS}]
    return {"routine": routine, "histories": histories, "states": _none(STATE), "distances": []}


def _keep_normal(state: State) -> State:
    """Of version 2's routine, only what the user called normal is of use, as the first block of a vector."""
    fields, (outline, shares, mel, varying, mfcc) = state["routine"]["fields"], (5, 16, layout.MEL_BANDS, 5, 8)
    sizes, units = (outline, shares, mel, varying, mfcc, shares, mel // 4), (0.35, 0.38, 0.5, 0.46, 0.4, 0, 0.35)
    factors = np.repeat(np.multiply(units, (1, 1, vectors.MEL_WEIGHT, 1, 1, 1, 1)), sizes) * np.sqrt(1.37 * sum(sizes))
    values = (np.frombuffer(fields["point"], "<f2").reshape(-1, sum(sizes)) * factors)[:, factors > 0]
    values[:, layout.BRIGHTNESS : layout.BANDWIDTH + 1] -= vectors.LOG_HERTZ
    chosen = np.frombuffer(fields["status"], "u1") == 3
    rows = zip(
        np.frombuffer(fields["start"], "<f8")[chosen].tolist(),
        vectors.rounded(values[chosen] * vectors.STEPS),
        strict=True,
    )
    return state | {
        "heard": BEAT_SECONDS * sum(history["count"] for history in state["histories"]),
        "marks": (),
        "steady": {"": (state["states"], state["distances"])},
        "routine": _none(HEARD),
        "beats": _none(BEAT),
        "normal": [{"start": start, "end": start + 1, "vector": vector.tobytes()} for start, vector in rows],
    }


def _none(dtype: np.dtype[np.void]) -> State:
    return msgspec.structs.asdict(pack(np.zeros(0, dtype)))


FORMAT = Format("alerts", SavedAlerts, migrations=[_add_steady, _keep_normal])
