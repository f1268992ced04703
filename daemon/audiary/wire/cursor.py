"""A reader's place in a daemon's events, which lets each event through once and in order."""

from typing import Protocol

from msgspec.structs import replace

from audiary import events as ev


class Position(Protocol):
    """An event, or a snapshot."""

    @property
    def journal(self) -> str: ...

    @property
    def seq(self) -> int: ...


Since = int | Position | None

MAX_REMEMBERED = 400_000


class Cursor:
    def __init__(self, since: Since) -> None:
        self.journal: str | None = None
        self.seq: int | None = None  # None until the daemon says where "now" is
        if isinstance(since, int):
            self.seq = since
        elif since is not None:
            self.journal, self.seq = since.journal, since.seq
        # What is published while the disk is full comes again from the journal, with a `seq` of its own.
        self._seen: set[int] = set()
        self._seen_at = -1

    def enter(self, journal: str, latest: int) -> bool:
        """Learn which journal the daemon has now, and say whether that moved the cursor."""
        before = self.seq
        if self.seq is None:
            self.seq = latest
        elif self.journal not in (None, journal):
            self.seq = 0
        self.journal = journal
        return self.seq != before

    def is_behind(self, event: ev.Event) -> bool:
        """Whether this published event shows that earlier ones were missed."""
        return self.seq is None or event.journal != self.journal or event.seq > self.seq + event.durable

    def accept(self, event: ev.Event) -> bool:
        """Step past the event if it is the next one, and say whether it is news."""
        if self.seq is None or event.journal != self.journal:
            return False
        if event.durable:
            if (event.first if isinstance(event, ev.EventsRemoved) else event.seq) != self.seq + 1:
                return False
            self.seq = event.seq
            return not self._seen or _content(event) not in self._seen
        if event.seq != self.seq:
            return False
        if event.seq != self._seen_at:
            self._seen, self._seen_at = set(), event.seq
        if len(self._seen) < MAX_REMEMBERED:
            self._seen.add(_content(event))
        return True


def _content(event: ev.Event) -> int:
    return hash(ev.encode(replace(event, seq=0, durable=True)))
