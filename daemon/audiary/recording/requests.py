"""What a command or the web page asks of whoever holds the audio."""

from audiary.wire.messages import Request


class AskExample(Request, frozen=True, kw_only=True, tag="example"):
    """The reply is a WAV file from the daemon's memory, or None."""

    sound: int
    index: int = 0
