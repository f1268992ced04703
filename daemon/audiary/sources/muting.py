"""Telling a muted or dead source from a quiet place, and from a camera whose noise gate sends silence."""

from collections.abc import Iterable, Iterator

from audiary.sources.items import Audio, Down, Item, Muted, Samples, Unmuted, Up
from audiary_pipeline.units import RATE, TICK

# From peak to peak, as a share of full scale. A dead input flickers by one step of 16 bits each way, and resampling
# overshoots that. Raising it mutes working microphones: this is noise at -93 dB, just under that of a MEMS microphone.
FLAT = 6 / 32_768
GATE_SECONDS = 20.0  # the longest sound between two silences that shows a gate. Higher takes a mute switch for one
GATE_OPENS = 0.02  # the range, as a share of full scale, of a sound that opens a gate. A bare room's is less
GATED_SECONDS = 12 * 3600.0  # of silence after which a gated source is muted after all: longer than a night


def with_muting(items: Iterable[Item], seconds: float) -> Iterator[Item]:
    """Add `Muted` after this much digital silence, and `Unmuted` before the sound that ends it.

    A source that comes back `Up` and is still silent is `Muted` again, or it would look healthy.
    """
    silence, muted, down, returned = Silence(), False, False, False
    for item in items:
        if isinstance(item, Audio) and len(item.samples):
            silence.hear(item.samples)
            if not down:
                was_muted, muted = muted, silence.seconds >= max(seconds, GATED_SECONDS * silence.gated)
                if muted != was_muted or (muted and returned):
                    yield Muted(silence.seconds) if muted else Unmuted()
                returned = False
        elif isinstance(item, Down | Up):
            down, returned = isinstance(item, Down), True
        yield item


class Silence:
    """A gate lets short, loud sounds through between silences. A switch lets the room through, for minutes."""

    def __init__(self) -> None:
        self.gated = False
        self._silent = self._sounding = 0  # samples
        self._opened = 0.0  # the range of the present sound, if it broke a silence

    @property
    def seconds(self) -> float:
        return self._silent / RATE

    def hear(self, samples: Samples) -> None:
        if self._silent or self._opened or _range(samples[-16:]) < FLAT:
            for first in range(0, len(samples), TICK):
                self._hear(samples[first : first + TICK])

    def _hear(self, samples: Samples) -> None:
        if (extent := _range(samples)) < FLAT:
            self.gated |= self._opened > GATE_OPENS and self._silent >= RATE
            self._silent += len(samples)
            return
        if self._silent >= RATE:
            self._sounding, self._opened = 0, extent
        self._silent, self._sounding = 0, self._sounding + len(samples)
        self._opened = max(self._opened, extent) if self._opened and self._sounding < GATE_SECONDS * RATE else 0.0


def _range(samples: Samples) -> float:
    return float(samples.max() - samples.min())
