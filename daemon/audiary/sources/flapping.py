"""Telling of a source that fails over and over once, and not at every failure."""

from collections import deque
from collections.abc import Iterable, Iterator

from audiary.sources.items import Audio, Down, Item, StillDown, Up
from audiary_pipeline.units import RATE

FAILURES = 3  # in a row, each after a short run, that make a source flap. More means more events before it is noticed
SHORT_SECONDS = 300  # of audio between two failures. Raising it counts steadier sources as flapping
LEAST_PROOF_SECONDS = 30  # of unbroken audio before a source that flapped is up. Raising it delays that news


def without_flapping(items: Iterable[Item]) -> Iterator[Item]:
    """Hold back the `Up` of a source that flaps, until it has lasted twice as long as any of its recent runs.

    Its audio and gaps pass all the while, so an alarm is still heard.
    """
    runs: deque[float] = deque(maxlen=FAILURES)  # seconds
    heard, proof = 0.0, 0.0  # seconds: of the present run, and that it must last
    down, returned = False, False
    for item in items:
        if isinstance(item, Down):
            if heard >= SHORT_SECONDS:
                runs.clear()
            elif heard:
                runs.append(heard)
            proof = max(LEAST_PROOF_SECONDS, 2 * max(runs)) if len(runs) == FAILURES else 0
            reason = f"{item.reason} (it keeps failing, so it is up only after {proof:.0f} s without a break)"
            yield (StillDown if down else Down)(reason if proof else item.reason)
            heard, down, returned = 0, True, False
            continue
        returned |= isinstance(item, Up)
        if down and returned and heard >= proof:
            down = False
            yield Up()
        if isinstance(item, Audio):
            heard += len(item.samples) / RATE
        if not isinstance(item, Up):
            yield item
