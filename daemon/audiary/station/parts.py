"""How a tap or a service is attached, so that a reload can make it anew."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from audiary.settings import Settings

Context = TypeVar("Context")
Made = TypeVar("Made")


@dataclass(frozen=True, eq=False)
class Part(Generic[Context, Made]):
    make: Callable[[Context], Made | None]  # None if the settings do not ask for it
    reads: Callable[[Settings], object] = lambda _: None  # a reload that changes this makes the part anew
    name: str = "tap"  # for users, if it fails

    def differs(self, old: Settings, new: Settings) -> bool:
        return self.reads(old) != self.reads(new)
