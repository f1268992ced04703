"""Telling a muted or dead source from a quiet place."""

from collections.abc import Iterable, Iterator

from audiary.sources.items import Audio, Down, Item, Muted, Samples, Unmuted, Up
from audiary_pipeline.units import RATE

# From peak to peak, as a share of full scale. A dead input flickers by one step of 16 bits each way, and resampling
# overshoots that. Raising it mutes working microphones: this is noise at -93 dB, just under that of a MEMS microphone.
FLAT = 6 / 32_768


def with_muting(items: Iterable[Item], seconds: float) -> Iterator[Item]:
    """Add `Muted` after this much digital silence, and `Unmuted` before the sound that ends it.

    A source that comes back `Up` and is still silent is `Muted` again, or it would look healthy.
    """
    silent, muted, down, returned = 0, False, False, False
    for item in items:
        if isinstance(item, Audio) and len(item.samples):
            silent = silent + len(item.samples) if _flat(item.samples[:16]) and _flat(item.samples) else 0
            if not down:  # a source that flaps is heard while it counts as down
                was_muted, muted = muted, silent >= seconds * RATE
                if muted != was_muted or (muted and returned):
                    yield Muted(silent / RATE) if muted else Unmuted()
                returned = False
        elif isinstance(item, Down | Up):
            down, returned = isinstance(item, Down), True
        yield item


def _flat(samples: Samples) -> bool:
    return bool(samples.max() - samples.min() < FLAT)
