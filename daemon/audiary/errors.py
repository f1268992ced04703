"""The one error that users see."""

from audiary.text import readable


class AudiaryError(Exception):
    """Something that the user can put right. Its text is one line that names the cause."""

    def __str__(self) -> str:
        return readable(super().__str__())
