"""The requests that change sounds and categories. Send them with `running.host.send`."""

from msgspec import Struct

from audiary.journal import rows
from audiary.wire.messages import Request

MOST_EXAMPLES = 100
MOST_EXAMPLE_SECONDS = 300  # of all the examples in one request
MOST_CORRECTED = 200  # occurrences in one request


class NameSound(Request, frozen=True, kw_only=True, tag="name"):
    """None takes the name away. The reply is the `rows.Sound`."""

    sound: int
    name: str | None


class MergeSounds(Request, frozen=True, kw_only=True, tag="merge"):
    """`into` keeps its name or, if it has none, takes the other's. The reply is its `rows.Sound`."""

    sound: int
    into: int


class IgnoreSound(Request, frozen=True, kw_only=True, tag="ignore"):
    """The reply is the `rows.Sound`."""

    sound: int
    ignored: bool = True


class ForgetSound(Request, frozen=True, kw_only=True, tag="forget"):
    """The reply is the `rows.Sound` as it was."""

    sound: int


class NameCategory(Request, frozen=True, kw_only=True, tag="name_category"):
    """None takes the name away. The reply is the `rows.Category`."""

    category: int
    name: str | None


class Teach(Request, frozen=True, kw_only=True, tag="teach"):
    """The reply is a `rows.Sound` for each source.

    It carries the audio and not its path, since the daemon may be unable to read the caller's files.
    """

    name: str
    examples: tuple[bytes, ...]  # 16 kHz mono, 16-bit little-endian
    sources: tuple[str, ...] = ()  # all, by default


class Correct(Request, frozen=True, kw_only=True, tag="correct"):
    """Say which `sound` these occurrences are, or which is `wrong` for them. The reply is a `Corrected`.

    Each is an id or a name. A name that an occurrence's source does not know yet makes a new sound.
    """

    occurrences: tuple[int, ...]
    sound: int | str | None = None
    wrong: int | str | None = None


class Corrected(Struct, frozen=True, kw_only=True):
    occurrences: list[rows.Occurrence]  # as they are now
    others: int  # how many similar ones changed too


class SplitSound(Request, frozen=True, kw_only=True, tag="split"):
    """The reply is a `rows.Sound` for each part. The first keeps the id and the name."""

    sound: int


class Undo(Request, frozen=True, kw_only=True, tag="undo"):
    """Take back a change, by default the latest. The reply is its `rows.Edit`."""

    edit: int | None = None


class NameAlert(Request, frozen=True, kw_only=True, tag="name_alert"):
    """Say what an alert's sound is. The reply is the `rows.Alert`."""

    alert: int
    name: str


class AcceptAlert(Request, frozen=True, kw_only=True, tag="normal"):
    """Say that an alert's sound is normal, or harmless, in this place. The reply is the `rows.Alert`."""

    alert: int
