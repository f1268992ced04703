"""Telling a muted source from a quiet place."""

from collections.abc import Iterable, Iterator

from audiary.sources.items import Audio, Item, Muted, Samples, Unmuted
from audiary_pipeline.units import RATE

FLAT = 1e-6  # -120 dB, below the noise of any microphone. Not zero, since A-law has no code for zero


def with_muting(items: Iterable[Item], seconds: float) -> Iterator[Item]:
    """Add `Muted` after this much digital silence, and `Unmuted` before the sound that ends it."""
    silent, muted = 0, False
    for item in items:
        if isinstance(item, Audio) and len(item.samples):
            silent = silent + len(item.samples) if _flat(item.samples[:16]) and _flat(item.samples) else 0
            if muted != (silent >= seconds * RATE):
                muted = not muted
                yield Muted(silent / RATE) if muted else Unmuted()
        yield item


def _flat(samples: Samples) -> bool:
    return bool(samples.max() - samples.min() < FLAT)
