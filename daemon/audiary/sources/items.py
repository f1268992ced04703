"""What a source yields.

Stream time is the sum of every `Audio` and `Lost`. An outage is one `Down`, then `Up`, then its `Lost` (none if the
audio was only late); a source that is stopped while down ends with the `Lost` alone. The short breaks of a source
that is `Patchy` have no `Down` or `Up`. No text here holds a secret.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

from audiary_pipeline.units import RATE

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from audiary.events import Alert, Event

Samples: TypeAlias = "NDArray[np.float32]"

IDLE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Audio:
    samples: Samples  # 16 kHz mono
    at: float | None = None  # `clock.steady()` when the first was heard; None for a recording
    channels: "Samples | None" = None  # [channels, samples], if `samples` are a mix of several

    @classmethod
    def of(cls, tracks: Samples, at: float | None = None) -> "Audio":
        """From a row of the mix, and then a row for each channel if there are several."""
        return cls(tracks[0], at, tracks[1:] if len(tracks) > 1 else None)

    def part(self, start: int, end: int) -> "Audio":
        channels = None if self.channels is None else self.channels[:, start:end]
        return Audio(self.samples[start:end], None if self.at is None else self.at + start / RATE, channels)


@dataclass(frozen=True, slots=True)
class Lost:
    seconds: float  # a whole number of samples
    reason: str
    at: float | None = None  # `clock.steady()` when it began


@dataclass(frozen=True, slots=True)
class Down:
    reason: str


@dataclass(frozen=True, slots=True)
class StillDown:
    """The audio broke off, which is no news."""

    reason: str


@dataclass(frozen=True, slots=True)
class Patchy:
    reason: str | None  # why the source keeps cutting out, or None now that it no longer does


@dataclass(frozen=True, slots=True)
class Danger:
    alert: "Alert[float]"  # its times are seconds from here
    told: bool  # it is already on its way to the journal


@dataclass(frozen=True, slots=True)
class Up:
    """Samples arrive again after `Down`."""


@dataclass(frozen=True, slots=True)
class Muted:
    seconds: float  # how long the digital silence has lasted so far; the audio goes on


@dataclass(frozen=True, slots=True)
class Unmuted:
    """There is sound again after `Muted`."""


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning for the user, such as that a recording is cut off."""

    text: str


@dataclass(frozen=True, slots=True)
class Idle:
    """Nothing happened for `IDLE_SECONDS`."""


@dataclass(frozen=True, slots=True)
class InStep:
    """What a place has in the stead of `Audio`."""

    ticks: Samples  # [ticks, rooms, values], with zeros for a room that was not heard
    at: float | None = None
    reasons: Mapping[str, str] = field(default_factory=dict)  # why rooms are not heard


@dataclass(frozen=True, slots=True)
class Told:
    event: "Event"  # about the health of one room of a place


Item = InStep | Told | Audio | Lost | Down | StillDown | Patchy | Danger | Up | Muted | Unmuted | Notice | Idle
Watch = Callable[[Iterable[Item]], Iterable[Item]]


class IsRecording(Exception):
    """What was taken for a live stream is a plain file."""


class Source(Protocol):
    name: str

    @property
    def finite(self) -> bool:
        """It ends by itself. A URL turns finite once it proves to be a plain file."""

    @property
    def live(self) -> bool:
        """It cannot wait for its consumer."""

    def __iter__(self) -> Iterator[Item]:
        """Once, from one thread. A finite source that cannot be read raises `AudiaryError`; a live one goes down."""

    def stop(self) -> None:
        """From any thread. Iteration ends promptly, after the audio that a live source has already captured."""


@runtime_checkable
class Watched(Protocol):
    """A source that passes its audio through `watch` as soon as it has it, however far behind its consumer is."""

    watch: Watch
