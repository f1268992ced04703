"""The one error that users see."""

from audiary.text import readable


class AudiaryError(Exception):
    """Something that the user can put right. Its text is one line that names the cause."""

    def __str__(self) -> str:
        return readable(super().__str__())


EXPECTED = (AudiaryError, OSError)  # these need no traceback


def told(error: Exception) -> str:
    """For a status or an event. The text of an unexpected error could hold a secret."""
    return str(error).rstrip(".") if isinstance(error, EXPECTED) else f"internal error ({type(error).__name__})"


class UnreadableState(AudiaryError):
    """What a source has learned is damaged, or comes from a newer Audiary."""
