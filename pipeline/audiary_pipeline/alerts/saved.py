"""What is saved of all that the alerts have learned."""

from typing import Any

import msgspec
import numpy as np

from audiary_pipeline.alerts.contexts import Context
from audiary_pipeline.alerts.points import MEANING
from audiary_pipeline.alerts.routine import HEARD, REFERENCE
from audiary_pipeline.alerts.steady import STATE
from audiary_pipeline.alerts.threshold import BEAT, MOST_BEATS
from audiary_pipeline.hearing.segments import ACOUSTIC
from audiary_pipeline.saving import Format, Packed, pack
from audiary_pipeline.units import BEAT_SECONDS


class SavedAlerts(msgspec.Struct):
    routine: Packed
    histories: list[Packed]  # one for each context
    known: list[bool]  # likewise
    states: Packed
    distances: list[float]


def _add_contexts(state: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had one routine for all times. It counts as that of busy times, which quiet ones fall back on."""
    count, old = state["routine"]["count"], state["routine"]["fields"]
    routine = np.zeros(count, REFERENCE)
    routine["start"] = routine["occasion"] = routine["used"] = np.frombuffer(old["start"], "<f8")
    routine["run"], routine["context"], routine["status"] = np.frombuffer(old["run"], "<i8"), Context.BUSY, HEARD
    for name, before in (("distance", "novelty"), ("spacing", "spacing"), ("change", "pace"), ("point", "point")):
        routine[name] = np.frombuffer(old[before], "<f2").reshape(routine[name].shape)

    last = int(state["heard"] // BEAT_SECONDS)
    beats = np.full(min(last, MOST_BEATS), np.nan, BEAT)
    beats["time"] = np.arange(last - len(beats) + 1, last + 1) * BEAT_SECONDS
    for heard, peak, time in state["peaks"]:
        if 0 <= (index := int(heard // BEAT_SECONDS) - last + len(beats)) < len(beats):
            beats[index] = time, np.fmax(peak, beats["novelty"][index]), np.nan
    histories = [pack(beats if context == Context.BUSY else beats[:0]) for context in Context]
    known = [context == Context.BUSY and state["learned"] for context in Context]
    saved = SavedAlerts(pack(routine, [MEANING]), histories, known, pack(np.zeros(0, STATE)), [])
    return msgspec.structs.asdict(saved)


FORMAT = Format("alerts", SavedAlerts, made_from=[ACOUSTIC], migrations=[_add_contexts])
