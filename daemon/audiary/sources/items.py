"""What a source yields.

Stream time is the sum of every `Audio` and `Lost`. An outage is one `Down`, then `Up`, then its `Lost` (none if the
audio was only late); a source that is stopped while down ends with the `Lost` alone. A source that keeps failing
gives audio and gaps while it is down. No text here holds a secret.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Samples: TypeAlias = "NDArray[np.float32]"

IDLE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Audio:
    samples: Samples  # 16 kHz mono
    at: float | None = None  # `clock.steady()` when the first was heard; None for a recording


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
    """The audio broke off again, or for another reason, before the source was `Up`."""

    reason: str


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


Item = Audio | Lost | Down | StillDown | Up | Muted | Unmuted | Notice | Idle


class IsRecording(Exception):
    """What was taken for a live stream is a plain file."""


class Source(Protocol):
    name: str
    finite: bool  # it ends by itself. A URL turns finite once it proves to be a plain file

    @property
    def live(self) -> bool:
        """It cannot wait for its consumer."""

    def __iter__(self) -> Iterator[Item]:
        """Once, from one thread. A finite source that cannot be read raises `AudiaryError`; a live one goes down."""

    def stop(self) -> None:
        """From any thread. Iteration ends promptly, after the audio that a live source has already captured."""
