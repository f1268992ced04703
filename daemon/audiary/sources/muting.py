"""Telling a muted source from a quiet place."""

from collections.abc import Iterable, Iterator

from audiary.sources.items import Audio, Item, Muted, Samples, Unmuted, Up
from audiary_pipeline.units import RATE

FLAT = 1e-6  # -120 dB, below the noise of any microphone. Not zero, since A-law has no code for zero


def with_muting(items: Iterable[Item], seconds: float) -> Iterator[Item]:
    """Add `Muted` after this much digital silence, and `Unmuted` before the sound that ends it.

    A source that comes back `Up` and is still silent is `Muted` again, or it would look healthy.
    """
    silent, muted, returned = 0, False, False
    for item in items:
        if isinstance(item, Audio) and len(item.samples):
            silent = silent + len(item.samples) if _flat(item.samples[:16]) and _flat(item.samples) else 0
            was_muted, muted = muted, silent >= seconds * RATE
            if muted != was_muted or (muted and returned):
                yield Muted(silent / RATE) if muted else Unmuted()
            returned = False
        elif isinstance(item, Up):
            returned = True
        yield item


def _flat(samples: Samples) -> bool:
    return bool(samples.max() - samples.min() < FLAT)
