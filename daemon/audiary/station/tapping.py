"""A station's taps, and what happens when one fails: listening goes on, the fault is told, and the tap is renewed."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from audiary.errors import EXPECTED, told
from audiary.settings import Settings
from audiary.station.parts import Part
from audiary.station.tap import Events, Tap, TapContext

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_RETRY, LAST_RETRY = 1.0, 60.0  # seconds of the stream before a tap that failed is made anew, which double
PROVEN_SECONDS = 60.0  # of the stream, for which a new tap must work before its fault counts as over


@dataclass
class Slot:
    part: Part[TapContext, Tap]
    tap: Tap | None = None
    fault: str | None = None
    retry_seconds: float = FIRST_RETRY
    renew_at: float = inf  # in stream time
    proven_at: float = inf


class Taps:
    def __init__(self, parts: Iterable[Part[TapContext, Tap]], context: TapContext, *, strict: bool) -> None:
        """If `strict`, a tap that cannot be made raises its error."""
        self._context = context
        self._slots = [Slot(part) for part in parts]
        for slot in self._slots:
            self._make(slot, strict=strict)

    def __iter__(self) -> Iterator[Tap]:
        return (slot.tap for slot in self._slots if slot.tap)

    @property
    def faults(self) -> list[str]:
        grave = [hindrance for tap in self for hindrance, is_grave in tap.hindrances.items() if is_grave]
        return [slot.fault for slot in self._slots if slot.fault] + grave

    def each(self, step: Callable[[Tap], T]) -> Iterator[T]:
        """The results of the taps that do not fail. A tap that has failed is still called until it is renewed."""
        for slot in self._slots:
            if slot.tap:
                try:
                    yield step(slot.tap)
                except Exception as error:
                    self._fail(slot, error)

    def call(self, step: Callable[[Tap], object]) -> None:
        for _ in self.each(step):
            pass

    def renew(self, emit: Callable[[Events], None]) -> None:
        """Call between blocks. `emit` gets the last events of the taps that are replaced."""
        now = self._context.engine.seconds
        for slot in self._slots:
            if now >= slot.renew_at:
                self._drop(slot, emit)
                slot.renew_at, slot.proven_at = inf, now + PROVEN_SECONDS
                self._make(slot)
            elif now >= slot.proven_at:
                slot.fault, slot.retry_seconds, slot.proven_at = None, FIRST_RETRY, inf

    def reload(self, old: Settings, emit: Callable[[Events], None]) -> None:
        """Make anew the taps whose settings are no longer the `old` ones."""
        for place, slot in enumerate(self._slots):
            if slot.part.differs(old, self._context.settings):
                self._drop(slot, emit)
                self._slots[place] = Slot(slot.part)
                self._make(self._slots[place])

    def close(self, emit: Callable[[Events], None]) -> None:
        for slot in self._slots:
            self._drop(slot, emit)
            slot.renew_at = inf

    def _make(self, slot: Slot, *, strict: bool = False) -> None:
        try:
            slot.tap = slot.part.make(self._context)
        except Exception as error:
            if strict:
                raise
            self._fail(slot, error)

    def _drop(self, slot: Slot, emit: Callable[[Events], None]) -> None:
        tap, slot.tap = slot.tap, None
        try:
            events = tap.close() if tap else []
        except Exception as error:
            self._fail(slot, error)
        else:
            emit(events)

    def _fail(self, slot: Slot, error: Exception) -> None:
        if slot.renew_at == inf:
            slot.renew_at, slot.proven_at = self._context.engine.seconds + slot.retry_seconds, inf
            slot.retry_seconds = min(2 * slot.retry_seconds, LAST_RETRY)
        if not slot.fault:  # or else it would fill the log
            slot.fault = f"its {slot.part.name} failed: {told(error)}"
            log.error("%s: %s", self._context.source, slot.fault, exc_info=not isinstance(error, EXPECTED))
