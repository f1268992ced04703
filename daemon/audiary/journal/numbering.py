"""The ids of occurrences and alerts, filled into events on their way to the journal.

An occurrence keeps its id as long as it keeps its start: from `sound.started` to `sound.ended`, and in revisions.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from audiary import events as ev

REMEMBERED = 20_000  # starts of one source, which is more than the longest window that an engine can revise holds


class Numbering:
    def __init__(self, new_id: Callable[[str], int]) -> None:
        self._new_id = new_id
        self._by_start: defaultdict[str, OrderedDict[datetime, int]] = defaultdict(OrderedDict)
        self._open: defaultdict[str, dict[int, datetime]] = defaultdict(dict)  # the start of each id

    def fill(self, event: Any) -> Any:
        """An id that an event already has is kept."""
        kind, source = type(event), event.source
        if kind is ev.SoundStarted:
            id = event.id or self._new_id("occurrence")
            self._open[source][id] = event.time
        elif kind is ev.SoundEnded:
            begun = self._open[source]
            nearest = min(begun, key=lambda id: abs(begun[id] - event.start), default=None)  # the clock may be refined
            id = self._remember(source, event.start, event.id or nearest)
            begun.pop(id, None)
        elif kind is ev.Alert:
            id = event.id or self._new_id("alert")
        elif kind is ev.SoundRevised:
            known = self._by_start[source]
            ids = [self._remember(source, it.start, it.id or known.get(it.start)) for it in event.occurrences]
            numbered = (replace(it, id=id) for it, id in zip(event.occurrences, ids, strict=True))
            return replace(event, occurrences=tuple(numbered))
        else:
            if kind is ev.Redated:
                self._by_start[source] = OrderedDict((event.moved(at), id) for at, id in self._by_start[source].items())
                self._open[source] = {id: event.moved(at) for id, at in self._open[source].items()}
            return event
        return replace(event, id=id)

    def _remember(self, source: str, start: datetime, id: int | None) -> int:
        known = self._by_start[source]
        id = known[start] = id or self._new_id("occurrence")
        if len(known) > REMEMBERED:
            known.popitem(last=False)
        return id
