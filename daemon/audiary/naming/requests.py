"""The requests that change sounds and categories. Send them with `running.host.send`."""

from audiary.wire.messages import Request

MOST_EXAMPLES = 100
MOST_EXAMPLE_SECONDS = 300  # of all the examples in one request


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
